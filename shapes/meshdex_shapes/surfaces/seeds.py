"""Seeds: a few neighbouring facets that are likely to lie on one surface."""

import math

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Vector, cross, dot, length, times
from meshdex_shapes.surfaces.faceted import (
    NONE,
    FacetedMesh,
    Ints,
    bend_at,
    bend_cosine,
    edge_at,
    facet_at,
    following,
    is_triangle,
    item,
    row,
    triangle_of,
)
from meshdex_shapes.surfaces.region import (
    FACETS,
    MOST_POINTS,
    VERTICES,
    Region,
    add_facet,
    add_vertex,
    clear,
    has_met,
)
from meshdex_shapes.surfaces.tuning import GENTLE_COSINE, HINGE_COSINE, TUNING

UNLIKELY, LIKELY, REGULAR = range(3)  # how much a facet looks like a cylinder's
ANY_WAY = (0.0, 0.0, 0.0)
_TURN_COSINE = math.cos(TUNING.seed_turn)


@bare_kernel
def promise_of(mesh: FacetedMesh, facet: int) -> int:
    """Tell at a glance how much a facet looks like those that meshers make of cylinders.

    A regular one bends alike at two parallel sides, and is no mere cell of a smooth grid. Others
    with parallel sides are likely, and so are narrow polygons, and triangles on a sharp rim.
    Returns NONE for a facet that bends at fewer than two sides.
    """
    sides = hinges = gentle = 0
    side = item(mesh.first_side, facet)
    while side != NONE:
        cosine = bend_cosine(mesh, side)
        hinges, gentle = hinges + (cosine > HINGE_COSINE), gentle + (cosine > GENTLE_COSINE)
        sides, side = sides + 1, item(mesh.next_side, side)
    if hinges < 2:
        return NONE
    if sides == 3:
        return LIKELY if gentle < 3 else UNLIKELY
    return _promise_of_polygon(mesh, facet)


@bare_kernel
def _promise_of_polygon(mesh: FacetedMesh, facet: int) -> int:
    promise, along = UNLIKELY, ANY_WAY
    for _ in range(2):
        hinge = longest_hinge(mesh, facet, along)
        if hinge == NONE:
            break
        other, reach = opposite_side(mesh, hinge), length(edge_at(mesh, hinge))
        along, width = times(edge_at(mesh, hinge), 1 / reach), mesh.facet_areas[facet] / reach
        if length(cross(edge_at(mesh, other), along)) < 4 * mesh.tolerance:
            is_even = abs(bend_at(mesh, hinge) - bend_at(mesh, other)) * width < 3 * mesh.tolerance
            if is_even and _is_set_apart(mesh, facet):
                return REGULAR
            promise = LIKELY
        elif reach > TUNING.like_width**2 * width:
            promise = LIKELY
    return promise


@bare_kernel
def _is_set_apart(mesh: FacetedMesh, facet: int) -> bool:
    """Tell whether a facet has a sharp side, or a neighbour of quite another size."""
    side = item(mesh.first_side, facet)
    while side != NONE and bend_cosine(mesh, side) > GENTLE_COSINE:
        ratio = mesh.facet_areas[facet_at(mesh, item(mesh.across, side))] / mesh.facet_areas[facet]
        if not 1 / TUNING.like_width < ratio < TUNING.like_width:
            break
        side = item(mesh.next_side, side)
    return side != NONE


@bare_kernel
def longest_hinge(mesh: FacetedMesh, facet: int, across: Vector) -> int:
    """The side at which a facet bends that reaches farthest across a unit direction, or NONE."""
    best, longest, side = NONE, 0.0, item(mesh.first_side, facet)
    while side != NONE:
        if bend_cosine(mesh, side) > HINGE_COSINE:
            edge = edge_at(mesh, side)
            reach = dot(edge, edge) - 2 * dot(edge, across) ** 2  # negative within 45°
            if reach > longest:
                best, longest = side, reach
        side = item(mesh.next_side, side)
    return best


