"""The one check that every surface passes, whether from a file or from a caller's arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.kernels.jit import kernel
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.units import millimetres_per

# Scanners write the largest float32 for "no reading", and moments of such values overflow.
_LARGEST_COORDINATE = 1e30
# A triangle this much thinner than it is long is a line, blurred by rounding.
_THINNEST = 1e-6


def validate_mesh(vertices: ArrayLike, faces: ArrayLike, units: str | None = None) -> Mesh:
    """Copy (n, 3) coordinates and (m, 3) indices into a Mesh, or raise MeshError.

    Unused vertices are dropped, and so are triangles that have a corner that is not finite or
    that are a single point. Coordinates in `units` become millimetres.
    """
    millimetres = millimetres_per(units)
    points = _table(vertices, "vertices", "fiu", "numbers")
    triangles = _table(faces, "faces", "iu", "integers")
    limits.check_count(len(triangles), limits.MAX_TRIANGLES, "triangles")
    indices = np.array(checked_indices(triangles, len(points)), order="C")
    return validate_in_place(np.array(points, np.float64, order="C"), indices, millimetres)


def validate_in_place(
    vertices: NDArray[np.float64], faces: NDArray[np.int32], millimetres: float | None
) -> Mesh:
    """`validate_mesh` for a reader's own C-contiguous arrays, which are changed in place."""
    if len(faces) == 0:
        raise MeshError(
            "has points but no faces: mesh the point cloud or the curves first"
            if len(vertices)
            else "is empty: it holds no faces or triangles"
        )
    limits.check_count(len(faces), limits.MAX_TRIANGLES, "triangles")
    if millimetres not in (None, 1.0):
        with np.errstate(over="ignore", invalid="ignore"):
            vertices *= millimetres
    points, triangles, finite, has_area = _compact(
        vertices.reshape(-1), checked_indices(faces, len(vertices)).reshape(-1)
    )
    if finite == 0:
        raise MeshError("has no valid triangle: each has a coordinate that is NaN or not finite")
    if not has_area:
        raise MeshError("has no area: every triangle is degenerate (a line or a point)")
    return Mesh(vertices[:points], faces[:triangles], None if millimetres is None else "mm")


def checked_indices(indices: NDArray, vertex_count: int) -> NDArray[np.int32]:
    """Indices of any numeric type as int32, if each names one of so many vertices."""
    limits.check_count(vertex_count, limits.MAX_VERTICES, "vertices")
    if indices.size:
        for index in (indices.min(), indices.max()):
            if not 0 <= index < vertex_count:
                raise MeshError(
                    f"a face names a missing vertex: index {index:.0f} (counting from 0) "
                    f"is out of range for {vertex_count:,} vertices"
                )
    whole = np.ascontiguousarray(indices, np.int32)
    if indices.dtype.kind == "f" and not np.array_equal(whole, indices):
        raise MeshError("a face has a vertex index that is not a whole number")
    return whole


def _table(values: ArrayLike, name: str, kinds: str, wanted: str) -> NDArray:
    try:
        table = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise MeshError(f"{name} must be rows of three {wanted}") from error
    if table.size == 0:
        return np.empty((0, 3), np.int32)
    if table.ndim != 2 or table.shape[1] != 3:
        raise MeshError(f"{name} must have the shape (n, 3), not {table.shape}")
    if table.dtype.kind not in kinds:
        raise MeshError(f"{name} must be {wanted}, not {table.dtype}")
    return table


@kernel
def _compact(xyz: NDArray[np.float64], corners: NDArray[np.int32]) -> tuple[int, int, int, bool]:
    """Move what is kept to the front of both flat arrays.

    Returns the numbers of kept vertices, kept triangles and finite triangles, and whether any
    triangle has an area. Indices are unsigned so that Numba does not test them for wrap-around.
    """
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    all_finite = True
    for at in range(len(xyz)):
        all_finite &= abs(xyz[at]) < _LARGEST_COORDINATE
    used = np.zeros(len(xyz) // 3, np.bool_)
    kept = np.uint64(0)
    finite = 0
    has_area = False
    for face in range(len(corners) // 3):
        first = np.uint64(corners[3 * face])
        second = np.uint64(corners[3 * face + 1])
        third = np.uint64(corners[3 * face + 2])
        a, b, c = three * first, three * second, three * third
        if not all_finite:
            usable = True
            for axis in (np.uint64(0), one, two):
                reach = abs(xyz[a + axis]) + abs(xyz[b + axis]) + abs(xyz[c + axis])
                usable &= reach < _LARGEST_COORDINATE
            if not usable:
                continue
        finite += 1
        ux, uy, uz = xyz[b] - xyz[a], xyz[b + one] - xyz[a + one], xyz[b + two] - xyz[a + two]
        first_edge = ux * ux + uy * uy + uz * uz
        if first_edge == 0 or not has_area:
            vx, vy, vz = xyz[c] - xyz[a], xyz[c + one] - xyz[a + one], xyz[c + two] - xyz[a + two]
            longer_edge = max(first_edge, vx * vx + vy * vy + vz * vz)
            if longer_edge == 0:
                continue
            nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
            has_area |= np.sqrt(nx * nx + ny * ny + nz * nz) > _THINNEST * longer_edge
        used[first] = used[second] = used[third] = True
        corners[kept], corners[kept + one], corners[kept + two] = first, second, third
        kept += three

    points = 0
    for vertex in range(len(used)):
        points += used[vertex]
    if points < len(used):
        new_index = np.empty(len(used), np.int32)
        points = 0
        for vertex in range(len(used)):
            if used[vertex]:
                new_index[vertex] = points
                for column in range(3):
                    xyz[3 * points + column] = xyz[3 * vertex + column]
                points += 1
        for at in range(np.int64(kept)):
            corners[at] = new_index[corners[at]]
    return points, int(np.int64(kept)) // 3, finite, has_area
