"""Evenly spread points on a surface, with their normals. Nothing here is random."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import (
    BLOCK,
    Point,
    Real,
    between,
    gather,
    kernel_input,
    triangle,
)
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import cross, dot, minus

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
    chosen = np.empty((count, 3), np.int32)
    _choose(kernel_input(faces, np.int32), kernel_input(areas, np.float32), chosen)
    _place(kernel_input(vertices, np.float32), kernel_input(chosen, np.int32), points, normals)
    return Samples(points, normals)


@fast_kernel
def _choose(
    faces: NDArray[np.int32], areas: NDArray[np.float32], chosen: NDArray[np.int32]
) -> None:
    """The face under the middle of each share. A merge would mispredict at nearly every step."""
    count = len(chosen)
    total = 0.0
    for face in range(len(areas)):
        total += areas[face]
    owners = np.zeros(count + 1, np.int32)
    reached, density = 0.5, count / total
    for face in range(len(areas)):
        # A face that ends before the next point is overwritten by the one after it.
        owners[np.uint64(min(int(reached), count))] = face
        reached += areas[face] * density
    owner = 0
    for i in range(count):
        owner = max(owner, owners[i])
        for corner in range(3):
            chosen[i, corner] = faces[np.uint64(owner), corner]


@fast_kernel
def _place(
    vertices: NDArray[np.float32],
    chosen: NDArray[np.int32],
    points: NDArray[np.float32],
    normals: NDArray[np.float32],
) -> None:
    corners = np.empty((3, 3, BLOCK), np.float32)
    one = np.float32(1)
    for start in range(0, len(chosen), BLOCK):
        count = gather(vertices, chosen, start, corners)
        for i in range(count):
            u = np.float32(np.uint32((start + i + 1) * _STEP_U)) * np.float32(2.0**-32)
            v = np.float32(np.uint32((start + i + 1) * _STEP_V)) * np.float32(2.0**-32)
            if u + v > one:
                u, v = one - u, one - v
            a, b, c = triangle(corners, i)
            # Results go over the corners just read: writes to six other arrays would not vectorise.
            corners[0, 0, i], corners[0, 1, i], corners[0, 2, i] = between(a, b, c, u, v)
            corners[1, 0, i], corners[1, 1, i], corners[1, 2, i] = _normal(a, b, c)
        for axis in range(3):
            for i in range(count):
                points[axis, np.uint64(start + i)] = corners[0, axis, i]
                normals[axis, np.uint64(start + i)] = corners[1, axis, i]


@fast_kernel
def _normal(a: Point, b: Point, c: Point) -> Point:
    normal = cross(minus(b, a), minus(c, a))
    square: Real = dot(normal, normal)
    inverse = np.float32(1) / np.sqrt(max(square, np.float32(1e-36)))
    return normal[0] * inverse, normal[1] * inverse, normal[2] * inverse
