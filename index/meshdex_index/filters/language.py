"""Parses a filter, whether it was typed as `grams=5..20` or given as a JSON object."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from meshdex_index import metadata
from meshdex_index.filters.facts import HOLE, SHAFT
from meshdex_index.values import Filter
from meshdex_shapes.errors import InputError
from meshdex_shapes.tabular.dates import read_date

MAX_FILTER_KEYS = 32
MAX_CONDITIONS = 1000

Scalar = str | int | float | bool

_SIGNS = {"min": ">=", "max": "<=", "over": ">", "under": "<"}
_SPELLINGS = {"==": "=", "≥": ">=", "≤": "<=", "≠": "!="}
_TYPED = re.compile(
    r"(?P<not>not\s+)?(?P<key>[^{<>=!≥≤≠][^<>=!≥≤≠]*)(?P<sign>[<>=!]=|[<>=≥≤≠])(?P<value>.*)",
    re.DOTALL | re.IGNORECASE,
)
_ANOTHER_FILTER = re.compile(r"^[<>=]|[\s,][\w.]+ ?!?[<>=]")
_END_OF_RANGE = re.compile(r"[-+$€£¥]?\.?\d[^/]*|[Mm]\d+(\.\d+)?|")


@dataclass(frozen=True)
class Bound:
    """`sign` is >=, >, <= or <. What text stands for depends on the values that it meets."""

    sign: str
    value: str | float


@dataclass(frozen=True)
class Condition:
    """A key's value is among `choices`, or else within all `bounds`, of which there may be none."""

    key: str
    choices: tuple[Scalar, ...] | None = None
    bounds: tuple[Bound, ...] = ()
    negated: bool = False


def plain_filter(where: Any) -> Filter | None:
    """A caller's filter in the types of JSON. Raises InputError if it does not parse."""
    given: Filter | None = metadata.as_json({"where": where})["where"]
    parse(given)
    return given


def parse(where: Filter | None) -> tuple[Condition, ...]:
    """The conditions that must all hold. Values for one key are alternatives.

    Diameters are the exception: two filters ask for two holes, unless they are a range's ends.
    """
    return _parse(metadata.encode({"where": where})) if where else ()


@lru_cache(64)
def _parse(text: str) -> tuple[Condition, ...]:
    where = json.loads(text)["where"]
    merged: dict[object, Condition] = {}
    for number, new in enumerate(_conditions(where if isinstance(where, list) else [where])):
        if number == MAX_CONDITIONS:
            raise InputError(f"a filter may have at most {MAX_CONDITIONS:,} conditions")
        is_another = new.key in (HOLE, SHAFT) and len(new.bounds) != 1
        group = number if new.negated or is_another else (new.key, new.choices is None)
        if old := merged.get(group):
            choices = None if new.choices is None else (*(old.choices or ()), *new.choices)
            new = replace(new, choices=choices, bounds=old.bounds + new.bounds)
        merged[group] = new
    if len({condition.key for condition in merged.values()}) > MAX_FILTER_KEYS:
        raise InputError(f"a filter may name at most {MAX_FILTER_KEYS} keys")
    return tuple(merged.values())


def _conditions(parts: list[Any]) -> Iterator[Condition]:
    for part in parts:
        given = _json(part) if isinstance(part, str) and part.lstrip()[:1] == "{" else part
        if isinstance(given, str):
            yield _from_text(given.strip())
        elif isinstance(given, dict):
            for key, value in given.items():
                yield from _from_json(key, value)
        else:
            raise InputError(f"{part!r:.100} is no filter: give text or an object")


def _from_json(key: str, given: Any) -> list[Condition]:
    if not isinstance(given, dict):
        choices = given if isinstance(given, list) else [given]
        if all(isinstance(choice, Scalar) for choice in choices):
            return [Condition(key, tuple(choices))]
    elif given.keys() == {"exists"} and isinstance(given["exists"], bool):
        return [Condition(key, negated=not given["exists"])]
    elif "not" in given:
        rest = {name: value for name, value in given.items() if name != "not"}
        inner, *more = _from_json(key, given["not"])
        if not more:
            opposite = replace(inner, negated=not inner.negated)
            return [opposite, *(_from_json(key, rest) if rest else ())]
    elif given and all(n in _SIGNS and type(b) in (str, int, float) for n, b in given.items()):
        return [Condition(key, bounds=tuple(Bound(_SIGNS[n], b) for n, b in given.items()))]
    raise InputError(
        f"the filter on {key[:100]!r} must be a value, a list of values, a range such as "
        '{"min": 1, "max": 5}, or {"not": one of those}'
    )


def _from_text(text: str) -> Condition:
    found = _TYPED.fullmatch(text)
    if not found or not (value := found["value"].strip()):
        raise InputError(
            f"{text[:100]!r} is no filter: write key=value, key=a,b, key!=value, key=1..5 or key>=1"
        )
    key, sign = found["key"].strip(), _SPELLINGS.get(found["sign"], found["sign"])
    is_json = value.startswith(('"', "["))
    if not is_json and _ANOTHER_FILTER.search(value):
        raise InputError(
            f"{text[:100]!r} has a second sign: give each filter on its own, "
            'or put the value in "quotation marks"'
        )
    given = _json(value) if is_json else value
    if sign in _SIGNS.values():
        (condition,) = _from_json(key, {n: given for n, s in _SIGNS.items() if s == sign})
    elif is_json:
        (condition,) = _from_json(key, given)
    else:
        condition = _from_value(key, value)
    return replace(condition, negated=bool(found["not"]) != (sign == "!="))


def _from_value(key: str, value: str) -> Condition:
    if value == "*":
        return Condition(key)
    low, dots, high = (part.strip() for part in value.partition(".."))
    are_ends = all(_END_OF_RANGE.fullmatch(end) or read_date(end) for end in (low, high))
    if dots and (low or high) and (are_ends or (low.isalnum() and high.isalnum())):
        ends = Bound(">=", low), Bound("<=", high)
        return Condition(key, bounds=tuple(end for end in ends if end.value))
    # The whole text counts too, since a value may have a comma of its own.
    parts = [] if read_date(value) else [part.strip() for part in value.split(",")]
    return Condition(key, tuple(dict.fromkeys([value, *filter(None, parts)])))


def _json(text: str) -> Any:
    try:
        return metadata.as_json({"": json.loads(text)})[""]
    except ValueError, RecursionError:
        return text
