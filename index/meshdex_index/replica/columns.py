"""Answers filters from one in-memory column for each key or fact that has been asked for."""

import difflib
import json
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from meshdex_index.filters import ranges
from meshdex_index.filters.facts import FACTS, MEASURED_WITH, PREFIX, Diameters, Label, Measure
from meshdex_index.filters.language import Bound, Condition, Scalar
from meshdex_index.filters.matching import Element, Mask, Values, element_of
from meshdex_index.replica.slots import pad_to
from meshdex_index.replica.source import Source
from meshdex_shapes.errors import ConflictError, InputError

# Files hold 32-bit coordinates, so a side of 50 may measure 50.00002.
_MEASURING_ERROR = 1e-5
_LISTED_KEYS = 20


class MetadataColumn:
    """Each slot has the code of its value, and each distinct value is tested once."""

    stored = "metadata"

    def __init__(self, key: str) -> None:
        self._key = key
        self._codes = np.zeros(0, np.int32)  # 0 where a shape lacks the key
        self._code_of: dict[Element | tuple[Element, ...], int] = {}
        self._values = Values()  # each element of each distinct value
        self._owners = array("i")

    def set(self, slots: Sequence[int], stored: Sequence[Any]) -> None:
        self._codes = pad_to(self._codes, slots[-1] + 1)
        self._codes[slots] = [self._code(values.get(self._key)) for values in stored]

    def _code(self, value: Any) -> int:
        if value is None:
            return 0
        listed = value if isinstance(value, list) else [value]
        elements = tuple(element_of(each) for each in listed if isinstance(each, Scalar))
        key = elements[0] if len(elements) == 1 else elements
        if key not in self._code_of:
            self._code_of[key] = len(self._code_of) + 1
            for element in elements:
                self._values.append(element)
                self._owners.append(self._code_of[key])
        return self._code_of[key]

    def mask(self, condition: Condition, alive: Mask) -> Mask:
        """Where a value is a list, any element may pass."""
        codes = pad_to(self._codes, len(alive))[: len(alive)]
        in_use = np.zeros(len(self._code_of) + 1, np.bool_)
        in_use[codes * alive] = True
        if not in_use[1:].any():
            raise UnknownKeyError(self._key)
        if condition.choices is None and not condition.bounds:
            return codes > 0
        owners, passes = np.array(self._owners), np.zeros_like(in_use)
        if not in_use[owners].any():
            raise InputError("its values are objects or empty lists, which no filter looks into")
        passes[owners[self._values.select(condition, in_use[owners])]] = True
        return passes.take(codes)


class MeasureColumn:
    def __init__(self, fact: Measure) -> None:
        self.stored, self._fact = fact.column, fact
        self._numbers = np.zeros(0)

    def set(self, slots: Sequence[int], stored: Sequence[Any]) -> None:
        self._numbers = pad_to(self._numbers, slots[-1] + 1)
        self._numbers[slots] = np.array(list(map(self._fact.value, stored)), float)

    def mask(self, condition: Condition, alive: Mask) -> Mask:
        numbers, unit = pad_to(self._numbers, len(alive))[: len(alive)], self._fact.unit
        passes = np.zeros(len(alive), np.bool_)
        for bounds in _ranges_of(condition):
            if not unit and any(map(ranges.bound_unit, bounds)):
                raise InputError("it is a count: leave the unit out")
            interval = ranges.number_interval(bounds, unit, _MEASURING_ERROR if unit else 0)
            passes |= interval.holds(numbers)
        return passes


def _ranges_of(condition: Condition) -> list[tuple[Bound, ...]]:
    """The bounds of each range in which a number passes."""
    if condition.choices is None:
        return [condition.bounds]
    listed = [str(choice) for choice in condition.choices if "," not in str(choice)]
    return [(Bound(">=", choice), Bound("<=", choice)) for choice in listed]


class DiametersColumn:
    """Each slot has the code of its list, and any diameter of a list may pass."""

    def __init__(self, fact: Diameters) -> None:
        self.stored, self._fact = fact.column, fact
        self._codes = np.zeros(0, np.int32)
        self._code_of: dict[str, int] = {"[]": 0}
        self._diameters, self._owners = array("d"), array("i")

    def set(self, slots: Sequence[int], stored: Sequence[Any]) -> None:
        for text in set(stored) - self._code_of.keys():
            self._code_of[text], diameters = len(self._code_of), json.loads(text)
            self._diameters.extend(diameters)
            self._owners.extend([self._code_of[text]] * len(diameters))
        self._codes = pad_to(self._codes, slots[-1] + 1)
        self._codes[slots] = [self._code_of[text] for text in stored]

    def mask(self, condition: Condition, alive: Mask) -> Mask:
        diameters, owners = np.array(self._diameters), np.array(self._owners)
        passes = np.zeros(len(self._code_of), np.bool_)
        for bounds in _ranges_of(condition):
            interval = ranges.diameter_interval(bounds, self._fact.of_screw)
            passes[owners[interval.holds(diameters)]] = True
        return passes.take(pad_to(self._codes, len(alive))[: len(alive)])


