"""Refines where an inner surface lies on an outer one, and measures how much of it does.

Distances are taken along the mean of both normals (Rusinkiewicz 2019). That is exact on a curved
surface too, so sparse points can confirm a close fit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import Point
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    column,
    cross,
    dot,
    length,
    transform_direction,
    transform_point,
    vector,
)
from meshdex_shapes.partial.surfels import Singles, Surfels

# How far a surfel speaks for the surface around it, in spacings.
_REACH = 1.8
_BUCKETS = 32768
_ONE_EACH = np.arange(_BUCKETS + 1, dtype=np.uint32)
# Columns of a match: the moved point, the mean normal, the gap along it, the squared distance
# from the surfel in reaches, and how much the normals disagree.
_NORMAL, _GAP, _SQUARE, _TWIST, _WIDTH = 3, 6, 7, 8, 9


class Target(NamedTuple):
    """An outer surface, hashed by cell: a point is matched among the surfels of its own bucket."""

    rows: Singles  # (n, 6) point and normal
    starts: NDArray[np.uint32]
    members: NDArray[np.uint16]
    reach: float
    cell: float


class Probes(NamedTuple):
    """An inner surface."""

    points: Singles
    normals: Singles
    trust: Singles


def exact_target(surfels: Surfels) -> Target:
    """Each bucket lists every surfel in reach."""
    reach = _REACH * surfels.spacing(len(surfels))
    rows = _rows(surfels.points, surfels.normals, len(surfels))
    return Target(rows, *_list_surfels(rows, reach), reach, 2 * reach)


def rough_target(surfels: Surfels, reach: float) -> Target:
    """Each bucket names one surfel, out of as few as `reach` needs. It is ten times as quick."""
    count = min(max(int(surfels.area * (_REACH / reach) ** 2), 256), len(surfels))
    reach = max(reach, _REACH * surfels.spacing(count))
    rows, cell = _rows(surfels.points, surfels.normals, count), 0.6 * reach
    return Target(rows, _ONE_EACH, _nearest_surfels(rows, cell), reach, cell)


def probes(surfels: Surfels) -> Probes:
    return Probes(surfels.points, surfels.normals, surfels.trust)


@fast_kernel
def fit(
    outer: Target,
    inner: Probes,
    poses: Floats,
    count: int,
    rounds: int,
    tolerance: float,
    freedom: float,
) -> tuple[Floats, Floats, Floats]:
    """Improve (k, 4, 4) similarities in place, by `rounds` of ICP on the first `count` probes.

    Each may change its scale by the factor `freedom`. Returns (k,) the share of the probes that
    lie within `tolerance` of the outer surface, (k,) a stricter score that tells close fits apart,
    and (count,) which probes lie there in the last pose.
    """
    count = min(count, len(inner.trust))
    matches, covered = np.empty((count, _WIDTH)), np.empty(count)
    coverage, closeness = np.zeros(len(poses)), np.zeros(len(poses))
    near = np.empty(8 * len(outer.rows), np.uint16)
    for index in range(len(poses)):
        pose, growth = poses[index], 0.0
        for done in range(rounds + 1):
            # The tolerance tightens as the pose settles.
            width = tolerance
            if done < rounds:
                width = max(tolerance, 0.5 * outer.reach * 0.6**done)
            _match(outer, inner, pose, width, near, matches)
            if done < rounds:
                limit = np.log(freedom)
                growth += _improve(pose, matches, width, -limit - growth, limit - growth)
        for row in range(count):
            gap, twist = abs(matches[row, _GAP]) / tolerance, matches[row, _TWIST]
            over = _fade(matches[row, _SQUARE], 0.5, 1.0)
            covered[row] = over * _fade(gap, 1.0, 2.0) * _fade(twist, 0.5, 0.9)
            coverage[index] += covered[row] / count
            over = _fade(matches[row, _SQUARE], 0.2, 1.0)
            closeness[index] += over / (1 + gap * gap) * _fade(twist, 0.0, 0.7) / count
    return coverage, closeness, covered


@fast_kernel
def _fade(value: float, full: float, none: float) -> float:
    return min(max((none - value) / (none - full), 0.0), 1.0)


@fast_kernel
def _bucket(x: int, y: int, z: int) -> np.uint32:
    return np.uint32((x + 67 * y + 4519 * z) & (_BUCKETS - 1))


@fast_kernel
def _rows(points: Singles, normals: Singles, count: int) -> Singles:
    rows = np.empty((count, 6), np.float32)
    for i in range(count):
        for axis in range(3):
            rows[i, axis], rows[i, 3 + axis] = points[axis, i], normals[axis, i]
    return rows


@fast_kernel
def _list_surfels(rows: Singles, reach: float) -> tuple[NDArray[np.uint32], NDArray[np.uint16]]:
    """Cells are two reaches wide, so a surfel's reach touches eight of them."""
    buckets = np.empty((len(rows), 8), np.uint32)
    starts, members = np.zeros(_BUCKETS + 1, np.uint32), np.empty(buckets.size, np.uint16)
    for i in range(len(rows)):
        x = int(np.floor(rows[i, 0] * (0.5 / reach) - 0.5))
        y = int(np.floor(rows[i, 1] * (0.5 / reach) - 0.5))
        z = int(np.floor(rows[i, 2] * (0.5 / reach) - 0.5))
        for corner in range(8):
            buckets[i, corner] = _bucket(x + (corner & 1), y + (corner >> 1 & 1), z + (corner >> 2))
            starts[buckets[i, corner]] += 1
    total = 0
    for bucket in range(_BUCKETS + 1):
        starts[bucket] = total = total + starts[bucket]
    for i in range(len(rows)):
        for corner in range(8):
            starts[buckets[i, corner]] -= 1
            members[starts[buckets[i, corner]]] = i
    return starts, members


