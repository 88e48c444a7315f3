"""What recovering a mesh's surfaces gives: a patch for each triangle, and each patch's surface."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.adjacency import Adjacency
from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, add_scaled, dot, length, minus, times
from meshdex_shapes.mesh import Mesh

FREE_FORM, PLANE, CYLINDER, CONE, SPHERE, TORUS = range(6)
KIND_NAMES = ("free-form", "plane", "cylinder", "cone", "sphere", "torus")

# A patch is a connected run of triangles on one surface. Lengths are in the mesh's units.
PATCH = np.dtype(
    [
        ("kind", np.int32),
        ("is_concave", np.bool_),  # whether the material is outside the surface, as around a hole
        # A plane's centroid, the centre of a sphere or torus, or else a point of the axis that is
        # level with the patch.
        ("origin", np.float64, 3),
        ("axis", np.float64, 3),  # a plane's points out of the material; a cone widens along its
        ("radius", np.float64),  # a cone's at its origin, and a torus's to the middle of its tube
        ("tube_radius", np.float64),  # of a torus
        ("half_angle", np.float64),  # of a cone, in radians
        ("area", np.float64),  # of the triangles
        ("sag", np.float64),  # about how far the triangles lie from the surface at most
        ("step", np.float64),  # the angle that the widest facet spans: 2π / n for n sides
    ],
    align=True,
)
Patch = Any  # one record of PATCH


@dataclass(frozen=True, eq=False)
class Surfaces:
    """A mesh divided into patches. Patch 0 holds all that is free-form, and may be empty.

    Attributes:
        mesh: the one whose triangles are meant, which is the given one less its specks.
        edges: which triangle lies across each edge.
        enclosures: for each of `edges.shells`, how it encloses material, as in solids.py.
        normals: (m, 3) each triangle's unit normal, pointing out of the material.
        areas: (m,) each triangle's area.
        labels: (m,) each triangle's patch.
        patches: (p,) records of `PATCH`.
        tolerance: how far rounding may have moved a vertex off its surface.
    """

    mesh: Mesh
    edges: Adjacency
    enclosures: NDArray[np.int8]
    normals: Floats
    areas: Floats
    labels: NDArray[np.int32]
    patches: NDArray[np.void]
    tolerance: float


@bare_kernel
def distance_from(patch: Patch, point: Vector) -> float:
    """How far a point is from a patch's unbounded surface, on either side."""
    return abs(offset_from(patch, point)[0])


@bare_kernel
def origin_of(patch: Patch) -> Vector:
    return patch.origin[0], patch.origin[1], patch.origin[2]


@bare_kernel
def axis_of(patch: Patch) -> Vector:
    return patch.axis[0], patch.axis[1], patch.axis[2]


@inline_kernel
def offset_from(patch: Patch, point: Vector) -> tuple[float, Vector]:
    """A point's signed distance from a patch's unbounded surface, and the unit normal there.

    The distance is positive along the normal, which points away from the axis, the centre or the
    middle of the tube, whether or not the patch is concave. So the nearest point of the surface
    is `point - distance * normal`. The patch must not be free-form.
    """
    axis, reach = axis_of(patch), minus(point, origin_of(patch))
    height = dot(reach, axis)
    if patch.kind == PLANE:
        return height, axis
    if patch.kind == SPHERE:
        distance = max(length(reach), 1e-150)
        return distance - patch.radius, times(reach, 1 / distance)
    spoke = add_scaled(reach, axis, -height)
    spoke_length = max(length(spoke), 1e-150)
    beyond = spoke_length - patch.radius
    if patch.kind == CYLINDER:
        return beyond, times(spoke, 1 / spoke_length)
    if patch.kind == CONE:
        outward, upward = math.cos(patch.half_angle), -math.sin(patch.half_angle)
        distance = beyond * outward + height * upward
    else:
        from_middle = max(math.sqrt(beyond * beyond + height * height), 1e-150)
        outward, upward = beyond / from_middle, height / from_middle
        distance = from_middle - patch.tube_radius
    return distance, add_scaled(times(axis, upward), spoke, outward / spoke_length)
