"""Lays a template on footprints, so that as many of its sites as possible have a partner.

Two sites of the template are laid on two of the footprint: along the same line, about the same
midpoint, and with either side up. Those four are the *anchors*. A site has a partner if the two
fit in diameter and lie within their tolerance. Only sites between the anchors count, meaning that
neither anchor is farther from them than from the other. So a set of holes is always laid by its
ends, where a small error turns it least, and anchors with little room between them need no trial.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.footprints.links import first_of, link_sites, linked_between, most_with
from meshdex_shapes.footprints.pair_keys import Keys, Wanted
from meshdex_shapes.footprints.sites import TOLERANCE, Footprints, Indices, Sites, frame_of
from meshdex_shapes.footprints.templates import (
    BUCKETS,
    SPAN_TOLERANCE,
    Template,
    distance,
    is_between,
    squared_distance,
)
from meshdex_shapes.kernels.jit import kernel, scan_kernel
from meshdex_shapes.kernels.vec3 import Floats, vector

_CELL, _CELLS = 0.43, 256  # wider than SPAN_TOLERANCE, and no divisor of a usual pitch

# An attempt to match `needed` sites of the footprint `row`, of which `bound` can match at most.
# If it succeeds, `count` is the most that do: with the template's pair `pair` laid on the sites
# `onto_first` and `onto_second`, from the same `side` (1) or the other (-1). If not, `bound` falls.
_FIELDS = "row", "needed", "bound", "count", "pair", "onto_first", "onto_second", "side"
TRIAL = np.dtype([(name, np.int64) for name in _FIELDS])


class _Target(NamedTuple):
    """The footprint of one trial.

    Attributes:
        cells: squares that tile the plane, set where a site is near.
        lengths: by the template's buckets, whether anchors of about that length could succeed.
        places, buckets: room to work in, with a column for each site.
    """

    sites: Sites
    cells: NDArray[np.bool_]
    lengths: NDArray[np.bool_]
    links: Indices
    places: Floats
    buckets: NDArray[np.uint32]


@kernel
def run_trials(
    template: Template, wanted: Wanted, stored: Footprints, keys: Keys, trials: Any, steps: int
) -> int:
    """Returns how many of the allowed `steps` are left. If that is negative, it gave up."""
    cells, links = np.zeros(_CELLS * _CELLS, np.bool_), np.empty(wanted.links.shape[1], np.int64)
    lengths = np.zeros(BUCKETS + 2, np.bool_)  # the last stands for all that are out of reach
    most = 0
    for trial in trials:
        most = max(most, stored.starts[trial["row"] + 1] - stored.starts[trial["row"]])
    places, buckets = np.empty((2, most)), np.empty(most, np.uint32)
    for trial in trials:
        row, needed = trial["row"], trial["needed"]
        own_keys = keys.keys[keys.starts[row] : keys.starts[row + 1]]
        trial["bound"] = min(trial["bound"], link_sites(template, wanted, own_keys, needed, links))
        if trial["bound"] >= needed and steps >= 0:
            sites = stored.sites[stored.starts[row] : stored.starts[row + 1]]
            target = _Target(sites, cells, lengths, links, places, buckets)
            _mark_cells(target, True)
            steps = _try_anchors(template, target, trial, steps)
            _mark_cells(target, False)
            trial["bound"] = needed - 1
    return steps


@scan_kernel
def _cell_at(x: float, y: float) -> int:
    column, row = math.floor(x * (1 / _CELL)), math.floor(y * (1 / _CELL))
    return (column & _CELLS - 1) * _CELLS + (row & _CELLS - 1)


@scan_kernel
def _mark_cells(target: _Target, mark: bool) -> None:
    for place in range(len(target.sites)):
        x, y = target.sites[place]["x"], target.sites[place]["y"]
        for across in (-TOLERANCE, TOLERANCE):
            for up in (-TOLERANCE, TOLERANCE):
                target.cells[_cell_at(x + across, y + up)] = mark


@scan_kernel
def _try_anchors(template: Template, target: _Target, trial: Any, steps: int) -> int:
    sites, pairs, per_length = target.sites, template.pairs, BUCKETS / template.reach
    longest = _mark_lengths(template, target, trial["needed"])
    xs, ys, buckets, end = target.places[0], target.places[1], target.buckets, 0
    for place in range(len(sites)):
        xs[place], ys[place] = sites[place]["x"], sites[place]["y"]
    for one in range(len(sites)):
        while end < len(sites) and xs[end] <= xs[one] + longest:
            end += 1
        _measure_from(xs[one:end], ys[one:end], per_length, buckets)
        for other in range(one + 1, end):
            bucket = buckets[np.uint64(other - one)]
            if not target.lengths[bucket]:
                continue
            span = distance(sites[one], sites[other])
            for number in range(template.buckets[bucket], len(pairs)):
                if pairs[number]["span"] > span + SPAN_TOLERANCE:
                    break
                steps -= 1
                if most_with(pairs[number], target.links) >= trial["needed"]:
                    steps -= _try_pair(template, number, target, (one, other), span, trial)
                    if trial["needed"] > trial["bound"] or steps < 0:
                        return steps
    return steps


@scan_kernel
def _measure_from(xs: Floats, ys: Floats, per_length: float, buckets: NDArray[np.uint32]) -> None:
    """The bucket of each point's distance from the first. On its own, this loop vectorises."""
    x, y = xs[0], ys[0]
    for place in range(len(xs)):
        across, up = xs[place] - x, ys[place] - y
        buckets[place] = min(math.sqrt(across * across + up * up) * per_length, BUCKETS + 1.0)


