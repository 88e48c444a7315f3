"""Seeds: a few neighbouring facets, and the surface that their vertices lie on, if any."""

import math
from typing import NamedTuple

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    add_scaled,
    cross,
    dot,
    minus,
    times,
    unit,
)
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
    triangle_of,
)
from meshdex_shapes.surfaces.fitting import (
    NO_FIT,
    estimate_about,
    estimate_profile,
    place,
    refine,
    worst_distance,
)
from meshdex_shapes.surfaces.least_squares import add_equation, solve
from meshdex_shapes.surfaces.patches import CONE, CYLINDER, SPHERE, TORUS, Patch
from meshdex_shapes.surfaces.tuning import TUNING

HINGE_COSINE = math.cos(TUNING.widest_step)
GENTLE_COSINE = math.cos(TUNING.gentle_step)
_STRIP_COSINE = math.cos(math.radians(15))
MOST_POINTS = 2 * TUNING.refit_points
# The cells of `Region.counts`.
VISIT, FACETS, VERTICES = range(3)


class Region(NamedTuple):
    """The facets and vertices of the seed or the patch in hand. One is used over and over.

    Attributes:
        counts: the number of this visit, and how many `facets` and `vertices` are filled.
        facet_visits, vertex_visits: the last visit that met each, so that none need be cleared.
        points: (MOST_POINTS, 3) those that the surface is being fitted to.
        system: room for `least_squares`.
    """

    counts: Ints
    facets: Ints
    vertices: Ints
    facet_visits: Ints
    vertex_visits: Ints
    points: Floats
    system: Floats


@bare_kernel
def begin(region: Region) -> None:
    region.counts[VISIT] += 1
    region.counts[FACETS] = region.counts[VERTICES] = 0


@bare_kernel
def is_visited(region: Region, facet: int) -> bool:
    return item(region.facet_visits, facet) == region.counts[VISIT]


@bare_kernel
def add_facet(region: Region, facet: int) -> None:
    region.facet_visits[facet] = region.counts[VISIT]
    region.facets[region.counts[FACETS]] = facet
    region.counts[FACETS] += 1


@bare_kernel
def add_vertex(region: Region, vertex: int) -> None:
    if item(region.vertex_visits, vertex) != region.counts[VISIT]:
        region.vertex_visits[vertex] = region.counts[VISIT]
        region.vertices[region.counts[VERTICES]] = vertex
        region.counts[VERTICES] += 1


@bare_kernel
def _add_edge(mesh: FacetedMesh, region: Region, corner: int) -> None:
    add_vertex(region, item(mesh.corners, corner))
    add_vertex(region, item(mesh.corners, following(corner)))


@bare_kernel
def longest_hinge(mesh: FacetedMesh, facet: int, across: Vector) -> int:
    """The side at which a facet bends that reaches farthest across a unit direction, or NONE.

    If the direction is zero, that is its longest such side.
    """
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
    wanted = TUNING.short_strip_points if is_short else TUNING.strip_points
    largest = TUNING.like_width * mesh.facet_areas[seed]
    begin(region)
    add_facet(region, seed)
    ahead, behind, ends = hinge, _opposite_side(mesh, region, hinge), 0
    if is_short:
        _add_edge(mesh, region, ahead)
        _add_edge(mesh, region, behind)
    while ends < 2:
        turn = dot(row(mesh.normals, triangle_of(ahead)), row(mesh.normals, triangle_of(behind)))
        is_enough = is_short or turn < _STRIP_COSINE
        if region.counts[VERTICES] >= (wanted if is_enough else TUNING.refit_points):
            break
        entry = item(mesh.across, ahead)
        facet = facet_at(mesh, entry) if bend_cosine(mesh, ahead) > HINGE_COSINE else seed
        if is_visited(region, facet) or labels[facet] or mesh.facet_areas[facet] > largest:
            ends += 1
        else:
            add_facet(region, facet)
            ahead, ends = _opposite_side(mesh, region, entry), 0
            _add_edge(mesh, region, ahead if is_short else entry)
        ahead, behind = behind, ahead
    return region.counts[VERTICES] >= wanted


@bare_kernel
def _opposite_side(mesh: FacetedMesh, region: Region, entry: int) -> int:
    """The side of a facet that reaches farthest along the given one, and is not in line with it."""
    along = edge_at(mesh, entry)
    best, longest, side = entry, -1.0, item(mesh.first_side, facet_at(mesh, entry))
    behind = facet_at(mesh, item(mesh.across, entry))
    while side != NONE:
        other = item(mesh.across, side)
        if other < 0 or facet_at(mesh, other) != behind:
            reach = abs(dot(edge_at(mesh, side), along))
            if reach > longest:
                best, longest = side, reach
        side = item(mesh.next_side, side)
    return best


@bare_kernel
def gather_disc(mesh: FacetedMesh, region: Region, seed: int) -> bool:
    """Gather the facets of like size around one, with all their vertices. Tells if it is enough."""
    area, spread = mesh.facet_areas[seed], TUNING.like_width**2
    begin(region)
    add_facet(region, seed)
    done = 0
    while done < region.counts[FACETS] and region.counts[VERTICES] < TUNING.disc_points:
        side = item(mesh.first_side, item(region.facets, done))
        done += 1
        while side != NONE and region.counts[VERTICES] < MOST_POINTS - 1:
            _add_edge(mesh, region, side)
            if bend_cosine(mesh, side) > HINGE_COSINE:
                facet = facet_at(mesh, item(mesh.across, side))
                is_alike = area / spread < mesh.facet_areas[facet] < area * TUNING.like_width
                if is_alike and not is_visited(region, facet):
                    add_facet(region, facet)
            side = item(mesh.next_side, side)
    region.counts[FACETS] = done
    return region.counts[VERTICES] >= TUNING.disc_points


