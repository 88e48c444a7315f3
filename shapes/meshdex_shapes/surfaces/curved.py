"""Finds the cylinders, cones, spheres and tori: seeds each free facet, grows it, and judges it."""

import math

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, add_scaled, dot, length, minus, times, unit
from meshdex_shapes.surfaces.faceted import NONE, FacetedMesh, Ints, edge_at, item, put_row, row
from meshdex_shapes.surfaces.fitting import NO_FIT, place
from meshdex_shapes.surfaces.growing import grow
from meshdex_shapes.surfaces.least_squares import SYSTEM_SHAPE
from meshdex_shapes.surfaces.patches import (
    CONE,
    PATCH,
    SPHERE,
    TORUS,
    Patch,
    axis_of,
    origin_of,
)
from meshdex_shapes.surfaces.seeds import (
    FACETS,
    MOST_POINTS,
    VERTICES,
    Region,
    fit_seed,
    gather_disc,
    gather_strip,
    longest_hinge,
)
from meshdex_shapes.surfaces.tuning import TUNING

_STRIPS = 4  # long and short ones, each in two directions


def find_curved(mesh: FacetedMesh, tolerance: float) -> tuple[Ints, NDArray[np.void]]:
    """Each facet's patch, or 0, and the patches. Some have lost all their facets to later ones."""
    triangles, facets = len(mesh.areas), len(mesh.largest_first)
    labels, patches = np.zeros(triangles, np.int32), np.zeros(facets // 3 + 2, PATCH)
    region = new_region(mesh)
    count = _find(
        mesh,
        labels,
        patches,
        region,
        np.empty(facets, np.int32),
        np.zeros(triangles, np.bool_),
        tolerance,
    )
    return labels, patches[:count]


def new_region(mesh: FacetedMesh) -> Region:
    return Region(
        counts=np.zeros(3, np.int32),
        facets=np.empty(len(mesh.largest_first), np.int32),
        vertices=np.empty(len(mesh.vertices), np.int32),
        facet_visits=np.zeros(len(mesh.areas), np.int32),
        vertex_visits=np.zeros(len(mesh.vertices), np.int32),
        points=np.empty((MOST_POINTS, 3)),
        system=np.zeros(SYSTEM_SHAPE),
    )


@bare_kernel
def _find(
    mesh: FacetedMesh,
    labels: Ints,
    patches: NDArray[np.void],
    region: Region,
    waiting: Ints,
    is_tried: NDArray[np.bool_],
    tolerance: float,
) -> int:
    """Fill `labels` and `patches`. Returns how many patches there are, with the free-form one."""
    count = 1
    for place_ in range(len(mesh.largest_first)):
        seed = item(mesh.largest_first, place_)
        if labels[seed] or is_tried[seed]:
            continue
        hinge = longest_hinge(mesh, seed, (0.0, 0.0, 0.0))
        if hinge == NONE:
            continue
        other_hinge = longest_hinge(mesh, seed, unit(edge_at(mesh, hinge)))
        for attempt in range(_STRIPS + 1):
            if count == len(patches):
                return count
            if attempt < _STRIPS:
                start = other_hinge if attempt % 2 else hinge
                if (
                    labels[seed]
                    or start == NONE
                    or not gather_strip(mesh, labels, region, start, attempt >= 2)
                ):
                    continue
            # One ring of a sphere or torus is a cone, so a strip that fits is not the last word.
            elif not gather_disc(mesh, region, seed) or _is_one_patch(labels, region):
                continue
            patch = patches[count]
            last_kind = CONE if attempt < _STRIPS else TORUS
            if fit_seed(mesh, region, patch, last_kind, tolerance) == NO_FIT:
                continue
            if grow(mesh, labels, patches, count, region, waiting, tolerance):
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
        return region.counts[VERTICES] >= TUNING.disc_points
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
