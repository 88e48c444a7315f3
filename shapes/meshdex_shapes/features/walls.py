"""Walls: the patches that stand round one axis at one radius, as a hole's or a shaft's do."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.features.borders import Borders, border_of, point_at
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, add_scaled, cross, dot, length, minus
from meshdex_shapes.surfaces.faceted import NONE, Ints
from meshdex_shapes.surfaces.patches import CYLINDER, Patch, axis_of, origin_of

# Each patch starts as a wall of its own. Once walls are joined, the `leader` speaks for them all.
# A field of two holds the low end's value, and then that of the end to which the axis points.
WALL = np.dtype(
    [
        ("patch", np.int32),
        ("leader", np.int32),  # or NONE, once it is known to be no feature
        ("next", np.int32),  # the leader's walls form a list, which ends with NONE
        ("last", np.int32),
        ("is_concave", np.bool_),
        ("is_polygon", np.bool_),
        ("kind", np.uint8),  # a place in KINDS
        ("outline", np.uint8),  # a place in OUTLINES
        ("sides", np.int32),  # to a whole turn
        ("whole_sides", np.int32),  # how many of a polygon's sides have both of their corners
        ("origin", np.float64, 3),
        ("axis", np.float64, 3),
        ("direction", np.float64, 3),
        ("radius", np.float64),
        ("travel", np.float64),  # between the centres of a slot's ends
        ("span", np.float64, 2),  # the heights of its ends above the origin
        ("key", np.float64),  # about equal for walls on one axis
        ("arc", np.float64),  # how far round it goes, in radians
        ("flanks", np.int32, 2),  # the edges at which it stops, going round either way
        ("is_closed", np.uint8, 2),
        ("is_stepped", np.bool_),  # whether a narrower hole begins in its floor
        ("is_under_step", np.uint8, 2),  # whether an end opens into a counterbore
        ("countersink", np.float64, 2),
        ("countersink_angle", np.float64, 2),
    ],
    align=True,
)
Wall = Any  # one record of WALL
Walls = NDArray[np.void]

# No row of holes that a designer draws is square to this direction.
_SKEW = (0.5377, 0.3188, 0.7805)
_KEY_ERROR = 1e-3  # of the distance from the first wall


@inline_kernel
def store(field: Floats, value: Vector) -> None:
    field[0], field[1], field[2] = value


@inline_kernel
def direction_of(wall: Wall) -> Vector:
    return wall.direction[0], wall.direction[1], wall.direction[2]


@inline_kernel
def height_of(wall: Wall, point: Vector) -> float:
    return dot(minus(point, origin_of(wall)), axis_of(wall))


@inline_kernel
def spoke_to(wall: Wall, point: Vector) -> Vector:
    """The shortest step from a wall's axis to a point."""
    return add_scaled(minus(point, origin_of(wall)), axis_of(wall), -height_of(wall, point))


@bare_kernel
def point_on_axis(wall: Wall, height: float) -> Vector:
    return add_scaled(origin_of(wall), axis_of(wall), height)


@bare_kernel
def are_parallel(first: Vector, second: Vector) -> bool:
    """Of two unit vectors, which may point opposite ways."""
    return length(cross(first, second)) <= TUNING.angle


@bare_kernel
def is_coaxial(wall: Wall, other: Wall | Patch, distance: float) -> bool:
    """Whether the other's axis is within a distance of the wall's, or of either end of a slot."""
    offset = length(spoke_to(wall, origin_of(other))) - wall.travel / 2
    return abs(offset) <= distance and are_parallel(axis_of(wall), axis_of(other))


@bare_kernel
def span_along(wall: Wall, other: Wall) -> tuple[float, float]:
    """The heights of another wall's ends on this one's axis, the lower first."""
    first = height_of(wall, point_on_axis(other, other.span[0]))
    second = height_of(wall, point_on_axis(other, other.span[1]))
    return min(first, second), max(first, second)


@bare_kernel
def tolerance_of(wall: Wall, rounding: float) -> float:
    return TUNING.roundings * rounding + TUNING.same_circle * wall.radius


