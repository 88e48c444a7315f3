"""Moves an inner surface onto an outer one by ICP, and measures how much of it lies there.

A gap is taken along the mean of both normals (Rusinkiewicz 2019). That is exact on a curved
surface too, so sparse surfels can confirm a close fit.
"""

import math
from typing import NamedTuple

import numpy as np

from meshdex_shapes.kernels.blocks import Point
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    column,
    dot,
    length,
    transform_direction,
    transform_point,
    vector,
)
from meshdex_shapes.partial.surfels import Singles, SurfelArrays, Surfels
from meshdex_shapes.partial.tuning import TUNING
from meshdex_shapes.registration.grids import PointGrid, bucket_at, complete_grid, nearest_grid
from meshdex_shapes.registration.point_to_plane import PlanePairs, Step, apply_step, best_step

_DAMPING, _MOST_GROWTH = TUNING.damping, TUNING.most_growth  # kernels cannot read the table


class Target(NamedTuple):
    """An outer surface, made ready for finding the surfel under a point.

    Attributes:
        rows: (n, 6) each surfel's point and normal, side by side for the sake of the cache.
        reach: how far a surfel stands for the surface around it.
    """

    rows: Singles
    grid: PointGrid
    reach: float


class Pass(NamedTuple):
    """One run of ICP.

    Attributes:
        probes: how many of the inner surfels it uses, from the first.
        steps: how often it moves each pose. With none, it only measures.
        tolerance: the gap up to which a probe lies on the target.
        rescale: whether it may enlarge or shrink a pose.
    """

    probes: int
    steps: int
    tolerance: float
    rescale: bool


class Measures(NamedTuple):
    """How well each of k poses fits. All arrays are from 0 to 1.

    Attributes:
        covered: (k, probes) whether each probe lies on the target, with a soft edge.
        close: (k, probes) a stricter measure, which tells close fits apart.
        closeness: (k,) the mean of that.
    """

    covered: Floats
    close: Floats
    closeness: Floats


class _Contacts(NamedTuple):
    """Where each probe meets the target.

    Attributes:
        apart: (n,) the squared distance from its surfel, in reaches. 1 if none is in reach.
        twist: (n,) the squared sine between its normal and the surfel's, times its trust.
    """

    pairs: PlanePairs
    apart: Floats
    twist: Floats


def close_target(surfels: Surfels) -> Target:
    """All the surfels, so that a probe is paired with the best of those in reach."""
    reach = TUNING.surfel_reach * surfels.spacing(len(surfels))
    rows = _rows(surfels.arrays, len(surfels))
    return Target(rows, complete_grid(rows, reach), reach)


def rough_target(surfels: Surfels, reach: float) -> Target:
    """As few surfels as `reach` needs, of which a probe is offered one. It is far quicker."""
    count = min(math.ceil(surfels.area * (TUNING.surfel_reach / reach) ** 2), len(surfels))
    reach = max(reach, TUNING.surfel_reach * surfels.spacing(count))
    rows = _rows(surfels.arrays, count)
    return Target(rows, nearest_grid(rows, TUNING.rough_cell * reach), reach)


@fast_kernel
def _rows(surfels: SurfelArrays, count: int) -> Singles:
    rows = np.empty((count, 2 * 3), np.float32)
    for i in range(count):
        for axis in range(3):
            rows[i, axis], rows[i, 3 + axis] = surfels.points[axis, i], surfels.normals[axis, i]
    return rows


