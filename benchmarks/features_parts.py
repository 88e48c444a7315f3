"""Random parts whose features are known from how they were made."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from benchmarks.features_modellers import Modeller, Solid
from meshdex_shapes.kernels.vec3 import affine, transform_points

_CLEAR = 1.0  # how far a tool reaches out of the part
_ALONG_X = affine(Rotation.from_euler("y", 90, degrees=True).as_matrix().round())


@dataclass(frozen=True)
class Known:
    """A hole or shaft as it was drawn. `ends` are the centres of its two ends.

    `facts` are the other fields that it must have. `sag` is how much the facets of a curved
    wall may change its depth. If it `has_direction`, its position must be the first end.
    """

    diameter: float
    ends: np.ndarray
    facts: dict[str, object]
    is_shaft: bool = False
    sag: float = 0.0
    has_direction: bool = False

    def moved(self, matrix: np.ndarray) -> Known:
        return replace(self, ends=transform_points(matrix, self.ends))


@dataclass(frozen=True)
class Part:
    """`patterns` holds each one's kind, number of holes and spacing."""

    solid: Solid
    known: list[Known]
    patterns: list[tuple[str, int, tuple[float, ...]]] = field(default_factory=list)


def _ends(first: float, second: float) -> np.ndarray:
    return np.array([(0, 0, first), (0, 0, second)], float)


def _hole(diameter: float, mouth: float, end: float, through: bool, **facts: object) -> Known:
    plain = {"kind": "round", "through": through, "counterbore": False, "countersink": 0.0}
    return Known(diameter, _ends(mouth, end), plain | facts, has_direction=not through)


def _shaft(diameter: float, foot: float, end: float, **facts: object) -> Known:
    is_boss = bool(facts.get("boss"))
    return Known(diameter, _ends(foot, end), {"kind": "round"} | facts, True, has_direction=is_boss)


def _shift(x: float, y: float, z: float = 0) -> np.ndarray:
    return affine(np.eye(3), np.array([x, y, z]))


def _turn(axis: str, degrees: float) -> np.ndarray:
    return affine(Rotation.from_euler(axis, degrees, degrees=True).as_matrix())


# A tool takes a modeller, a generator, a diameter and the thickness of a plate that lies on z = 0.
# It gives what to cut from the plate, and the features that this leaves.
Tool = Callable[[Modeller, Generator, float, float], tuple[Solid, list[Known]]]


def _through(make: Modeller, rng: Generator, size: float, top: float):
    return make.rod(size, -_CLEAR, top + _CLEAR), [_hole(size, top, 0, True, outline="whole")]


def _blind(make: Modeller, rng: Generator, size: float, top: float):
    floor = top * rng.uniform(0.1, 0.9)
    return make.rod(size, floor, top + _CLEAR), [_hole(size, top, floor, False)]


def _drilled(make: Modeller, rng: Generator, size: float, top: float):
    tip, radius = top * 0.1, size / 2
    floor = tip + min(radius / math.tan(math.radians(59)), top * 0.6)
    profile = [(0, tip), (radius, floor), (radius, top + _CLEAR), (0, top + _CLEAR)]
    return make.revolve(profile), [_hole(size, top, floor, False)]


def _chamfered(make: Modeller, rng: Generator, size: float, top: float):
    radius, chamfer = size / 2, min(size, top) * rng.uniform(0.05, 0.2)
    wide = radius + chamfer + size / 10
    profile = [(0, -size / 10), (wide, -size / 10), (radius, chamfer), (radius, top - chamfer)]
    profile += [(wide, top + size / 10), (0, top + size / 10)]
    hole = _hole(size, top, 0, True, countersink=size + 2 * chamfer, countersink_angle=90.0)
    return make.revolve(profile), [hole]


def _filleted(make: Modeller, rng: Generator, size: float, top: float):
    radius, fillet = size / 2, min(size, top) * rng.uniform(0.1, 0.3)
    profile = [(0, -_CLEAR), (radius, -_CLEAR), (radius, top - fillet), (radius + fillet, top)]
    profile += [(radius + fillet, top + _CLEAR), (0, top + _CLEAR)]
    return make.revolve(profile, fillet=3), [_hole(size, top, 0, True)]


def _countersunk(make: Modeller, rng: Generator, size: float, top: float):
    angle = float(rng.choice([60, 82, 90, 100, 120]))
    slope, radius = math.tan(math.radians(angle / 2)), size / 2
    sunk = min(radius / slope, top * 0.7)
    wide = radius + sunk * slope
    profile = [(0, -_CLEAR), (radius, -_CLEAR), (radius, top - sunk), (wide, top)]
    profile += [(wide, top + _CLEAR), (0, top + _CLEAR)]
    hole = _hole(size, top, 0, True, countersink=2 * wide, countersink_angle=angle)
    return make.revolve(profile), [hole]


