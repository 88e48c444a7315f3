"""Sorts shapes into families: those whose searches find the same shapes belong together."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from meshdex_index.families.linkage import Edges, average_linkage, shared_neighbours
from meshdex_index.families.values import Family
from meshdex_index.frozen import FrozenCollection
from meshdex_index.replica.view import View
from meshdex_index.search.graph_rerank import SHORTLIST_SIZE
from meshdex_index.search.method import Query, Ranking
from meshdex_index.values import SearchOptions
from meshdex_shapes.signature.matching import COPY_SIMILARITY

# A shape is described by this many of its hits, or by a share of a small collection.
_NEIGHBOURS, _FEWEST_NEIGHBOURS, _NEIGHBOURS_SHARE = 20, 3, 0.1
# A hit weighs exp(a × similarity + b × score) / (1 + fading × rank). Both terms are capped, or one
# near variant would outweigh all the rest. The shape itself weighs as its best or a good hit.
_SIMILARITY_GAIN, _SCORE_GAIN, _FADING = 3.0, 2.0, 0.1
_LEAST_SIMILARITY, _GOOD_SIMILARITY, _TOP_SIMILARITY = 0.35, 0.6, 0.8
_GOOD_SCORE, _TOP_SCORE = 1.0, 1.2
# More copies than this leave no room for neighbours, so the shape is searched again without them.
_CROWD = SHORTLIST_SIZE - _NEIGHBOURS
# The least mean cosine between the hits of two groups that join.
_THRESHOLD = 0.07
# Hits cannot span a part that comes in hundreds of sizes. Its groups join by their typical members.
_SAME_FAMILY = SearchOptions(k=2000, min_similarity=0.8)


@dataclass(frozen=True, eq=False)
class _Hits:
    """The best hits of each original, as (n, k) arrays in which -1 marks no hit.

    Copies would fill each other's hits, so the first of them stands for all: `original`, by slot.
    """

    original: NDArray[np.int64]
    slots: NDArray[np.int64]
    similarity: NDArray[np.float32]
    scores: NDArray[np.float32]


def sort_into_families(frozen: FrozenCollection, breadth: float = 1.0) -> list[Family]:
    """The families, the largest first. Every shape is in one, if only on its own."""
    if not len(frozen.slots):
        return []
    hits = _search_each(frozen)
    originals = frozen.slots[hits.original[frozen.slots] == frozen.slots]
    node_of = np.full(len(hits.original) + 1, -1)  # its last entry keeps -1 as it is
    node_of[originals] = np.arange(len(originals))
    node_of[frozen.slots] = node_of[hits.original[frozen.slots]]
    pause = partial(frozen.progress, 0.9)
    edges = shared_neighbours(*_weigh(hits, node_of), pause)
    clusters = average_linkage(len(originals), edges, _THRESHOLD / breadth, pause)
    centrality = _centrality(clusters, edges)
    clusters = _join_alike(frozen, originals, clusters, centrality)

    members: dict[int, list[str]] = {}
    nodes = node_of[frozen.slots]
    for place in np.argsort(-_centrality(clusters, edges)[nodes], kind="stable"):
        shape_id = frozen.view.table.ids[frozen.slots[place]]
        members.setdefault(clusters[nodes[place]], []).append(shape_id)
    return [Family(ids, ids[0]) for ids in sorted(members.values(), key=lambda m: (-len(m), m[0]))]


def _search_each(frozen: FrozenCollection) -> _Hits:
    original, view = np.full(len(frozen.view.selection.mask), -1), frozen.view
    shape = len(frozen.slots), 2 * _NEIGHBOURS  # some will turn out to be copies of others
    slots, (similarity, scores), row = np.full(shape, -1), np.zeros((2, *shape), np.float32), 0

    def rank(query: Query) -> Ranking:
        ranking = frozen.method.rank(view, query, 1, SearchOptions())
        return ranking.take(slice(len(ranking.details["similarity"])))

    def is_original(found: NDArray[np.int64]) -> NDArray[np.bool_]:
        return (original[found] < 0) | (original[found] == found)

    unmet = (slot for slot in frozen.slots.tolist() if original[slot] < 0)
    for slot, ranking in frozen.search_each(unmet, rank):
        frozen.progress(0.9 * row / shape[0])
        if original[slot] >= 0:
            continue
        original[slot], row = slot, row + 1
        if ranking is None:
            continue
        copies = ranking.slots[ranking.details["similarity"] >= COPY_SIMILARITY]
        original[copies[original[copies] < 0]] = slot
        if np.count_nonzero(~is_original(ranking.slots)) > _CROWD and (query := frozen.query(slot)):
            copies = _every_copy(frozen, view, query)
            original[copies[original[copies] < 0]] = slot
            view = frozen.among(frozen.slots[is_original(frozen.slots)])
            ranking = rank(query)
        kept = ranking.take(np.flatnonzero(is_original(ranking.slots))[: shape[1]])
        at = row - 1, slice(len(kept.slots))
        slots[at], similarity[at], scores[at] = kept.slots, kept.details["similarity"], kept.scores
    return _Hits(original, slots[:row], similarity[:row], scores[:row])


def _every_copy(frozen: FrozenCollection, view: View, query: Query) -> NDArray[np.int64]:
    """The slots of the query's copies, however many there are."""
    count = 4 * _CROWD
    while True:
        options = SearchOptions(k=count, min_similarity=COPY_SIMILARITY)
        if len(copies := frozen.method.find(view, query, options).slots) < count:
            return copies
        count *= 4


