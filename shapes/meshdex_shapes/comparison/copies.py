"""The short cut for a mesh only moved, scaled or reflected: its faces pair up.

It needs no pose, tree or faceting, and specks pair up like any other faces.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.comparison.face_order import fellow_faces
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.rounding import rounding_error
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import Floats, affine, dot, minus, transform_point, vector
from meshdex_shapes.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Copy:
    """A (4, 4) transform, and the mean and largest distance between paired corners under it."""

    transform: Floats
    mean_gap: float
    max_gap: float


def as_copy(first: Mesh, second: Mesh) -> Copy | None:
    """None unless each triangle of the second lands on one of the first's."""
    if len(first.faces) != len(second.faces):
        return None
    rows = np.arange(0, len(first.faces), 1 + len(first.faces) // TUNING.probes)
    ours, theirs = (mesh.vertices[mesh.faces[rows]] for mesh in (first, second))
    sizes = _least_size(ours), _least_size(theirs)
    if not min(sizes):
        return None
    limit = TUNING.resolution * sizes[0] + rounding_error(first.vertices, sizes[0] / 2, False)
    limits = limit, rounding_error(second.vertices, sizes[1] / 2, False)
    if copy := _fit_in_order(first, second, rows, *limits):
        return copy
    fellows = fellow_faces(first, second, *limits)
    if fellows is None:
        return None
    return _fit_in_order(Mesh(first.vertices, first.faces.take(fellows, 0)), second, rows, *limits)


def _least_size(corners: Floats) -> float:
    """From some (k, 3, 3) faces, a length within the shape's size that no speck adds to."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    reaches = np.linalg.norm(corners[:, 1] - corners[areas.argmax(), 0], axis=1)
    order = reaches.argsort()
    totals = areas[order].cumsum()
    return float(reaches[order[totals.searchsorted(0.9 * totals[-1])]]) * bool(totals[-1])


def _fit_in_order(
    first: Mesh, second: Mesh, rows: NDArray[np.intp], limit: float, rounding: float
) -> Copy | None:
    """Fit the faces in `rows` and check all. The second's `rounding` adds to the `limit`."""
    # Centres do not depend on the order of a face's corners.
    ours, theirs = (mesh.vertices[mesh.faces[rows]].mean(axis=1) for mesh in (first, second))
    middles = ours.mean(axis=0), theirs.mean(axis=0)
    ours, theirs = ours - middles[0], theirs - middles[1]
    if not (ours.any() and theirs.any()):
        return None
    scale = float(np.linalg.norm(ours) / np.linalg.norm(theirs))
    scale = 1.0 if abs(np.log(scale)) < TUNING.least_rescaling else scale
    left, _, right = np.linalg.svd(ours.T @ theirs)
    # A flat mesh fits with and without a reflection: try without first.
    proper = np.sign(np.linalg.det(left @ right))
    for sign in (proper, -proper):
        linear = scale * (left * (1, 1, sign)) @ right
        transform = affine(linear, middles[0] - linear @ middles[1])
        gaps = _gaps(*_arrays(first), *_arrays(second), transform, limit + rounding * scale)
        if gaps[1] >= 0:
            return Copy(transform, *gaps)
    return None


def _arrays(mesh: Mesh) -> tuple[Floats, NDArray[np.int32]]:
    return kernel_input(mesh.vertices, np.float64), kernel_input(mesh.faces, np.int32)


@bare_kernel
def _gaps(
    vertices: Floats,
    faces: NDArray[np.int32],
    others: Floats,
    other_faces: NDArray[np.int32],
    transform: Floats,
    limit: float,
) -> tuple[float, float]:
    """-1 as soon as a face, in no order of its corners, comes within `limit` of its fellow."""
    total = largest = 0.0
    for face in range(len(faces)):
        a = transform_point(transform, vector(others, other_faces[face, 0]))
        b = transform_point(transform, vector(others, other_faces[face, 1]))
        c = transform_point(transform, vector(others, other_faces[face, 2]))
        least = 1e300
        for order in range(6):
            x = minus(a, vector(vertices, faces[face, 0]))
            y = minus(b, vector(vertices, faces[face, 1]))
            z = minus(c, vector(vertices, faces[face, 2]))
            least = min(least, max(max(dot(x, x), dot(y, y)), dot(z, z)))
            if least <= limit * limit:
                break
            a, b, c = (b, a, c) if order & 1 else (a, c, b)
        else:
            return -1.0, -1.0
        total, largest = total + math.sqrt(least), max(largest, math.sqrt(least))
    return total / len(faces), largest
