"""The point of one surface that lies farthest from another, found by branch and bound.

Samples would miss a small hole. Here no point is missed: the distance to one triangle is convex,
so a triangular piece is as near to it as its farthest corner. A piece that this does not settle is
cut by a plane, and the parts try their own nearest triangles.
"""

import numpy as np

from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    add_scaled,
    cross,
    dot,
    length,
    minus,
    times,
    transform_points,
    unit,
    vector,
)
from meshdex_shapes.registration.bvh import Tree
from meshdex_shapes.registration.bvh_queries import FAR, nearest, offset_from

_PRECISION, _FINEST_CUT = TUNING.deviation_precision, TUNING.finest_cut
_STACK = 1024  # how many pieces may be waiting
Piece = tuple[Vector, Vector, Vector]
Cut = Vector  # the heights of a piece's corners above the plane that cuts it


def farthest(
    target: Tree, triangles: Floats, to_target: Floats, floor: float, each: bool = False
) -> Floats:
    """(k,) distances from the target that (k, 9 or more) triangles reach, or 0 up to `floor`.

    The greatest of them is that of the farthest point. With `each`, it is only sure that every
    triangle which goes beyond `floor` has a distance, and that is quicker to find.
    """
    corners = transform_points(to_target, triangles[:, :9].reshape(-1, 3)).reshape(-1, 9)
    peaks = np.zeros(len(corners))
    _search(target, corners, floor, each, np.empty((_STACK, 9)), peaks)
    return peaks


@bare_kernel
def _search(
    target: Tree, corners: Floats, floor: float, each: bool, stack: Floats, peaks: Floats
) -> None:
    row, worst = 0, floor
    for number in range(len(corners)):
        worst = floor if each else worst
        count = _push(stack, 0, _piece(corners, number))
        while count and not (each and peaks[number]):
            count -= 1
            piece = _piece(stack, count)
            if _farthest_corner(piece, target.triangles, row)[0] <= worst * (1 + _PRECISION):
                continue
            centre = times(add_scaled(add_scaled(piece[0], piece[1], 1.0), piece[2], 1.0), 1 / 3)
            row, offset = nearest(target, centre, row, worst * _FINEST_CUT, FAR)
            bound, corner = _farthest_corner(piece, target.triangles, row)
            if bound <= worst * (1 + _PRECISION):
                continue
            other_offset = nearest(target, corner, row, 0.0, FAR)[1]
            found = max(length(offset), length(other_offset))
            if found > worst:
                peaks[number] = worst = found
            if bound > worst * (1 + _PRECISION) and count + 3 <= len(stack):
                margin = worst * _FINEST_CUT
                cut = _along_edge(piece, _piece(target.triangles, row), margin)
                if not _divides(cut, margin):
                    cut = _along_ridge(piece, centre, offset, corner, other_offset)
                    margin = max(worst * _PRECISION, (max(cut) - min(cut)) * _FINEST_CUT)
                if not _divides(cut, margin):
                    cut, margin = _in_half(piece), worst * _FINEST_CUT
                if _divides(cut, margin):
                    count = _push_parts(stack, count, piece, cut)


@bare_kernel
def _piece(table: Floats, row: int) -> Piece:
    return vector(table, row, 0), vector(table, row, 3), vector(table, row, 6)


@bare_kernel
def _push(stack: Floats, count: int, piece: Piece) -> int:
    for column in range(9):
        stack[count, column] = piece[column // 3][column % 3]
    return count + 1


@bare_kernel
def _farthest_corner(piece: Piece, triangles: Floats, row: int) -> tuple[float, Vector]:
    """The distance of the piece's farthest corner from one triangle, and that corner."""
    distance, best = -1.0, piece[0]
    for turn in range(3):
        own = length(offset_from(triangles, row, piece[turn]))
        if own > distance:
            distance, best = own, piece[turn]
    return distance, best


@bare_kernel
def _cut(piece: Piece, point: Vector, normal: Vector) -> Cut:
    level = dot(point, normal)
    return (
        dot(piece[0], normal) - level,
        dot(piece[1], normal) - level,
        dot(piece[2], normal) - level,
    )


@bare_kernel
def _divides(cut: Cut, margin: float) -> bool:
    return min(cut) < -margin and max(cut) > margin


@bare_kernel
def _along_edge(piece: Piece, triangle: Piece, margin: float) -> Cut:
    """The cut along the triangle's edge that the piece crosses farthest, if it crosses any."""
    normal, best = (
        cross(minus(triangle[1], triangle[0]), minus(triangle[2], triangle[0])),
        (0.0, 0.0, 0.0),
    )
    for side in range(3):
        outwards = unit(cross(minus(triangle[(side + 1) % 3], triangle[side]), normal))
        cut = _cut(piece, triangle[side], outwards)
        if _divides(cut, margin) and max(cut) > max(best):
            best = cut
    return best


@bare_kernel
def _along_ridge(
    piece: Piece, point: Vector, offset: Vector, other: Vector, other_offset: Vector
) -> Cut:
    """The cut where the surfaces nearest to two points are equally far, as over a slot's middle."""
    slope = minus(unit(offset), unit(other_offset))
    lead = length(offset) - length(other_offset) - dot(unit(other_offset), minus(point, other))
    return _cut(piece, add_scaled(point, slope, -lead / max(dot(slope, slope), 1e-12)), unit(slope))


@bare_kernel
def _in_half(piece: Piece) -> Cut:
    """The cut across the middle of the longest side."""
    a, b, c = piece
    for _ in range(2):
        if length(minus(a, b)) < max(length(minus(b, c)), length(minus(c, a))):
            a, b, c = b, c, a
    return _cut(piece, add_scaled(a, minus(b, a), 0.5), unit(minus(b, a)))


@bare_kernel
def _push_parts(stack: Floats, count: int, piece: Piece, cut: Cut) -> int:
    """Push the triangle on one side of the cut, and the two that make up the other side."""
    a, b, c = piece
    while (cut[1] < 0) != (cut[2] < 0):  # until `a` is alone on its side
        a, b, c, cut = b, c, a, (cut[1], cut[2], cut[0])
    on_ab = add_scaled(a, minus(b, a), cut[0] / (cut[0] - cut[1]))
    on_ac = add_scaled(a, minus(c, a), cut[0] / (cut[0] - cut[2]))
    count = _push(stack, count, (a, on_ab, on_ac))
    count = _push(stack, count, (on_ab, b, c))
    return _push(stack, count, (on_ab, c, on_ac))