@fast_kernel
def improve(poses: Floats, probes: SurfelArrays, target: Target, run: Pass) -> Measures:
    """Improve (k, 4, 4) poses of the probes in place, and measure them where they end."""
    count = min(run.probes, len(probes.trust))
    pairs = PlanePairs(np.empty((count, 3)), np.empty((count, 3)), np.empty(count), np.empty(count))
    contacts = _Contacts(pairs, np.empty(count), np.empty(count))
    covered, close = np.empty((len(poses), count)), np.empty((len(poses), count))
    closeness = np.zeros(len(poses))
    near = np.empty(len(target.grid.members), np.uint16)
    for index in range(len(poses)):
        pose, grown = poses[index], 0.0
        for done in range(run.steps):
            # The tolerance starts wide, and tightens as the pose settles.
            tolerance = max(run.tolerance, target.reach / (2 * (done + 1)))
            _find_contacts(pose, probes, target, tolerance, near, contacts)
            centre, size = (pose[0, 3], pose[1, 3], pose[2, 3]), length(vector(pose, 0))
            step = best_step(pairs, centre, size, _DAMPING * count, run.rescale)
            growth = min(max(grown + step.growth, -_MOST_GROWTH), _MOST_GROWTH) - grown
            apply_step(pose, Step(step.pivot, step.turn, step.shift, growth))
            grown += growth
        _find_contacts(pose, probes, target, run.tolerance, near, contacts)
        for probe in range(count):
            gap = abs(pairs.gaps[probe]) / run.tolerance
            apart, twist = contacts.apart[probe], contacts.twist[probe]
            covered[index, probe] = _fade(apart) * _fade(gap / 2) * _fade(twist)
            close[index, probe] = (1 - apart * apart) * (1 - twist) ** 2 / (1 + gap * gap)
            closeness[index] += close[index, probe] / count
    return Measures(covered, close, closeness)


@fast_kernel
def _fade(share: float) -> float:
    """1 up to half of a limit, and from there down to 0 at the limit."""
    return min(max(2 * (1 - share), 0.0), 1.0)


@fast_kernel
def _find_contacts(
    pose: Floats,
    probes: SurfelArrays,
    target: Target,
    tolerance: float,
    near: np.ndarray,
    contacts: _Contacts,
) -> None:
    """Pair each probe with the surfel in reach that suits it best: near, in line, and parallel.

    `near` is room for the surfels of one bucket. Single precision makes this twice as quick.
    """
    rows, (starts, members, cell), reach = target
    (points, normals, gaps, weights), aparts, twists = contacts
    shrink, one = 1 / length(vector(pose, 0)), np.float32(1)
    per_square, per_gap = np.float32(reach**-2), np.float32(tolerance**-2 / 2)
    for probe in range(len(gaps)):
        at = transform_point(pose, column(probes.points, probe))
        x, y, z = np.float32(at[0]), np.float32(at[1]), np.float32(at[2])
        bucket, found = bucket_at(at, 1 / cell), np.uint32(0)
        for place in range(starts[bucket], starts[bucket + np.uint32(1)]):
            i = near[found] = members[np.uint32(place)]
            step = x - rows[i, 0], y - rows[i, 1], z - rows[i, 2]
            found = np.uint32(found + (dot(step, step) * per_square < 1))
        if not found:
            gaps[probe], weights[probe], aparts[probe], twists[probe] = 0, 0, 1, 0
            continue
        turned, trust = (
            transform_direction(pose, column(probes.normals, probe)),
            probes.trust[probe],
        )
        m: Point = (
            np.float32(turned[0] * shrink),
            np.float32(turned[1] * shrink),
            np.float32(turned[2] * shrink),
        )
        least, best = np.finfo(np.float32).max, near[0]
        for place in range(found if found > 1 else 0):
            i = near[np.uint32(place)]
            step = x - rows[i, 0], y - rows[i, 1], z - rows[i, 2]
            n = rows[i, 3], rows[i, 4], rows[i, 5]
            cosine = dot(n, m)
            gap = (dot(step, n) + trust * cosine * dot(step, m)) / (one + trust)
            cost = gap * gap * per_gap + dot(step, step) * per_square
            cost -= (trust + trust) * cosine * cosine
            best, least = i if cost < least else best, min(cost, least)
        step = x - rows[best, 0], y - rows[best, 1], z - rows[best, 2]
        n = rows[best, 3], rows[best, 4], rows[best, 5]
        cosine = dot(n, m)
        pull = trust * cosine
        mean = n[0] + pull * m[0], n[1] + pull * m[1], n[2] + pull * m[2]
        inverse = one / np.sqrt(dot(mean, mean))
        for axis in range(3):
            points[probe, axis], normals[probe, axis] = at[axis], mean[axis] * inverse
        gaps[probe], aparts[probe] = dot(step, mean) * inverse, dot(step, step) * per_square
        twists[probe] = trust * (1 - cosine * cosine)
        # Geman and McClure's weight, so that what the target lacks does not pull on the pose.
        weights[probe] = (1 - twists[probe]) / (1 + (gaps[probe] / tolerance) ** 2) ** 2
