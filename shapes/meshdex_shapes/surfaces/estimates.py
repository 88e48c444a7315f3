"""Finds the surface that a seed lies on, from direct estimates of each kind."""

import math

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Vector,
    add_scaled,
    cross,
    dot,
    length,
    minus,
    times,
    unit,
)
from meshdex_shapes.surfaces.faceted import (
    NONE,
    FacetedMesh,
    edge_at,
    facet_at,
    is_triangle,
    item,
    point_at,
    row,
)
from meshdex_shapes.surfaces.fitting import (
    perpendiculars,
    place,
    placement_of,
    refine,
    restore,
    worst_distance,
)
from meshdex_shapes.surfaces.least_squares import add_equation, solve
from meshdex_shapes.surfaces.patches import CONE, CYLINDER, SPHERE, TORUS, Patch, axis_of, origin_of
from meshdex_shapes.surfaces.region import FACETS, POINTS, VERTICES, Region, add_point, has_met
from meshdex_shapes.surfaces.tuning import TUNING

# The ways to guess an axis: its direction from the normals or the rims, and three for its line.
_BY_NORMALS, _BY_RIMS, _BY_LINES, _GUESSES = 0, 1, 2, 5
_SLIGHT_TAPER = 0.02  # radians


@bare_kernel
def fit_seed(mesh: FacetedMesh, region: Region, patch: Patch, kinds: tuple[int, int]) -> bool:
    """Fit the simplest kind, from the first to the last given, that holds the seed's vertices."""
    count, tolerance = item(region.counts, VERTICES), mesh.tolerance
    for vertex in region.vertices[:count]:
        add_point(region, row(mesh.vertices, vertex))
    seed, bulge = item(region.facets, 0), _bulge(mesh, region)
    hopeful = TUNING.hopeful_miss * bulge
    if not is_triangle(mesh, seed):  # polygons' normals are true, so their estimates are too
        hopeful = min(hopeful, TUNING.near_miss**2 * tolerance)
    for kind in range(kinds[0], kinds[1] + 1):
        patch.kind, first, stop = kind, _BY_NORMALS, _BY_LINES
        if kind == SPHERE or (kind == CYLINDER and count > 2 * region.counts[FACETS] - 3):
            stop = _BY_RIMS  # only a strip of triangles needs its rims
        elif kind == CONE and kinds[1] != CONE:  # a strip's normals meet in a point, not a line
            stop = _GUESSES
        elif kind == TORUS:
            first, stop = _BY_LINES, _GUESSES * (count >= TUNING.torus_points)
        least, best = hopeful, placement_of(patch)
        for guess in range(first, stop):
            if guess < _BY_LINES:
                _estimate_about(patch, _axis_guess(mesh, region, kind, guess), region)
            else:
                _estimate_axis_line(mesh, region, patch, guess - _BY_LINES)
            if kind in (CONE, TORUS):
                _estimate_profile(patch, region)
            miss = worst_distance(patch, region, 0)
            if miss < least:
                least, best = miss, placement_of(patch)
            if miss <= tolerance:
                break
        restore(patch, best)
        if tolerance < least < hopeful:
            least = refine(patch, region, tolerance, 1)
        if least <= tolerance and least < hopeful:
            _straighten(mesh, patch, region)
            return True
    return False


@bare_kernel
def _straighten(mesh: FacetedMesh, patch: Patch, region: Region) -> None:
    """Make a cone a cylinder if that fits too. A cone has more ways to guess its axis."""
    if patch.kind == CONE and abs(patch.half_angle) < _SLIGHT_TAPER:
        cone = placement_of(patch)
        patch.kind, patch.half_angle = CYLINDER, 0.0
        if refine(patch, region, mesh.tolerance, 1) > mesh.tolerance:
            patch.kind = CONE
            restore(patch, cone)


@bare_kernel
def _estimate_about(patch: Patch, axis: Vector, region: Region) -> None:
    """Estimate a cylinder, cone or sphere whose axis has the given direction.

    Each has x² + y² = a·x + b·y + c + d·h + e·h² at the height h, which is linear in a to e.
    """
    across, along = perpendiculars(axis)
    start, is_sphere, is_cone = row(region.points, 0), patch.kind == SPHERE, patch.kind == CONE
    for index in range(region.counts[POINTS]):
        reach = minus(row(region.points, index), start)
        x, y, height = dot(reach, across), dot(reach, along), dot(reach, axis)
        rise, square = height * (patch.kind != CYLINDER), height * height
        value = x * x + y * y + square * is_sphere
        add_equation(
            region.system, (2 * x, 2 * y, 2 * rise, 1.0, square * is_cone, 0.0, 0.0, value), 1.0
        )
    x, y, height, constant, _, _, _ = solve(region.system)
    shift = add_scaled(add_scaled(times(across, x), along, y), axis, height * is_sphere)
    place(patch, add_scaled(start, shift, 1.0), axis)
    patch.radius = math.sqrt(max(constant + dot(shift, shift), 0.0))
    patch.tube_radius = patch.half_angle = 0.0


@bare_kernel
def _estimate_profile(patch: Patch, region: Region) -> None:
    """Estimate a cone's line or a torus's circle, in the half plane through the patch's axis."""
    axis, is_torus = axis_of(patch), patch.kind == TORUS
    origin = add_scaled(
        origin_of(patch), axis, dot(minus(row(region.points, 0), origin_of(patch)), axis)
    )
    start = length(minus(row(region.points, 0), origin))
    for index in range(region.counts[POINTS]):
        reach = minus(row(region.points, index), origin)
        height, out = dot(reach, axis), length(cross(reach, axis)) - start
        value = out * out + height * height if is_torus else out
        add_equation(region.system, (1.0, height, out * is_torus, 0.0, 0.0, 0.0, 0.0, value), 1.0)
    constant, slope, out, _, _, _, _ = solve(region.system)
    if is_torus:
        place(patch, add_scaled(origin, axis, slope / 2), axis)
        patch.radius, patch.half_angle = start + out / 2, 0.0
        patch.tube_radius = math.sqrt(max(constant + (slope * slope + out * out) / 4, 0.0))
    else:
        place(patch, origin, axis)
        patch.radius, patch.tube_radius, patch.half_angle = start + constant, 0.0, math.atan(slope)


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
        if kind == CONE and guess == _BY_NORMALS:
            direction = minus(direction, row(mesh.normals, seed))
        elif guess == _BY_RIMS:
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
        if other >= 0 and has_met(region, facet_at(mesh, other)):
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
        normal = row(mesh.normals, facet)
        moment = cross(minus(centre, start), normal)
        equation = (*normal, dot(moment, first), dot(moment, second), 0.0, 0.0, -dot(moment, fixed))
        add_equation(region.system, equation, weight * weight)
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
