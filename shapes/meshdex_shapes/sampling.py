"""Evenly spread points on a surface, with their normals. Nothing here is random."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.jit import fast_kernel

# Roberts' R2 sequence in 32-bit fixed point: 2³² over the plastic number, and over its square.
_STEP_U, _STEP_V = 3242174889, 2447445414


@dataclass(frozen=True, eq=False)
class Samples:
    """Points of equal weight, in face order, so that every k-th one is an even sample too.

    Coordinates come first, so that loops over the points vectorise.

    Attributes:
        points: (3, n).
        normals: (3, n) of unit length. Their signs follow the winding, so trust none.
    """

    points: NDArray[np.float32]
    normals: NDArray[np.float32]


def sample(
    vertices: NDArray[np.float32], faces: NDArray[np.int32], areas: NDArray[np.float32], count: int
) -> Samples:
    """One point in each of `count` equal shares of the area, from (n, 3), (m, 3) and (m,)."""
    points, normals = np.empty((2, 3, count), np.float32)
    _sample(vertices, faces, areas, points, normals)
    return Samples(points, normals)


def face_normals(vertices: NDArray[np.float32], faces: NDArray[np.int32]) -> NDArray[np.float32]:
    """(m, 3) unit normals, zero for a triangle of no area."""
    normals = np.empty(faces.shape, np.float32)
    _face_normals(vertices, faces, normals)
    return normals


@fast_kernel
def _normal(vertices, a, b, c):
    ux, uy, uz = (
        vertices[b, 0] - vertices[a, 0],
        vertices[b, 1] - vertices[a, 1],
        vertices[b, 2] - vertices[a, 2],
    )
    vx, vy, vz = (
        vertices[c, 0] - vertices[a, 0],
        vertices[c, 1] - vertices[a, 1],
        vertices[c, 2] - vertices[a, 2],
    )
    x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    inverse = np.float32(1) / np.sqrt(x * x + y * y + z * z + np.float32(1e-36))
    return x * inverse, y * inverse, z * inverse


@fast_kernel
def _face_normals(vertices, faces, normals):
    for face in range(len(faces)):
        normals[face, 0], normals[face, 1], normals[face, 2] = _normal(
            vertices, faces[face, 0], faces[face, 1], faces[face, 2]
        )


@fast_kernel
def _sample(vertices, faces, areas, points, normals):
    count = points.shape[1]
    total = 0.0
    for area in areas:
        total += area
    face, reached = 0, float(areas[0])
    for i in range(count):
        while reached < (i + 0.5) * total / count and face < len(faces) - 1:
            face += 1
            reached += areas[face]
        u = (((i + 1) * _STEP_U) & 0xFFFFFFFF) / 2**32
        v = (((i + 1) * _STEP_V) & 0xFFFFFFFF) / 2**32
        if u + v > 1:
            u, v = 1 - u, 1 - v
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for axis in range(3):
            points[axis, i] = (
                (1 - u - v) * vertices[a, axis] + u * vertices[b, axis] + v * vertices[c, axis]
            )
        normals[0, i], normals[1, i], normals[2, i] = _normal(vertices, a, b, c)
