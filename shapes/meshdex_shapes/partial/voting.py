"""Guesses where a query lies on a candidate, by point-pair voting (Drost et al. 2010).

The query's pairs go into a table once. Each reference point of a candidate then pairs with its
other points, and each pair votes for the query points, and the turns about the normal, that would
explain it. The paper needs oriented normals; here a vote also says which way the normal points.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import Point
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, column, dot
from meshdex_shapes.partial.surfels import SurfelArrays
from meshdex_shapes.partial.tuning import TUNING

Integers = NDArray[np.int32]

# A pair's key holds its length, its elevation above the tangent plane, and the other normal's cell
# on half of a cube. Cells are centred on right angles, which machined parts are full of.
_SHORTEST, _LENGTHS = TUNING.length_bins
_PER_ROOT_LENGTH = TUNING.length_bins_per_size
_ELEVATIONS, _CUBE_SIDE, _TURN_BINS = TUNING.elevation_bins, TUNING.normal_bins, TUNING.turn_bins
_KEYS = _NO_KEY = _LENGTHS * _ELEVATIONS * 3 * _CUBE_SIDE**2
_TURN = 256  # steps of azimuth in a full turn; the next bit says which way the normal was turned
_CELLS = 2 * _TURN_BINS  # of votes for each query point: each turn, with both signs of its normal


class PairTable(NamedTuple):
    """A query's pairs, sorted by their keys.

    Attributes:
        starts: where each key's pairs begin in `entries`.
        entries: the bits of a pair's first point, of the sign of its normal, and of its azimuth.
        weights: what a vote through each key is worth.
    """

    surfels: SurfelArrays
    starts: Integers
    entries: Integers
    weights: NDArray[np.uint8]


class Voters(NamedTuple):
    """Which pairs of a candidate vote: each of the `references` with its first `partners` points.

    `scale` is the factor from the query's surfels to the candidate's.
    """

    surfels: SurfelArrays
    references: NDArray[np.int64]
    partners: int
    scale: float


class Winners(NamedTuple):
    """For each of k references, the (4, 4) pose from query to candidate with the most votes."""

    poses: Floats
    votes: Floats


class _Pairs(NamedTuple):
    """Each pair's key, and its code: the bits of the sign of its normal and of its azimuth."""

    keys: Integers
    codes: Integers


def pair_table(surfels: SurfelArrays, bucket_size: int) -> PairTable:
    """The table of all pairs of the surfels. A key keeps `bucket_size` pairs at most."""
    pairs = _all_pairs(surfels)
    counts = np.bincount(pairs.keys, minlength=_KEYS + 1)
    counts[_NO_KEY] = 0
    kept = np.minimum(counts, bucket_size)
    starts = np.concatenate([[0], np.cumsum(kept)]).astype(np.int32)
    # A rare pair says more about the pose than one of the many on a plane.
    weights = np.rint(24 / np.sqrt(np.maximum(kept, 2))).astype(np.uint8)
    return PairTable(surfels, starts, _sort_by_key(pairs, counts, starts), weights)


@fast_kernel
def vote(table: PairTable, voters: Voters) -> Winners:
    """Let each reference's pairs vote for the query point and the turn that would explain them."""
    surfels, references, partners, scale = voters
    starts, entries, weights = table.starts, table.entries, table.weights
    winners = Winners(np.zeros((len(references), 4, 4)), np.zeros(len(references)))
    keys, codes = pairs = _Pairs(np.empty(partners, np.int32), np.empty(partners, np.int32))
    votes = np.empty(len(table.surfels.trust) * _CELLS, np.uint16)
    for row, reference in enumerate(references):
        _describe_pairs(surfels, reference, np.float32(1 / scale), pairs)
        # Pairs that the query lacks are dropped first, since skipping them would mispredict.
        known = 0
        for partner in range(partners):
            key = np.uint32(keys[partner])
            keys[np.uint32(known)], codes[np.uint32(known)] = key, codes[partner]
            known += starts[key + np.uint32(1)] > starts[key]
        votes[:] = 0
        for partner in range(known):
            key, code = np.uint32(keys[partner]), codes[partner]
            weight, below = weights[key], code & _TURN
            direction, azimuth = 1 if below else -1, code + _TURN // _TURN_BINS // 2
            for at in range(np.uint32(starts[key]), np.uint32(starts[key + np.uint32(1)])):
                entry = entries[np.uint32(at)]
                turn = (azimuth + direction * entry) & (_TURN - 1)
                cell = (((entry ^ below) & -_TURN) | turn) // (_TURN // _TURN_BINS)
                votes[np.uint32(cell)] += weight
        best = np.uint32(0)  # a cell's votes above its number, so that the loop vectorises
        for cell in range(len(votes)):
            best = max(best, np.uint32(np.uint32(votes[cell]) << 16 | np.uint32(cell)))
        winners.votes[row] = best >> 16
        _write_pose(table, voters, reference, int(best & 0xFFFF), winners.poses[row])
    return winners


@fast_kernel
def _tangents(normal: Point) -> tuple[Point, Point]:
    """Two directions that make a right-handed frame with the normal (Duff et al. 2017)."""
    x, y, z = normal
    one = np.float32(1)
    sign = one if z >= 0 else -one
    a = -one / (sign + z)
    return (one + sign * x * x * a, sign * x * y * a, -sign * x), (x * y * a, sign + y * y * a, -y)


