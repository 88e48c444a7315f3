"""The short cut for a mesh only moved, scaled or reflected: its faces pair up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.face_order import fellow_faces
from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.comparison.tolerances import LEAST_RESCALING, RESOLUTION
from meshdex_shapes.comparison.tree import FAR
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, affine, dot, minus, transform_point, vector


@dataclass(frozen=True, eq=False)
class Copy:
    """A (4, 4) placement, and the mean and largest distance between paired corners under it."""

    placement: Floats
    mean_gap: float
    max_gap: float


def as_copy(first: Prepared, second: Prepared) -> Copy | None:
    """None unless each triangle of the second lands on one of the first's."""
    if len(first.mesh.faces) != len(second.mesh.faces):
        return None
    scale = first.spread / second.spread
    if abs(np.log(scale)) < LEAST_RESCALING:
        scale = 1.0
    limit = RESOLUTION * first.size + first.rounding + second.rounding * scale
    if np.abs(first.spreads - second.spreads * scale).max() > limit:
        return None
    if copy := _fit_in_order(first, first.mesh.faces, second, scale, limit):
        return copy
    fellows = fellow_faces(first, second, scale, limit)
    if fellows is None:
        return None
    return _fit_in_order(first, first.mesh.faces[fellows], second, scale, limit)


def _fit_in_order(
    first: Prepared, faces: NDArray[np.int32], second: Prepared, scale: float, limit: float
) -> Copy | None:
    """`faces` are the first's, in the order of the second's."""
    meshes = first.vertices, faces, second.vertices, second.mesh.faces
    left, _, right = np.linalg.svd(_covariance(*meshes))
    # A flat mesh fits with and without a reflection: try without first.
    proper = np.sign(np.linalg.det(left @ right))
    for sign in (proper, -proper):
        placement = affine(scale * (left * (1, 1, sign)) @ right)
        mean_gap, max_gap = _gaps(*meshes, placement, limit)
        if max_gap < FAR:
            return Copy(placement, mean_gap, max_gap)
    return None


@fast_kernel
def _covariance(
    vertices: Floats, faces: NDArray[np.int32], others: Floats, other_faces: NDArray[np.int32]
) -> Floats:
    """Of paired face centres, which do not depend on the order of a face's corners."""
    total, centres = np.zeros((3, 3)), np.empty((2, 3))
    for face in range(len(faces)):
        centres[:] = 0
        for corner in range(3):
            for axis in range(3):
                centres[0, axis] += vertices[faces[face, corner], axis]
                centres[1, axis] += others[other_faces[face, corner], axis]
        for row in range(3):
            for column in range(3):
                total[row, column] += centres[0, row] * centres[1, column]
    return total


@fast_kernel
def _gaps(
    vertices: Floats,
    faces: NDArray[np.int32],
    others: Floats,
    other_faces: NDArray[np.int32],
    placement: Floats,
    limit: float,
) -> tuple[float, float]:
    """FAR as soon as a face, in no order of its corners, comes within `limit` of its fellow."""
    total = largest = 0.0
    for face in range(len(faces)):
        a = transform_point(placement, vector(others, other_faces[face, 0]))
        b = transform_point(placement, vector(others, other_faces[face, 1]))
        c = transform_point(placement, vector(others, other_faces[face, 2]))
        least = FAR
        for order in range(6):
            x = minus(a, vector(vertices, faces[face, 0]))
            y = minus(b, vector(vertices, faces[face, 1]))
            z = minus(c, vector(vertices, faces[face, 2]))
            least = min(least, max(dot(x, x), dot(y, y), dot(z, z)))
            a, b, c = (b, a, c) if order % 2 else (a, c, b)
        if least > limit * limit:
            return FAR, FAR
        total, largest = total + np.sqrt(least), max(largest, np.sqrt(least))
    return total / len(faces), largest
