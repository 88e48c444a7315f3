"""From a user's cloud to what a search needs of it: its surface, and what its camera saw."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import InputError
from meshdex_shapes.kernels.vec3 import Floats, scale_of
from meshdex_shapes.partial import clouds
from meshdex_shapes.partial.clouds import Patches
from meshdex_shapes.partial.describing import Scannable
from meshdex_shapes.partial.tuning import TUNING as PARTIAL
from meshdex_shapes.readers import refusals_naming
from meshdex_shapes.readers.clouds import Cloud
from meshdex_shapes.scans import segments, sight
from meshdex_shapes.scans.supports import Mask, find_supports, is_raised
from meshdex_shapes.scans.tuning import TUNING
from meshdex_shapes.scans.viewpoint import find_viewpoints


class Cells(NamedTuple):
    """A scan's points, thinned to n.

    Attributes:
        neighbours: (n, k) the nearest of each.
        weights: (n,) each one's share of the points. A stray has none.
        segments: (n,) the label of the smooth stretch of surface to which each belongs.
        places: (n, 2) in the image, in standard deviations from its middle.
        is_at_rim: (n,) whether it is where the image ends.
        is_raised: (n,) whether it is off the supports.
    """

    patches: Patches
    neighbours: NDArray[np.intp]
    weights: Floats
    segments: NDArray[np.int32]
    places: Floats
    is_at_rim: Mask
    is_raised: Mask


class Scan(NamedTuple):
    """A cloud, ready to be searched for. Its coordinates are about its middle, and in radii.

    Attributes:
        is_scene: whether all things in it are asked for. Otherwise it is a box around one.
        is_cluttered: whether it may show more than that thing, as it has a support or comes
            straight from a camera.
        frame: (4, 4) to the cloud's own coordinates.
        cells: of all but the supports.
        with_supports: of everything, if the supports may be faces of the thing itself.
        supports: (k, 4) planes.
        images: one for each viewpoint that it may have.
        noise: how far its points stray from their surface.
    """

    is_scene: bool
    is_cluttered: bool
    frame: Floats
    cells: Cells
    with_supports: Cells | None
    supports: Floats
    images: list[sight.RangeImage]
    noise: float


class _Picture:
    """Where points are in the scan's image. With no viewpoint, that is the plane they fill best."""

    def __init__(self, survey: Floats, viewpoints: list[Floats]) -> None:
        from scipy.spatial import ConvexHull  # slow to import

        self.viewpoint = viewpoints[0] if viewpoints else None
        flat = self._flat(survey)
        variances, axes = np.linalg.eigh(np.cov(flat.T))
        self._middle = flat.mean(axis=0)
        self._axes = (axes / np.sqrt(np.abs(variances) + 1e-12))[:, -2:]
        self._sides = ConvexHull(self.places(survey), qhull_options="QJ").equations

    def warped(self, points: Floats) -> Floats:
        """(n, 3) in coordinates that shrink things as their distance from the camera does."""
        if self.viewpoint is None:
            return points
        seen = sight.bearings(sight.camera_at(self.viewpoint), points)
        seen[:, 2] = np.log(seen[:, 2])
        return seen * _distance(self.viewpoint)

    def remoteness(self, points: Floats) -> Floats | float:
        if self.viewpoint is None:
            return 1.0
        return np.linalg.norm(points - self.viewpoint, axis=1) / _distance(self.viewpoint)

    def places(self, points: Floats) -> Floats:
        return (self._flat(points) - self._middle) @ self._axes

    def is_at_rim(self, places: Floats) -> Mask:
        return (places @ self._sides[:, :2].T + self._sides[:, 2]).max(axis=1) > -TUNING.rim

    def _flat(self, points: Floats) -> Floats:
        return points if self.viewpoint is None else self.warped(points)[:, :2]


def load_cloud(model: Scannable) -> Cloud:
    cloud = model.load_surface()
    if not isinstance(cloud, Cloud):
        raise InputError(f"{model.name} is not a point cloud")
    return cloud


