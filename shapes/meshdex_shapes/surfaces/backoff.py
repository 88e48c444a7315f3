"""Passes over seeds where many have failed, since each costs as much as hundreds of facets.

Failures are counted for each smooth area of the mesh. So a figurine has a few dozen seeds tried,
and a hole in it, which sharp edges set apart, is tried as if it were alone.
"""

from typing import NamedTuple

import numpy as np

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.surfaces.faceted import NONE, FacetedMesh, Ints, bend_cosine, facet_at, item
from meshdex_shapes.surfaces.tuning import GENTLE_COSINE, TUNING


class Backoff(NamedTuple):
    """A smooth area is found when a seed first fails in it, and goes by that seed's number.

    Attributes:
        area_of: (m,) each facet's area, or `NONE`.
        pauses: (m,) for each area, how many seeds were to be passed over at its last failure.
        left: (m,) how many of those are left.
        growth: the factor by which each failure lengthens the pause.
    """

    area_of: Ints
    pauses: Floats
    left: Floats
    growth: float


def new_backoff(mesh: FacetedMesh, growth: float) -> Backoff:
    count = len(mesh.areas)
    return Backoff(np.full(count, NONE, np.int32), np.empty(count), np.empty(count), growth)


@bare_kernel
def is_passed_over(backoff: Backoff, seed: int) -> bool:
    area = item(backoff.area_of, seed)
    if area == NONE:
        return False
    backoff.left[area] -= 1
    return backoff.left[area] >= 0


@bare_kernel
def note_failure(mesh: FacetedMesh, labels: Ints, backoff: Backoff, seed: int, queue: Ints) -> None:
    if item(backoff.area_of, seed) == NONE:
        _mark_area(mesh, labels, backoff.area_of, seed, queue)
        backoff.pauses[seed] = 0.5
    area = item(backoff.area_of, seed)
    backoff.pauses[area] *= backoff.growth
    backoff.left[area] = backoff.pauses[area]


@bare_kernel
def _mark_area(mesh: FacetedMesh, labels: Ints, area_of: Ints, seed: int, queue: Ints) -> None:
    """Mark the free facets that gentle bends join to the seed. A much larger facet parts them."""
    area_of[seed], queue[0], done, count = seed, seed, 0, 1
    while done < count:
        facet = item(queue, done)
        done += 1
        largest, side = TUNING.like_width**2 * mesh.facet_areas[facet], item(mesh.first_side, facet)
        while side != NONE:
            if bend_cosine(mesh, side) > GENTLE_COSINE:
                other = facet_at(mesh, item(mesh.across, side))
                is_free = item(area_of, other) == NONE and not item(labels, other)
                if is_free and mesh.facet_areas[other] < largest:
                    area_of[other], queue[count] = seed, other
                    count += 1
            side = item(mesh.next_side, side)
