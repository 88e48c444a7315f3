"""Chamfers, countersinks and fillets at a wall's open ends, which count towards its depth.

They are followed triangle by triangle. So a polygon's flat chamfers count as a cone does, and so
does a fillet that is too small or too coarse to have been fitted.
"""

import math

from meshdex_shapes.features.borders import NONE, Borders, Indices
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.walls import Wall, direction_of, height_of, spoke_to
from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import Vector, add_scaled, dot, length, times, vector
from meshdex_shapes.surfaces.patches import axis_of


@inline_kernel
def _corner(borders: Borders, face: int, turn: int) -> Vector:
    return vector(borders.vertices, borders.faces[face, turn % 3])


@inline_kernel
def _spoke(wall: Wall, point: Vector) -> Vector:
    """The shortest step to a point from a wall's axis, or from the middle plane of a slot."""
    spoke = spoke_to(wall, point)
    along = min(max(dot(spoke, direction_of(wall)), -wall.travel / 2), wall.travel / 2)
    return add_scaled(spoke, direction_of(wall), -along)


@inline_kernel
def _cut_back(wall: Wall, point: Vector) -> float:
    """How far a point lies behind a wall's circle, towards the material."""
    return (length(_spoke(wall, point)) - wall.radius) * (1 if wall.is_concave else -1)


@inline_kernel
def slopes_away(borders: Borders, wall: Wall, end: int, face: int) -> bool:
    """Whether a triangle faces both as the wall does and out of its end, as a chamfer's do."""
    normal = vector(borders.normals, face)
    outward = dot(normal, axis_of(wall)) * (2 * end - 1)
    if not TUNING.angle < outward < math.cos(4 * TUNING.angle):
        return False
    total = add_scaled(_corner(borders, face, 0), _corner(borders, face, 1), 1.0)
    spoke = _spoke(wall, times(add_scaled(total, _corner(borders, face, 2), 1.0), 1 / 3))
    facing = dot(normal, spoke) * (-1 if wall.is_concave else 1)
    return facing > math.cos(TUNING.chamfer_skew) * length(spoke) * math.sqrt(1 - outward**2)


@bare_kernel
def release(queue: Indices, count: int, owners: Indices) -> None:
    for place in range(count):
        owners[queue[place] // 3] = NONE


@bare_kernel
def follow_chamfer(
    borders: Borders, wall: Wall, end: int, queue: Indices, count: int, owners: Indices
) -> None:
    """Flood the slope from a rim. The first `count` of `queue` are the corners across that rim.

    If it is a chamfer, the wall's end moves to its far side, and `owners` gives its triangles to
    the wall. A slope that runs on is a funnel, a dome or a taper.
    """
    limit = wall.radius * (TUNING.widest_countersink if wall.is_concave else TUNING.widest_chamfer)
    done, overruns, rise, width = 0, 0, 0.0, 0.0
    slopes, squares, seeds = 0.0, 0.0, count
    while done < count and overruns <= TUNING.floored_share * seeds:
        face = queue[done] // 3
        tip = _corner(borders, face, queue[done] + 2)
        done += 1
        if _cut_back(wall, tip) > limit:
            overruns += 1
            continue
        rise = max(rise, (height_of(wall, tip) - wall.span[end]) * (2 * end - 1))
        width = max(width, _cut_back(wall, tip))
        slope = abs(dot(vector(borders.normals, face), axis_of(wall)))
        slopes, squares = slopes + slope, squares + slope**2
        for corner in range(3 * face, 3 * face + 3):
            other = borders.across[corner] // 3
            if other >= 0 and owners[other] == NONE and slopes_away(borders, wall, end, other):
                queue[count], owners[other] = borders.across[corner], wall.leader
                count += 1
    if done < count or overruns == done or rise > TUNING.longest_chamfer * width:
        release(queue, count, owners)
        return
    wall.span[end] += rise * (2 * end - 1)
    taken = done - overruns
    is_straight = squares / taken - (slopes / taken) ** 2 < TUNING.fillet_spread**2
    if wall.is_concave and is_straight and rise > borders.tolerance:
        wall.countersink[end] = 2 * (wall.radius + width)
        wall.countersink_angle[end] = 2 * math.atan2(width, rise)