def read_scan(model: Scannable, is_scene: bool) -> Scan:
    cloud = load_cloud(model)
    with refusals_naming(model.name):
        return describe_scan(cloud.points, is_scene)


def describe_scan(cloud: Floats, is_scene: bool) -> Scan:
    """Of (n, 3) finite points, which may be in any order."""
    most = TUNING.scene_points if is_scene else PARTIAL.sampled_points
    points, frame = clouds.centred(clouds.sample(cloud, most))
    # A random sample keeps the density of the points, which tells where the camera stood.
    few = np.unique(clouds.sample(points, TUNING.surveyed_points), axis=0)
    survey, _ = clouds.fit_patches(few)
    origin = -frame[:3, 3] / scale_of(frame)
    viewpoints = find_viewpoints(survey, origin)
    picture = _Picture(few, viewpoints)
    supports = find_supports(survey, viewpoints, None if is_scene else picture.places(few))

    # The side of a cell must well exceed the noise, or its patch would face anywhere.
    noise, reach = float(np.quantile(survey.thickness, 1 / 4)), float(np.median(survey.reaches))
    side = max(min(TUNING.cell_per_noise * noise, reach / 2), PARTIAL.finest_cell)
    raised = points[is_raised(points, supports)]
    if len(supports) and _cell_count(raised, 2 * side) < clouds.LEAST_POINTS:
        raised, supports = points, supports[:0]
    count = TUNING.scene_cells if is_scene else TUNING.cells
    cells = _thin(raised, side, count, picture, supports[:0])
    is_in_doubt = len(supports) and not is_scene
    with_supports = _thin(points, side, count // 2, picture, supports) if is_in_doubt else None

    spacing = reach * np.sqrt(np.pi / PARTIAL.neighbours * len(few) / len(points))
    pixel = max(TUNING.pixel * spacing, side)
    images = [sight.range_image(each, points, pixel / _distance(each)) for each in viewpoints]
    noise = min(noise, TUNING.most_noise)
    is_cluttered = is_scene or len(supports) > 0 or np.array_equal(viewpoints, [origin])
    return Scan(is_scene, is_cluttered, frame, cells, with_supports, supports, images, noise)


def upright(scan: Scan) -> Floats:
    """(3, 3) by which to multiply the cloud's points to have z up, and the camera towards -y."""
    camera = scan.images[0].camera[:3, :3] if scan.images else np.eye(3)[[0, 2, 1]] * [1, 1, -1]
    _, down, ahead = camera
    normals = scan.supports[:, :3] / np.linalg.norm(scan.supports[:, :3], axis=1, keepdims=True)
    # Of a table and a wall, the table faces more nearly up in the image.
    up = normals[(normals @ down).argmin()] if len(normals) else -down
    right = np.cross(ahead if abs(ahead @ up) < 0.99 else -down, up)
    right /= np.linalg.norm(right)
    return np.column_stack([right, np.cross(up, right), up])


def _distance(viewpoint: Floats) -> float:
    """From a camera to what it sees. It may stand in the very middle of a room."""
    return max(float(np.linalg.norm(viewpoint)), 1.0)


def _cell_count(points: Floats, side: float) -> int:
    return int(clouds.thin(points, side, len(points))[0].max(initial=0))


def _thin(points: Floats, side: float, most: int, picture: _Picture, supports: Floats) -> Cells:
    """Cells grow with the distance from the camera, so that far things do not take them all."""
    cell_of, _ = clouds.thin(picture.warped(points), side, most)
    patches, neighbours = clouds.fit_patches(clouds.cell_means(points, cell_of))
    reaches = patches.reaches / picture.remoteness(patches.points)
    weights = np.bincount(cell_of) * (reaches <= PARTIAL.stray_reach * np.median(reaches))
    places = picture.places(patches.points)
    return Cells(
        patches,
        neighbours,
        weights / weights.sum(),
        segments.smooth_segments(patches, neighbours, weights > 0, picture.viewpoint),
        places,
        picture.is_at_rim(places),
        is_raised(patches.points, supports),
    )
