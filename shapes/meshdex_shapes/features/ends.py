"""What a wall meets at its two ends: air, a floor, a chamfer, or a wider step."""

import numpy as np

from meshdex_shapes.features.borders import NONE, Borders, Indices, border_of, edge_at
from meshdex_shapes.features.chamfers import follow_chamfer, release, slopes_away
from meshdex_shapes.features.polygons import drop_notches
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.walls import Wall, Walls, span_along, spoke_to, tolerance_of
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import cross, dot, length, minus
from meshdex_shapes.surfaces.patches import axis_of, origin_of


def measure_ends(borders: Borders, walls: Walls, stops: Indices) -> Indices:
    """Set which ends are closed or stepped, and extend each wall over its chamfers.

    Returns (m,) for each triangle of a chamfer its wall, and NONE for the others.
    """
    owners = np.full(len(borders.faces), NONE, np.int32)
    _measure_rims(borders, walls, np.empty_like(owners), owners)
    _find_steps(borders, walls, stops)
    drop_notches(walls)
    return owners


@bare_kernel
def _measure_rims(borders: Borders, walls: Walls, queue: Indices, owners: Indices) -> None:
    for number in range(len(walls)):
        if walls[number].leader == number:
            for end in range(2):
                _measure_rim(borders, walls, number, end, queue, owners)


@bare_kernel
def _measure_rim(
    borders: Borders, walls: Walls, number: int, end: int, queue: Indices, owners: Indices
) -> None:
    """Go by what lies beyond most of the rim, whose lengths are as seen along the axis."""
    wall, outward = walls[number], 2 * end - 1
    rim, floored, sloped, count = 0.0, 0.0, 0.0, 0
    while number != NONE:
        for index in border_of(borders, walls[number].patch):
            edge = edge_at(borders, index)
            # The wall lies to the left of the edge, so the edge's direction tells the end.
            run = outward * dot(cross(minus(edge.end, edge.start), edge.normal), axis_of(wall))
            if run <= borders.tolerance:
                continue
            rim += run
            across = borders.across[borders.corners[index]]
            if outward * dot(edge.beyond, axis_of(wall)) < -TUNING.angle:
                floored += run
            elif across >= 0 and slopes_away(borders, wall, end, across // 3):
                sloped += run
                if owners[across // 3] == NONE:
                    queue[count], owners[across // 3] = across, wall.leader
                    count += 1
        number = walls[number].next
    wall.is_closed[end] = floored > TUNING.floored_share * rim
    if sloped > TUNING.chamfered_share * rim:
        follow_chamfer(borders, wall, end, queue, count, owners)
    else:
        release(queue, count, owners)


@bare_kernel
def _find_steps(borders: Borders, walls: Walls, stops: Indices) -> None:
    for first in range(len(walls)):
        if walls[first].leader == first and walls[first].is_concave:
            for second in range(first + 1, stops[first]):
                wide, narrow = walls[first], walls[second]
                if narrow.leader == second and narrow.is_concave:
                    if narrow.radius > wide.radius:
                        wide, narrow = narrow, wide
                    _mark_step(wide, narrow, tolerance_of(wide, borders.tolerance))


@bare_kernel
def _mark_step(wide: Wall, narrow: Wall, tolerance: float) -> None:
    """Note it if the narrow hole begins in a floor of the wide one."""
    if length(spoke_to(wide, origin_of(narrow))) > TUNING.off_axis * wide.radius:
        return
    low, high = span_along(wide, narrow)
    for end, gap in enumerate((wide.span[0] - high, low - wide.span[1])):
        mouth = 1 - end if dot(axis_of(wide), axis_of(narrow)) > 0 else end
        if wide.is_closed[end] and not narrow.is_closed[mouth] and -tolerance <= gap <= wide.radius:
            wide.is_stepped = True
            if not wide.is_closed[1 - end]:
                narrow.is_under_step[mouth] = True
