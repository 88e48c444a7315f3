"""Surfels from bare points: thins a scan, drops its strays, and estimates normals and noise."""

import numpy as np

from meshdex_shapes.errors import MeshError
from meshdex_shapes.kernels.vec3 import Floats, affine, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.surfels import Surfels, even_order
from meshdex_shapes.readers.clouds import Cloud
from meshdex_shapes.registration.neighbours import nearest_points

LEAST_POINTS = 32
_MOST_SAMPLED, _MOST_THINNED, _COUNT = 60_000, 6000, 1024
_NEIGHBOURS = 12
# A point whose neighbours are this many times farther than is usual lies on no surface.
_STRAY = 2.5
_MOST_NOISE = 0.008


def cloud_surfels(cloud: Floats, keep_all: bool = False) -> Surfels:
    """From (n, 3) finite points, in any order and of any density."""
    if len(cloud) > _MOST_SAMPLED:
        cloud = cloud[np.random.default_rng(0).integers(len(cloud), size=_MOST_SAMPLED)]
    middle = np.median(cloud, axis=0)
    radius = float(np.median(np.linalg.norm(cloud - middle, axis=1))) or 1.0
    thinned = _thin(np.clip((cloud - middle) / radius, -500, 500))
    if len(thinned) < LEAST_POINTS:
        raise MeshError(
            f"a point cloud needs {LEAST_POINTS} distinct points, and this has {len(thinned)}"
        )
    support = np.ascontiguousarray(thinned.T, np.float32)
    chosen = even_order(support, np.zeros_like(support))[: None if keep_all else _COUNT].astype(
        np.intp
    )
    neighbours = nearest_points(thinned, thinned[chosen], _NEIGHBOURS)
    around, reaches = thinned[neighbours.indices], neighbours.distances[:, -1]
    around -= around.mean(axis=1, keepdims=True)
    covariances = around.transpose(0, 2, 1) @ around / _NEIGHBOURS
    kept = reaches <= _STRAY * np.median(reaches)
    variances, axes = np.linalg.eigh(covariances[kept])
    thickness, width = np.sqrt(np.maximum(variances[:, :2], 1e-14)).T

    points = thinned[chosen[kept]]
    centroid = points.mean(axis=0)
    # Like a stored shape's, the frame has the principal axes.
    turn = np.linalg.eigh(np.cov(points.T))[1]
    turn *= np.sign(np.linalg.det(turn))
    size = 2 * float(np.linalg.norm(points - centroid, axis=1).mean())
    area = np.pi * float((reaches[kept] ** 2).sum()) / _NEIGHBOURS * len(thinned) / len(chosen)
    return Surfels(
        np.ascontiguousarray(((points - centroid) @ turn).T / size, np.float32),
        np.ascontiguousarray((axes[:, :, 0] @ turn).T, np.float32),
        np.clip(1.5 - 2 * thickness / width, 0, 1).astype(np.float32),
        area / size**2,
        affine(turn * size * radius, middle + centroid * radius),
        float(np.clip(1.4 * np.quantile(thickness, 0.25) / size, 1e-4, _MOST_NOISE)),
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
    """The mean of the points in each cell of a grid: it evens density out, and lessens noise."""
    side = 0.004
    while True:
        cells = np.floor(points / side).astype(np.int64) @ (1 << 40, 1 << 20, 1)
        _, cell_of, counts = np.unique(cells, return_inverse=True, return_counts=True)
        if len(counts) <= _MOST_THINNED:
            sums = [np.bincount(cell_of, column) for column in points.T]
            return np.column_stack(sums) / counts[:, None]
        side *= max(1.15, np.sqrt(len(counts) / _MOST_THINNED))
