"""Checks a search's options before any work is done."""

import math

from meshdex_index.filters.language import parse
from meshdex_index.values import SearchOptions
from meshdex_shapes.errors import InputError

MAX_MARKED = 200
MATCHES = ("whole", "part", "contents", "any", "holes")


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
    if options.distinct and options.collections:
        raise InputError("distinct applies within one collection: use verify to see the copies")
    is_number = [isinstance(edge, int | float) and math.isfinite(edge) for edge in options.box]
    if is_number not in ([], [True] * 4):
        raise InputError("a box is four numbers: left, top, right and bottom, in pixels")
    parse(options.where)
    _check_match(options)


def _check_match(options: SearchOptions) -> None:
    if options.match not in ("", *MATCHES):
        raise InputError(f"unknown match {options.match!r:.100}: choose from {', '.join(MATCHES)}")
    if options.holes and options.match != "holes":
        raise InputError("holes are picked only for the match holes")
    if not all(isinstance(number, int) and abs(number) < 2**31 for number in options.holes):
        raise InputError("holes are picked by their numbers in the hole table")
    if options.match in ("", "whole"):
        return
    placed = "holes" if options.match == "holes" else "pieces, scans and contents"
    if options.method.lower() not in ("", "best") or options.rerank or options.good or options.bad:
        raise InputError(
            f"{placed} are found by placing them, so method, rerank, good and bad do not apply"
        )
    if options.verify:
        measure = "holes" if options.match == "holes" else "coverage"
        raise InputError(f"{placed} are verified anyway: read the hits' {measure}")
