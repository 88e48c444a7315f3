"""Surfels from bare points: thins a scan, drops its strays, and estimates normals and noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.topology import first_equal_rows
from meshdex_shapes.kernels.vec3 import Floats, affine, scale_of, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.surfels import EVEN_COUNT, SurfelArrays, Surfels, even_order
from meshdex_shapes.partial.tuning import TUNING
from meshdex_shapes.readers.clouds import Cloud
from meshdex_shapes.registration.neighbours import nearest_points

LEAST_POINTS = 32
_FARTHEST = 500  # radii. Strays are drawn in to here, so that a cell's number fits in 64 bits.


class Patches(NamedTuple):
    """A small plane at each of n points, fitted to its neighbours.

    Attributes:
        points, normals: (n, 3). A normal has either sign.
        thickness, width: (n,) the neighbours' deviation across the plane, and the least along it.
        reaches: (n,) the distance of the farthest neighbour.
    """

    points: Floats
    normals: Floats
    thickness: Floats
    width: Floats
    reaches: Floats

    def take(self, chosen: np.ndarray) -> Patches:
        return Patches(*(column[chosen] for column in self))


def cloud_surfels(cloud: Floats, keep_all: bool = False) -> Surfels:
    """The surfels of (n, 3) finite points, which may be in any order and of any density.

    There are `EVEN_COUNT` at most, or with `keep_all` as many as thinning leaves.
    """
    points, frame = centred(sample(cloud, TUNING.sampled_points))
    thinned = cell_means(points, thin(points, TUNING.finest_cell, TUNING.thinned_points)[0])
    patches, _ = fit_patches(thinned)
    is_kept = patches.reaches <= TUNING.stray_reach * np.median(patches.reaches)
    return patch_surfels(patches.take(is_kept), frame, None if keep_all else EVEN_COUNT)


def sample(points: Floats, most: int) -> Floats:
    if len(points) <= most:
        return points
    return points[np.random.default_rng(0).choice(len(points), most, replace=False)]


def centred(cloud: Floats) -> tuple[Floats, Floats]:
    """The points about their middle and in radii, and the (4, 4) frame that takes them back."""
    few = sample(cloud, TUNING.thinned_points)
    middle = np.median(few, axis=0)
    radius = float(np.median(np.linalg.norm(few - middle, axis=1))) or 1.0
    points = np.clip((cloud - middle) / radius, -_FARTHEST, _FARTHEST)
    return points, affine(radius * np.eye(3), middle)


def thin(places: Floats, side: float, most: int) -> tuple[NDArray[np.int32], float]:
    """Each place's cell, and the side of the cells, which grows until `most` at most are taken."""
    while True:
        first = first_equal_rows(np.floor(places / side).astype(np.int64))
        numbers = np.cumsum(first == np.arange(len(first)), dtype=np.int32)
        if numbers.max(initial=0) <= most:
            return numbers[first] - 1, side
        side *= max(1.15, np.sqrt(numbers[-1] / most))


def cell_means(points: Floats, cells: NDArray[np.int32]) -> Floats:
    """One point for each cell. That evens out the density, and lessens the noise."""
    sums = np.column_stack([np.bincount(cells, column) for column in points.T])
    return sums / np.bincount(cells)[:, None]


def fit_patches(points: Floats) -> tuple[Patches, NDArray[np.intp]]:
    """The patch at each of n distinct points, and the (n, k) neighbours that it was fitted to."""
    if len(points) < LEAST_POINTS:
        raise MeshError(
            f"a point cloud needs {LEAST_POINTS} distinct points, and this has {len(points)}"
        )
    distances, neighbours = nearest_points(points, points, TUNING.neighbours)
    around = points[neighbours]
    around -= around.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(around.transpose(0, 2, 1) @ around / TUNING.neighbours)
    thickness, width = np.sqrt(np.maximum(variances[:, :2], 1e-14)).T
    return Patches(points, axes[:, :, 0], thickness, width, distances[:, -1]), neighbours


def patch_surfels(patches: Patches, frame: Floats, most: int | None = EVEN_COUNT) -> Surfels:
    """Surfels at `most` of the patches. `frame` takes those to the cloud's own coordinates."""
    area = np.pi * (patches.reaches**2).sum() / TUNING.neighbours
    columns = np.ascontiguousarray(patches.points.T, np.float32)
    chosen = patches.take(even_order(columns, np.zeros_like(columns))[:most])

    # Like a stored shape's, the frame has the principal axes.
    centroid, turn = chosen.points.mean(axis=0), np.linalg.eigh(np.cov(chosen.points.T))[1]
    turn *= np.sign(np.linalg.det(turn))
    size = 2 * float(np.linalg.norm(chosen.points - centroid, axis=1).mean())
    own = affine(turn * size, centroid)
    # Edges and thin walls thicken a neighbourhood too, so the thinnest quarter tell the noise.
    noise = TUNING.noise_per_thickness * np.quantile(chosen.thickness, 1 / 4) / size
    return Surfels(
        *arrays_in(own, chosen),
        float(area / size**2),
        frame @ own,
        float(min(noise, TUNING.most_noise)),
    )


def arrays_in(frame: Floats, patches: Patches) -> SurfelArrays:
    """The patches as surfels, in coordinates that `frame` takes to their own."""
    size = scale_of(frame)
    turn, blur = frame[:3, :3] / size, patches.thickness / patches.width
    return SurfelArrays(
        np.ascontiguousarray(((patches.points - frame[:3, 3]) @ turn).T / size, np.float32),
        np.ascontiguousarray((patches.normals @ turn).T, np.float32),
        np.interp(blur, TUNING.trusted_thickness, (1, 0)).astype(np.float32),
    )


def cloud_mesh(cloud: Cloud) -> Mesh:
    """A small square across each of a few thousand points, so that a cloud can be drawn."""
    surfels = cloud_surfels(cloud.points, keep_all=True)
    normals = surfels.normals.T.astype(float)
    along = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    along *= 0.9 * surfels.spacing(len(surfels)) / np.linalg.norm(along, axis=1, keepdims=True)
    across = np.cross(normals, along)
    corners = surfels.points.T[:, None] + np.stack([along, across, -along, -across], axis=1)
    faces = 4 * np.arange(len(corners))[:, None] + [0, 1, 2, 0, 2, 3]
    vertices = transform_points(surfels.frame, corners.reshape(-1, 3).astype(float))
    return Mesh(vertices, faces.reshape(-1, 3).astype(np.int32), cloud.units)


def as_mesh(surface: Mesh | Cloud) -> Mesh:
    return cloud_mesh(surface) if isinstance(surface, Cloud) else surface
