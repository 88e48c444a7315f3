import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.rendering.raster import render
from meshdex_shapes.rendering.views import EMPTY, IMAGE_AXES, Grid
from tests.shapes.known_solids import ball, box, lopsided, moved, rectangle, subdivided


def pixel_centres(grid, axis):
    """The (row, column) coordinates of the view along an axis."""
    lines = [
        grid.low[a] + (np.arange(grid.resolution[a]) + 0.5) * grid.pitch[a]
        for a in IMAGE_AXES[axis]
    ]
    return np.meshgrid(*lines, indexing="ij")


def test_a_box_covers_exactly_its_pixels_at_its_depths():
    mesh = box(4, 2, 1, centre=(1, 0.5, -1))
    views = render(mesh.vertices, mesh.faces, Grid.cube(4, 16))
    windows = [np.s_[5:7, 7:11], np.s_[5:7, 6:14], np.s_[7:11, 6:14]]
    for axis, (least, greatest) in enumerate([(-1, 3), (-0.5, 1.5), (-1.5, -0.5)]):
        near, far = np.full((16, 16), EMPTY), np.full((16, 16), -EMPTY)
        near[windows[axis]], far[windows[axis]] = least, greatest
        np.testing.assert_array_equal(views.near[axis], near)
        np.testing.assert_array_equal(views.far[axis], far)


def test_a_ball_is_as_deep_as_pythagoras_says():
    mesh, grid = ball(subdivisions=5), Grid.cube(1.2, 100)
    views = render(mesh.vertices, mesh.faces, grid)
    for axis in range(3):
        radii = np.hypot(*pixel_centres(grid, axis))
        depths = np.sqrt(1 - radii[radii < 0.95] ** 2)
        np.testing.assert_allclose(views.far[axis][radii < 0.95], depths, atol=2e-3)
        np.testing.assert_allclose(views.near[axis][radii < 0.95], -depths, atol=2e-3)
        assert (views.near[axis][radii > 1.001] == EMPTY).all()


def test_a_face_with_thousands_of_rows_is_filled_whole():
    sheet = rectangle(32, 32)
    grid = Grid(np.array([1.0, 1.0, -1]), np.array([31.0, 31.0, 1]), (37, 3000, 1))
    assert (render(sheet.vertices, sheet.faces, grid).near[2] == 0).all()


def test_shared_edges_through_pixel_centres_leave_no_crack():
    sheet = subdivided(rectangle(32, 32), 5)
    grid = Grid(np.array([1.5, 1.5, -1]), np.array([30.5, 30.5, 1]), (29, 29, 1))
    assert (render(sheet.vertices, sheet.faces, grid).near[2] == 0).all()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 2**31), st.tuples(*[st.integers(1, 45)] * 3), st.sampled_from([0.5, 2, 30]))
def test_triangles_in_and_around_any_grid_match_ray_casting(seed, resolution, spread):
    triangles = np.random.default_rng(seed).normal(0, spread, (6, 3, 3)).astype(np.float32)
    grid = Grid(np.array([-1, -2, -0.5]), np.array([2, 1, 0.7]), resolution)
    views = render(triangles.reshape(-1, 3), np.arange(18).reshape(6, 3), grid)
    for axis, plane in enumerate(IMAGE_AXES):
        y, x = pixel_centres(grid, axis)
        systems = np.concatenate([triangles[:, :, plane], np.ones((6, 3, 1))], axis=2)
        weights = np.stack([y, x, np.ones_like(x)], axis=-1) @ np.linalg.inv(systems)[:, None]
        depths, margins = np.einsum("tyxc,tc->tyx", weights, triangles[:, :, axis]), weights.min(-1)
        clear = (np.abs(margins) > 0.02).all(axis=0)
        near = np.where(margins > 0, depths, EMPTY).min(axis=0)
        far = np.where(margins > 0, depths, -EMPTY).max(axis=0)
        np.testing.assert_allclose(views.near[axis][clear], near[clear], atol=1e-3 * spread)
        np.testing.assert_allclose(views.far[axis][clear], far[clear], atol=1e-3 * spread)


def test_a_cropped_grid_keeps_every_covered_pixel():
    mesh, whole = moved(lopsided(), 2), Grid.cube(8, 128)
    part = whole.crop(mesh.vertices.min(axis=0), mesh.vertices.max(axis=0))
    assert max(part.resolution) < 64
    full, cropped = (render(mesh.vertices, mesh.faces, grid).near for grid in (whole, part))
    for large, small in zip(full, cropped, strict=True):
        assert small[small < EMPTY] == pytest.approx(large[large < EMPTY], abs=1e-3)
