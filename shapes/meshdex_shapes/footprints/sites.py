"""Sorts holes into sites and footprints."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.features.records import Records
from meshdex_shapes.features.values import HEX, KINDS
from meshdex_shapes.kernels.jit import kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, cross, dot, length, minus, unit, vector

Indices = NDArray[np.int64]
Sites = NDArray[np.void]

# How far a hole may lie from its partner: the play of an M3 screw in a normal clearance hole.
TOLERANCE = 0.2
_TOLERANCE_PER_DIAMETER = 1 / 8  # which is less for a tiny hole, as in a file of inches or metres
_PARALLEL = math.cos(math.radians(0.5))

# `x`, `y` and `z` are those of the hole's mouth in its footprint's frame. It fits the diameters
# from `least` to `most`, and `hole` is its place in the hole table.
SITE = np.dtype(
    [(name, float) for name in ("x", "y", "z", "least", "most", "tolerance")] + [("hole", np.int64)]
)


class Footprints(NamedTuple):
    """The footprints of some shapes. A site that is parallel to no other is in none.

    Attributes:
        sites: of each footprint in turn, in order of x.
        starts: (f + 1,) where each footprint's sites begin.
        axes: (f, 3) the direction of each, from which `frame_of` gives its frame.
        shapes: (f,) the number of the shape that it belongs to.
        totals: (f,) how many sites that shape has, in all directions.
    """

    sites: Sites
    starts: Indices
    axes: Floats
    shapes: Indices
    totals: Indices


def footprints_of(records: Records, shapes: Indices, numbers: Indices) -> Footprints:
    """The footprints among features. Each has its shape's number, and its own in that shape.

    A site has the diameter of its narrowest hole, since that decides which screw it takes.
    """
    is_pocket = (records["kind"] == KINDS.index(HEX)) & ~records["through"]
    rows = np.flatnonzero(~records["is_shaft"] & ~is_pocket)
    rows = rows[np.lexsort((records["diameter"][rows], shapes[rows]))]
    positions, axes, diameters = (records[name][rows] for name in ("position", "axis", "diameter"))
    shapes, sites = shapes[rows], np.empty(len(rows), SITE)
    sites["least"] = sites["most"] = diameters
    sites["tolerance"] = np.minimum(TOLERANCE, _TOLERANCE_PER_DIAMETER * diameters)
    sites["hole"] = numbers[rows]
    leaders = np.empty(len(rows), np.int64)
    _gather_parallel(shapes, positions, axes, sites, leaders)

    kept = np.flatnonzero(leaders >= 0)
    totals, sizes = np.bincount(shapes[kept]), np.bincount(leaders[kept])
    kept = kept[sizes[leaders[kept]] > 1]
    kept = kept[np.lexsort((sites["x"][kept], leaders[kept]))]
    firsts = np.flatnonzero(sizes > 1)
    starts = np.append(0, sizes[firsts].cumsum())
    return Footprints(sites[kept], starts, axes[firsts], shapes[firsts], totals[shapes[firsts]])


@kernel
def _gather_parallel(
    shapes: Indices, positions: Floats, axes: Floats, sites: Sites, leaders: Indices
) -> None:
    """Give each hole its leader, the first that is parallel to it, and its place in that frame.

    Holes come by shape, the narrowest first. One on the axis of an earlier one gets the leader -1.
    """
    first = 0
    for hole in range(len(shapes)):
        if shapes[hole] != shapes[first]:
            first = hole
        leader = hole
        for other in range(first, hole):
            is_leader = leaders[other] == other
            if is_leader and abs(dot(vector(axes, other), vector(axes, hole))) > _PARALLEL:
                leader = other
                break
        mouth, site = vector(positions, hole), sites[hole]
        right, up, axis = frame_of(vector(axes, leader))
        site["x"], site["y"], site["z"] = dot(mouth, right), dot(mouth, up), dot(mouth, axis)
        leaders[hole] = leader
        for other in range(leader, hole):
            # Sites are this far apart, so no two of them can be matched with the same one.
            apart = length(cross(minus(mouth, vector(positions, other)), axis))
            if leaders[other] == leader and apart <= 2 * site["tolerance"]:
                leaders[hole] = -1
                break


@kernel
def frame_of(axis: Vector) -> tuple[Vector, Vector, Vector]:
    """The x, y and z of a right-handed frame whose z is the unit vector `axis`."""
    right = unit(cross((0.0, 1.0, 0.0) if abs(axis[1]) < 0.7 else (1.0, 0.0, 0.0), axis))
    return right, cross(axis, right), axis
