"""The solids that scene formats give by their dimensions. Round ones stand on the y axis."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from meshdex_shapes.readers.polygons import triangulate
from meshdex_shapes.readers.scene import Surface, surface_of

_SEGMENTS = 48  # around a round solid: its area is then within 0.4%


def box(sides: ArrayLike) -> Surface:
    vertices = (np.indices((2, 2, 2)).reshape(3, 8).T - 0.5) * np.asarray(sides, np.float64)
    quads = np.array([0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3])
    return surface_of(vertices, triangulate(vertices, quads, np.full(6, 4)))


def capsule(radius: float, length: float = 0) -> Surface:
    """A sphere whose halves are drawn apart by `length`."""
    latitudes = np.linspace(0, np.pi / 2, _SEGMENTS // 4 + 1)
    radii, depths = radius * np.sin(latitudes), radius * np.cos(latitudes) + length / 2
    upper = slice(None if length else -2, None, -1)
    return lathe(np.append(radii, radii[upper]), np.append(-depths, depths[upper]))


def lathe(radii: ArrayLike, heights: ArrayLike) -> Surface:
    """A profile turned about the y axis."""
    angles = np.arange(_SEGMENTS + 1) % _SEGMENTS * (2 * np.pi / _SEGMENTS)
    distances = np.asarray(radii, np.float64)
    x, z = np.outer(distances, np.sin(angles)), np.outer(distances, np.cos(angles))
    return sheet(np.stack([x, np.broadcast_to(np.reshape(heights, (-1, 1)), x.shape), z], axis=-1))


def sheet(grid: NDArray) -> Surface:
    """Two triangles for each cell of (rows, columns, 3) points."""
    index = np.arange(grid.size // 3).reshape(grid.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return surface_of(grid.reshape(-1, 3), np.stack([a, b, c, a, c, d], axis=-1))
