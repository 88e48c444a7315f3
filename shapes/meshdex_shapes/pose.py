"""Continuous PCA: the frame and the scale in which every descriptor sees a mesh."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.jit import fast_kernel, kernel
from meshdex_shapes.mesh import Mesh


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
    origin = mesh.vertices[0]
    unit = float(np.abs(mesh.vertices[:: max(1, len(mesh.vertices) // 64)] - origin).max()) or 1.0
    areas, total, first, second = _moments(mesh.vertices, mesh.faces, origin, unit)
    if not total > 0:
        raise MeshError("the mesh has no surface: every triangle has zero area")
    mean = first / total
    variances, columns = np.linalg.eigh(second / total - np.outer(mean, mean))
    variances, axes = np.maximum(variances[::-1], 0), np.ascontiguousarray(columns.T[::-1])
    spread = math.sqrt(variances.sum())
    centroid = origin + mean * unit
    vertices = _transform(mesh.vertices, centroid, axes / (spread * unit))
    distance, sides = _second(vertices, mesh.faces, areas)
    distance /= total
    signs = np.where(sides < 0, -1.0, 1.0)
    vertices *= (signs / distance).astype(np.float32)
    scale = distance * spread
    areas *= np.float32(1 / scale**2)
    return Pose(
        centroid,
        axes * signs[:, None],
        scale * unit,
        total * unit**2,
        variances / scale**2,
        vertices,
        areas,
        vertices.min(0).astype(float),
        vertices.max(0).astype(float),
        float(np.sqrt((vertices**2).sum(1).max())),
    )


@kernel
def _moments(vertices, faces, origin, unit):
    areas = np.empty(len(faces), np.float32)
    first, second, total = np.zeros(3), np.zeros((3, 3)), 0.0
    p = np.empty((3, 3))
    for f in range(len(faces)):
        for c in range(3):
            for a in range(3):
                p[c, a] = (vertices[faces[f, c], a] - origin[a]) / unit
        ux, uy, uz = p[1, 0] - p[0, 0], p[1, 1] - p[0, 1], p[1, 2] - p[0, 2]
        vx, vy, vz = p[2, 0] - p[0, 0], p[2, 1] - p[0, 1], p[2, 2] - p[0, 2]
        area = 0.5 * math.sqrt(
            (uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2
        )
        areas[f] = area
        total += area
        for a in range(3):
            s = p[0, a] + p[1, a] + p[2, a]
            first[a] += area * s / 3
            for b in range(3):
                second[a, b] += (
                    area
                    / 12
                    * (
                        s * (p[0, b] + p[1, b] + p[2, b])
                        + p[0, a] * p[0, b]
                        + p[1, a] * p[1, b]
                        + p[2, a] * p[2, b]
                    )
                )
    return areas, total, first, second


@fast_kernel
def _transform(vertices, centroid, matrix):
    posed = np.empty(vertices.shape, np.float32)
    for i in range(len(vertices)):
        x, y, z = (
            vertices[i, 0] - centroid[0],
            vertices[i, 1] - centroid[1],
            vertices[i, 2] - centroid[2],
        )
        for a in range(3):
            posed[i, a] = matrix[a, 0] * x + matrix[a, 1] * y + matrix[a, 2] * z
    return posed


@kernel
def _second(vertices, faces, areas):
    sides, distance = np.zeros(3), 0.0
    for f in range(len(faces)):
        i, j, k = faces[f, 0], faces[f, 1], faces[f, 2]
        longest = 0.0
        for axis in range(3):
            a, b, c = float(vertices[i, axis]), float(vertices[j, axis]), float(vertices[k, axis])
            low, high = min(a, b, c), max(a, b, c)
            longest = max(longest, high - low)
            middle = max(min(a, b), min(max(a, b), c))
            square = (a * a + b * b + c * c + a * b + b * c + a * c) / 6
            sign = 1.0 if middle >= 0 else -1.0
            lone = low if middle >= 0 else high
            if lone * sign < 0:
                square -= lone**4 / (3 * (high - low) * abs(lone - middle))
            sides[axis] += areas[f] * sign * square
        steps = 1 + int(min(longest * 6, 16))
        total = 0.0
        for s in range(steps):
            for t in range(2 * (steps - s) - 1):
                third = (1 + t % 2) / 3
                u, v = (s + third) / steps, (t // 2 + third) / steps
                square = 0.0
                for axis in range(3):
                    square += (
                        vertices[i, axis] * (1 - u - v)
                        + vertices[j, axis] * u
                        + vertices[k, axis] * v
                    ) ** 2
                total += math.sqrt(square)
        distance += areas[f] * total / steps**2
    return distance, sides
