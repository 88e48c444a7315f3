"""Finds the cylinders, cones, spheres and tori: seeds each free facet, grows it, and judges it."""

import math

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, add_scaled, dot, length, minus, times, unit
from meshdex_shapes.surfaces.backoff import Backoff, is_passed_over, new_backoff, note_failure
from meshdex_shapes.surfaces.estimates import fit_seed
from meshdex_shapes.surfaces.faceted import (
    NONE,
    FacetedMesh,
    Ints,
    edge_at,
    item,
    put_row,
    row,
)
from meshdex_shapes.surfaces.fitting import place
from meshdex_shapes.surfaces.growing import grow
from meshdex_shapes.surfaces.patches import (
    CONE,
    CYLINDER,
    PATCH,
    SPHERE,
    TORUS,
    Patch,
    axis_of,
    origin_of,
)
from meshdex_shapes.surfaces.region import FACETS, VERTICES, Region, new_region
from meshdex_shapes.surfaces.seeds import (
    ANY_WAY,
    LIKELY,
    REGULAR,
    UNLIKELY,
    gather_disc,
    gather_strip,
    longest_hinge,
    promise_of,
)
from meshdex_shapes.surfaces.tuning import TUNING

_DISC = 4  # the attempt after long and short strips, each in two directions


def find_curved(
    mesh: FacetedMesh, tolerance: float, walls_only: bool
) -> tuple[Ints, NDArray[np.void]]:
    """Each facet's patch, or 0, and the patches. Some have lost all their facets to later ones."""
    labels = np.zeros(len(mesh.areas), np.int32)
    patches = np.zeros(len(mesh.largest_first) // 3 + 2, PATCH)
    region, count = new_region(mesh), 1
    for is_thorough in (False,) if walls_only else (False, True):
        backoff = new_backoff(mesh, TUNING.pause_growth[is_thorough])
        count = _sweep(mesh, labels, patches, count, region, backoff, is_thorough, tolerance)
    return labels, patches[:count]


@bare_kernel
def _sweep(
    mesh: FacetedMesh,
    labels: Ints,
    patches: NDArray[np.void],
    count: int,
    region: Region,
    backoff: Backoff,
    is_thorough: bool,
    tolerance: float,
) -> int:
    """Try the free facets that look like a cylinder's, or all. Returns the new count of patches."""
    for seed in mesh.largest_first:
        promise = NONE if item(labels, seed) else promise_of(mesh, seed, tolerance)
        if promise < (UNLIKELY if is_thorough else LIKELY):
            continue
        if (promise == REGULAR and not is_thorough) or not is_passed_over(backoff, seed):
            count = _try_seed(mesh, labels, patches, count, region, seed, is_thorough, tolerance)
            if not labels[seed] and (is_thorough or promise != REGULAR):
                note_failure(mesh, labels, backoff, seed, region.waiting)
    return count


@bare_kernel
def _try_seed(
    mesh: FacetedMesh,
    labels: Ints,
    patches: NDArray[np.void],
    count: int,
    region: Region,
    seed: int,
    is_thorough: bool,
    tolerance: float,
) -> int:
    """Try the strips through a facet, and the disc around it. Returns the new count of patches."""
    hinge = longest_hinge(mesh, seed, ANY_WAY)
    other_hinge = longest_hinge(mesh, seed, unit(edge_at(mesh, hinge)))
    for attempt in range(_DISC + 1):
        if attempt < _DISC:
            start, kinds = (
                other_hinge if attempt % 2 else hinge,
                (CYLINDER, CONE if is_thorough else CYLINDER),
            )
            is_seed = (
                not labels[seed]
                and start != NONE
                and gather_strip(mesh, labels, region, start, attempt >= 2)
            )
        else:
            # One ring of a sphere or torus is a cone, so a strip that fits is not the last word.
            kinds = (max(patches[labels[seed]].kind + 1, CYLINDER), TORUS)
            is_seed = (
                (is_thorough or labels[seed] != 0)
                and gather_disc(mesh, region, seed)
                and not _is_one_patch(labels, region)
            )
        if (
            is_seed
            and count < len(patches)
            and fit_seed(mesh, region, patches[count], kinds, tolerance)
            and grow(mesh, labels, patches, count, region, tolerance)
        ):
            count += _claim(mesh, labels, patches, count, region, tolerance)
    return count


@bare_kernel
def _is_one_patch(labels: Ints, region: Region) -> bool:
    label = item(labels, item(region.facets, 0))
    for index in range(region.counts[FACETS]):
        if item(labels, item(region.facets, index)) != label:
            return False
    return label != 0


@bare_kernel
def _claim(
    mesh: FacetedMesh,
    labels: Ints,
    patches: NDArray[np.void],
    number: int,
    region: Region,
    tolerance: float,
) -> bool:
    """Give a grown patch its facets, if it is evident. Of two patches, the larger gets a facet."""
    patch, won = patches[number], 0.0
    for index in range(region.counts[FACETS]):
        facet = item(region.facets, index)
        won += mesh.facet_areas[facet] * (patches[labels[facet]].area < 0.99 * patch.area)
    if won < 0.5 * patch.area or not _is_evident(mesh, patch, region, tolerance):
        return False
    for index in range(region.counts[FACETS]):
        facet = item(region.facets, index)
        rival = patches[labels[facet]]
        if rival.area < 0.99 * patch.area:
            rival.area -= mesh.facet_areas[facet] * (labels[facet] != 0)
            labels[facet] = number
    patch.area = won
    if patch.half_angle < 0:
        place(patch, origin_of(patch), times(axis_of(patch), -1.0))
        patch.half_angle = -patch.half_angle
    return True


@bare_kernel
def _is_evident(mesh: FacetedMesh, patch: Patch, region: Region, tolerance: float) -> bool:
    """Tell whether the vertices stand at enough places on each of the surface's circles."""
    if patch.kind == SPHERE:
        return True
    origin, axis = origin_of(patch), axis_of(patch)
    for circle in range(1 + (patch.kind == TORUS)):
        places = 0
        for index in range(region.counts[VERTICES]):
            reach = minus(row(mesh.vertices, item(region.vertices, index)), origin)
            spoke = add_scaled(reach, axis, -dot(reach, axis))
            if circle == 1:
                spoke = (length(spoke) - patch.radius, dot(reach, axis), 0.0)
            blur = TUNING.near_miss * tolerance / max(length(spoke), 1e-150)
            is_new = True
            for known in range(places):
                is_new &= length(minus(row(region.points, known), unit(spoke))) > blur
            if is_new and blur < 1:
                put_row(region.points, places, unit(spoke))
                places += 1
                if places == 5:
                    break
        if places < 4 or (places == 4 and not _has_equal_gentle_steps(region.points)):
            return False
    return True


@bare_kernel
def _has_equal_gentle_steps(places: Floats) -> bool:
    """Four places on a circle prove little: those of a flat between two like bevels lie on one."""
    least, equal = 2.0, 0
    for counting in range(2):
        for first in range(4):
            for second in range(first):
                chord = length(minus(row(places, first), row(places, second)))
                least = min(least, chord)
                equal += counting and chord < 1.05 * least
    return equal == 3 and least < 2 * math.sin(TUNING.gentle_step / 2)