@fast_kernel
def _nearest_surfels(rows: Singles, cell: float) -> NDArray[np.uint16]:
    """Each surfel offers itself to the 27 cells around it, and the nearest to a centre stays."""
    offers, members = np.full(_BUCKETS, 0xFFFF0000, np.uint32), np.empty(_BUCKETS, np.uint16)
    for i in range(len(rows)):
        x, y, z = rows[i, 0] / cell, rows[i, 1] / cell, rows[i, 2] / cell
        in_x, in_y, in_z = np.floor(x), np.floor(y), np.floor(z)
        own = int(_bucket(int(in_x), int(in_y), int(in_z)))
        # Whole numbers, in 64ths of a cell from its centre.
        u, v, w = int(64 * (x - in_x)) - 32, int(64 * (y - in_y)) - 32, int(64 * (z - in_z)) - 32
        for c in range(-1, 2):
            for b in range(-1, 2):
                across = (v - 64 * b) * (v - 64 * b) + (w - 64 * c) * (w - 64 * c)
                for a in range(-1, 2):
                    offer = (across + (u - 64 * a) * (u - 64 * a)) << 16 | i
                    near = _bucket(own + a, b, c)
                    offers[near] = min(offers[near], np.uint32(offer))
    for bucket in range(_BUCKETS):
        members[bucket] = offers[bucket]
    return members


