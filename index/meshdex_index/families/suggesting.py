"""Suggests a metadata key's value for the shapes that lack it, from those that have it.

The labelled shapes among a shape's hits vote. Each labelled shape is also put to the vote of the
others, and how often that is right turns a vote's outcome into a confidence.
"""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_index.chunking import chunks
from meshdex_index.families.values import Suggestion
from meshdex_index.filters.language import Scalar
from meshdex_index.filters.matching import token_of
from meshdex_index.frozen import FrozenCollection
from meshdex_index.replica.view import View
from meshdex_index.search.method import Query, Ranking
from meshdex_index.values import SearchOptions
from meshdex_shapes.errors import InputError

_FEWEST_VOTERS = 12
_SHARPNESS = 15.0  # a vote weighs exp(sharpness × score)
_TOP_SCORE = 1.5
_CLEAR_LEAD, _USUAL_SCORE, _SCORE_SPREAD, _SURE_SCORE = 0.6, 0.8, 0.3, 1.2
# The log-odds of being right: a constant, and weights for the lead and the score. A collection's
# own labels move them, and with few labels they stay near these.
_PRIOR = np.array([1.0, 2.0, 1.0])
_MOST_CHECKED = 2000


@dataclass(frozen=True)
class _Vote:
    """The outcome of one shape's vote. `voter` is the slot of the winning value's best hit."""

    voter: int
    evidence: tuple[float, float, float]


def suggest(frozen: FrozenCollection, key: str, labels: Mapping[int, Any]) -> list[Suggestion]:
    """A suggestion for each shape that has none of the `labels` by slot, the surest first."""
    labelled = np.array([slot for slot in frozen.slots.tolist() if slot in labels], np.int64)
    kinds = {slot: _kind(labels[slot]) for slot in labelled.tolist()}
    if len(set(kinds.values())) < 2:
        raise InputError(
            f"to suggest {key[:100]!r}, give it to a few shapes first, with at least two values"
        )
    eligible = _without_surplus_copies(frozen, kinds)
    voters = frozen.among(np.intersect1d(eligible, labelled))
    poll = partial(_vote, frozen, frozen.among(eligible), voters, kinds)
    checked = labelled[:: -(-len(labelled) // _MOST_CHECKED)].tolist()
    trials = {slot: vote for slot, vote in frozen.search_each(checked, poll) if vote}
    weights = fit_logistic(
        np.reshape([vote.evidence for vote in trials.values()], (-1, len(_PRIOR))),
        np.array([kinds[vote.voter] == kinds[slot] for slot, vote in trials.items()]),
        _PRIOR,
    )
    found, ids = [], frozen.view.table.ids
    unlabelled = [slot for slot in frozen.slots.tolist() if slot not in kinds]
    for done, (slot, vote) in enumerate(frozen.search_each(unlabelled, poll)):
        frozen.progress(done / len(unlabelled))
        if vote:
            confidence = float(_sigmoid(weights @ vote.evidence))
            found.append(
                Suggestion(ids[slot], key, labels[vote.voter], confidence, ids[vote.voter])
            )
    found.sort(key=lambda suggestion: -suggestion.confidence)
    # Laplace's rule of succession: so few trials, even if all were right, would show no more.
    ceiling = (len(trials) + 1) / (len(trials) + 2)
    return [replace(each, confidence=min(each.confidence, ceiling)) for each in found]


def _kind(value: Any) -> str:
    """As in a filter, "PLA" and "pla" are one value."""
    return token_of(value) if isinstance(value, Scalar) else json.dumps(value, sort_keys=True)


def _without_surplus_copies(
    frozen: FrozenCollection, kinds: Mapping[int, str]
) -> NDArray[np.int64]:
    """The slots, with no more copies of one shape and value than a shortlist holds.

    A search looks at all shapes that tie, so thousands of copies would each look at all others.
    """
    view, most = frozen.view, frozen.method.rerank_size(SearchOptions()) + 1
    assert view.spec
    kept, seen = [], Counter[tuple[int, float, str | None]]()
    for slots in chunks(frozen.slots.tolist()):
        vectors, _ = view.records(view.spec.descriptor, np.array(slots))
        for slot, vector in zip(slots, vectors, strict=True):
            likeness = hash(vector.tobytes()), view.table.sizes[slot], kinds.get(slot)
            seen[likeness] += 1
            if seen[likeness] <= most:
                kept.append(slot)
    return np.array(kept, np.int64)


def _vote(
    frozen: FrozenCollection, eligible: View, voters: View, kinds: Mapping[int, str], query: Query
) -> _Vote | None:
    # The unlabelled shapes stay among the candidates: they link a shape to the rest of its kind.
    method, options = frozen.method, SearchOptions()
    size = method.rerank_size(options)
    candidates: dict[int, None] = {}
    for view, count in ((voters, _FEWEST_VOTERS), (eligible, size)):
        near, distances = method.shortlist(view, query, count + 1, options)
        near = near[view.table.order(near, distances)]
        candidates |= dict.fromkeys(near[near != query.slot][:count].tolist())
    shortlist = np.array(list(candidates)[:size], np.int64)
    ranking = method.rerank(eligible, query, Ranking(shortlist, np.zeros(len(shortlist))), options)
    votes: dict[str, float] = {}
    best_voter: dict[str, int] = {}
    weights = np.exp(_SHARPNESS * ranking.scores.clip(0, _TOP_SCORE))
    for hit, weight in zip(ranking.slots.tolist(), weights.tolist(), strict=True):
        if hit in kinds:
            votes[kinds[hit]] = votes.get(kinds[hit], 0.0) + weight
            best_voter.setdefault(kinds[hit], hit)
    if not votes:
        return None
    winner = max(votes, key=votes.__getitem__)
    score = np.log(votes.pop(winner)) / _SHARPNESS
    lead = np.clip((score - np.log1p(sum(votes.values())) / _SHARPNESS) / _CLEAR_LEAD, 0, 1)
    strength = (min(score, _SURE_SCORE) - _USUAL_SCORE) / _SCORE_SPREAD
    return _Vote(best_voter[winner], (1.0, 2 * np.sqrt(lead) - 1, strength))


def fit_logistic(
    evidence: NDArray[np.float64], right: NDArray[np.bool_], prior: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(d,) weights for (n, d) evidence, by Newton's method under a unit normal about `prior`."""
    weights = prior
    for _ in range(50):
        chances = _sigmoid(evidence @ weights)
        gradient = evidence.T @ (right - chances) - (weights - prior)
        curvature = (evidence.T * chances * (1 - chances)) @ evidence + np.eye(len(prior))
        step = np.linalg.solve(curvature, gradient)
        weights = weights + step / max(1.0, 2 * float(np.abs(step).max()))
    return weights


def _sigmoid(odds: Any) -> Any:
    return 1 / (1 + np.exp(-odds))
