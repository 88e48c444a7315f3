"""What a wall meets at its two ends: air, a floor, a chamfer, or a wider step."""

import math

import numpy as np

from meshdex_shapes.features.borders import (
    NONE,
    Borders,
    Edge,
    Indices,
    border_of,
    edge_at,
    point_at,
)
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.walls import (
    Wall,
    Walls,
    height_of,
    is_coaxial,
    leader_of,
    span_along,
    spoke_to,
    tolerance_of,
)
from meshdex_shapes.kernels.jit import scan_kernel
from meshdex_shapes.kernels.vec3 import cross, dot, length, minus
from meshdex_shapes.surfaces.patches import CONE, PLANE, TORUS, axis_of, origin_of

# The rim at one end of a wall. Lengths are as seen along the axis.
_RIM = np.dtype(
    [
        ("length", np.float64),
        ("joined", np.float64),  # the part that has any surface beyond it
        ("floored", np.float64),  # the part where that surface faces back along the wall
        ("eased", np.float64),  # the part where it is a chamfer or a fillet
        ("easing", np.int64),  # one patch of those
    ]
)


def measure_ends(borders: Borders, walls: Walls, stops: Indices) -> None:
    """Set which ends are closed, and extend each wall over its chamfers and fillets."""
    rims = np.zeros((len(walls), 2), _RIM)
    _walk_rims(borders, walls, rims)
    _read_rims(borders, walls, rims)
    _find_steps(borders, walls, stops)


@scan_kernel
def _walk_rims(borders: Borders, walls: Walls, rims: np.ndarray) -> None:
    for number in range(len(walls)):
        leader = leader_of(walls, number)
        if leader == NONE:
            continue
        wall, axis = walls[leader], axis_of(walls[leader])
        neighbour, eases = NONE, False
        for index in border_of(borders, walls[number].patch):
            edge = edge_at(borders, index)
            # The wall lies to the left of the edge, so the edge's direction tells the end.
            run = dot(cross(minus(edge.end, edge.start), edge.normal), axis)
            rim, outward = rims[leader, int(run > 0)], math.copysign(1.0, run)
            rim.length += abs(run)
            if edge.neighbour == NONE:
                continue
            if edge.neighbour != neighbour:
                neighbour, eases = edge.neighbour, _could_ease(borders, wall, edge)
            rim.joined += abs(run)
            if outward * dot(edge.beyond, axis) < -TUNING.angle:
                rim.floored += abs(run)
            if eases and abs(run) > borders.tolerance:
                rim.eased, rim.easing = rim.eased + abs(run), neighbour


@scan_kernel
def _could_ease(borders: Borders, wall: Wall, edge: Edge) -> bool:
    """Whether the patch beyond an edge is a chamfer or fillet. A polygon's chamfers are planes."""
    patch = borders.patches[edge.neighbour]
    if patch.kind == PLANE and wall.is_polygon:
        side, tilt = minus(edge.end, edge.start), abs(dot(axis_of(patch), axis_of(wall)))
        is_level = abs(dot(side, axis_of(wall))) <= TUNING.angle * length(side)
        return is_level and TUNING.angle < tilt < 1 - TUNING.angle
    return patch.kind in (CONE, TORUS) and is_coaxial(wall, patch, TUNING.off_axis * wall.radius)


@scan_kernel
def _read_rims(borders: Borders, walls: Walls, rims: np.ndarray) -> None:
    for number in range(len(walls)):
        wall = walls[number]
        if wall.leader != number:
            continue
        for end in range(2):
            rim = rims[number, end]
            most = TUNING.most_of_rim * rim.length
            wall.is_closed[end] = rim.floored > most
            # A cone that closes an end is a drill's point, and no part of the depth.
            is_point = wall.is_closed[end] and borders.patches[rim.easing].kind != TORUS
            if rim.eased > most and not is_point:
                _extend_over(borders, wall, end, rim.easing)
            # A bare tube has no inside or outside, so nothing says that it is a hole.
            if wall.is_concave and rim.joined <= most:
                wall.leader = NONE


@scan_kernel
def _extend_over(borders: Borders, wall: Wall, end: int, patch: int) -> None:
    """Move a wall's end to the far side of the chamfer or fillet that follows it."""
    outward, rise, narrowest, widest = 2 * end - 1, 0.0, wall.radius, wall.radius
    for index in border_of(borders, patch):
        point = point_at(borders, index, 0)
        rise = max(rise, outward * (height_of(wall, point) - wall.span[end]))
        radius = length(spoke_to(wall, point))
        widest = max(widest, radius - wall.travel / 2)
        narrowest = min(narrowest, radius)
    if widest > TUNING.widest_chamfer * narrowest or rise <= borders.tolerance:
        return
    wall.span[end] += outward * rise
    easing = borders.patches[patch]
    if wall.is_concave and easing.kind != TORUS:
        half_angle = easing.half_angle
        if easing.kind == PLANE:
            half_angle = math.atan2(widest - wall.radius, rise)
        wall.countersink[end], wall.countersink_angle[end] = 2 * widest, 2 * half_angle


@scan_kernel
def _find_steps(borders: Borders, walls: Walls, stops: Indices) -> None:
    for first in range(len(walls)):
        if walls[first].leader == first and walls[first].is_concave:
            for second in range(first + 1, stops[first]):
                wide, narrow = walls[first], walls[second]
                if narrow.leader == second and narrow.is_concave:
                    if narrow.radius > wide.radius:
                        wide, narrow = narrow, wide
                    _mark_step(wide, narrow, tolerance_of(wide, borders.tolerance))


@scan_kernel
def _mark_step(wide: Wall, narrow: Wall, tolerance: float) -> None:
    """Note it if the narrow hole begins in the floor of the wide one."""
    if wide.is_closed[0] == wide.is_closed[1]:
        return
    offset = length(spoke_to(wide, origin_of(narrow)))
    low, high = span_along(wide, narrow)
    gap = low - wide.span[1] if wide.is_closed[1] else wide.span[0] - high
    is_aligned = dot(axis_of(wide), axis_of(narrow)) > 0
    mouth = int(wide.is_closed[0] == is_aligned)
    is_in_floor = -tolerance <= gap <= wide.radius and not narrow.is_closed[mouth]
    if is_in_floor and offset <= TUNING.off_axis * wide.radius:
        wide.is_counterbore, narrow.is_under_step[mouth] = True, True
