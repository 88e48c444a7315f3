"""Grows a seed over the facets that lie on its surface, and fits the surface again as it goes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Vector, add_scaled, cross, dot, minus, unit
from meshdex_shapes.surfaces.faceted import (
    NONE,
    FacetedMesh,
    Ints,
    bend_cosine,
    edge_at,
    facet_at,
    following,
    item,
    point_at,
    put_row,
    row,
)
from meshdex_shapes.surfaces.fitting import place, refine
from meshdex_shapes.surfaces.patches import (
    CONE,
    SPHERE,
    TORUS,
    Patch,
    axis_of,
    offset_from,
    origin_of,
)
from meshdex_shapes.surfaces.seeds import (
    FACETS,
    GENTLE_COSINE,
    HINGE_COSINE,
    MOST_POINTS,
    VERTICES,
    VISIT,
    Region,
    add_facet,
    add_vertex,
    begin,
    is_visited,
)
from meshdex_shapes.surfaces.tuning import TUNING

_MOST_ROUNDS = 40
_GOLDEN = (math.sqrt(5) - 1) / 2


class Match(NamedTuple):
    """How a facet lies on a surface.

    Attributes:
        nearest, farthest: the least and the greatest distance of a vertex that is not on it.
        highest: the greatest signed distance of any vertex.
        cosine: of the widest angle between the facet's normal and the surface's, at a vertex.
        sag: about how far the facet's edges lie from the surface.
    """

    nearest: float
    farthest: float
    highest: float
    cosine: float
    sag: float


@bare_kernel
def grow(
    mesh: FacetedMesh,
    labels: Ints,
    patches: NDArray[np.void],
    number: int,
    region: Region,
    waiting: Ints,
    tolerance: float,
) -> bool:
    """Grow the seed in `region` into the whole of patch `number`. Tells if its facets fit at all.

    The region then holds the patch's facets, and those of their vertices that lie on the surface.
    """
    patch, seed = patches[number], item(region.facets, 0)
    normal = offset_from(patch, point_at(mesh, 3 * seed))[1]
    normal = add_scaled(normal, offset_from(patch, point_at(mesh, 3 * seed + 1))[1], 1.0)
    patch.is_concave = dot(normal, row(mesh.normals, seed)) < 0
    # The first facet is left out of this, since it is the largest and may be a flat.
    cosine, patch.sag, patch.area = 1.0, 0.0, 0.0
    for index in range(1, region.counts[FACETS]):
        match = _match(mesh, patch, item(region.facets, index), tolerance)
        cosine, patch.sag = min(cosine, match.cosine), max(patch.sag, match.sag)
    lean = math.acos(max(cosine, 0.0))
    widest = TUNING.widest_step / 2 * (math.sqrt(2) if patch.kind >= SPHERE else 1.0)
    least_cosine = math.cos(min(TUNING.like_width * lean, widest))
    if lean > widest or _match(mesh, patch, seed, tolerance).cosine < least_cosine:
        return False

    begin(region)
    region.facet_visits[seed] = region.counts[VISIT]
    waiting[0], queued = _hinge_of(mesh, patch, seed, tolerance), 1
    fitted, reach = 0, TUNING.near_miss * tolerance
    for _ in range(_MOST_ROUNDS):
        done = kept = near_misses = 0
        while done < queued:
            entry = item(waiting, done)
            facet = facet_at(mesh, entry)
            done += 1
            match = _match(mesh, patch, facet, tolerance)
            if match.cosine < least_cosine and match.farthest <= tolerance:
                continue
            is_on = match.farthest <= tolerance
            if not is_on and match.cosine >= least_cosine and match.nearest <= reach:
                near_misses = _note_near_misses(
                    mesh, patch, region, facet, near_misses, reach, tolerance
                )
            elif not is_on and match.cosine >= least_cosine and not labels[facet]:
                is_on = _is_cut(mesh, patch, entry, match, math.cos(1.1 * lean), tolerance)
            is_mighty = patches[labels[facet]].area > TUNING.largest_rival * max(
                patch.area, mesh.facet_areas[seed] * TUNING.disc_points
            )
            if is_on and not is_mighty and not _is_lid(mesh, patch, facet, tolerance):
                queued = _take(mesh, patch, region, facet, match, waiting, queued, tolerance)
                cosine = min(cosine, match.cosine)
            else:
                waiting[kept] = entry
                kept += 1
        queued = kept
        if not region.counts[FACETS]:
            break
        if near_misses and _refit(mesh, patch, region, near_misses, tolerance):
            continue
        if region.counts[VERTICES] > fitted:
            fitted, reach = item(region.counts, VERTICES), TUNING.near_miss * tolerance
            _refit(mesh, patch, region, 0, tolerance)
        elif near_misses:
            reach = 0.0  # they are no near misses, but they may be cuts
        else:
            break
    cone_factor = abs(math.cos(patch.half_angle))
    patch.step = 2 * math.atan2(math.sqrt(max(1 - cosine * cosine, 0.0)), cosine * cone_factor)
    return region.counts[FACETS] > 2


@bare_kernel
def _match(mesh: FacetedMesh, patch: Patch, facet: int, tolerance: float) -> Match:
    facet_normal, sign = row(mesh.normals, facet), -1.0 if patch.is_concave else 1.0
    nearest, farthest, highest, cosine, sag = 1e300, 0.0, -1e300, 1.0, 0.0
    side = item(mesh.first_side, facet)
    while side != NONE and cosine > HINGE_COSINE and highest < 1e3 * tolerance + 10 * patch.sag:
        point = point_at(mesh, side)
        distance, normal = offset_from(patch, point)
        if abs(distance) > tolerance:
            nearest, farthest = min(nearest, abs(distance)), max(farthest, abs(distance))
        highest = max(highest, distance)
        if patch.kind != CONE or not _is_apex(patch, point, tolerance):
            cosine = min(cosine, sign * dot(normal, facet_normal))
            # A chord that leaves the surface at this slope lies a quarter as far from its arc.
            sag = max(sag, abs(dot(edge_at(mesh, side), normal)) / 4)
        side = item(mesh.next_side, side)
    return Match(nearest, farthest, highest, cosine, sag)


@bare_kernel
def _is_apex(patch: Patch, point: Vector, tolerance: float) -> bool:
    spoke = cross(minus(point, origin_of(patch)), axis_of(patch))
    return dot(spoke, spoke) < (TUNING.near_miss * tolerance) ** 2


@bare_kernel
def _is_lid(mesh: FacetedMesh, patch: Patch, facet: int, tolerance: float) -> bool:
    """Tell a flat that touches a torus all round, as the end of a rod touches its fillet."""
    if patch.kind != TORUS:
        return False
    middle = add_scaled(point_at(mesh, 3 * facet), edge_at(mesh, 3 * facet), 1 / 3)
    middle = add_scaled(middle, edge_at(mesh, 3 * facet + 2), -1 / 3)
    return abs(offset_from(patch, middle)[0]) > TUNING.like_width**2 * patch.sag + tolerance


@bare_kernel
def _hinge_of(mesh: FacetedMesh, patch: Patch, facet: int, tolerance: float) -> int:
    """A side of the facet, and if possible one that is a straight line on the surface."""
    side = item(mesh.first_side, facet)
    while item(mesh.next_side, side) != NONE and not _is_ruling(mesh, patch, side, tolerance):
        side = item(mesh.next_side, side)
    return side


@bare_kernel
def _is_ruling(mesh: FacetedMesh, patch: Patch, side: int, tolerance: float) -> bool:
    """Tell whether a side is one of the straight lines that a cylinder or cone is made of."""
    worst = 0.0
    for half in range(3):
        point = add_scaled(point_at(mesh, side), edge_at(mesh, side), half / 2)
        worst = max(worst, abs(offset_from(patch, point)[0]))
    return patch.kind < SPHERE and worst <= tolerance


@bare_kernel
def _is_cut(
    mesh: FacetedMesh, patch: Patch, entry: int, match: Match, least_cosine: float, tolerance: float
) -> bool:
    """Tell whether a facet is what a boolean operation has left of one of the surface's facets.

    Its new vertices then lie on the old facet, under the surface. A cylinder's or cone's facet is
    known by a side that it has kept. Any other must be close, and cut off by a sharp edge.
    """
    if match.highest > tolerance and patch.kind != TORUS:
        return False
    is_ruled = match.cosine >= least_cosine and _is_ruling(mesh, patch, entry, tolerance)
    if not is_ruled and match.farthest > 2 * patch.sag:
        return False
    ruling, side = unit(edge_at(mesh, entry)), item(mesh.first_side, facet_at(mesh, entry))
    while side != NONE:
        if abs(offset_from(patch, point_at(mesh, side))[0]) > tolerance:
            if not is_ruled and not _is_on_crease(mesh, side):
                return False
            # A gentle bend that is off the surface begins another curve.
            is_off = abs(offset_from(patch, point_at(mesh, following(side)))[0]) > tolerance
            is_across = is_ruled and abs(dot(unit(edge_at(mesh, side)), ruling)) < GENTLE_COSINE
            if is_off and not is_across and bend_cosine(mesh, side) > GENTLE_COSINE:
                return False
        side = item(mesh.next_side, side)
    return True


@bare_kernel
def _is_on_crease(mesh: FacetedMesh, corner: int) -> bool:
    """Tell whether a sharp edge ends at a corner's vertex, by going round that vertex."""
    vertex, side = item(mesh.corners, corner), corner
    for _ in range(32):
        if bend_cosine(mesh, side) <= GENTLE_COSINE:
            return True
        other = item(mesh.across, side)
        side = (
            following(other) if item(mesh.corners, other) != vertex else following(following(other))
        )
        if side == corner:
            break
    return False