def _counterbored(make: Modeller, rng: Generator, size: float, top: float):
    floor, wide = top * rng.uniform(0.3, 0.8), size * rng.uniform(1.2, 2)
    is_through = bool(rng.integers(2))
    end = 0 if is_through else floor / 3
    tool = make.union(make.rod(size, end or -_CLEAR, top), make.rod(wide, floor, top + _CLEAR))
    step = _hole(wide, top, floor, False, counterbore=True)
    return tool, [step, _hole(size, floor, end, is_through)]


def _nut_pocket(make: Modeller, rng: Generator, size: float, top: float):
    floor, wide = top * rng.uniform(0.3, 0.8), size * rng.uniform(1.8, 2.2)
    tool = make.union(make.rod(size, -_CLEAR, top), make.prism(wide, 6, floor, top + _CLEAR))
    pocket = _hole(wide, top, floor, False, kind="hex", counterbore=True)
    return tool, [pocket, _hole(size, floor, 0, True)]


def _polygon(make: Modeller, rng: Generator, size: float, top: float):
    sides, floor = int(rng.integers(5, 8)), top * rng.choice([0, 0.4])
    hole = _hole(size, top, floor, floor == 0, kind="hex" if sides == 6 else "round", sides=sides)
    return make.prism(size, sides, floor or -_CLEAR, top + _CLEAR), [hole]


def _slot(make: Modeller, rng: Generator, size: float, top: float):
    travel, floor = size * rng.uniform(0.2, 1.5), top * rng.choice([0, 0.4])
    slot = _hole(size, top, floor, floor == 0, kind="slot", length=size + travel)
    return make.obround(size, travel, floor or -_CLEAR, top + _CLEAR), [slot]


def _united_slot(make: Modeller, rng: Generator, size: float, top: float):
    """Made of two rods and a box, whose corners stand out from the rods' facets."""
    half, span = size * rng.uniform(0.1, 0.75), (-_CLEAR, top + _CLEAR)
    rods = [make.moved(make.rod(size, *span), _shift(x, 0)) for x in (-half, half)]
    tool = make.union(*rods, make.box((-half, half), (-size / 2, size / 2), span))
    return tool, [_hole(size, top, 0, True, kind="slot", length=size + 2 * half)]


def _teardrop(make: Modeller, rng: Generator, size: float, top: float):
    radius, floor = size / 2, top * rng.choice([0, 0.4])
    span = floor or -_CLEAR, top + _CLEAR
    tool = make.union(make.rod(size, *span), make.box((0, radius), (0, radius), span))
    return tool, [_hole(size, top, floor, floor == 0, outline="teardrop")]


def _flat_top(make: Modeller, rng: Generator, size: float, top: float):
    cap = make.box((-size, size), (size * rng.uniform(0.36, 0.45), size), (-9, top + 9))
    tool = make.cut(make.rod(size, -_CLEAR, top + _CLEAR), cap)
    return tool, [_hole(size, top, 0, True, outline="flat")]


def _slit(make: Modeller, rng: Generator, size: float, top: float):
    half, span = size * rng.uniform(0.03, 0.3), (-_CLEAR, top + _CLEAR)
    tool = make.union(make.rod(size, *span), make.box((0, 1.2 * size), (-half, half), span))
    return tool, [_hole(size, top, 0, True, outline="open")]


def _layout(rng: Generator, size: float) -> tuple[np.ndarray, tuple[str, tuple[float, ...]] | None]:
    """(n, 2) places for holes, and the kind and spacing of their pattern."""
    narrow = size * rng.uniform(3, 5)
    wide = narrow * rng.choice([1, rng.uniform(1.1, 2)])
    match rng.integers(5):
        case 0:
            return np.zeros((1, 2)), None
        case 1:
            return np.outer(range(rng.integers(3, 6)), (narrow, 0)), ("row", (narrow,))
        case 2 | 3 as choice:
            places = [(wide * x, narrow * y) for x in range(choice) for y in range(2)]
            return np.array(places), ("rectangle", (wide, narrow))
    count = rng.choice([3, 5, 6, 8])
    turns = 2 * math.pi * (np.arange(count) + rng.uniform()) / count
    places = 1.5 * narrow * np.column_stack([np.cos(turns), np.sin(turns)])
    return places, ("bolt circle", (3 * narrow,))


