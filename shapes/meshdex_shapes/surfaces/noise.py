"""Measures the rounding of a mesh whose digits no longer show it, as after it has been turned.

Meshers divide a circle evenly, so the bends round a cylinder differ by rounding alone. Their second
differences are used, which a smooth curve that is no circle hardly raises.
"""

import math

import numpy as np

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, cross, length, minus, unit
from meshdex_shapes.surfaces.faceted import (
    NONE,
    FacetedMesh,
    bend_cosine,
    edge_at,
    item,
    point_at,
    row,
    triangle_of,
)
from meshdex_shapes.surfaces.seeds import ANY_WAY, longest_hinge, opposite_side
from meshdex_shapes.surfaces.tuning import HINGE_COSINE, TUNING

_WALKS, _STEPS = 96, 14
_LEAST_HINGES, _LEAST_WALKS = 6, 2


def measured_tolerance(mesh: FacetedMesh) -> float:
    """A tolerance that covers the roughness of the mesh's cylinders, or 0 if it has too few."""
    roughness = np.empty(_WALKS)
    count = _sample_roughness(mesh, roughness)
    if count < _LEAST_WALKS:
        return 0.0
    quartile, median = np.sort(roughness[:count])[[count // 4, count // 2]].tolist()
    # Rounding makes all cylinders rough. If some are exact, the others are no cylinders.
    return TUNING.tolerance_per_roughness * (median if median < 10 * quartile else quartile)


@bare_kernel
def _sample_roughness(mesh: FacetedMesh, roughness: Floats) -> int:
    """Fill in the roughness of some walks that go round cylinders. Returns how many do."""
    count = 0
    for walk in range(_WALKS):
        rank = int((walk / _WALKS) ** 3 * len(mesh.largest_first))  # large facets tell the most
        roughness[count] = _roughness_from(mesh, item(mesh.largest_first, rank))
        count += roughness[count] >= 0
    return count


@bare_kernel
def _roughness_from(mesh: FacetedMesh, facet: int) -> float:
    """Walk straight on from a facet while the hinges are parallel and bend alike.

    Returns the root mean square of the bends' second differences, times the facets' width. That is
    -1 if the walk soon ends.
    """
    side = last_side = longest_hinge(mesh, facet, ANY_WAY)
    hinges, last, before_last, squares = 0, 0.0, 0.0, 0.0
    for step in range(_STEPS):
        if side == NONE or bend_cosine(mesh, side) < HINGE_COSINE:
            break
        entry = item(mesh.across, side)
        normals = row(mesh.normals, triangle_of(side)), row(mesh.normals, triangle_of(entry))
        bend = length(minus(normals[0], normals[1]))
        if bend > last / 4:  # or else rounding has only creased a facet
            along = unit(edge_at(mesh, last_side))
            width = length(cross(minus(point_at(mesh, side), point_at(mesh, last_side)), along))
            is_parallel = length(cross(edge_at(mesh, side), along)) < 0.05 * width
            if is_parallel and abs(bend - last) < 0.3 * bend:
                hinges += 1
            elif step < 2:  # the walk may have begun on such a crease
                hinges = 1
            else:
                break
            squares += (hinges > 2) * (width * (bend - 2 * last + before_last)) ** 2
            last_side, last, before_last = side, bend, last
        side = opposite_side(mesh, entry)
    return math.sqrt(squares / (hinges - 2)) if hinges >= _LEAST_HINGES else -1.0