@bare_kernel
def _take(
    mesh: FacetedMesh,
    patch: Patch,
    region: Region,
    facet: int,
    match: Match,
    waiting: Ints,
    queued: int,
    tolerance: float,
) -> int:
    """Add a facet to the patch, and queue its neighbours. Returns the queue's new length."""
    add_facet(region, facet)
    patch.area += mesh.facet_areas[facet]
    if match.farthest <= tolerance or patch.kind < SPHERE:
        patch.sag = max(patch.sag, match.sag, match.farthest)
    side = item(mesh.first_side, facet)
    while side != NONE:
        if (
            match.farthest <= tolerance
            or abs(offset_from(patch, point_at(mesh, side))[0]) <= tolerance
        ):
            add_vertex(region, item(mesh.corners, side))
        other = item(mesh.across, side)
        if bend_cosine(mesh, side) > HINGE_COSINE and not is_visited(region, facet_at(mesh, other)):
            region.facet_visits[facet_at(mesh, other)] = region.counts[VISIT]
            waiting[queued] = other
            queued += 1
        side = item(mesh.next_side, side)
    return queued


@bare_kernel
def _note_near_misses(
    mesh: FacetedMesh,
    patch: Patch,
    region: Region,
    facet: int,
    count: int,
    reach: float,
    tolerance: float,
) -> int:
    """Append the facet's vertices that nearly fit to the region's points. Returns their count."""
    side = item(mesh.first_side, facet)
    while side != NONE and count < MOST_POINTS - TUNING.refit_points:
        if tolerance < abs(offset_from(patch, point_at(mesh, side))[0]) <= reach:
            put_row(region.points, count, point_at(mesh, side))
            count += 1
        side = item(mesh.next_side, side)
    return count


@bare_kernel
def _refit(mesh: FacetedMesh, patch: Patch, region: Region, count: int, tolerance: float) -> bool:
    """Fit the surface to a sample of its vertices and to the first `count` points, if they fit."""
    total = item(region.counts, VERTICES)
    for index in range(min(total, TUNING.refit_points)):
        # An even stride could pick one rim alone, since the two rims' vertices take turns.
        pick = index if total <= TUNING.refit_points else int(index * _GOLDEN % 1 * total)
        put_row(region.points, count, row(mesh.vertices, item(region.vertices, pick)))
        count += 1
    origin, axis = origin_of(patch), axis_of(patch)
    sizes = patch.radius, patch.tube_radius, patch.half_angle
    if (
        total >= TUNING.short_strip_points
        and refine(patch, region.points, count, region.system, tolerance) <= tolerance
    ):
        return True
    place(patch, origin, axis)
    patch.radius, patch.tube_radius, patch.half_angle = sizes
    return False
