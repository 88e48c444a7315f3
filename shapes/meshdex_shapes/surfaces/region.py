"""The state of the search: the patches found so far, and the seed or the patch in hand."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector
from meshdex_shapes.surfaces.faceted import FacetedMesh, Ints, facet_at, item, put_row
from meshdex_shapes.surfaces.least_squares import SYSTEM_SHAPE
from meshdex_shapes.surfaces.tuning import TUNING

MOST_POINTS = 2 * TUNING.most_points
VISIT, FACETS, VERTICES, WAITING, POINTS = range(5)  # the cells of `Region.counts`


class Found(NamedTuple):
    """The curved patches so far. Patch 0 stands for none, and some lose all their facets again.

    Attributes:
        labels: (m,) each facet's patch.
        patches: records of `PATCH`, with room for more.
        filled: (1,) how many of those there are.
    """

    labels: Ints
    patches: NDArray[np.void]
    filled: Ints


class Region(NamedTuple):
    """One region is used over and over, so that the search allocates nothing.

    Attributes:
        counts: the number of this visit, and how much of each list is filled.
        facet_visits, vertex_visits: the last visit that met each, so that none need be cleared.
        waiting: for each facet that a growing patch has met and not taken, the side it came by.
        points: (MOST_POINTS, 3) those that the surface is being fitted to.
        system: room for `least_squares`.
    """

    counts: Ints
    facets: Ints
    vertices: Ints
    facet_visits: Ints
    vertex_visits: Ints
    waiting: Ints
    points: Floats
    system: Floats


def new_region(mesh: FacetedMesh) -> Region:
    return Region(
        counts=np.zeros(POINTS + 1, np.int32),
        facets=np.empty(len(mesh.largest_first), np.int32),
        vertices=np.empty(len(mesh.vertices), np.int32),
        facet_visits=np.zeros(len(mesh.areas), np.int32),
        vertex_visits=np.zeros(len(mesh.vertices), np.int32),
        waiting=np.empty(len(mesh.largest_first), np.int32),
        points=np.empty((MOST_POINTS, 3)),
        system=np.zeros(SYSTEM_SHAPE),
    )


@bare_kernel
def clear(region: Region) -> None:
    region.counts[VISIT] += 1
    for cell in (FACETS, VERTICES, WAITING, POINTS):
        region.counts[cell] = 0


@bare_kernel
def has_met(region: Region, facet: int) -> bool:
    return item(region.facet_visits, facet) == region.counts[VISIT]


@bare_kernel
def _meet(region: Region, facet: int) -> None:
    region.facet_visits[np.uint32(facet)] = region.counts[VISIT]


@bare_kernel
def add_facet(region: Region, facet: int) -> None:
    _meet(region, facet)
    region.facets[np.uint32(region.counts[FACETS])] = facet
    region.counts[FACETS] += 1


@bare_kernel
def has_vertex(region: Region, vertex: int) -> bool:
    return item(region.vertex_visits, vertex) == region.counts[VISIT]


@bare_kernel
def add_vertex(region: Region, vertex: int) -> None:
    if not has_vertex(region, vertex):
        region.vertex_visits[np.uint32(vertex)] = region.counts[VISIT]
        region.vertices[np.uint32(region.counts[VERTICES])] = vertex
        region.counts[VERTICES] += 1


@bare_kernel
def wait_at(mesh: FacetedMesh, region: Region, side: int) -> None:
    _meet(region, facet_at(mesh, side))
    region.waiting[np.uint32(region.counts[WAITING])] = side
    region.counts[WAITING] += 1


@bare_kernel
def add_point(region: Region, point: Vector) -> None:
    put_row(region.points, item(region.counts, POINTS), point)
    region.counts[POINTS] += 1
