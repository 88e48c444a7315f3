"""The features of a part, as a hole table gives them. Lengths are in the mesh's units."""

from dataclasses import dataclass

Point = tuple[float, float, float]

ROUND, HEX, SLOT = KINDS = ("round", "hex", "slot")
WHOLE, TEARDROP, FLAT, OPEN = OUTLINES = ("whole", "teardrop", "flat", "open")
ROW, RECTANGLE, BOLT_CIRCLE = PATTERN_KINDS = ("row", "rectangle", "bolt circle")


@dataclass(frozen=True)
class Hole:
    """A hole of one diameter. A stepped hole is one of these for each diameter, on one axis.

    Attributes:
        kind: "round", "hex" or "slot".
        diameter: of a hex pocket, across its corners. Of a slot, its width.
        depth: along the axis, with any countersink or chamfer, and without a drill's point.
        through: whether both ends are open. A step down to a smaller hole closes an end.
        position: the centre of its mouth.
        axis: the unit vector from `position` into the hole. A through hole is entered at the
            end that has a counterbore or the larger countersink, and otherwise at either.
        outline: "whole", or how a round wall departs from a circle: it runs to a point
            ("teardrop"), has one flat ("flat"), or is cut through along its length ("open").
        sides: how many sides the mesh gives to a whole turn of the wall.
        length: a slot's, from end to end. It is 0 for the other kinds.
        direction: a unit vector across the axis: along a slot, to a corner of a hex pocket, or
            to where the outline departs from a circle. It is zero for a whole round hole.
        counterbore: whether this is a wider step at the mouth of another hole.
        countersink: the outer diameter of a countersink or chamfer at the mouth, or 0.
        countersink_angle: the angle between that cone's opposite sides, in degrees, or 0.
    """

    kind: str
    diameter: float
    depth: float
    through: bool
    position: Point
    axis: Point
    outline: str = WHOLE
    sides: int = 0
    length: float = 0.0
    direction: Point = (0.0, 0.0, 0.0)
    counterbore: bool = False
    countersink: float = 0.0
    countersink_angle: float = 0.0


@dataclass(frozen=True)
class Shaft:
    """An outside of one diameter: a shaft, a pin, a boss, or the rim of a disc.

    Attributes:
        kind: "round" or "hex".
        diameter: of a hexagon, across its corners.
        length: along the axis, with any chamfer.
        position: the centre of one end. For a boss, that is its foot.
        axis: the unit vector from `position` to the other end.
        boss: whether it stands on a wider face at one end, and is free at the other.
        outline: "whole", "flat" for a D-shaft, or "open" where part of the circle is missing.
        sides: how many sides the mesh gives to a whole turn.
    """

    kind: str
    diameter: float
    length: float
    position: Point
    axis: Point
    boss: bool = False
    outline: str = WHOLE
    sides: int = 0


@dataclass(frozen=True)
class Pattern:
    """Like holes with parallel axes, evenly spaced. A hole is in one pattern at most.

    Attributes:
        kind: "row", "rectangle" or "bolt circle". A full grid is a rectangle too.
        holes: their places in `Features.holes`, counted from 0.
        position: the pattern's centre.
        spacing: a row's pitch; a rectangle's two pitches, the larger first; or a bolt circle's
            diameter.
        counts: how many holes lie along each entry of `spacing`.
    """

    kind: str
    holes: tuple[int, ...]
    position: Point
    spacing: tuple[float, ...]
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Features:
    """All that was recognised in one part.

    Attributes:
        holes, shafts: each ordered by kind, and then by diameter.
        patterns: those with the most holes first.
        units: "mm" where the file or the caller declared a unit, else None.
    """

    holes: tuple[Hole, ...] = ()
    shafts: tuple[Shaft, ...] = ()
    patterns: tuple[Pattern, ...] = ()
    units: str | None = None
