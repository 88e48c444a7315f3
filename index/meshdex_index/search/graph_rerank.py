"""Orders the shortlist of `best` and of `deep`, and applies relevance feedback."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_index.search.neighbourhood import neighbourhood_scores
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import kernel
from meshdex_shapes.signature.layout import LENGTH
from meshdex_shapes.signature.matching import (
    COPY_SIMILARITY,
    REFLECTED,
    TURNED,
    VARIANT_SIMILARITY,
    blend_terms,
    dot,
    terms,
)
from meshdex_shapes.signature.pairwise import pairwise_similarity

SHORTLIST_SIZE, DEEP_SHORTLIST_SIZE = 160, 256

# Copies and near variants score their similarity plus this, which no other shape reaches.
COPY_BONUS = 3.0

# Above this similarity a shape gains fast, so that its neighbours cannot outvote a damaged copy.
_CLOSE, _CLOSE_GAIN = 0.7, 4.0

# The most that a copy loses for fitting better reflected, which puts it below a true copy.
_MIRROR_COST = 1 - COPY_SIMILARITY

# How much the shapes marked bad lower the score of those near them.
_BAD_COST = 0.25

# The share of the learned arrays' cosine in the similarity between two shapes that have them.
LEARNED_SHARE = 0.35


@dataclass(frozen=True, eq=False)
class Reranked:
    """An (n,) array each, in the order of the candidates. A higher score ranks first."""

    score: NDArray[np.float32]
    similarity: NDArray[np.float32]
    mirrored: NDArray[np.bool_]


def rerank(
    query: NDArray[np.int8],
    candidates: NDArray[np.int8],
    good: NDArray[np.int8],
    bad: NDArray[np.int8],
) -> Reranked:
    """Score (n, length) signatures for a (length,) query, given (g, length) and (b, length).

    Each may be followed by its `deep` array. That shapes the neighbourhoods, while copies are
    still told by geometry alone.
    """
    if len(query) < LENGTH or candidates.shape[1:] != query.shape:
        raise ValueError(f"each row needs the same {LENGTH} bytes or more")
    shapes = np.concatenate([good, bad, candidates]) if len(good) or len(bad) else candidates
    own, shapes = kernel_input(query, np.int8), kernel_input(shapes, np.int8)
    return Reranked(*_rerank(own, shapes, len(good), len(good) + len(bad)))


@kernel
def _rerank(
    query: NDArray[np.int8], shapes: NDArray[np.int8], good: int, marked: int
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.bool_]]:
    """The fields of `Reranked`. In `shapes`, the good end at row `good` and the bad at `marked`.

    It is all one kernel, so that a search gives up the GIL only once.
    """
    compared = terms(query, shapes)
    matched, mirrored = blend_terms(compared)
    # Exact duplicates become one node: they get one score, and cannot crowd the graph.
    distinct, places = _distinct(shapes[marked:])
    nodes = np.concatenate((np.arange(marked), marked + distinct))
    similarity = _with_query_row(matched[nodes], pairwise_similarity(shapes, nodes))
    graph = (
        _blend_with_learned(similarity, query, shapes, nodes) if len(query) > LENGTH else similarity
    )
    nearness = neighbourhood_scores(graph, 1 + marked)

    # Feedback may reorder near variants, or it could do nothing among a thousand bolts.
    least_copy = np.float32(COPY_SIMILARITY if marked else VARIANT_SIMILARITY)
    score = np.empty(len(places), np.float32)
    for row, place in enumerate(places):
        shape, node = marked + row, 1 + marked + place
        if matched[shape] >= least_copy:
            handedness = compared[REFLECTED, shape] - compared[TURNED, shape]
            score[row] = COPY_BONUS + matched[shape] - min(max(handedness, 0.0), _MIRROR_COST)
        else:
            score[row] = _feedback_score(nearness[:, node], similarity[:, node], 1 + good)
    return score, matched[marked:], mirrored[marked:]


@kernel
def _with_query_row(own: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.float32]:
    """Border the (n, n) similarities of the `others` with the query's `own`, as row 0."""
    whole = np.ones((1 + len(own), 1 + len(own)), np.float32)
    for i in range(len(own)):
        whole[0, 1 + i] = whole[1 + i, 0] = own[i]
        row = whole[1 + i, 1:]
        for j in range(len(own)):
            row[j] = others[i, j]
    return whole


@kernel
def _feedback_score(
    nearness: NDArray[np.float32], similarity: NDArray[np.float32], wanted: int
) -> float:
    """A shape's mean pull to the query and the good (the first `wanted`), less that to the bad."""
    score = 0.0
    for source in range(len(nearness)):
        pull = nearness[source] + _CLOSE_GAIN * max(similarity[source] - _CLOSE, 0.0)
        score += pull / wanted if source < wanted else -_BAD_COST * pull / (len(nearness) - wanted)
    return score


@kernel
def _blend_with_learned(
    geometry: NDArray[np.float32],
    query: NDArray[np.int8],
    shapes: NDArray[np.int8],
    nodes: NDArray[np.int64],
) -> NDArray[np.float32]:
    """The similarities, blended with the cosines of what follows the signatures."""
    looks = np.concatenate((query[LENGTH:].reshape(1, -1), shapes[nodes, LENGTH:]))
    lengths = np.empty(len(looks))
    fused = np.empty_like(geometry)
    for i in range(len(looks)):
        lengths[i] = np.sqrt(max(dot(looks[i], looks[i]), 1.0))
        for j in range(i + 1):
            cosine = dot(looks[i], looks[j]) / (lengths[i] * lengths[j])
            fused[i, j] = LEARNED_SHARE * cosine + (1 - LEARNED_SHARE) * geometry[i, j]
            fused[j, i] = fused[i, j]
    return fused


@kernel
def _distinct(rows: NDArray[np.int8]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """One index for each distinct row, sorted by its bytes, and each row's place among those."""
    distinct, twins, count = np.empty(len(rows), np.int64), np.arange(len(rows)), 0
    for row in range(len(rows)):
        low, high = 0, count
        while low < high and twins[row] == row:
            middle = (low + high) // 2
            order = _compare_bytes(rows[row], rows[distinct[middle]])
            if not order:
                twins[row] = distinct[middle]
            low, high = (middle + 1, high) if order > 0 else (low, middle)
        if twins[row] == row:
            for later in range(count, low, -1):
                distinct[later] = distinct[later - 1]
            distinct[low] = row
            count += 1
    places = np.empty(len(rows), np.int64)
    for place in range(count):
        places[distinct[place]] = place
    return distinct[:count], places[twins]


@kernel
def _compare_bytes(first: NDArray[np.int8], second: NDArray[np.int8]) -> int:
    for place in range(len(first)):
        if first[place] != second[place]:
            return int(first[place] & 0xFF) - int(second[place] & 0xFF)
    return 0
