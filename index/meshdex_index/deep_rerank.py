"""Orders the shortlist of the learned method, by its views and the signature together."""

import numpy as np
from numpy.typing import NDArray

from meshdex_index import rerank as geometric
from meshdex_index.neighbourhood import neighbourhood_scores
from meshdex_index.rerank import Reranked
from meshdex_shapes.deep.descriptors import VIEWS
from meshdex_shapes.layout import LENGTH
from meshdex_shapes.matching import NEAR_VARIANT

SHORTLIST_SIZE = 160


def rerank(
    query: NDArray[np.int8],
    candidates: NDArray[np.int8],
    good: NDArray[np.int8],
    bad: NDArray[np.int8],
) -> Reranked:
    """Like the default rerank, with each row a signature followed by its `deep` array."""
    plain = geometric.rerank(query[:LENGTH], *(r[:, :LENGTH] for r in (candidates, good, bad)))
    rows = np.vstack([query, candidates])[:, LENGTH:].astype(np.float32)
    means = rows.reshape(len(rows), VIEWS, -1).mean(axis=1)
    means /= np.linalg.norm(means, axis=1, keepdims=True) + 1e-9
    learned = neighbourhood_scores(means @ means.T)[0, 1:]
    score = np.where(plain.similarity >= NEAR_VARIANT, plain.score, (plain.score + learned) / 2)
    return Reranked(score, plain.similarity, plain.mirrored)
