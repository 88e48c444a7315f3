"""Reads holes that are typed, such as "four M3 holes on a 31 mm square"."""

import cmath
import math
import re
import unicodedata
from typing import NamedTuple

from meshdex_shapes.errors import InputError
from meshdex_shapes.footprints.screws import Span, fitting_diameters, screw_named, with_error
from meshdex_shapes.units import UNITS

MAX_TYPED_HOLES, _MAX_CHARACTERS = 500, 20_000

_EXAMPLES = (
    '"4 M3 on a 31 square", "M2.5 on 58 x 49", "6 M5 on a 50 circle", "3 M4 20 apart", '
    '"3.2 at (0, 0) (40, 0) (10, 25)" or "NEMA 17"'
)
_STANDARDS = {
    "nema 8": "m2 16 square",
    "nema 11": "m2.5 23 square",
    "nema 14": "m3 26 square",
    "nema 17": "m3 31 square",
    "nema 23": "5 47.14 square",
    "nema 34": "5.5 69.6 square",
    "vesa 75": "m4 75 square",
    "vesa 100": "m4 100 square",
}
_COUNTS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SYNONYMS = {
    "": "a|an|the|on|in|of|at|with|holes?|screws?|bolts?|pattern|diameter|dia|rectangle|corners",
    "x": "by",
    "+": "and|plus",
    "circle": "pcd|bcd",
    "apart": "pitch|spacing|spaced|row|line",
    "middle": "centre|center",
    **{str(number): word for number, word in enumerate(_COUNTS, 1)},
}
_NUMBER = r"(?:\d{1,9}(?:\.\d+)?|\.\d+)"
_LENGTH = rf"(?<![\w.])({_NUMBER})(?![\w.])"
_POINT = re.compile(rf"\( *(-?{_NUMBER}) *[, ] *(-?{_NUMBER}) *\)")


class TypedHole(NamedTuple):
    """`place` is x + iy. The hole stands for any with a diameter in `fits`."""

    place: complex
    diameter: float
    fits: Span


def read_holes(text: str) -> list[TypedHole]:
    """The holes that a text describes. Groups joined by "+" or "and" share their centre."""
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"typed holes may take at most {_MAX_CHARACTERS:,} characters")
    holes: list[TypedHole] = []
    for group in _groups(unicodedata.normalize("NFKC", text).lower()):
        try:
            holes += _read_group(_spell_out(group))
        except ValueError as error:
            cause = f"cannot read the holes {text[:100]!r}: {error}"
            raise InputError(f"{cause}. Write them like {_EXAMPLES}") from None
        if len(holes) > MAX_TYPED_HOLES:
            raise InputError(f"at most {MAX_TYPED_HOLES:,} holes may be typed")
    return holes


def _groups(text: str) -> list[str]:
    """Each group in few words, with its lengths in millimetres."""
    text = re.sub(r"(?<=[\dmn\"]) ?[x×*] ?(?=[\dmø⌀.])|×", " x ", text)
    text = re.sub(r"(?<![(\dm.-])(\d+),(\d\d?)\b(?! *\))", r"\1.\2", text)  # a decimal comma
    text = re.sub(r"[ø⌀]|(?<=[a-z])-|[.?!](?!\d)", " ", text)
    text = re.sub(r"\bm (?=\d)", "m", text)
    text = re.sub(
        rf'(?<![\w.])({_NUMBER})(?: ?(mm|cm|inch(?:es)?|")|(in))(?![a-z])', _in_millimetres, text
    )
    for meaning, words in _SYNONYMS.items():
        text = re.sub(rf"\b(?:{words})\b", meaning, text)
    return [" ".join(group.split()) for group in re.split(r"[+;](?! *\()", text)]


def _in_millimetres(found: re.Match[str]) -> str:
    return f"{float(found[1]) * UNITS.get(found[2], UNITS['in']):.6f}"


def _spell_out(group: str) -> str:
    """A group that names a standard, in whatever sentence, stands for that standard's holes."""
    if not (named := re.search(r"\b(nema|vesa) ?(\d+)", group)):
        return group
    if (name := " ".join(named.groups())) not in _STANDARDS:
        raise ValueError(f"meshdex knows the holes of {', '.join(_STANDARDS).upper()}")
    if re.search(r"\d", group.replace(named[0], "")):
        raise ValueError(f"{name.upper()} takes no other number: join further holes with +")
    return _STANDARDS[name]


def _read_group(group: str) -> list[TypedHole]:
    """Takes the layout out. What is left is the count, if any, and the size."""
    points = [complex(float(x), float(y)) for x, y in _POINT.findall(group)]
    group = re.sub("[,;+]", " ", _POINT.sub("", group))
    layout, lengths, rest = ("points", [], group) if points else _take_layout(group)
    words = [word for word in rest.split() if word != "x"]
    words.sort(key=lambda word: word.startswith("m"))  # "M3 x 4" is "4 x M3"
    if strange := [word for word in words if not re.fullmatch(f"m?{_NUMBER}", word)]:
        raise ValueError(f"{strange[0][:100]!r} is not understood")
    if not words:
        raise ValueError("their size is missing")
    if len(words) > 2 or (len(words) == 2 and not words[0].isdigit()):
        raise ValueError("there are more numbers than a count, a size and a layout need")
    if len(words) == 1 and words[0] == str(len(points or _places(layout, lengths, None))):
        raise ValueError(f"it may mean {words[0]} holes, or holes of {words[0]} mm")
    count = min(int(words[0]), MAX_TYPED_HOLES + 1) if words[1:] else None
    places = points or _places(layout, lengths, count)
    if count is not None and count != len(places):
        raise ValueError(f"that layout has {len(places)} holes, not {count}")
    screw = screw_named(words[-1])
    diameter = screw.diameter if screw else float(words[-1])
    if not diameter or any(diameter >= abs(place - places[0]) for place in places[1:]):
        raise ValueError("holes must be wider than nothing, and farther apart than they are wide")
    fits = with_error(screw.holes) if screw else fitting_diameters(diameter)
    return [TypedHole(place, diameter, fits) for place in places]


def _take_layout(group: str) -> tuple[str, list[float], str]:
    """A layout's name, its lengths, and the rest of the text."""
    group = re.sub(r"\bapart\b(?=.*\bapart\b)", "", group).strip()  # "in a row, 20 apart"
    for layout, form in (
        ("middle", r"\bmiddle\b"),
        ("square", rf"{_LENGTH} +x +{_LENGTH} *square\b|\bsquare +{_LENGTH} +x +{_LENGTH}$"),
        *(
            (name, form)
            for name in ("square", "circle", "apart")
            for form in (rf"\b{name} *{_LENGTH}$", rf"{_LENGTH} *{name}\b")
        ),
        ("square", rf"{_LENGTH} +x +{_LENGTH}(?!.*\d +x +\d)"),
    ):
        if found := re.search(form, group):
            lengths = [float(length) for length in found.groups() if length]
            return layout, lengths, f"{group[: found.start()]} {group[found.end() :]}"
    raise ValueError("it does not say where they lie")


def _places(layout: str, lengths: list[float], count: int | None) -> list[complex]:
    if layout == "middle":
        return [0]
    if layout == "square":
        corners = ((1, 1), (-1, 1), (-1, -1), (1, -1))
        return [complex(x * lengths[0], y * lengths[-1]) / 2 for x, y in corners]
    if layout == "apart":
        count = count or 2
        return [lengths[0] * (step - (count - 1) / 2) for step in range(count)]
    if not count:
        raise ValueError("a circle needs a count of holes")
    return [cmath.rect(lengths[0] / 2, math.tau * step / count) for step in range(count)]
