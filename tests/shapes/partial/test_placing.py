import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.generate.solids import box, ellipsoid
from meshdex_shapes.geometry.perturb import mirror, random_motion
from meshdex_shapes.geometry.topology import face_areas
from meshdex_shapes.kernels.vec3 import transform_points
from meshdex_shapes.partial import FULL_COVERAGE, damage, pairs, surfels
from meshdex_shapes.partial.clouds import cloud_surfels
from meshdex_shapes.partial.place_on import place_on
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.registration.bvh_queries import distances_to_mesh
from scripts.assemblies import stretched
from tests.models import generated
from tests.shapes.test_golden import MESHES

RING = MESHES["lumpy ring"]


def stored(mesh):
    return surfels.unpack(surfels.pack(surfels.stored_surfels(PosedMesh(mesh))))


def placed(piece, whole):
    return place_on(piece, whole, size_within=0)


def test_stored_surfels_lie_on_the_surface_in_its_own_coordinates():
    mesh = random_motion(box((60, 35, 2)), np.random.default_rng(0))
    found = stored(mesh)
    points = transform_points(found.frame, found.points.T.astype(float))
    assert distances_to_mesh(mesh, points).max() < 0.03
    assert np.linalg.det(found.frame) > 0
    assert found.area * found.size**2 == pytest.approx(face_areas(mesh).sum())
    # The rim is 8.3% of the area: the even half gives it that, and the rest gives it more.
    on_rim = np.abs(found.normals[2]) < 0.5
    assert on_rim[: surfels.EVEN_COUNT].mean() == pytest.approx(0.083, abs=0.01)
    assert on_rim[surfels.EVEN_COUNT :].mean() > 0.1


def test_the_pairs_of_a_sphere_meet_their_line_at_equal_angles():
    histogram = pairs.shape_histograms(PosedMesh(ellipsoid((1, 1, 1))))[0]
    assert histogram.sum() == pytest.approx(1)
    assert histogram[:, pairs.CELLS[:, 1] - pairs.CELLS[:, 0] <= 1].sum() > 0.97


def test_rescaling_a_histogram_moves_its_distances_and_keeps_its_angles():
    fine = pairs.query_histogram(surfels.mesh_surfels(PosedMesh(RING)))
    quarter, full = pairs.rescale(fine, np.array([0.25, 1.0]))
    middles = np.arange(pairs.DISTANCES) + 0.5  # of bins that are even in the square root
    assert middles @ quarter.sum(axis=1) == pytest.approx(middles @ full.sum(axis=1) / 2, rel=0.01)
    assert quarter.sum(axis=0) == pytest.approx(full.sum(axis=0), abs=1e-5)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([shape.mesh for shape in generated(16)]))
def test_a_piece_is_placed_where_it_lies_on_its_whole(seed, mesh):
    rng = np.random.default_rng(seed)
    whole = stretched(mesh, rng)
    piece = damage.piece(whole, rng, 0.5)
    found = placed(piece, whole)
    points = transform_points(found.transform, damage.random_points(piece, rng, 500))
    gaps = distances_to_mesh(whole, points)
    assert found.coverage >= FULL_COVERAGE
    assert np.quantile(gaps, 0.95) < 0.005 * np.ptp(whole.vertices, axis=0).max()


def test_a_piece_does_not_fit_the_mirror_image_of_its_whole():
    piece = damage.piece(RING, np.random.default_rng(0), 0.6)
    assert placed(piece, RING).coverage >= FULL_COVERAGE
    assert placed(piece, mirror(RING)).coverage < 0.7


def test_a_broken_face_counts_against_coverage_but_not_against_the_pose():
    piece = damage.broken_piece(RING, np.random.default_rng(1))
    on_whole = face_areas(RING).sum() / 3 / face_areas(piece).sum()
    assert on_whole < 0.97
    found = placed(piece, RING)
    assert found.coverage == pytest.approx(on_whole, abs=0.04)


def test_a_cloud_loses_its_strays_and_gains_normals_and_a_noise_level():
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(4000, 3))
    sphere = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    noisy = sphere * rng.normal(1, 0.005, (4000, 1))
    cloud = cloud_surfels(np.vstack([noisy, rng.uniform(-50, 50, (40, 3))]) + 1e6)
    assert cloud.size == pytest.approx(2, rel=0.01)
    assert cloud.area == pytest.approx(np.pi, rel=0.2)
    assert cloud.noise * cloud.size == pytest.approx(0.005, rel=0.3)
    assert np.abs((cloud.points * cloud.normals).sum(axis=0)).min() > 0.45
