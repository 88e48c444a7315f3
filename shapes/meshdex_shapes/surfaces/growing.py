"""Grows a seed over the facets that lie on its surface, and fits the surface again as it goes."""

import math
from typing import NamedTuple

from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import add_scaled, dot
from meshdex_shapes.surfaces.faceted import (
    NONE,
    FacetedMesh,
    bend_cosine,
    edge_at,
    facet_at,
    is_triangle,
    item,
    point_at,
    row,
)
from meshdex_shapes.surfaces.fitting import placement_of, polish, refine, restore, worst_distance
from meshdex_shapes.surfaces.matching import (
    Match,
    has_strayed,
    is_cut,
    is_lid,
    is_on,
    is_ruling,
    match_facet,
    near_miss,
)
from meshdex_shapes.surfaces.patches import CYLINDER, SPHERE, Patch, distance_from, offset_from
from meshdex_shapes.surfaces.region import (
    FACETS,
    MOST_POINTS,
    POINTS,
    VERTICES,
    WAITING,
    Found,
    Region,
    add_facet,
    add_point,
    add_vertex,
    clear,
    has_met,
    wait_at,
)
from meshdex_shapes.surfaces.tuning import HINGE_COSINE, TUNING

_MOST_ROUNDS = 40
_SKEW_COSINE = math.cos(TUNING.widest_skew_step)


class _Limits(NamedTuple):
    """What a seed allows of the facets that join it.

    Attributes:
        whole_cosine, cut_cosine: of the widest lean of a whole polygon, and of a cut one.
        seed_area: about the seed's, which its rivals are held against until it has grown.
    """

    whole_cosine: float
    cut_cosine: float
    seed_area: float


@bare_kernel
def grow(mesh: FacetedMesh, found: Found, patch: Patch, region: Region) -> bool:
    """Grow the seed in `region` into the whole of its patch. Tells whether it took three facets.

    The region then holds the patch's facets, and those of their vertices that lie on the surface.
    """
    widest = _widest_lean(patch)
    seed, lean = item(region.facets, 0), _lean_of_seed(mesh, patch, region, widest)
    if lean > widest:
        return False
    limits = _Limits(
        math.cos(min(TUNING.like_width * lean, widest)),
        math.cos(TUNING.cut_lean * lean),
        mesh.facet_areas[seed] * TUNING.torus_points,
    )
    wait_at(mesh, region, _ruling_of(mesh, patch, seed))
    cosine, fitted, is_settled = 1.0, 0, False
    for _ in range(_MOST_ROUNDS):
        cosine = min(cosine, _spread(mesh, found, patch, region, limits, is_settled))
        has_near_misses = region.counts[POINTS] > 0
        if has_near_misses and _refit(mesh, patch, region):
            continue
        if region.counts[VERTICES] > TUNING.growth_between_fits * fitted:
            fitted, region.counts[POINTS] = item(region.counts, VERTICES), 0
            if _refit(mesh, patch, region):
                is_settled = False
                continue
        if not has_near_misses:
            break
        is_settled = True  # the near misses do not fit after all, but may be cut or have strayed
    sine = math.sqrt(max(1 - cosine * cosine, 0.0))
    patch.step = 2 * math.atan2(sine, cosine * abs(math.cos(patch.half_angle)))
    return region.counts[FACETS] > 2


@bare_kernel
def _widest_lean(patch: Patch) -> float:
    """The lean of a facet that spans the widest step. One of a sphere or torus spans two."""
    lean = math.atan(math.tan(TUNING.widest_step / 2) * abs(math.cos(patch.half_angle)))
    return lean * math.sqrt(2) if patch.kind >= SPHERE else lean


@bare_kernel
def _lean_of_seed(mesh: FacetedMesh, patch: Patch, region: Region, widest: float) -> float:
    """The widest angle between the seed's facets and its surface. Also starts the patch afresh."""
    seed, count = item(region.facets, 0), item(region.counts, FACETS)
    clear(region)
    middle = add_scaled(point_at(mesh, 3 * seed), edge_at(mesh, 3 * seed), 0.5)
    patch.is_concave = dot(offset_from(patch, middle)[1], row(mesh.normals, seed)) < 0
    lean, patch.sag, patch.area = 0.0, 0.0, 0.0
    for facet in region.facets[1:count]:  # the first facet is the largest, and may be a flat
        match = match_facet(mesh, patch, region, facet)
        own = math.acos(min(max(match.cosine, 0.0), 1.0))
        if is_triangle(mesh, facet) and match.cosine > HINGE_COSINE:
            own = min(own, widest)
        lean, patch.sag = max(lean, own), max(patch.sag, match.sag)
    return lean


