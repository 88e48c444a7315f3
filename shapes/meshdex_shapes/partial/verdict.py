"""Whether a placement is one to act on.

Coverage alone cannot say. A broken face lies on nothing, a solid bar covers a plate with holes,
and a flat patch lies on anything.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats, transform_points
from meshdex_shapes.partial import icp
from meshdex_shapes.partial.surfels import EVEN_COUNT, Surfels
from meshdex_shapes.partial.tuning import TUNING


class Break(NamedTuple):
    """The face by which the inner shape was broken or cut from the outer, or sunk into it.

    Attributes:
        up, level: the unbroken part is where the height along `up` is below `level`.
        holds: (n,) which probes lie on that face.
    """

    up: Floats
    level: float
    holds: NDArray[np.bool_]


def find_break(inner: Surfels, covered: Floats, tolerance: float) -> Break:
    """The missed probes that lie about one plane and face along it, if the shape ends there."""
    points, normals = inner.points[:, : len(covered)], inner.normals[:, : len(covered)]
    holds = is_missed = covered < 1 / 2
    none = Break(np.zeros(3), np.inf, np.zeros(len(covered), np.bool_))
    for _ in range(3):  # each round drops misses that lie elsewhere
        if (count := np.count_nonzero(holds)) <= 3:
            return none
        own, facing = points[:, holds], normals[:, holds]
        own = own - own.mean(axis=1, keepdims=True)
        # Across a thin wall the points lie in a line, and only their normals tell the plane.
        up = np.linalg.eigh(own @ own.T - TUNING.roughest**2 * facing @ facing.T)[1][:, 0]
        heights = up @ points
        heights -= (middle := np.partition(heights[holds], count // 2)[count // 2])
        spread = np.partition(np.abs(heights[holds]), count // 2)[count // 2]
        depth = min(TUNING.break_spreads * spread, TUNING.roughest) + 2 * tolerance
        holds = is_missed & (np.abs(heights) < depth) & (np.abs(up @ normals) > 1 / 2)
    side = 1 if heights.sum() < 0 else -1
    if np.count_nonzero(side * heights > depth) > TUNING.few_missed * len(covered):
        return none
    return Break(side * up, side * middle - depth, holds)


class Verdict(NamedTuple):
    """What a placement of high coverage shows.

    Attributes:
        found: whether it fits, and does so in more ways than chance would give.
        plain: whether it fits, but no better than it would on many other shapes.
        span: the share of the outer surface that the inner one's convex hull encloses.
        contradiction: of the outer surface in that hull, the share that the inner one lacks.
    """

    found: bool = False
    plain: bool = False
    span: float = 0.0
    contradiction: float = 0.0


class Witness:
    """What an inner surface can tell about the outer ones that it is laid on."""

    def __init__(self, surfels: Surfels) -> None:
        self._surfels = surfels
        self._points, self._normals = (each[:, : TUNING.witnesses] for each in surfels.arrays[:2])

    def judge(
        self,
        outer: Surfels | None,
        pose: Floats,
        measures: icp.Measures,
        tolerance: float,
        is_real: bool,
        share: float,
    ) -> Verdict:
        """Weigh the simple surfaces that coincide against the doubts about the placement.

        Args:
            outer: is given if it may have nothing more within the inner surface's hull.
            is_real: whether the pose keeps the real sizes, which is one more coincidence.
            share: of the user's model. Its many small bodies have many chances to fit.
        """
        [covered], [close] = measures.covered, measures.close
        face = find_break(self._surfels, covered, tolerance)
        weights = self._weights * ~face.holds[: len(self._weights)]
        surfaces = float(weights @ covered[: len(weights)])
        span, against = self._enclosed(outer, pose, face, tolerance) if outer else (share, 0.0)
        is_intact = not face.holds.any() and (span >= TUNING.all_of or not outer)
        looseness = 1 - float(close[~face.holds].mean())
        doubt = TUNING.misfit_doubt * (looseness + against) ** 2 - math.log2(share)
        surprise = surfaces + is_real + TUNING.intact_surprise * is_intact - doubt
        fits = surfaces >= TUNING.least_detail * float(weights.sum())
        found = fits and surprise >= TUNING.least_surprise
        plain = fits and not found and against <= TUNING.few_missed
        return Verdict(found, plain, span, against)

    def _enclosed(
        self, outer: Surfels, pose: Floats, face: Break, tolerance: float
    ) -> tuple[float, float]:
        """A verdict's span and contradiction. What lies beyond a break does not contradict."""
        back, run = np.linalg.inv(pose), icp.Pass(EVEN_COUNT, 0, tolerance, False)
        [shown] = icp.improve(back[None], outer.arrays, self._target, run).covered
        points = transform_points(back, outer.points[:, :EVEN_COUNT].T.astype(float))
        outside = (points.astype(np.float32) @ self._hull[:3] + self._hull[3]).max(axis=1)
        lacked = np.count_nonzero((shown < 1 / 2) & (outside < 0) & (points @ face.up < face.level))
        span = float(np.mean(outside < TUNING.hull_margin))
        return span, lacked / max(lacked + float(shown.sum()), 1)

    @cached_property
    def _weights(self) -> Floats:
        """What each surfel tells. Those on one plane, cylinder or sphere count as about one in all.

        On those surfaces, the line between any two points is square to the sum of their normals.
        """
        points, normals = self._points, self._normals
        cosines, rises = normals.T @ normals, normals.T @ points
        rises -= rises.diagonal()[:, None].copy()
        is_alike = np.abs(rises - np.sign(cosines) * rises.T) < TUNING.one_surface
        return 1 / np.count_nonzero(is_alike & (np.abs(cosines) > 1 / 2), axis=1)

    @cached_property
    def _target(self) -> icp.Target:
        return icp.close_target(self._surfels)

    @cached_property
    def _hull(self) -> Floats:
        """(4, m) the planes around the surface, which is thickened so that it may be flat."""
        from scipy.spatial import ConvexHull  # slow to import

        sides = np.resize([1, -1], self._points.shape[1]) * TUNING.tolerance
        hull = ConvexHull((self._points + sides * self._normals).T, qhull_options="QJ")
        return hull.equations.T.astype(np.float32)