@scan_kernel
def _mark_lengths(template: Template, target: _Target, needed: int) -> float:
    """Returns the greatest of them."""
    longest, per_length = 0.0, BUCKETS / template.reach
    for bucket in range(len(target.lengths)):
        target.lengths[bucket] = False
    for number in range(len(template.pairs)):
        pair = template.pairs[number]
        if most_with(pair, target.links) >= needed:
            shortest, longest = (
                max(0.0, pair["span"] - SPAN_TOLERANCE),
                pair["span"] + SPAN_TOLERANCE,
            )
            for bucket in range(int(shortest * per_length), int(longest * per_length) + 1):
                target.lengths[bucket] = True
    return longest


@scan_kernel
def _try_pair(
    template: Template, number: int, target: _Target, ends: tuple[int, int], span: float, trial: Any
) -> int:
    """Lay a pair on two sites in all four ways, and keep any that is better. Returns the steps."""
    pair, query, sites, steps = template.pairs[number], template.sites, target.sites, 0
    first, second, gap = query[pair["first"]], query[pair["second"]], abs(pair["span"] - span) / 2
    for onto in (ends, (ends[1], ends[0])):
        if _fit(first, sites[onto[0]], gap) and _fit(second, sites[onto[1]], gap):
            for side in (1, -1):
                laying, steps = _laying(query, pair, sites, onto, side), steps + len(query)
                if not _lands_near(query, pair, laying, target, trial["needed"]):
                    continue
                count, steps = 0, steps + 10 * len(query)
                for place in range(len(query)):
                    count += _partner_of(query, place, laying, sites) >= 0
                if count >= trial["needed"]:
                    trial["count"], trial["needed"], trial["pair"] = count, count + 1, number
                    trial["onto_first"], trial["onto_second"], trial["side"] = *onto, side
    return steps


class _Laying(NamedTuple):
    """A site of the template goes to `turn * (x + i * side * y) + shift`."""

    ends: tuple[int, int]
    onto: tuple[int, int]
    spans: tuple[float, float]
    side: int
    turn: complex
    shift: complex


@scan_kernel
def _laying(query: Sites, pair: Any, sites: Sites, onto: tuple[int, int], side: int) -> _Laying:
    ends, span = (pair["first"], pair["second"]), distance(sites[onto[0]], sites[onto[1]])
    start, end = _point(query[ends[0]], side), _point(query[ends[1]], side)
    onto_start, onto_end = _point(sites[onto[0]], 1), _point(sites[onto[1]], 1)
    turn = (onto_end - onto_start) * (end - start).conjugate() * (1 / (span * pair["span"]))
    shift = (onto_start + onto_end - turn * (start + end)) * 0.5
    return _Laying(ends, onto, (pair["span"], span), side, turn, shift)


