"""What every shape can be filtered on under `shape.`, whatever its metadata."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from meshdex_index.metadata import fold
from meshdex_shapes.errors import InputError
from meshdex_shapes.footprints.screws import Screw, Span
from meshdex_shapes.readers.formats import FORMATS, suffix_of

PREFIX = "shape."
VOLUME, CLOSED = f"{PREFIX}volume", f"{PREFIX}closed"
HOLE, HOLES, SHAFT = f"{PREFIX}hole", f"{PREFIX}holes", f"{PREFIX}shaft"
# After an upgrade these wait for `reindex`. The second of each is then missing, and only then.
MEASURED_WITH = {VOLUME: CLOSED, CLOSED: CLOSED, HOLE: HOLES, SHAFT: HOLES, HOLES: HOLES}

_TRUTH = {True: "true", False: "false"}
_SAME_FORMAT = {"stp": "step", "stpz": "step", "igs": "iges"}


@dataclass(frozen=True)
class Measure:
    """A number that `value` makes of one column of the table `shapes`. A count has no unit."""

    column: str
    unit: str
    value: Callable[[Any], float | None] = lambda stored: stored


@dataclass(frozen=True)
class Label:
    """Text that `value` makes of one column. `test` makes a test of it from what a user asked."""

    column: str
    value: Callable[[Any], str]
    test: Callable[[str], Callable[[str], bool]]


@dataclass(frozen=True)
class Diameters:
    """A list of diameters in one column. `of_screw` gives the span that a screw stands for."""

    column: str
    of_screw: Callable[[Screw], Span]


def format_of(file_name: str) -> str:
    name = suffix_of(file_name)[1:]
    return _SAME_FORMAT.get(name, name)


def folder_of(shape_id: str) -> str:
    return shape_id.rpartition("/")[0]


def _side(place: int) -> Measure:
    return Measure("extents", "mm", lambda extents: sorted(json.loads(extents))[place])


def _is_format(asked: str) -> Callable[[str], bool]:
    wanted, known = format_of(f".{asked}"), sorted(set(map(format_of, FORMATS)))
    if wanted not in known and "," not in asked:
        raise InputError(f"{asked[:100]!r} is no format: choose from {', '.join(known)}")
    return wanted.__eq__


def _is_truth(asked: str) -> Callable[[str], bool]:
    wanted = {"yes": "true", "no": "false", "1": "true", "0": "false"}.get(fold(asked), fold(asked))
    if wanted not in _TRUTH.values():
        raise InputError("it is true or false")
    return wanted.__eq__


def _is_within(asked: str) -> Callable[[str], bool]:
    """`gears` and `models/gears` both hold `models/gears/spur`."""
    steps = fold(asked).replace("\\", "/").removeprefix("./").strip("/")
    return lambda folder: f"/{steps}/" in f"/{fold(folder)}/"


FACTS: dict[str, Measure | Label | Diameters] = {
    f"{PREFIX}length": _side(2),
    f"{PREFIX}width": _side(1),
    f"{PREFIX}height": _side(0),
    f"{PREFIX}area": Measure("area", "mm2"),
    VOLUME: Measure("volume", "mm3"),
    CLOSED: Label("closed", lambda closed: _TRUTH.get(closed, ""), _is_truth),
    f"{PREFIX}triangles": Measure("triangles", ""),
    HOLES: Measure("holes", ""),
    HOLE: Diameters("hole_diameters", lambda screw: screw.holes),
    SHAFT: Diameters("shaft_diameters", lambda screw: screw.shafts),
    f"{PREFIX}format": Label("name", format_of, _is_format),
    f"{PREFIX}folder": Label("id", folder_of, _is_within),
}