@bare_kernel
def are_alike(wall: Wall, other: Wall, rounding: float) -> bool:
    """Whether two walls have one size and form, and share some of their height."""
    tolerance = tolerance_of(wall, rounding)
    if abs(wall.radius - other.radius) > tolerance or wall.is_concave != other.is_concave:
        return False
    if (wall.is_polygon or other.is_polygon) and wall.sides != other.sides:
        return False
    low, high = span_along(wall, other)
    return low <= wall.span[1] + tolerance and high >= wall.span[0] - tolerance


@bare_kernel
def absorb(walls: Walls, wall: Wall, other: Wall) -> None:
    """Make one wall of two leaders."""
    walls[wall.last].next, wall.last = other.leader, other.last
    low, high = span_along(wall, other)
    wall.span[0], wall.span[1] = min(wall.span[0], low), max(wall.span[1], high)
    wall.whole_sides += other.whole_sides
    other.leader = wall.leader


@bare_kernel
def measure_span(borders: Borders, wall: Wall) -> None:
    low = high = height_of(wall, point_at(borders, borders.starts[wall.patch], 0))
    for index in border_of(borders, wall.patch):
        for turn in range(2):
            height = height_of(wall, point_at(borders, index, turn))
            low, high = min(low, height), max(high, height)
    wall.span[0], wall.span[1] = low, high


@bare_kernel
def face_of(borders: Borders, wall: Wall) -> int:
    """One of a wall's triangles."""
    return borders.corners[borders.starts[wall.patch]] // 3


@bare_kernel
def lies_within(borders: Borders, patch: int, wall: Wall, reach: float) -> bool:
    """Whether a patch stays within some distance of a wall's axis."""
    for index in border_of(borders, patch):
        if length(spoke_to(wall, point_at(borders, index, 0))) > reach:
            return False
    return True


@bare_kernel
def add_cylinders(borders: Borders, walls: Walls) -> int:
    """Fill the first of `walls` with one for each cylinder. Returns their number."""
    count = 0
    for number in range(len(borders.patches)):
        patch = borders.patches[number]
        if patch.kind == CYLINDER and len(border_of(borders, number)):
            wall = walls[count]
            wall.patch, wall.is_concave, wall.radius = number, patch.is_concave, patch.radius
            wall.sides = int(2 * math.pi / max(patch.step, 1e-3) + 0.5)
            store(wall.origin, origin_of(patch))
            store(wall.axis, axis_of(patch))
            measure_span(borders, wall)
            count += 1
    return count


def sort_by_axis(walls: Walls) -> tuple[Walls, Ints]:
    """The walls in an order that puts those of one axis close together.

    Also returns, for each, the first wall that is too far down the order to share its axis. So
    no step compares all pairs.
    """
    window = _set_keys(walls)
    walls = walls.take(walls["key"].argsort(kind="stable"))
    return walls, walls["key"].searchsorted(walls["key"] + window, "right")


@bare_kernel
def _set_keys(walls: Walls) -> float:
    """A key is a measure of the axis's point nearest the first wall. Returns how far it may err."""
    reach = 0.0
    for wall in walls:
        centre = origin_of(walls[0])
        spoke = spoke_to(wall, centre)
        wall.key = dot(spoke, _SKEW)
        reach = max(reach, length(minus(origin_of(wall), centre)) + wall.radius)
    return _KEY_ERROR * reach


@bare_kernel
def leader_of(walls: Walls, number: int) -> int:
    while number != NONE and walls[number].leader != number:
        number = walls[number].leader
    return number


@bare_kernel
def join_walls(borders: Borders, walls: Walls, stops: Ints) -> None:
    """Join the walls that lie on one circle, such as the halves of a bore that two slits part."""
    for number in range(len(walls)):
        walls[number].leader, walls[number].next, walls[number].last = number, NONE, number
    for first in range(len(walls)):
        for second in range(first + 1, stops[first]):
            if not are_alike(walls[first], walls[second], borders.tolerance):
                continue
            wall, other = walls[leader_of(walls, first)], walls[leader_of(walls, second)]
            tolerance = tolerance_of(wall, borders.tolerance)
            if wall.leader != other.leader and is_coaxial(wall, other, tolerance):
                # The larger patch has the better fit.
                if borders.patches[other.patch].area > borders.patches[wall.patch].area:
                    wall, other = other, wall
                absorb(walls, wall, other)
