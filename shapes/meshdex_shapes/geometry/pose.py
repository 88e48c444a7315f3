"""Continuous PCA: the frame and the scale in which every descriptor sees a mesh.

Every quantity is an integral over the triangles, so the pose does not depend on the meshing.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.kernels.blocks import (
    BLOCK,
    QUADRATURE,
    Point,
    between,
    gather,
    greater,
    kernel_input,
    lesser,
    triangle,
)
from meshdex_shapes.kernels.jit import bare_kernel, fast_kernel
from meshdex_shapes.kernels.vec3 import cross, dot, minus
from meshdex_shapes.mesh import Mesh

# An area this small beside the whole (or beside the squared size) is rounding error.
_NO_AREA = 1e-12

# Beyond this many times the surface's spread, powers of a coordinate overflow float32.
_REMOTEST = 1e8

# The axes are signed to make ∫x|x|, ∫y|y| and ∫z|z| positive. Those vanish for a shape that a
# half turn maps to itself, so x³y, x³z, y³z and xyz then choose between it and its mirror image.
_DEGREES = np.array([(2, 0, 0), (0, 2, 0), (0, 0, 2), (3, 1, 0), (3, 0, 1), (0, 3, 1), (1, 1, 1)])
_SIGNS = np.array(list(itertools.product((1.0, -1.0), repeat=3)))
_VOTES = np.prod(_SIGNS[:, None] ** np.sign(_DEGREES), axis=2) * 0.5 ** np.arange(len(_DEGREES))
_UNDECIDED = 1e-4


@dataclass(frozen=True, eq=False)
class Pose:
    """A mesh in its principal frame: posed = axes @ (vertex - centroid) / scale.

    Attributes:
        centroid: (3,) the surface's centre of mass, in the mesh's units.
        axes: (3, 3) one principal axis a row, widest first. A reflection half of the time.
        scale: the mean distance of the surface from the centroid, in the mesh's units.
        area: in the mesh's units.
        variances: (3,) of the posed surface along each axis.
        vertices: (n, 3) posed.
        face_areas: (m,) posed.
        low, high: (3,) corners of the posed surface's bounding box.
        radius: of the sphere about the origin that encloses the posed surface.
    """

    centroid: NDArray[np.float64]
    axes: NDArray[np.float64]
    scale: float
    area: float
    variances: NDArray[np.float64]
    vertices: NDArray[np.float32]
    face_areas: NDArray[np.float32]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    radius: float


def principal_pose(mesh: Mesh) -> Pose:
    """Raises MeshError where the triangles have no area."""
    vertices, faces = kernel_input(mesh.vertices, np.float64), kernel_input(mesh.faces, np.int32)
    areas = np.empty(len(faces))
    area, centroid, covariance = _mass(vertices, faces, areas)
    variances, columns = np.linalg.eigh(covariance)
    variances, axes = np.maximum(variances[::-1], 0), np.ascontiguousarray(columns.T[::-1])

    # The signs and the scale are measured in a first frame, of unit spread, which suits float32.
    spread = math.sqrt(variances.sum())
    posed = np.empty(vertices.shape, np.float32)
    _transform(vertices.ravel(), centroid, axes / spread, posed.ravel())
    areas /= area
    shares = areas.astype(np.float32)
    odd_moments, box = np.zeros(len(_DEGREES)), np.zeros((2, 3))
    distance, radius, remotest = _survey(
        kernel_input(posed, np.float32), faces, shares, odd_moments, box
    )
    if not remotest + distance < _REMOTEST:
        raise MeshError(f"a stray vertex lies over {_REMOTEST:.0e} times the shape's size from it")
    signs = _signs(odd_moments, np.sqrt(variances) / spread)

    scale = distance * spread
    axes *= signs[:, None]
    _transform(vertices.ravel(), centroid, axes / scale, posed.ravel())
    shares *= np.float32(area / scale**2)
    low, high = np.sort(box * (signs / distance), axis=0)
    return Pose(
        centroid,
        axes,
        scale,
        area,
        variances / scale**2,
        posed,
        shares,
        low,
        high,
        radius / distance,
    )


def _mass(
    vertices: NDArray[np.float64], faces: NDArray[np.int32], areas: NDArray[np.float64]
) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]:
    """The area, the (3,) centroid and the (3, 3) covariance. Fills (m,) areas."""
    area, *sums = _integrate(vertices, faces, areas)
    if not math.isfinite(area + sum(sums)):
        raise MeshError("the mesh's coordinates are too large to measure")
    if area > 0:
        x, y, z, xx, xy, xz, yy, yz, zz = (value / area for value in sums)
        mean = np.array([x, y, z])
        covariance = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]) - mean * mean[:, None]
        if 0 < covariance.trace() < area / _NO_AREA:
            return area, vertices[faces[0, 0]] + mean, covariance
    raise MeshError("the mesh has no surface: its triangles have no area")


def _signs(
    odd_moments: NDArray[np.float64], deviations: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(3,) signs that make the odd moments positive, each outvoting all that follow it."""
    decided = np.abs(odd_moments) > _UNDECIDED * (deviations**_DEGREES).prod(axis=1)
    return _SIGNS[(_VOTES @ np.copysign(decided, odd_moments)).argmax()]


