"""Judges a partial match on the real triangles, for evaluation and the benchmarks."""

import numpy as np

from meshdex_shapes.geometry.perturb import diagonal_of
from meshdex_shapes.geometry.topology import face_areas
from meshdex_shapes.kernels.vec3 import Floats, scale_of, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.damage import NOISE, STRAYS, random_points
from meshdex_shapes.registration.bvh_queries import distances_to_mesh

_POINTS = 2000
_TOLERANCE = 0.002  # of the query's diagonal; for a cloud, three times the noise
_MISSED = 0.01  # the share of the points that may lie off the hit


def covers_as_much(query: Mesh | Floats, source: Mesh, hit: Mesh, transform: Floats) -> bool:
    """Whether a piece or a scan of `source` lies on `hit` as fully as it does on its source.

    `source` is at the query's scale, and `transform` takes the query onto the hit.
    """
    rng, scale = np.random.default_rng(0), scale_of(transform)
    if isinstance(query, Mesh):
        points = random_points(query, rng, _POINTS)
        tolerance, expected = _TOLERANCE * diagonal_of(points), 1.0
    else:
        points = rng.permutation(query)[:_POINTS]
        tolerance, expected = 3 * NOISE * diagonal_of(source.vertices), 1 - STRAYS
    return (
        _share_on(hit, transform_points(transform, points), tolerance * scale) >= expected - _MISSED
    )


def explains_as_much(query: Mesh, source: Mesh, hit: Mesh, transform: Floats) -> bool:
    """Whether `hit` lies in a query that holds `source`, and is as much of it."""
    points = random_points(hit, np.random.default_rng(0), _POINTS)
    points = transform_points(np.linalg.inv(transform).astype(float), points)
    area = face_areas(hit).sum() / scale_of(transform) ** 2
    is_inside = _share_on(query, points, _TOLERANCE * diagonal_of(points)) >= 1 - _MISSED
    return is_inside and bool(area >= (1 - _MISSED) * face_areas(source).sum())


def _share_on(mesh: Mesh, points: Floats, tolerance: float) -> float:
    return float(np.mean(distances_to_mesh(mesh, points) <= tolerance))
