import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.deep import views
from meshdex_shapes.descriptors.posed_mesh import PosedMesh
from meshdex_shapes.geometry import perturb
from meshdex_shapes.mesh import Mesh
from tests.shapes.known_solids import mesh_of, moved
from tests.shapes.signed_shapes import HANDED

_RNG = np.random.default_rng(5)
LOPSIDED = mesh_of(_RNG.normal(size=(60, 3)) ** 3 * (4, 2, 1), np.arange(60).reshape(20, 3))


def pictures(mesh):
    return views.pictures(PosedMesh(mesh))


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 1000), st.floats(1e-3, 1e3), st.booleans())
def test_a_moved_rescaled_or_mirrored_copy_looks_the_same(seed, scale, mirror):
    copy = moved(perturb.mirror(LOPSIDED) if mirror else LOPSIDED, seed, scale=scale, shift=9)
    assert np.abs(pictures(copy) - pictures(LOPSIDED)).mean() < 1e-3


def test_a_stretched_shape_looks_different():
    stretched = Mesh(LOPSIDED.vertices * (1, 1.3, 1), LOPSIDED.faces)
    assert np.abs(pictures(stretched) - pictures(LOPSIDED)).mean() > 5e-3


@pytest.mark.parametrize("name", HANDED)
def test_the_shape_fills_each_picture_and_leaves_a_white_border(name):
    for picture in pictures(HANDED[name]):
        rows, columns = np.nonzero(picture < 1)
        assert min(rows.min(), columns.min()) > 2
        assert max(rows.max(), columns.max()) < views.SIZE - 3
        assert max(np.ptp(rows), np.ptp(columns)) > 0.85 * views.SIZE


def test_stray_vertices_and_faces_without_area_change_nothing():
    vertices = np.vstack([LOPSIDED.vertices, [(900, 0, 0), (0, 0, -700)]])
    littered = mesh_of(vertices, np.vstack([LOPSIDED.faces, [(0, 60, 60)]]))
    assert np.abs(pictures(littered) - pictures(LOPSIDED)).mean() < 1e-3


def test_a_single_flat_triangle_is_drawn():
    drawn = pictures(mesh_of([(0, 0, 0), (3, 0, 0), (0, 1, 0)], [(0, 1, 2)]))
    assert np.isfinite(drawn).all()
    assert (drawn[0] < 1).mean() > 0.05


def test_patches_are_cut_in_reading_order():
    images = np.arange(2 * views.SIZE**2, dtype=np.float32).reshape(2, views.SIZE, views.SIZE)
    assert np.array_equal(views.patches(images)[1, views.SIDE + 2], images[1, 14:28, 28:42].ravel())
