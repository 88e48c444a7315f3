"""A mesh as facets, which are runs of coplanar triangles. Patches are grown from those."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.adjacency import Adjacency
from meshdex_shapes.geometry.topology import first_equal_rows
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, add_scaled, cross, dot, length, minus, times
from meshdex_shapes.mesh import Mesh

Ints = NDArray[np.int32]
NONE = -1


class FacetedMesh(NamedTuple):
    """A facet goes by the number of its first triangle. Corners are numbered as in `Adjacency`.

    Attributes:
        vertices: (n, 3).
        corners: (3m,) each corner's vertex, welded.
        across: (3m,) as in `Adjacency`.
        normals: (m, 3) the outward unit normal of each triangle's facet.
        areas: (m,) each triangle's.
        facet_of: (m,) each triangle's facet.
        facet_areas: (m,) each facet's.
        first_side: (m,) a corner on each facet's outline, or `NONE`.
        next_side: (3m,) for a corner on a facet's outline, the next in no order, or `NONE`.
        largest_first: the facets, by falling area to within a factor of two.
        tolerance: how far rounding may have moved a vertex.
    """

    vertices: Floats
    corners: Ints
    across: Ints
    normals: Floats
    areas: Floats
    facet_of: Ints
    facet_areas: Floats
    first_side: Ints
    next_side: Ints
    largest_first: Ints
    tolerance: float


def as_facets(mesh: Mesh, edges: Adjacency, tolerance: float) -> FacetedMesh:
    """Join the triangles that lie within `tolerance` of one plane, and turn them all outwards."""
    count, corners = len(mesh.faces), mesh.faces.ravel()
    if len(mesh.vertices) > 0.55 * count:  # a closed, welded mesh has half as many
        corners = first_equal_rows(edges.keys.view(np.int64).reshape(-1, 1)).take(corners)
    faceted = FacetedMesh(
        vertices=kernel_input(mesh.vertices, np.float64),
        corners=kernel_input(corners, np.int32),
        across=edges.across,
        normals=np.empty((count, 3)),
        areas=np.empty(count),
        facet_of=np.full(count, NONE, np.int32),
        facet_areas=np.empty(count),
        first_side=np.empty(count, np.int32),
        next_side=np.empty(3 * count, np.int32),
        largest_first=np.empty(count, np.int32),
        tolerance=tolerance,
    )
    queue = np.empty(count, np.int32)
    volume = _measure(faceted)
    if not edges.is_oriented:
        volume = _orient(faceted, np.zeros(count, np.int8), queue)
    # The normals of a closed surface cancel out, and nearly so if it has a crack.
    if volume < 0 and np.abs(faceted.areas @ faceted.normals).max() < 0.01 * faceted.areas.sum():
        np.negative(faceted.normals, out=faceted.normals)
    _sort_by_exponent(faceted.areas.view(np.int64), np.zeros(2049, np.int32), faceted.largest_first)
    facets = _join_coplanar(faceted, queue)
    return faceted._replace(largest_first=faceted.largest_first[:facets])


@bare_kernel
def row(table: Floats, index: int) -> Vector:
    at = np.uint32(index)  # unsigned, so that Numba emits no test for a negative index
    return table[at, 0], table[at, 1], table[at, 2]


@bare_kernel
def put_row(table: Floats, index: int, values: Vector) -> None:
    at = np.uint32(index)
    table[at, 0], table[at, 1], table[at, 2] = values


@bare_kernel
def item(table: Ints, index: int) -> int:
    return np.int64(table[np.uint32(index)])  # type: ignore[return-value]


@bare_kernel
def triangle_of(corner: int) -> int:
    return np.int64(np.uint32(corner) // np.uint32(3))  # type: ignore[return-value]


@bare_kernel
def following(corner: int) -> int:
    """The next corner of the same triangle."""
    return corner - 2 if corner - 3 * triangle_of(corner) == 2 else corner + 1


@bare_kernel
def point_at(mesh: FacetedMesh, corner: int) -> Vector:
    return row(mesh.vertices, item(mesh.corners, corner))


@bare_kernel
def edge_at(mesh: FacetedMesh, corner: int) -> Vector:
    """The step from a corner to the next."""
    return minus(point_at(mesh, following(corner)), point_at(mesh, corner))


@bare_kernel
def facet_at(mesh: FacetedMesh, corner: int) -> int:
    return item(mesh.facet_of, triangle_of(corner))


@bare_kernel
def is_triangle(mesh: FacetedMesh, facet: int) -> bool:
    return mesh.facet_areas[np.uint32(facet)] == mesh.areas[np.uint32(facet)]


@bare_kernel
def bend_cosine(mesh: FacetedMesh, corner: int) -> float:
    """Of the angle between the facets at a corner's edge, or -1 where the mesh ends."""
    other = item(mesh.across, corner)
    if other < 0:
        return -1.0
    return dot(row(mesh.normals, triangle_of(corner)), row(mesh.normals, triangle_of(other)))