@bare_kernel
def _ruling_of(mesh: FacetedMesh, patch: Patch, facet: int) -> int:
    """A side of the facet, and if possible one that is a straight line on the surface."""
    side = item(mesh.first_side, facet)
    while item(mesh.next_side, side) != NONE and not is_ruling(mesh, patch, side):
        side = item(mesh.next_side, side)
    return side


@bare_kernel
def _spread(
    mesh: FacetedMesh, found: Found, patch: Patch, region: Region, limits: _Limits, is_settled: bool
) -> float:
    """Take all the facets that can be reached and fit. Returns the cosine of their widest lean.

    The others keep waiting. Unless the surface is settled, so do those with a vertex that nearly
    fits, and those vertices become the region's points.
    """
    done, kept, cosine, region.counts[POINTS] = 0, 0, 1.0, 0
    while done < region.counts[WAITING]:
        entry = item(region.waiting, done)
        facet = facet_at(mesh, entry)
        done += 1
        rival_area = found.patches[item(found.labels, facet)].area
        if rival_area > TUNING.largest_rival * max(patch.area, limits.seed_area):
            continue
        match = match_facet(mesh, patch, region, facet)
        fits = is_narrow = match.cosine > limits.whole_cosine
        if match.farthest == 0:
            # A wide polygon is a flat, but a wide triangle is only the mesher's doing.
            fits = is_narrow or (match.cosine > HINGE_COSINE and is_triangle(mesh, facet))
        elif is_narrow and match.nearest <= near_miss(mesh) and not is_settled:
            _note_near_misses(mesh, patch, region, facet)
            fits = False
        elif is_narrow and not has_strayed(mesh, region, entry, match):
            fits = is_cut(mesh, patch, entry, match, limits.cut_cosine)
        if fits and not is_lid(mesh, patch, facet):
            _take(mesh, patch, region, facet, match)
            cosine = min(cosine, match.cosine if is_narrow else 1.0)
        else:
            region.waiting[kept] = entry
            kept += 1
    region.counts[WAITING] = kept
    return cosine


@inline_kernel
def _take(mesh: FacetedMesh, patch: Patch, region: Region, facet: int, match: Match) -> None:
    """Add a facet to the patch, and let its neighbours wait their turn."""
    add_facet(region, facet)
    patch.area += mesh.facet_areas[facet]
    if match.farthest == 0 or patch.kind < SPHERE:  # or cut facets would let in ever deeper ones
        patch.sag = max(patch.sag, match.sag, match.farthest)
    side = item(mesh.first_side, facet)
    while side != NONE:
        if match.farthest == 0 or is_on(mesh, patch, side):
            add_vertex(region, item(mesh.corners, side))
        other = item(mesh.across, side)
        is_new = other >= 0 and not has_met(region, facet_at(mesh, other))
        if is_new and bend_cosine(mesh, side) > _least_cosine(mesh, patch, facet, other):
            wait_at(mesh, region, other)
        side = item(mesh.next_side, side)


@bare_kernel
def _least_cosine(mesh: FacetedMesh, patch: Patch, facet: int, entry: int) -> float:
    """Of the bend that a patch may cross. A coarse cylinder's skew triangles bend the most."""
    is_skew = is_triangle(mesh, facet) or is_triangle(mesh, facet_at(mesh, entry))
    return _SKEW_COSINE if patch.kind == CYLINDER and is_skew else HINGE_COSINE


@bare_kernel
def _note_near_misses(mesh: FacetedMesh, patch: Patch, region: Region, facet: int) -> None:
    side = item(mesh.first_side, facet)
    while side != NONE and region.counts[POINTS] < MOST_POINTS - TUNING.most_points:
        if mesh.tolerance < distance_from(patch, point_at(mesh, side)) <= near_miss(mesh):
            add_point(region, point_at(mesh, side))
        side = item(mesh.next_side, side)


@bare_kernel
def _refit(mesh: FacetedMesh, patch: Patch, region: Region) -> bool:
    """Fit the surface to a sample of its vertices and to the near misses. Tells if it moved."""
    total, near_misses = item(region.counts, VERTICES), item(region.counts, POINTS)
    for index in range(min(total, TUNING.most_points)):
        pick = index
        if total > TUNING.most_points:  # in pairs, since the vertices of two rims take turns
            pick = index // 2 * 2 * total // TUNING.most_points + index % 2
        add_point(region, row(mesh.vertices, item(region.vertices, pick)))
    worst, exact = worst_distance(patch, region, near_misses), mesh.tolerance / TUNING.near_miss
    if region.counts[POINTS] < TUNING.short_strip_points or (not near_misses and worst < exact):
        return False
    if not near_misses:
        polish(patch, region, worst)
        return True
    # Near misses must fit about as well as the rest do, or strays would pull the surface off.
    before, limit = placement_of(patch), min(mesh.tolerance, max(TUNING.near_miss * worst, exact))
    if refine(patch, region, limit, 0) <= limit:
        return True
    restore(patch, before)
    return False
