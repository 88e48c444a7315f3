"""The tuned numbers of a scan's search, in the order of its steps.

They were tuned on the simulated tables of `benchmarks.scans` with the seed 0, and on the clouds of
`benchmarks.pieces` with another seed than its own. No real scan had a part in it.
A reach is the radius of a patch, which is about two cells.
"""

from dataclasses import dataclass
from typing import NamedTuple

from meshdex_shapes.partial.tuning import Effort


class Doubts(NamedTuple):
    """The reasons to doubt that a shape stands in a scan. Each is 0 where there is none."""

    missed: float  # the subject has points that lie off the shape
    split: float  # the shape covers only part of a smooth stretch of surface
    unexplained: float  # the box holds much else
    leftover: float  # it holds anything else, though the scan is not cluttered
    loose: float  # the points that lie on the shape do so loosely
    through: float  # the camera saw past where the shape would be
    unseen: float  # in clutter, the shape reaches to where the scan has no readings
    cropped: float  # the same in a clean scan, which may be of a part
    sunk: float  # the shape reaches under a support
    floating: float  # it does not reach down to one
    cut: float  # what it covers is cut off by the image's rim
    small: float  # the subject is a small part of the shape
    flat: float  # what it covers is about one plane
    free: float  # its scale is not the real one, which is odder still in a scene
    converted: float  # its scale is a change of units
    lenient: float  # it fits only within a wider tolerance
    blind: float  # there is no viewpoint, and so no camera to testify
    narrow: float  # what it covers spans little of the box
    slight: float  # or is a small share of a scene
    scene: float  # a scene gives a shape many more chances to fit


# What each takes off the logarithm of the odds. They were rounded from logistic regressions on
# right and wrong sightings.
_WEIGHTS = Doubts(
    missed=1.6,
    split=3.5,
    unexplained=1.8,
    leftover=1.2,
    loose=2,
    through=1.7,
    unseen=7,
    cropped=0.8,
    sunk=0.9,
    floating=1.4,
    cut=25,
    small=3,
    flat=3.5,
    free=3.5,
    converted=1,
    lenient=4,
    blind=3,
    narrow=2,
    slight=1,
    scene=3,
)
_VOTE = Effort(128, 16, 11, 52, 28)


