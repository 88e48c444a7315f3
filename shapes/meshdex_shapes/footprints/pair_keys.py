"""Keys for pairs of sites, by which an index bounds how many sites two footprints can share.

A key is a pair's length and its two diameters, each in coarse steps. If n sites have partners, so
have all of their n (n - 1) / 2 pairs. Counting the keys in common therefore gives an upper bound.
Steps wrap around, which only loosens it.

A posting is one integer: a key, the number of a footprint, and how many of its pairs have that key.
So a grid of thousands of holes has only as many postings as it has different lengths.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.footprints.matching import SLACK, Template, distance
from meshdex_shapes.footprints.sites import Footprints, Indices
from meshdex_shapes.kernels.jit import kernel, scan_kernel

_LENGTH_STEP, _LENGTHS = 0.25, 2048
_DIAMETER_RATIO, _DIAMETERS = 1.25, 16
_KEYS = _DIAMETERS * _DIAMETERS * _LENGTHS
_COUNT_BITS, _KEY_SHIFT = 8, 40
_MANY = (1 << _COUNT_BITS) - 1  # a count that stands for any larger one too


def postings_of(footprints: Footprints, first_number: int) -> Indices:
    """The sorted postings of footprints, which are numbered from `first_number`."""
    sizes = np.diff(footprints.starts)
    postings = np.empty(np.minimum(sizes * (sizes - 1) // 2, _KEYS).sum(), np.int64)
    steps = _diameter_steps(footprints.sites["least"])
    count = _post(footprints, steps, first_number, np.zeros(_KEYS, np.uint8), postings)
    return np.sort(postings[:count])


def wanted_by(template: Template) -> NDArray[np.uint8]:
    """By key: how many of a template's pairs could be laid on a pair with that key."""
    least, most = (_diameter_steps(template.sites[end]) for end in ("least", "most"))
    counts = np.zeros(_KEYS, np.uint8)
    _count_keys(template, least, most, counts)
    return counts


def _diameter_steps(diameters: NDArray[np.float64]) -> Indices:
    return np.floor(np.log(diameters) / math.log(_DIAMETER_RATIO)).astype(np.int64)


@scan_kernel
def _key(one_diameter: int, other_diameter: int, length: int) -> int:
    least, most = min(one_diameter, other_diameter), max(one_diameter, other_diameter)
    return (least % _DIAMETERS * _DIAMETERS + most % _DIAMETERS) * _LENGTHS + length % _LENGTHS


@kernel
def _post(
    footprints: Footprints, steps: Indices, first_number: int, counts: Any, postings: Indices
) -> int:
    sites, starts, end = footprints.sites, footprints.starts, 0
    for row in range(len(starts) - 1):
        begin = end
        for one in range(starts[row], starts[row + 1]):
            for other in range(starts[row], one):
                length = int(distance(sites[one], sites[other]) / _LENGTH_STEP)
                key = _key(steps[one], steps[other], length)
                if not counts[key]:
                    postings[end] = key
                    end += 1
                counts[key] += counts[key] < _MANY
        for place in range(begin, end):
            key = postings[place]
            postings[place] = key << _KEY_SHIFT | (first_number + row) << _COUNT_BITS | counts[key]
            counts[key] = 0
    return end


@kernel
def _count_keys(template: Template, least: Indices, most: Indices, counts: Any) -> None:
    for pair in template.pairs:
        span, first, second = pair["span"], pair["first"], pair["second"]
        shortest, longest = int((span - SLACK) / _LENGTH_STEP), int((span + SLACK) / _LENGTH_STEP)
        for one in range(least[first], most[first] + 1):
            for other in range(least[second], most[second] + 1):
                if one > other and least[first] <= other and one <= most[second]:
                    continue  # it comes the other way round too
                for length in range(shortest, longest + 1):
                    key = _key(one, other, length)
                    counts[key] += counts[key] < _MANY


def count_shared_pairs(
    runs: Sequence[Indices], template: Template, footprints: int
) -> NDArray[np.int64]:
    """By footprint, the most pairs that it can share with a template. `runs` hold its postings."""
    wanted, shared = wanted_by(template), np.zeros(footprints, np.int64)
    keys = np.flatnonzero(wanted.view(np.bool_))
    for postings in runs:
        _add_shared_pairs(postings, postings.searchsorted(keys << _KEY_SHIFT), keys, wanted, shared)
    return shared


@kernel
def _add_shared_pairs(
    postings: Indices, starts: Indices, keys: Indices, wanted: Any, shared: Indices
) -> None:
    for row, key in enumerate(keys):
        most = wanted[key] if wanted[key] < _MANY else 1 << 32
        for place in range(starts[row], len(postings)):
            posting = postings[place]
            if posting >> _KEY_SHIFT != key:
                break
            number, count = (posting & (1 << _KEY_SHIFT) - 1) >> _COUNT_BITS, posting & _MANY
            shared[number] += most if count == _MANY else min(count, most)
