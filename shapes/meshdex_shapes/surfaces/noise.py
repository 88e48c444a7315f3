"""Measures the rounding of a mesh whose digits no longer show it, as after it has been turned.

Meshers divide a circle evenly, so the bends round a cylinder differ by rounding alone. Their second
differences are used, which a smooth curve that is no circle hardly raises.
"""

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

_WALKS, _STEPS = 48, 14
_LEAST_SAMPLES = 24


def measured_tolerance(mesh: FacetedMesh) -> float:
    """A tolerance that covers the roughness of the mesh's cylinders, or 0 if it has too few."""
    samples = np.empty(_WALKS * _STEPS)
    count = _sample_roughness(mesh, samples)
    if count < _LEAST_SAMPLES:
        return 0.0
    quartile, median = np.sort(samples[:count])[[count // 4, count // 2]].tolist()
    # Of noise, the quartile is half the median. Far less means that some cylinders are exact.
    return TUNING.tolerance_per_roughness * (median if median < 5 * quartile else quartile)


@bare_kernel
def _sample_roughness(mesh: FacetedMesh, samples: Floats) -> int:
    """Walk straight on from some facets, for as long as the hinges are parallel and bend alike."""
    count = 0
    for walk in range(_WALKS):
        facet = item(mesh.largest_first, walk * len(mesh.largest_first) // _WALKS)
        side = last_side = longest_hinge(mesh, facet, ANY_WAY)
        run, last, before_last = 0, 0.0, 0.0
        for _ in range(_STEPS):
            if side == NONE or bend_cosine(mesh, side) < HINGE_COSINE:
                break
            entry = item(mesh.across, side)
            normals = row(mesh.normals, triangle_of(side)), row(mesh.normals, triangle_of(entry))
            bend = length(minus(normals[0], normals[1]))
            if bend > last / 2:  # or else rounding has only creased a facet
                along = unit(edge_at(mesh, last_side))
                width = length(cross(minus(point_at(mesh, side), point_at(mesh, last_side)), along))
                is_parallel = length(cross(edge_at(mesh, side), along)) < 0.05 * width
                if run > 1 and not (is_parallel and abs(bend - last) < 0.3 * bend):
                    break
                run = run + 1 if is_parallel and abs(bend - last) < 0.3 * bend else 1
                if run > 3:
                    samples[count] = width * abs(bend - 2 * last + before_last)
                    count += 1
                last_side, last, before_last = side, bend, last
            side = opposite_side(mesh, entry)
    return count
