"""What a wall looks like along its axis: a circle, part of one, or the end of a slot."""

import math

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.features.borders import Borders, border_of, edge_at, is_concave, point_at
from meshdex_shapes.features.polygons import has_enough_sides
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.values import FLAT, KINDS, OPEN, OUTLINES, SLOT, TEARDROP
from meshdex_shapes.features.walls import (
    Wall,
    Walls,
    absorb,
    are_alike,
    are_parallel,
    lies_within,
    spoke_to,
    store,
    tolerance_of,
)
from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import add_scaled, cross, dot, length, minus, times, unit
from meshdex_shapes.surfaces.faceted import NONE, Ints
from meshdex_shapes.surfaces.patches import PLANE, axis_of, offset_from, origin_of

_SLOT = KINDS.index(SLOT)
_FLAT, _OPEN, _TEARDROP = map(OUTLINES.index, (FLAT, OPEN, TEARDROP))
_DEGREES = 360
# In radii: the two rims of a wall that is too short even for a slot's end, as a fillet is.
_TOO_SHORT = 1.9 * (math.pi - TUNING.slot_arc)
_MOST_SCRAPS = 4  # two whole facets, a cut one, and a step


def recognise_outlines(borders: Borders, walls: Walls) -> None:
    """Set each wall's outline, make slots of pairs, and drop the walls that are too open."""
    _measure_arcs(borders, walls, np.empty(_DEGREES, np.bool_))
    _pair_slot_ends(borders, walls, np.full(len(borders.patches), NONE, np.int32))
    _name_outlines(borders, walls)


@bare_kernel
def _measure_arcs(borders: Borders, walls: Walls, covered: NDArray[np.bool_]) -> None:
    """An arc counts each degree at which there is some wall, at whatever height."""
    for number in range(len(walls)):
        wall = walls[number]
        if wall.leader != number or (wall.is_polygon and not wall.is_concave):
            continue
        wall.flanks[0] = wall.flanks[1] = NONE
        member, run = number, 0.0
        while member != NONE:
            run += _find_flanks(borders, walls[member].patch, wall)
            member = walls[member].next
        if wall.flanks[0] == NONE:
            wall.arc = 2 * math.pi
        elif run > _TOO_SHORT * wall.radius:
            covered[:], member = False, number
            while member != NONE:
                _cover(borders, walls[member].patch, wall, covered)
                member = walls[member].next
            for is_covered in covered:
                wall.arc += is_covered * 2 * math.pi / _DEGREES


@inline_kernel
def _rise(borders: Borders, wall: Wall, index: int) -> float:
    edge = edge_at(borders, index)
    return dot(minus(edge.end, edge.start), axis_of(wall))


@bare_kernel
def _find_flanks(borders: Borders, patch: int, wall: Wall) -> float:
    """Keep the edges that fall and rise the most, if any do. A ring's edges are all level.

    Returns the length of the border as seen along the axis.
    """
    run = 0.0
    for index in border_of(borders, patch):
        side = minus(point_at(borders, index, 1), point_at(borders, index, 0))
        run += length(cross(side, axis_of(wall)))
        if abs(dot(side, axis_of(wall))) > TUNING.angle * length(side):
            rise = _rise(borders, wall, index)
            kept = wall.flanks[int(rise > 0)]
            if kept == NONE or abs(rise) > abs(_rise(borders, wall, kept)):
                wall.flanks[int(rise > 0)] = index
    return run


@bare_kernel
def _cover(borders: Borders, patch: int, wall: Wall, covered: NDArray[np.bool_]) -> None:
    """Wherever there is wall, its border runs anticlockwise at one end. Mark those degrees."""
    x, y, z = axis = axis_of(wall)
    east = unit(cross(axis, (1.0, 0.0, 0.0) if abs(x) < max(abs(y), abs(z)) else (0.0, 1.0, 0.0)))
    north, per_radian = cross(axis, east), _DEGREES / (2 * math.pi)
    for index in border_of(borders, patch):
        edge = edge_at(borders, index)
        start, end = minus(edge.start, origin_of(wall)), minus(edge.end, origin_of(wall))
        if dot(cross(start, end), axis) > 0:
            first = math.floor(per_radian * math.atan2(dot(start, north), dot(start, east)))
            last = math.floor(per_radian * math.atan2(dot(end, north), dot(end, east)))
            for degree in range(first, last + (_DEGREES if last < first - 1 else 0)):
                covered[degree if degree < _DEGREES else degree - _DEGREES] = True


