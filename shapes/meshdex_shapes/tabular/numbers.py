"""Reads numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from meshdex_shapes.units import UNITS

MARKS = ".", ","

_EXACT_DIGITS = 15
# East Asian keyboards type full-width digits and signs.
_NARROW = {code + 0xFEE0: code for code in range(ord("+"), ord("9") + 1)} | {ord("−"): ord("-")}
# By decimal mark. No leading zero, and an exponent needs its sign: 007 and 12E3 are codes.
_NUMBER = {
    mark: re.compile(
        rf"(?P<sign>-?)(?P<whole>0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{grouping}\xa0\u202f]\d{{3}})+)"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<exponent>[eE][-+]\d{{1,3}})?",
        re.ASCII,
    )
    for mark, grouping in ((".", ","), (",", "."))
}
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)
_ANY_NUMBER = re.compile(
    r"[-+]?(?:[.,]?\d++(?:[.,]\d++|[ \xa0\u202f']\d{3})*+\.?(?:[ed][-+]?\d++|#\w++)?|nan|inf)",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(
    r"(?P<sign>-?)(?P<before>[$€£¥]?) ?(?P<number>.*?[\d.)-]) ?(?P<after>[^\d\s.)-]+[23]?)?"
)

# Each unit as a multiple of the one in which its kind is compared.
SCALES: dict[str, tuple[str, float]] = {
    **{
        name + power: ("mm" + power, millimetres ** int(power or 1))
        for name, millimetres in UNITS.items()
        for power in ("", "2", "3")
    },
    **{"ml": ("mm3", 1e3), "l": ("mm3", 1e6)},
    **{"mg": ("g", 1e-3), "g": ("g", 1), "kg": ("g", 1e3)},
    **{"oz": ("g", 28.349523125), "lb": ("g", 453.59237)},
    **{"ms": ("s", 1e-3), "s": ("s", 1), "min": ("s", 60), "h": ("s", 3600)},
    **{name: (name, 1) for name in ("%", "°", "°c", "$", "€", "£", "¥")},
}


@dataclass(frozen=True)
class Quantity:
    """`readings` has the number by each decimal mark that can read it. `unit` may be empty."""

    readings: dict[str, float]
    unit: str = ""


def read_number(cell: str, mark: str) -> int | float | None:
    """The number that a cell holds and nothing else, if converting it would lose nothing."""
    parts = _NUMBER[mark].fullmatch(cell if cell.isascii() else cell.translate(_NARROW))
    if parts is None:
        return None
    whole = re.sub(r"\D", "", parts["whole"])
    fraction, exponent = parts["fraction"] or "", parts["exponent"] or ""
    if len(whole) > _EXACT_DIGITS:
        return None
    if not fraction and not exponent:
        return int(parts["sign"] + whole)
    number = float(f"{parts['sign']}{whole}.{fraction}{exponent}")
    return number if math.isfinite(number) else None


def looks_like_number(cell: str) -> bool:
    """Whether a cell holds a number in any style, with or without a unit, or a program's NaN."""
    if _ANY_NUMBER.fullmatch(cell):
        return True
    return len(cell) < 40 and any(map(str.isdigit, cell[:2])) and read_quantity(cell) is not None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks by which every number among the cells can be read."""
    quantities = filter(None, map(read_quantity, cells))
    return set(MARKS).intersection(*(quantity.readings for quantity in quantities))


def read_quantity(text: str) -> Quantity | None:
    """More leniently, for comparing: also "007", "62 g", "$5" and an accountant's "(3.50)"."""
    text = unicodedata.normalize("NFKC", text[:100]).casefold().translate(_NARROW).strip()
    if not (parts := _WITH_UNIT.fullmatch(text)):
        return None
    unit, number = parts["before"] + (parts["after"] or ""), parts["sign"] + parts["number"]
    number = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", number).replace(" ", "\xa0")
    found = {mark: read_number(number, mark) for mark in MARKS}
    readings = {mark: float(value) for mark, value in found.items() if value is not None}
    if not readings and _PLAIN.fullmatch(number):
        readings = dict.fromkeys(MARKS, float(number))
    return Quantity(readings, unit) if readings and (not unit or unit in SCALES) else None
