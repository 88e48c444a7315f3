"""Orders the shortlist of the learned method, by how shapes look and by their geometry together."""

import numpy as np
from numpy.typing import NDArray

from meshdex_index import rerank as geometric
from meshdex_index.neighbourhood import neighbourhood_scores
from meshdex_index.rerank import Reranked
from meshdex_shapes.deep.descriptors import DEEP
from meshdex_shapes.matching import NEAR_VARIANT, SAME_SHAPE, match
from meshdex_shapes.pairwise import pairwise_similarity

SHORTLIST_SIZE = 256

# The learned cosine's share of the similarity between two shapes. Geometry has the rest.
_LEARNED = np.float32(0.35)

# How hard the shapes marked bad push the score away from themselves.
_BAD_COST = 0.25

# Above this geometric similarity a shape gains fast, so that a damaged copy stays on top.
_CLOSE, _CLOSE_GAIN = 0.7, 4.0


def rerank(
    query: NDArray[np.int8],
    candidates: NDArray[np.int8],
    good: NDArray[np.int8],
    bad: NDArray[np.int8],
) -> Reranked:
    """Like the default rerank, with each row a signature followed by its `deep` array."""
    # Equal rows become one node of the graph, in an order that owes nothing to the shortlist's.
    keys = [row.tobytes() for row in candidates]
    sources = 1 + len(good) + len(bad)
    nodes = {key: node for node, key in enumerate(sorted(set(keys)), sources)}
    places = np.array([nodes[key] - 1 for key in keys], np.intp)
    distinct = np.frombuffer(b"".join(nodes), np.int8).reshape(-1, len(query))
    signatures, looks = np.hsplit(np.vstack([query, good, bad, distinct]), [-DEEP.length])
    own, others = signatures[0], np.ascontiguousarray(signatures[1:])

    matches = match(own, others)
    geometry = np.ones((len(signatures),) * 2, np.float32)
    geometry[0, 1:] = geometry[1:, 0] = matches.similarity
    geometry[1:, 1:] = pairwise_similarity(others)
    fused = _LEARNED * _cosines(looks) + (1 - _LEARNED) * geometry
    nearness = neighbourhood_scores(fused, sources)
    nearness += _CLOSE_GAIN * np.maximum(geometry[:sources] - _CLOSE, 0)
    liked, disliked = np.split(nearness[:, 1:], [1 + len(good)])
    score = liked.mean(axis=0) - _BAD_COST * disliked.sum(axis=0) / max(len(bad), 1)

    # Pictures cannot tell copies apart, so they keep the default's scores, which top all others.
    # As there, feedback may reorder near variants.
    if (copies := matches.similarity >= (SAME_SHAPE if sources > 1 else NEAR_VARIANT)).any():
        score[copies] = geometric.rerank(own, others[copies], others[:0], others[:0]).score
    return Reranked(score[places], matches.similarity[places], matches.mirrored[places])


def _cosines(rows: NDArray[np.int8]) -> NDArray[np.float32]:
    """(n, n) of (n, width). The products are of integers under 2²⁴, so exact with any BLAS."""
    reals = rows.astype(np.float32)
    products = reals @ reals.T
    lengths = np.sqrt(np.maximum(products.diagonal(), 1))
    return products / np.outer(lengths, lengths)
