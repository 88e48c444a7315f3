"""Places a query on one candidate: a quick guess, and a close fit for a guess that shows promise.

A pose takes the inner shape's surfels onto the outer's, whichever of them is the query.
"""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from meshdex_shapes.kernels.vec3 import Floats, affine, scale_of
from meshdex_shapes.partial import FOUND, fitting, voting
from meshdex_shapes.partial.query import Query
from meshdex_shapes.partial.surfels import EVEN_COUNT, Surfels

# How far a rough match reaches, and how near a point must be to count as on a surface: both in
# sizes of the inner shape. Sparse or noisy points widen the second.
_ROUGH_REACH, _TOLERANCE, _PER_SPACING = 0.12, 0.002, 0.035
_NEAR_MISS = 0.75  # coverage
_FREEDOM = 1.15  # of a guessed scale, in one fit
_SNAP = 1.04  # a fitted scale this near to a real one is tried as that
# Real size wins a tie. A cloud's coverage is less certain than a mesh's, so its ties are wider.
_REAL_BONUS, _CONVERTED_BONUS, _CLOUD_BONUS = 0.022, 0.012, 0.035
_LAST_POINTS = 0.03  # plain shapes share most of their surface, so the last few points tell most
# Anything fits somewhere if it is shrunk enough, so a small share of the outer area counts against.
_SMALL_SHARE, _SMALLNESS_COST = 0.2, 0.06
_SPINS = 24
_TURNS_OF_A_BOX = np.array(
    [
        turn
        for order in itertools.permutations(np.eye(3))
        for signs in itertools.product((1, -1), repeat=3)
        if np.linalg.det(turn := np.array(order) * signs) > 0
    ]
)


@dataclass(frozen=True, eq=False)
class Fit:
    """
    Attributes:
        is_real: whether the pose keeps real sizes, but for a change of units.
        promise: what the shortlist thought of this candidate.
        coverage: the share of the inner surface that lies on the outer.
        merit: what orders fits. It adds how close the fit is, and how plausible, to its coverage.
    """

    pose: Floats
    is_real: bool
    promise: float
    coverage: float = 0.0
    merit: float = 0.0


