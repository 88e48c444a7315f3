"""The tuned numbers of comparing."""

import math
from typing import NamedTuple


class Tuning(NamedTuple):
    """A length is a share of the shape's size, unless its comment says otherwise.

    They were chosen on seeds 0 and 1 of benchmarks/tolerances.py and benchmarks/changes.py, and on
    the real parts of benchmarks/verdicts.py and benchmarks/revisions.py.
    """

    # When surfaces coincide.
    resolution: float = 5e-6  # tolerated anywhere, besides the files' rounding
    parallel: float = 1 - 5e-6  # the cosine from which two directions are the same
    least_rescaling: float = 5e-4  # a smaller change of scale is no "rescaled"
    smallest_hole: float = 0.002  # the radius from which a hole in an open sheet is found
    fitted_sags: float = 1.15  # how far off a fitted cylinder's sag may be, as a factor
    free_sags: float = 3.0  # the same for other curves, whose sag or fit may be a rough guess
    largest_sag: float = 0.02  # no faceting explains more
    edge_sags: float = 4.0  # how many sags the edge between two surfaces may slide along them
    # In millimetres: how far a CAD kernel's vertices may miss their curve, up to half of a sag.
    kernel_noise: float = 0.0075
    chord_angle: float = math.radians(23)  # a flat facet leaves its curve at this angle at most
    like_angle: float = math.radians(0.5)  # patches are one face if their axes are this parallel,
    like_radii: float = 0.05  # their axes and radii within this share of a radius,
    like_areas: float = 3.0  # and their areas within this factor
    changed_share: float = 0.25  # such a face has changed if this much of it is off
    certain_share: float = 0.25  # a curve with this much of the area is no chance fit

    # When shapes are near variants.
    near_share: float = 0.8  # of each surface, which must lie near the other
    near_thickness: float = 0.06  # "near" is within this share of the thickness,
    near_size: float = 0.01  # and never more than this
    noise_width: float = 2.5  # a scan adds so many standard deviations, which hold 99% of it
    near_bore: float = 0.04  # their central holes differ by this share at most
    related_share: float = 0.4  # with less of a surface within `near_size`, no revision is sought

    # Aligning.
    like_spreads: float = 0.1  # spreads within this share of each other may be the same
    probes: int = 256  # points of each shape that the last fit uses
    screening_probes: int = 24  # those that choose among the starts; a glance takes a third
    starts: int = 6  # how many of the starts are refined
    spins: int = 89  # starts about a free axis; a prime, so as to meet no symmetry
    icp_rounds: int = 12
    like_misfits: float = 1.5  # a placement within this factor of the best is as promising
    least_misfit: float = 1e-4  # and so is one within this of it, which a careless export explains,
    edit_misfit: float = 1e-3  # or within this, which an edit explains, if the shapes differ
    least_progress: float = 0.02  # ICP stops when a round changes the misfit by a smaller share
    damping: float = 0.02  # the weight of standing still, for each probe and unit of misfit
    samples: int = 2048  # points of each shape that measure shares and the mean deviation
    # Another scale or a reflection must gain this share of a surface, or any shape would be shrunk
    # until it lay flat on a face of the other.
    least_gain: float = 0.2

    # Finding the largest deviation. Both are shares of it.
    deviation_precision: float = 2e-5  # so that the four digits which are shown are true
    finest_cut: float = 0.02  # nothing narrower is cut off a triangle

    # Listing changes.
    moved_share: float = 0.25  # of a changed region's area, which a moved face must explain
    nearly_all: float = 0.9  # of a region's area, for all of it to be moved, added or removed
    least_depth: float = 0.125  # of its radius or depth: an added hole's walls are this far off
    crowd_gap: float = 0.03  # regions this near each other, such as letters, are one change
    simple_patches: int = 10  # if they have more patches than this between them
    most_bodies: int = 64  # files with more changed bodies are compared as a whole


TUNING = Tuning()
