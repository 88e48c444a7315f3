"""Measures the rounding of a mesh whose digits no longer show it, as after it has been turned.

Meshers divide a circle evenly, so the bends round a cylinder differ by rounding alone. Their second
differences then swing from sign to sign, which those of a smooth curve that is no circle do not.
"""

import numpy as np

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, cross, length, minus, unit
from meshdex_shapes.surfaces.faceted import (
    NONE,
    FacetedMesh,
    bend_at,
    bend_cosine,
    edge_at,
    item,
    point_at,
)
from meshdex_shapes.surfaces.seeds import ANY_WAY, longest_hinge, opposite_side
from meshdex_shapes.surfaces.tuning import HINGE_COSINE, TUNING

_WALKS, _STEPS = 96, 20
_LEAST_DIFFERENCES, _LEAST_WALKS = 7, 2


def measured_tolerance(mesh: FacetedMesh) -> float:
    """A tolerance that covers the roughness of the mesh's cylinders, or 0 if it has too few."""
    roughness = np.empty(_WALKS)
    count = _sample_roughness(mesh, np.empty(_STEPS), roughness)
    if count < _LEAST_WALKS:
        return 0.0
    return TUNING.tolerance_per_roughness * float(np.sort(roughness[:count])[(count - 1) // 2])


@bare_kernel
def _sample_roughness(mesh: FacetedMesh, differences: Floats, roughness: Floats) -> int:
    """Fill in the roughness of some walks that go round cylinders. Returns how many do."""
    count = 0
    for walk in range(_WALKS):
        rank = int((walk / _WALKS) ** 3 * len(mesh.largest_first))  # large facets tell the most
        filled = _walk_from(mesh, item(mesh.largest_first, rank), differences)
        if filled >= _LEAST_DIFFERENCES:
            roughness[count] = _median_swing(differences[:filled])
            count += 1
    return count


@bare_kernel
def _walk_from(mesh: FacetedMesh, facet: int, differences: Floats) -> int:
    """Walk straight on from a facet while the hinges are parallel and bend alike.

    Fills in the bends' second differences, times the facets' width, and returns their count.
    """
    side = last_side = longest_hinge(mesh, facet, ANY_WAY)
    hinges, last, before_last = 0, 0.0, 0.0
    for step in range(_STEPS):
        if side == NONE or bend_cosine(mesh, side) < HINGE_COSINE:
            break
        bend = bend_at(mesh, side)
        if bend > last / 4:  # or else rounding has only creased a facet
            along = unit(edge_at(mesh, last_side))
            width = length(cross(minus(point_at(mesh, side), point_at(mesh, last_side)), along))
            is_parallel = length(cross(edge_at(mesh, side), along)) < TUNING.rough_slant * width
            if is_parallel and abs(bend - last) < TUNING.rough_bend * bend:
                hinges += 1
            elif step < 2:  # the walk may have begun on such a crease
                hinges = 1
            else:
                break
            differences[max(hinges - 3, 0)] = width * (bend - 2 * last + before_last)
            last_side, last, before_last = side, bend, last
        side = opposite_side(mesh, item(mesh.across, side))
    return hinges - 2


@bare_kernel
def _median_swing(differences: Floats) -> float:
    """The median size of numbers that swing from sign to sign, or 0 if they do not."""
    median, agreement = 0.0, 0.0
    for index, own in enumerate(differences):
        agreement += own * differences[index - 1] * (index > 0)
        smaller = 0
        for other in differences:
            smaller += abs(other) < abs(own)
        if 2 * smaller < len(differences):
            median = max(median, abs(own))
    return median if agreement < 0 else 0.0
