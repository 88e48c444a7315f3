"""Scores shapes by the company that they keep, from any matrix of pairwise similarities.

Two shapes of one kind may differ more than either does from a stranger, yet be joined by a chain
of close neighbours. Walks along a nearest-neighbour graph find such chains.
"""

import numpy as np
from numpy.typing import NDArray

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

_NEIGHBOURS, _STEPS = 8, 5
_RUN = 4 * WIDTH  # columns that are summed in registers at a time

# The share of its mean similarity to its neighbours that a shape loses, so that none is a hub.
_HUB = np.float32(0.2)

# An edge weighs exp(sharpness × similarity) / (1 + fading × rank). Similarity is capped there,
# or walks would never leave a group of copies.
_SHARPNESS, _FADING, _CAP = 10.0, 0.3, 0.6

# The weight of direct similarity beside the overlap of two shapes' walks.
_DIRECT = np.float32(0.2)


@fast_kernel
def neighbourhood_scores(similarity: NDArray[np.float32], sources: int) -> NDArray[np.float32]:
    """(sources, n) how near each shape is to each of the first few, from a symmetric (n, n).

    No BLAS here: its sums depend on its threads, and those would compete with other searches.
    """
    hubness, walks = _walk(similarity)
    scores = np.empty((min(sources, len(walks)), len(walks)), np.float32)
    for source in range(len(scores)):
        for i in range(len(walks)):
            overlap = np.float32(0)
            for k in range(walks.shape[1]):
                overlap += walks[source, k] * walks[i, k]
            scores[source, i] = overlap + _DIRECT * (similarity[source, i] - hubness[i])
    return scores


@fast_kernel
def _walk(similarity: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Each shape's (n,) penalty as a hub, and a unit row for the places that its walks visit."""
    count = len(similarity)
    wanted = min(_NEIGHBOURS, count - 1)
    nearest = np.empty((count, wanted), np.int64)
    hubness = np.zeros(count, np.float32)
    floors = _floors(similarity)
    for i in range(count):
        _find_nearest(similarity[i], i, floors[i], nearest[i])
        for j in nearest[i]:
            hubness[i] += _HUB * similarity[i, j] / wanted

    weights = np.empty((count, wanted), np.float32)
    degrees = np.zeros(count, np.float32)
    for i in range(count):
        for rank, j in enumerate(nearest[i]):
            corrected = min(similarity[i, j] - hubness[i] - hubness[j], _CAP)
            weights[i, rank] = np.exp(_SHARPNESS * corrected) / (1 + _FADING * rank)
            degrees[i] += weights[i, rank]
            degrees[j] += weights[i, rank]
    for i in range(count):
        for rank, j in enumerate(nearest[i]):
            weights[i, rank] /= np.sqrt(degrees[i] * degrees[j])

    starts, ends, strengths = _both_ways(nearest, weights)
    width = -(-count // _RUN) * _RUN
    walks = aligned_empty(count * width).reshape(count, width)
    following = aligned_empty(count * width).reshape(count, width)
    walks[:] = 0
    for i in range(count):  # the first step, while the rows are still sparse
        walks[i, i] = 1
        for edge in range(starts[i], starts[i + 1]):
            walks[i, ends[edge]] += strengths[edge]
    for _ in range(_STEPS - 1):
        for k in range(0, width, _RUN):
            for i in range(count):
                a = b = c = d = broadcast(0)
                for edge in range(starts[i], starts[i + 1]):
                    there, weight = ends[edge] * width + k, broadcast(strengths[edge])
                    a += weight * load(walks, there)
                    b += weight * load(walks, there + WIDTH)
                    c += weight * load(walks, there + 2 * WIDTH)
                    d += weight * load(walks, there + 3 * WIDTH)
                for part, summed in enumerate((a, b, c, d)):
                    store(following, i * width + k + part * WIDTH, summed)
        for i in range(count):
            following[i, i] += 1
        walks, following = following, walks
    for i in range(count):
        total = np.float32(0)
        for k in range(width):
            total += walks[i, k]
        for k in range(width):
            walks[i, k] = np.sqrt(walks[i, k] / total)
    return hubness, walks


@fast_kernel
def _both_ways(
    nearest: NDArray[np.int64], weights: NDArray[np.float32]
) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float32]]:
    """Each edge from both of its ends: shape i has those from `starts[i]` to `starts[i + 1]`."""
    count, wanted = nearest.shape
    starts = np.zeros(count + 1, np.uint32)
    for end in nearest.ravel():
        starts[end + 1] += 1
    for i in range(count):
        starts[i + 1] += starts[i] + wanted
    ends, strengths = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    free = starts.copy()
    for i in range(count):
        for rank in range(wanted):
            other = int(nearest[i, rank])
            for here, there in ((i, other), (other, i)):
                ends[free[here]], strengths[free[here]] = there, weights[i, rank]
                free[here] += 1
    return starts, ends, strengths


@fast_kernel
def _floors(similarity: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n,) a lower bound on the similarity of each shape's nearest, found without branching."""
    count = len(similarity)
    floors = np.full(count, -1e30, np.float32)
    highest = np.empty((_NEIGHBOURS + 1, WIDTH), np.float32)  # one may be the shape itself
    for first in range(0, count if count >= WIDTH else 0, WIDTH):
        start = min(first, count - WIDTH)
        highest[:] = -1e30
        for row in range(count):
            values = load(similarity, row * count + start)
            for rank in range(_NEIGHBOURS + 1):
                held = load(highest, rank * WIDTH)
                store(highest, rank * WIDTH, larger(held, values))
                values = smaller(held, values)
        store(floors, start, load(highest, _NEIGHBOURS * WIDTH))
    return floors


@fast_kernel
def _find_nearest(
    row: NDArray[np.float32], own: int, floor: np.float32, nearest: NDArray[np.int64]
) -> None:
    """Fill `nearest` with the places of the row's highest values, best first, bar its own."""
    found, least = 0, np.float32(-1e30)
    for j in range(len(row)):
        if row[j] >= floor and row[j] > least and j != own:
            found = min(found + 1, len(nearest))
            rank = found - 1
            while rank and row[nearest[rank - 1]] < row[j]:
                nearest[rank] = nearest[rank - 1]
                rank -= 1
            nearest[rank] = j
            if found == len(nearest):
                least = row[nearest[-1]]
