"""Walls that are too coarse to be taken for cylinders: polygons of five to seven sides, and the
three facets that are all of a slot's end at eight or nine."""

import math

from meshdex_shapes.features.borders import Borders, border_of, edge_at, is_concave, neighbour_at
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.values import HEX, KINDS
from meshdex_shapes.features.walls import Wall, Walls, measure_span, spoke_to, store
from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import add_scaled, cross, dot, length, minus, unit
from meshdex_shapes.surfaces.faceted import NONE
from meshdex_shapes.surfaces.patches import PLANE, axis_of

_HEX = KINDS.index(HEX)
_FEWEST_SIDES = 5
_TURNS = tuple(2 * math.pi / sides for sides in range(_FEWEST_SIDES, 10))


@bare_kernel
def add_polygon_sides(borders: Borders, walls: Walls, count: int) -> int:
    """Add a wall for each plane that could be one side of a regular polygon, after the first
    `count` walls. Returns the new count."""
    for plane in range(len(borders.patches)):
        if borders.patches[plane].kind == PLANE:
            count += _fit_polygon(borders, plane, walls[count])
    return count


@inline_kernel
def _sides_at(borders: Borders, plane: int, index: int) -> int:
    """The sides of the polygon that turns as a plane does into the next one here, or 0."""
    neighbour = neighbour_at(borders, index)
    if neighbour != NONE and borders.patches[neighbour].kind == PLANE:
        cosine = dot(axis_of(borders.patches[plane]), axis_of(borders.patches[neighbour]))
        for number in range(len(_TURNS)):
            if abs(cosine - math.cos(_TURNS[number])) <= TUNING.angle * math.sin(_TURNS[number]):
                return _FEWEST_SIDES + number
    return 0


@bare_kernel
def _fit_polygon(borders: Borders, plane: int, wall: Wall) -> bool:
    """If a plane has two parallel edges at which it turns alike, set `wall` to their polygon."""
    first, longest = NONE, 0.0
    for index in border_of(borders, plane):
        if _sides_at(borders, plane, index):
            edge = edge_at(borders, index)
            if length(minus(edge.end, edge.start)) > longest:
                first, longest = index, length(minus(edge.end, edge.start))
    if first == NONE:
        return False
    left, sides = edge_at(borders, first), _sides_at(borders, plane, first)
    normal, left_normal = axis_of(borders.patches[plane]), axis_of(borders.patches[left.neighbour])
    mirrored = add_scaled(left_normal, normal, -2 * dot(left_normal, normal))
    for index in border_of(borders, plane):
        if _sides_at(borders, plane, index) != sides:
            continue
        right = edge_at(borders, index)
        right_normal = axis_of(borders.patches[right.neighbour])
        is_mirrored = length(add_scaled(right_normal, mirrored, 1.0)) <= 2 * TUNING.angle
        if is_mirrored and is_concave(left) == is_concave(right):
            axis, side = unit(cross(left_normal, right_normal)), minus(right.start, left.start)
            side = add_scaled(side, axis, -dot(side, axis))
            wall.patch, wall.is_concave, wall.is_polygon = plane, is_concave(left), True
            wall.kind, wall.sides, wall.whole_sides = _HEX if sides == 6 else 0, sides, 1
            wall.radius = length(side) / 2 / math.sin(math.pi / sides)
            apothem = wall.radius * math.cos(math.pi / sides)
            middle = add_scaled(left.start, side, 0.5)
            store(wall.origin, add_scaled(middle, normal, apothem if wall.is_concave else -apothem))
            store(wall.axis, axis)
            store(wall.direction, unit(spoke_to(wall, left.start)))
            measure_span(borders, wall)
            return wall.radius > 0
    return False


@bare_kernel
def has_enough_sides(wall: Wall) -> bool:
    """A slit or a crossing hole may spoil two sides. A nut trap that is open to one side keeps
    only two whole, since the next two run on as its channel."""
    return wall.whole_sides >= (2 if wall.kind == _HEX and wall.is_concave else wall.sides - 2)


@bare_kernel
def drop_notches(walls: Walls) -> None:
    """Without a screw's hole in its floor, what looks like a nut trap is only a groove."""
    for wall in walls:
        if wall.kind == _HEX and wall.whole_sides < wall.sides - 2 and not wall.is_stepped:
            wall.leader = NONE
