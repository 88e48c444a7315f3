"""Fits a cylinder, cone, sphere or torus to points: a direct estimate, and Gauss-Newton steps."""

import math

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Floats,
    Vector,
    add_scaled,
    cross,
    dot,
    length,
    minus,
    times,
    unit,
)
from meshdex_shapes.surfaces.faceted import row
from meshdex_shapes.surfaces.least_squares import add_equation, solve
from meshdex_shapes.surfaces.patches import (
    CONE,
    CYLINDER,
    SPHERE,
    TORUS,
    Patch,
    axis_of,
    offset_from,
    origin_of,
)

NO_FIT = 1e300
_MOST_STEPS = 12


@bare_kernel
def place(patch: Patch, origin: Vector, axis: Vector) -> None:
    patch.origin[0], patch.origin[1], patch.origin[2] = origin
    patch.axis[0], patch.axis[1], patch.axis[2] = axis


@bare_kernel
def perpendiculars(axis: Vector) -> tuple[Vector, Vector]:
    first = unit(cross(axis, (1.0, 0.0, 0.0) if abs(axis[0]) < 0.7 else (0.0, 1.0, 0.0)))
    return first, cross(axis, first)


@bare_kernel
def estimate_about(patch: Patch, axis: Vector, points: Floats, count: int, system: Floats) -> None:
    """Estimate a cylinder, cone or sphere whose axis has the given direction.

    Each has x² + y² = a·x + b·y + c + d·h + e·h² at the height h, which is linear in a to e.
    """
    across, along = perpendiculars(axis)
    start, is_sphere, is_cone = row(points, 0), patch.kind == SPHERE, patch.kind == CONE
    for index in range(count):
        reach = minus(row(points, index), start)
        x, y, height = dot(reach, across), dot(reach, along), dot(reach, axis)
        rise, square = height * (patch.kind != CYLINDER), height * height
        value = x * x + y * y + square * is_sphere
        add_equation(system, (2 * x, 2 * y, 2 * rise, 1.0, square * is_cone, 0.0, 0.0, value))
    x, y, height, constant, _, _, _ = solve(system)
    shift = add_scaled(add_scaled(times(across, x), along, y), axis, height * is_sphere)
    place(patch, add_scaled(start, shift, 1.0), axis)
    patch.radius = math.sqrt(max(constant + dot(shift, shift), 0.0))
    patch.tube_radius = patch.half_angle = 0.0
    if is_cone:
        estimate_profile(patch, points, count, system)


@bare_kernel
def estimate_profile(patch: Patch, points: Floats, count: int, system: Floats) -> None:
    """Estimate a cone's line or a torus's circle, in the half plane through the patch's axis."""
    axis, is_torus = axis_of(patch), patch.kind == TORUS
    origin = add_scaled(origin_of(patch), axis, dot(minus(row(points, 0), origin_of(patch)), axis))
    start = length(minus(row(points, 0), origin))
    for index in range(count):
        reach = minus(row(points, index), origin)
        height, out = dot(reach, axis), length(cross(reach, axis)) - start
        value = out * out + height * height if is_torus else out
        add_equation(system, (1.0, height, out * is_torus, 0.0, 0.0, 0.0, 0.0, value))
    constant, slope, out, _, _, _, _ = solve(system)
    if is_torus:
        place(patch, add_scaled(origin, axis, slope / 2), axis)
        patch.radius, patch.half_angle = start + out / 2, 0.0
        patch.tube_radius = math.sqrt(max(constant + (slope * slope + out * out) / 4, 0.0))
    else:
        place(patch, origin, axis)
        patch.radius, patch.tube_radius, patch.half_angle = start + constant, 0.0, math.atan(slope)


@bare_kernel
def worst_distance(patch: Patch, points: Floats, count: int) -> float:
    worst = 0.0
    for index in range(count):
        worst = max(worst, abs(offset_from(patch, row(points, index))[0]))
    return worst


@bare_kernel
def refine(patch: Patch, points: Floats, count: int, system: Floats, tolerance: float) -> float:
    """Move the surface towards the least squared distance. Returns the points' worst distance.

    On points that do fit, the steps converge fast, so it gives up as soon as they do not.
    """
    worst, setbacks = worst_distance(patch, points, count), 0
    for _ in range(_MOST_STEPS):
        _gauss_newton_step(patch, points, count, system)
        before, worst = worst, worst_distance(patch, points, count)
        setbacks += worst > 0.5 * before
        if worst < 0.25 * tolerance or setbacks > (0 if worst <= tolerance else 1):
            break
    return worst


@bare_kernel
def _gauss_newton_step(patch: Patch, points: Floats, count: int, system: Floats) -> None:
    """The unknowns are three shifts, two tilts of the axis, the radius, and the angle or tube."""
    origin, axis = origin_of(patch), axis_of(patch)
    across, along = perpendiculars(axis)
    has_centre, has_axis = patch.kind >= SPHERE, patch.kind != SPHERE
    for index in range(count):
        reach = minus(row(points, index), origin)
        distance, normal = offset_from(patch, row(points, index))
        moment, upward = cross(reach, normal), dot(normal, axis)
        spoke = add_scaled(reach, axis, -dot(reach, axis))
        outward = dot(normal, unit(spoke)) if has_axis else 1.0
        second = 1.0 * (patch.kind == TORUS)
        if patch.kind == CONE:
            second = dot(reach, axis) * outward - (length(spoke) - patch.radius) * upward
        equation = (
            dot(normal, across),
            dot(normal, along),
            upward * has_centre,
            dot(moment, across) * has_axis,
            dot(moment, along) * has_axis,
            outward,
            second,
            distance,
        )
        add_equation(system, equation)
    x, y, height, tilt_across, tilt_along, radius, second = solve(system)
    origin = add_scaled(add_scaled(add_scaled(origin, across, x), along, y), axis, height)
    place(
        patch, origin, unit(add_scaled(add_scaled(axis, across, tilt_along), along, -tilt_across))
    )
    patch.radius += radius
    patch.half_angle += second * (patch.kind == CONE)
    patch.tube_radius += second * (patch.kind == TORUS)
