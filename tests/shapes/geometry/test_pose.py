import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import dblquad

from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.pose import principal_pose
from tests.shapes.known_solids import (
    ball,
    box,
    joined,
    lopsided,
    mesh_of,
    moved,
    rectangle,
    shuffled,
    stretched,
    subdivided,
)


def test_a_rectangle_has_its_textbook_centroid_area_and_variances():
    pose = principal_pose(rectangle(2, 6))
    assert pose.centroid == pytest.approx([1, 3, 0])
    assert pose.area == pytest.approx(12)
    assert pose.variances * pose.scale**2 == pytest.approx([36 / 12, 4 / 12, 0])
    assert np.abs(pose.axes) == pytest.approx(np.eye(3)[[1, 0, 2]])
    assert pose.face_areas * pose.scale**2 == pytest.approx([6, 6])


def test_the_scale_is_the_mean_distance_from_the_centroid():
    assert principal_pose(rectangle(1, 1)).scale == pytest.approx((2**0.5 + np.arcsinh(1)) / 6)
    cube_face, _ = dblquad(lambda x, y: np.sqrt(x * x + y * y + 0.25), -0.5, 0.5, -0.5, 0.5)
    assert principal_pose(box(1, 1, 1)).scale == pytest.approx(cube_face, rel=1e-5)
    assert principal_pose(ball(3)).scale == pytest.approx(3, rel=1e-3)
    assert principal_pose(rectangle(8, 1e-6)).scale == pytest.approx(2, rel=1e-4)


def test_the_box_and_radius_enclose_the_posed_vertices():
    pose = principal_pose(lopsided())
    assert pose.low == pytest.approx(pose.vertices.min(axis=0), abs=1e-5)
    assert pose.high == pytest.approx(pose.vertices.max(axis=0), abs=1e-5)
    assert pose.radius == pytest.approx(np.linalg.norm(pose.vertices, axis=1).max())


def test_each_axis_points_to_the_side_with_the_greater_signed_square():
    mesh = subdivided(lopsided(), 3)
    pose = principal_pose(mesh)
    centres = pose.vertices[mesh.faces].mean(axis=1)
    assert (pose.face_areas @ (centres * np.abs(centres)) > 0).all()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**31), st.integers(-9, 9), st.sampled_from([1, -1]))
def test_any_similarity_gives_the_same_posed_vertices(seed, exponent, handedness):
    mesh, scale = lopsided(), 10.0**exponent
    other = principal_pose(shuffled(moved(mesh, seed, handedness * scale, 1e6 * scale), seed))
    pose = principal_pose(mesh)
    np.testing.assert_allclose(other.vertices, pose.vertices, atol=1e-5)
    assert other.scale == pytest.approx(pose.scale * scale, rel=1e-5, abs=0)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**31))
def test_subdividing_the_faces_changes_nothing(seed):
    soup = mesh_of(np.random.default_rng(seed).normal(size=(9, 3)), np.arange(9).reshape(3, 3))
    coarse, fine = principal_pose(soup), principal_pose(subdivided(soup, 4))
    np.testing.assert_allclose(fine.axes, coarse.axes, atol=1e-9)
    assert fine.scale == pytest.approx(coarse.scale, rel=2e-5)


@pytest.mark.parametrize("feet_rise", [0, 0.4])
def test_a_shape_that_a_half_turn_preserves_never_lands_on_its_mirror_image(feet_rise):
    zed = joined(
        box(5, 0.6, 0.4),
        box(0.6, 2, 0.4, centre=(2, 1, feet_rise)),
        box(0.6, 2, 0.4, centre=(-2, -1, feet_rise)),
    )
    expected = principal_pose(zed).vertices
    for seed in range(12):
        posed = principal_pose(moved(zed, seed)).vertices
        assert np.abs(posed[:, None] - expected).max(axis=2).min(axis=1).max() < 1e-4


def test_a_stray_line_is_no_part_of_the_surface():
    line = mesh_of([(0, 0, 0), (50, 70, 90), (100, 140, 180)], [(0, 1, 2)])
    plain, littered = (principal_pose(moved(m, 1)) for m in (lopsided(), joined(line, lopsided())))
    assert littered.high == pytest.approx(plain.high, abs=1e-5)
    assert littered.radius == pytest.approx(plain.radius)


def test_a_sliver_that_collapses_in_float32_does_no_harm():
    sliver = mesh_of([(0, 0, 0), (2, 0.5, 0.3), (2, 0.5 + 1e-9, 0.3)], [(0, 1, 2)])
    for seed in range(10):
        scale = principal_pose(moved(joined(lopsided(), sliver), seed)).scale
        assert scale == pytest.approx(principal_pose(lopsided()).scale, rel=1e-5)


@pytest.mark.parametrize("corners", [np.ones((3, 3)), np.outer([0, 0.3, 1], [1, 2, 3])])
def test_points_and_lines_are_refused(corners):
    with pytest.raises(MeshError, match="no surface"):
        principal_pose(moved(mesh_of(corners, [(0, 1, 2)]), 3))


def test_coordinates_that_overflow_are_refused():
    with pytest.raises(MeshError, match="too large"):
        principal_pose(stretched(lopsided(), 1e200))


@pytest.mark.parametrize("distance", [1e12, 1e30, 1e60])
def test_a_vertex_too_remote_for_float32_is_refused(distance):
    stray = mesh_of([(distance, 0, 0)], [(0, 0, 0)])
    with pytest.raises(MeshError, match="stray vertex"):
        principal_pose(joined(lopsided(), stray))
