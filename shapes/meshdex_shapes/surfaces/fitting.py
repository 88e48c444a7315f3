"""Moves a cylinder, cone, sphere or torus onto points that are near it, by Gauss-Newton steps."""

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import (
    Vector,
    add_scaled,
    cross,
    dot,
    length,
    minus,
    unit,
)
from meshdex_shapes.surfaces.faceted import row
from meshdex_shapes.surfaces.least_squares import add_equation, solve
from meshdex_shapes.surfaces.patches import (
    CONE,
    SPHERE,
    TORUS,
    Patch,
    axis_of,
    offset_from,
    origin_of,
)
from meshdex_shapes.surfaces.region import POINTS, Region

Placement = tuple[Vector, Vector, Vector]  # all that fitting changes in a patch
_MOST_STEPS, _POLISHING_STEPS = 12, 4


@bare_kernel
def place(patch: Patch, origin: Vector, axis: Vector) -> None:
    patch.origin[0], patch.origin[1], patch.origin[2] = origin
    patch.axis[0], patch.axis[1], patch.axis[2] = axis


@bare_kernel
def placement_of(patch: Patch) -> Placement:
    return origin_of(patch), axis_of(patch), (patch.radius, patch.tube_radius, patch.half_angle)


@bare_kernel
def restore(patch: Patch, placement: Placement) -> None:
    place(patch, placement[0], placement[1])
    patch.radius, patch.tube_radius, patch.half_angle = placement[2]


@bare_kernel
def perpendiculars(axis: Vector) -> tuple[Vector, Vector]:
    first = unit(cross(axis, (1.0, 0.0, 0.0) if abs(axis[0]) < 0.7 else (0.0, 1.0, 0.0)))
    return first, cross(axis, first)


@bare_kernel
def worst_distance(patch: Patch, region: Region, first: int) -> float:
    """Of the region's points, from the given one on."""
    worst = 0.0
    for index in range(first, region.counts[POINTS]):
        worst = max(worst, abs(offset_from(patch, row(region.points, index))[0]))
    return worst


@bare_kernel
def refine(patch: Patch, region: Region, tolerance: float, patience: int) -> float:
    """Move the surface towards the least squared distance. Returns the points' worst distance.

    On points that do fit, the steps converge fast, so it bears only `patience` that do not.
    """
    worst, setbacks = worst_distance(patch, region, 0), 0
    for _ in range(_MOST_STEPS):
        _gauss_newton_step(patch, region, 0.0)
        before, worst = worst, worst_distance(patch, region, 0)
        setbacks += worst > 0.5 * before
        if worst < 0.25 * tolerance or setbacks > (0 if worst <= tolerance else patience):
            break
    return worst


@bare_kernel
def polish(patch: Patch, region: Region, worst: float) -> None:
    """Fit with Cauchy's weights, so that where most points fit exactly, the rest hardly count."""
    scale = worst / 4
    for _ in range(_POLISHING_STEPS):
        scale = _gauss_newton_step(patch, region, 1 / max(scale, worst / 64))
        if scale > worst / 6:  # the points are all about as far off
            break


@bare_kernel
def _gauss_newton_step(patch: Patch, region: Region, per_scale: float) -> float:
    """The unknowns are three shifts, two tilts of the axis, the radius, and the angle or tube.

    Returns the points' mean distance before the step, with the same weights.
    """
    origin, axis = origin_of(patch), axis_of(patch)
    across, along = perpendiculars(axis)
    total = weights = 0.0
    has_centre, has_axis = patch.kind >= SPHERE, patch.kind != SPHERE
    for index in range(region.counts[POINTS]):
        reach = minus(row(region.points, index), origin)
        distance, normal = offset_from(patch, row(region.points, index))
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
        weight = 1 / (1 + (distance * per_scale) ** 2)
        add_equation(region.system, equation, weight)
        total, weights = total + weight * abs(distance), weights + weight
    x, y, height, tilt_across, tilt_along, radius, second = solve(region.system)
    origin = add_scaled(add_scaled(add_scaled(origin, across, x), along, y), axis, height)
    place(
        patch, origin, unit(add_scaled(add_scaled(axis, across, tilt_along), along, -tilt_across))
    )
    patch.radius += radius
    patch.half_angle += second * (patch.kind == CONE)
    patch.tube_radius += second * (patch.kind == TORUS)
    return total / weights
