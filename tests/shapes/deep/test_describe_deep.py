import numpy as np
import pytest

from meshdex_shapes.deep.network import embed_pictures
from meshdex_shapes.deep.views import pictures
from meshdex_shapes.deep.whitening import RADIUS, VIEW_SCALE, frozen_whitening, unit
from meshdex_shapes.descriptors import deep as descriptors
from meshdex_shapes.descriptors.deep import DEEP, VIEWS
from meshdex_shapes.descriptors.describe import describe_with
from meshdex_shapes.posed_mesh import PosedMesh
from tests.models import generated
from tests.shapes.known_solids import mesh_of


def test_a_probe_gives_an_embedding_s_product_from_its_stored_form():
    whitening, rng = frozen_whitening(), np.random.default_rng(0)
    embedding = whitening.mean + 0.5 * unit(rng.normal(size=768).astype("f"))
    direction = unit(embedding + rng.normal(0, 0.1, 768).astype("f"))
    found = whitening.quantise(embedding) @ whitening.probe(direction)
    assert found == pytest.approx((embedding - whitening.mean) @ direction, abs=0.003)


@pytest.mark.deep
def test_arrays_are_as_declared_even_for_one_triangle(model):
    triangle = mesh_of([(0, 0, 0), (3, 0, 0), (0, 1, 0)], [(0, 1, 2)])
    arrays = describe_with(triangle, descriptors.ALL, "builtin", model).arrays
    assert {name: array.shape for name, array in arrays.items()} == {
        each.name: (each.length,) for each in descriptors.ALL
    }
    assert np.linalg.norm(arrays[DEEP.name]) == pytest.approx(RADIUS, rel=0.01)


@pytest.mark.deep
def test_bytes_keep_the_views_whole(model):
    mesh = generated(1)[0].mesh
    exact = frozen_whitening().whiten(embed_pictures(pictures(PosedMesh(mesh)), model))
    stored = describe_with(mesh, [VIEWS], "builtin", model).arrays[VIEWS.name]
    assert np.abs(stored.reshape(exact.shape) - VIEW_SCALE * exact).max() <= 0.501