@bare_kernel
def gather_strip(
    mesh: FacetedMesh, labels: Ints, region: Region, hinge: int, is_short: bool
) -> bool:
    """Walk both ways from a facet's hinge, straight on over free facets. Tells if there are enough.

    The seed's vertices are the ends of the hinges that were crossed. Those lie on a cylinder or
    cone even where the facets have been cut. A short strip needs its two outer edges as well.
    """
    seed = facet_at(mesh, hinge)
    wanted = TUNING.short_strip_points if is_short else TUNING.seed_points
    largest = TUNING.like_width * mesh.facet_areas[seed]
    clear(region)
    add_facet(region, seed)
    ahead, behind, ends = hinge, opposite_side(mesh, hinge), 0
    if is_short:
        _add_edge(mesh, region, ahead)
        _add_edge(mesh, region, behind)
    while ends < 2:
        turn = dot(row(mesh.normals, triangle_of(ahead)), row(mesh.normals, triangle_of(behind)))
        if _is_enough(region, wanted, 0.0 if is_short else turn):
            break
        entry = item(mesh.across, ahead)
        facet = facet_at(mesh, entry) if bend_cosine(mesh, ahead) > HINGE_COSINE else seed
        if has_met(region, facet) or item(labels, facet) or mesh.facet_areas[facet] > largest:
            ends += 1
        else:
            add_facet(region, facet)
            ahead, ends = opposite_side(mesh, entry), 0
            _add_edge(mesh, region, ahead if is_short else entry)
        ahead, behind = behind, ahead
    return region.counts[VERTICES] >= wanted


@bare_kernel
def gather_disc(mesh: FacetedMesh, region: Region, seed: int) -> bool:
    """Gather the facets of like size around one, with all their vertices. Tells if it is enough."""
    largest = TUNING.like_width * mesh.facet_areas[seed]
    clear(region)
    add_facet(region, seed)
    done, turn = 0, 1.0
    while done < region.counts[FACETS] and not _is_enough(region, TUNING.torus_points, turn):
        facet = item(region.facets, done)
        done += 1
        turn = min(turn, dot(row(mesh.normals, facet), row(mesh.normals, seed)))
        side = item(mesh.first_side, facet)
        while side != NONE and region.counts[VERTICES] < MOST_POINTS - 1:
            _add_edge(mesh, region, side)
            if bend_cosine(mesh, side) > GENTLE_COSINE:
                other = facet_at(mesh, item(mesh.across, side))
                is_alike = largest / TUNING.like_width**3 < mesh.facet_areas[other] < largest
                if is_alike and not has_met(region, other):
                    add_facet(region, other)
            side = item(mesh.next_side, side)
    region.counts[FACETS] = done
    return region.counts[VERTICES] >= TUNING.seed_points


@bare_kernel
def _is_enough(region: Region, least_points: int, turn_cosine: float) -> bool:
    wanted = least_points if turn_cosine < _TURN_COSINE else TUNING.most_points
    return region.counts[VERTICES] >= wanted


@bare_kernel
def _add_edge(mesh: FacetedMesh, region: Region, corner: int) -> None:
    add_vertex(region, item(mesh.corners, corner))
    add_vertex(region, item(mesh.corners, following(corner)))


@bare_kernel
def opposite_side(mesh: FacetedMesh, entry: int) -> int:
    """The side of a facet that reaches farthest along the given one, and leads somewhere else.

    Of a triangle's two other sides, the one that bends less wins: the other is the rim.
    """
    along, behind = edge_at(mesh, entry), facet_at(mesh, item(mesh.across, entry))
    facet = facet_at(mesh, entry)
    best, longest, side = entry, -1.0, item(mesh.first_side, facet)
    while side != NONE:
        other = item(mesh.across, side)
        if other < 0 or facet_at(mesh, other) != behind:
            reach = abs(dot(edge_at(mesh, side), along))
            if is_triangle(mesh, facet) and bend_cosine(mesh, side) < GENTLE_COSINE:
                reach *= 1e-3
            if reach > longest:
                best, longest = side, reach
        side = item(mesh.next_side, side)
    return best