@fast_kernel
def _describe_pairs(
    surfels: SurfelArrays, reference: int, scale: np.float32, pairs: _Pairs
) -> None:
    """Fill `pairs` with those that the reference makes with each of the first points.

    The key is taken with the reference's normal turned towards the other point.
    """
    (points, normals, _), (keys, codes) = surfels, pairs
    one, half, tiny = np.float32(1), np.float32(0.5), np.float32(1e-12)
    (x, y, z), n = column(points, reference), column(normals, reference)
    u, v = _tangents(n)
    for i in range(len(keys)):
        step, m = (points[0, i] - x, points[1, i] - y, points[2, i] - z), column(normals, i)
        along_u, along_v, height = dot(step, u), dot(step, v), dot(step, n)
        flat = along_u * along_u + along_v * along_v + tiny
        distance, side = np.sqrt(flat + height * height), one if height >= 0 else -one
        m_u, m_v, inverse = dot(m, u), dot(m, v), one / np.sqrt(flat)
        up, out = dot(m, n) * side, (m_u * along_u + m_v * along_v) * inverse
        around = (m_v * along_u - m_u * along_v) * inverse * side
        is_up, is_out = abs(up) >= max(abs(out), abs(around)), abs(out) >= abs(around)
        major = up if is_up else (out if is_out else around)
        stretch = np.float32(_CUBE_SIDE // 2) / (major if abs(major) > tiny else tiny)
        centre = np.float32(_CUBE_SIDE / 2)
        face = np.float32(0) if is_up else (one if is_out else one + one)
        length = np.floor(np.sqrt(distance * scale) * np.float32(_PER_ROOT_LENGTH))
        key = length * np.float32(_ELEVATIONS)
        key += np.floor(abs(height) / distance * np.float32(_ELEVATIONS - 0.51) + half)
        key = key * np.float32(3) + face
        key = key * np.float32(_CUBE_SIDE) + np.floor((out if is_up else up) * stretch + centre)
        last = around if is_up | is_out else out
        key = key * np.float32(_CUBE_SIDE) + np.floor(last * stretch + centre)
        keys[i] = np.int32(
            key if (length >= _SHORTEST) & (length < _LENGTHS) else np.float32(_NO_KEY)
        )

        # A quarter turn's share, by a cubic that is within a third of a degree of the arctangent.
        slope = (abs(along_v) - abs(along_u)) / (abs(along_v) + abs(along_u) + tiny)
        angle = half + slope * (np.float32(0.6195) - np.float32(0.1222) * slope * slope)
        angle = angle if along_u >= 0 else one + one - angle
        angle = angle if along_v >= 0 else np.float32(4) - angle
        turn = min(angle * np.float32(_TURN / 4) + half, np.float32(_TURN - 1))
        codes[i] = np.int32(turn + (np.float32(0) if height >= 0 else np.float32(_TURN)))


@fast_kernel
def _all_pairs(surfels: SurfelArrays) -> _Pairs:
    """Every pair of the surfels. Its code also holds the number of its first point."""
    count = len(surfels.trust)
    keys, entries = np.empty((count, count), np.int32), np.empty((count, count), np.int32)
    for point in range(count):
        _describe_pairs(surfels, point, np.float32(1), _Pairs(keys[point], entries[point]))
        for i in range(count):
            # Negating the azimuth where the normal was turned makes a vote's turn a plain sum.
            code = entries[point, i]
            entries[point, i] = point * 2 * _TURN + (
                _TURN | -code % _TURN if code & _TURN else code
            )
    return _Pairs(keys.reshape(-1), entries.reshape(-1))


@fast_kernel
def _sort_by_key(pairs: _Pairs, counts: NDArray[np.int64], starts: Integers) -> Integers:
    """The codes by key. Where a key has too many, they overwrite each other at even intervals."""
    keys, entries = pairs
    kept, seen = np.empty(starts[-1], np.int32), np.zeros(len(counts), np.int32)
    for i, key in enumerate(keys):
        if key != _NO_KEY:
            room = starts[key + 1] - starts[key]
            kept[starts[key] + np.uint32(seen[key] * room) // np.uint32(counts[key])] = entries[i]
            seen[key] += 1
    return kept


@fast_kernel
def _write_pose(table: PairTable, voters: Voters, reference: int, cell: int, pose: Floats) -> None:
    """Write the pose that lays a cell's query point on the reference, with that cell's turn."""
    points, normals, scale = voters.surfels.points, voters.surfels.normals, voters.scale
    point, sign = cell // _CELLS, -1.0 if cell & _TURN_BINS else 1.0
    angle = cell % _TURN_BINS * 2 * np.pi / _TURN_BINS
    cosine, sine = np.cos(angle), np.sin(angle)
    from_n, to_n = column(table.surfels.normals, point), column(normals, reference)
    (from_u, from_v), (to_u, to_v) = _tangents(from_n), _tangents(to_n)
    pose[3, 3] = 1
    for row in range(3):
        u, v = cosine * to_u[row] + sine * to_v[row], cosine * to_v[row] - sine * to_u[row]
        pose[row, 3] = points[row, reference]
        for axis in range(3):
            pose[row, axis] = u * from_u[axis] + sign * (
                v * from_v[axis] + to_n[row] * from_n[axis]
            )
            pose[row, axis] *= scale
            pose[row, 3] -= pose[row, axis] * table.surfels.points[axis, point]
