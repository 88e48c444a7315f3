"""The edges at which each patch meets the others. Features are measured on these alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import inline_kernel, kernel
from meshdex_shapes.kernels.vec3 import Floats, Vector, cross, dot, minus
from meshdex_shapes.surfaces.faceted import NONE, Ints, item, row, triangle_of
from meshdex_shapes.surfaces.patches import Surfaces


class Borders(NamedTuple):
    """The arrays of `Surfaces` that kernels read, and each patch's border.

    The border of patch p is `corners[starts[p] : starts[p + 1]]`, numbered as in `Adjacency`.
    """

    vertices: Floats
    faces: Ints
    normals: Floats
    across: Ints
    labels: Ints
    patches: NDArray[np.void]
    tolerance: float
    starts: Ints
    corners: Ints


class Edge(NamedTuple):
    """An edge of a border. Seen from outside the part, the patch lies to its left.

    Attributes:
        normal: of the patch's triangle at this edge.
        neighbour: the patch on the other side, or NONE where the mesh is open.
        beyond: the normal of the triangle on the other side, or zero.
    """

    start: Vector
    end: Vector
    normal: Vector
    neighbour: int
    beyond: Vector


def find_borders(surfaces: Surfaces) -> Borders:
    mesh, across, labels = surfaces.mesh, surfaces.edges.across, surfaces.labels
    starts = np.zeros(len(surfaces.patches) + 2, np.int32)
    corners = _sort_border_corners(labels, across, starts)
    vertices, faces = kernel_input(mesh.vertices, np.float64), kernel_input(mesh.faces, np.int32)
    patches, tolerance = surfaces.patches, float(surfaces.tolerance)
    return Borders(
        vertices, faces, surfaces.normals, across, labels, patches, tolerance, starts, corners
    )


@kernel
def _sort_border_corners(labels: Ints, across: Ints, starts: Ints) -> Ints:
    """A counting sort, which fills `starts`. Free-form triangles are passed over."""
    found, count = np.empty(len(across), np.int32), 0
    for face in range(len(labels)):
        patch = labels[face]
        if patch == 0:
            continue
        before = count
        for corner in range(3 * face, 3 * face + 3):
            # A branch here would often be mispredicted.
            found[count] = corner
            count += (across[corner] < 0) | (
                labels[np.uint32(max(across[corner], 0)) // 3] != patch
            )
        starts[patch + 2] += count - before
    for patch in range(2, len(starts)):
        starts[patch] += starts[patch - 1]
    corners = np.empty(count, np.int32)
    for corner in found[:count]:
        patch = labels[np.uint32(corner) // 3]
        corners[starts[patch + 1]] = corner
        starts[patch + 1] += 1
    return corners


@inline_kernel
def border_of(borders: Borders, patch: int) -> range:
    """The indices of a patch's edges, which the functions below take."""
    return range(borders.starts[patch], borders.starts[patch + 1])


@inline_kernel
def neighbour_at(borders: Borders, index: int) -> int:
    other = borders.across[borders.corners[index]]
    return NONE if other < 0 else item(borders.labels, triangle_of(other))


@inline_kernel
def point_at(borders: Borders, index: int, turn: int) -> Vector:
    """An edge's two ends for turns 0 and 1, and the third corner of its triangle for 2."""
    corner = item(borders.corners, index)
    face = triangle_of(corner)
    turn += corner - 3 * face
    return row(borders.vertices, borders.faces[np.uint32(face), np.uint32(turn - 3 * (turn > 2))])


@inline_kernel
def edge_at(borders: Borders, index: int) -> Edge:
    corner = borders.corners[index]
    start, end = point_at(borders, index, 0), point_at(borders, index, 1)
    normal, other = row(borders.normals, triangle_of(corner)), borders.across[corner]
    if dot(cross(minus(end, start), minus(point_at(borders, index, 2), start)), normal) < 0:
        start, end = end, start
    beyond = (0.0, 0.0, 0.0) if other < 0 else row(borders.normals, triangle_of(other))
    return Edge(start, end, normal, neighbour_at(borders, index), beyond)


@inline_kernel
def is_concave(edge: Edge) -> bool:
    """Whether the surface turns towards the air at this edge, as in the corner of a room."""
    return dot(cross(edge.normal, edge.beyond), minus(edge.end, edge.start)) < 0
