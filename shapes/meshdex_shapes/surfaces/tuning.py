"""The tuned numbers of surface recovery."""

import math
from typing import NamedTuple


class Tuning(NamedTuple):
    """Tuned on the parts of benchmarks/surfaces.py, real and generated, all at once."""

    # The least tolerance, as a share of the mesh's radius. It covers single precision some tens of
    # radii from the origin, which leaves no trace once the mesh has been moved.
    least_tolerance: float = 4e-6
    # Facets that bend by more than this are not on one surface: 8 sides are round, and 7 are not.
    widest_step: float = math.radians(47)
    # Steps up to this are gentle: 12 sides. A wider one may well be a chamfer.
    gentle_step: float = math.radians(31)
    # Facets of one surface differ in width by at most this factor. A wider one is a flat.
    like_width: float = 3.0
    # How many vertices seed a strip (cylinder or cone), a short strip, and a disc (any kind).
    strip_points: int = 10
    short_strip_points: int = 8
    disc_points: int = 16
    # A growing patch is fitted again to at most this many of its vertices.
    refit_points: int = 40
    # A vertex within this many tolerances may yet fit once the surface is fitted again.
    near_miss: float = 8.0
    # A patch may take facets from one that is at most this many times as large so far.
    largest_rival: float = 64.0


TUNING = Tuning()