@scan_kernel
def _point(site: Any, side: int) -> complex:
    return complex(site["x"], side * site["y"])


@scan_kernel
def _lands_near(query: Sites, pair: Any, laying: _Laying, target: _Target, needed: int) -> bool:
    """A quick test that most layings fail: whether enough sites land in a marked cell."""
    if len(target.links):
        spare, left = most_with(pair, target.links) - needed, linked_between(pair, target.links)
        while left and spare >= 0:
            spare -= _misses(query[first_of(left)], laying, target)
            left &= left - 1
    else:
        spare, place = len(query) - needed, 0
        while place < len(query) and spare >= 0:
            spare -= _misses(query[place], laying, target)
            place += 1
    return spare >= 0


@scan_kernel
def _misses(site: Any, laying: _Laying, target: _Target) -> bool:
    point = laying.turn * _point(site, laying.side) + laying.shift
    return not target.cells[_cell_at(point.real, point.imag)]


@scan_kernel
def _fit(one: Any, other: Any, gap: float) -> bool:
    """Whether two sites that lie `gap` apart are partners."""
    is_near = (gap <= one["tolerance"]) & (gap <= other["tolerance"])
    return is_near & (one["least"] <= other["most"]) & (other["least"] <= one["most"])


@scan_kernel
def _partner_of(query: Sites, place: int, laying: _Laying, sites: Sites) -> int:
    """The place among `sites` of the partner of one of the query's, or -1."""
    site, ends, onto = query[place], laying.ends, laying.onto
    if place == ends[0] or place == ends[1]:
        return onto[0] if place == ends[0] else onto[1]
    if not is_between(site, query[ends[0]], query[ends[1]], laying.spans[0]):
        return -1
    point, low, size = laying.turn * _point(site, laying.side) + laying.shift, 0, len(sites)
    while size > 1:  # a binary search in x, with no branch to mispredict
        half = size // 2
        low += half * (sites[low + half - 1]["x"] < point.real - TOLERANCE)
        size -= half
    while low < len(sites) and sites[low]["x"] <= point.real + TOLERANCE:
        if _fit(site, sites[low], math.sqrt(squared_distance(sites[low], point.real, point.imag))):
            is_inside = is_between(sites[low], sites[onto[0]], sites[onto[1]], laying.spans[1])
            return low if is_inside else -1
        low += 1
    return -1


@kernel
def pair_off(template: Template, stored: Footprints, trial: Any) -> tuple[Indices, Floats]:
    """What a trial that succeeded comes to.

    Returns the row in `stored.sites` of each site's partner, or -1, and the 4 × 4 rigid motion of
    the query. Along the axis, that brings the mouths of the partners level, on average.
    """
    row, side, query = trial["row"], trial["side"], template.sites
    sites = stored.sites[stored.starts[row] : stored.starts[row + 1]]
    onto = trial["onto_first"], trial["onto_second"]
    laying = _laying(query, template.pairs[trial["pair"]], sites, onto, side)
    partners, lift = np.empty(len(query), np.int64), 0.0
    for place in range(len(query)):
        partners[place] = partner = _partner_of(query, place, laying, sites)
        if partner >= 0:
            lift += (sites[partner]["z"] - side * query[place]["z"]) / trial["count"]
            partners[place] += stored.starts[row]
    right, up, axis = frame_of((template.axis[0], template.axis[1], template.axis[2]))
    onto_right, onto_up, onto_axis = frame_of(vector(stored.axes, row))
    transform = np.empty((4, 4))
    for j in range(4):
        flat = laying.turn * complex(right[j], side * up[j]) if j < 3 else laying.shift
        along = side * axis[j] if j < 3 else lift
        for i in range(3):
            transform[i, j] = (
                flat.real * onto_right[i] + flat.imag * onto_up[i] + along * onto_axis[i]
            )
        transform[3, j] = j == 3
    return partners, transform
