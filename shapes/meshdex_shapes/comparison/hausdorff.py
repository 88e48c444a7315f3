"""The point of one surface that lies farthest from another, found by branch and bound.

Samples would miss a small hole. Here no point is missed: the distance to one triangle is convex,
so a convex piece is as near to it as its farthest corner. A piece that this does not settle is
cut along that triangle's edge, and the parts try their own nearest triangles.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.tree import (
    FAR,
    NORMAL,
    Tree,
    nearest,
    new_stack,
    offset_from,
    squared_gap,
)
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    add_scaled,
    cross,
    dot,
    length,
    minus,
    transform_direction,
    transform_point,
    unit,
    untransform_direction,
    vector,
)

_MAX_PIECES, _MAX_CORNERS = 256, 16
# The search for a maximum stops within this factor of it.
_PRECISION = 1.01
_ZERO = (0.0, 0.0, 0.0)
# A point on it and its unit normal, which is zero for no plane.
Plane = tuple[Vector, Vector]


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
def _is_excused(
    source: Tree,
    target: Tree,
    excuses: Excuses,
    point: Vector,
    offset: Vector,
    may_look_past: bool,
    stack: NDArray,
) -> bool:
    """Whether faceting explains `offset`, or (`may_look_past`) another way to the target."""
    tolerance, most, back = excuses.tolerance, excuses.most, excuses.to_source
    if length(offset) >= most:
        return False
    row, faces_it = _slack_facet(
        target, excuses.target_slack, point, offset, tolerance, most, stack
    )
    if faces_it:
        return True
    scale, own_point, own_offset = (
        length(vector(back, 0)),
        transform_point(back, point),
        transform_direction(back, offset),
    )
    own_row, faces_it = _slack_facet(
        source, excuses.source_slack, own_point, own_offset, tolerance * scale, most * scale, stack
    )
    if faces_it or not may_look_past:
        return faces_it
    # By a corner, the nearest surface need not be the one that the facet stands for.
    if row >= 0:
        normal, slack = vector(target.triangles, row, NORMAL), excuses.target_slack[row]
        if _meets(target, point, normal, slack, tolerance, stack):
            return True
    if own_row < 0:
        return False
    normal = unit(untransform_direction(back, vector(source.triangles, own_row, NORMAL)))
    return _meets(target, point, normal, excuses.source_slack[own_row] / scale, tolerance, stack)


@fast_kernel
def _slack_facet(
    tree: Tree,
    slack: Floats,
    point: Vector,
    offset: Vector,
    tolerance: float,
    reach: float,
    stack: NDArray[np.int32],
) -> tuple[int, bool]:
    """A triangle by `point` with the slack for a deviation, or -1, and whether it faces its way.

    The direction matters: the rim of a hole in a thin, coarse tube is near, but to one side.
    No triangle's slack plus `tolerance` exceeds `reach`.
    """
    triangles, boxes, nodes = tree.triangles, tree.boxes, tree.nodes
    distance, found, least = length(offset), -1, reach
    stack[0], height = 0, 1
    while height:
        height -= 1
        node = stack[height]
        if squared_gap(boxes, node, point) > reach * reach:
            continue
        start, size = nodes[node, 0], nodes[node, 1]
        if size == 0:
            stack[height], stack[height + 1] = start, start + 1
            height += 2
        for row in range(start, start + size):
            if slack[row] + tolerance < distance:
                continue
            gap = length(offset_from(triangles, row, point))
            if gap <= slack[row] + tolerance:
                if length(cross(offset, vector(triangles, row, NORMAL))) < tolerance + distance / 2:
                    return row, True
                if gap < least:
                    found, least = row, gap
    return found, False


@fast_kernel
def _meets(
    tree: Tree, point: Vector, direction: Vector, reach: float, tolerance: float, stack: NDArray
) -> bool:
    """Whether the line through a point comes within `tolerance` of the surface, within `reach`."""
    for sign in (1.0, -1.0):
        row, travelled = 0, 0.0
        while travelled <= reach:
            position = add_scaled(point, direction, sign * travelled)
            row, offset = nearest(tree, position, row, tolerance, stack)
            if length(offset) <= tolerance:
                return True
            travelled += length(offset)
    return False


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
    worst, where, bar = 0.0, _ZERO, floor
    for triangle in range(len(triangles)):
        for corner in range(3):
            _put(
                pieces,
                0,
                corner,
                transform_point(to_target, vector(triangles, triangle, 3 * corner)),
            )
        sizes[0], height = 3, 1
        while height:
            top = height - 1
            centre = _centre(pieces, top, sizes[top])
            row, offset = nearest(target, centre, row, bar / 64, stack)
            point, bound = centre, 0.0
            for corner in range(sizes[top]):
                position = vector(pieces, top, 3 * corner)
                step = offset_from(target.triangles, row, position)
                # Corners that each find their own way to the target could have a hole between them.
                is_small = length(minus(position, centre)) < bar
                if length(step) > bound and (
                    length(step) <= bar
                    or not _is_excused(source, target, excuses, position, step, is_small, stack)
                ):
                    point, bound = position, length(step)
            far_offset = nearest(target, point, row, 0.0, stack)[1] if bound > bar else _ZERO
            for position, step in ((centre, offset), (point, far_offset)):
                if length(step) > max(worst, floor) and not _is_excused(
                    source, target, excuses, position, step, True, stack
                ):
                    worst, where = length(step), position
                    bar = worst * _PRECISION
            if worst > enough:
                return worst, where
            height -= 1
            if bound > bar and top + 1 < _MAX_PIECES:
                plane = _edge_plane(pieces, top, sizes[top], target.triangles, row, bar / 10)
                if length(plane[1]) == 0:
                    plane = _watershed(centre, offset, point, far_offset)
                    low, high = _span(pieces, top, sizes[top], plane)
                    if min(-low, high) <= max(bar / 200, (high - low) / 20):
                        plane = _halving_plane(pieces, top, sizes[top], bar / 10)
                if length(plane[1]) > 0:
                    _clip(pieces, sizes, top, plane[0], plane[1])
                    height += 2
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
    centre = _ZERO
    for corner in range(size):
        centre = add_scaled(centre, vector(pieces, piece, 3 * corner), 1 / size)
    return centre


@fast_kernel
def _span(pieces: Floats, piece: int, size: int, plane: Plane) -> tuple[float, float]:
    """The least and the greatest height of a piece above a plane."""
    low, high = FAR, -FAR
    for corner in range(size):
        height = dot(minus(vector(pieces, piece, 3 * corner), plane[0]), plane[1])
        low, high = min(low, height), max(high, height)
    return low, high


@fast_kernel
def _edge_plane(
    pieces: Floats, piece: int, size: int, triangles: Floats, row: int, margin: float
) -> Plane:
    """Upright on the triangle's edge that the piece crosses farthest, if it crosses any."""
    best, farthest_out = (_ZERO, _ZERO), margin
    for side in range(3):
        start, end = vector(triangles, row, 3 * side), vector(triangles, row, 3 * (side + 1) % 9)
        plane = start, unit(cross(minus(end, start), vector(triangles, row, NORMAL)))
        low, high = _span(pieces, piece, size, plane)
        if low < -margin and high > farthest_out:
            best, farthest_out = plane, high
    return best


