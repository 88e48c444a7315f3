"""Keys for pairs of sites, by which an index bounds how many sites two footprints can share.

A key is a pair's length and its two diameters, each in coarse steps. If n sites have partners, so
have all of their n (n - 1) / 2 pairs. Counting the keys in common therefore gives an upper bound.
Steps wrap around, which only loosens it.

A posting is one integer: a key, the number of a footprint, and how many of its pairs have that key.
So a grid of thousands of holes has only as many postings as it has different lengths.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.footprints.sites import Footprints, Indices
from meshdex_shapes.footprints.templates import SET_SIZE, SPAN_TOLERANCE, Template, distance
from meshdex_shapes.kernels.jit import kernel, scan_kernel

_LENGTH_STEP, _LENGTHS = 0.125, 4096
_DIAMETER_RATIO, _DIAMETERS = 1.4, 8
_KEYS = _DIAMETERS * _DIAMETERS * _LENGTHS
_COUNT_BITS, _KEY_SHIFT = 8, 40
_MANY = (1 << _COUNT_BITS) - 1  # a count that stands for any larger one too


class Keys(NamedTuple):
    """The distinct keys of each footprint in turn, and (f + 1,) where each one's begin."""

    keys: NDArray[np.int32]
    starts: Indices


class Wanted(NamedTuple):
    """The keys of all pairs on which a template's pairs could be laid.

    Attributes:
        rows: by key, its row in the other arrays. Row 0 is empty, and is that of all other keys.
        counts: how many of the template's pairs could be laid on the key.
        links: (rows, sites) those pairs, as the set of sites that each site is paired with. It has
            no columns if the template has too many sites for a set.
    """

    rows: NDArray[np.int32]
    keys: Indices
    counts: Indices
    links: Indices


def index_pairs(footprints: Footprints, first_number: int) -> tuple[Keys, Indices]:
    """The keys of footprints, and their sorted postings. They are numbered from `first_number`."""
    sizes = np.diff(footprints.starts)
    postings = np.empty(np.minimum(sizes * (sizes - 1) // 2, _KEYS).sum(), np.int64)
    steps, starts = _diameter_steps(footprints.sites["least"]), np.zeros_like(footprints.starts)
    _post(footprints, steps, first_number, np.zeros(_KEYS, np.uint8), postings, starts)
    postings = postings[: starts[-1]]
    return Keys((postings >> _KEY_SHIFT).astype(np.int32), starts), np.sort(postings)


def wanted_by(template: Template) -> Wanted:
    least, most = (_diameter_steps(template.sites[end]) for end in ("least", "most"))
    keys, pairs = _keys_in_reach(template, least, most)
    rows, distinct = np.zeros(_KEYS, np.int32), np.unique(keys)
    rows[distinct] = np.arange(1, len(distinct) + 1)
    width = len(template.sites) if len(template.sites) <= SET_SIZE else 0
    links = np.zeros((len(distinct) + 1, width), np.int64)
    if width:
        _link(template, rows[keys], pairs, links)
    return Wanted(rows, np.append(-1, distinct), np.bincount(rows[keys]), links)


def most_shared(runs: Sequence[Indices], wanted: Wanted, footprints: int) -> NDArray[np.int32]:
    """By footprint, the most pairs that it can share with a template. `runs` hold its postings."""
    shared = np.zeros(footprints, np.int32)
    for postings in runs:
        _add_shared(postings, postings.searchsorted(wanted.keys << _KEY_SHIFT), wanted, shared)
    return shared


def _diameter_steps(diameters: NDArray[np.float64]) -> Indices:
    return np.floor(np.log(diameters) / math.log(_DIAMETER_RATIO)).astype(np.int64)


@scan_kernel
def _key(one_diameter: int, other_diameter: int, length: int) -> int:
    least, most = min(one_diameter, other_diameter), max(one_diameter, other_diameter)
    return (least % _DIAMETERS * _DIAMETERS + most % _DIAMETERS) * _LENGTHS + length % _LENGTHS


@kernel
def _post(
    footprints: Footprints,
    steps: Indices,
    first_number: int,
    counts: Any,
    postings: Indices,
    starts: Indices,
) -> None:
    sites, end = footprints.sites, 0
    for row in range(len(starts) - 1):
        for one in range(footprints.starts[row], footprints.starts[row + 1]):
            for other in range(footprints.starts[row], one):
                length = int(distance(sites[one], sites[other]) / _LENGTH_STEP)
                key = _key(steps[one], steps[other], length)
                if not counts[key]:
                    postings[end] = key
                    end += 1
                counts[key] += counts[key] < _MANY
        for place in range(starts[row], end):
            key = postings[place]
            postings[place] = key << _KEY_SHIFT | (first_number + row) << _COUNT_BITS | counts[key]
            counts[key] = 0
        starts[row + 1] = end


@kernel
def _keys_in_reach(template: Template, least: Indices, most: Indices) -> tuple[Any, Any]:
    """Each key on which a pair could be laid, beside the number of that pair."""
    lengths, diameters = int(2 * SPAN_TOLERANCE / _LENGTH_STEP) + 2, 0
    for pair in template.pairs:
        first, second = pair["first"], pair["second"]
        diameters += (most[first] - least[first] + 1) * (most[second] - least[second] + 1)
    found, end = np.empty((2, lengths * diameters), np.int32), 0
    for number, pair in enumerate(template.pairs):
        span, first, second = pair["span"], pair["first"], pair["second"]
        shortest, longest = (
            int((span - SPAN_TOLERANCE) / _LENGTH_STEP),
            int((span + SPAN_TOLERANCE) / _LENGTH_STEP),
        )
        longest = min(longest, shortest + lengths - 1)  # whatever a huge span is rounded to
        for one in range(least[first], most[first] + 1):
            for other in range(least[second], most[second] + 1):
                if one > other and least[first] <= other and one <= most[second]:
                    continue  # it comes the other way round too
                for length in range(shortest, longest + 1):
                    found[0, end], found[1, end] = _key(one, other, length), number
                    end += 1
    return found[0, :end], found[1, :end]


@kernel
def _link(template: Template, rows: Any, pairs: Any, links: Indices) -> None:
    for place in range(len(rows)):
        pair = template.pairs[pairs[place]]
        links[rows[place], pair["first"]] |= 1 << pair["second"]
        links[rows[place], pair["second"]] |= 1 << pair["first"]


@kernel
def _add_shared(postings: Indices, starts: Indices, wanted: Wanted, shared: Any) -> None:
    for row in range(1, len(starts)):
        key, most = wanted.keys[row], wanted.counts[row]
        for place in range(starts[row], len(postings)):
            posting = postings[place]
            if posting >> _KEY_SHIFT != key:
                break
            number, count = (posting & (1 << _KEY_SHIFT) - 1) >> _COUNT_BITS, posting & _MANY
            shared[number] += most if count == _MANY else min(count, most)
