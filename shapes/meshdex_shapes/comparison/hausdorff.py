"""The point of one surface that lies farthest from another, found by branch and bound.

Samples would miss a small hole. Here no point is missed: the distance to one triangle is convex,
so a convex piece is as near to it as its farthest corner. A piece that this does not settle is
cut along that triangle's edge, and the parts try their own nearest triangles.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.faceting import explains
from meshdex_shapes.comparison.tree import FAR, NORMAL, Tree, nearest, new_stack, offset_from
from meshdex_shapes.jit import fast_kernel
from meshdex_shapes.vectors import (
    Floats,
    Vector,
    advanced,
    cross,
    dot,
    length,
    minus,
    placed,
    times,
    turned,
    vector,
)

_MAX_PIECES, _MAX_CORNERS = 256, 16
# The search for a maximum stops within this factor of it.
_PRECISION = 1.01


class Excuses(NamedTuple):
    """What it takes to put a deviation from `source` to `target` down to their faceting.

    Attributes:
        source_slack, target_slack: (m,) in the order of each tree's triangles.
        most: the largest deviation that can be excused, in the target's units. 0 excuses none.
        tolerance: what is allowed anywhere, in the target's units.
        to_source: (4, 4) from the target's frame to the source's.
    """

    source_slack: Floats
    target_slack: Floats
    most: float
    tolerance: float
    to_source: Floats


NO_EXCUSES = Excuses(np.zeros(0), np.zeros(0), 0.0, 0.0, np.eye(4))


@fast_kernel
def _excused(
    source: Tree, target: Tree, excuses: Excuses, point: Vector, offset: Vector, stack: NDArray
) -> bool:
    if length(offset) >= excuses.most:
        return False
    if explains(target, excuses.target_slack, point, offset, excuses.tolerance, stack):
        return True
    back = excuses.to_source
    tolerance = excuses.tolerance * length(vector(back, 0))
    own_point, own_offset = placed(back, point), turned(back, offset)
    return explains(source, excuses.source_slack, own_point, own_offset, tolerance, stack)


@fast_kernel
def unexcused_distances(source: Tree, target: Tree, excuses: Excuses, points: Floats) -> Floats:
    """(n,) from (n, 3) points of the source, in the target's frame. 0 where they are allowed."""
    result, stack, row = np.zeros(len(points)), new_stack(), 0
    for index in range(len(points)):
        point = vector(points, index)
        row, offset = nearest(target, point, row, excuses.tolerance, stack)
        if length(offset) > excuses.tolerance and not _excused(
            source, target, excuses, point, offset, stack
        ):
            result[index] = length(offset)
    return result


@fast_kernel
def farthest(
    source: Tree,
    target: Tree,
    excuses: Excuses,
    triangles: Floats,
    to_target: Floats,
    floor: float,
    enough: float,
) -> tuple[float, Vector]:
    """The largest unexcused distance from (k, 9 or more) source triangles, and where it is.

    Distances under `floor` may be passed over. The first one above `enough` ends the search.
    """
    pieces = np.empty((_MAX_PIECES + 1, _MAX_CORNERS * 3))  # The last row is room to work in.
    sizes = np.empty(_MAX_PIECES, np.int64)
    stack, row = new_stack(), 0
    worst, where, bar = 0.0, (0.0, 0.0, 0.0), floor
    for triangle in range(len(triangles)):
        for corner in range(3):
            _put(pieces, 0, corner, placed(to_target, vector(triangles, triangle, 3 * corner)))
        sizes[0], height = 3, 1
        while height:
            top = height - 1
            centre = _centre(pieces, top, sizes[top])
            row, offset = nearest(target, centre, row, bar / 64, stack)
            point, bound = centre, 0.0
            for corner in range(sizes[top]):
                position = vector(pieces, top, 3 * corner)
                step = offset_from(target.triangles, row, position)
                if length(step) > bound and (
                    length(step) <= bar
                    or not _excused(source, target, excuses, position, step, stack)
                ):
                    point, bound = position, length(step)
            for probe in range(2):
                if probe == 1:
                    if bound <= bar:
                        break
                    centre, offset = point, nearest(target, point, row, bar, stack)[1]
                if length(offset) > max(worst, floor) and not _excused(
                    source, target, excuses, centre, offset, stack
                ):
                    worst, where = length(offset), centre
                    bar = worst * _PRECISION
            if worst > enough:
                return worst, where
            settled = bound <= bar or height == _MAX_PIECES
            if not settled and _cut(pieces, sizes, top, target.triangles, row, bar):
                height += 1
            else:
                height -= 1
    return worst, where


