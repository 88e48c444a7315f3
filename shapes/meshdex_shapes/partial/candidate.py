"""Places a query on one candidate: a rough guess, a close fit, and a careful second try."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from meshdex_shapes.kernels.vec3 import Floats, affine, scale_of
from meshdex_shapes.partial import icp, voting
from meshdex_shapes.partial.breaks import find_break
from meshdex_shapes.partial.poses import TURNS_OF_A_BOX, Proposer
from meshdex_shapes.partial.query import PartialQuery
from meshdex_shapes.partial.shortlist import Trial
from meshdex_shapes.partial.surfels import EVEN_COUNT, SurfelArrays, Surfels
from meshdex_shapes.partial.tuning import TUNING, Effort
from meshdex_shapes.partial.verdict import Verdict, Witness


class Guess(NamedTuple):
    """A pose, and how well it fits.

    Attributes:
        is_real: whether the pose keeps the real sizes, but for a change of units.
        fit: the coverage of all but a broken face.
        score: what orders guesses, the higher the better.
    """

    pose: Floats
    is_real: bool
    coverage: float = 0.0
    fit: float = 0.0
    score: float = -math.inf


NO_GUESS = Guess(np.eye(4), is_real=False)


class Placement(NamedTuple):
    """Where a query lies on a candidate, or the candidate in the query.

    Attributes:
        transform: (4, 4) from the query's own coordinates to the candidate's.
        score: what orders placements, the higher the better.
        found, plain, span: see `Verdict`.
    """

    transform: Floats
    coverage: float
    score: float
    found: bool
    plain: bool
    span: float


class Candidate:
    """A stored shape, with what a search has found out about it so far.

    Attributes:
        rough: the best guess of the trials since it was last refined.
        best, verdict: the best guess that has been refined, and what it shows.
    """

    def __init__(self, query: PartialQuery, surfels: Surfels) -> None:
        self.rough = self.best = NO_GUESS
        self.retries, self._proposer = 0, Proposer(query.surfels, surfels)
        self._query, self._surfels = query, surfels
        both = surfels, query.surfels
        self._inner, self._outer = both if query.is_outer else reversed(both)
        self._probes, self.verdict = self._inner.arrays, Verdict()

    def try_out(self, trial: Trial, effort: Effort) -> None:
        """Guess roughly. Each call votes from new points, so a repeat may find a better pose."""
        poses = self._vote(self._query.quick_table, trial.scale, effort)
        if trial.is_whole:  # then the principal axes agree, even if the normals are of no use
            poses = np.concatenate([poses, affine(scale_of(poses[0]) * TURNS_OF_A_BOX)])
        # A whole's size is known, and rough ICP would only shrink it.
        target, run = self._rough_pass(poses[0], rescale=not (trial.is_real or trial.is_whole))
        guess = self._best_of(_screen(poses, self._probes, target), trial.is_real, target, run)
        self.rough = _better(self.rough, guess)

    def repeat(self, trial: Trial) -> None:
        """Make a trial again, with a thorough vote."""
        scale = 1 / trial.scale if self._query.is_outer else trial.scale
        self.retry(Guess(affine(scale * np.eye(3)), trial.is_real))

    def refine(self, guess: Guess) -> None:
        """Fit a rough guess closely, and keep it if it is the best so far."""
        guess = self._fit_closely(guess, TUNING.probes, TUNING.steps)
        if guess.fit > TUNING.promising:
            guess = self._finish(guess)
        if guess.score > self.best.score and self._query.allows(self.enlargement(guess.pose)):
            self.best = guess
            self.verdict = self._judge() if guess.fit > TUNING.promising else Verdict()

    def retry(self, guess: Guess) -> None:
        """Look for a better pose at the scale of a guess, with a thorough vote.

        A ring or a plate fits in many poses but for a few small features. So after a promising
        guess, the points that it misses get more say, and it is also tried turned about the axes.
        """
        self.retries += guess is self.best
        query, probes = self._query, self._probes
        if (is_promising := guess.fit > TUNING.promising) and (focus := self._focus(guess)):
            probes = focus.arrays
            if not query.is_outer:
                query = replace(query, surfels=focus)
                self._proposer.voted += EVEN_COUNT  # on to the surfels that lie on narrow faces
        poses = self._vote(query.thorough_table, self._scale(guess.pose), TUNING.thorough)
        target, run = self._rough_pass(guess.pose, rescale=not guess.is_real)
        # There are many poses, so this pass is half as long.
        run = run._replace(probes=TUNING.screening_probes, steps=TUNING.steps // 2)
        icp.improve(poses, self._probes, target, run)
        poses = _screen(poses, probes, self._target)
        if is_promising:
            spun = _screen(self._proposer.spins() @ guess.pose, probes, self._target)
            poses = np.concatenate([poses, spun])
        run = self._close_pass(guess, TUNING.probes, TUNING.steps)
        closeness = icp.improve(poses, probes, self._target, run).closeness
        self.refine(Guess(poses[closeness.argmax()], guess.is_real))

    def explained(self) -> float:
        """About what share of the query the best guess accounts for."""
        if not self._query.is_outer:
            return 1.0
        return min(1.0, self.best.coverage * self._area_ratio(self.best.pose))

    def _area_ratio(self, pose: Floats) -> float:
        """The inner shape's area over the outer one's, once they lie together."""
        return self._inner.area * scale_of(pose) ** 2 / self._outer.area

    def enlargement(self, pose: Floats) -> float:
        """How much the pose enlarges the query, between the shapes' own coordinates."""
        return self._scale(pose) * self._surfels.size / self._query.surfels.size

    def placement(self) -> Placement:
        """The best guess as a result."""
        if self.best.fit <= TUNING.promising:  # so it was measured on few probes
            self.best = self._fit_closely(self.best, TUNING.finishing_probes, steps=0)
        (pose, _, coverage, _, score), verdict = self.best, self.verdict
        transform = self._outer.frame @ pose @ np.linalg.inv(self._inner.frame)
        score += TUNING.found_bonus * verdict.found - verdict.contradiction
        if self._query.is_outer:
            # Of the shapes that lie in a query, those that make up most of it come first.
            score += (verdict.found or verdict.plain) * self._query.share * self.explained()
            transform = np.linalg.inv(transform)
        return Placement(transform, coverage, score, *verdict[:3])

    def _judge(self) -> Verdict:
        query, guess = self._query, self.best
        run = self._close_pass(guess, EVEN_COUNT, steps=0)
        measures = icp.improve(guess.pose[None], self._probes, self._target, run)
        witness = Witness(self._inner, query.extra) if query.is_outer else query.witness
        # What a holder adds may reach anywhere, and a cloud shows nothing of its far side.
        outer = None if query.is_outer or self._inner.noise else self._outer
        tolerance, share = run.tolerance / scale_of(guess.pose), query.share * self.explained()
        return witness.judge(outer, guess.pose, measures, tolerance, guess.is_real, share)

    def _vote(self, table: voting.PairTable, scale: float, effort: Effort) -> Floats:
        poses = self._proposer.vote(table, scale, effort)
        return np.linalg.inv(poses).astype(float) if self._query.is_outer else poses

    def _finish(self, guess: Guess) -> Guess:
        """The guess fitted and measured on many probes, and at real size if that is as good."""
        guess = self._fit_closely(guess, TUNING.finishing_probes, TUNING.steps)
        guess = self._fit_closely(guess, EVEN_COUNT, steps=0)
        growths = np.log(self._query.real_enlargements / self.enlargement(guess.pose))
        growth = growths[np.abs(growths).argmin()]
        if guess.is_real or abs(growth) > TUNING.snap:
            return guess
        factor = math.exp(-growth if self._query.is_outer else growth)
        return _better(self._finish(Guess(guess.pose * (factor, factor, factor, 1), True)), guess)

    def _focus(self, guess: Guess) -> Surfels | None:
        """Inner surfels of which every third is one that the guess misses, if it misses some."""
        run = self._close_pass(guess, EVEN_COUNT, steps=0)
        [covered] = icp.improve(guess.pose[None], self._probes, self._target, run).covered
        is_broken = find_break(self._probes, covered, run.tolerance / scale_of(guess.pose)).holds
        missed = np.flatnonzero(
            (covered < 1 / 2) & self._inner.is_trusted[: run.probes] & ~is_broken
        )
        if len(missed) <= 3:  # too few to fix a pose
            return None
        order = np.arange(len(covered))
        order[::3] = np.resize(missed, len(order[::3]))
        return self._inner.take(order)

    @cached_property
    def _target(self) -> icp.Target:
        return self._query.target if self._query.is_outer else icp.close_target(self._outer)

    def _rough_pass(self, pose: Floats, rescale: bool) -> tuple[icp.Target, icp.Pass]:
        target = icp.rough_target(self._outer, TUNING.rough_reach * scale_of(pose))
        tolerance = TUNING.rough_tolerance * target.reach + self._inner.noise * scale_of(pose)
        return target, icp.Pass(TUNING.probes, TUNING.steps, tolerance, rescale)

    def _close_pass(self, guess: Guess, probes: int, steps: int) -> icp.Pass:
        inner, outer, size = self._inner, self._outer, scale_of(guess.pose)
        rounding = TUNING.tolerance_per_spacing * outer.spacing(len(outer))
        tolerance = (TUNING.tolerance + self._query.extra + inner.noise) * size + outer.noise
        tolerance += min(rounding, TUNING.most_rounding * size)
        return icp.Pass(probes, steps, tolerance, not guess.is_real)

    def _fit_closely(self, guess: Guess, probes: int, steps: int) -> Guess:
        run = self._close_pass(guess, probes, steps)
        return self._best_of(
            guess.pose[None].copy(), guess.is_real, self._target, run, may_break=True
        )

    def _best_of(
        self,
        poses: Floats,
        is_real: bool,
        target: icp.Target,
        run: icp.Pass,
        may_break: bool = False,
    ) -> Guess:
        """Improve the poses by ICP, and score the one that ends closest."""
        measures = icp.improve(poses, self._probes, target, run)
        best, broken = measures.closeness.argmax(), 0.0
        pose, covered = poses[best], measures.covered[best]
        coverage = float(covered.sum()) / len(covered)
        if may_break and coverage > TUNING.least_unbroken:
            face = find_break(self._probes, covered, run.tolerance / scale_of(pose))
            broken = float(face.holds @ (1 - covered)) / len(covered)
        fit, closeness = coverage / (1 - broken), float(measures.closeness[best]) / (1 - broken)
        score = (fit + closeness) / 2 + self._plausibility(pose, is_real)
        score -= TUNING.break_cost * broken
        # Close variants share most of their surface, so the last few points tell most.
        score -= TUNING.last_points * math.log1p((1 - fit) / TUNING.few_missed)
        return Guess(pose, is_real, coverage, fit, score)

    def _plausibility(self, pose: Floats, is_real: bool) -> float:
        """What a scale adds to a score. Anything fits somewhere if it is shrunk enough."""
        bonus = 0.0
        if is_real:
            is_converted = abs(math.log(self.enlargement(pose))) > TUNING.snap
            bonus = TUNING.real_bonus / 2 if is_converted else TUNING.real_bonus
        if is_real and self._query.is_outer:  # a plate may well hold small shapes
            return bonus
        return bonus + TUNING.smallness_cost * min(
            math.log(self._area_ratio(pose) / TUNING.small_share), 0
        )

    def _scale(self, pose: Floats) -> float:
        return 1 / scale_of(pose) if self._query.is_outer else scale_of(pose)


def _better(first: Guess, second: Guess) -> Guess:
    return second if second.score > first.score else first


def _screen(poses: Floats, probes: SurfelArrays, target: icp.Target) -> Floats:
    """The few poses that fit most closely as they stand."""
    run = icp.Pass(TUNING.screening_probes, 0, TUNING.screening_tolerance * target.reach, False)
    closeness = icp.improve(poses, probes, target, run).closeness
    return poses[np.argsort(-closeness)[: TUNING.screened_poses]]
