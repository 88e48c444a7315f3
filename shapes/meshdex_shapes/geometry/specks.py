"""Stray bits of surface that lie apart from a model, and would stretch its box."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.adjacency import Adjacency
from meshdex_shapes.geometry.pose import Pose
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.mesh import Mesh

# Shares of the area: of a speck, of one with under four triangles, and of all specks together.
_SPECK, _SCRAP, _ALL_SPECKS = 1e-4, 1e-3, 0.01
_APART = 0.02  # of the longest side of the box around the rest
_GROWTHS = 8


def find_specks(mesh: Mesh, pose: Pose, edges: Adjacency) -> NDArray[np.bool_]:
    """(m,) whether each face belongs to a tiny piece that lies outside the box around the rest.

    A tiny piece within that box may be a cavity or a detail, and is no speck.
    """
    vertices, faces = kernel_input(pose.vertices, np.float32), kernel_input(mesh.faces, np.int32)
    return _speck_faces(vertices, faces, pose.face_areas, edges.shells)


@fast_kernel
def _speck_faces(
    vertices: NDArray[np.float32],
    faces: NDArray[np.int32],
    areas: NDArray[np.float32],
    labels: NDArray[np.int32],
) -> NDArray[np.bool_]:
    count, total, is_speck = 0, 0.0, np.zeros(len(faces), np.bool_)
    for face in range(len(faces)):
        count, total = max(count, labels[face] + 1), total + areas[face]
    if count == 1:
        return is_speck
    shares, sizes = np.zeros(count), np.zeros(count, np.int32)
    boxes = np.full((count + 1, 6), -1e30)  # high corners and negated low ones; last, the rest's
    for face in range(len(faces)):
        piece = labels[face]
        shares[piece] += areas[face] / total
        sizes[piece] += 1
        for axis in range(3):
            a, b = vertices[faces[face, 0], axis], vertices[faces[face, 1], axis]
            c = vertices[faces[face, 2], axis]
            boxes[piece, axis] = max(boxes[piece, axis], a, b, c)
            boxes[piece, axis + 3] = max(boxes[piece, axis + 3], -min(a, b, c))
    # The box starts around the pieces of some size, and grows by each small one that it touches.
    is_apart, apart, rest = np.ones(count, np.bool_), 1.0, boxes[count]
    for growth in range(_GROWTHS):
        margin = _APART * max(rest[0] + rest[3], rest[1] + rest[4], rest[2] + rest[5])
        for piece in range(count):
            touches = growth > 0
            for column in range(6):
                touches &= boxes[piece, column] + rest[(column + 3) % 6] + margin >= 0
            is_large = shares[piece] >= (_SCRAP if sizes[piece] < 4 else _SPECK)
            if is_apart[piece] and (touches or is_large):
                is_apart[piece], apart = False, apart - shares[piece]
                for column in range(6):
                    rest[column] = max(rest[column], boxes[piece, column])
    for face in range(len(faces)):
        is_speck[face] = is_apart[labels[face]] and apart < _ALL_SPECKS
    return is_speck
