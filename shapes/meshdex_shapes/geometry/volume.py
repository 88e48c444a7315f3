"""The volume that a closed surface encloses, whichever way its triangles are wound."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.adjacency import Adjacency
from meshdex_shapes.geometry.topology import components, face_areas
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, cross, dot, minus, vector
from meshdex_shapes.mesh import Mesh


def signed_volume(mesh: Mesh) -> float:
    """Of a closed and evenly wound mesh: negative if its triangles face inwards."""
    return _signed_volume(
        kernel_input(mesh.vertices, np.float64), kernel_input(mesh.faces, np.int32)
    )


def rewind(mesh: Mesh, edges: Adjacency) -> Mesh:
    """The mesh with each shell wound one way: the way that most of its area is."""
    corners = np.flatnonzero(edges.across > np.arange(len(edges.across)))
    others, keys = edges.across[corners], edges.keys[mesh.faces.ravel()]
    disagree = keys[corners] == keys[others]
    # Each face stands twice, as it is and flipped, so each shell falls into its two windings.
    links = np.column_stack([corners // 3 * 2, others // 3 * 2 + disagree])
    windings = components(2 * len(mesh.faces), np.vstack([links, links ^ 1])).reshape(-1, 2)
    areas = np.bincount(windings[:, 0], face_areas(mesh), windings.max() + 1)
    ranks = np.argsort(np.argsort(areas))[windings]
    faces = np.where(ranks[:, :1] < ranks[:, 1:], mesh.faces[:, ::-1], mesh.faces)
    return Mesh(mesh.vertices, faces, mesh.units)


@fast_kernel
def _signed_volume(vertices: Floats, faces: NDArray[np.int32]) -> float:
    origin, total = vector(vertices, faces[0, 0]), 0.0
    for face in range(len(faces)):
        a = minus(vector(vertices, faces[face, 0]), origin)
        b = minus(vector(vertices, faces[face, 1]), origin)
        total += dot(cross(a, b), minus(vector(vertices, faces[face, 2]), origin))
    return total / 6
