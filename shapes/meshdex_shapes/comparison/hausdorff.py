"""The point of one surface that lies farthest from another, found by branch and bound.

Samples would miss a small hole. Here no point is missed: the distance to one triangle is convex,
so a convex piece is as near to it as its farthest corner. A piece that this does not settle is
cut along that triangle's edge, and the parts try their own nearest triangles.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    add_scaled,
    cross,
    dot,
    length,
    minus,
    transform_point,
    unit,
    vector,
)
from meshdex_shapes.registration.bvh import NORMAL, Tree
from meshdex_shapes.registration.bvh_queries import FAR, nearest, offset_from

_MAX_PIECES, _MAX_CORNERS = 256, 16
# The search for a maximum stops within this factor of it.
_PRECISION = 1.001
_ZERO = (0.0, 0.0, 0.0)
# A point on it and its unit normal, which is zero for no plane.
Plane = tuple[Vector, Vector]


def farthest(
    target: Tree,
    triangles: Floats,
    to_target: Floats,
    floor: float,
    enough: float = FAR,
) -> float:
    """The largest distance from (k, 9 or more) triangles, or 0 if it is under `floor`.

    The first one above `enough` ends the search.
    """
    return float(_peaks(target, triangles, to_target, floor, enough, False).max())


def reach_beyond(target: Tree, triangles: Floats, to_target: Floats, limit: float) -> NDArray:
    """(k,) whether each of (k, 9) triangles has a point more than `limit` from the target."""
    return _peaks(target, triangles, to_target, limit, limit, True) > 0


def _peaks(target: Tree, triangles: Floats, *arguments: object) -> Floats:
    peaks, sizes = np.zeros(len(triangles)), np.empty(_MAX_PIECES, np.int64)
    pieces = np.empty((_MAX_PIECES + 1, _MAX_CORNERS * 3))  # The last row is room to work in.
    _search(peaks, pieces, sizes, target, triangles, *arguments)  # type: ignore[arg-type]
    return peaks


@bare_kernel
def _search(
    peaks: Floats,
    pieces: Floats,
    sizes: NDArray[np.int64],
    target: Tree,
    triangles: Floats,
    to_target: Floats,
    floor: float,
    enough: float,
    each_alone: bool,
) -> None:
    """Note in `peaks` each triangle's distance where it beats `floor` and the earlier ones'."""
    row, worst, bar = 0, floor, floor
    for triangle in range(len(triangles)):
        if each_alone:
            worst = bar = floor
        elif worst > enough:
            return
        sizes[0], height = 3, 0
        for corner in range(3):
            point = transform_point(to_target, vector(triangles, triangle, 3 * corner))
            _put(pieces, 0, corner, point)
            if not height and length(offset_from(target.triangles, row, point)) > bar:
                height = 1
        while height and worst <= enough:
            top = height = height - 1
            point = centre = _centre(pieces, top, sizes[top])
            row, offset = nearest(target, centre, row, bar / 64, FAR)
            bound = bar
            for corner in range(sizes[top]):
                position = vector(pieces, top, 3 * corner)
                step = offset_from(target.triangles, row, position)
                if length(step) > bound:
                    point, bound = position, length(step)
            far_offset = nearest(target, point, row, 0.0, FAR)[1] if bound > bar else _ZERO
            for step in (offset, far_offset):
                if length(step) > worst:
                    peaks[triangle] = worst = length(step)
                    bar = worst * _PRECISION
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


@bare_kernel
def _put(pieces: Floats, piece: int, corner: int, point: Vector) -> None:
    for axis in range(3):
        pieces[piece, 3 * corner + axis] = point[axis]


@bare_kernel
def _centre(pieces: Floats, piece: int, size: int) -> Vector:
    centre = _ZERO
    for corner in range(size):
        centre = add_scaled(centre, vector(pieces, piece, 3 * corner), 1 / size)
    return centre


@bare_kernel
def _span(pieces: Floats, piece: int, size: int, plane: Plane) -> tuple[float, float]:
    """The least and the greatest height of a piece above a plane."""
    low, high = FAR, -FAR
    for corner in range(size):
        height = dot(minus(vector(pieces, piece, 3 * corner), plane[0]), plane[1])
        low, high = min(low, height), max(high, height)
    return low, high


@bare_kernel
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


@bare_kernel
def _watershed(point: Vector, offset: Vector, other: Vector, other_offset: Vector) -> Plane:
    """Where the surfaces nearest to two points are equally far. Halving would crawl along it."""
    slope = minus(unit(offset), unit(other_offset))
    lead = length(offset) - length(other_offset) - dot(unit(other_offset), minus(point, other))
    return add_scaled(point, slope, -lead / max(dot(slope, slope), 1e-12)), unit(slope)


@bare_kernel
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


@bare_kernel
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


@bare_kernel
def _append(pieces: Floats, sizes: NDArray, piece: int, point: Vector) -> None:
    if sizes[piece] < _MAX_CORNERS:
        _put(pieces, piece, sizes[piece], point)
        sizes[piece] += 1
