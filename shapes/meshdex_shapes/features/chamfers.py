"""Chamfers, countersinks and fillets at a wall's open ends, which count towards its depth.

They are followed triangle by triangle. So a polygon's flat chamfers count as a cone does, and so
does a fillet that is too small or too coarse to have been fitted. A triangle is entered by one of
its edges, and named by that edge's corner, as in `Adjacency`.
"""

import math

from meshdex_shapes.features.borders import Borders, border_of
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.walls import Wall, Walls, direction_of, height_of, spoke_to
from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import Vector, add_scaled, dot, length, vector
from meshdex_shapes.surfaces.faceted import NONE, Ints, triangle_of
from meshdex_shapes.surfaces.patches import axis_of

_LEVEL = math.cos(4 * TUNING.angle)
_SKEW = math.cos(TUNING.chamfer_skew)


@inline_kernel
def _tip(borders: Borders, entry: int) -> Vector:
    """The vertex opposite the edge by which a triangle is entered."""
    face = triangle_of(entry)
    turn = entry - 3 * face
    return vector(borders.vertices, borders.faces[face, turn - 1 if turn else 2])


@inline_kernel
def _spoke(wall: Wall, point: Vector) -> Vector:
    """The shortest step to a point from a wall's axis, or from the middle plane of a slot."""
    spoke = spoke_to(wall, point)
    if wall.travel == 0:
        return spoke
    along = min(max(dot(spoke, direction_of(wall)), -wall.travel / 2), wall.travel / 2)
    return add_scaled(spoke, direction_of(wall), -along)


@inline_kernel
def slopes_away(borders: Borders, wall: Wall, end: int, entry: int) -> bool:
    """Whether a triangle faces both as the wall does and out of its end, as a chamfer's do."""
    normal = vector(borders.normals, triangle_of(entry))
    outward = dot(normal, axis_of(wall)) * (2 * end - 1)
    if not TUNING.angle < outward < _LEVEL:
        return False
    spoke = _spoke(wall, _tip(borders, entry))
    facing = dot(normal, spoke) * (-1 if wall.is_concave else 1)
    return facing > 0 and facing**2 > _SKEW**2 * dot(spoke, spoke) * (1 - outward**2)


@inline_kernel
def _enter(
    borders: Borders, wall: Wall, end: int, entry: int, queue: Ints, count: int, owners: Ints
) -> int:
    """Queue a triangle if it is free and slopes away. Returns the queue's new length."""
    is_free = entry != NONE and owners[triangle_of(entry)] == NONE
    if is_free and slopes_away(borders, wall, end, entry):
        queue[count], owners[triangle_of(entry)] = entry, wall.leader
        return count + 1
    return count


@bare_kernel
def follow_chamfer(
    borders: Borders, walls: Walls, number: int, end: int, queue: Ints, owners: Ints
) -> None:
    """Flood the slope at one end of a wall.

    If it is a chamfer, the wall's end moves to its far side, and `owners` gives its triangles to
    the wall. A slope that runs on is a funnel, a dome or a taper.
    """
    wall, count = walls[number], 0
    while number != NONE:
        for index in border_of(borders, walls[number].patch):
            entry = borders.across[borders.corners[index]]
            count = _enter(borders, wall, end, entry, queue, count, owners)
        number = walls[number].next
    limit = wall.radius * (TUNING.widest_countersink if wall.is_concave else TUNING.widest_chamfer)
    # Where the face around a chamfer is slanted, the flood leaks into a few of its triangles.
    most_leaks = (1 - TUNING.chamfered_share) * count
    done, leaks, rise, width, slopes, squares = 0, 0, 0.0, 0.0, 0.0, 0.0
    while done < count and leaks <= most_leaks:
        face, tip = triangle_of(queue[done]), _tip(borders, queue[done])
        done += 1
        cut_back = abs(length(_spoke(wall, tip)) - wall.radius)
        if cut_back > limit:
            leaks += 1
            continue
        rise = max(rise, (height_of(wall, tip) - wall.span[end]) * (2 * end - 1))
        width, slope = max(width, cut_back), dot(vector(borders.normals, face), axis_of(wall))
        slopes, squares = slopes + slope, squares + slope**2
        for corner in range(3 * face, 3 * face + 3):
            count = _enter(borders, wall, end, borders.across[corner], queue, count, owners)
    if leaks > most_leaks or not borders.tolerance < rise <= TUNING.longest_chamfer * width:
        for place in range(count):
            owners[triangle_of(queue[place])] = NONE
        return
    wall.span[end] += rise * (2 * end - 1)
    variance = squares / (done - leaks) - (slopes / (done - leaks)) ** 2
    if wall.is_concave and variance < TUNING.fillet_spread**2:
        wall.countersink[end] = 2 * (wall.radius + width)
        wall.countersink_angle[end] = 2 * math.atan2(width, rise)