def _plate_with(tool: Tool) -> Callable[[Modeller, Generator], Part]:
    def plate(make: Modeller, rng: Generator) -> Part:
        size = round(1.5 * 15 ** rng.uniform(), 2)
        top = round(size * 0.3 * 10 ** rng.uniform(), 2)
        solid, known = tool(make, rng, size, top)
        places, pattern = _layout(rng, size)
        low, high = places.min(axis=0) - 2 * size, places.max(axis=0) + 2.5 * size
        blank = make.box((low[0], high[0]), (low[1], high[1]), (0, top))
        spin = _turn("z", rng.choice([0, rng.uniform(0, 360)]))
        motions = [_shift(*place) @ spin for place in places]
        return Part(
            make.cut(blank, *(make.moved(solid, motion) for motion in motions)),
            [each.moved(motion) for motion in motions for each in known],
            [(pattern[0], len(places), pattern[1])] * len(known) if pattern else [],
        )

    return plate


def _bosses(make: Modeller, rng: Generator) -> Part:
    """Four on a plate, each with a pilot hole."""
    size, height, top = rng.uniform(4, 12), rng.uniform(2, 15), rng.uniform(1, 4)
    wide, narrow = size * rng.uniform(4, 6), size * rng.uniform(2, 3.5)
    motions = [_shift(x, y) for x in (0, wide) for y in (0, narrow)]
    boss, pilot = make.rod(size, -top / 2, height), make.rod(size / 2, height / 4, height + _CLEAR)
    blank = make.box((-size, wide + size), (-size, narrow + size), (-top, 0))
    solid = make.union(blank, *(make.moved(make.cut(boss, pilot), each) for each in motions))
    known = [_shaft(size, 0, height, boss=True), _hole(size / 2, height, height / 4, False)]
    placed = [each.moved(motion) for motion in motions for each in known]
    return Part(solid, placed, [("rectangle", 4, (wide, narrow))])


def _stepped_shaft(make: Modeller, rng: Generator) -> Part:
    """With a chamfer at one end, and a flat along the other."""
    first, collar, last = rng.uniform(3, 10), rng.uniform(12, 20), rng.uniform(3, 10)
    a, b, c = np.cumsum(rng.uniform(3, 40, 3))
    profile = [(0, 0), (first / 2 - 0.4, 0), (first / 2, 0.4), (first / 2, a), (collar / 2, a)]
    profile += [(collar / 2, b), (last / 2, b), (last / 2, c), (0, c)]
    flat = make.box((0.4 * last, last), (-last, last), (b + 1, c + _CLEAR))
    known = [_shaft(first, a, 0), _shaft(collar, a, b, boss=False), _shaft(last, b, c)]
    return Part(make.cut(make.revolve(profile), flat), known)


def _bolt(make: Modeller, rng: Generator) -> Part:
    """With a hexagonal head, or a round one with a socket."""
    size, length = rng.uniform(2, 20), rng.uniform(5, 80)
    shank, known = make.rod(size, -length, size / 2), [_shaft(size, 0, -length)]
    if rng.integers(2):
        head = make.prism(1.85 * size, 6, 0, size)
        return Part(make.union(shank, head), [*known, _shaft(1.85 * size, 0, size, kind="hex")])
    solid = make.union(shank, make.rod(1.6 * size, 0, size))
    known += [_shaft(1.6 * size, 0, size), _hole(size, size, 0.4 * size, False, kind="hex")]
    return Part(make.cut(solid, make.prism(size, 6, 0.4 * size, 2 * size)), known)


def _crossing(make: Modeller, rng: Generator) -> Part:
    """A bore, which may be blind, with a smaller hole across it that it cuts in two."""
    bore = rng.uniform(5, 20)
    size, half, floor = bore * rng.uniform(0.2, 0.8), bore * rng.uniform(1, 2), rng.integers(2)
    end = -0.8 * bore if floor else -half
    tool = make.rod(bore, end if floor else end - _CLEAR, half + _CLEAR)
    across = _turn("z", rng.uniform(0, 360))
    drill = make.moved(make.rod(size, -2 * half, 2 * half), _ALONG_X)
    solid = make.cut(make.box(*[(-half, half)] * 3), make.moved(tool, across), drill)
    inner, sag = math.sqrt(bore**2 - size**2) / 2, _sag(make, bore, size)
    halves = [replace(_hole(size, way * half, way * inner, True), sag=sag) for way in (1, -1)]
    return Part(solid, [_hole(bore, half, end, not floor), *(h.moved(_ALONG_X) for h in halves)])


