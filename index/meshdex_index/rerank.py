"""Orders the shortlist of the default search, and applies relevance feedback."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_index.neighbourhood import neighbourhood_scores
from meshdex_shapes.descriptors.shortlist import quantised
from meshdex_shapes.layout import LENGTH
from meshdex_shapes.matching import NEAR_VARIANT, SAME_SHAPE, terms
from meshdex_shapes.pairwise import pairwise_similarity

SHORTLIST_SIZE = 160

# Copies and near variants score their similarity plus this, which no other shape reaches.
_COPY_BONUS = 3.0

# Above this similarity a shape gains fast, so that its neighbours cannot outvote a damaged copy.
_CLOSE, _CLOSE_GAIN = 0.7, 4.0

# The most that a copy loses for fitting better reflected, which puts it below a true copy.
_MIRROR_COST = 1 - SAME_SHAPE

# How hard the shapes marked bad push the shortlist vector, and the score, away from themselves.
_BAD_PUSH, _BAD_COST = 0.15, 0.25

# From (n, n) geometric similarities and (n, more) further columns to (n, n) similarities.
Fuse = Callable[[NDArray[np.float32], NDArray[np.int8]], NDArray[np.float32]]


@dataclass(frozen=True, eq=False)
class Reranked:
    """Each (n,), in the candidates' order. A higher score goes first."""

    score: NDArray[np.float32]
    similarity: NDArray[np.float32]
    mirrored: NDArray[np.bool_]


def rerank(
    query: NDArray[np.int8],
    candidates: NDArray[np.int8],
    good: NDArray[np.int8],
    bad: NDArray[np.int8],
    fuse: Fuse | None = None,
) -> Reranked:
    """Score (n, length) signatures for a (length,) query, given (g, length) and (b, length).

    With `fuse`, each row has more after its signature. That shapes the neighbourhoods, while
    copies are still told by geometry alone.
    """
    # Exact duplicates become one shape: they get one score, and cannot crowd the graph.
    distinct, places = _distinct(candidates)
    marked = len(good) + len(bad)
    shapes = np.concatenate([good, bad, distinct]) if marked else distinct
    signatures = np.ascontiguousarray(shapes[:, :LENGTH])
    compared = terms(query[:LENGTH], signatures)
    matches = compared.blended()
    similarity = np.ones((len(shapes) + 1,) * 2, np.float32)
    similarity[0, 1:] = similarity[1:, 0] = matches.similarity
    similarity[1:, 1:] = pairwise_similarity(signatures)
    graph = (
        fuse(similarity, np.vstack([query[LENGTH:], shapes[:, LENGTH:]])) if fuse else similarity
    )

    nearness = neighbourhood_scores(graph, 1 + marked)[:, 1:]
    nearness += _CLOSE_GAIN * np.maximum(similarity[: 1 + marked, 1:] - _CLOSE, 0)
    score = nearness[: 1 + len(good)].mean(axis=0)
    if len(bad):
        score -= _BAD_COST * nearness[1 + len(good) :].mean(axis=0)
    handedness = np.clip(compared.reflected - compared.turned, 0, _MIRROR_COST)
    # Feedback may reorder near variants, or it could do nothing among a thousand bolts.
    copies = matches.similarity >= (SAME_SHAPE if marked else NEAR_VARIANT)
    score = np.where(copies, _COPY_BONUS + matches.similarity - handedness, score)
    places += marked
    return Reranked(
        score[places].astype(np.float32), matches.similarity[places], matches.mirrored[places]
    )


def steer(
    query_vector: NDArray[np.int8], good: NDArray[np.int8], bad: NDArray[np.int8]
) -> NDArray[np.int8]:
    """The (d,) shortlist vector moved towards (g, d) and away from (b, d): Rocchio's rule."""
    if not len(good) and not len(bad):
        return query_vector
    centre = np.vstack([query_vector, good]).mean(axis=0)
    return quantised(centre - _BAD_PUSH * bad.mean(axis=0) if len(bad) else centre)


def _distinct(signatures: NDArray[np.int8]) -> tuple[NDArray[np.int8], NDArray[np.intp]]:
    """The different rows, and the place of each given row among them."""
    rows = np.ascontiguousarray(signatures).view(f"V{signatures.shape[1]}")[:, 0]
    distinct, places = np.unique(rows, return_inverse=True)
    return distinct.view(np.int8).reshape(-1, signatures.shape[1]), places
