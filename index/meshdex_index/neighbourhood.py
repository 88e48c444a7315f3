"""Scores shapes by the company that they keep, from any matrix of pairwise similarities.

Two shapes of one kind may differ more than either does from a stranger, yet be joined by a chain
of close neighbours. Walks along a nearest-neighbour graph find such chains.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.jit import fast_kernel

_NEIGHBOURS = 8
_STEPS = 8

# The share of its mean similarity to its neighbours that a shape loses, so that none is a hub.
_HUB = np.float32(0.3)

# An edge weighs exp(sharpness × similarity), and less where only one end chose the other.
_SHARPNESS, _ONE_SIDED = np.float32(10), np.float32(0.1)

# How much of a walk goes on at each step, and the weight of direct similarity beside the walks.
_ONWARD, _DIRECT = np.float32(0.85), np.float32(0.3)


def neighbourhood_scores(similarity: NDArray[np.float32], sources: int = 1) -> NDArray[np.float32]:
    """(sources, n) how near each shape is to each of the first few, from a symmetric (n, n)."""
    corrected, walks = _diffuse(np.array(similarity, np.float32, order="C"))
    return walks[:sources] @ walks.T + _DIRECT * corrected[:sources]


@fast_kernel
def _diffuse(similarity: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The matrix corrected for hubs in place, and a unit row for where each shape's walks end."""
    count = len(similarity)
    wanted = min(_NEIGHBOURS, count - 1)
    nearest = np.empty((count, wanted), np.int64)
    hubness = np.zeros(count, np.float32)
    for i in range(count):
        _find_nearest(similarity[i], i, nearest[i])
        for j in nearest[i]:
            hubness[i] += _HUB * similarity[i, j] / wanted
    chosen = np.zeros((count, count), np.bool_)
    for i in range(count):
        for j in range(count):
            similarity[i, j] -= hubness[i] + hubness[j]
        _find_nearest(similarity[i], i, nearest[i])
        for j in nearest[i]:
            chosen[i, j] = True

    weights = np.empty((count, wanted), np.float32)
    degrees = np.full(count, 1e-20, np.float32)
    for i in range(count):
        for rank, j in enumerate(nearest[i]):
            share = _ONE_SIDED + 0.5 * chosen[j, i]
            weights[i, rank] = share * np.exp(_SHARPNESS * similarity[i, j])
            degrees[i] += weights[i, rank]
            degrees[j] += weights[i, rank]

    walks, following = np.eye(count, dtype=np.float32), np.empty((count, count), np.float32)
    for _ in range(_STEPS):
        following[:] = 0
        for i in range(count):
            following[i, i] += 1
            for rank, j in enumerate(nearest[i]):
                weight = _ONWARD * weights[i, rank] / np.sqrt(degrees[i] * degrees[j])
                for k in range(count):
                    following[i, k] += weight * walks[j, k]
                for k in range(count):
                    following[j, k] += weight * walks[i, k]
        walks, following = following, walks
    for i in range(count):
        total = walks[i].sum()
        for j in range(count):
            walks[i, j] = np.sqrt(walks[i, j] / total)
    return similarity, walks


@fast_kernel
def _find_nearest(row: NDArray[np.float32], own: int, nearest: NDArray[np.int64]) -> None:
    """Fill `nearest` with the places of the row's highest values, best first, bar its own."""
    found, least = 0, np.float32(-1e30)
    for j in range(len(row)):
        if row[j] > least and j != own:
            found = min(found + 1, len(nearest))
            rank = found - 1
            while rank and row[nearest[rank - 1]] < row[j]:
                nearest[rank] = nearest[rank - 1]
                rank -= 1
            nearest[rank] = j
            if found == len(nearest):
                least = row[nearest[-1]]
