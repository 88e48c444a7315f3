"""A query's footprint, made ready to be looked for."""

import math
from typing import Any, NamedTuple

import numpy as np

from meshdex_shapes.footprints.sites import TOLERANCE, Indices, Sites
from meshdex_shapes.kernels.jit import kernel, scan_kernel
from meshdex_shapes.kernels.vec3 import Floats

# By how much the distance of two sites may differ from that of their partners.
SPAN_TOLERANCE = 2 * TOLERANCE
BUCKETS = 1024
SET_SIZE = 63  # the most sites of which a set fits into one integer, with a bit for each

# Two sites. `room` counts the sites that lie between them, and `between` is the set of those.
_PAIR = np.dtype(
    [("span", float), *((name, np.int64) for name in ("first", "second", "room", "between"))]
)


class Template(NamedTuple):
    """A footprint with all pairs of its sites, the shortest first.

    Attributes:
        buckets: for equal steps of length, the first pair that might be laid on such a length.
        reach: the greatest length that any might be laid on.
    """

    sites: Sites
    axis: Floats
    pairs: np.ndarray
    buckets: Indices
    reach: float


def template_of(sites: Sites, axis: Floats) -> Template:
    pairs = np.zeros(len(sites) * (len(sites) - 1) // 2, _PAIR)
    _measure_pairs(sites, pairs)
    pairs = pairs.take(pairs["span"].argsort(kind="stable"))
    reach = float(pairs["span"][-1]) + SPAN_TOLERANCE
    buckets = pairs["span"].searchsorted(
        np.arange(BUCKETS + 1) * (reach / BUCKETS) - SPAN_TOLERANCE
    )
    return Template(sites, axis, pairs, buckets, reach)


@kernel
def _measure_pairs(sites: Sites, pairs: np.ndarray) -> None:
    row = 0
    for second in range(len(sites)):
        for first in range(second):
            pair, span = pairs[row], distance(sites[first], sites[second])
            pair["span"], pair["first"], pair["second"] = span, first, second
            for place in range(len(sites)):
                if is_between(sites[place], sites[first], sites[second], span):
                    pair["room"] += 1
                    pair["between"] |= 1 << place % SET_SIZE
            row += 1


@scan_kernel
def squared_distance(site: Any, x: float, y: float) -> float:
    return (site["x"] - x) * (site["x"] - x) + (site["y"] - y) * (site["y"] - y)


@scan_kernel
def distance(one: Any, other: Any) -> float:
    return math.sqrt(squared_distance(one, other["x"], other["y"]))


@scan_kernel
def is_between(site: Any, one: Any, other: Any, span: float) -> bool:
    """Whether neither of two sites, which are `span` apart, is farther from `site` than that."""
    x, y = site["x"], site["y"]
    farther = max(squared_distance(one, x, y), squared_distance(other, x, y))
    return farther <= (span + SPAN_TOLERANCE) * (span + SPAN_TOLERANCE)
