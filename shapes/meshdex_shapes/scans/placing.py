"""Places one stored shape on one subject: a rough guess, a close fit, and a careful second try.

The steps are those of `partial.candidate`, but at each of them the camera has a say in the choice.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from meshdex_shapes.kernels.vec3 import Floats, affine, scale_of
from meshdex_shapes.partial import icp
from meshdex_shapes.partial.clouds import arrays_in
from meshdex_shapes.partial.poses import TURNS_OF_A_BOX, Proposer
from meshdex_shapes.partial.query import PartialQuery
from meshdex_shapes.partial.shortlist import Trial
from meshdex_shapes.partial.surfels import EVEN_COUNT, Surfels
from meshdex_shapes.partial.tuning import TUNING as PARTIAL
from meshdex_shapes.scans import judging
from meshdex_shapes.scans.scan import Scan
from meshdex_shapes.scans.subjects import Subject
from meshdex_shapes.scans.supports import Mask
from meshdex_shapes.scans.tuning import TUNING


class Sighting(NamedTuple):
    """A pose of a subject on a shape.

    Attributes:
        is_real: whether the pose keeps the real sizes, but for a change of units.
        score: the logarithm of the odds that the shape is there. A rough guess has its closeness.
        is_flat: whether what lies on the shape is about one plane.
    """

    pose: Floats
    is_real: bool
    score: float = -math.inf
    coverage: float = 0.0
    is_flat: bool = False


NOWHERE = Sighting(np.eye(4), is_real=False)


class Suspect:
    """A stored shape, with what a search has found out about its being one subject.

    Attributes:
        key: by which the caller knows the shape.
        rough: the best guess of the trials since it was last refined.
        best: the best guess that has been refined.
    """

    def __init__(
        self, scan: Scan, subject: Subject, query: PartialQuery, shape: Surfels, key: int
    ) -> None:
        self.rough = self.best = NOWHERE
        self.retries, self.key = 0, key
        self._scan, self._subject, self._query, self._shape = scan, subject, query, shape
        self._proposer, self._probes = Proposer(subject.surfels, shape), subject.surfels.arrays
        self._size = scale_of(subject.to_scan)
        self._noise = TUNING.noise_factor * scan.noise / self._size

    def try_out(self, trial: Trial) -> None:
        """Guess roughly, from a quick vote and from the principal axes."""
        poses = self._proposer.vote(self._query.quick_table, trial.scale, TUNING.vote)
        poses = np.concatenate([poses, affine(trial.scale * TURNS_OF_A_BOX)])
        rescale = not (trial.is_real or trial.is_whole)
        poses, scores = self._settle_roughly(poses, rescale, TUNING.screened_poses)
        score = scores[0] - TUNING.rough_free_cost * (not trial.is_real)
        if score > self.rough.score:
            self.rough = Sighting(poses[0], trial.is_real, score)

    def refine(self) -> None:
        """Fit the rough guess closely, and keep it if it is the best so far."""
        if self.rough is not NOWHERE:
            self._judge(self.rough.pose.copy(), self.rough.is_real)
        self.rough = NOWHERE

    def retry(self) -> None:
        """Look for a better pose: by a thorough vote, by turning the best, and by jolting it.

        ICP cannot slide a shape along a plane or a cylinder until its outline agrees. Jolts do.
        """
        self.retries += 1
        if self.best is NOWHERE:
            self.refine()
        if self.best is NOWHERE:  # no size that is allowed fits
            return
        pose, is_real = self.best.pose, self.best.is_real
        poses = self._proposer.vote(self._query.thorough_table, scale_of(pose), PARTIAL.thorough)
        poses = np.concatenate([poses, self._proposer.spins() @ pose])
        poses, _ = self._settle_roughly(poses, not is_real, TUNING.retried_poses)
        self._judge_closest(poses[: PARTIAL.screened_poses], is_real)
        rng = np.random.default_rng(self.retries)
        for size in TUNING.jolt_sizes:
            pose, is_real = self.best.pose, self.best.is_real
            self._judge_closest(pose @ _jolts(rng, size, not is_real), is_real)

    def transform(self) -> Floats:
        """(4, 4) from the cloud's own coordinates to the shape's, for the best guess."""
        return self._shape.frame @ self.best.pose @ np.linalg.inv(self._subject.surfels.frame)

    def covered_cells(self) -> Mask:
        """Which of the scan's cells lie on or near the best guess, whatever their normals."""
        probes, pose = arrays_in(self._subject.to_scan, self._scan.cells.patches), self.best.pose
        probes.trust[:] = 0
        run = icp.Pass(len(probes.trust), 0, 2 * self._tolerance(pose) * scale_of(pose), False)
        return icp.improve(pose[None], probes, self._target, run).covered[0] > 1 / 4

    def _settle_roughly(self, poses: Floats, rescale: bool, count: int) -> tuple[Floats, Floats]:
        """The `count` most promising poses after rough ICP, the best first, and their scores."""
        scale = scale_of(poses[0])
        target = icp.rough_target(self._shape, PARTIAL.rough_reach * scale)
        tolerance = PARTIAL.screening_tolerance * target.reach
        run = icp.Pass(PARTIAL.screening_probes, 0, tolerance, False)
        poses = poses[(-icp.improve(poses, self._probes, target, run).closeness).argsort()[:count]]
        tolerance = PARTIAL.rough_tolerance * target.reach + self._noise * scale
        run = icp.Pass(PARTIAL.probes, PARTIAL.steps, tolerance, rescale)
        scores = np.log(icp.improve(poses, self._probes, target, run).closeness + 1e-9)
        against = self._objections(
            poses, TUNING.rough_surfels, TUNING.rough_range_error + self._noise
        )
        scores -= TUNING.rough_weight * against.cost
        order = (-scores).argsort()
        return poses[order], scores[order]

    def _judge_closest(self, poses: Floats, is_real: bool) -> None:
        tolerance = self._tolerance(poses[0])
        run = icp.Pass(PARTIAL.probes, PARTIAL.steps, tolerance * scale_of(poses[0]), not is_real)
        scores = np.log(icp.improve(poses, self._probes, self._target, run).closeness + 1e-9)
        scores -= self._objections(poses, 2 * TUNING.rough_surfels, 2 * tolerance).cost
        self._judge(poses[scores.argmax()], is_real)

    def _judge(self, pose: Floats, is_real: bool) -> None:
        """Fit a pose closely, and keep it if it is the best so far.

        A camera may bend a surface by far more than its noise shows, and a real thing is never
        quite its model. So a fair fit is judged leniently too, at a cost.
        """
        tolerance = self._tolerance(pose)
        run = icp.Pass(PARTIAL.probes, PARTIAL.steps, tolerance * scale_of(pose), not is_real)
        icp.improve(pose[None], self._probes, self._target, run)
        sighting = self._sighting(pose, is_real, tolerance, is_lenient=False)
        if TUNING.fair < sighting.score < TUNING.undoubted - TUNING.doubts.lenient:
            lenient = self._sighting(pose.copy(), is_real, TUNING.leniency * tolerance, True)
            sighting = max(sighting, lenient, key=lambda each: each.score)
        enlargement = self._enlargement(sighting.pose)
        if sighting.score > self.best.score and self._query.allows(enlargement):
            self.best = sighting
        growth = math.log(self._nearest_real(enlargement) / enlargement)
        if not is_real and abs(growth) < TUNING.snap:  # real size may fit as well
            factor = math.exp(growth)
            self._judge(sighting.pose * (factor, factor, factor, 1), is_real=True)

    def _sighting(
        self, pose: Floats, is_real: bool, tolerance: float, is_lenient: bool
    ) -> Sighting:
        """Let the pose settle, in place, among the subject's surroundings, and weigh it."""
        scan, subject = self._scan, self._subject
        run = icp.Pass(TUNING.probes, PARTIAL.steps // 2, tolerance * scale_of(pose), not is_real)
        [covered], [close], _ = icp.improve(pose[None], subject.probes, self._target, run)
        area_ratio = subject.surfels.area * scale_of(pose) ** 2 / self._shape.area
        real = self._nearest_real(enlargement := self._enlargement(pose))
        rescaling = 0 if is_real else math.log(enlargement / real)
        fit = judging.Contact(covered, close, area_ratio, rescaling, real != 1, is_lenient)
        against = self._objections(pose[None], EVEN_COUNT, TUNING.range_error * tolerance)
        doubts = judging.doubts(scan, subject, fit, against)
        score, coverage = judging.log_odds(doubts), judging.coverage(scan, subject, covered)
        return Sighting(pose, is_real, score, coverage, doubts.flat > TUNING.plain)

    def _enlargement(self, pose: Floats) -> float:
        """How much the pose enlarges the scan, between the cloud's and the shape's coordinates."""
        return scale_of(pose) * self._shape.size / self._subject.surfels.size

    def _nearest_real(self, enlargement: float) -> float:
        """The allowed enlargement that is nearest to this one, and at most a change of units."""
        real = self._query.real_enlargements
        return float(real[np.abs(np.log(real / enlargement)).argmin()])

    def _objections(self, poses: Floats, count: int, error: float) -> judging.Objections:
        scan, subject = self._scan, self._subject
        return judging.objections(scan, subject, self._shape, poses, count, error * self._size)

    def _tolerance(self, pose: Floats) -> float:
        """The gap up to which a point lies on the shape, in sizes of the subject."""
        spacing = self._shape.spacing(len(self._shape)) / scale_of(pose)
        rounding = min(PARTIAL.tolerance_per_spacing * spacing, PARTIAL.most_rounding)
        return self._noise + TUNING.tolerance + rounding / 2

    @cached_property
    def _target(self) -> icp.Target:
        return icp.close_target(self._shape)


def _jolts(rng: np.random.Generator, size: float, rescale: bool) -> Floats:
    """(k, 4, 4) random motions that move a subject by about `size`."""
    from scipy.spatial.transform import Rotation  # slow to import

    turns, shifts, growths = rng.normal(size=(3, TUNING.jolts, 3)) * size
    factors = np.exp(growths[:, :1, None] / 2 * rescale)
    return affine(Rotation.from_rotvec(2 * turns).as_matrix() * factors, shifts)
