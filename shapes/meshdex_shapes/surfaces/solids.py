"""Which shells of a mesh enclose material. Only there does a wall have an inside and an outside.

A tube that is wound inside out looks just like a hole, and models made for rendering are full of
them. Counting open edges would not tell them from a part with a few cracks, so the divergence
theorem is used: over a closed surface, ∮ n dA is 0 and ∮ n xᵀ dA is the volume times the identity.
"""

import math

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.adjacency import Adjacency
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, add_scaled, times
from meshdex_shapes.surfaces.faceted import FacetedMesh, Ints, point_at, row
from meshdex_shapes.surfaces.tuning import TUNING

# A shell is hollow if it faces inwards, or is open and the other shells do not close it.
HOLLOW, CLOSED_BY_OTHERS, CLOSED = range(3)


def enclosures(mesh: FacetedMesh, edges: Adjacency) -> NDArray[np.int8]:
    """For each of `edges.shells`, whether and how it encloses material."""
    kinds = np.full(edges.shells.max() + 1, CLOSED, np.int8)
    if len(kinds) > 1 or not edges.is_closed:
        # Each is the integral of (n, 1)(x, 1)ᵀ dA. One more stands for the whole mesh.
        integrals = np.zeros((len(kinds) + 1, 4, 4))
        _integrate(mesh, edges.shells, integrals)
        integrals[-1] = integrals.sum(axis=0)
        _judge(integrals, kinds)
    return kinds


@bare_kernel
def _integrate(mesh: FacetedMesh, shell_of: Ints, integrals: Floats) -> None:
    origin = point_at(mesh, 0)
    for triangle in range(len(shell_of)):
        total = times(origin, -3.0)
        for corner in range(3 * triangle, 3 * triangle + 3):
            total = add_scaled(total, point_at(mesh, corner), 1.0)
        normal, centre = (*row(mesh.normals, triangle), 1.0), (*times(total, 1 / 3), 1.0)
        shell, area = np.uint32(shell_of[triangle]), mesh.areas[triangle]
        for i in range(4):
            for j in range(4):
                integrals[shell, i, j] += area * normal[i] * centre[j]


@bare_kernel
def _judge(integrals: Floats, kinds: NDArray[np.int8]) -> None:
    for shell in range(len(kinds)):
        own = integrals[shell]
        centroid = times(row(own, 3), 1 / own[3, 3])
        volume = _volume(own, centroid)
        if _is_closed(own, centroid, abs(volume)):
            kinds[shell] = CLOSED if volume > 0 else HOLLOW
        else:
            is_solid = _is_closed(integrals[-1], centroid, abs(volume))
            kinds[shell] = CLOSED_BY_OTHERS if is_solid else HOLLOW


@bare_kernel
def _moment(integrals: Floats, origin: Vector, i: int, j: int) -> float:
    """One cell of ∮ n xᵀ dA, with x measured from the origin given."""
    return integrals[i, j] - integrals[i, 3] * origin[j]


@bare_kernel
def _volume(integrals: Floats, origin: Vector) -> float:
    volume = 0.0
    for i in range(3):
        volume += _moment(integrals, origin, i, i) / 3
    return volume


@bare_kernel
def _is_closed(integrals: Floats, origin: Vector, volume: float) -> bool:
    """Whether the gaps of a surface are small beside some volume."""
    misfit, side, own_volume = 0.0, volume ** (1 / 3), _volume(integrals, origin)
    for i in range(3):
        misfit += (integrals[i, 3] * side) ** 2
        for j in range(3):
            misfit += (_moment(integrals, origin, i, j) - (i == j) * own_volume) ** 2
    return math.sqrt(misfit) <= TUNING.widest_gap * volume