def _weigh(hits: _Hits, node_of: NDArray[np.int64]) -> tuple[np.ndarray, np.ndarray]:
    """Each node with its distinct neighbours, and their weights, which are 0 for padding."""
    count = len(hits.slots)
    nodes = np.c_[np.arange(count), node_of[hits.slots]]
    own_similarity = hits.similarity.max(axis=1, initial=_GOOD_SIMILARITY)
    similarity = np.minimum(np.c_[own_similarity, hits.similarity], _TOP_SIMILARITY)
    scores = np.minimum(
        np.c_[hits.scores.max(axis=1, initial=_GOOD_SCORE), hits.scores], _TOP_SCORE
    )
    is_new = (nodes >= 0) & (similarity >= _LEAST_SIMILARITY)
    for rank in range(1, nodes.shape[1]):
        is_new[:, rank] &= (nodes[:, :rank] != nodes[:, rank, None]).all(axis=1)
    width = 1 + int(np.clip(_NEIGHBOURS_SHARE * count, _FEWEST_NEIGHBOURS, _NEIGHBOURS))
    kept = np.arange(count)[:, None], np.argsort(~is_new, axis=1, kind="stable")[:, :width]
    weights = np.exp(_SIMILARITY_GAIN * similarity[kept] + _SCORE_GAIN * scores[kept])
    weights *= is_new[kept] / (1 + _FADING * np.arange(width))
    return np.where(is_new[kept], nodes[kept], nodes[:, :1]), weights


def _centrality(clusters: NDArray[np.int64], edges: Edges) -> NDArray[np.float64]:
    """How much each node shares with the rest of its cluster."""
    inner = edges.weights * (clusters[edges.first] == clusters[edges.second])
    by_end = [np.bincount(end, inner, len(clusters)) for end in (edges.first, edges.second)]
    return np.add(*by_end, dtype=float)


def _join_alike(
    frozen: FrozenCollection,
    slots: NDArray[np.int64],
    clusters: NDArray[np.int64],
    centrality: NDArray[np.float64],
) -> NDArray[np.int64]:
    """Each cluster, from the largest down, takes in those whose typical member is like its own."""
    by_centrality = np.argsort(-centrality, kind="stable")
    names, firsts, sizes = np.unique(clusters[by_centrality], True, return_counts=True)
    typical = slots[by_centrality[firsts]]
    order, view = np.argsort(-sizes, kind="stable"), frozen.among(typical)
    waiting = dict(zip(typical[order].tolist(), names[order].tolist(), strict=True))
    into = np.arange(len(clusters))
    for slot in list(waiting):
        frozen.progress(1 - 0.1 * len(waiting) / len(typical))
        if (name := waiting.pop(slot, None)) is not None and (query := frozen.query(slot)):
            for found in frozen.method.find(view, query, _SAME_FAMILY).slots.tolist():
                if found in waiting:
                    into[waiting.pop(found)] = name
    return into[clusters]
