"""Polygons, strips and fans as triangles."""

import mapbox_earcut
import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.validation import checked_indices
from meshdex_shapes.kernels.jit import scan_kernel

Vertices = NDArray[np.float64]
Indices = NDArray[np.int32]


def triangulate(vertices: Vertices, corners: NDArray, sizes: NDArray) -> Indices:
    """(m, 3) triangles that cover the polygons, convex or not, and keep their winding.

    Polygon i takes the next `sizes[i]` of the flat `corners`. Points and lines are left out.
    """
    if len(corners) == 3 * len(sizes) and (sizes == 3).all():
        return checked_indices(corners, len(vertices)).reshape(-1, 3)
    sizes = _checked_sizes(sizes, len(corners))
    corners = np.require(checked_indices(corners, len(vertices)), requirements=["A", "W"])
    count = int(np.maximum(sizes - 2, 0).sum())
    limits.check_count(count, limits.MAX_TRIANGLES, "triangles")
    faces = np.empty((count, 3), np.int32)
    concave = np.zeros(len(sizes), np.bool_)
    _fan_out(vertices, corners, sizes, faces, concave)
    if not concave.any():
        return faces
    ends = np.cumsum(sizes)[concave].tolist()
    clipped = [
        ear_clipped(vertices, [corners[end - size : end]])
        for end, size in zip(ends, sizes[concave].tolist(), strict=True)
    ]
    return np.concatenate([faces[~np.repeat(concave, np.maximum(sizes - 2, 0))], *clipped])


def ear_clipped(vertices: Vertices, rings: list[Indices]) -> Indices:
    """(m, 3) triangles that cover the first ring of checked indices, less the other rings."""
    corners = np.concatenate(rings)
    outline = np.empty((len(corners), 2))
    _project(vertices, corners, len(rings[0]), outline)
    ends = np.cumsum([len(ring) for ring in rings], dtype=np.uint32)
    return corners[mapbox_earcut.triangulate_float64(outline, ends)].reshape(-1, 3)


def from_strips(corners: NDArray, sizes: NDArray) -> NDArray:
    """(m, 3) triangles of strips that take `sizes[i]` corners each."""
    last, rank = _third_corners(sizes, len(corners))
    odd = rank % 2
    return np.stack([corners[last - 2 + odd], corners[last - 1 - odd], corners[last]], axis=1)


def from_fans(corners: NDArray, sizes: NDArray) -> NDArray:
    """(m, 3) triangles of fans that take `sizes[i]` corners each."""
    last, rank = _third_corners(sizes, len(corners))
    return np.stack([corners[last - rank], corners[last - 1], corners[last]], axis=1)


def split_at_negatives(indices: NDArray) -> tuple[NDArray, NDArray]:
    """The corners and sizes of runs that each end in -1, which the last may omit."""
    is_end = indices < 0
    sizes = np.diff(np.flatnonzero(is_end), prepend=-1, append=len(indices)) - 1
    return indices[~is_end], sizes[sizes > 0]


def _third_corners(sizes: NDArray, corner_count: int) -> tuple[NDArray, NDArray]:
    """The position of each corner that completes a triangle, overall and within its run."""
    sizes = _checked_sizes(sizes, corner_count)
    limits.check_count(corner_count - 2 * len(sizes), limits.MAX_TRIANGLES, "triangles")
    rank = np.arange(corner_count) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    last = np.flatnonzero(rank >= 2)
    return last, rank[last]


def _checked_sizes(sizes: NDArray, corner_count: int) -> Indices:
    if ((sizes >= 0) & (sizes <= corner_count)).all():
        whole = sizes.astype(np.int32)
        if whole.sum(dtype=np.int64) == corner_count:
            return whole
    raise MeshError("is damaged: its polygons' sizes do not add up to their list of corners")


@scan_kernel
def _cross(vertices: Vertices, a: int, b: int, c: int) -> tuple[float, float, float]:
    ux, vx = vertices[b, 0] - vertices[a, 0], vertices[c, 0] - vertices[a, 0]
    uy, vy = vertices[b, 1] - vertices[a, 1], vertices[c, 1] - vertices[a, 1]
    uz, vz = vertices[b, 2] - vertices[a, 2], vertices[c, 2] - vertices[a, 2]
    return uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx


@scan_kernel
def _normal(vertices: Vertices, corners: Indices, start: int, end: int) -> tuple[float, ...]:
    """Twice the vector area of one ring."""
    nx = ny = nz = 0.0
    for at in range(start + 2, end):
        x, y, z = _cross(vertices, corners[start], corners[at - 1], corners[at])
        nx, ny, nz = nx + x, ny + y, nz + z
    return nx, ny, nz


@scan_kernel
def _fan_out(
    vertices: Vertices, corners: Indices, sizes: Indices, faces: Indices, concave: NDArray
) -> None:
    """Fill `faces` with fans, and mark the polygons whose fan folds over itself."""
    end = face = 0
    for polygon in range(len(sizes)):
        start, end = end, end + sizes[polygon]
        nx, ny, nz = _normal(vertices, corners, start, end)
        folds = False
        for at in range(start + 2, end):
            a, b, c = corners[start], corners[at - 1], corners[at]
            faces[face, 0], faces[face, 1], faces[face, 2] = a, b, c
            face += 1
            x, y, z = _cross(vertices, a, b, c)
            folds |= x * nx + y * ny + z * nz < 0
        if folds and end - start == 4:  # the other diagonal lies inside
            faces[face - 2, 2], faces[face - 1, 0] = corners[start + 3], corners[start + 1]
        else:
            concave[polygon] = folds


@scan_kernel
def _project(vertices: Vertices, corners: Indices, outer_size: int, outline: Vertices) -> None:
    """Fill (n, 2) `outline` so that the outer ring runs anticlockwise, like earcut's triangles."""
    normal = _normal(vertices, corners, np.int64(0), outer_size)  # type: ignore[arg-type]
    axis = 0
    for other in range(1, 3):
        if abs(normal[other]) > abs(normal[axis]):
            axis = other
    turn = 1 if normal[axis] > 0 else 2
    for at in range(len(corners)):
        for column in range(2):
            source = (axis + turn * (column + 1)) % 3
            offset = vertices[corners[at], source] - vertices[corners[0], source]
            outline[at, column] = offset if np.isfinite(offset) else 0.0
