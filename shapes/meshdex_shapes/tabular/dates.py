"""Reads dates as people and spreadsheets write them."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime

DAY_FIRST, MONTH_FIRST = ORDERS = "day first", "month first"

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_YEAR = r"(?P<year>(?:19|2[01])\d\d)"  # others are more often part numbers
_ANY_YEAR = r"(?P<year>(?:19|2[01])?\d\d)"
_DAY, _MONTH, _NAME = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<month>[a-z]{3,9})\.?"
_ORDINAL = r"(?:st|nd|rd|th|\.)?"
_TIME = (
    r"(?P<time>(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[ap])m)? ?(?:z|utc|(?P<offset>[-+]\d\d):?(?P<offset_minutes>\d\d)?)?)?"
)
# Each form, with the orders in which it is used. Nobody puts the month first between dots.
_FORMS = [
    (re.compile(form, re.ASCII | re.IGNORECASE), orders)
    for form, orders in (
        (rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_TIME}", ORDERS),
        (rf"{_DAY}\. ?{_MONTH}\. ?{_ANY_YEAR}{_TIME}", ORDERS),
        (rf"{_DAY}[-/]{_MONTH}[-/]{_ANY_YEAR}{_TIME}", (DAY_FIRST,)),
        (rf"{_MONTH}[-/]{_DAY}[-/]{_ANY_YEAR}{_TIME}", (MONTH_FIRST,)),
        (rf"{_DAY}{_ORDINAL}[- ]{_NAME},?[- ]{_ANY_YEAR}{_TIME}", ORDERS),
        (rf"{_NAME} {_DAY}{_ORDINAL},? {_YEAR}{_TIME}", ORDERS),
        (rf"{_YEAR}(?:[-/]{_MONTH})?", ORDERS),
        (rf"(?:{_NAME})[- ]{_YEAR}", ORDERS),
    )
]


@dataclass(frozen=True)
class Period:
    """A year, a month, a day or a moment, from `start` to just before `end` in Unix seconds.

    Attributes:
        iso: With the day as 2024-01-31. It is empty if the day or the century would be a guess.
    """

    start: float
    end: float
    iso: str


def read_date(text: str) -> dict[str, Period]:
    """What the text means in each order that can read it. A time with no offset is in UTC."""
    readings: dict[str, Period] = {}
    for form, orders in _FORMS:
        if (found := form.fullmatch(text)) and (period := _period(found.groupdict())):
            readings |= dict.fromkeys(orders, period)
    return readings


def _period(parts: dict[str, str]) -> Period | None:
    year = int(parts["year"])
    year += 0 if year >= 100 else 2000 if year < 69 else 1900  # as POSIX has it
    month = _month(parts["month"] or "1")
    try:
        day = datetime(year, month, int(parts.get("day") or 1), tzinfo=UTC)
    except ValueError:
        return None
    start, length = day.timestamp(), 86_400.0
    if not parts["month"]:
        length *= 365 + calendar.isleap(year)
    elif not parts.get("day"):
        length *= calendar.monthrange(year, month)[1]
    elif parts["time"]:
        start += _seconds_into_day(parts)
        length = 60 if not parts["second"] else 1e-3 if "." in parts["second"] else 1
    is_spelled_out = parts.get("day") and len(parts["year"]) == 4
    return Period(
        start, start + length, f"{day:%Y-%m-%d}{parts['time'] or ''}" if is_spelled_out else ""
    )


def _month(text: str) -> int:
    """From 1, or 0 for a word that names none."""
    if text.isdigit():
        return int(text)
    return next((n for n, name in enumerate(_MONTHS, 1) if name.startswith(text.lower())), 0)


def _seconds_into_day(parts: dict[str, str]) -> float:
    hour, offset = int(parts["hour"]), parts["offset"] or "+0"
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "p")
    minutes = int(parts["minute"]) - int(offset[0] + (parts["offset_minutes"] or "0"))
    return 3600 * (hour - int(offset)) + 60 * minutes + float(parts["second"] or 0)
