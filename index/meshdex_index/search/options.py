"""Checks a search's options before any work is done."""

import math
from typing import Any

from meshdex_index import metadata
from meshdex_index.values import SearchOptions
from meshdex_shapes.errors import InputError

MAX_MARKED = 200
MAX_FILTER_KEYS = 32

Scalar = str | int | float | bool


def check_options(options: SearchOptions) -> None:
    if not isinstance(options.k, int) or options.k < 1:
        raise InputError("k must be 1 or more")
    if not 0 <= options.min_similarity <= 1:
        raise InputError("min_similarity must be between 0 and 1")
    if options.size_within is not None and not 0 <= options.size_within < math.inf:
        raise InputError("size_within is a fraction of the query's size, such as 0.1")
    if len(options.good) + len(options.bad) > MAX_MARKED:
        raise InputError(f"at most {MAX_MARKED} shapes may be marked good or bad")
    if both := set(options.good) & set(options.bad):
        raise InputError(f"{min(both)} is marked both good and bad")
    metadata.encode(options.where)
    if len(options.where or {}) > MAX_FILTER_KEYS:
        raise InputError(f"a filter may name at most {MAX_FILTER_KEYS} keys")
    for key, condition in (options.where or {}).items():
        _check_condition(key, condition)


def _check_condition(key: str, condition: Any) -> None:
    if isinstance(condition, dict):
        bounds = list(condition.values())
        numeric = all(isinstance(b, int | float) and not isinstance(b, bool) for b in bounds)
        textual = all(isinstance(bound, str) for bound in bounds)
        valid = bool(condition) and condition.keys() <= {"min", "max"} and (numeric or textual)
    else:
        choices = condition if isinstance(condition, list) else [condition]
        valid = all(isinstance(choice, Scalar) for choice in choices)
    if not valid:
        raise InputError(
            f"the filter on {key!r} must be a value, a list of values, or a range such as "
            '{"min": 1, "max": 5}'
        )