def reach_beyond(target: Tree, triangles: Floats, to_target: Floats, limit: float) -> NDArray:
    """(k,) whether each of (k, 9) triangles has a point more than `limit` from the target."""
    return _reach_beyond(target, NO_EXCUSES, triangles, to_target, limit)


@fast_kernel
def _reach_beyond(
    target: Tree, excuses: Excuses, triangles: Floats, to_target: Floats, limit: float
) -> NDArray[np.bool_]:
    result = np.empty(len(triangles), np.bool_)
    for row in range(len(triangles)):
        one = triangles[row : row + 1]
        result[row] = farthest(target, target, excuses, one, to_target, limit, limit)[0] > 0
    return result


@fast_kernel
def _put(pieces: Floats, piece: int, corner: int, point: Vector) -> None:
    for axis in range(3):
        pieces[piece, 3 * corner + axis] = point[axis]


@fast_kernel
def _centre(pieces: Floats, piece: int, size: int) -> Vector:
    centre = (0.0, 0.0, 0.0)
    for corner in range(size):
        centre = advanced(centre, vector(pieces, piece, 3 * corner), 1 / size)
    return centre


@fast_kernel
def _cut(pieces: Floats, sizes: NDArray, top: int, triangles: Floats, row: int, bar: float) -> bool:
    """Replace the top piece by two, unless it is too small to matter."""
    size = sizes[top]
    normal, origin, best = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0.0
    for side in range(3):
        start, end = vector(triangles, row, 3 * side), vector(triangles, row, 3 * (side + 1) % 9)
        outward = cross(minus(end, start), vector(triangles, row, NORMAL))
        outward = times(outward, 1 / max(length(outward), 1 / FAR))
        low, high = FAR, -FAR
        for corner in range(size):
            reach = dot(minus(vector(pieces, top, 3 * corner), start), outward)
            low, high = min(low, reach), max(high, reach)
        if low < -bar / 4 and high > max(best, bar / 4):
            normal, origin, best = outward, start, high
    if best == 0:
        # No edge crosses the piece: halve it across its longest diagonal.
        for first in range(size):
            for second in range(first):
                start = vector(pieces, top, 3 * first)
                span = minus(vector(pieces, top, 3 * second), start)
                if length(span) > best:
                    normal, origin, best = span, advanced(start, span, 0.5), length(span)
        if best < bar * (_PRECISION - 1) * 8:
            return False
    _clip(pieces, sizes, top, origin, normal)
    return True


@fast_kernel
def _clip(pieces: Floats, sizes: NDArray, top: int, origin: Vector, normal: Vector) -> None:
    """Leave the top piece's two sides of a plane at `top` and `top + 1`."""
    size, spare = sizes[top], len(pieces) - 1
    for column in range(3 * size):
        pieces[spare, column] = pieces[top, column]
    sizes[top] = sizes[top + 1] = 0
    for corner in range(size):
        here = vector(pieces, spare, 3 * corner)
        after = vector(pieces, spare, 3 * ((corner + 1) % size))
        rise, next_rise = dot(minus(here, origin), normal), dot(minus(after, origin), normal)
        _append(pieces, sizes, top + (rise < 0), here)
        if (rise < 0) != (next_rise < 0):
            crossing = advanced(here, minus(after, here), rise / (rise - next_rise))
            _append(pieces, sizes, top, crossing)
            _append(pieces, sizes, top + 1, crossing)


@fast_kernel
def _append(pieces: Floats, sizes: NDArray, piece: int, point: Vector) -> None:
    if sizes[piece] < _MAX_CORNERS:
        _put(pieces, piece, sizes[piece], point)
        sizes[piece] += 1