def _curved_wall(make: Modeller, rng: Generator) -> Part:
    """A collar with a hole for a set screw."""
    bore = rng.uniform(5, 30)
    outer, size = bore * rng.uniform(1.3, 2.5), bore * rng.uniform(0.15, 0.6)
    ring = make.cut(make.rod(outer, -size, size), make.rod(bore, -2 * size, 2 * size))
    across = _turn("z", rng.uniform(0, 360)) @ _ALONG_X
    solid = make.cut(ring, make.moved(make.rod(size, 0, outer), across))
    screw = _hole(size, outer / 2, math.sqrt(bore**2 - size**2) / 2, True)
    screw = replace(screw, sag=_sag(make, bore, size) + _sag(make, outer, size)).moved(across)
    return Part(solid, [_shaft(outer, -size, size), _hole(bore, size, -size, True), screw])


def _sag(make: Modeller, wall: float, hole: float) -> float:
    """How far facets can move the ends of a hole that meets a round wall squarely."""
    share = 1 - math.cos(math.pi / make.sides)
    return share * (wall**2 + hole**2) / math.sqrt(wall**2 - hole**2) / 2


def _slanted_wall(make: Modeller, rng: Generator) -> Part:
    """A hole that enters a plate at a slant, and goes through or not."""
    size, top, tilt = rng.uniform(2, 10), rng.uniform(10, 25), rng.uniform(10, 50)
    blank = make.moved(make.box((-60, 60), (-20, 20), (-top, 0)), _turn("y", tilt))
    reach, is_through = size / 2 * math.tan(math.radians(tilt)), bool(rng.integers(2))
    end = -top / math.cos(math.radians(tilt)) - reach if is_through else -reach - 1
    tool = make.rod(size, end - is_through * _CLEAR, reach + _CLEAR)
    sag = 2 * reach * (1 - math.cos(math.pi / make.sides))
    return Part(make.cut(blank, tool), [replace(_hole(size, reach, end, is_through), sag=sag)])


def _clevis(make: Modeller, rng: Generator) -> Part:
    """Two holes of one diameter on one axis, with a gap between them."""
    size, gap = rng.uniform(2, 12), rng.uniform(0.5, 15)
    first, second = rng.uniform(1, 10, 2)
    blank = make.box((-size, 3 * size), (-size, size), (-first, gap + second))
    opening = make.box((-2 * size, 2 * size), (-2 * size, 2 * size), (0, gap))
    solid = make.cut(blank, opening, make.rod(size, -first - _CLEAR, gap + second + _CLEAR))
    return Part(solid, [_hole(size, 0, -first, True), _hole(size, gap + second, gap, True)])


def _nut_trap(make: Modeller, rng: Generator) -> Part:
    """A nut slides in from the side, across the screw's hole."""
    size, (low, high, top) = rng.uniform(2, 8), np.cumsum(rng.uniform(1.5, 6, 3))
    corners = size * rng.uniform(1.9, 2.2)
    half = corners * math.sqrt(3) / 4
    outline = [(4 * size, half), (-corners / 4, half), (-corners / 2, 0), (-corners / 4, -half)]
    trap = make.extrude([*outline, (4 * size, -half)], low, high)
    blank = make.box((-2 * size, 3 * size), (-2 * size, 2 * size), (0, top))
    known = [_hole(size, 0, low, True), _hole(size, top, high, True)]
    pocket = _hole(corners, low, high, False, kind="hex", outline="open")
    known.append(replace(pocket, has_direction=False))
    return Part(make.cut(blank, trap, make.rod(size, -_CLEAR, top + _CLEAR)), known)


PARTS: dict[str, Callable[[Modeller, Generator], Part]] = {
    "through": _plate_with(_through),
    "blind": _plate_with(_blind),
    "drill point": _plate_with(_drilled),
    "chamfered": _plate_with(_chamfered),
    "filleted": _plate_with(_filleted),
    "countersink": _plate_with(_countersunk),
    "counterbore": _plate_with(_counterbored),
    "hex pocket": _plate_with(_nut_pocket),
    "5 to 7 sides": _plate_with(_polygon),
    "slot": _plate_with(_slot),
    "teardrop": _plate_with(_teardrop),
    "flat top": _plate_with(_flat_top),
    "opened by a slot": _plate_with(_slit),
    "nut trap": _nut_trap,
    "boss": _bosses,
    "stepped shaft": _stepped_shaft,
    "bolt": _bolt,
    "crossing": _crossing,
    "curved wall": _curved_wall,
    "slanted wall": _slanted_wall,
    "clevis": _clevis,
    "slot of three solids": _plate_with(_united_slot),
}
