"""What a wall meets at its two ends: air, a floor, a chamfer, or a wider step."""

import numpy as np

from meshdex_shapes.features.borders import Borders, border_of, edge_at
from meshdex_shapes.features.chamfers import follow_chamfer, slopes_away
from meshdex_shapes.features.polygons import drop_notches
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.walls import Wall, Walls, span_along, spoke_to, tolerance_of
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, cross, dot, length, minus
from meshdex_shapes.surfaces.faceted import NONE, Ints
from meshdex_shapes.surfaces.patches import axis_of, origin_of

# A rim's whole length, and the parts of it beyond which lie a floor and a chamfer's slope.
_WHOLE, _FLOORED, _SLOPED = range(3)


def measure_ends(borders: Borders, walls: Walls, stops: Ints) -> Ints:
    """Set which ends are closed or stepped, and extend each wall over its chamfers.

    Returns (m,) for each triangle of a chamfer its wall, and NONE for the others.
    """
    owners = np.full(len(borders.faces), NONE, np.int32)
    _read_rims(borders, walls, np.zeros((len(walls), 2, 3)), np.empty_like(owners), owners)
    _find_steps(borders, walls, stops)
    drop_notches(walls)
    return owners


@bare_kernel
def _read_rims(borders: Borders, walls: Walls, rims: Floats, queue: Ints, owners: Ints) -> None:
    """Each end is what lies beyond most of its rim."""
    for number in range(len(walls)):
        if walls[number].leader != number:
            continue
        _measure_rims(borders, walls, number, rims[number])
        for end in range(2):
            rim = rims[number, end]
            walls[number].is_closed[end] = rim[_FLOORED] > TUNING.floored_share * rim[_WHOLE]
            if rim[_SLOPED] > TUNING.chamfered_share * rim[_WHOLE]:
                follow_chamfer(borders, walls, number, end, queue, owners)


@bare_kernel
def _measure_rims(borders: Borders, walls: Walls, number: int, rims: Floats) -> None:
    """Fill (2, 3) with the lengths of a wall's two rims, as seen along its axis."""
    wall, axis = walls[number], axis_of(walls[number])
    while number != NONE:
        for index in border_of(borders, walls[number].patch):
            edge, entry = edge_at(borders, index), borders.across[borders.corners[index]]
            # The wall lies to the left of the edge, so the edge's direction tells the end.
            run = dot(cross(minus(edge.end, edge.start), edge.normal), axis)
            end = int(run > 0)
            rims[end, _WHOLE] += abs(run)
            if dot(edge.beyond, axis) * (2 * end - 1) < -TUNING.angle:
                rims[end, _FLOORED] += abs(run)
            elif entry != NONE and slopes_away(borders, wall, end, entry):
                rims[end, _SLOPED] += abs(run)
        number = walls[number].next


@bare_kernel
def _find_steps(borders: Borders, walls: Walls, stops: Ints) -> None:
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
