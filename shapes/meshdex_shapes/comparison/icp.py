"""Scores and refines placements: 4 × 4 similarities from the second frame to the first.

Both work both ways, from each shape's probe points to the other's surface. One way alone would
be content with a part of a shape, or with shrinking it to a point.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    cross,
    dot,
    length,
    minus,
    scale_of,
    times,
    transform_direction,
    transform_point,
    unit,
    untransform_direction,
    vector,
)
from meshdex_shapes.registration.bvh import NORMAL, Tree
from meshdex_shapes.registration.bvh_queries import FAR, nearest

# Shares of the shape's size.
_EXACT, _SETTLED, _LONGEST_STEP = 1e-7, 2e-6, 0.2
CLOSE = 1e-4  # misfits that differ by less are as good as each other


@dataclass(frozen=True, eq=False)
class Probing:
    """Two shapes, and as many (n, 3) points of each in its own frame."""

    first: Prepared
    second: Prepared
    ours: Floats
    theirs: Floats

    def fewer(self, count: int) -> "Probing":
        return Probing(self.first, self.second, self.ours[:count], self.theirs[:count])

    def misfits(self, placements: Floats, margin: float = FAR) -> Floats:
        """(k,) mean probe distances. FAR for placements `margin` times worse than an earlier."""
        return self.refine(placements, False, 1, margin)[1]

    def likeliest(self, placements: Floats, count: int) -> Floats:
        """Up to `count` that fit nearly as well as the best, less any within 5° of a better one."""
        misfits = self.misfits(placements, 2.0)
        order = np.argsort(misfits, kind="stable")
        left = placements[order[misfits[order] <= 2 * misfits.min() + CLOSE * self.first.size]]
        chosen: list[Floats] = []
        while len(left) and len(chosen) < count:
            chosen.append(left[0])
            gaps = np.abs(left[:, :3, :3] - left[0, :3, :3]).max(axis=(1, 2))
            left = left[gaps > 0.07 * scale_of(left[0])]
        return np.array(chosen)

    def refine(
        self, placements: Floats, rescale: bool, rounds: int, margin: float = FAR
    ) -> tuple[Floats, Floats]:
        """Point-to-plane ICP from (k, 4, 4) starts: the best placement met, and its misfit."""
        probes = np.hstack([self.theirs, self.ours]).reshape(-1, 3)
        best, misfits = placements.copy(), np.full(len(placements), FAR)
        room = np.zeros(len(probes), np.int64), np.empty((len(probes), 8)), np.empty((7, 8))
        shapes = self.first.tree, self.second.tree, probes, self.first.size
        _refine(*shapes, rescale, rounds, margin, placements.copy(), best, misfits, *room)
        return best, misfits


@bare_kernel
def _refine(
    first: Tree,
    second: Tree,
    probes: Floats,
    size: float,
    rescale: bool,
    rounds: int,
    margin: float,
    placements: Floats,
    best: Floats,
    misfits: Floats,
    rows: NDArray[np.int64],
    pairs: Floats,
    system: Floats,
) -> None:
    """The probes are the second's and the first's in turn."""
    count, limit, enough = len(probes), FAR, _EXACT * size
    for index in range(len(placements)):
        placement, stalls = placements[index], 0
        for _ in range(rounds):
            scale, total = length(vector(placement, 0, 0)), 0.0
            shift = placement[0, 3], placement[1, 3], placement[2, 3]
            for pair in range(count):
                point = vector(probes, pair, 0)
                if pair & 1:
                    back = times(untransform_direction(placement, minus(point, shift)), scale**-2)
                    rows[pair], gap = nearest(second, back, rows[pair], enough / scale, FAR)
                    gap = transform_direction(placement, times(gap, -1.0))
                    point = minus(point, times(gap, -1.0))
                    normal = vector(second.triangles, rows[pair], NORMAL)
                    normal = transform_direction(placement, normal)
                else:
                    point = transform_point(placement, point)
                    rows[pair], gap = nearest(first, point, rows[pair], enough, FAR)
                    normal = vector(first.triangles, rows[pair], NORMAL)
                total += length(gap)
                if total > limit:
                    break
                normal, lever = (
                    unit(gap if length(gap) > enough else normal),
                    times(point, 1 / size),
                )
                ends = dot(lever, normal) * rescale, dot(gap, normal) / size
                equation = cross(lever, normal) + normal + ends
                for column in range(8):
                    pairs[pair, column] = equation[column]
            if total > limit:
                break
            limit, misfit = min(limit, margin * total + CLOSE * size * count), total / count
            stalls = stalls + 1 if misfit > 0.99 * misfits[index] else 0
            if misfit < misfits[index]:
                misfits[index] = misfit
                for cell in range(12):
                    best[index, cell >> 2, cell & 3] = placement[cell >> 2, cell & 3]
            if misfit < enough or stalls == 2 or rounds == 1:
                break
            _solve(pairs, max(misfit / size, _SETTLED), system)
            apply_step(placement, system[0], size)


@bare_kernel
def _solve(pairs: Floats, typical: float, system: Floats) -> None:
    """Leave a turn, shift and growth in the first row. Cauchy weights discount an added feature."""
    for row in range(7):
        for column in range(8):
            # Damping holds still whatever is free, such as a cylinder's turn about its axis.
            system[row, column] = (row == column) * len(pairs) * (1e-8 + 0.01 * typical)
    for pair in range(len(pairs)):
        ratio = pairs[pair, 7] / (2 * typical)
        for row in range(7):
            weighted = pairs[pair, row] / (1 + ratio * ratio)
            for column in range(8):
                system[row, column] += weighted * pairs[pair, column]
    for pivot in range(7):
        for row in range(7):
            factor = (row != pivot) * system[row, pivot] / system[pivot, pivot]
            for column in range(8):
                system[row, column] -= factor * system[pivot, column]
    square = 0.0
    for row in range(7):
        system[0, row] = -system[row, 7] / system[row, row]
        square += system[0, row] * system[0, row]
    for row in range(7):
        system[0, row] /= max(1.0, math.sqrt(square) / _LONGEST_STEP)


@bare_kernel
def apply_step(placement: Floats, step: Floats, size: float) -> None:
    """Turn, shift and grow in place. Cayley's formula makes an exact rotation of the small turn."""
    half, growth = times((step[0], step[1], step[2]), 0.5), math.exp(step[6])
    factor = 2 / (1 + dot(half, half))
    for column in range(4):
        before = placement[0, column], placement[1, column], placement[2, column]
        once = cross(half, before)
        twice = cross(half, once)
        for axis in range(3):
            turned = before[axis] + factor * (once[axis] + twice[axis])
            placement[axis, column] = growth * turned + (column == 3) * step[3 + axis] * size