@fast_kernel
def _match(
    outer: Target,
    inner: Probes,
    pose: Floats,
    width: float,
    near: NDArray[np.uint16],
    matches: Floats,
) -> None:
    """Give each probe the surfel in reach that suits it best: near, in line, and parallel."""
    rows, starts, members = outer.rows, outer.starts, outer.members
    points, normals, trusts = inner.points, inner.normals, inner.trust
    shrink, per_cell = 1 / length(vector(pose, 0)), 1 / outer.cell
    per_square, per_gap = np.float32(outer.reach**-2), np.float32(0.5 / width**2)
    for probe in range(len(matches)):
        at = transform_point(pose, column(points, probe))
        x, y, z = np.float32(at[0]), np.float32(at[1]), np.float32(at[2])
        bucket = _bucket(
            int(np.floor(at[0] * per_cell)),
            int(np.floor(at[1] * per_cell)),
            int(np.floor(at[2] * per_cell)),
        )
        found = np.uint32(0)
        for place in range(starts[bucket], starts[bucket + np.uint32(1)]):
            i = near[found] = members[np.uint32(place)]
            step = x - rows[i, 0], y - rows[i, 1], z - rows[i, 2]
            found = np.uint32(found + (dot(step, step) * per_square < 1))
        if not found:
            for place in range(_WIDTH):
                matches[probe, place] = place == _SQUARE
            continue
        turned, trust = transform_direction(pose, column(normals, probe)), trusts[probe]
        m: Point = (
            np.float32(turned[0] * shrink),
            np.float32(turned[1] * shrink),
            np.float32(turned[2] * shrink),
        )
        least, best = np.float32(1e30), near[0]
        for place in range(found if found > 1 else 0):
            i = near[np.uint32(place)]
            step = x - rows[i, 0], y - rows[i, 1], z - rows[i, 2]
            n = rows[i, 3], rows[i, 4], rows[i, 5]
            cosine = dot(n, m)
            gap = (dot(step, n) + trust * cosine * dot(step, m)) / (np.float32(1) + trust)
            cost = gap * gap * per_gap + dot(step, step) * per_square
            cost -= (trust + trust) * cosine * cosine
            best, least = i if cost < least else best, min(cost, least)
        step = x - rows[best, 0], y - rows[best, 1], z - rows[best, 2]
        n = rows[best, 3], rows[best, 4], rows[best, 5]
        cosine = dot(n, m)
        pull = trust * cosine
        mean = n[0] + pull * m[0], n[1] + pull * m[1], n[2] + pull * m[2]
        inverse = np.float32(1) / np.sqrt(dot(mean, mean))
        for axis in range(3):
            matches[probe, axis], matches[probe, _NORMAL + axis] = at[axis], mean[axis] * inverse
        matches[probe, _GAP] = dot(step, mean) * inverse
        matches[probe, _SQUARE] = dot(step, step) * per_square
        matches[probe, _TWIST] = trust * (1 - cosine * cosine)


@fast_kernel
def _improve(pose: Floats, matches: Floats, width: float, least: float, most: float) -> float:
    """One robust point-to-plane step. Returns the log of its growth, from `least` to `most`."""
    system, terms = np.zeros((7, 8)), np.empty(8)
    size = length(vector(pose, 0))
    for row in range(len(matches)):
        if matches[row, _SQUARE] < 1:
            gap, normal = matches[row, _GAP], vector(matches, row, _NORMAL)
            weight = (1.05 - matches[row, _TWIST]) / (1 + (gap / width) ** 2) ** 2
            lever = (
                (matches[row, 0] - pose[0, 3]) / size,
                (matches[row, 1] - pose[1, 3]) / size,
                (matches[row, 2] - pose[2, 3]) / size,
            )
            terms[0], terms[1], terms[2] = cross(lever, normal)
            terms[3], terms[4], terms[5] = normal
            terms[6], terms[7] = dot(lever, normal) if most > least else 0.0, -gap / size
            for a in range(7):
                for b in range(8):
                    system[a, b] += weight * terms[a] * terms[b]
    # Damping holds still whatever is free, such as a plane's slide along itself.
    for a in range(7):
        system[a, a] += len(matches) * 3e-4
    for pivot in range(7):
        for a in range(7):
            if a != pivot:
                factor = system[a, pivot] / system[pivot, pivot]
                for b in range(8):
                    system[a, b] -= factor * system[pivot, b]
    for a in range(7):
        terms[a] = system[a, 7] / system[a, a]
    # Cayley's formula makes an exact rotation of the small turn.
    half, growth = (terms[0] / 2, terms[1] / 2, terms[2] / 2), min(max(terms[6], least), most)
    factor, stretch = 2 / (1 + dot(half, half)), np.exp(growth)
    for b in range(3):
        before = pose[0, b], pose[1, b], pose[2, b]
        once = cross(half, before)
        twice = cross(half, once)
        for a in range(3):
            pose[a, b] = stretch * (before[a] + factor * (once[a] + twice[a]))
        pose[b, 3] += terms[3 + b] * size
    return growth
