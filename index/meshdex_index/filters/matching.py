"""Decides which of a metadata key's values meet a condition.

Neither a command line nor a spreadsheet has types. So what a bound stands for is decided by the
values that it meets: `2024` is a year among dates, and `9g` is nothing among bare numbers.
"""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_index.filters import ranges
from meshdex_index.filters.language import Bound, Condition, Scalar
from meshdex_index.metadata import fold
from meshdex_shapes.errors import InputError
from meshdex_shapes.tabular.column_types import NO_VALUE
from meshdex_shapes.tabular.dates import ORDERS, read_date
from meshdex_shapes.tabular.numbers import MARKS, read_quantity

Mask = NDArray[np.bool_]
Element = str | int | float

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_SERIAL_DAYS = ranges.Interval(32_874, 54_789)  # 1990 to 2050, as spreadsheets count them
_SERIAL_HINT = "if those are a spreadsheet's numbers for days, save them as dates"
_DASHED_RANGE = re.compile(r"([\d.]+) ?[-–] ?([\d.]+)")
_CODE = re.compile(r"0\d|\d+e\d|\d{16}|.*,", re.IGNORECASE)  # at the start of a choice


def element_of(value: Scalar) -> Element:
    return str(value).lower() if isinstance(value, bool) else value


def token_of(value: Scalar) -> str:
    """3, 3.0 and "3" are one value, and so are "PLA" and "pla"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return fold(str(value)).strip()


class Values:
    """The values that one key has had. Each is read once, when a filter first needs it so."""

    def __init__(self) -> None:
        self.elements: list[Element] = []
        self._places: dict[str, list[int]] = {}
        self._read: dict[Callable, np.ndarray] = {}

    def append(self, element: Element) -> None:
        self._places.setdefault(token_of(element), []).append(len(self.elements))
        self.elements.append(element)

    def select(self, condition: Condition, live: Mask) -> Mask:
        """A mask of the elements that meet the condition.

        Only the `live` ones, which some shape has now, decide what its values stand for.
        """
        if condition.choices is None:
            return self._within(condition.bounds, live) if condition.bounds else live
        passes = np.zeros(len(live), np.bool_)
        for choice in condition.choices:
            places = self._places.get(token_of(choice), [])
            passes[places] = True
            if not isinstance(choice, bool):
                self._add_equals(choice, live, passes, is_known=bool(live[places].any()))
        return passes

    def _add_equals(self, choice: Element, live: Mask, passes: Mask, is_known: bool) -> None:
        """Mark in `passes` the elements that spell the same date or number in another way.

        A number is looked for so only if no shape has it as it was typed, which `is_known` tells.
        """
        bounds = Bound(">=", choice), Bound("<=", choice)
        if read_date(str(choice)) and _exists(self._dates(), live).any():
            if not is_known or len(set(read_date(str(choice)).values())) == 1:
                passes |= self._within_dates(bounds, live)
        elif not is_known and not _CODE.match(str(choice)):
            numbers, dashed = _exists(self._numbers(), live), _DASHED_RANGE.fullmatch(str(choice))
            if not numbers.any() or self._texts(live).any():
                return
            if read_date(str(choice)) and ranges.bound_unit(bounds[0]) is None:
                raise self._mismatch(choice, live)
            if dashed:
                raise InputError(f"write the range {choice} as {dashed[1]}..{dashed[2]}")
            if ranges.bound_unit(bounds[0]) is not None:
                passes |= self._within_numbers(bounds, live)

    def _within(self, bounds: Sequence[Bound], live: Mask) -> Mask:
        are_numbers = all(ranges.bound_unit(bound) is not None for bound in bounds)
        are_dates = all(ranges.bound_period(bound) for bound in bounds)
        found = []
        if are_numbers and _exists(self._numbers(), live).any():
            if are_dates and isinstance(bounds[0].value, str):
                self._refuse_serial_days(str(bounds[0].value), live)
            found.append(self._within_numbers(bounds, live))
        if are_dates and _exists(self._dates(), live).any():
            found.append(self._within_dates(bounds, live))
        if found:
            return np.logical_or.reduce(found)
        # Text is in order only among text: as text, 62 comes before 9g.
        texts = self._texts(live)
        is_mostly_text = 2 * np.count_nonzero(texts) > np.count_nonzero(live & ~self._blanks())
        if is_mostly_text and not all(map(_is_measure, bounds)):
            return self._within_text(bounds) & ~self._blanks()
        unfit = [bound for bound in bounds if not _is_measure(bound)]
        raise self._mismatch("..".join(str(bound.value) for bound in unfit or bounds), live)

    def _within_text(self, bounds: Sequence[Bound]) -> Mask:
        passes = np.zeros(len(self.elements), np.bool_)
        tests = [(_COMPARISONS[bound.sign], token_of(bound.value)) for bound in bounds]
        for token, places in self._places.items():
            if all(compare(token, end) for compare, end in tests):
                passes[places] = True
        return passes

    def _within_dates(self, bounds: Sequence[Bound], live: Mask) -> Mask:
        moments, unsettled = _settle(self._dates(), live)
        if unsettled.any():
            raise InputError(
                f"the value {self._example(unsettled)} may have the day or the month first: "
                "store dates as 2024-01-31"
            )
        return ranges.time_interval(bounds).holds(moments)

    def _within_numbers(self, bounds: Sequence[Bound], live: Mask) -> Mask:
        numbers, unsettled = _settle(self._numbers(), live)
        for place in np.flatnonzero(unsettled):
            if "," in str(self.elements[place]):
                raise InputError(
                    f"in the value {self.elements[place]!r} the comma may be a decimal mark or "
                    "not: store it as a number"
                )
        units = self._each(_unit, object)
        used = sorted(set(units[live].tolist()) - {""})
        asked = [ranges.bound_unit(bound) for bound in bounds]
        if any(asked) and not used:
            example = self._example(live & ~np.isnan(numbers))
            raise InputError(f"its values, such as {example}, have no unit: leave the unit out")
        if len(used) > 1:
            if not all(asked):
                raise InputError(f"its values are in {' and '.join(used)}: give a unit")
            if (bare := live & ~np.isnan(numbers) & (units == "")).any():
                raise InputError(f"the value {self._example(bare)} lacks a unit, and others differ")
            for unit in used[1:]:
                numbers[units == unit] *= ranges.convert(1.0, unit, used[0])
        tolerance = 1e-12 if len(used) > 1 else 0.0
        return ranges.number_interval(bounds, used[0] if used else "", tolerance).holds(numbers)

    def _refuse_serial_days(self, year: str, live: Mask) -> None:
        if year.isdigit() and self._are_days(live):
            raise InputError(f"{self._mismatch(year, live)}, or write {year}.0 to mean the number")

    def _mismatch(self, asked: object, live: Mask) -> InputError:
        filled = live & ~self._blanks()
        example = self._example(filled if filled.any() else live)
        cause = f"{asked!s:.100} cannot be compared with its values, such as {example}"
        is_date = bool(read_date(str(asked).partition("..")[0]))
        return InputError(f"{cause}: {_SERIAL_HINT}" if is_date and self._are_days(live) else cause)

    def _are_days(self, live: Mask) -> bool:
        numbers = self._numbers()[_exists(self._numbers(), live), 0]
        return bool(len(numbers) and _SERIAL_DAYS.holds(numbers).all())

    def _example(self, among: Mask) -> str:
        return f"{self.elements[int(among.argmax())]!r:.100}"

    def _texts(self, live: Mask) -> Mask:
        """The elements that are neither number nor date, nor a marker such as n/a."""
        measured = _exists(self._numbers(), live) | _exists(self._dates(), live)
        return live & ~measured & ~self._blanks()

    def _numbers(self) -> NDArray[np.float64]:
        return self._each(_as_number, (float, 2))

    def _dates(self) -> NDArray[np.float64]:
        return self._each(_as_date, (float, 2))

    def _blanks(self) -> Mask:
        return self._each(_is_blank, bool)

    def _each(self, read: Callable[[Element], Any], dtype: Any) -> np.ndarray:
        """`read` of every element. Searches that race here each get the whole."""
        known = self._read.get(read, np.zeros(0, dtype))
        if len(known) < len(self.elements):
            fresh = np.fromiter(map(read, self.elements[len(known) :]), dtype)
            known = self._read[read] = np.concatenate([known, fresh])
        return known


def _is_measure(bound: Bound) -> bool:
    return ranges.bound_unit(bound) is not None or bool(ranges.bound_period(bound))


def _is_blank(element: Element) -> bool:
    return isinstance(element, str) and (not element or bool(NO_VALUE.fullmatch(element)))


def _as_number(element: Element) -> list[float]:
    if not isinstance(element, str):
        return [float(str(element))] * len(MARKS)
    quantity = read_quantity(element)
    return [quantity.readings.get(mark, np.nan) if quantity else np.nan for mark in MARKS]


def _unit(element: Element) -> str:
    quantity = read_quantity(element) if isinstance(element, str) else None
    return quantity.unit if quantity else ""


def _as_date(element: Element) -> list[float]:
    """A bare year is left to count as a number."""
    periods = read_date(element.strip()) if isinstance(element, str) and element[4:] else {}
    return [periods[order].start if order in periods else np.nan for order in ORDERS]


def _exists(readings: NDArray[np.float64], live: Mask) -> Mask:
    return live & ~(np.isnan(readings[:, 0]) & np.isnan(readings[:, 1]))


def _settle(readings: NDArray[np.float64], live: Mask) -> tuple[NDArray[np.float64], Mask]:
    """One value from each of (n, 2) readings by two conventions, and which stay in doubt.

    The convention is the one that alone can read all of the others: 31/01/2024 settles 01/02/2024.
    """
    first, second = readings.T
    needs_first, needs_second = (
        (live & ~np.isnan(one) & np.isnan(other)).any()
        for one, other in ((first, second), (second, first))
    )
    takes_second = np.isnan(first) | (~np.isnan(second) & (needs_second and not needs_first))
    differ = live & ((first < second) | (first > second))
    return np.where(takes_second, second, first), differ & (needs_first == needs_second)
