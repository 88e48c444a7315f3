"""Things on a table, as a structured-light camera of the Kinect's kind would see them.

Lengths are metres. The camera is at the origin and looks along z, with y downwards.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from meshdex_shapes.generate.solids import box
from meshdex_shapes.geometry.topology import face_areas
from meshdex_shapes.kernels.vec3 import Floats, affine, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering import raster
from meshdex_shapes.rendering.views import Grid

WIDTH, HEIGHT = 640, 480
_BASELINE = 0.075  # from the camera to its projector
_DISPARITY_STEP = 1 / 350  # of the inverse depth: 2.9 mm at one metre
_MISMADE = 0.007  # the standard deviation of the stretch of a thing, along each axis
_STEEPEST = 5  # the tangent of the slant from which a surface returns nothing


class Frame(NamedTuple):
    """One depth image of k things.

    Attributes:
        points: (rows, columns, 3), NaN where the camera has no reading.
        owners: (rows, columns) the number of the thing that each pixel shows, or -1.
        shown: (k,) the share of each thing's outline that is in the image and not hidden.
        poses: (k, 4, 4) from each thing's own coordinates to the camera's.
        heights: (rows, columns) how far above the table each pixel's surface truly is.
    """

    points: Floats
    owners: np.ndarray
    shown: Floats
    poses: Floats
    heights: Floats

    def cloud(self) -> Floats:
        return self.points[np.isfinite(self.points[..., 2])]

    def boxed(self, thing: int, rng: Generator) -> Floats:
        """The points in a box around a thing, too wide by up to a quarter on each side."""
        pixels = np.argwhere(self.owners == thing)
        margins = rng.uniform(0, 1 / 4, (2, 2)) * np.ptp(pixels, axis=0)
        top, left = np.maximum(pixels.min(axis=0) - margins[0], 0).astype(int)
        bottom, right = (pixels.max(axis=0) + margins[1] + 1).astype(int)
        return self._replace(points=self.points[top:bottom, left:right]).cloud()


def table_frame(things: list[Mesh], rng: Generator) -> Frame:
    """The things stand close together, and may touch. Half of the tables stand at a wall."""
    # No real thing is quite its model.
    things = [Mesh(each.vertices * rng.normal(1, _MISMADE, 3), each.faces) for each in things]
    poses = _arrange(things, rng)
    room = [
        box((*rng.uniform(0.6, 1, 2), 0.03), (0, 0, -0.015)),
        box((6, 3, 0.03), (0, 1.5, -0.7)),
    ]
    if rng.random() < 1 / 2:
        rear = max(
            transform_points(p, t.vertices)[:, 1].max() for p, t in zip(poses, things, strict=True)
        )
        room.append(box((3, 0.02, 2), (0, rear + rng.uniform(0.02, 0.2), 0)))
    turn = Rotation.from_euler("xz", [90 + rng.uniform(20, 60), rng.uniform(-8, 8)], degrees=True)
    camera = affine(turn.as_matrix(), np.array([0, 0.04, rng.uniform(0.75, 1.1)]))
    focal, poses = rng.uniform(570, 1070), camera @ poses
    layers = np.array(
        [_nearness(*placed, focal) for placed in zip(things, poses, strict=True)]
        + [_nearness(part, camera, focal) for part in room]
    )
    owners = np.where(layers.argmax(axis=0) < len(things), layers.argmax(axis=0), -1)
    owners[layers.max(axis=0) == 0] = -1
    shown = np.zeros(len(things))
    for number, (thing, pose) in enumerate(zip(things, poses, strict=True)):
        corners = transform_points(pose, thing.vertices)
        is_inside = (np.abs(corners[:, :2]) * focal < corners[:, 2:] * (WIDTH, HEIGHT) / 2).all()
        shown[number] = is_inside * (owners == number).sum() / max((layers[number] > 0).sum(), 1)
    rows, columns = np.indices((HEIGHT, WIDTH)) + 1 / 2
    rays = np.dstack([columns - WIDTH / 2, rows - HEIGHT / 2, np.full_like(rows, focal)]) / focal
    nearness = layers.max(axis=0)
    heights = (rays / np.maximum(nearness, 1e-9)[..., None] - camera[:3, 3]) @ camera[:3, 2]
    return Frame(rays * _read(nearness, focal, rng)[..., None], owners, shown, poses, heights)


def _arrange(things: list[Mesh], rng: Generator) -> Floats:
    """Each thing comes to rest, and slides outwards from the middle until it is clear."""
    poses, taken = [], []
    for thing in things:
        pose = _at_rest(thing, rng)
        outline = transform_points(pose, thing.vertices)[:, :2]
        outline = outline[ConvexHull(outline, qhull_options="QJ").vertices]
        angle = rng.uniform(0, 2 * np.pi)
        way, shift = np.array([np.cos(angle), np.sin(angle)]), 0.0
        while any(_overlap(outline + shift * way, other) for other in taken):
            shift += 0.004
        spaced = (shift + rng.choice([0, 0.02, 0.05])) * way
        is_clear = not any(_overlap(outline + spaced, other) for other in taken)
        pose[:2, 3] += (step := spaced if is_clear else shift * way)
        poses.append(pose)
        taken.append(outline + step)
    return np.array(poses)


def _overlap(first: Floats, second: Floats) -> bool:
    """Whether no line of 32 directions parts two convex outlines."""
    angles = np.arange(32) * np.pi / 16
    ways = np.array([np.cos(angles), np.sin(angles)])
    return bool(((first @ ways).max(axis=0) > (second @ ways).min(axis=0)).all())


def _at_rest(thing: Mesh, rng: Generator) -> Floats:
    """A pose on the plane z = 0, in which the centroid is locally lowest."""
    centroid = np.average(thing.vertices[thing.faces].mean(axis=1), 0, face_areas(thing))
    planes = ConvexHull(thing.vertices - centroid, qhull_options="QJ").equations
    tossed = Rotation.random(rng=rng).apply([0, 0, 1])
    facing = planes[:, :3] @ tossed
    near = planes[facing >= min(0.7, facing.max())]
    *down, offset = near[near[:, 3].argmax()]
    turn = Rotation.from_euler("z", rng.uniform(0, 7)) * Rotation.align_vectors([0, 0, -1], down)[0]
    return affine(turn.as_matrix(), np.array([0, 0, -offset]) - turn.apply(centroid))


def _nearness(mesh: Mesh, pose: Floats, focal: float) -> Floats:
    """The inverse depth at each pixel, or 0. In these coordinates a flat face stays flat."""
    x, y, z = transform_points(pose, mesh.vertices).T
    corner = np.array([WIDTH / 2, HEIGHT / 2, 1])
    projected = np.column_stack([focal * x, focal * y, np.ones_like(z)]) / z[:, None]
    faces = mesh.faces[(z[mesh.faces] > 0).all(axis=1)]
    views = raster.render(
        projected.astype(np.float32), faces, Grid(-corner, corner, (WIDTH, HEIGHT, 1))
    )
    return np.maximum(views.far[2], 0)


def _read(nearness: Floats, focal: float, rng: Generator) -> Floats:
    """The depths that the camera reports: ragged, blurred, warped, in steps, and with gaps."""

    def waves(length: int) -> Floats:
        coarse = rng.normal(size=(HEIGHT // length + 2, WIDTH // length + 2))
        return 1.5 * ndimage.zoom(coarse, length, order=1)[:HEIGHT, :WIDTH]

    pixels = np.indices(nearness.shape)
    lit_from = pixels[1] - focal * _BASELINE * nearness
    is_lit = lit_from <= np.minimum.accumulate(lit_from[:, ::-1], axis=1)[:, ::-1] + 1 / 2
    ragged = pixels + focal / 800 * np.array([waves(4), waves(4)])
    seen = ndimage.map_coordinates(nearness * is_lit, ragged, order=0, mode="nearest")
    seen = ndimage.median_filter(seen, 3)
    # Matching a window of the pattern rounds off edges, but does not bridge a jump in depth.
    blurred = ndimage.gaussian_filter(seen, focal / 400)
    seen = np.where(np.abs(blurred - seen) < 0.005, blurred, seen)
    slope = np.hypot(*np.gradient(seen)) * focal / np.maximum(seen, 1e-9)
    is_read = (seen > 1 / 4) & (slope < _STEEPEST) & (waves(10) < 2.4)
    seen = seen * rng.normal(1, 0.005) + _DISPARITY_STEP * (0.3 * waves(4) + 0.35 * waves(40))
    steps = np.maximum(np.rint(seen / _DISPARITY_STEP), 1)
    return np.where(is_read, np.round(1 / (steps * _DISPARITY_STEP), 3), np.nan)
