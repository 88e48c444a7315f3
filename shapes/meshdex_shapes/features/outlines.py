"""What a wall looks like along its axis: a circle, part of one, or the end of a slot."""

import math

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.features.borders import (
    NONE,
    Borders,
    Edge,
    Indices,
    border_of,
    edge_at,
    is_concave,
    neighbour_at,
)
from meshdex_shapes.features.polygons import has_enough_sides
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.values import FLAT, KINDS, OPEN, OUTLINES, SLOT, TEARDROP
from meshdex_shapes.features.walls import (
    Wall,
    Walls,
    absorb,
    are_alike,
    are_parallel,
    leader_of,
    spoke_to,
    store,
)
from meshdex_shapes.kernels.jit import scan_kernel
from meshdex_shapes.kernels.vec3 import add_scaled, cross, dot, length, minus, times, unit
from meshdex_shapes.surfaces.patches import PLANE, axis_of, origin_of

_SLOT = KINDS.index(SLOT)
_FLAT, _OPEN, _TEARDROP = map(OUTLINES.index, (FLAT, OPEN, TEARDROP))
_DEGREES = 360


def recognise_outlines(borders: Borders, walls: Walls) -> None:
    """Set each wall's outline, make slots of pairs, and drop the walls that are too open."""
    walls["flanks"] = NONE
    _measure_arcs(borders, walls, np.zeros((len(walls), _DEGREES), np.bool_))
    _pair_slot_ends(borders, walls, np.full(len(borders.patches), NONE, np.int32))
    _name_outlines(borders, walls)


@scan_kernel
def _measure_arcs(borders: Borders, walls: Walls, covered: NDArray[np.bool_]) -> None:
    """`covered` gets the degrees at which each leader has some wall, at whatever height."""
    for number in range(len(walls)):
        leader = leader_of(walls, number)
        wall = walls[leader]
        if wall.is_polygon:
            continue
        if _find_flanks(borders, walls[number].patch, wall):
            _cover(borders, walls[number].patch, wall, covered[leader])
        else:
            covered[leader] = True
    for number in range(len(walls)):
        degrees = 0
        for is_covered in covered[number]:
            degrees += is_covered
        walls[number].arc = 2 * math.pi * degrees / _DEGREES


@scan_kernel
def _rise(wall: Wall, edge: Edge) -> float:
    return dot(minus(edge.end, edge.start), axis_of(wall))


@scan_kernel
def _find_flanks(borders: Borders, patch: int, wall: Wall) -> bool:
    """Keep the edges that rise and fall the most. Returns False if all are level, as a ring's."""
    rises = False
    for index in border_of(borders, patch):
        rise = _rise(wall, edge_at(borders, index))
        if abs(rise) > TUNING.angle * (wall.span[1] - wall.span[0]):
            rises, hand = True, int(rise > 0)
            kept = wall.flanks[hand]
            if kept == NONE or abs(rise) > abs(_rise(wall, edge_at(borders, kept))):
                wall.flanks[hand] = index
    return rises


@scan_kernel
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


@scan_kernel
def _flanking_planes(borders: Borders, wall: Wall) -> tuple[int, int]:
    """The planes into which a wall runs on both hands, or NONE twice."""
    if wall.flanks[0] != NONE and wall.flanks[1] != NONE:
        left, right = neighbour_at(borders, wall.flanks[0]), neighbour_at(borders, wall.flanks[1])
        patches = borders.patches
        if min(left, right) != NONE and patches[left].kind == patches[right].kind == PLANE:
            return left, right
    return NONE, NONE


@scan_kernel
def _pair_slot_ends(borders: Borders, walls: Walls, end_at: Indices) -> None:
    """A slot is two half circles between the same two parallel planes."""
    for number in range(len(walls)):
        wall = walls[number]
        left, right = _flanking_planes(borders, wall)
        if not wall.is_concave or abs(wall.arc - math.pi) > TUNING.slot_arc or left == right:
            continue
        if not are_parallel(axis_of(borders.patches[left]), axis_of(borders.patches[right])):
            continue
        end_at[left] = number
        if end_at[right] == NONE:
            continue
        other = walls[end_at[right]]
        is_partner = other.leader == end_at[right] and _flanking_planes(borders, other)[1] == left
        if is_partner and are_alike(wall, other, borders.tolerance):
            travel = spoke_to(wall, origin_of(other))
            wall.kind, wall.travel = _SLOT, length(travel)
            store(wall.origin, add_scaled(origin_of(wall), travel, 0.5))
            store(wall.direction, unit(travel))
            absorb(walls, wall, other)


@scan_kernel
def _name_outlines(borders: Borders, walls: Walls) -> None:
    for number in range(len(walls)):
        wall = walls[number]
        if wall.leader != number or wall.kind == _SLOT:
            continue
        if not (has_enough_sides(wall) if wall.is_polygon else wall.arc >= TUNING.least_arc):
            wall.leader = NONE
        elif wall.is_polygon:
            wall.outline = _OPEN if wall.whole_sides < wall.sides else 0
        elif wall.arc < 2 * math.pi - 1e-9:
            _name_gap(borders, wall)


@scan_kernel
def _name_gap(borders: Borders, wall: Wall) -> None:
    """A flat or a roof turns the same way as the wall that it closes. A slit turns the other."""
    wall.outline = _OPEN
    if wall.flanks[0] == NONE or wall.flanks[1] == NONE:
        return
    first, second = edge_at(borders, wall.flanks[0]), edge_at(borders, wall.flanks[1])
    chord = minus(second.start, first.start)
    store(
        wall.direction, times(unit(cross(chord, axis_of(wall))), 1.0 if wall.is_concave else -1.0)
    )
    left, right = _flanking_planes(borders, wall)
    if left != NONE and is_concave(first) == is_concave(second) == wall.is_concave:
        wall.outline = _FLAT if left == right else _TEARDROP if wall.is_concave else _OPEN
