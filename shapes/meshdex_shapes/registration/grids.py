"""Hashed grids, in which a kernel finds the points near a place in a few instructions.

ICP looks up millions of places among a few thousand points, which is too many for a k-d tree.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Vector

_BUCKETS = 2**15
_ONE_EACH = np.arange(_BUCKETS + 1, dtype=np.uint32)
_STEPS = 64  # to the side of a cell, so that a squared distance and an index fit in 32 bits


class PointGrid(NamedTuple):
    """Up to 65,536 points by bucket. Cells far apart may share a bucket, so check each distance.

    Attributes:
        starts: where each bucket begins in `members`, and where the last one ends.
        members: indices of points.
        cell: the side of a cell.
    """

    starts: NDArray[np.uint32]
    members: NDArray[np.uint16]
    cell: float


def complete_grid(points: NDArray[np.float32], reach: float) -> PointGrid:
    """A place's bucket lists every point within `reach`. Each row of `points` begins x, y, z."""
    starts, members = np.zeros(_BUCKETS + 1, np.uint32), np.empty(8 * len(points), np.uint16)
    grid = PointGrid(starts, members, 2 * reach)
    _list_points(points, grid)
    return grid


def nearest_grid(points: NDArray[np.float32], cell: float) -> PointGrid:
    """A place's bucket names only the point nearest to the centre of its cell.

    That is ten times as quick to search. Where no point is within a cell or so, it names any.
    """
    return PointGrid(_ONE_EACH, _nearest_points(points, cell), cell)


@fast_kernel
def bucket_at(place: Vector, per_cell: float) -> np.uint32:
    """The bucket of a place, in a grid that has `per_cell` cells to a unit of length."""
    x, y, z = place[0] * per_cell, place[1] * per_cell, place[2] * per_cell
    return _bucket(int(np.floor(x)), int(np.floor(y)), int(np.floor(z)))


@fast_kernel
def _bucket(x: int, y: int, z: int) -> np.uint32:
    return np.uint32((x + 67 * y + 4519 * z) & (_BUCKETS - 1))


@fast_kernel
def _list_points(points: NDArray[np.float32], grid: PointGrid) -> None:
    """A counting sort. Cells are two reaches wide, so a point's reach touches eight of them."""
    starts, members, cell = grid
    buckets = np.empty((len(points), 8), np.uint32)
    for i in range(len(points)):
        corner = points[i, 0] - cell / 2, points[i, 1] - cell / 2, points[i, 2] - cell / 2
        lowest = int(bucket_at(corner, 1 / cell))
        for octant in range(8):
            buckets[i, octant] = _bucket(lowest + (octant & 1), octant >> 1 & 1, octant >> 2)
            starts[buckets[i, octant]] += 1
    total = 0
    for bucket in range(len(starts)):
        starts[bucket] = total = total + starts[bucket]
    for i in range(len(points)):
        for octant in range(8):
            starts[buckets[i, octant]] -= 1
            members[starts[buckets[i, octant]]] = i


@fast_kernel
def _nearest_points(points: NDArray[np.float32], cell: float) -> NDArray[np.uint16]:
    """Each point offers itself to the 27 cells around it, and the nearest to a centre stays."""
    offers, members = np.full(_BUCKETS, 0xFFFF0000, np.uint32), np.empty(_BUCKETS, np.uint16)
    for i in range(len(points)):
        x, y, z = points[i, 0] / cell, points[i, 1] / cell, points[i, 2] / cell
        own = int(bucket_at((x, y, z), 1.0))
        u, v, w = _from_centre(x), _from_centre(y), _from_centre(z)
        for c in range(-1, 2):
            for b in range(-1, 2):
                across = (v - _STEPS * b) ** 2 + (w - _STEPS * c) ** 2
                for a in range(-1, 2):
                    offer = (across + (u - _STEPS * a) ** 2) << 16 | i
                    near = _bucket(own + a, b, c)
                    offers[near] = min(offers[near], np.uint32(offer))
    for bucket in range(_BUCKETS):
        members[bucket] = offers[bucket]
    return members


@fast_kernel
def _from_centre(cells: float) -> int:
    """How many steps a coordinate lies from the centre of its cell."""
    return int(_STEPS * (cells - np.floor(cells))) - _STEPS // 2
