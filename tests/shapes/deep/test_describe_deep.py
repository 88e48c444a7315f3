import numpy as np
import pytest

from meshdex_index.search.graph_rerank import rerank
from meshdex_shapes.deep.describe import describe_deep, unit
from meshdex_shapes.deep.descriptors import DEEP, DEEP_SHORTLIST
from meshdex_shapes.descriptors.shortlist import RADIUS
from meshdex_shapes.generate import FAMILIES, generate_shapes
from meshdex_shapes.geometry import perturb
from tests.shapes.known_solids import mesh_of
from tests.shapes.signed_shapes import remeshed, signed

pytestmark = pytest.mark.deep

SHAPES = list(generate_shapes(3 * len(FAMILIES), seed=77))


@pytest.fixture(scope="module")
def described(model):
    return describe_deep([shape.mesh for shape in SHAPES], model)


def stacked(described, descriptor):
    return np.array([arrays[descriptor.name] for arrays in described])


def test_arrays_are_as_declared_even_for_one_triangle(model, described):
    triangle = mesh_of([(0, 0, 0), (3, 0, 0), (0, 1, 0)], [(0, 1, 2)])
    for arrays in [*described, *describe_deep([triangle], model)]:
        assert {name: (array.dtype, array.shape) for name, array in arrays.items()} == {
            each.name: (each.dtype, (each.length,)) for each in (DEEP, DEEP_SHORTLIST)
        }
        assert np.linalg.norm(arrays[DEEP_SHORTLIST.name]) == pytest.approx(RADIUS, rel=0.01)


def test_a_mesh_gets_the_same_bytes_in_any_batch(model, described):
    again = describe_deep([SHAPES[7].mesh, SHAPES[2].mesh], model)
    for descriptor in (DEEP, DEEP_SHORTLIST):
        assert np.array_equal(stacked(again, descriptor), stacked(described, descriptor)[[7, 2]])


def test_the_pictures_alone_find_a_shape_s_family(described):
    looks = unit(stacked(described, DEEP).astype(np.float32))
    nearest = (looks @ looks.T).argsort(axis=1)[:, -2]
    families = np.array([shape.family for shape in SHAPES])
    assert (families[nearest] == families).mean() > 0.8


def test_a_mirrored_and_remeshed_copy_leads_the_shortlist_and_the_rerank(model, described):
    vectors = stacked(described, DEEP_SHORTLIST).astype(int)
    rows = np.hstack([[signed(shape.mesh) for shape in SHAPES], stacked(described, DEEP)])
    for original, shape in enumerate(SHAPES[: len(FAMILIES)]):
        copy = remeshed(perturb.mirror(shape.mesh), original)
        (arrays,) = describe_deep([copy], model)
        distances = np.linalg.norm(vectors - arrays[DEEP_SHORTLIST.name], axis=1)
        assert original in distances.argsort()[:3]
        query = np.concatenate([signed(copy), arrays[DEEP.name]])
        assert rerank(query, rows, rows[:0], rows[:0]).score.argmax() == original
