"""Grows a seed over the facets that lie on its surface, and fits the surface again as it goes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import Vector, add_scaled, cross, dot, minus, times, unit
from meshdex_shapes.surfaces.faceted import (
    NONE,
    FacetedMesh,
    Ints,
    bend_cosine,
    edge_at,
    facet_at,
    following,
    is_triangle,
    item,
    point_at,
    put_row,
    row,
)
from meshdex_shapes.surfaces.fitting import placement_of, polish, refine, restore, worst_distance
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
from meshdex_shapes.surfaces.region import (
    FACETS,
    MOST_POINTS,
    VERTICES,
    Region,
    add_facet,
    add_vertex,
    clear,
    has_met,
    has_vertex,
    meet,
)
from meshdex_shapes.surfaces.tuning import GENTLE_COSINE, HINGE_COSINE, TUNING

_MOST_ROUNDS = 40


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
    tolerance: float,
) -> bool:
    """Grow the seed in `region` into the whole of patch `number`. Tells if its facets fit at all.

    The region then holds the patch's facets, and those of their vertices that lie on the surface.
    """
    patch, seed = patches[number], item(region.facets, 0)
    lean = _lean_of_seed(mesh, patch, region, tolerance)
    widest = TUNING.widest_step / 2 * (math.sqrt(2) if patch.kind >= SPHERE else 1.0)
    if lean > widest:
        return False
    least_cosine, cut_cosine = math.cos(min(TUNING.like_width * lean, widest)), math.cos(1.1 * lean)
    seed_area = mesh.facet_areas[seed] * TUNING.torus_points
    meet(region, seed)
    region.waiting[0], queued = _ruling_of(mesh, patch, seed, tolerance), 1
    cosine, fitted, reach = 1.0, 0, TUNING.near_miss * tolerance
    for _ in range(_MOST_ROUNDS):
        done = kept = near_misses = 0
        while done < queued:
            entry = item(region.waiting, done)
            facet = facet_at(mesh, entry)
            done += 1
            rival = item(labels, facet)
            if rival and patches[rival].area > TUNING.largest_rival * max(patch.area, seed_area):
                continue
            match = _match(mesh, patch, region, facet, tolerance)
            # A wide polygon is a flat, but a wide triangle is only the mesher's doing.
            is_on = match.cosine > (
                HINGE_COSINE if is_triangle(mesh, facet) and match.farthest == 0 else least_cosine
            )
            if is_on and match.nearest <= reach:
                near_misses = _note_near_misses(mesh, patch, region, facet, near_misses, tolerance)
                is_on = False
            elif is_on and match.farthest > tolerance:
                is_on = _is_cut(mesh, patch, region, entry, match, cut_cosine, tolerance)
            if is_on and not _is_lid(mesh, patch, facet, tolerance):
                queued = _take(mesh, patch, region, facet, match, queued, tolerance)
                cosine = min(cosine, match.cosine if match.cosine > least_cosine else 1.0)
            else:
                region.waiting[kept] = entry
                kept += 1
        queued = kept
        if not region.counts[FACETS] and not near_misses:
            break
        if near_misses and _refit(mesh, patch, region, near_misses, tolerance):
            continue
        if region.counts[VERTICES] > fitted:
            fitted, reach = item(region.counts, VERTICES), TUNING.near_miss * tolerance
            _refit(mesh, patch, region, 0, tolerance)
        elif near_misses:
            reach = 0.0  # they do not fit after all, but they may be cut or have strayed
        else:
            break
    cone_factor = abs(math.cos(patch.half_angle))
    patch.step = 2 * math.atan2(math.sqrt(max(1 - cosine * cosine, 0.0)), cosine * cone_factor)
    return region.counts[FACETS] > 2


@bare_kernel
def _lean_of_seed(mesh: FacetedMesh, patch: Patch, region: Region, tolerance: float) -> float:
    """The widest angle between the seed's facets and its surface. Also starts the patch afresh."""
    seed, count = item(region.facets, 0), item(region.counts, FACETS)
    clear(region)
    middle = add_scaled(point_at(mesh, 3 * seed), edge_at(mesh, 3 * seed), 0.5)
    patch.is_concave = dot(offset_from(patch, middle)[1], row(mesh.normals, seed)) < 0
    cosine, patch.sag, patch.area = 1.0, 0.0, 0.0
    for index in range(1, count):  # the first facet is the largest, and may be a flat
        match = _match(mesh, patch, region, item(region.facets, index), tolerance)
        cosine, patch.sag = min(cosine, match.cosine), max(patch.sag, match.sag)
    return math.acos(max(cosine, 0.0))


