"""Weighs the evidence that a shape stands in a scan in some pose.

That a scan's points lie on a shape says little, as a flat patch lies on anything. So the camera
and the table testify too, and so does whatever the shape leaves unexplained.
"""

import math
from typing import NamedTuple

import numpy as np

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, column, dot, transform_point, vector
from meshdex_shapes.partial.surfels import Singles, Surfels
from meshdex_shapes.scans import sight
from meshdex_shapes.scans.scan import Scan
from meshdex_shapes.scans.subjects import Subject
from meshdex_shapes.scans.tuning import TUNING, Doubts

_UNDER = -1.5  # the height from which a point is under a support, and not merely on it


class Objections(NamedTuple):
    """What speaks against each of k poses of a shape. All are (k,).

    Attributes:
        through, unseen: see `sight.testify`.
        sunk: the share of the shape that is under a support.
        clearance: the height of its lowest point, as `supports.heights` measures it.
    """

    through: Floats
    unseen: Floats
    sunk: Floats
    clearance: Floats

    @property
    def cost(self) -> Floats:
        """A quick sum, to choose among poses that have not settled yet."""
        return TUNING.through_cost * (self.through + self.sunk) + TUNING.unseen_cost * self.unseen


class Contact(NamedTuple):
    """How a subject's probes lie on a shape in one pose.

    Attributes:
        covered, close: of each probe, as in `icp.Measures`.
        area_ratio: the subject's area over the shape's.
        rescaling: the logarithm of the factor between its scale and the nearest real one.
        is_converted: whether that real scale is a change of units.
        is_lenient: whether the tolerance was widened.
    """

    covered: Floats
    close: Floats
    area_ratio: float
    rescaling: float
    is_converted: bool
    is_lenient: bool


def objections(
    scan: Scan, subject: Subject, shape: Surfels, poses: Floats, count: int, error: float
) -> Objections:
    """Of (k, 4, 4) poses of the subject on the shape, whose first `count` surfels are looked at."""
    placed = _into_scan(poses, subject.to_scan)
    sides = [sight.testify(each, placed, shape.arrays, count, error) for each in scan.images]
    seen = sides[0] if sides else np.zeros((2, len(poses)))
    if len(sides) > 1:  # front and back could not be told apart, so the kinder one counts
        seen = np.where(sides[0][0] <= sides[1][0], *sides)
    return Objections(seen[0], seen[1], *_stand(placed, subject.floors, shape.points, count))


def coverage(scan: Scan, subject: Subject, covered: Floats) -> float:
    """The share of the points off the supports that is covered; in a scene, of the subject's."""
    if scan.is_scene:
        return _mean_of(covered, subject.members[subject.probed])
    is_raised = subject.cells.is_raised[subject.probed]
    return _mean_of(covered, is_raised) * subject.share


def doubts(scan: Scan, subject: Subject, fit: Contact, against: Objections) -> Doubts:
    """How strong each reason is to doubt one pose. `Doubts` says what they mean."""
    cells, probed, covered = subject.cells, subject.probed, fit.covered
    shares = covered / (covered.sum() + 1e-3)
    segments = cells.segments[probed]
    of_segments = np.bincount(segments, covered)[segments] / np.bincount(segments)[segments]
    normals = subject.probes.normals
    relief = abs(np.linalg.eigvalsh((normals * shares) @ normals.T)[1])
    flatness = max(math.log(TUNING.usual_relief / (relief + TUNING.least_relief)), 0)
    explained = 1.0 if scan.is_scene else coverage(scan, subject, covered)
    through, unseen, sunk, clearance = (float(each[0]) for each in against)
    is_cluttered = scan.is_cluttered and cells is scan.cells
    places = cells.places[probed]
    spread = np.abs(shares @ places**2 - (shares @ places) ** 2)
    box = not scan.is_scene
    return Doubts(
        missed=_soft(1 - _mean_of(covered, subject.members[probed])),
        split=_soft(1 - float(shares @ of_segments)),
        unexplained=-math.log(explained + 0.01),
        leftover=_soft(1 - explained) * (not is_cluttered),
        loose=-math.log(shares @ fit.close + 0.01),
        through=_soft(through, TUNING.few_through),
        unseen=unseen * is_cluttered,
        cropped=_soft(unseen) * (not is_cluttered),
        sunk=_soft(sunk, TUNING.few_through),
        floating=min(_soft(clearance - 1, 1), 2),
        cut=float(shares @ cells.is_at_rim[probed]) * is_cluttered,
        small=max(math.log(TUNING.usual_share / fit.area_ratio), 0),
        flat=flatness,
        free=min(math.sqrt(abs(fit.rescaling) / TUNING.mismade), 1) * (1 + scan.is_scene / 2),
        converted=fit.is_converted and abs(fit.rescaling) < TUNING.mismade,
        lenient=fit.is_lenient,
        blind=not scan.images,
        narrow=-box * np.log(spread + 0.01).sum() / 2,
        scene=not box,
        slight=(not box) * -math.log((covered.mean() + 1e-3) * subject.share * 20),
    )


def log_odds(found: Doubts) -> float:
    """The logarithm of the odds that the shape is really there, in a usual collection."""
    return TUNING.undoubted - math.sumprod(found, TUNING.doubts)


def _mean_of(values: Floats, chosen: np.ndarray) -> float:
    return float(values @ chosen) / max(int(chosen.sum()), 1)


def _soft(share: float, knee: float = TUNING.few_missed) -> float:
    """Grows as the share up to `knee`, and then as its logarithm: the first few tell most."""
    return math.log1p(max(share, 0) / knee)


@fast_kernel
def _into_scan(poses: Floats, to_scan: Floats) -> Floats:
    """`to_scan` times the inverse of each similarity. NumPy takes as long as the rest of a test."""
    placed = np.zeros_like(poses)
    for index, pose in enumerate(poses):
        square = dot(vector(pose, 0), vector(pose, 0))
        for row in range(3):
            placed[index, row, 3] = to_scan[row, 3]
            for axis in range(3):
                placed[index, row, axis] = dot(vector(to_scan, row), vector(pose, axis)) / square
                placed[index, row, 3] -= placed[index, row, axis] * pose[axis, 3]
    return placed


@fast_kernel
def _stand(poses: Floats, floors: Floats, points: Singles, count: int) -> tuple[Floats, Floats]:
    """`sunk` and `clearance` of each pose."""
    sunk, clearance = np.zeros(len(poses)), np.full(len(poses), 1e9 if len(floors) else 0.0)
    for index in range(len(poses)):
        for floor in range(len(floors)):
            for i in range(count):
                point = transform_point(poses[index], column(points, i))
                height = dot(vector(floors, floor), point) + floors[floor, 3]
                sunk[index] += (height < _UNDER) / count
                clearance[index] = min(clearance[index], height)
    return sunk, clearance