@bare_kernel
def _follow_flank(borders: Borders, wall: Wall, hand: int) -> tuple[int, bool]:
    """Go on round from where a wall stops, over any planes that stay within its circle.

    Where meshes were united, scraps of facets lie between a wall and the side that it runs into.
    Returns the first other patch, or NONE, and whether each edge so far turned as the wall does.
    """
    index, turns_alike = wall.flanks[hand], True
    for _ in range(_MOST_SCRAPS + 1):
        if index == NONE:
            break
        edge = edge_at(borders, index)
        patch, turns_alike = edge.neighbour, turns_alike and is_concave(edge) == wall.is_concave
        reach = wall.radius + tolerance_of(wall, borders.tolerance)
        if not _is_plane(borders, patch) or not lies_within(borders, patch, wall, reach):
            return patch, turns_alike
        index, most = NONE, 0.0
        for other in border_of(borders, patch):
            rise = _rise(borders, wall, other) * (2 * hand - 1)
            if rise > most:
                index, most = other, rise
    return NONE, False


@inline_kernel
def _is_plane(borders: Borders, patch: int) -> bool:
    return patch != NONE and borders.patches[patch].kind == PLANE


@bare_kernel
def _tangent_side(borders: Borders, wall: Wall, hand: int) -> int:
    """The plane that carries on from a hole's wall on one hand, as a slot's side does, or NONE."""
    patch = _follow_flank(borders, wall, hand)[0]
    if wall.is_concave and _is_plane(borders, patch):
        distance = offset_from(borders.patches[patch], origin_of(wall))[0]
        if distance >= wall.radius * TUNING.tangent_side:
            return patch
    return NONE


@bare_kernel
def _face_each_other(borders: Borders, left: int, right: int) -> bool:
    return are_parallel(axis_of(borders.patches[left]), axis_of(borders.patches[right]))


@bare_kernel
def _pair_slot_ends(borders: Borders, walls: Walls, end_at: Ints) -> None:
    """A slot is two half circles between the same two parallel planes.

    `end_at` holds, for each plane, the half circle that waits there for its partner.
    """
    for number in range(len(walls)):
        wall = walls[number]
        if not wall.is_concave or abs(wall.arc - math.pi) > TUNING.slot_arc:
            continue
        left, right = _tangent_side(borders, wall, 0), _tangent_side(borders, wall, 1)
        if min(left, right) == NONE or left == right or not _face_each_other(borders, left, right):
            continue
        partner = end_at[left] if end_at[left] == end_at[right] else NONE
        end_at[left] = end_at[right] = number
        if partner != NONE and are_alike(wall, walls[partner], borders.tolerance):
            other, end_at[left], end_at[right] = walls[partner], NONE, NONE
            travel = spoke_to(wall, origin_of(other))
            wall.kind, wall.travel = _SLOT, length(travel)
            store(wall.origin, add_scaled(origin_of(wall), travel, 0.5))
            store(wall.direction, unit(travel))
            absorb(walls, wall, other)


@bare_kernel
def _name_outlines(borders: Borders, walls: Walls) -> None:
    for number in range(len(walls)):
        wall = walls[number]
        if wall.leader != number or wall.kind == _SLOT:
            continue
        if not (has_enough_sides(wall) if wall.is_polygon else wall.arc >= TUNING.least_arc):
            wall.leader = NONE
        elif wall.is_polygon:
            wall.outline = _OPEN if wall.whole_sides < wall.sides else 0
        elif wall.arc < 2 * math.pi - 1e-6:
            _name_gap(borders, wall)


@bare_kernel
def _name_gap(borders: Borders, wall: Wall) -> None:
    wall.outline = _OPEN
    if wall.flanks[0] == NONE or wall.flanks[1] == NONE:
        return
    chord = minus(point_at(borders, wall.flanks[1], 0), point_at(borders, wall.flanks[0], 0))
    store(wall.direction, times(unit(cross(chord, axis_of(wall))), 1 if wall.is_concave else -1))
    left, right = _tangent_side(borders, wall, 0), _tangent_side(borders, wall, 1)
    beyond, turns_alike = _follow_flank(borders, wall, 0)
    if min(left, right) != NONE and not _face_each_other(borders, left, right):
        wall.outline = _TEARDROP
    elif turns_alike and beyond != NONE and not _is_plane(borders, beyond):
        wall.outline = _FLAT
