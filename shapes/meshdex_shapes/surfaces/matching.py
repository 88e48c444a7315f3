"""How one facet lies on a surface: on it, cut from one that was, or off it."""

from typing import NamedTuple

from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import Vector, add_scaled, cross, dot, length, minus, times
from meshdex_shapes.surfaces.faceted import (
    NONE,
    FacetedMesh,
    bend_cosine,
    edge_at,
    facet_at,
    following,
    is_triangle,
    item,
    point_at,
    row,
)
from meshdex_shapes.surfaces.patches import (
    CONE,
    SPHERE,
    TORUS,
    Patch,
    axis_of,
    distance_from,
    offset_from,
    origin_of,
)
from meshdex_shapes.surfaces.region import Region, has_vertex
from meshdex_shapes.surfaces.tuning import GENTLE_COSINE, HINGE_COSINE, TUNING

_MOST_EDGES = 32  # that are followed round one vertex


class Match(NamedTuple):
    """What the vertices on a facet's outline tell of it.

    Attributes:
        nearest, farthest: the least and the greatest distance of a vertex that is not on the
            surface. `farthest` is 0 if all are.
        highest: the greatest signed distance of any vertex.
        cosine: of the facet's lean, which is the widest angle between its normal and the surface's.
        sag: about how far the facet's edges lie from the surface.
    """

    nearest: float
    farthest: float
    highest: float
    cosine: float
    sag: float


@inline_kernel
def match_facet(mesh: FacetedMesh, patch: Patch, region: Region, facet: int) -> Match:
    """Measure the facet's vertices that the region lacks, or else its last one."""
    facet_normal = times(row(mesh.normals, facet), -1.0 if patch.is_concave else 1.0)
    nearest, farthest, highest, cosine, sag = 1e300, 0.0, -1e300, 2.0, 0.0
    ceiling = near_miss(mesh) + 2 * patch.sag  # there is no need to go all round a large plane
    side = item(mesh.first_side, facet)
    while side != NONE and cosine > HINGE_COSINE and highest < ceiling:
        next_side = item(mesh.next_side, side)
        if not has_vertex(region, item(mesh.corners, side)) or (next_side == NONE and cosine > 1):
            point = point_at(mesh, side)
            distance, normal = offset_from(patch, point)
            if abs(distance) > mesh.tolerance:
                nearest, farthest = min(nearest, abs(distance)), max(farthest, abs(distance))
            highest = max(highest, distance)
            if patch.kind != CONE or _from_axis(patch, point) > near_miss(mesh):  # not the apex
                cosine = min(cosine, dot(normal, facet_normal))
                # An arc lies a quarter as far from its chord as its tangent does at the far end.
                sag = max(sag, abs(dot(edge_at(mesh, side), normal)) / 4)
        side = next_side
    return Match(nearest, farthest, highest, cosine, sag)


@bare_kernel
def near_miss(mesh: FacetedMesh) -> float:
    return TUNING.near_miss * mesh.tolerance


@bare_kernel
def is_on(mesh: FacetedMesh, patch: Patch, corner: int) -> bool:
    return distance_from(patch, point_at(mesh, corner)) <= mesh.tolerance


@bare_kernel
def _from_axis(patch: Patch, point: Vector) -> float:
    return length(cross(minus(point, origin_of(patch)), axis_of(patch)))


@bare_kernel
def is_lid(mesh: FacetedMesh, patch: Patch, facet: int) -> bool:
    """Tell a flat that touches a torus all round, as the end of a rod touches its fillet."""
    if patch.kind != TORUS or is_triangle(mesh, facet):
        return False
    middle = add_scaled(point_at(mesh, 3 * facet), edge_at(mesh, 3 * facet), 1 / 3)
    middle = add_scaled(middle, edge_at(mesh, 3 * facet + 2), -1 / 3)
    return distance_from(patch, middle) > TUNING.like_width**2 * patch.sag + mesh.tolerance


@bare_kernel
def is_ruling(mesh: FacetedMesh, patch: Patch, side: int) -> bool:
    """Tell whether a side is one of the straight lines that a cylinder or cone is made of."""
    worst = 0.0
    for half in range(3):
        point = add_scaled(point_at(mesh, side), edge_at(mesh, side), half / 2)
        worst = max(worst, distance_from(patch, point))
    return patch.kind < SPHERE and worst <= mesh.tolerance


@bare_kernel
def has_strayed(mesh: FacetedMesh, region: Region, entry: int, match: Match) -> bool:
    """Tell whether a facet only just misses the surface, and holds on to it by a vertex."""
    start, end = item(mesh.corners, entry), item(mesh.corners, following(entry))
    is_held = has_vertex(region, start) or has_vertex(region, end)
    return is_held and match.farthest <= near_miss(mesh)


@bare_kernel
def is_cut(mesh: FacetedMesh, patch: Patch, entry: int, match: Match, least_cosine: float) -> bool:
    """Tell whether a facet is what a boolean operation has left of one of the surface's facets.

    Its new vertices then lie on the old facet, under the surface. A cylinder's or cone's facet is
    known by the side that it is entered by. Any other must be close, and end at a sharp edge.
    """
    is_under = match.highest <= mesh.tolerance and match.cosine >= least_cosine
    is_ruled = is_under and is_ruling(mesh, patch, entry)
    if not is_ruled and match.farthest > 2 * patch.sag:
        return False
    facet = facet_at(mesh, entry)
    ruling, side = edge_at(mesh, entry), item(mesh.first_side, facet)
    while side != NONE:
        if not is_on(mesh, patch, side):
            if not is_ruled and not _is_on_a_crease(mesh, side):
                return False
            # A gentle bend that is off the surface from end to end begins another curve, or a flat.
            is_across = is_ruled and 2 * abs(dot(edge_at(mesh, side), ruling)) < dot(ruling, ruling)
            is_gentle = bend_cosine(mesh, side) > GENTLE_COSINE
            if is_gentle and not is_across and not is_on(mesh, patch, following(side)):
                beyond = facet_at(mesh, item(mesh.across, side))
                if mesh.facet_areas[beyond] < TUNING.like_width**2 * mesh.facet_areas[facet]:
                    return False
        side = item(mesh.next_side, side)
    return True


@bare_kernel
def _is_on_a_crease(mesh: FacetedMesh, corner: int) -> bool:
    """Tell whether a sharp edge ends at a corner's vertex, by going round that vertex."""
    vertex, side = item(mesh.corners, corner), corner
    for _ in range(_MOST_EDGES):
        if bend_cosine(mesh, side) <= GENTLE_COSINE:
            return True
        other = item(mesh.across, side)
        side = following(other)
        if item(mesh.corners, other) == vertex:  # that triangle is wound the other way
            side = following(side)
        if side == corner:
            break
    return False
