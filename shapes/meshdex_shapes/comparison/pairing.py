"""Measurements of two prepared shapes under a placement of the second on the first."""

from dataclasses import dataclass

import numpy as np

from meshdex_shapes.comparison.allowances import deviations
from meshdex_shapes.comparison.faceting import SAG
from meshdex_shapes.comparison.hausdorff import Excuses, farthest
from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.comparison.tolerances import RESOLUTION, SMALLEST_GAP
from meshdex_shapes.comparison.walls import are_stray, has_wall
from meshdex_shapes.kernels.vec3 import Floats, scale_of
from meshdex_shapes.registration.bvh_queries import FAR, are_within, distances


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

    @property
    def tolerance(self) -> float:
        """What is allowed anywhere, for the files' rounding, in the target's units."""
        ours = self.source.gauges.rounding * scale_of(self.to_target)
        return RESOLUTION * self.size + ours + self.target.gauges.rounding

    def distances(self, points: Floats) -> Floats:
        """(n,) from (n, 3) points in the source's frame."""
        return distances(self.target.tree, points, self.to_target) * self.unit

    def deviations(self, points: Floats) -> Floats:
        """(n, 5) directions, distances and allowances, in the target's frame and units."""
        return self._deviations(points, self.tolerance, -1.0, -1)

    def faults(self, points: Floats, margin: float = 0.0, patience: int = -1) -> Floats:
        """`distances`, with 0 wherever rounding, faceting and `margin` × the size explain them.

        Points after the first `patience` faults get 0 too.
        """
        tolerance = self._with_margin(margin)
        found = self._deviations(points, tolerance, tolerance, patience)
        return np.where(found[:, 3] > found[:, 4], found[:, 3] * self.unit, 0)

    def has_faults(self, points: Floats, margin: float, share: float = 0.0) -> bool:
        """Whether over that share has `faults`. Mostly the distances alone tell."""
        gaps, most = self.distances(points), int(share * len(points))
        is_off = gaps > self._with_margin(margin) * self.unit
        if is_off.sum() <= most or (gaps > self._surely_faulty(margin)).sum() > most:
            return bool(is_off.sum() > most)
        return bool(np.count_nonzero(self.faults(points[is_off], margin, most + 1)) > most)

    def worst_faults(self, points: Floats, margin: float) -> Floats:
        """Up to (64, 3) of the points, the worst first. `margin` is given up if it leaves none."""
        gaps = self.distances(points)
        if gaps.max() <= self._surely_faulty(margin):
            # Looking up the faceting is slow: keep the farthest, and some from all over.
            kept = np.union1d(gaps.argsort()[-128:], np.arange(0, len(gaps), 1 + len(gaps) // 512))
            gaps = self.faults(points := points[kept], margin)
            gaps = gaps if gaps.any() else self.faults(points)
        worst = np.argsort(-gaps)[:64]
        return points[worst[gaps[worst] > gaps.max() / 3]]

    def first_faults(self, count: int) -> Floats:
        """Up to (count, 3) of the source's vertices and face centres that are at fault."""
        points = self.source.check_points
        return points[self.faults(points, patience=count) > 0]

    def is_exact(self) -> bool:
        """Whether rounding alone explains every point of the source."""
        source, target, tolerance = self.source, self.target, self.tolerance
        for points in (source.mesh_points[::127], source.mesh_points):
            if not are_within(target.tree, points, self.to_target, tolerance):
                return False
        # A hole in a solid has walls, whose centres would have been off.
        are_solids = source.gauges.root_volume > 0 and target.gauges.root_volume > 0
        gap = self._with_margin(SMALLEST_GAP)
        return are_solids or self._farthest(gap, gap) == 0

    def has_gap(self) -> bool:
        """Whether the target lacks a part of the source that lies between its check points."""
        source, gap, back = self.source, self._with_margin(SMALLEST_GAP), _inverse(self.to_target)
        excuses = Excuses(source.tree, source.slack, self.target.slack, gap, back)
        return self._farthest(gap, gap, excuses) > 0

    def has_stray_wall(self) -> bool:
        """Whether the source has a pit or a boss that the target lacks, however shallow."""
        source, tolerance, scale = self.source, self.tolerance, scale_of(self.to_target)
        pair, rows = (source.tree, self.target, self.to_target), np.arange(len(source.areas))
        # Looking up the faceting is slow, and most faces are parallel to the nearest one.
        rows = rows[are_stray(*pair, rows, np.zeros(len(rows)), tolerance)]
        allowances = self.deviations(source.face_centres(rows))[:, 4]
        # A thin disc's rim is allowed only the way to the other's flat side, but lies a sag inside.
        reaches = np.maximum(allowances, source.slack.faces[rows, SAG] * scale + tolerance)
        rows = rows[are_stray(*pair, rows, reaches, tolerance)]
        return len(rows) > 0 and has_wall(source, rows, tolerance / scale)

    def largest_distance(self, known: float) -> float:
        """From any point of the source, or `known` if none is farther than that."""
        floor = max(known / self.unit, 2 * RESOLUTION * self.size)
        return max(known, self._farthest(floor, FAR) * self.unit)

    def _with_margin(self, margin: float) -> float:
        return self.tolerance + margin * self.size

    def _surely_faulty(self, margin: float) -> float:
        """The distance, in the first's units, beyond which no faceting is an excuse."""
        slacks = self.source.greatest_slack * scale_of(self.to_target), self.target.greatest_slack
        return (self._with_margin(margin) + max(slacks)) * self.unit

    def _deviations(
        self, points: Floats, tolerance: float, ignored: float, patience: int
    ) -> Floats:
        surfaces = self.source.tree, self.source.slack, self.target.tree, self.target.slack
        points, found = np.ascontiguousarray(points), np.zeros((len(points), 5))
        deviations(*surfaces, points, self.to_target, tolerance, ignored, patience, found)
        return found

    def _farthest(self, floor: float, enough: float, excuses: Excuses | None = None) -> float:
        triangles = self.source.tree.triangles
        return farthest(self.target.tree, triangles, self.to_target, floor, enough, excuses)


def _inverse(placement: Floats) -> Floats:
    return np.asarray(np.linalg.inv(placement), np.float64)


def both_ways(first: Prepared, second: Prepared, placement: Floats) -> tuple[Direction, Direction]:
    """From the first to the second, and back."""
    scale = scale_of(placement)
    return (
        Direction(first, second, _inverse(placement), scale, first.size / scale),
        Direction(second, first, placement, 1.0, first.size),
    )
