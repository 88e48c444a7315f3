"""The formulas that order a shortlist for words, a sketch or a picture. Arrays in, arrays out."""

import numpy as np
from numpy.typing import NDArray

from meshdex_index.search.graph_rerank import LEARNED_SHARE
from meshdex_index.search.neighbourhood import neighbourhood_scores
from meshdex_shapes.deep.model import WIDTH
from meshdex_shapes.deep.whitening import frozen_whitening, unit
from meshdex_shapes.signature.pairwise import pairwise_similarity

Floats = NDArray[np.float32]

# A soft maximum over a shape's views: a view counts 1/e as much if its cosine is this much lower.
_VIEW_SOFTNESS = 0.016

# The best candidates are taken as right, by a soft maximum too, and the shapes near them gain.
_LEAD_SOFTNESS, _LEAD_PULL = 0.005, 0.06

# A fit to words counts the collection's median shape and a generic shape by these weights. It is
# good from this much, and a little more for each e-fold of the shapes searched, up to the most that
# was measured. All were chosen on `benchmarks.deep quality weak`.
_MEDIAN_WEIGHT, _GENERIC_WEIGHT = 0.9, 0.7
_GOOD_FIT, _CHANCE, _MOST_SHAPES = 0.088, 0.006, 1000

# What a perfect outline adds, and the misfit in cells at which it adds 1/e of that.
_OUTLINE_BONUS, _OUTLINE_SOFTNESS = 0.7, 0.6

# What a shape gains near those marked good and loses near the bad, in spreads of the scores.
_GOOD_PULL, _BAD_PUSH = 5.0, 3.0


def products(views: NDArray[np.int8], probe: Floats) -> Floats:
    """(n, views) of (n, views × width) stored views."""
    return np.einsum("nvw,w->nv", views.reshape(len(views), -1, WIDTH), probe, dtype=np.float32)


def is_weak(by_view: Floats, sample: Floats, baseline: float, shapes: int) -> NDArray[np.bool_]:
    """(n,) whether each hit fits some words too poorly to be what they name.

    A plain grey carrot looks little like one, but is believed among other food. Among many shapes,
    some look like anything by chance.

    Args:
        by_view, sample: The (n, views) `products` of the hits, and of shapes from all over the
            collection.
        baseline: The words' cosine with a generic view, which those products leave out.
        shapes: How many were searched.
    """
    expected = _MEDIAN_WEIGHT * np.median(_soft_maximum(sample)) + _GENERIC_WEIGHT * baseline
    needed = _GOOD_FIT + _CHANCE * np.log(min(shapes, _MOST_SHAPES))
    return _soft_maximum(by_view) + expected < needed


def _soft_maximum(by_view: Floats) -> Floats:
    return _VIEW_SOFTNESS * np.logaddexp.reduce(by_view / _VIEW_SOFTNESS, axis=1)


def similarities(signatures: NDArray[np.int8], means: NDArray[np.int8]) -> Floats:
    """(n, n) between shapes, as the method `deep` has them."""
    looks = unit(means.astype(np.float32))
    geometry = pairwise_similarity(signatures, np.arange(len(signatures)))
    return LEARNED_SHARE * (looks @ looks.T) + (1 - LEARNED_SHARE) * geometry


def kind_scores(by_view: Floats, similarity: Floats) -> Floats:
    """(n,) for words or a sketch, from their (n, views) products and (n, n) `similarities`."""
    own = _soft_maximum(by_view)
    lead = np.exp((own - own.max()) / _LEAD_SOFTNESS)
    return own + _LEAD_PULL * (lead / lead.sum()) @ neighbourhood_scores(similarity, len(own))


def photo_scores(views: NDArray[np.int8], seen: Floats) -> Floats:
    """(n,) `picture_scores` for a picture that is not drawn in the manner of the views."""
    halve = frozen_whitening().halve
    return picture_scores(halve(views.astype(np.float32)), unit(halve(seen)))


def picture_scores(views: np.ndarray, seen: Floats) -> Floats:
    """(n,) for a whitened picture: its cosine with each shape's best view, and with their mean."""
    each = unit(views.reshape(len(views), -1, WIDTH).astype(np.float32))
    return (each @ seen).max(axis=1) + unit(each.mean(axis=1)) @ seen


def outline_bonus(misfits: Floats) -> Floats:
    return np.multiply(_OUTLINE_BONUS, np.exp(-misfits / _OUTLINE_SOFTNESS))


def with_feedback(scores: Floats, similarity: Floats, good: int) -> Floats:
    """`similarity` is between the shapes marked good, then those marked bad, then the scored."""
    marked = len(similarity) - len(scores)
    weights = np.full(marked, -_BAD_PUSH / max(marked - good, 1), np.float32)
    weights[:good] = _GOOD_PULL / max(good, 1)
    return scores + scores.std() * weights @ neighbourhood_scores(similarity, marked)[:, marked:]
