"""Tells a surface that the vertices prove from one that so few of them would fit by chance."""

import math

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, add_scaled, dot, length, minus, unit
from meshdex_shapes.surfaces.faceted import FacetedMesh, put_row, row
from meshdex_shapes.surfaces.matching import near_miss
from meshdex_shapes.surfaces.patches import SPHERE, TORUS, Patch, axis_of, origin_of
from meshdex_shapes.surfaces.region import VERTICES, Region
from meshdex_shapes.surfaces.tuning import TUNING

_ENOUGH_PLACES = 5  # any three lie on a circle


@bare_kernel
def is_evident(mesh: FacetedMesh, patch: Patch, region: Region) -> bool:
    """Tell whether the vertices stand at enough places round the axis, and round a torus's tube."""
    if patch.kind == SPHERE:
        return region.counts[VERTICES] >= TUNING.seed_points
    for round_the_tube in range(1 + (patch.kind == TORUS)):
        count = _distinct_places(mesh, patch, region, round_the_tube == 1)
        if count < _ENOUGH_PLACES and not (count == 4 and _has_even_gentle_steps(region.points)):
            return False
    return True


@bare_kernel
def _distinct_places(mesh: FacetedMesh, patch: Patch, region: Region, round_the_tube: bool) -> int:
    """Fill the region's points with the first few directions of its vertices, and count them."""
    origin, axis, count = origin_of(patch), axis_of(patch), 0
    for vertex in region.vertices[: region.counts[VERTICES]]:
        reach = minus(row(mesh.vertices, vertex), origin)
        spoke = add_scaled(reach, axis, -dot(reach, axis))
        if round_the_tube:
            spoke = (length(spoke) - patch.radius, dot(reach, axis), 0.0)
        blur = near_miss(mesh) / max(length(spoke), 1e-150)
        is_new = blur < 1
        for known in range(count):
            is_new &= length(minus(row(region.points, known), unit(spoke))) > blur
        if is_new:
            put_row(region.points, count, unit(spoke))
            count += 1
            if count == _ENOUGH_PLACES:
                break
    return count


@bare_kernel
def _has_even_gentle_steps(places: Floats) -> bool:
    """Four places on a circle prove little: those of a flat between two like bevels lie on one."""
    least, even = 2.0, 0
    for first in range(4):
        for second in range(first):
            least = min(least, length(minus(row(places, first), row(places, second))))
    for first in range(4):
        for second in range(first):
            chord = length(minus(row(places, first), row(places, second)))
            even += chord < TUNING.even_steps * least
    return even == 3 and least < 2 * math.sin(TUNING.gentle_step / 2)
