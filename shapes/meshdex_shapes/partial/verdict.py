"""Whether a placement is one to act on.

Coverage alone cannot say. A broken face lies on nothing, a solid bar covers a plate with holes,
and a flat patch lies on anything.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from meshdex_shapes.kernels.vec3 import Floats, scale_of, transform_points
from meshdex_shapes.partial import icp
from meshdex_shapes.partial.breaks import Break, find_break
from meshdex_shapes.partial.surfels import EVEN_COUNT, Surfels
from meshdex_shapes.partial.tuning import TUNING


class Verdict(NamedTuple):
    """What a promising placement shows.

    Attributes:
        found: whether it fits, and does so in more ways than chance would give.
        plain: whether it fits, but no better than it would on many other shapes.
        span: the share of the outer surface that the inner one's convex hull encloses.
        contradiction: of the outer surface in that hull, the share that the inner one lacks.
        is_sure: whether it is found, and fits as well as the very source of the query would.
    """

    found: bool = False
    plain: bool = False
    span: float = 0.0
    contradiction: float = 0.0
    is_sure: bool = False


class Witness:
    """What an inner surface can tell about the outer ones that it is laid on.

    `extra` is the query's extra tolerance. It lets more fit by chance, so more must coincide.
    """

    def __init__(self, surfels: Surfels, extra: float) -> None:
        self._surfels, self._extra = surfels, extra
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
        face = find_break(self._surfels.arrays, covered, tolerance)
        kept, weights = ~face.holds, self._weights * ~face.holds[: len(self._weights)]
        ideal = self._ideal(outer, pose, tolerance) if outer else np.ones(len(kept))
        surfaces = float(weights @ covered[: len(weights)])
        fit = float(kept @ covered / (kept @ ideal + 1e-9)) + 2 * self._extra
        least_fit = TUNING.least_fit
        if outer and not self._extra:  # an unaltered surface may miss by sampling error alone
            least_fit = 1 - TUNING.sampling_error / math.sqrt(self._surfels_under(outer, pose))
        if fit < least_fit or surfaces < TUNING.least_detail * weights @ ideal[: len(weights)]:
            return Verdict()
        span, against = self._enclosed(outer, pose, face, tolerance) if outer else (share, 0.0)
        is_intact = kept.all() and (span >= TUNING.all_of if outer else is_real)
        doubt = TUNING.misfit_doubt * (1 - close[kept].mean() + against) ** 2 - math.log2(share)
        doubt += TUNING.upload_doubt * bool(self._extra)
        surprise = surfaces + is_real + TUNING.intact_surprise * is_intact - doubt
        found = bool(surprise >= TUNING.least_surprise)
        plain = not found and against <= TUNING.few_missed and surfaces < 2 * TUNING.least_surprise
        return Verdict(found, plain, span, against, found and fit >= TUNING.sure)

    def _ideal(self, outer: Surfels, pose: Floats, tolerance: float) -> Floats:
        """How each probe would be covered on a perfect match that is as sparse as `outer`.

        Stored surfels miss some fine detail. Other surfels of the inner surface show how much.
        """
        own, run = self._surfels, icp.Pass(EVEN_COUNT, 0, tolerance, False)
        count = TUNING.gap_filling * self._surfels_under(outer, pose)
        others = own.take(np.arange(EVEN_COUNT, len(own))[: math.ceil(count)])
        return icp.improve(np.eye(4)[None], own.arrays, icp.close_target(others), run).covered[0]

    def _surfels_under(self, outer: Surfels, pose: Floats) -> float:
        """About how many of the outer surfels the inner surface covers."""
        return len(outer) * self._surfels.area * scale_of(pose) ** 2 / outer.area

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