@inline_kernel
def _match(mesh: FacetedMesh, patch: Patch, region: Region, facet: int, tolerance: float) -> Match:
    """Measure the facet's vertices that the patch lacks, or else its last."""
    facet_normal = times(row(mesh.normals, facet), -1.0 if patch.is_concave else 1.0)
    nearest, farthest, highest, cosine, sag = 1e300, 0.0, -1e300, 2.0, 0.0
    ceiling = TUNING.near_miss * tolerance + 2 * patch.sag  # no need to go all round a large plane
    side = item(mesh.first_side, facet)
    while side != NONE and cosine > HINGE_COSINE and highest < ceiling:
        next_side = item(mesh.next_side, side)
        if not has_vertex(region, item(mesh.corners, side)) or (next_side == NONE and cosine > 1):
            point = point_at(mesh, side)
            distance, normal = offset_from(patch, point)
            if abs(distance) > tolerance:
                nearest, farthest = min(nearest, abs(distance)), max(farthest, abs(distance))
            highest = max(highest, distance)
            if patch.kind != CONE or not _is_apex(patch, point, tolerance):
                cosine = min(cosine, dot(normal, facet_normal))
                # A chord that leaves the surface at this slope lies a quarter as far from its arc.
                sag = max(sag, abs(dot(edge_at(mesh, side), normal)) / 4)
        side = next_side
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
    return distance_from(patch, middle) > TUNING.like_width**2 * patch.sag + tolerance


@bare_kernel
def _ruling_of(mesh: FacetedMesh, patch: Patch, facet: int, tolerance: float) -> int:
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
        worst = max(worst, distance_from(patch, point))
    return patch.kind < SPHERE and worst <= tolerance


@bare_kernel
def _is_cut(
    mesh: FacetedMesh,
    patch: Patch,
    region: Region,
    entry: int,
    match: Match,
    least_cosine: float,
    tolerance: float,
) -> bool:
    """Tell whether a facet is what a boolean operation has left of one of the surface's facets.

    Its new vertices then lie on the old facet, under the surface. A cylinder's or cone's facet is
    known by a side that it has kept. Any other must be close, and cut off by a sharp edge.
    """
    is_held = has_vertex(region, item(mesh.corners, entry)) or has_vertex(
        region, item(mesh.corners, following(entry))
    )
    if is_held and match.farthest <= TUNING.near_miss * tolerance:
        return True
    is_ruled = (
        match.highest <= tolerance
        and match.cosine >= least_cosine
        and _is_ruling(mesh, patch, entry, tolerance)
    )
    if not is_ruled and match.farthest > 2 * patch.sag:
        return False
    ruling, side = unit(edge_at(mesh, entry)), item(mesh.first_side, facet_at(mesh, entry))
    while side != NONE:
        if distance_from(patch, point_at(mesh, side)) > tolerance:
            if not is_ruled and not _is_on_crease(mesh, side):
                return False
            # A gentle bend that is off the surface begins another curve.
            is_off = distance_from(patch, point_at(mesh, following(side))) > tolerance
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


@inline_kernel
def _take(
    mesh: FacetedMesh,
    patch: Patch,
    region: Region,
    facet: int,
    match: Match,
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
        if match.farthest <= tolerance or distance_from(patch, point_at(mesh, side)) <= tolerance:
            add_vertex(region, item(mesh.corners, side))
        other = item(mesh.across, side)
        if (
            other >= 0
            and not has_met(region, facet_at(mesh, other))
            and bend_cosine(mesh, side) > HINGE_COSINE
        ):
            meet(region, facet_at(mesh, other))
            region.waiting[queued] = other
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
    tolerance: float,
) -> int:
    """Append the facet's vertices that nearly fit to the region's points. Returns their count."""
    side = item(mesh.first_side, facet)
    while side != NONE and count < MOST_POINTS - TUNING.most_points:
        if tolerance < distance_from(patch, point_at(mesh, side)) <= TUNING.near_miss * tolerance:
            put_row(region.points, count, point_at(mesh, side))
            count += 1
        side = item(mesh.next_side, side)
    return count


@bare_kernel
def _refit(mesh: FacetedMesh, patch: Patch, region: Region, count: int, tolerance: float) -> bool:
    """Fit the surface to a sample of its vertices and to the first `count` points, if they fit."""
    total, near_misses = item(region.counts, VERTICES), count
    for index in range(min(total, TUNING.most_points)):
        pick = index
        if total > TUNING.most_points:  # in pairs, since the vertices of two rims take turns
            pick = index // 2 * 2 * total // TUNING.most_points + index % 2
        put_row(region.points, count, row(mesh.vertices, item(region.vertices, pick)))
        count += 1
    before, worst = (
        placement_of(patch),
        worst_distance(patch, region.points[near_misses:], count - near_misses),
    )
    if count < TUNING.short_strip_points or (
        not near_misses and worst < tolerance / TUNING.near_miss
    ):
        return False
    if not near_misses:
        polish(patch, region.points, count, region.system, worst)
        return True
    # Near misses must fit about as well as the rest do, or strays would pull the surface off.
    limit = min(tolerance, max(TUNING.near_miss * worst, tolerance / TUNING.near_miss))
    if refine(patch, region.points, count, region.system, limit) <= limit:
        return True
    restore(patch, before)
    return False
