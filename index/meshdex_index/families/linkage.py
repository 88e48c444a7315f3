"""Average-linkage clustering by shared neighbours, on sparse graphs.

Both functions call `pause` between their steps, which may raise to stop them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_ROWS_AT_ONCE = 1000
_NEGLIGIBLE = 0.01
# Of the vectors that name one node, only so many count, or a hub would make an edge for every pair.
_MOST_SHARING = 400


@dataclass(frozen=True, eq=False)
class Edges:
    """Each pair of nodes once, with `first` below `second`. A pair that is absent weighs 0."""

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    weights: NDArray[np.float64]


def shared_neighbours(
    neighbours: NDArray[np.int64], weights: NDArray[np.float32], pause: Callable[[], None]
) -> Edges:
    """The cosines between n sparse vectors, given as (n, k) places and (n, k) weights."""
    count, width = neighbours.shape
    flat = (weights / np.linalg.norm(weights, axis=1, keepdims=True)).ravel()
    listed = np.lexsort((-flat, neighbours.ravel()))  # the entries that name each node, by weight
    starts = np.searchsorted(neighbours.ravel()[listed], np.arange(count + 1))
    ranks = np.arange(len(listed)) - starts[neighbours.ravel()[listed]]
    flat[listed[ranks >= _MOST_SHARING]] = 0
    runs = []
    for start in range(0, count, _ROWS_AT_ONCE):
        pause()
        entries = np.arange(start * width, min(start + _ROWS_AT_ONCE, count) * width)
        entries = entries[flat[entries] > 0]
        nodes = neighbours.ravel()[entries]
        sizes = np.minimum(starts[nodes + 1] - starts[nodes], _MOST_SHARING)
        own = entries.repeat(sizes)
        other = listed[np.arange(len(own)) + (starts[nodes] - sizes.cumsum() + sizes).repeat(sizes)]
        later = other // width > own // width
        own, other = own[later], other[later]
        run = _sum_by_pair(own // width, other // width, flat[own] * flat[other], count)
        runs.append([column[run.weights >= _NEGLIGIBLE] for column in vars(run).values()])
    return Edges(*map(np.concatenate, zip(*runs, strict=True)))


def average_linkage(
    count: int, edges: Edges, threshold: float, pause: Callable[[], None]
) -> NDArray[np.int64]:
    """Each node's cluster, named by its first node.

    Two clusters join while the mean weight between their nodes reaches `threshold`. All pairs
    that are each other's best join in one round, which gives the clusters of joining them in turn.
    """
    clusters, sizes = np.arange(count), np.ones(count)
    while True:
        pause()
        means = edges.weights / (sizes[edges.first] * sizes[edges.second])
        strong = np.flatnonzero(means >= threshold)
        if not len(strong):
            return clusters
        strong = strong[np.argsort(-means[strong], kind="stable")]
        first, second, ranks = edges.first[strong], edges.second[strong], np.arange(len(strong))
        best = np.full(count, len(strong))
        np.minimum.at(best, first, ranks)
        np.minimum.at(best, second, ranks)
        mutual = (best[first] == ranks) & (best[second] == ranks)
        into = np.arange(count)
        into[second[mutual]] = first[mutual]
        sizes[first[mutual]] += sizes[second[mutual]]
        clusters = into[clusters]
        # A cluster with no strong edge never gets one, since a mean is at most its largest term.
        is_open = best < len(strong)
        first, second = into[edges.first], into[edges.second]
        kept = is_open[first] & is_open[second] & (first != second)
        ends = np.minimum(first, second)[kept], np.maximum(first, second)[kept]
        edges = _sum_by_pair(*ends, edges.weights[kept], count)


def _sum_by_pair(first: np.ndarray, second: np.ndarray, weights: np.ndarray, count: int) -> Edges:
    pairs, places = np.unique(first * count + second, return_inverse=True)
    return Edges(pairs // count, pairs % count, np.bincount(places, weights).astype(float))