@fast_kernel
def _integrate(
    vertices: NDArray[np.float64], faces: NDArray[np.int32], areas: NDArray[np.float64]
) -> tuple[float, ...]:
    """∫1, ∫x, ∫y, ∫z, ∫xx, ∫xy, ∫xz, ∫yy, ∫yz and ∫zz.

    They are taken about the first corner, so that a mesh far from the origin loses no digits.
    """
    corners = np.empty((3, 3, BLOCK), np.float64)
    total = x = y = z = xx = xy = xz = yy = yz = zz = 0.0
    for start in range(0, len(faces), BLOCK):
        origin = vertices[faces[0, 0], 0], vertices[faces[0, 0], 1], vertices[faces[0, 0], 2]
        block_areas = areas[start:]
        for i in range(gather(vertices, faces, start, corners)):
            a, b, c = triangle(corners, i)
            a, b, c = minus(a, origin), minus(b, origin), minus(c, origin)
            normal = cross(minus(b, a), minus(c, a))
            area = math.sqrt(dot(normal, normal)) / 2
            block_areas[i] = area
            xs, ys, zs = (a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2])
            sum_x, sum_y, sum_z = a[0] + b[0] + c[0], a[1] + b[1] + c[1], a[2] + b[2] + c[2]
            total += area
            x += area * sum_x
            y += area * sum_y
            z += area * sum_z
            xx += area * (sum_x * sum_x + dot(xs, xs))
            xy += area * (sum_x * sum_y + dot(xs, ys))
            xz += area * (sum_x * sum_z + dot(xs, zs))
            yy += area * (sum_y * sum_y + dot(ys, ys))
            yz += area * (sum_y * sum_z + dot(ys, zs))
            zz += area * (sum_z * sum_z + dot(zs, zs))
    return total, x / 3, y / 3, z / 3, xx / 12, xy / 12, xz / 12, yy / 12, yz / 12, zz / 12


