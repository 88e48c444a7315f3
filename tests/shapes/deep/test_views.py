import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.deep import views
from meshdex_shapes.geometry import perturb
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.posed_mesh import PosedMesh
from tests.shapes.known_solids import mesh_of, moved
from tests.shapes.signed_shapes import HANDED

_RNG = np.random.default_rng(5)
LOPSIDED = mesh_of(_RNG.normal(size=(60, 3)) ** 3 * (4, 2, 1), np.arange(60).reshape(20, 3))


def pictures(mesh):
    return views.pictures(PosedMesh(mesh))


def difference(first, second, count=views.COUNT):
    """Over the first pictures of two meshes. One of another size counts as wholly different."""
    pairs = list(zip(pictures(first), pictures(second), strict=True))[:count]
    return np.mean([np.abs(a - b).mean() if a.shape == b.shape else 1 for a, b in pairs])


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 1000), st.floats(1e-3, 1e3), st.booleans())
def test_a_moved_rescaled_or_mirrored_copy_looks_the_same_to_its_own_cameras(seed, scale, mirror):
    copy = moved(perturb.mirror(LOPSIDED) if mirror else LOPSIDED, seed, scale=scale, shift=9)
    assert difference(copy, LOPSIDED, len(views.OWN_CAMERAS)) < 1e-3


def test_a_stretched_shape_looks_different():
    stretched = Mesh(LOPSIDED.vertices * (1, 1.3, 1), LOPSIDED.faces)
    assert difference(stretched, LOPSIDED) > 5e-3


@pytest.mark.parametrize("name", HANDED)
def test_the_shape_fills_each_picture_and_leaves_a_white_border(name):
    for picture in pictures(HANDED[name]):
        rows, columns = np.nonzero(picture < 1)
        assert min(rows.min(), columns.min()) >= 2
        assert max(rows.max(), columns.max()) < len(picture) - 2
        assert max(np.ptp(rows), np.ptp(columns)) > 0.85 * len(picture)


def test_stray_vertices_and_faces_without_area_change_nothing():
    vertices = np.vstack([LOPSIDED.vertices, [(900, 0, 0), (0, 0, -700)]])
    littered = mesh_of(vertices, np.vstack([LOPSIDED.faces, [(0, 60, 60)]]))
    assert difference(littered, LOPSIDED) < 1e-3


def test_a_single_flat_triangle_is_drawn():
    drawn = pictures(mesh_of([(0, 0, 0), (3, 0, 0), (0, 1, 0)], [(0, 1, 2)]))
    assert all(np.isfinite(each).all() for each in drawn)
    assert (drawn[0] < 1).mean() > 0.05


def test_a_file_with_y_up_is_seen_as_one_with_z_up():
    z_up = Mesh(LOPSIDED.vertices[:, [0, 2, 1]] * (1, -1, 1), LOPSIDED.faces)
    for first, second in zip(pictures(LOPSIDED)[4:6], pictures(z_up)[6:], strict=True):
        assert np.abs(first - second).mean() < 1e-3