@dataclass(frozen=True)
class Tuning:
    # The viewpoint. A misfit is the mean error of the logarithm of the density.
    surveyed_points: int = 2000  # that judge a viewpoint, and that find the supports
    directions: int = 96  # that are tried before the best is refined
    overlap_cost: float = 0.5  # the misfit of having every point on another's line of sight
    most_overlap: float = 0.2  # more than this from every side, and a cloud is taken to be merged
    same_misfit: float = 0.03  # a viewpoint within this of the best may be the true one

    # Supports. Shares are of the surveyed points.
    least_support: float = 0.06  # the share that must lie on one
    least_raised: float = 0.02  # the share that must lie in front of it
    most_behind: float = 0.2  # the points just behind it, for each that lies on it
    least_span: float = 1.85  # in a box, its points' mean square place; that of all points is 2
    least_width: float = 1.5  # or with no sure viewpoint, their mean square radius over the rest's
    first_tolerance: float = 0.3  # of a proposed plane, in reaches
    plane_tolerance: float = 4.5  # of a fitted one, in median gaps

    # Cells and the range image.
    scene_points: int = 400_000  # drawn at random from a larger scene
    cells: int = 3000  # the most that thinning leaves of a box
    scene_cells: int = 24_000
    cell_per_noise: float = 4.0  # the least side of a cell
    pixel: float = 1.3  # the least side of a pixel, in spacings of the points
    most_noise: float = 0.03  # in radii of the cloud; more than this is its own detail
    rim: float = 0.06  # the width of the image's rim, in places
    crease: float = 0.25  # how far neighbours' normals lean together in one, about in radians
    least_segment: int = 12  # cells

    # Subjects.
    least_subject: int = 40  # cells
    most_cut: float = 0.25  # cells at the rim over the root of all, for a group that is not cut off
    farthest: float = 3.0  # a group ends at this many times its cells' median distance
    offset_cost: float = 1.0  # taken off the logarithm of a prominence, for each square place
    cut_cost: float = 0.5  # and for being cut off
    sprawl_cost: float = 1.0  # and for each factor of e in a group's width over its area's root
    clean: float = 3.0  # the prominence of everything, in a scan that is not cluttered
    least_prominence: float = 0.1  # in a box
    alike: float = 0.9  # two groups that have this share in common are one subject
    subjects: int = 4  # of a box
    scene_subjects: int = 24  # in each round
    lining: tuple[float, float] = (0.03, 0.07)  # shares of the cells that are support at the rim
    unsupported: tuple[float, float] = (8, 0.1)  # at those, the prominence of all with supports
    surroundings: float = 3.0  # how far from a subject its probes lie, in its sizes
    probes: int = 384

    # Placing. Lengths are in sizes of the subject.
    vote: Effort = _VOTE  # for a trial; noisy normals need more voters
    screened_poses: int = 6  # of that vote, that go on to ICP
    noise_factor: float = 2.0  # the tolerance for each unit of noise
    tolerance: float = 0.004  # which is added to that, as no real thing is quite its model
    range_error: float = 1.5  # by how many tolerances a range may be wrong
    rough_range_error: float = 0.04  # the same as a length, for a rough guess
    rough_surfels: int = 128  # on which the camera judges a rough guess
    through_cost: float = 4.0  # taken off the logarithm of a closeness, for all of a shape
    unseen_cost: float = 0.6
    rough_weight: float = 0.5  # of both, for a rough guess
    rough_free_cost: float = 0.05  # the same for a free scale
    retried_poses: int = 16  # of a thorough vote, that go on to ICP
    jolts: int = 10  # of each size
    jolt_sizes: tuple[float, ...] = (0.06, 0.03)
    fair: float = -18.0  # the score from which a fit is also judged leniently
    leniency: float = 2.5  # the factor by which that widens the tolerance
    snap: float = 0.06  # a scale whose logarithm is this near to a real one's is tried as that

    # Judging.
    few_missed: float = 0.03  # the share from which a doubt grows only as its logarithm
    few_through: float = 0.01  # the same for `through` and `sunk`
    usual_share: float = 0.3  # of a shape's area that one view shows, at the least
    usual_relief: float = 0.1  # the second eigenvalue of the normals' scatter, at the least
    least_relief: float = 0.005  # which noise gives to a plane
    mismade: float = 0.08  # up to this, a wrong scale may be the fault of the camera or the maker
    undoubted: float = 10.5  # the logarithm of the odds where nothing is in doubt
    doubts: Doubts = _WEIGHTS
    usual_size: int = 1000  # of a collection in which a score of 0 is enough to be found
    crowding: float = 1.5  # what each factor of e in its size adds to that
    fewest: int = 50  # a smaller one counts as this, as its shapes may well be variants
    rivalry: float = 3.0  # a shape whose score is this far below the best one's is not found
    plain: float = 1.5  # the doubt `flat` from which a hit that is not found may be plain
    plain_coverage: float = 0.9

    # Spending the trials. Scores are logarithms of odds.
    trials: int = 1500  # for a box
    largest_view: float = 1.25  # the greatest scale at which a thing on a table is tried
    free_delay: float = 2.5  # the factor by which its trials at a free scale wait longer
    first_round: int = 25  # each later round is as long as all before it
    longest_round: int = 200
    least_trials: int = 4  # of one subject in one round
    refined: float = 0.8  # guesses in a round, for each root of its trials
    retried: int = 2  # in each round
    retry_cost: float = 1.5  # taken off a score for each retry, in choosing the next
    sure: float = 5.0  # the score that ends a search after its first round
    patience: float = 1.2  # by which that falls for each factor of e in the trials
    scene_trials: int = 400  # for a scene's most prominent subject
    scene_favour: float = 0.3  # another gets that, times its prominence to this power
    scene_sure: float = 2.0  # the score above chance from which a shape's cells are set aside
    overlap: float = 0.4  # two things in a scene have at most this share of their cells in common
    hopeless: float = 4.0  # a shape that is this far below chance is not listed for a scene


TUNING = Tuning()
