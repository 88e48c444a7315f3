"""Surfels from bare points: thins a scan, drops its strays, and estimates normals and noise."""

import numpy as np

from meshdex_shapes.errors import MeshError
from meshdex_shapes.kernels.vec3 import Floats, affine, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.surfels import EVEN_COUNT, Surfels, even_order
from meshdex_shapes.partial.tuning import TUNING
from meshdex_shapes.readers.clouds import Cloud
from meshdex_shapes.registration.neighbours import nearest_points

LEAST_POINTS = 32
_FARTHEST = 500  # radii. Strays are drawn in to here, so that a cell's number fits in 64 bits.


def cloud_surfels(cloud: Floats, keep_all: bool = False) -> Surfels:
    """The surfels of (n, 3) finite points, which may be in any order and of any density.

    There are `EVEN_COUNT` at most, or with `keep_all` as many as thinning leaves.
    """
    if len(cloud) > TUNING.sampled_points:
        cloud = cloud[np.random.default_rng(0).integers(len(cloud), size=TUNING.sampled_points)]
    middle = np.median(cloud, axis=0)
    radius = float(np.median(np.linalg.norm(cloud - middle, axis=1))) or 1.0
    thinned = _thin(np.clip((cloud - middle) / radius, -_FARTHEST, _FARTHEST))
    if len(thinned) < LEAST_POINTS:
        raise MeshError(
            f"a point cloud needs {LEAST_POINTS} distinct points, and this has {len(thinned)}"
        )
    columns = np.ascontiguousarray(thinned.T, np.float32)
    chosen = even_order(columns, np.zeros_like(columns))[: None if keep_all else EVEN_COUNT]

    # A plane is fitted to each point's neighbours. Points with far neighbours are strays.
    neighbours = nearest_points(thinned, thinned[chosen], TUNING.neighbours)
    reaches = neighbours.distances[:, -1]
    kept = reaches <= TUNING.stray_reach * np.median(reaches)
    around = thinned[neighbours.indices[kept]]
    around -= around.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(around.transpose(0, 2, 1) @ around / TUNING.neighbours)
    thickness, width = np.sqrt(np.maximum(variances[:, :2], 1e-14)).T
    area = np.pi * (reaches[kept] ** 2).sum() / TUNING.neighbours * len(thinned) / len(chosen)

    # Like a stored shape's, the frame has the principal axes.
    points = thinned[chosen[kept]]
    centroid, turn = points.mean(axis=0), np.linalg.eigh(np.cov(points.T))[1]
    turn *= np.sign(np.linalg.det(turn))
    size = 2 * float(np.linalg.norm(points - centroid, axis=1).mean())
    # Edges and thin walls thicken a neighbourhood too, so the thinnest quarter tell the noise.
    noise = TUNING.noise_per_thickness * np.quantile(thickness, 1 / 4) / size
    return Surfels(
        np.ascontiguousarray(((points - centroid) @ turn).T / size, np.float32),
        np.ascontiguousarray((axes[:, :, 0] @ turn).T, np.float32),
        np.interp(thickness / width, TUNING.trusted_thickness, (1, 0)).astype(np.float32),
        float(area / size**2),
        affine(turn * size * radius, middle + centroid * radius),
        float(min(noise, TUNING.most_noise)),
    )


def cloud_mesh(cloud: Cloud) -> Mesh:
    """A small square across each of a few thousand points, so that a cloud can be drawn."""
    surfels = cloud_surfels(cloud.points, keep_all=True)
    normals = surfels.normals.T.astype(float)
    along = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    along *= 0.9 * surfels.spacing(len(surfels)) / np.linalg.norm(along, axis=1, keepdims=True)
    across = np.cross(normals, along)
    corners = surfels.points.T[:, None] + np.stack([along, across, -along, -across], axis=1)
    faces = 4 * np.arange(len(corners))[:, None] + [0, 1, 2, 0, 2, 3]
    vertices = transform_points(surfels.frame, corners.reshape(-1, 3))
    return Mesh(vertices, faces.reshape(-1, 3).astype(np.int32), cloud.units)


def as_mesh(surface: Mesh | Cloud) -> Mesh:
    return cloud_mesh(surface) if isinstance(surface, Cloud) else surface


def _thin(points: Floats) -> Floats:
    """The mean of the points in each cell of a grid, which grows coarser until few are left.

    That evens out the density, and lessens the noise.
    """
    side = TUNING.finest_cell
    while True:
        cells = np.floor(points / side).astype(np.int64) @ (1 << 40, 1 << 20, 1)
        _, cell_of, counts = np.unique(cells, return_inverse=True, return_counts=True)
        if len(counts) <= TUNING.thinned_points:
            sums = [np.bincount(cell_of, column) for column in points.T]
            return np.column_stack(sums) / counts[:, None]
        side *= max(1.15, np.sqrt(len(counts) / TUNING.thinned_points))
