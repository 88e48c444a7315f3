"""Scores shapes by the company that they keep, from any matrix of pairwise similarities.

Two shapes of one kind may differ more than either does from a stranger, yet be joined by a chain
of close neighbours. Walks along a nearest-neighbour graph find such chains.
"""

import math

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.simd import (
    WIDTH,
    aligned_empty,
    broadcast,
    larger,
    load,
    smaller,
    store,
)

Floats = NDArray[np.float32]
Places = NDArray[np.uint32]

_NEIGHBOURS, _STEPS = 8, 5
_RUN = 4 * WIDTH  # columns that are summed in registers at a time

# The share of its mean similarity to its neighbours that a shape loses, so that none is a hub.
_HUB = np.float32(0.2)

# An edge weighs exp(sharpness × similarity) / (1 + fading × rank). Similarity is capped there,
# or walks would never leave a group of copies.
_SHARPNESS, _FADING, _CAP = 10.0, 0.3, 0.6

# The weight of direct similarity beside the overlap of two shapes' walks.
_DIRECT = np.float32(0.2)


def neighbourhood_scores(similarity: Floats, sources: int) -> Floats:
    """(sources, n) how near each shape is to each of the first few, from (n, n) similarities."""
    count = len(similarity)
    if similarity.shape != (count, count) or not count:
        raise ValueError(f"similarities must form a square, not {similarity.shape}")
    similarity = kernel_input(similarity, np.float32)

    nearest = np.zeros((count, min(_NEIGHBOURS, count - 1)), np.uint32)
    floors = np.full(count, -1e30, np.float32)
    highest = np.empty((_NEIGHBOURS + 1) * WIDTH, np.float32)
    _find_nearest(similarity, highest, floors, np.empty(count + 1, np.uint32), nearest)

    hubness, degrees = np.zeros((2, count), np.float32)
    weights = np.empty(nearest.shape, np.float32)
    _weigh_edges(similarity, nearest, hubness, degrees, weights)

    starts, ends = np.zeros(count + 2, np.uint32), np.empty(2 * nearest.size, np.uint32)
    strengths = np.empty(2 * nearest.size, np.float32)
    _list_both_ways(nearest, weights, degrees, starts, ends, strengths)

    width = -(-count // _RUN) * _RUN
    walks, spare = aligned_empty(2 * count * width).reshape(2, count, width)
    walks.fill(0)
    _walk(starts, ends, strengths, walks, spare)

    scores = np.empty((min(sources, count), count), np.float32)
    _overlap(similarity, hubness, walks, scores)
    return scores


@fast_kernel
def _find_nearest(
    similarity: Floats, highest: Floats, floors: Floats, listed: Places, nearest: Places
) -> None:
    """Fill each row of `nearest` with the places of that column's highest values, bar its own.

    A first pass finds, without branching, how high they are, so that the second meets few others.
    """
    count, wanted = nearest.shape
    for first in range(0, count if count >= WIDTH else 0, WIDTH):
        start = min(first, count - WIDTH)
        for rank in range(_NEIGHBOURS + 1):  # one may be the shape itself
            store(highest, rank * WIDTH, broadcast(-1e30))
        for j in range(count):
            values = load(similarity, j * count + start)
            for rank in range(_NEIGHBOURS + 1):
                held = load(highest, rank * WIDTH)
                store(highest, rank * WIDTH, larger(held, values))
                values = smaller(held, values)
        store(floors, start, load(highest, _NEIGHBOURS * WIDTH))
    for i in range(count):
        found, floor = 0, floors[i]
        for j in range(count):
            listed[np.uint64(found)] = j
            found += (similarity[j, i] >= floor) & (j != i)
        for first in range(found):  # its rank is the number that beat it
            value, rank = similarity[listed[first], i], 0
            if value == floor and first >= wanted:  # there may be hundreds of such ties
                continue
            for second in range(found):
                other = similarity[listed[second], i]
                rank += (other > value) | ((other == value) & (second < first))
            if rank < wanted:
                nearest[i, rank] = listed[first]


@fast_kernel
def _weigh_edges(
    similarity: Floats, nearest: Places, hubness: Floats, degrees: Floats, weights: Floats
) -> None:
    """Fill in each shape's penalty as a hub, the weights of its edges, and their sum."""
    count, wanted = nearest.shape
    for i in range(count):
        for rank in range(wanted):
            hubness[i] += _HUB * similarity[i, nearest[i, rank]] / wanted
    for i in range(count):
        for rank in range(wanted):
            j = nearest[i, rank]
            corrected = min(similarity[i, j] - hubness[i] - hubness[j], _CAP)
            weights[i, rank] = math.exp(_SHARPNESS * corrected) / (1 + _FADING * rank)
            degrees[i] += weights[i, rank]
            degrees[j] += weights[i, rank]


@fast_kernel
def _list_both_ways(
    nearest: Places,
    weights: Floats,
    degrees: Floats,
    starts: Places,
    ends: Places,
    strengths: Floats,
) -> None:
    """Each edge from both of its ends: shape i gets those from `starts[i]` to `starts[i + 1]`."""
    count, wanted = nearest.shape
    for i in range(count):
        for rank in range(wanted):
            starts[nearest[i, rank] + 2] += 1
    for i in range(count):  # one place late: each start moves on as its edges are entered
        starts[i + 2] += starts[i + 1] + wanted
    for i in range(count):
        for rank in range(wanted):
            here, there = i, int(nearest[i, rank])
            strength = weights[i, rank] / math.sqrt(degrees[here] * degrees[there])
            for _ in range(2):
                ends[starts[here + 1]], strengths[starts[here + 1]] = there, strength
                starts[here + 1] += 1
                here, there = there, here


@fast_kernel
def _walk(starts: Places, ends: Places, strengths: Floats, walks: Floats, spare: Floats) -> None:
    """Fill the zeroed rows of `walks` with how much each shape's walks visit each place."""
    count, width = walks.shape
    for i in range(count):  # the first step, while the rows are still sparse
        walks[i, i] = 1
        for edge in range(starts[i], starts[i + 1]):
            walks[i, ends[edge]] += strengths[edge]
    for _ in range(_STEPS - 1):  # an even number, so the last lands in the caller's `walks`
        for k in range(0, width, _RUN):
            for i in range(count):
                a = b = c = d = broadcast(0)
                for edge in range(starts[i], starts[i + 1]):
                    there, weight = ends[edge] * width + k, broadcast(strengths[edge])
                    a += weight * load(walks, there)
                    b += weight * load(walks, there + WIDTH)
                    c += weight * load(walks, there + 2 * WIDTH)
                    d += weight * load(walks, there + 3 * WIDTH)
                store(spare, i * width + k, a)
                store(spare, i * width + k + WIDTH, b)
                store(spare, i * width + k + 2 * WIDTH, c)
                store(spare, i * width + k + 3 * WIDTH, d)
        for i in range(count):
            spare[i, i] += 1
        walks, spare = spare, walks


@fast_kernel
def _overlap(similarity: Floats, hubness: Floats, walks: Floats, scores: Floats) -> None:
    """Make unit rows of the roots of `walks`, and fill `scores` from their products.

    No BLAS here: its sums depend on its threads, and those would compete with other searches.
    """
    count, width = walks.shape
    for i in range(count):
        total = np.float32(0)
        for k in range(width):
            total += walks[i, k]
        for k in range(width):
            walks[i, k] = math.sqrt(walks[i, k] / total)
    for source in range(len(scores)):
        for i in range(count):
            overlap = np.float32(0)
            for k in range(width):
                overlap += walks[source, k] * walks[i, k]
            scores[source, i] = overlap + _DIRECT * (similarity[source, i] - hubness[i])
