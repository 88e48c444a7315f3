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
from meshdex_shapes.partial.surfels import Singles

Integers = NDArray[np.int32]

# A pair's key: its length, its elevation above the tangent plane, and the other normal's cell
# on half of a cube. Cells are centred on right angles, which machined parts are full of.
_LENGTHS, _PER_ROOT_LENGTH, _ELEVATIONS, _CUBE_SIDE = 40, 22, 9, 5
_KEYS = _LENGTHS * _ELEVATIONS * 3 * _CUBE_SIDE**2
_NO_KEY = _KEYS
_TURN = 256  # steps of azimuth in a full turn
_TURN_BINS = 32
_CELLS = 2 * _TURN_BINS  # for each query point: both signs of its normal


class PairTable(NamedTuple):
    """A query's pairs by key. An entry holds a point's number, a normal's sign and an azimuth."""

    points: Singles
    normals: Singles
    starts: Integers
    entries: Integers
    weights: NDArray[np.uint8]


def pair_table(points: Singles, normals: Singles, bucket_size: int) -> PairTable:
    """From (3, n) points and normals. A key that more pairs share keeps `bucket_size` of them."""
    keys, entries = _all_pairs(points, normals)
    counts = np.bincount(keys, minlength=_KEYS + 1)
    counts[_NO_KEY] = 0
    kept = np.minimum(counts, bucket_size)
    starts = np.concatenate([[0], np.cumsum(kept)]).astype(np.int32)
    # A rare pair says more about the pose than one of the many on a plane.
    weights = np.rint(24 / np.sqrt(np.maximum(kept, 2))).astype(np.uint8)
    return PairTable(points, normals, starts, _sort_by_key(keys, entries, counts, starts), weights)


@fast_kernel
def vote(
    table: PairTable,
    points: Singles,
    normals: Singles,
    references: NDArray[np.int64],
    partners: int,
    scale: float,
) -> tuple[Floats, Floats]:
    """For each reference, the best (4, 4) similarity from query to candidate, and its votes.

    A reference pairs with the first `partners` points. The similarities enlarge by `scale`.
    """
    poses, peaks = np.zeros((len(references), 4, 4)), np.zeros(len(references))
    keys, codes = np.empty(partners, np.int32), np.empty(partners, np.int32)
    votes = np.empty(table.points.shape[1] * _CELLS, np.uint16)
    starts, entries, weights = table.starts, table.entries, table.weights
    for row, reference in enumerate(references):
        _pair_keys(points, normals, reference, np.float32(1 / scale), keys, codes)
        live = 0
        for partner in range(partners):
            key = np.uint32(keys[partner])
            keys[np.uint32(live)], codes[np.uint32(live)] = key, codes[partner]
            live += starts[key + np.uint32(1)] > starts[key]
        votes[:] = 0
        for partner in range(live):
            key, code = np.uint32(keys[partner]), codes[partner]
            weight, below = weights[key], code & _TURN
            direction, azimuth = 1 if below else -1, code + _TURN // _TURN_BINS // 2
            for at in range(np.uint32(starts[key]), np.uint32(starts[key + np.uint32(1)])):
                entry = entries[np.uint32(at)]
                turn = (azimuth + direction * entry) & (_TURN - 1)
                cell = (((entry ^ below) & -_TURN) | turn) // (_TURN // _TURN_BINS)
                votes[np.uint32(cell)] += weight
        best = np.uint32(0)
        for cell in range(len(votes)):
            best = max(best, np.uint32(np.uint32(votes[cell]) << 16 | np.uint32(cell)))
        peaks[row] = best >> 16
        _pose(table, int(best & 0xFFFF), points, normals, reference, scale, poses[row])
    return poses, peaks


@fast_kernel
def _tangents(normal: Point) -> tuple[Point, Point]:
    """Two directions that make a right-handed frame with the normal (Duff et al. 2017)."""
    x, y, z = normal
    one = np.float32(1)
    sign = one if z >= 0 else -one
    a = -one / (sign + z)
    return (one + sign * x * x * a, sign * x * y * a, -sign * x), (x * y * a, sign + y * y * a, -y)


@fast_kernel
def _pair_keys(
    points: Singles,
    normals: Singles,
    reference: int,
    scale: np.float32,
    keys: Integers,
    codes: Integers,
) -> None:
    """For the pair that the reference makes with each point: its key, and its side and azimuth.

    The key is taken with the reference's normal turned towards the other point.
    """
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
        keys[i] = np.int32(key if (length > 3) & (length < _LENGTHS) else np.float32(_NO_KEY))

        # A quarter turn's share, by a cubic that is within a third of a degree of the arctangent.
        slope = (abs(along_v) - abs(along_u)) / (abs(along_v) + abs(along_u) + tiny)
        angle = half + slope * (np.float32(0.6195) - np.float32(0.1222) * slope * slope)
        angle = angle if along_u >= 0 else one + one - angle
        angle = angle if along_v >= 0 else np.float32(4) - angle
        turn = min(angle * np.float32(_TURN / 4) + half, np.float32(_TURN - 1))
        codes[i] = np.int32(turn + (np.float32(0) if height >= 0 else np.float32(_TURN)))


@fast_kernel
def _all_pairs(points: Singles, normals: Singles) -> tuple[Integers, Integers]:
    count = points.shape[1]
    keys, entries = np.empty((count, count), np.int32), np.empty((count, count), np.int32)
    for point in range(count):
        _pair_keys(points, normals, point, np.float32(1), keys[point], entries[point])
        for i in range(count):
            # Negating the azimuth where the normal was turned makes a vote's turn a plain sum.
            code = entries[point, i]
            entries[point, i] = point * 2 * _TURN + (
                _TURN | -code % _TURN if code & _TURN else code
            )
    return keys.reshape(-1), entries.reshape(-1)


@fast_kernel
def _sort_by_key(
    keys: Integers, entries: Integers, counts: NDArray[np.int64], starts: Integers
) -> Integers:
    """Entries of a key that has too many overwrite each other, so that an even share is left."""
    kept, seen = np.empty(starts[-1], np.int32), np.zeros(len(counts), np.int32)
    for i, key in enumerate(keys):
        if key != _NO_KEY:
            room = starts[key + 1] - starts[key]
            kept[starts[key] + np.uint32(seen[key] * room) // np.uint32(counts[key])] = entries[i]
            seen[key] += 1
    return kept


@fast_kernel
def _pose(
    table: PairTable,
    cell: int,
    points: Singles,
    normals: Singles,
    reference: int,
    scale: float,
    pose: Floats,
) -> None:
    """The similarity that a cell of votes stands for."""
    point, sign = cell // _CELLS, -1.0 if cell & _TURN_BINS else 1.0
    angle = cell % _TURN_BINS * 2 * np.pi / _TURN_BINS
    cosine, sine = np.cos(angle), np.sin(angle)
    from_n, to_n = column(table.normals, point), column(normals, reference)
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
            pose[row, 3] -= pose[row, axis] * table.points[axis, point]