class LabelColumn:
    def __init__(self, fact: Label) -> None:
        self.stored, self._fact = fact.column, fact
        self._codes = np.zeros(0, np.int32)
        self._code_of: dict[str, int] = {}

    def set(self, slots: Sequence[int], stored: Sequence[Any]) -> None:
        self._codes = pad_to(self._codes, slots[-1] + 1)
        labels = map(self._fact.value, stored)
        self._codes[slots] = [self._code_of.setdefault(each, len(self._code_of)) for each in labels]

    def mask(self, condition: Condition, alive: Mask) -> Mask:
        if condition.bounds:
            raise InputError("it has no order: ask for a value with =")
        tests = [self._fact.test(str(element_of(choice))) for choice in condition.choices or ()]
        passes = [
            bool(label) if condition.choices is None else any(test(label) for test in tests)
            for label in self._code_of
        ]
        return np.array(passes).take(pad_to(self._codes, len(alive))[: len(alive)])


Column = MetadataColumn | MeasureColumn | DiametersColumn | LabelColumn


class UnknownKeyError(Exception):
    """No shape has the key."""


def keys_of(conditions: Iterable[Condition]) -> set[str]:
    """The columns that `filter_mask` needs."""
    keys = {condition.key for condition in conditions}
    return keys | {MEASURED_WITH[key] for key in keys & MEASURED_WITH.keys()}


def stored_columns(columns: Iterable[Column]) -> list[str]:
    """What `fill` needs at the end of each row."""
    return sorted({column.stored for column in columns})


def fill(columns: Collection[Column], rows: Sequence[Sequence[Any]]) -> None:
    """Enter rows, in slot order, that start with a slot and end in the `stored_columns`."""
    slots = [row[0] for row in rows]
    for place, name in enumerate(reversed(stored_columns(columns) if rows else []), 1):
        stored = [row[-place] for row in rows]
        if name == "metadata":
            stored = json.loads(f"[{','.join(stored)}]")
        for column in columns:
            if column.stored == name:
                column.set(slots, stored)


def load(source: Source, keys: Iterable[str]) -> dict[str, Column]:
    columns = {key: _blank_column(key) for key in keys}
    for rows in source.scan(*stored_columns(columns.values())):
        fill(columns.values(), rows)
    return columns


def _blank_column(key: str) -> Column:
    if (fact := FACTS.get(key)) is None:
        return MetadataColumn(key)
    if isinstance(fact, Diameters):
        return DiametersColumn(fact)
    return MeasureColumn(fact) if isinstance(fact, Measure) else LabelColumn(fact)


def filter_mask(
    columns: Mapping[str, Column], conditions: Iterable[Condition], alive: Mask
) -> Mask:
    """The living slots that meet every condition."""
    mask = alive
    in_order = sorted(conditions, key=lambda condition: condition.key in MEASURED_WITH)
    for condition in in_order if alive.any() else ():
        if sign := MEASURED_WITH.get(condition.key):
            unmeasured = np.count_nonzero(mask & ~columns[sign].mask(Condition(sign), alive))
            if unmeasured:
                raise ConflictError(
                    f"{unmeasured:,} shapes have no {condition.key} yet: run `meshdex reindex`"
                )
        try:
            mask = mask & (columns[condition.key].mask(condition, alive) ^ condition.negated)
        except InputError as error:
            raise InputError(f"cannot filter on {condition.key[:100]}: {error}") from None
    return mask


def refuse_key(source: Source, key: str) -> InputError:
    """Names the keys that may have been meant, from those of the first shapes."""
    rows = next(source.scan("metadata"), [])
    keys = sorted({name for text in {row[1] for row in rows} for name in json.loads(text)})
    spellings = {name.removeprefix(PREFIX).lower(): name for name in (*FACTS, *keys)}
    meant = difflib.get_close_matches(key[:100].removeprefix(PREFIX).lower(), spellings, 1, 0.75)
    listed = ", ".join(name[:100] for name in (*keys[:_LISTED_KEYS], *FACTS))
    hint = f"did you mean {spellings[meant[0]]}?" if meant else f"there are {listed}"
    return InputError(f"no shape has the key {key[:100]!r}: {hint}")
