"""Measurements of two prepared shapes under a placement of the second on the first."""

from dataclasses import dataclass

from meshdex_shapes.comparison.hausdorff import NO_EXCUSES, Excuses, farthest, unexcused_distances
from meshdex_shapes.comparison.icp import invert_similarity
from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.comparison.tree import FAR, distances
from meshdex_shapes.kernels.vec3 import Floats, scale_of, transform_points

# Shares of the first shape's size. Beyond what faceting explains, two surfaces that coincide differ
# nowhere by more than TOLERANCE, and on little of their area by more than BROAD_TOLERANCE.
TOLERANCE, BROAD_TOLERANCE = 0.002, 0.00025
LITTLE_AREA = 0.05
RESOLUTION = 2e-5  # smaller deviations go unmeasured
# A near variant has this share of each surface within this share of the size from the other.
NEAR_SHARE, NEAR_DISTANCE = 0.8, 0.01


@dataclass(frozen=True, eq=False)
class Direction:
    """From the points of `source` to the surface of `target`. Results are in the first's units.

    Attributes:
        to_target: (4, 4) from the source's frame.
        unit: the length of the target's unit, in the first's units.
        size: the first's size, in the target's units.
    """

    source: Prepared
    target: Prepared
    to_target: Floats
    unit: float
    size: float

    def distances(self, points: Floats) -> Floats:
        """(n,) from (n, 3) points in the source's frame."""
        return distances(self.target.tree, transform_points(self.to_target, points)) * self.unit

    def faults(self, points: Floats, tolerance: float = TOLERANCE) -> Floats:
        """`distances`, with 0 wherever the tolerance or the faceting accounts for them."""
        placed = transform_points(self.to_target, points)
        trees = self.source.tree, self.target.tree
        return unexcused_distances(*trees, self._excuses(tolerance), placed) * self.unit

    def broad_faults(self) -> float:
        """The share of the area past the broad tolerance. It tells a shim from a thicker one."""
        return float((self.faults(self.source.probes[::2], BROAD_TOLERANCE) > 0).mean())

    def unfaceted_probes(self) -> Floats:
        """The source's probes, less those whose deviation is put down to faceting."""
        probes = self.source.probes
        is_close = self.distances(probes) <= BROAD_TOLERANCE * self.size * self.unit
        return probes[is_close | (self.faults(probes, BROAD_TOLERANCE) > 0)]

    def passes_spot_check(self) -> bool:
        """At the probes."""
        return self.broad_faults() <= LITTLE_AREA and not self.faults(self.source.probes).any()

    def is_exact(self) -> bool:
        """Whether no point of the source is measurably off the target."""
        return self._farthest(NO_EXCUSES, RESOLUTION * self.size, RESOLUTION * self.size) == 0

    def is_faultless(self) -> bool:
        """At every point of the source."""
        tolerance = TOLERANCE * self.size
        return self._farthest(self._excuses(TOLERANCE), tolerance, tolerance) == 0

    def largest_distance(self, known: float) -> float:
        """From any point of the source, or `known` if none is farther than that."""
        floor = max(known / self.unit, RESOLUTION * self.size)
        return max(known, self._farthest(NO_EXCUSES, floor, FAR) * self.unit)

    def _farthest(self, excuses: Excuses, floor: float, enough: float) -> float:
        source, target = self.source.tree, self.target.tree
        return farthest(source, target, excuses, source.triangles, self.to_target, floor, enough)[0]

    def _excuses(self, share: float) -> Excuses:
        source, target, tolerance = self.source, self.target, share * self.size
        most = tolerance + max(source.most_slack * scale_of(self.to_target), target.most_slack)
        return Excuses(
            source.slack, target.slack, most, tolerance, invert_similarity(self.to_target)
        )


def both_ways(first: Prepared, second: Prepared, placement: Floats) -> tuple[Direction, Direction]:
    """From the first to the second, and back."""
    scale = scale_of(placement)
    return (
        Direction(first, second, invert_similarity(placement), scale, first.size / scale),
        Direction(second, first, placement, 1.0, first.size),
    )