@bare_kernel
def fit_seed(
    mesh: FacetedMesh, region: Region, patch: Patch, last_kind: int, tolerance: float
) -> float:
    """Fit the simplest kind that holds the seed's vertices. Returns their worst distance."""
    points, count, system = region.points, item(region.counts, VERTICES), region.system
    for index in range(count):
        put_row(points, index, row(mesh.vertices, item(region.vertices, index)))
    bulge = _bulge(mesh, region)
    for kind in range(CYLINDER, last_kind + 1):
        patch.kind = kind
        best, best_guess = NO_FIT, 0
        guesses = 1 if kind in (CYLINDER, SPHERE) else 2 if last_kind == CONE else 3
        for turn in range(guesses + (guesses > 1)):  # the last turn makes the best guess again
            guess = turn if turn < guesses else best_guess
            if kind == TORUS or guesses == 3:
                _estimate_axis_line(mesh, region, patch, guess)
                estimate_profile(patch, points, count, system)
            else:
                estimate_about(patch, _axis_guess(mesh, region, kind, guess), points, count, system)
            distance = worst_distance(patch, points, count)
            if distance < best:
                best, best_guess = distance, guess
            if distance <= tolerance:
                break
        if best < 0.5 * bulge:
            best = refine(patch, points, count, system, tolerance)
            if best <= tolerance:
                return best
    return NO_FIT


@bare_kernel
def _bulge(mesh: FacetedMesh, region: Region) -> float:
    """How far the seed's points are from lying in the plane of its first facet."""
    seed, bulge = item(region.facets, 0), 0.0
    for index in range(region.counts[VERTICES]):
        reach = minus(row(region.points, index), point_at(mesh, 3 * seed))
        bulge = max(bulge, abs(dot(reach, row(mesh.normals, seed))))
    return bulge


@bare_kernel
def _axis_guess(mesh: FacetedMesh, region: Region, kind: int, guess: int) -> Vector:
    """The direction of the axis, from the facets' normals or, as a second guess, from their rims.

    A cylinder's normals are square to its axis, and so are the differences of a cone's. So are
    the edges along a rim, even where the two rims have different numbers of vertices.
    """
    seed = item(region.facets, 0)
    x = y = z = (0.0, 0.0, 0.0)  # the rows of the directions' scatter matrix
    for index in range(region.counts[FACETS]):
        facet = item(region.facets, index)
        direction = row(mesh.normals, facet)
        if kind == CONE and guess == 0:
            direction = minus(direction, row(mesh.normals, seed))
        elif kind == CONE:
            direction = _rim(mesh, region, facet)
        x = add_scaled(x, direction, direction[0])
        y = add_scaled(y, direction, direction[1])
        z = add_scaled(z, direction, direction[2])
    # The adjugate's largest eigenvector is the matrix's least: take a row, and one power step.
    x, y, z = cross(y, z), cross(z, x), cross(x, y)
    axis = x if x[0] >= max(y[1], z[2]) else y if y[1] >= z[2] else z
    return unit((dot(x, axis), dot(y, axis), dot(z, axis)))


@bare_kernel
def _rim(mesh: FacetedMesh, region: Region, facet: int) -> Vector:
    """The direction of a facet's one or two sides at the edge of a strip, or zero at its ends."""
    rim, inner, side = (0.0, 0.0, 0.0), 0, item(mesh.first_side, facet)
    while side != NONE:
        other = item(mesh.across, side)
        if other >= 0 and is_visited(region, facet_at(mesh, other)):
            inner += 1
        else:
            rim = edge_at(mesh, side)
        side = item(mesh.next_side, side)
    return times(unit(rim), 1.0 * (inner > 1))


@bare_kernel
def _estimate_axis_line(mesh: FacetedMesh, region: Region, patch: Patch, guess: int) -> None:
    """Place the patch's axis on the line that the facets' normals meet (Pottmann and Randrup).

    Two lines meet if direction · moment + moment · direction = 0, which is linear in the axis.
    Each of three guesses fixes another component of its direction at 1.
    """
    seed = item(region.facets, 0)
    start, fixed = point_at(mesh, 3 * seed), row(mesh.normals, seed)
    first = unit(edge_at(mesh, item(mesh.first_side, seed)))
    second = cross(fixed, first)
    for _ in range(guess):
        fixed, first, second = first, second, fixed
    for index in range(region.counts[FACETS]):
        facet = item(region.facets, index)
        centre, weight = _circumcentre(mesh, facet)
        normal = times(row(mesh.normals, facet), weight)
        moment = cross(minus(centre, start), normal)
        equation = (*normal, dot(moment, first), dot(moment, second), 0.0, 0.0, -dot(moment, fixed))
        add_equation(region.system, equation)
    x, y, z, along_first, along_second, _, _ = solve(region.system)
    axis = add_scaled(add_scaled(fixed, first, along_first), second, along_second)
    place(patch, add_scaled(start, cross(axis, (x, y, z)), 1 / dot(axis, axis)), unit(axis))


@bare_kernel
def _circumcentre(mesh: FacetedMesh, triangle: int) -> tuple[Vector, float]:
    """The point at which a triangle's normal is the surface's, and its weight, from 0 to 1."""
    start = point_at(mesh, 3 * triangle)
    first = minus(point_at(mesh, 3 * triangle + 1), start)
    second = minus(point_at(mesh, 3 * triangle + 2), start)
    normal = cross(first, second)
    lever = minus(times(second, dot(first, first)), times(first, dot(second, second)))
    reach = times(cross(lever, normal), 0.5 / max(dot(normal, normal), 1e-300))
    longest = max(dot(first, first), dot(second, second))
    return add_scaled(start, reach, 1.0), longest / max(4 * dot(reach, reach), longest)
