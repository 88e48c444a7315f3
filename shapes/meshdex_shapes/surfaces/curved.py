"""Finds the cylinders, cones, spheres and tori: seeds a free facet, grows it, and judges it."""

import numpy as np

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import times, unit
from meshdex_shapes.surfaces.backoff import Backoff, is_passed_over, new_backoff, note_failure
from meshdex_shapes.surfaces.estimates import fit_seed
from meshdex_shapes.surfaces.evidence import is_evident
from meshdex_shapes.surfaces.faceted import NONE, FacetedMesh, edge_at, is_triangle, item
from meshdex_shapes.surfaces.fitting import place
from meshdex_shapes.surfaces.growing import grow
from meshdex_shapes.surfaces.patches import CONE, CYLINDER, PATCH, TORUS, Patch, axis_of, origin_of
from meshdex_shapes.surfaces.region import FACETS, Found, Region, new_region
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

_STRIPS = 4  # long and short ones, each in two directions
_TIE = 0.99  # patches whose areas are closer than this hold the same facets


def find_curved(mesh: FacetedMesh, walls_only: bool) -> Found:
    """One sweep finds the cylinders that look it, and a thorough one finds all the rest."""
    patches = np.zeros(len(mesh.largest_first) // 3 + 2, PATCH)
    found = Found(np.zeros(len(mesh.areas), np.int32), patches, np.ones(1, np.int32))
    region = new_region(mesh)
    for is_thorough in (False,) if walls_only else (False, True):
        _sweep(
            mesh, found, region, new_backoff(mesh, TUNING.pause_growth[is_thorough]), is_thorough
        )
    return found


@bare_kernel
def _sweep(
    mesh: FacetedMesh, found: Found, region: Region, backoff: Backoff, is_thorough: bool
) -> None:
    for seed in mesh.largest_first:
        promise = NONE if item(found.labels, seed) else promise_of(mesh, seed)
        if promise < (UNLIKELY if is_thorough else LIKELY):
            continue
        is_always_tried = promise == REGULAR and not is_thorough
        if is_always_tried or not is_passed_over(backoff, seed):
            is_useful = _try_seed(mesh, found, region, seed, is_thorough)
            if not is_useful and not is_always_tried:
                note_failure(mesh, found.labels, backoff, seed, region.waiting)


@bare_kernel
def _try_seed(
    mesh: FacetedMesh, found: Found, region: Region, seed: int, is_thorough: bool
) -> bool:
    """Try the strips through a facet, and the disc around it. Tells whether that was of use.

    It was not if nothing fits, or only one band of a smooth grid that is no sphere or torus.
    """
    hinge = longest_hinge(mesh, seed, ANY_WAY)
    if hinge == NONE:
        return False
    hinges = hinge, longest_hinge(mesh, seed, unit(edge_at(mesh, hinge)))
    kinds = CYLINDER, CONE if is_thorough else CYLINDER
    for strip in range(_STRIPS if is_thorough or not is_triangle(mesh, seed) else 1):
        start, is_short = hinges[strip % 2], strip >= 2
        is_free = start != NONE and not found.labels[seed]
        if is_free and gather_strip(mesh, found.labels, region, start, is_short):
            _try_region(mesh, found, region, kinds)
    # One band of a sphere or torus is a cylinder or cone, so a strip that fits may yet be outdone.
    label = item(found.labels, seed)
    if label or is_thorough:
        kinds = max(found.patches[label].kind + 1, CYLINDER), TORUS
    elif not is_triangle(mesh, seed):
        return False
    if not gather_disc(mesh, region, seed) or _is_all(found, region, label):
        return label != 0
    _try_region(mesh, found, region, kinds)
    return found.labels[seed] != label


@bare_kernel
def _is_all(found: Found, region: Region, label: int) -> bool:
    """Tell whether the region lies within the given curved patch."""
    for index in range(region.counts[FACETS]):
        if item(found.labels, item(region.facets, index)) != label:
            return False
    return label != 0


@bare_kernel
def _try_region(mesh: FacetedMesh, found: Found, region: Region, kinds: tuple[int, int]) -> None:
    """Fit a seed with one of the kinds from the first to the last, grow it, and keep it if good."""
    if found.filled[0] < len(found.patches):
        patch = found.patches[found.filled[0]]
        is_grown = fit_seed(mesh, region, patch, kinds) and grow(mesh, found, patch, region)
        if is_grown and is_evident(mesh, patch, region):
            _claim(mesh, found, patch, region)


@bare_kernel
def _claim(mesh: FacetedMesh, found: Found, patch: Patch, region: Region) -> None:
    """Give a patch the facets that no larger one has, if those are most of it."""
    won = 0.0
    for facet in region.facets[: region.counts[FACETS]]:
        won += mesh.facet_areas[facet] * (
            found.patches[found.labels[facet]].area < _TIE * patch.area
        )
    if won < patch.area / 2:
        return
    for facet in region.facets[: region.counts[FACETS]]:
        rival = found.patches[found.labels[facet]]
        if rival.area < _TIE * patch.area:
            rival.area -= mesh.facet_areas[facet] * (found.labels[facet] != 0)
            found.labels[facet] = found.filled[0]
    found.filled[0] += 1
    patch.area = won
    if patch.half_angle < 0:
        place(patch, origin_of(patch), times(axis_of(patch), -1.0))
        patch.half_angle = -patch.half_angle