@bare_kernel
def bend_at(mesh: FacetedMesh, corner: int) -> float:
    """About that angle itself, in radians."""
    return math.sqrt(abs(2 - 2 * bend_cosine(mesh, corner)))


@bare_kernel
def _measure(mesh: FacetedMesh) -> float:
    """Fill each triangle's normal and area. Returns a number with the sign of the volume."""
    origin, volume = row(mesh.vertices, 0), 0.0
    for triangle in range(len(mesh.areas)):
        start = point_at(mesh, 3 * triangle)
        normal = cross(
            minus(point_at(mesh, 3 * triangle + 1), start),
            minus(point_at(mesh, 3 * triangle + 2), start),
        )
        twice_area = max(length(normal), 1e-150)
        put_row(mesh.normals, triangle, times(normal, 1 / twice_area))
        mesh.areas[triangle] = twice_area / 2
        volume += dot(normal, minus(start, origin))
    return volume


@bare_kernel
def _orient(mesh: FacetedMesh, signs: NDArray[np.int8], queue: Ints) -> float:
    """Turn each shell's normals the way that most of its area faces. Returns as `_measure` does."""
    origin, volume = row(mesh.vertices, 0), 0.0
    for first in range(len(signs)):
        if signs[first]:
            continue
        signs[first], queue[0], done, count, vote = 1, first, 0, 1, 0.0
        while done < count:
            triangle = item(queue, done)
            done += 1
            vote += signs[triangle] * mesh.areas[triangle]
            for corner in range(3 * triangle, 3 * triangle + 3):
                other = item(mesh.across, corner)
                if other >= 0 and not signs[triangle_of(other)]:
                    disagrees = item(mesh.corners, corner) == item(mesh.corners, other)
                    signs[triangle_of(other)] = -signs[triangle] if disagrees else signs[triangle]
                    queue[count] = triangle_of(other)
                    count += 1
        for place in range(count):
            triangle = item(queue, place)
            normal = times(row(mesh.normals, triangle), signs[triangle] * (1 - 2.0 * (vote < 0)))
            put_row(mesh.normals, triangle, normal)
            reach = minus(point_at(mesh, 3 * triangle), origin)
            volume += mesh.areas[triangle] * dot(normal, reach)
    return volume


@bare_kernel
def _sort_by_exponent(bits: NDArray[np.int64], starts: Ints, order: Ints) -> None:
    """Fill `order` by a counting sort of positive doubles, the largest exponent first."""
    for index in range(len(bits)):
        starts[np.uint32(2048 - (bits[index] >> 52))] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for index in range(len(bits)):
        own = np.uint32(2047 - (bits[index] >> 52))
        order[np.uint32(starts[own])] = index
        starts[own] += 1


@bare_kernel
def _join_coplanar(mesh: FacetedMesh, queue: Ints) -> int:
    """Grow a facet from each triangle that has none yet. Returns how many there are.

    Large triangles go first, since the plane of a small one is uncertain. A triangle is held
    against the whole facet's plane and not its neighbour's, so a facet cannot creep round a curve.
    """
    facets = 0
    for place in range(len(queue)):
        facet = item(mesh.largest_first, place)
        if item(mesh.facet_of, facet) != NONE:
            continue
        mesh.largest_first[facets], mesh.facet_of[facet], queue[0] = facet, facet, facet
        facets += 1
        area, anchor = mesh.areas[facet], point_at(mesh, 3 * facet)
        normal = times(row(mesh.normals, facet), area)  # as long as the area is large
        done, count, side = 0, 1, NONE
        while done < count:
            triangle = item(queue, done)
            done += 1
            for corner in range(3 * triangle, 3 * triangle + 3):
                other = item(mesh.across, corner)
                beyond = triangle_of(other)
                owner = item(mesh.facet_of, beyond) if other >= 0 else len(queue)
                if owner == NONE:
                    tip = point_at(mesh, following(following(other)))
                    reach = minus(tip, anchor)
                    if abs(dot(reach, normal)) <= mesh.tolerance * area and (
                        dot(row(mesh.normals, beyond), normal) > 0.9 * area
                        or mesh.areas[beyond] < mesh.tolerance * length(edge_at(mesh, corner))
                    ):
                        mesh.facet_of[beyond], queue[count], owner = facet, beyond, facet
                        count += 1
                        area += mesh.areas[beyond]
                        normal = add_scaled(normal, row(mesh.normals, beyond), mesh.areas[beyond])
                        anchor = add_scaled(anchor, reach, mesh.areas[beyond] / area)
                if owner != facet:
                    mesh.next_side[np.uint32(corner)], side = side, corner
        mesh.facet_areas[facet], mesh.first_side[facet] = area, side
        if count > 1:
            normal = times(normal, 1 / max(length(normal), 1e-300))
            for member in range(count):
                put_row(mesh.normals, item(queue, member), normal)
    return facets
