"""One step of point-to-plane ICP (iterative closest points), for a rigid motion or a similarity.

Each point of the moving surface is paired with a plane of the fixed one. For a small motion, a
point's distance from its plane is linear in the turn, the shift and the growth. So the motion that
minimises the weighted sum of squared distances solves a linear system of seven unknowns.
"""

import math
from typing import NamedTuple

import numpy as np

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, add_scaled, cross, dot, minus, times, vector


class PlanePairs(NamedTuple):
    """Points of the moving surface, each paired with a plane. All are in the fixed one's frame.

    Attributes:
        points: (n, 3) where the points are now.
        normals: (n, 3) the unit normal of each plane.
        gaps: (n,) the signed distance of each point from its plane, along that normal.
        weights: (n,) how much each pair counts. A pair of weight 0 is not read.
    """

    points: Floats
    normals: Floats
    gaps: Floats
    weights: Floats


class Step(NamedTuple):
    """A small motion: a turn and a growth about a pivot, and then a shift.

    Attributes:
        turn: the axis of the turn, times its angle in radians.
        growth: the logarithm of the factor by which it enlarges.
    """

    pivot: Vector
    turn: Vector
    shift: Vector
    growth: float


@fast_kernel
def best_step(pairs: PlanePairs, pivot: Vector, size: float, damping: float, rescale: bool) -> Step:
    """The step that brings the points closest to their planes. It grows only with `rescale`.

    `pivot` and `size` are roughly the centre and the size of the moving surface. `damping` is
    the weight of standing still, beside the sum of the pairs' weights. It must be above 0, and
    holds whatever the pairs leave free, such as a cylinder's turn about its axis.
    """
    points, normals, gaps, weights = pairs
    system, terms = np.zeros((7, 8)), np.empty(8)  # the last column is the right-hand side
    for pair in range(len(gaps)):
        if weights[pair] > 0:
            lever = times(minus(vector(points, pair, 0), pivot), 1 / size)
            normal = vector(normals, pair, 0)
            terms[0], terms[1], terms[2] = cross(lever, normal)
            terms[3], terms[4], terms[5] = normal
            terms[6], terms[7] = dot(lever, normal) * rescale, -gaps[pair] / size
            for row in range(7):
                weighted = weights[pair] * terms[row]
                for column in range(8):
                    system[row, column] += weighted * terms[column]
    for row in range(7):
        system[row, row] += damping
    _solve(system, terms)
    shift = times((terms[3], terms[4], terms[5]), size)
    return Step(pivot, (terms[0], terms[1], terms[2]), shift, terms[6])


@fast_kernel
def apply_step(pose: Floats, step: Step) -> None:
    """Move a (4, 4) pose by the step, in place."""
    for column in range(4):
        is_offset = 1.0 if column == 3 else 0.0
        before = pose[0, column], pose[1, column], pose[2, column]
        turned = _turned(add_scaled(before, step.pivot, -is_offset), step.turn)
        moved = times(turned, math.exp(step.growth))
        for axis in range(3):
            pose[axis, column] = moved[axis] + is_offset * (step.pivot[axis] + step.shift[axis])


@fast_kernel
def _turned(direction: Vector, turn: Vector) -> Vector:
    """Cayley's formula, which makes an exact rotation of a small turn."""
    half = times(turn, 0.5)
    once = cross(half, direction)
    return add_scaled(
        direction, add_scaled(once, cross(half, once), 1.0), 2 / (1 + dot(half, half))
    )


@fast_kernel
def _solve(system: Floats, solution: Floats) -> None:
    """Gauss-Jordan elimination. The matrix is positive definite, so no rows need swapping."""
    for pivot in range(7):
        for row in range(7):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(8):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(7):
        solution[row] = system[row, 7] / system[row, row]
