"""The tuned numbers of surface recovery."""

import math
from typing import NamedTuple


class Tuning(NamedTuple):
    """Tuned on the parts of benchmarks/surfaces.py and benchmarks/features.py, all at once."""

    # The least tolerance, as a share of the mesh's radius. It covers single precision some tens of
    # radii from the origin, which leaves no trace in the digits once the mesh has been moved.
    least_tolerance: float = 4e-6
    # The most that is put down to rounding where the digits no longer show it, as such a share.
    most_tolerance: float = 5e-4
    # The tolerance that goes with the roughness of the mesh's cylinders, as in noise.py.
    tolerance_per_roughness: float = 2.0
    # Rounding changes a hinge's bend by at most this share, and slants it by this share of a width.
    rough_bend: float = 0.3
    rough_slant: float = 0.05
    # A vertex within this many tolerances may yet fit once the surface is fitted again. If not,
    # it has strayed, as those on the edges of STEP faces do, and its facet still counts.
    near_miss: float = 8.0

    # Facets that bend by more than this are not on one surface: 8 sides are round, and 7 are not.
    widest_step: float = math.radians(47)
    widest_skew_step: float = math.radians(80)  # the same, beside a lone triangle of a cylinder
    # Bends up to this are gentle, as with 12 sides. A sharper one may well be a chamfer's.
    gentle_step: float = math.radians(31)
    # Facets of one surface differ in width by at most this factor. A wider one is a flat.
    like_width: float = 3.0
    # Steps that differ by less than this factor are even.
    even_steps: float = 1.05
    # What is left of a cut facet leans at most this many times as far as the seed's facets do.
    cut_lean: float = 1.1

    # A seed has at least so many vertices: a short strip, any other, and one for a torus.
    short_strip_points: int = 8
    seed_points: int = 10
    torus_points: int = 16
    # It takes more until its normals have turned this far, since a flat seed fits any kind.
    seed_turn: float = math.radians(15)
    # No surface is fitted to many more vertices than this at once.
    most_points: int = 40
    # A patch is fitted again once it has this many times as many vertices.
    growth_between_fits: float = 1.25
    # A first estimate is refined only if it misses by less than this share of the seed's bulge.
    hopeful_miss: float = 0.2

    # Each failure in a smooth area lengthens by this factor the run of seeds that is passed over:
    # in the sweep for cylinders, and in the one for all kinds.
    pause_growth: tuple[float, float] = (3.0, 1.5)
    # A patch may take facets from one that is at most this many times as large so far.
    largest_rival: float = 64.0

    # How far a shell's integrals may be from a closed one's, as a share of its volume.
    widest_gap: float = 0.2


TUNING = Tuning()
HINGE_COSINE = math.cos(TUNING.widest_step)
GENTLE_COSINE = math.cos(TUNING.gentle_step)
