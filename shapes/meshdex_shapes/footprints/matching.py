"""Lays one footprint on others, so that as many sites as possible have a partner.

Two sites of the query are laid on two of the other footprint: along the same line, about the same
midpoint, and with either side up. Those four are the *anchors*. A site has a partner if the two
fit in diameter and lie within their tolerance. Only sites between the anchors count, meaning that
neither anchor is farther from them than from the other. So a set of holes is always laid by its
ends, where a small error turns it least, and anchors with little room between them need no trial.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from meshdex_shapes.footprints.sites import TOLERANCE, Footprints, Indices, Sites, frame_of
from meshdex_shapes.kernels.jit import kernel, scan_kernel
from meshdex_shapes.kernels.vec3 import Floats, vector

SLACK = 2 * TOLERANCE  # by which the distance of two sites may differ from that of their partners
_BUCKETS = 1024

# A way to lay the query: the sites `first` and `second` on `onto_first` and `onto_second`, seen
# from the same side (1) or the other (-1). Then `count` sites have a partner.
PLACEMENT = np.dtype(
    [(name, np.int64) for name in ("count", "first", "second", "onto_first", "onto_second", "side")]
)
# Two sites of the query. `room` is how many sites lie between them, with themselves.
_PAIR = np.dtype([("span", float), ("first", np.int64), ("second", np.int64), ("room", np.int64)])


class Template(NamedTuple):
    """A footprint that is ready to be looked for.

    Attributes:
        pairs: all pairs of its sites, the shortest first.
        buckets: for equal steps of length, the first pair that might be laid on such a length.
        reach: the greatest length that any might be laid on.
    """

    sites: Sites
    axis: Floats
    pairs: np.ndarray
    buckets: Indices
    reach: float


def template_of(sites: Sites, axis: Floats) -> Template:
    pairs = np.empty(len(sites) * (len(sites) - 1) // 2, _PAIR)
    _measure_pairs(sites, pairs)
    pairs = pairs[pairs["span"].argsort(kind="stable")]
    reach = float(pairs["span"][-1]) + SLACK
    buckets = pairs["span"].searchsorted(np.arange(_BUCKETS + 1) * (reach / _BUCKETS) - SLACK)
    return Template(sites, axis, pairs, buckets, reach)


@kernel
def _measure_pairs(sites: Sites, pairs: np.ndarray) -> None:
    row = 0
    for second in range(len(sites)):
        for first in range(second):
            pair, span = pairs[row], distance(sites[first], sites[second])
            pair["span"], pair["first"], pair["second"] = span, first, second
            pair["room"] = _room(sites, first, second, span)
            row += 1


@scan_kernel
def distance(one: Any, other: Any) -> float:
    return math.sqrt(_squared_distance(one, other["x"], other["y"]))


@scan_kernel
def _squared_distance(site: Any, x: float, y: float) -> float:
    return (site["x"] - x) * (site["x"] - x) + (site["y"] - y) * (site["y"] - y)


@scan_kernel
def _is_between(site: Any, one: Any, other: Any, span: float) -> bool:
    x, y = site["x"], site["y"]
    farther = max(_squared_distance(one, x, y), _squared_distance(other, x, y))
    return farther <= (span + SLACK) * (span + SLACK)


@scan_kernel
def _room(sites: Sites, first: int, second: int, span: float) -> int:
    room = 0
    for place in range(len(sites)):
        room += _is_between(sites[place], sites[first], sites[second], span)
    return room


@scan_kernel
def _fit(one: Any, other: Any, gap: float) -> bool:
    """Whether two sites that lie `gap` apart are partners."""
    is_near = (gap <= one["tolerance"]) & (gap <= other["tolerance"])
    return is_near & (one["least"] <= other["most"]) & (other["least"] <= one["most"])


@kernel
def place_on_each(
    template: Template,
    stored: Footprints,
    rows: Indices,
    needed: Indices,
    bounds: Indices,
    placements: np.ndarray,
    steps: int,
) -> int:
    """Fill in the best placement on each of some footprints, if it has the `needed` count.

    None can have more than its entry of `bounds`. Returns how many of the allowed `steps` are
    left. If that is negative, it gave up.
    """
    partners = np.empty(len(template.sites), np.int64)
    for place, row in enumerate(rows):
        sites = stored.sites[stored.starts[row] : stored.starts[row + 1]]
        wanted = needed[place], bounds[place]
        steps = _place(template, sites, wanted, placements[place], partners, steps)
    return steps


@scan_kernel
def _place(
    template: Template,
    sites: Sites,
    wanted: tuple[int, int],
    best: Any,
    partners: Indices,
    steps: int,
) -> int:
    query, pairs, per_length = template.sites, template.pairs, _BUCKETS / template.reach
    needed, bound = wanted
    for one in range(len(sites)):
        for other in range(one + 1, len(sites)):
            if sites[other]["x"] - sites[one]["x"] > template.reach:
                break
            span, room = distance(sites[one], sites[other]), 0
            if span > template.reach:
                continue
            for row in range(template.buckets[int(span * per_length)], len(pairs)):
                pair = pairs[row]
                if pair["span"] > span + SLACK:
                    break
                steps -= 1
                if pair["room"] < needed:
                    continue
                if not room:  # among many sites, counting them would cost more than it saves
                    room = _room(sites, one, other, span) if len(sites) < 64 else bound
                if room < needed:
                    break
                gap, ends = abs(pair["span"] - span) / 2, (pair["first"], pair["second"])
                for onto in ((one, other), (other, one)):
                    fits = _fit(query[ends[0]], sites[onto[0]], gap)
                    if not (fits and _fit(query[ends[1]], sites[onto[1]], gap)):
                        continue
                    for side in (1, -1):
                        count, tried = _lay_smaller(
                            query, ends, sites, onto, side, needed, partners
                        )
                        steps -= tried
                        if count >= needed:
                            best["first"], best["second"] = ends
                            best["onto_first"], best["onto_second"] = onto
                            best["count"], best["side"], needed = count, side, count + 1
                        if needed > bound or steps < 0:
                            return steps
    return steps


@scan_kernel
def _lay_smaller(
    query: Sites,
    ends: tuple[int, int],
    sites: Sites,
    onto: tuple[int, int],
    side: int,
    needed: int,
    partners: Indices,
) -> tuple[int, int]:
    """The count is the same both ways, and the smaller footprint runs out of sites sooner."""
    if len(sites) < len(query):
        query, ends, sites, onto = sites, onto, query, ends
    return _lay(query, ends, sites, onto, side, needed, partners)


@scan_kernel
def _lay(
    moving: Sites,
    ends: tuple[int, int],
    fixed: Sites,
    onto: tuple[int, int],
    side: int,
    needed: int,
    partners: Indices,
) -> tuple[int, int]:
    """How many moving sites have a partner, and how many were tried. It stops short of `needed`.

    Each one that is tried gets its partner's place among the fixed ones in `partners`, or -1.
    """
    start, end, onto_start, onto_end = (
        moving[ends[0]],
        moving[ends[1]],
        fixed[onto[0]],
        fixed[onto[1]],
    )
    span, onto_span = distance(start, end), distance(onto_start, onto_end)
    turn, shift = _motion(start, end, onto_start, onto_end, side)
    possible = len(moving)
    for place in range(len(moving)):
        site, partner = moving[place], -1
        if place == ends[0] or place == ends[1]:
            partner = onto[0] if place == ends[0] else onto[1]
        elif _is_between(site, start, end, span):
            partner = _partner_at(fixed, site, turn * complex(site["x"], side * site["y"]) + shift)
            if partner >= 0 and not _is_between(fixed[partner], onto_start, onto_end, onto_span):
                partner = -1
        partners[place] = partner
        possible -= partner < 0
        if possible < needed:
            return 0, place + 1
    return possible, len(moving)


@scan_kernel
def _motion(
    start: Any, end: Any, onto_start: Any, onto_end: Any, side: int
) -> tuple[complex, complex]:
    """A site goes to `turn * (x + i * side * y) + shift`."""
    a, b = complex(start["x"], side * start["y"]), complex(end["x"], side * end["y"])
    c, d = complex(onto_start["x"], onto_start["y"]), complex(onto_end["x"], onto_end["y"])
    turn = (d - c) * (b - a).conjugate()
    turn *= 1 / math.sqrt(turn.real * turn.real + turn.imag * turn.imag)
    return turn, (c + d - turn * (a + b)) * 0.5


@scan_kernel
def _partner_at(fixed: Sites, site: Any, point: complex) -> int:
    low, size = 0, len(fixed)
    while size > 1:  # a binary search in x, with no branch to mispredict
        half = size // 2
        low += half * (fixed[low + half - 1]["x"] < point.real - TOLERANCE)
        size -= half
    for place in range(low, len(fixed)):
        if fixed[place]["x"] > point.real + TOLERANCE:
            break
        if _fit(
            site, fixed[place], math.sqrt(_squared_distance(fixed[place], point.real, point.imag))
        ):
            return place
    return -1


@kernel
def pair_off(
    template: Template, stored: Footprints, row: int, placement: Any
) -> tuple[Indices, Floats]:
    """What a placement on a stored footprint comes to.

    Returns the row in `stored.sites` of each site's partner, or -1, and the 4 × 4 rigid motion of
    the query. Along the axis, that brings the mouths of the partners level, on average.
    """
    query, sites = template.sites, stored.sites[stored.starts[row] : stored.starts[row + 1]]
    ends, side = (placement["first"], placement["second"]), placement["side"]
    onto = placement["onto_first"], placement["onto_second"]
    partners, lift = np.empty(len(query), np.int64), 0.0
    count, _ = _lay(query, ends, sites, onto, side, 0, partners)
    for place, partner in enumerate(partners):
        if partner >= 0:
            lift += (sites[partner]["z"] - side * query[place]["z"]) / count
            partners[place] += stored.starts[row]
    turn, shift = _motion(query[ends[0]], query[ends[1]], sites[onto[0]], sites[onto[1]], side)
    right, up, axis = frame_of((template.axis[0], template.axis[1], template.axis[2]))
    onto_right, onto_up, onto_axis = frame_of(vector(stored.axes, row))
    transform = np.empty((4, 4))
    for i in range(3):
        for j in range(3):
            flat = turn * complex(right[j], side * up[j])
            along = side * axis[j] * onto_axis[i]
            transform[i, j] = flat.real * onto_right[i] + flat.imag * onto_up[i] + along
        transform[i, 3] = shift.real * onto_right[i] + shift.imag * onto_up[i] + lift * onto_axis[i]
        transform[3, i] = 0
    transform[3, 3] = 1
    return partners, transform
