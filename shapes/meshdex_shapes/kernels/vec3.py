"""Three numbers as a tuple, which kernels keep in registers, where an array would be allocated."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import fast_kernel

Vector = tuple[float, float, float]
Floats = NDArray[np.float64]


@fast_kernel
def vector(table: Floats, row: int, column: int = 0) -> Vector:
    return table[row, column], table[row, column + 1], table[row, column + 2]


@fast_kernel
def column(table: NDArray[np.floating], index: Any) -> tuple[Any, Any, Any]:
    """Of a (3, n) table, in its own precision."""
    return table[0, index], table[1, index], table[2, index]


@fast_kernel
def minus(left: Vector, right: Vector) -> Vector:
    return left[0] - right[0], left[1] - right[1], left[2] - right[2]


@fast_kernel
def times(step: Vector, factor: float) -> Vector:
    return step[0] * factor, step[1] * factor, step[2] * factor


@fast_kernel
def add_scaled(start: Vector, step: Vector, factor: float) -> Vector:
    return start[0] + step[0] * factor, start[1] + step[1] * factor, start[2] + step[2] * factor


@fast_kernel
def dot(left: Vector, right: Vector) -> float:
    return left[0] * right[0] + left[1] * right[1] + left[2] * right[2]


@fast_kernel
def cross(left: Vector, right: Vector) -> Vector:
    return (
        left[1] * right[2] - left[2] * right[1],
        left[2] * right[0] - left[0] * right[2],
        left[0] * right[1] - left[1] * right[0],
    )


@fast_kernel
def length(step: Vector) -> float:
    return math.sqrt(dot(step, step))


@fast_kernel
def unit(step: Vector) -> Vector:
    """Of length 1, or zero if `step` is."""
    return times(step, 1 / max(length(step), 1e-150))


@fast_kernel
def transform_direction(matrix: Floats, step: Vector) -> Vector:
    """A direction under a 4 × 4 matrix."""
    return dot(vector(matrix, 0), step), dot(vector(matrix, 1), step), dot(vector(matrix, 2), step)


@fast_kernel
def untransform_direction(matrix: Floats, step: Vector) -> Vector:
    """A direction under the transpose of a 4 × 4 matrix."""
    total = add_scaled(times(vector(matrix, 0), step[0]), vector(matrix, 1), step[1])
    return add_scaled(total, vector(matrix, 2), step[2])


@fast_kernel
def transform_point(matrix: Floats, point: Vector) -> Vector:
    """A point under a 4 × 4 matrix."""
    x, y, z = transform_direction(matrix, point)
    return x + matrix[0, 3], y + matrix[1, 3], z + matrix[2, 3]


def transform_points(matrix: Floats, points: Floats) -> Floats:
    """(n, 3) points under a 4 × 4 matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def affine(linear: Floats, offset: Floats | float = 0.0) -> Floats:
    """(..., 4, 4) matrices from (..., 3, 3) and (..., 3)."""
    matrices = np.zeros((*linear.shape[:-2], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = linear, offset, 1
    return matrices


def scale_of(matrix: Floats) -> float:
    """How much a 4 × 4 similarity enlarges."""
    return math.hypot(*matrix[0, :3])