class Pairing:
    """A query and a candidate. A `scale` is the query's size over the other's, once placed."""

    def __init__(self, query: Query, candidate: Surfels) -> None:
        self.query, self.candidate = query, candidate
        own = query.surfels
        self.inner, self.outer = (candidate, own) if query.is_outer else (own, candidate)
        self._probes = fitting.probes(self.inner)
        self._voted = 0

    def guess(self, scale: float, is_real: bool, promise: float) -> Fit:
        """A rough fit. Each call votes from new points, so a repeat may do what one has not."""
        poses = self._vote(self.query.quick_table, scale, references=7, partners=40, kept=24)
        inward = scale_of(poses[0])
        if 0.93 < inward < 1.07:  # the query may be the whole surface, with normals of no use
            poses = np.concatenate([poses, affine(inward * _TURNS_OF_A_BOX)])
        target = fitting.rough_target(self.outer, _ROUGH_REACH * inward)
        poses = _closest(target, self._probes, poses, 0.4 * target.reach, kept=4)
        start = Fit(poses[0], is_real, promise)
        return self._best(start, target, poses, 48, 4, self._rough_tolerance(target, inward))

    def settle(self, rough: Fit) -> Fit:
        """A close fit from a rough one, measured on a few points."""
        return self._refine(rough, 64, 4)

    def measure(self, settled: Fit) -> Fit:
        """The same fit, measured well enough for one that is no contender."""
        return self._refine(settled, 256, 0)

    def finish(self, settled: Fit) -> Fit:
        """A fit that is measured in full, and at real size if that fits as well."""
        fit = self._refine(self._refine(settled, 192, 3), EVEN_COUNT, 0)
        if not fit.is_real:
            ratios = self.query.unit_factors / self.enlargement(fit)
            ratio = ratios[np.abs(np.log(ratios)).argmin()] ** (-1 if self.query.is_outer else 1)
            if 1 / _SNAP < ratio < _SNAP:
                real = self.finish(Fit(fit.pose * (ratio, ratio, ratio, 1), True, fit.promise))
                return max(real, fit, key=lambda each: each.merit)
        return fit

    def guess_again(self, fit: Fit) -> Fit:
        """A careful guess at the scale of a fit, which may be the right shape in a wrong pose.

        A ring or a plate fits in many poses but for a few small features. So the points that `fit`
        leaves out get a third of the say, votes come from the candidate's narrow faces
        too, and the fit is also tried turned about the outer shape's axes.
        """
        inward, query, probes = scale_of(fit.pose), self.query, self._probes
        tolerance = self._tolerance(inward)
        *_, covered = fitting.fit(
            self._target, probes, fit.pose[None], EVEN_COUNT, 0, tolerance, 1.0
        )
        missed = np.flatnonzero((covered < 0.5) & (self.inner.trust[: len(covered)] > 0.5))
        if fit.coverage > _NEAR_MISS and len(missed) > 3:
            order = np.arange(min(256, len(self.inner)))
            order[::3] = np.resize(missed, len(order[::3]))
            probes = fitting.probes(focused := self.inner.take(order))
            if not query.is_outer:
                query, self._voted = replace(query, surfels=focused), EVEN_COUNT + self._voted
        poses = self._vote(query.thorough_table, self.scale(fit), 32, partners=64, kept=80)
        rough, freedom = fitting.rough_target(self.outer, _ROUGH_REACH * inward), _freedom(fit)
        fitting.fit(
            rough, self._probes, poses, 32, 2, self._rough_tolerance(rough, inward), freedom
        )
        poses = _closest(self._target, probes, poses, 4 * tolerance, kept=5)
        if fit.coverage > _NEAR_MISS:
            spun = _spins(self._voted) @ fit.pose
            spun = _closest(self._target, probes, spun, 0.3 * self._target.reach, kept=5)
            poses = np.concatenate([poses, spun])
        _, closeness, _ = fitting.fit(self._target, probes, poses, 60, 3, tolerance, freedom)
        return replace(fit, pose=poses[closeness.argmax()])

    def scale(self, fit: Fit) -> float:
        return scale_of(fit.pose) ** (-1 if self.query.is_outer else 1)

    def enlargement(self, fit: Fit) -> float:
        """How much `transform` enlarges the query."""
        return self.scale(fit) * self.candidate.size / self.query.surfels.size

    def share_of_outer(self, fit: Fit) -> float:
        """About how much of the outer surface the inner one lies on."""
        return min(1.0, fit.coverage * self._area_ratio(fit.pose))

    def transform(self, fit: Fit) -> Floats:
        """(4, 4) from the query's own coordinates to the candidate's."""
        inward = self.outer.frame @ fit.pose @ np.linalg.inv(self.inner.frame)
        return np.linalg.inv(inward) if self.query.is_outer else inward

    @cached_property
    def _target(self) -> fitting.Target:
        return self.query.target if self.query.is_outer else fitting.exact_target(self.outer)

    def _vote(
        self, table: voting.PairTable, scale: float, references: int, partners: int, kept: int
    ) -> Floats:
        """(kept, 4, 4) poses by falling votes, from about so many points that lie on the query."""
        candidate = self.candidate
        dilution = min(max(candidate.area / (self.query.surfels.area * scale**2), 1.5), 8)
        first, self._voted = self._voted, self._voted + int(references * dilution)
        chosen = np.arange(first, self._voted) % len(candidate)
        partners = min(int(partners * dilution), len(candidate))
        poses, votes = voting.vote(
            table, candidate.points, candidate.normals, chosen, partners, scale
        )
        poses = poses[np.argsort(-votes)[:kept]]
        return inverse(poses) if self.query.is_outer else poses

    def _rough_tolerance(self, target: fitting.Target, inward: float) -> float:
        return 0.1 * target.reach + self.inner.noise * inward

    def _tolerance(self, inward: float) -> float:
        sparseness = min(_PER_SPACING * self.outer.spacing(len(self.outer)), 0.01 * inward)
        return (_TOLERANCE + self.inner.noise) * inward + self.outer.noise + sparseness

    def _area_ratio(self, pose: Floats) -> float:
        return self.inner.area * scale_of(pose) ** 2 / self.outer.area

    def _refine(self, start: Fit, count: int, rounds: int) -> Fit:
        poses, tolerance = start.pose[None].copy(), self._tolerance(scale_of(start.pose))
        return self._best(start, self._target, poses, count, rounds, tolerance)

    def _best(
        self,
        start: Fit,
        target: fitting.Target,
        poses: Floats,
        count: int,
        rounds: int,
        tolerance: float,
    ) -> Fit:
        is_rough, freedom = target.cell < target.reach, _freedom(start)
        if is_rough and self.inner.noise and abs(scale_of(start.pose) - 1) < 0.035:
            freedom = 1.0  # a whole cloud's size is right, and rough matches would shrink it
        coverage, closeness, _ = fitting.fit(
            target, self._probes, poses, count, rounds, tolerance, freedom
        )
        best = closeness.argmax()
        fit = Fit(poses[best], start.is_real, start.promise, float(coverage[best]))
        return replace(fit, merit=self._merit(fit, float(closeness[best]), is_rough))

    def _merit(self, fit: Fit, closeness: float, is_rough: bool) -> float:
        # Closer than its noise, a cloud only says which surface is thick enough to soak that up.
        # But a sparse cloud's noise is overestimated.
        is_dense_cloud = 0 < self.inner.noise < 0.0065
        weight = 0.15 if is_dense_cloud and not is_rough else 0.5
        merit = (1 - weight) * fit.coverage + weight * closeness + fit.promise
        merit -= _LAST_POINTS * math.log(1 + (1 - fit.coverage) / 0.02)
        if fit.is_real:
            is_converted = abs(self.enlargement(fit) - 1) > 0.01
            merit += _CONVERTED_BONUS if is_converted else _REAL_BONUS
            if self.inner.noise and not is_converted:
                merit += _CLOUD_BONUS * min(max((fit.coverage - FOUND) / 0.025, 0), 1)
        if not (fit.is_real and self.query.is_outer):
            merit += _SMALLNESS_COST * min(math.log(self._area_ratio(fit.pose) / _SMALL_SHARE), 0)
        return merit


def inverse(matrices: Floats) -> Floats:
    return np.linalg.inv(matrices).astype(np.float64, copy=False)


def _closest(
    target: fitting.Target, probes: fitting.Probes, poses: Floats, tolerance: float, kept: int
) -> Floats:
    _, closeness, _ = fitting.fit(target, probes, poses, 27, 0, tolerance, 1.0)
    return poses[np.argsort(-closeness)[:kept]]


def _spins(phase: float) -> Floats:
    """(k, 4, 4) turns about each principal axis, which a nearly symmetric shape hardly notices."""
    angles = (np.arange(_SPINS) + phase / np.pi % 1) * 2 * np.pi / _SPINS
    about_z = np.tile(np.eye(3), (_SPINS, 1, 1))
    about_z[:, 0, 0] = about_z[:, 1, 1] = np.cos(angles)
    about_z[:, 1, 0], about_z[:, 0, 1] = np.sin(angles), -np.sin(angles)
    about_each = [np.roll(about_z, (axis, axis), (1, 2)) for axis in range(3)]
    return affine(np.concatenate([_TURNS_OF_A_BOX, *about_each]))


def _freedom(fit: Fit) -> float:
    return 1.0 if fit.is_real else _FREEDOM