@fast_kernel
def _watershed(point: Vector, offset: Vector, other: Vector, other_offset: Vector) -> Plane:
    """Where the surfaces nearest to two points are equally far. Halving would crawl along it."""
    slope = minus(unit(offset), unit(other_offset))
    lead = length(offset) - length(other_offset) - dot(unit(other_offset), minus(point, other))
    return add_scaled(point, slope, -lead / max(dot(slope, slope), 1e-12)), unit(slope)


@fast_kernel
def _halving_plane(pieces: Floats, piece: int, size: int, least: float) -> Plane:
    """Across the piece's longest diagonal, if that is longer than `least`."""
    best, longest = (_ZERO, _ZERO), least
    for first in range(size):
        for second in range(first):
            start = vector(pieces, piece, 3 * first)
            diagonal = minus(vector(pieces, piece, 3 * second), start)
            if length(diagonal) > longest:
                best, longest = (add_scaled(start, diagonal, 0.5), unit(diagonal)), length(diagonal)
    return best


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
            crossing = add_scaled(here, minus(after, here), rise / (rise - next_rise))
            _append(pieces, sizes, top, crossing)
            _append(pieces, sizes, top + 1, crossing)


@fast_kernel
def _append(pieces: Floats, sizes: NDArray, piece: int, point: Vector) -> None:
    if sizes[piece] < _MAX_CORNERS:
        _put(pieces, piece, sizes[piece], point)
        sizes[piece] += 1
