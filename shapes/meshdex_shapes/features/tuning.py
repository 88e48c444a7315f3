"""The numbers that decide what counts as a feature."""

import math
from typing import NamedTuple


class Tuning(NamedTuple):
    """Set on Thor's parts, the part library, the Princeton meshes and generated seeds 0 to 7."""

    # How far round a wall must go. Fillets and the ends of slots go 180° at most.
    least_arc: float = math.radians(200)
    # How far the end of a slot may be from a half circle: it may be three facets of nine.
    slot_arc: float = math.radians(62)
    # The side of a slot or teardrop is at least this many radii from the axis, as an octagon's is.
    tangent_side: float = 0.92
    # How far from parallel two axes, or from regular a polygon's corner, may be. In radians.
    angle: float = 0.005
    # How far two walls of one circle may differ: so many roundings, and this share of the radius.
    roundings: float = 8.0
    same_circle: float = 2e-4
    # How far the steps and chamfers of one hole may be off its axis, as a share of the radius.
    off_axis: float = 0.02
    # The share of a rim at which a floor closes that end, and at which a slope is a chamfer.
    floored_share: float = 0.4
    chamfered_share: float = 0.75
    # How far a chamfer's triangles may face past the axis: a little over half a side of five.
    chamfer_skew: float = math.radians(38)
    # How far a hole's countersink and a shaft's chamfer may cut back, in radii.
    widest_countersink: float = 2.5
    widest_chamfer: float = 0.4
    # A slope that is more times as long as it is wide is a taper: 15° is still a chamfer.
    longest_chamfer: float = 4.0
    # Where the sines of its triangles' slopes deviate by more, it is a fillet.
    fillet_spread: float = 0.12
    # A shell with more holes is not tested for passing through itself, which reads all of it.
    most_tested_holes: int = 8
    # How far a pattern's holes may be from their places, or differ, as a share of the diameter.
    even_spacing: float = 0.005
    # Among how many of its nearest like holes a hole's neighbours in a pattern are sought.
    neighbours: int = 15


TUNING = Tuning()
