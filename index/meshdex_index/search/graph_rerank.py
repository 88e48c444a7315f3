"""Orders the shortlist of `best` and of `deep`, and applies relevance feedback."""

import math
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
    marked = len(good) + len(bad)
    compared = terms(own, shapes)
    matched, mirrored = blend_terms(compared)

    # Exact duplicates become one node: they get one score, and cannot crowd the graph.
    nodes, node_of = np.arange(len(shapes)), np.arange(len(shapes))
    nodes = nodes[: _merge_twins(shapes, marked, np.empty_like(nodes), nodes, node_of)]
    similarity = np.ones((1 + len(nodes), 1 + len(nodes)), np.float32)  # the query comes first
    similarity[0, 1:] = similarity[1:, 0] = matched[nodes]
    similarity[1:, 1:] = pairwise_similarity(shapes, nodes)
    graph = similarity
    if len(query) > LENGTH:
        graph = similarity.copy()
        _blend_in_learned(np.vstack([own[LENGTH:], shapes[nodes, LENGTH:]]), graph)

    nearness = neighbourhood_scores(graph, 1 + marked)
    score = np.empty(len(shapes), np.float32)
    _score(nearness, similarity, 1 + len(good), node_of, compared, matched, score)
    return Reranked(score[marked:], matched[marked:], mirrored[marked:])


@kernel
def _merge_twins(
    rows: NDArray[np.int8],
    start: int,
    first_twins: NDArray[np.int64],
    nodes: NDArray[np.int64],
    node_of: NDArray[np.int64],
) -> int:
    """From `start` on, list each distinct row once in `nodes`, sorted by its bytes.

    Fills in each row's place in that list, and returns the list's length.
    """
    count, length = start, rows.shape[1]
    for row in range(start, len(rows)):
        low, high, order = start, count, 1
        while low < high and order:
            middle, place = (low + high) // 2, 0
            while place < length - 1 and rows[row, place] == rows[nodes[middle], place]:
                place += 1
            order = (rows[row, place] & 0xFF) - (rows[nodes[middle], place] & 0xFF)
            if order > 0:
                low = middle + 1
            else:
                high = middle
        if order:
            for later in range(count, high, -1):
                nodes[np.uint64(later)] = nodes[np.uint64(later - 1)]
            nodes[high] = row
            count += 1
        first_twins[row] = nodes[high]
    for node in range(start, count):
        node_of[nodes[node]] = node
    for row in range(start, len(rows)):
        node_of[row] = node_of[first_twins[row]]
    return count


@kernel
def _blend_in_learned(looks: NDArray[np.int8], similarity: NDArray[np.float32]) -> None:
    """Blend the cosines of (n, length) learned arrays into (n, n) similarities."""
    lengths = np.empty(len(looks))
    for i in range(len(looks)):
        lengths[i] = math.sqrt(max(dot(looks[i], looks[i]), 1.0))
        for j in range(i + 1):
            cosine = dot(looks[i], looks[j]) / (lengths[i] * lengths[j])
            similarity[i, j] = LEARNED_SHARE * cosine + (1 - LEARNED_SHARE) * similarity[i, j]
            similarity[j, i] = similarity[i, j]


@kernel
def _score(
    nearness: NDArray[np.float32],
    similarity: NDArray[np.float32],
    wanted: int,
    node_of: NDArray[np.int64],
    compared: NDArray[np.float64],
    matched: NDArray[np.float32],
    score: NDArray[np.float32],
) -> None:
    """A copy scores by its similarity. Any other shape scores its mean pull to the query and the
    good, which are the first `wanted` rows of `nearness`, less that to the bad."""
    sources = len(nearness)
    # Feedback may reorder near variants, or it could do nothing among a thousand bolts.
    least_copy = np.float32(COPY_SIMILARITY if sources > 1 else VARIANT_SIMILARITY)
    for shape in range(len(score)):
        if matched[shape] >= least_copy:
            handedness = compared[REFLECTED, shape] - compared[TURNED, shape]
            score[shape] = COPY_BONUS + matched[shape] - min(max(handedness, 0.0), _MIRROR_COST)
            continue
        node, total = 1 + node_of[shape], 0.0
        for source in range(sources):
            pull = nearness[source, node] + _CLOSE_GAIN * max(
                similarity[source, node] - _CLOSE, 0.0
            )
            total += pull / wanted if source < wanted else -_BAD_COST * pull / (sources - wanted)
        score[shape] = total
