"""Metadata filters, answered from one in-memory column per key.

A condition is a value (equals), a list (one of), or {"min": a, "max": b} (an inclusive range of
numbers, or of text such as ISO dates). Where a shape's value is a list, any element may match.
"""

import json
import math
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_index.replica.slots import pad_to
from meshdex_index.search.options import Scalar


def _token(value: Scalar) -> str:
    """3, 3.0 and "3" are one value, since neither a command line nor a spreadsheet has types."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)


def _number(token: str) -> float:
    try:
        return float(token)
    except ValueError:
        return math.nan


class Column:
    """Each slot has the code of its value; each distinct value is tested once."""

    def __init__(self) -> None:
        self._codes = np.zeros(0, np.int32)
        self._code_of: dict[str | tuple[str, ...], int] = {(): 0}
        self._lists_with: dict[str, list[int]] = {}
        # One entry for each element of each distinct value.
        self._tokens: list[str] = []
        self._numbers = array("d")
        self._owners = array("i")

    def set(self, values: Iterable[tuple[int, Any]]) -> None:
        for slot, value in values:
            self._codes = pad_to(self._codes, slot + 1)
            self._codes[slot] = self._code(value)

    def _code(self, value: Any) -> int:
        elements = value if isinstance(value, list) else [value]
        tokens = tuple(_token(element) for element in elements if isinstance(element, Scalar))
        key = tokens[0] if len(tokens) == 1 else tokens
        if key not in self._code_of:
            code = self._code_of[key] = len(self._code_of)
            for token in tokens:
                self._tokens.append(token)
                self._numbers.append(_number(token))
                self._owners.append(code)
                if len(tokens) > 1:
                    self._lists_with.setdefault(token, []).append(code)
        return self._code_of[key]

    def mask(self, condition: Any, length: int) -> NDArray[np.bool_]:
        passes = np.zeros(len(self._code_of), np.bool_)
        if isinstance(condition, dict):
            passes[np.array(self._owners)[self._within(condition)]] = True
        else:
            for token in map(_token, condition if isinstance(condition, list) else [condition]):
                passes[self._lists_with.get(token, [])] = True
                if token in self._code_of:
                    passes[self._code_of[token]] = True
        return passes.take(pad_to(self._codes, length)[:length])

    def _within(self, bounds: dict[str, Any]) -> NDArray[np.bool_]:
        if any(isinstance(bound, str) for bound in bounds.values()):
            low, high = bounds.get("min", ""), bounds.get("max", "\U0010ffff")
            return np.array([low <= token <= high for token in self._tokens], np.bool_)
        numbers = np.array(self._numbers)
        return (numbers >= bounds.get("min", -math.inf)) & (numbers <= bounds.get("max", math.inf))
