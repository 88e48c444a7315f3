"""What the vectorised kernels of the pose, the samples and the papers' descriptors compute, said
plainly in NumPy. The rasteriser, the depth buffers and D₂ have theirs among their own tests."""

import numpy as np
import pytest

from meshdex_shapes.descriptors import d2, moments, octree, silhouette, sphere_projection
from meshdex_shapes.geometry.topology import face_areas
from meshdex_shapes.posed_mesh import RESOLUTION, PosedMesh
from meshdex_shapes.rendering.views import IMAGE_AXES
from tests.shapes.known_solids import lopsided, mesh_of, moved, subdivided, triangle_soup


@pytest.fixture(scope="module", params=["soup", "solid"])
def posed(request):
    """Each has more triangles than the kernels take at a time."""
    return PosedMesh(triangle_soup(0, 300) if request.param == "soup" else moved(lopsided(), 1))


def surface_points(mesh):
    """(n, 3) points and their (n,) areas, whose sums are close to integrals over the surface."""
    fine = subdivided(mesh, 3)
    corners = fine.vertices[fine.faces]
    middles = (corners + np.roll(corners, 1, axis=1)) / 2
    return middles.reshape(-1, 3), np.repeat(face_areas(fine) / 3, 3)


def test_the_pose_is_the_centroid_and_principal_axes_of_the_surface(posed):
    points, areas = surface_points(posed.mesh)
    centroid = np.average(points, axis=0, weights=areas)
    scale = np.average(np.linalg.norm(points - centroid, axis=1), weights=areas)
    axes = np.linalg.eigh(np.cov(points.T, aweights=areas)).eigenvectors.T[::-1]
    along = (points - centroid) @ axes.T
    axes *= np.sign(areas @ (along * np.abs(along)))[:, None]
    vertices = (posed.mesh.vertices - centroid) @ axes.T / scale
    pose = posed.pose
    assert (pose.area, pose.scale) == pytest.approx((areas.sum(), scale), rel=2e-4)
    np.testing.assert_allclose(pose.vertices, vertices, atol=1e-3)
    np.testing.assert_allclose([pose.low, pose.high], np.percentile(vertices, [0, 100], 0), 1e-3)
    assert pose.radius == pytest.approx(np.linalg.norm(vertices, axis=1).max(), rel=1e-3)


def test_samples_follow_the_r2_sequence_through_equal_shares_of_the_area(posed):
    count = posed.samples.points.shape[1]
    reached = np.cumsum(posed.face_areas, dtype=float)
    chosen = np.searchsorted(reached, (np.arange(count) + 0.5) / count * reached[-1])
    a, b, c = posed.vertices[posed.faces[chosen]].transpose(1, 2, 0).astype(float)
    plastic_number = 1.324717957244746
    u, v = np.outer([1 / plastic_number, 1 / plastic_number**2], np.arange(1, count + 1)) % 1
    u, v = np.where(u + v > 1, [1 - u, 1 - v], [u, v])
    normals = np.cross(b - a, c - a, axis=0)
    np.testing.assert_allclose(posed.samples.points, a + u * (b - a) + v * (c - a), atol=1e-4)
    np.testing.assert_allclose(
        posed.samples.normals, normals / np.linalg.norm(normals, axis=0), atol=1e-4
    )


def test_moments_are_signed_roots_of_the_means_of_monomials(posed):
    points, areas = surface_points(mesh_of(posed.vertices, posed.faces))
    x, y, z = (np.vander(each, 5, increasing=True).T for each in points.T)
    means = [np.average(x[p] * y[q] * z[r], weights=areas) for p, q, r in moments.EXPONENTS]
    found = moments.compute(posed).astype(float)
    np.testing.assert_allclose(found * np.abs(found), means, rtol=3e-3, atol=1e-4)


