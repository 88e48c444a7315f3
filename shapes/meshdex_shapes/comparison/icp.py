"""Scores and refines placements: 4 × 4 similarities from the second frame to the first.

Both work both ways, from each shape's probe points to the other's surface. One way alone would
be content with a part of a shape, or with shrinking it to a point.
"""

import numpy as np

from meshdex_shapes.comparison.tree import FAR, NORMAL, Tree, nearest, new_stack
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    cross,
    dot,
    length,
    minus,
    times,
    transform_direction,
    transform_point,
    unit,
    vector,
)

# Shares of the shape's size.
_EXACT, _SETTLED, _LONGEST_STEP = 1e-7, 2e-6, 0.2


@fast_kernel
def invert_similarity(matrix: Floats) -> Floats:
    """The inverse of a similarity."""
    inverse, square = np.eye(4), dot(vector(matrix, 0), vector(matrix, 0))
    for row in range(3):
        for column in range(3):
            inverse[row, column] = matrix[column, row] / square
            inverse[row, 3] -= inverse[row, column] * matrix[column, 3]
    return inverse


@fast_kernel
def misfits(
    first: Tree,
    second: Tree,
    first_probes: Floats,
    second_probes: Floats,
    placements: Floats,
    size: float,
    margin: float,
) -> Floats:
    """(k,) mean probe distances. FAR for placements that are `margin` times worse than another."""
    result, stack = np.full(len(placements), FAR), new_stack()
    count, limit, enough = len(first_probes), FAR, _EXACT * size
    rows = np.zeros((count, 2), np.int64)
    for index in range(len(placements)):
        forward = placements[index]
        backward, scale, total = invert_similarity(forward), length(vector(forward, 0)), 0.0
        for probe in range(count):
            point = transform_point(forward, vector(second_probes, probe))
            rows[probe, 0], offset = nearest(first, point, rows[probe, 0], enough, stack)
            total += length(offset)
            point = transform_point(backward, vector(first_probes, probe))
            rows[probe, 1], offset = nearest(second, point, rows[probe, 1], enough / scale, stack)
            total += length(offset) * scale
            if total > limit:
                break
        if total <= limit:
            result[index] = total / (2 * count)
            limit = min(limit, margin * total + 2e-4 * size * count)
    return result


@fast_kernel
def refine_placement(
    first: Tree,
    second: Tree,
    first_probes: Floats,
    second_probes: Floats,
    placement: Floats,
    size: float,
    rescale: bool,
    rounds: int,
) -> tuple[Floats, float]:
    """Point-to-plane ICP. Returns the best placement met, and its mean probe distance."""
    count, stack, enough = len(first_probes), new_stack(), _EXACT * size
    rows, pairs = np.zeros(2 * count, np.int64), np.empty((2 * count, 8))
    best, least, stalls = placement, FAR, 0
    for _ in range(rounds):
        backward, scale, total = invert_similarity(placement), length(vector(placement, 0)), 0.0
        for pair in range(2 * count):
            if pair < count:
                point = transform_point(placement, vector(second_probes, pair))
                rows[pair], gap = nearest(first, point, rows[pair], enough, stack)
                normal = vector(first.triangles, rows[pair], NORMAL)
            else:
                fixed = vector(first_probes, pair - count)
                rows[pair], gap = nearest(
                    second, transform_point(backward, fixed), rows[pair], enough / scale, stack
                )
                point, gap = (
                    minus(fixed, transform_direction(placement, gap)),
                    times(transform_direction(placement, gap), -1),
                )
                normal = transform_direction(
                    placement, vector(second.triangles, rows[pair], NORMAL)
                )
            distance = length(gap)
            total += distance
            normal = unit(gap if distance > enough else normal)
            lever = times(point, 1 / size)
            pairs[pair, 0], pairs[pair, 1], pairs[pair, 2] = cross(lever, normal)
            pairs[pair, 3], pairs[pair, 4], pairs[pair, 5] = normal
            pairs[pair, 6] = dot(lever, normal) if rescale else 0.0
            pairs[pair, 7] = dot(gap, normal) / size
        misfit = total / (2 * count)
        stalls = stalls + 1 if misfit > 0.99 * least else 0
        if misfit < least:
            best, least = placement, misfit
        if misfit < enough or stalls == 2:
            break
        step = _step(pairs, max(misfit / size, _SETTLED))
        placement = apply_step(placement, step, size)
    return best, least


@fast_kernel
def _step(pairs: Floats, typical: float) -> Floats:
    """(7,) turn, shift and growth. Cauchy weights keep an added feature from pulling."""
    system = np.zeros((7, 8))
    for pair in range(len(pairs)):
        weight = 1 / (1 + (pairs[pair, 7] / (2 * typical)) ** 2)
        for row in range(7):
            for column in range(8):
                system[row, column] += weight * pairs[pair, row] * pairs[pair, column]
    # Damping holds still whatever is free, such as a cylinder's turn about its axis.
    for row in range(7):
        system[row, row] += len(pairs) * (1e-8 + 0.01 * typical)
    for pivot in range(7):
        for row in range(7):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(8):
                    system[row, column] -= factor * system[pivot, column]
    step = np.empty(7)
    for row in range(7):
        step[row] = -system[row, 7] / system[row, row]
    return step / max(1.0, np.sqrt((step * step).sum()) / _LONGEST_STEP)


@fast_kernel
def apply_step(placement: Floats, step: Floats, size: float) -> Floats:
    """Cayley's formula makes an exact rotation of the small turn."""
    half, growth = (step[0] / 2, step[1] / 2, step[2] / 2), np.exp(step[6])
    factor, result = 2 / (1 + dot(half, half)), np.eye(4)
    for column in range(4):
        before = (placement[0, column], placement[1, column], placement[2, column])
        once = cross(half, before)
        twice = cross(half, once)
        for axis in range(3):
            result[axis, column] = growth * (before[axis] + factor * (once[axis] + twice[axis]))
    for axis in range(3):
        result[axis, 3] += step[3 + axis] * size
    return result
