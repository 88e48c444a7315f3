"""Turns a condition's bounds into an interval of numbers or of time."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_index.filters.language import Bound
from meshdex_shapes.errors import InputError
from meshdex_shapes.footprints.screws import Screw, Span, screw_named, with_error
from meshdex_shapes.tabular.dates import Period, read_date
from meshdex_shapes.tabular.numbers import SCALES, read_quantity

_CONVERSION_ERROR = 1e-12


@dataclass(frozen=True)
class Interval:
    """Both ends belong to it."""

    low: float
    high: float

    def holds(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        return (values >= self.low) & (values <= self.high)


def bound_unit(bound: Bound) -> str | None:
    """The bound's unit, which is empty for a bare number. None if it is no number."""
    if not isinstance(bound.value, str):
        return ""
    quantity = read_quantity(bound.value)
    return quantity.unit if quantity else None


def bound_period(bound: Bound) -> Period | None:
    periods = set(read_date(str(bound.value).removesuffix(".0")).values())
    if len(periods) > 1:
        raise InputError(
            f"{bound.value} may have the day or the month first: write it as 2024-01-31"
        )
    return periods.pop() if periods else None


def number_interval(bounds: Iterable[Bound], unit: str, tolerance: float = 0.0) -> Interval:
    """The bounds in `unit`. A value within the relative `tolerance` of one counts as equal."""
    spans = []
    for bound in bounds:
        number, margin = _number(bound), tolerance
        if (own := bound_unit(bound)) and own != unit:
            number, margin = convert(number, own, unit), max(tolerance, _CONVERSION_ERROR)
        margin = margin * abs(number) if math.isfinite(number) else 0
        spans.append((bound, number - margin, number + margin))
    return _intersection(spans)


def diameter_interval(bounds: Iterable[Bound], of_screw: Callable[[Screw], Span]) -> Interval:
    """The bounds in millimetres. One that names a screw stands for all of that screw's span."""
    spans = []
    for bound in bounds:
        if screw := screw_named(str(bound.value)):
            span = of_screw(screw)
        else:
            span = (convert(_number(bound), bound_unit(bound) or "mm", "mm"),) * 2
        spans.append((bound, *with_error(span)))
    return _intersection(spans)


def time_interval(bounds: Iterable[Bound]) -> Interval:
    """A bound stands for all of its period: `<=2024` reaches to the end of that year."""
    periods = ((bound, bound_period(bound)) for bound in bounds)
    return _intersection([(b, p.start, math.nextafter(p.end, -math.inf)) for b, p in periods if p])


def convert(number: float, unit: str, into: str) -> float:
    (kind, scale), (wanted_kind, wanted_scale) = SCALES[unit], SCALES[into]
    if kind != wanted_kind:
        raise InputError(f"{unit} cannot be compared with {into}")
    return number * scale / wanted_scale


def _number(bound: Bound) -> float:
    if not isinstance(bound.value, str):
        return float(str(bound.value))  # which makes infinity of an int that is too large
    quantity = read_quantity(bound.value)
    if quantity is None:
        raise InputError(f"{bound.value[:100]!r} is no number")
    readings = quantity.readings
    if len(set(readings.values())) > 1 and "," in bound.value:
        raise InputError(f"is {bound.value} {readings['.']:g} or {readings[',']:g}? Write it so")
    return readings["."] if "." in readings else readings[","]


def _intersection(spans: list[tuple[Bound, float, float]]) -> Interval:
    """The interval within all bounds. Each comes with the first and last value that equal it."""
    low, high = -math.inf, math.inf
    for bound, first, last in spans:
        if bound.sign[0] == ">":
            low = max(low, first if bound.sign == ">=" else math.nextafter(last, math.inf))
        else:
            high = min(high, last if bound.sign == "<=" else math.nextafter(first, -math.inf))
    if low > high:
        raise InputError(f"nothing is {' and '.join(f'{b.sign}{b.value}' for b, *_ in spans)}")
    return Interval(low, high)