@bare_kernel
def _transform(
    source: NDArray[np.float64],
    centroid: NDArray[np.float64],
    matrix: NDArray[np.float64],
    target: NDArray[np.float32],
) -> None:
    # Flat arrays give the compiler a constant stride, which it needs to vectorise.
    origin = centroid[0], centroid[1], centroid[2]
    to_x = matrix[0, 0], matrix[0, 1], matrix[0, 2]
    to_y = matrix[1, 0], matrix[1, 1], matrix[1, 2]
    to_z = matrix[2, 0], matrix[2, 1], matrix[2, 2]
    for i in range(len(source) // 3):
        point = minus((source[3 * i], source[3 * i + 1], source[3 * i + 2]), origin)
        target[3 * i] = dot(to_x, point)
        target[3 * i + 1] = dot(to_y, point)
        target[3 * i + 2] = dot(to_z, point)


@fast_kernel
def _survey(
    vertices: NDArray[np.float32],
    faces: NDArray[np.int32],
    shares: NDArray[np.float32],
    odd_moments: NDArray[np.float64],
    box: NDArray[np.float64],
) -> tuple[float, float, float]:
    """From the origin: the surface's mean and greatest distance, and any vertex's greatest.

    Adds to the odd moments, and widens the (2, 3) box.
    """
    corners = np.empty((3, 3, BLOCK), np.float32)
    smooth = np.empty(BLOCK, np.float32)
    zero = np.float32(0)
    distance, farthest, remotest = 0.0, zero, zero
    for start in range(0, len(faces), BLOCK):
        count, share = gather(vertices, faces, start, corners), shares[start:]
        for axis in range(3):
            side = low = high = zero
            for i in range(count):
                p, q, r = corners[0, axis, i], corners[1, axis, i], corners[2, axis, i]
                side += share[i] * _mean_signed_square(p, q, r)
                seen = np.float32(share[i] > _NO_AREA)
                low, high = lesser(low, seen * min(p, q, r)), greater(high, seen * max(p, q, r))
            odd_moments[axis] += side
            box[0, axis], box[1, axis] = min(box[0, axis], low), max(box[1, axis], high)

        for i in range(count):
            a, b, c = triangle(corners, i)
            reach = max(dot(a, a), dot(b, b), dot(c, c))
            farthest = greater(farthest, np.float32(share[i] > _NO_AREA) * reach)
            remotest = greater(remotest, reach)
            # The distance has a kink at the origin, which defeats quadrature on a triangle that
            # is long beside its own distance from there. Those few are integrated exactly.
            ab, bc, ca = minus(b, a), minus(c, b), minus(a, c)
            longest = max(dot(ab, ab), dot(bc, bc), dot(ca, ca))
            kinked = (longest + longest > reach) & (share[i] > _NO_AREA)
            smooth[i] = zero if kinked else share[i]
        for i in range(count):
            if smooth[i] != share[i]:
                a, b, c = triangle(corners, i)
                distance += share[i] * _mean_distance(a, b, c)

        length = xxxy = xxxz = yyyz = xyz = zero
        for node in range(len(QUADRATURE)):
            u, v, weight = QUADRATURE[node, 0], QUADRATURE[node, 1], QUADRATURE[node, 2]
            for i in range(count):
                a, b, c = triangle(corners, i)
                x, y, z = between(a, b, c, u, v)
                length += weight * smooth[i] * np.sqrt(x * x + y * y + z * z)
                xxxy += weight * share[i] * x * x * x * y
                xxxz += weight * share[i] * x * x * x * z
                yyyz += weight * share[i] * y * y * y * z
                xyz += weight * share[i] * x * y * z
        distance += float(length)
        for place, moment in enumerate((xxxy, xxxz, yyyz, xyz)):
            odd_moments[3 + place] += moment
    return distance, math.sqrt(farthest), math.sqrt(remotest)


@fast_kernel
def _mean_signed_square(p: np.float32, q: np.float32, r: np.float32) -> np.float32:
    """The exact mean of x|x| over a triangle whose corners have x = p, q and r."""
    low, middle, high = min(p, q, r), max(min(p, q), min(max(p, q), r)), max(p, q, r)
    square = (p * p + q * q + r * r + p * q + q * r + r * p) / np.float32(6)
    # Take the sign of the middle corner, and mend the tip that reaches across zero, if one does.
    tip = min(low, np.float32(0)) if middle >= 0 else max(high, np.float32(0))
    spans = max(np.float32(3) * (high - low) * abs(tip - middle), np.float32(1e-30))
    mean = square - tip * tip * tip * tip / spans
    return mean if middle >= 0 else -mean


@fast_kernel
def _mean_distance(first: Point, second: Point, third: Point) -> float:
    """The exact mean distance of a triangle from the origin, by the divergence theorem.

    3 ∫r dA = Σ d (∫r dl + h² ∫dl/r) - h³ Ω, where h is the plane's distance from the origin,
    d each edge's signed distance from the origin's foot in that plane, and Ω the solid angle.
    """
    a, b, c = _double(first), _double(second), _double(third)
    normal = cross(minus(b, a), minus(c, a))
    twice_area = math.sqrt(dot(normal, normal))
    to_a, to_b, to_c = math.sqrt(dot(a, a)), math.sqrt(dot(b, b)), math.sqrt(dot(c, c))
    at_corners = (to_a + to_b + to_c) / 3
    if twice_area <= 1e-14 * at_corners**2:
        return at_corners
    volume = abs(dot(a, normal))
    height = volume / twice_area
    cosines = to_a * to_b * to_c + dot(a, b) * to_c + dot(b, c) * to_a + dot(c, a) * to_b
    total = -2 * height**3 * math.atan2(volume, cosines)
    for p, q, to_p, to_q in ((a, b, to_a, to_b), (b, c, to_b, to_c), (c, a, to_c, to_a)):
        edge = minus(q, p)
        length, swept = math.sqrt(dot(edge, edge)), cross(p, edge)
        offset = dot(swept, normal) / (twice_area * length)
        inverse = math.log((to_p + to_q + length) / max(to_p + to_q - length, 1e-30))
        along = (dot(q, edge) * to_q - dot(p, edge) * to_p) / length
        total += offset * (along + (offset**2 + 3 * height**2) * inverse) / 2
    # Rounding can spoil the sum on the thinnest slivers; a mean cannot leave this range.
    return min(max(2 * total / (3 * twice_area), 0.0), at_corners)


@fast_kernel
def _double(point: Point) -> Point:
    return np.float64(point[0]), np.float64(point[1]), np.float64(point[2])