def test_d2_is_the_histogram_of_distances_over_a_lattice_of_pairs(posed):
    points = posed.samples.points.T
    count = len(points)
    shifts = 1 + np.arange(12)[:, None] * (count // 12 - 9)
    partners = (np.arange(count) + shifts) * (int(count * 0.618034) | 1) % count
    distances = np.minimum(np.linalg.norm(points - points[partners], axis=2), d2.LONGEST)
    counts, _ = np.histogram(distances, d2.BINS, (0, d2.LONGEST))
    np.testing.assert_allclose(d2.compute(posed), counts / counts.sum(), rtol=1e-3, atol=3e-5)


def test_d1_is_the_distance_from_the_sphere_to_the_nearest_of_every_fourth_sample(posed):
    points = posed.samples.points[:, ::4] / posed.pose.radius
    gaps = np.linalg.norm(sphere_projection.DIRECTIONS[:, :, None] - points[:, None], axis=0)
    np.testing.assert_allclose(sphere_projection.compute(posed)[:288], gaps.min(axis=1), atol=1e-3)


def test_a_silhouette_is_the_spectrum_of_rays_to_the_last_covered_pixel(posed):
    views, spectra = posed.views, []
    angles = (np.arange(silhouette.RAYS) + 0.5) * 2 * np.pi / silhouette.RAYS
    lengths = np.arange(1, RESOLUTION)
    offsets = np.multiply.outer([np.sin(angles), np.cos(angles)], lengths - 0.5)
    for axis, plane in enumerate(IMAGE_AXES):
        centre = (-views.grid.low / views.grid.pitch)[list(plane)]
        covered = np.pad(views.near[axis] <= views.far[axis], RESOLUTION)
        rows, columns = np.floor(centre[:, None, None] + offsets).astype(int) + RESOLUTION
        rays = (covered[rows, columns] * lengths).max(axis=1) / (RESOLUTION / 2)
        spectra.append(np.abs(np.fft.rfft(rays, norm="forward"))[: silhouette.COEFFICIENTS])
    found = silhouette.compute(posed).reshape(3, -1)[:, : silhouette.COEFFICIENTS]
    np.testing.assert_allclose(found, spectra, atol=1e-3)


def octree_levels(stored):
    """The filled share of each node, for the levels 1³ to 16³."""
    *coarse, leaves = np.split(stored[3:], np.cumsum([1, 8, 64, 512]))
    return [*(level / 255 for level in coarse), np.concatenate([leaves & 15, leaves >> 4]) / 8]


def test_an_octree_holds_the_voxels_on_the_surface_or_between_all_depth_images(posed):
    views, low, voxel = posed.views, posed.pose.low, (posed.pose.high - posed.pose.low) / 32
    places = np.indices((32, 32, 32))[::-1]  # the x, y and z of an array in (z, y, x) order
    centres = low + (np.arange(32)[:, None] + 0.5) * voxel
    pixels = ((centres - views.grid.low) / views.grid.pitch).astype(int).T
    inside, on_surface = True, False
    for axis, (row, column) in enumerate(IMAGE_AXES):
        seen = pixels[row][places[row]], pixels[column][places[column]]
        near, far = (
            (image[axis][seen] - low[axis]) / voxel[axis] for image in (views.near, views.far)
        )
        first, last = np.floor([near - 0.01, far + 0.01]).clip(0, 31)
        inside &= (near <= far) & (first <= places[axis]) & (places[axis] <= last)
        on_surface |= (near <= far) & ((places[axis] == first) | (places[axis] == last))
    for side, found in zip((1, 2, 4, 8, 16), octree_levels(octree.compute(posed)), strict=True):
        shares = (inside | on_surface).reshape((side, 32 // side) * 3).mean(axis=(1, 3, 5))
        np.testing.assert_allclose(found, shares.ravel(), atol=0.51 / 255)


def test_octree_similarity_is_one_less_the_mean_difference_times_the_cosine_of_the_boxes():
    trees = np.array([octree.compute(PosedMesh(triangle_soup(seed, 9))) for seed in range(5)])
    rows, found = octree.nearest(trees[0], trees, len(trees), np.ones(len(trees), bool))
    diagonals = trees[:, :3] / np.linalg.norm(trees[:, :3].astype(float), axis=1, keepdims=True)
    for row, similarity in zip(rows, found, strict=True):
        pairs = zip(octree_levels(trees[0]), octree_levels(trees[row]), strict=True)
        difference = np.mean([np.abs(first - second).mean() for first, second in pairs])
        assert similarity == pytest.approx((1 - difference) * (diagonals[0] @ diagonals[row]))
