"""The tuned numbers of a search, in the order of its steps.

Each group names the rows of `benchmarks.pieces` or `benchmarks.found` on which to check a change.
Lengths are in sizes of the inner shape. The numbers that define the stored descriptors are not
here, since they cannot change without a reindex: see `surfels`, `pairs` and `embedding`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    """How much work one vote takes."""

    table_points: int  # of the query, whose pairs go into the table
    bucket_size: int  # the pairs that the table keeps under one key
    references: int  # points of the candidate that each propose a pose
    partners: int  # points with which each reference is paired
    poses: int  # those with the most votes, which go on to ICP


@dataclass(frozen=True)
class Tuning:
    # Describing a cloud. Tuned on depth views and on points of the whole. The projections of
    # `embedding` were fitted to clouds that were described so.
    sampled_points: int = 60_000  # drawn at random from a larger cloud
    thinned_points: int = 6000  # the most that thinning leaves
    finest_cell: float = 0.004  # of the grid that thins, in radii of the cloud
    neighbours: int = 12  # to which each point's plane is fitted
    stray_reach: float = 2.5  # a stray's neighbours are this many times farther than is usual
    trusted_thickness: tuple[float, float] = (0.25, 0.75)  # over width, for full trust and for none
    noise_per_thickness: float = 1.4  # a fitted plane takes up some of the noise
    most_noise: float = 0.008  # more than this is the shape's own detail

    # Describing a model that holds others. These only bound the cost.
    most_bodies: int = 32  # that are searched on their own
    least_body: float = 0.005  # the share of the area below which a body or a new hit is nothing

    # Planning the trials. Tuned on the rows for any scale, and among 20,000 shapes.
    all_scored: int = 2000  # up to here, scoring every shape costs less than asking the index
    index_neighbours: int = 256  # of each vector that the index is asked about
    scales_per_doubling: int = 7  # ICP makes up for the rest
    piece_scales: tuple[float, float] = (0.14, 1.4)  # the least and greatest of each hypothesis
    view_scales: tuple[float, float] = (0.45, 1.5)
    holder_scales: tuple[float, float] = (0.85, 4.8)
    patch_share: float = 0.1  # of a cloud's trials, beside 1 for a view
    odd_views: float = 0.35  # the weight of a patch's cosine in a view's
    usual_view: float = 0.93  # the scale of most views
    odd_scale_cost: float = 0.25  # taken off a view's cosine for each factor of e from that
    conversion_cost: float = 0.1  # taken off a cosine for a change of units
    excess_cost: float = 0.3  # and for each factor of e by which the inner area exceeds the outer
    real_share: float = 0.85  # of the trials, if no other scale suits better than real size
    halving_gain: float = 0.13  # that share halves if other scales gain this much in cosine
    repeats: int = 5  # trials of one candidate in one ranking
    repeat_delay: float = 2.3  # its nth trial waits n to this power times as long as its first

    # Voting. Tuned on thirds, tenths and depth views.
    length_bins_per_size: int = 22  # they are even in the square root of a pair's length
    length_bins: tuple[int, int] = (4, 40)  # the first that votes, and the first that is too long
    elevation_bins: int = 9
    normal_bins: int = 5  # along each side of a cube
    turn_bins: int = 32  # a power of two
    quick: Effort = Effort(128, 16, 7, 40, 24)  # for a trial
    thorough: Effort = Effort(192, 48, 32, 64, 80)  # for a retry
    sweeping: Effort = Effort(128, 16, 16, 224, 128)  # for a region, with a trial's table
    outer_table: int = 2  # an outer query has this many times the table points
    dilution: tuple[float, float] = (1.5, 8)  # bounds on the factor by which voters are multiplied

    # ICP. Tuned on thirds, tenths and depth views; `tolerance` also with the whole left out.
    surfel_reach: float = 1.8  # how far a surfel stands for the surface, in spacings
    rough_reach: float = 0.12  # the same for a trial, which has fewer surfels
    rough_cell: float = 0.6  # the side of a cell of a trial's grid, in reaches
    screening_tolerance: float = 0.4  # for poses that come straight from a vote, in reaches
    rough_tolerance: float = 0.1  # for a trial's result, in reaches
    tolerance: float = 0.002  # for a hit, to which the noise of a cloud is added
    tolerance_per_spacing: float = 0.035  # and this, as sparse surfels round off the surface
    most_rounding: float = 0.01  # but no more than this, or anything would lie on foliage
    screening_probes: int = 28  # that choose among many poses
    screened_poses: int = 4  # that this leaves
    probes: int = 56  # that move a pose
    finishing_probes: int = 192  # that move a promising one
    steps: int = 4  # of each run
    damping: float = 3e-4  # the weight of standing still, for each probe
    most_growth: float = 0.14  # the logarithm of the factor by which one run may rescale
    snap: float = 0.04  # a scale whose logarithm is this near to a real one's is tried as that

    # Retrying. Tuned on Thor's rings and plates, which fit in many poses but for small features.
    promising: float = 0.75  # the coverage from which a guess may be the right shape
    most_retries: int = 3  # of a promising guess; any other gets one
    retry_cost: float = 0.1  # taken off a score for each retry, in choosing the next
    spins: int = 24  # turns about each principal axis

    # Judging. Tuned on broken solids and altered uploads, with their wholes stored and absent.
    roughest: float = 0.15  # how far a broken face may lie from its plane
    break_spreads: float = 3.5  # and no more than this many times its mean distance
    least_unbroken: float = 0.4  # the coverage below which no break is looked for
    witnesses: int = 384  # surfels, in which the simple surfaces are counted
    one_surface: float = 0.03  # how far two points may be from lying on one simple surface
    gap_filling: float = 2  # stored surfels catch detail as well as this many times more even ones
    sampling_error: float = 0.35  # what an exact piece may lack, times the root of its surfels
    least_fit: float = 0.97  # the coverage over that of a perfect match, from which a hit fits
    sure: float = 0.99  # and from which it may end a search
    least_detail: float = 0.85  # the same for the simple surfaces, each of which counts alike
    least_surprise: float = 5.3  # how many of them must coincide, after the doubts are taken off
    misfit_doubt: float = 150  # surfaces that a fit would cost if it were nowhere close
    upload_doubt: float = 1.6  # surfaces that an upload's wider tolerance costs
    intact_surprise: float = 2  # surfaces that it is worth if all of a stored shape is there
    hull_margin: float = 0.05  # how far the surface may lie outside the witnesses' hull
    all_of: float = 0.9  # the share of a shape that counts as all of it

    # Uploads. Tuned on the alterations.
    upload_tolerance: float = 0.006  # added to the tolerance
    copy_share: float = 1 / 3  # of the trials, beside 1 for a piece
    upload_trials: int = 224  # for an upload, and again for its parts together
    holder_trials: int = 56  # for what lies in it, if little of it has been found
    mirror_cost: float = 0.02  # taken off a score, so that a symmetric shape is not mirrored

    # Scoring. Tuned on depth views and broken pieces.
    real_bonus: float = 0.035  # so that real size wins a tie; a change of units gets half
    small_share: float = 0.2  # of the outer area, below which the inner one is suspiciously small
    smallness_cost: float = 0.06  # for each factor of e by which it is smaller still
    break_cost: float = 0.15  # for a break that would be all of the area
    found_bonus: float = 0.1  # so that what is found comes first
    last_points: float = 0.03  # what the logarithm of the missed share costs
    few_missed: float = 0.02  # the share below which that levels off

    # Spending the trials. Tuned on all rows, and on the cost.
    trials: int = 448
    body_trials: int = 8  # for each body of a query
    first_round: int = 14  # of trials; each later round is as long as all before it
    refined: int = 6  # candidates in each round
    retried: int = 2  # near misses in each round
    favoured: int = 12  # until a hit is sure, the likeliest trial in so many is repeated
    enough: float = 0.6  # the share of an outer query that sure hits must explain

    # Sweeping for a small region. Tuned on regions of 5%.
    most_region: float = 0.15  # the share of its hit up to which a query is a region
    least_region: float = 0.01  # a smaller share of a shape has too few of its surfels
    swept: int = 600  # shapes
    sweep_round: int = 24  # of trials


TUNING = Tuning()
