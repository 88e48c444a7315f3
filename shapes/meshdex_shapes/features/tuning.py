"""The numbers that decide what counts as a feature."""

import math
from typing import NamedTuple


class Tuning(NamedTuple):
    """Set on Thor's parts, the part library, the Princeton meshes and generated seeds 0 and 1."""

    # How far round a wall must go. Fillets and the ends of slots go 180° at most.
    least_arc: float = math.radians(200)
    # How far the end of a slot may be from a half circle: one facet of eight.
    slot_arc: float = math.radians(46)
    # How far from parallel two axes, or from regular a polygon's corner, may be. In radians.
    angle: float = 0.005
    # How far two walls of one circle may differ: so many roundings, and this share of the radius.
    roundings: float = 8.0
    same_circle: float = 2e-4
    # How far the steps and chamfers of one hole may be off its axis, as a share of the radius.
    off_axis: float = 0.02
    # The share of its rim at which a floor closes an end, or a chamfer eases it.
    most_of_rim: float = 0.4
    # A cone that changes the radius by more than this factor is a funnel or a point.
    widest_chamfer: float = 3.5
    # How far a pattern's holes may be from their places, or differ, as a share of the diameter.
    even_spacing: float = 0.005
    # Among how many of its nearest like holes a hole's neighbours in a pattern are sought.
    neighbours: int = 15


TUNING = Tuning()
