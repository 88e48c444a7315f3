"""How much two shapes have in common, and where a piece or a scan lies on its whole."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meshdex_shapes.comparison.pairing import inverse
from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.surface import DENSE_FACES
from meshdex_shapes.kernels.vec3 import Floats, scale_of, transform_points
from meshdex_shapes.partial.describing import surfels_of
from meshdex_shapes.partial.place_on import place_on
from meshdex_shapes.readers.clouds import Cloud
from meshdex_shapes.registration.neighbours import nearest_points

_MOST_POINTS = 50_000  # of a cloud
_NEIGHBOURS = 6  # of evenly scattered points: 99% of their surface is nearer to one than the sixth


class PreparedCloud:
    """A cloud, with what measuring an overlap needs of a `Prepared` mesh."""

    def __init__(self, cloud: Cloud) -> None:
        self.surface = cloud
        surfels = surfels_of(cloud, is_outer=False)
        self.size, self.noise = 2 * surfels.size, surfels.noise * surfels.size
        order = np.random.default_rng(0).permutation(len(cloud.points))
        self._points = cloud.points[order[:_MOST_POINTS]]
        self.even_points = self._points[: TUNING.samples]

    @cached_property
    def _spacing(self) -> float:
        neighbours = nearest_points(self._points, self.even_points, _NEIGHBOURS)
        return float(np.median(neighbours.distances[:, -1]))

    def distances_from(self, points: Floats) -> Floats:
        """(n,) to the cloud. It has no surface between its points, so its spacing is taken off."""
        return np.maximum(nearest_points(self._points, points).distances[:, 0] - self._spacing, 0)


Shape = Prepared | PreparedCloud


@dataclass(frozen=True, eq=False)
class Overlap:
    """Two shapes under a (4, 4) transform of the second onto the first."""

    first: Shape
    second: Shape
    transform: Floats

    @cached_property
    def distances(self) -> tuple[Floats, Floats]:
        """From even points of each shape to the other, in the first's units."""
        ours = transform_points(inverse(self.transform), self.first.even_points)
        theirs = transform_points(self.transform, self.second.even_points)
        return self.second.distances_from(ours) * self._scale, self.first.distances_from(theirs)

    @property
    def size(self) -> float:
        """That of the smaller shape."""
        return min(self.first.size, self.second.size * self._scale)

    def shares_within(self, distance: float) -> tuple[float, float]:
        """The share of each surface that lies within a distance of the other."""
        ours, theirs = (float(np.mean(each <= distance)) for each in self.distances)
        return ours, theirs

    @cached_property
    def shares(self) -> tuple[float, float]:
        """The share of each surface that lies near the other."""
        return self.shares_within(self.near)

    @property
    def near(self) -> float:
        """The distance within which a point counts as near, with what a cloud's noise adds.

        It goes by the thickness, so that a long screw is not near one of the next thread size.
        """
        near = max(_near(self.first), _near(self.second) * self._scale) or np.inf
        noise = TUNING.noise_width * (self.first.noise + self.second.noise * self._scale)
        return min(near, TUNING.near_size * self.size) + noise

    @property
    def merit(self) -> float:
        """How good the transform is. Above all, one shape should lie on the other."""
        is_real = abs(self._scale - 1) < TUNING.resolution and np.linalg.det(self.transform) > 0
        return max(self.shares) + min(self.shares) / 2 + TUNING.least_gain * is_real

    @property
    def _scale(self) -> float:
        return scale_of(self.transform)


def _near(shape: Shape) -> float:
    """A share of a mesh's thickness, and what its faceting adds. A cloud has neither."""
    if isinstance(shape, PreparedCloud):
        return 0.0
    gauges = shape.gauges
    # Twice the volume over the area is a plate's thickness, and a rod's radius.
    thickness = 2 * (gauges.root_volume**3 / gauges.root_area**2 or gauges.spread_z)
    sag = gauges.mean_sag * (len(shape.mesh.faces) <= DENSE_FACES)
    least = gauges.rounding + TUNING.least_misfit * shape.size
    return max(TUNING.near_thickness * thickness + 2 * sag, least)


def as_piece(first: Shape, second: Shape) -> Overlap | None:
    """Either shape laid on the other as a search for pieces would lay it, at any scale."""
    found = [
        (placement, piece)
        for piece, whole in ((second, first), (first, second))
        if (placement := place_on(piece.surface, whole.surface))
    ]
    if not found:
        return None
    placement, piece = max(found, key=lambda each: each[0].score)
    transform = placement.transform
    return Overlap(first, second, transform if piece is second else inverse(transform))
