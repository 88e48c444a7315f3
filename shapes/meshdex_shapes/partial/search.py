"""The search itself: rounds of quick trials, with more work for the candidates that do well."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial.candidate import NO_GUESS, Candidate, Placement
from meshdex_shapes.partial.query import PartialQuery
from meshdex_shapes.partial.shortlist import Trial, plan_sweep, plan_trials
from meshdex_shapes.partial.surfels import Surfels
from meshdex_shapes.partial.tuning import TUNING, Effort

MOST_HITS = 100


class StoredShapes(NamedTuple):
    """The n shapes among which a search looks.

    Attributes:
        pairs: each one's descriptor of that name.
        sizes: (n,) in their own units.
        load: gives the surfels of some rows, and leaves out those that have been removed since.
    """

    pairs: NDArray[np.int8]
    sizes: Floats
    load: Callable[[list[int]], Mapping[int, Surfels]]


def search(
    query: PartialQuery, shapes: StoredShapes, count: int, budget: int
) -> dict[int, Placement]:
    """The best `count` placements by row, the best first, from `budget` trials and a sweep."""
    trials = list(plan_trials(query, shapes.pairs, shapes.sizes, budget))
    candidates: dict[int, Candidate] = {}
    count, spent, explained = min(count, MOST_HITS), 0, 0.0
    while batch := trials[spent : 2 * spent or TUNING.first_round]:
        _play_round(query, shapes, batch, candidates, TUNING.quick)
        if not query.is_body and _explained(candidates.values()) < TUNING.enough:
            # A quick vote may miss on an intricate shape, so the likeliest trials get a second.
            for trial in trials[spent // TUNING.favoured : (spent + len(batch)) // TUNING.favoured]:
                if trial.row in candidates:
                    candidates[trial.row].repeat(trial)
        # Twins lie close together on a shortlist, so a round that adds none has passed them all.
        spent, before, explained = spent + len(batch), explained, _explained(candidates.values())
        if TUNING.enough <= explained <= before + TUNING.least_body and len(candidates) >= count:
            break
    # But shapes that share only a small region are not alike, so they lie anywhere on it.
    for some in batched(
        _sweep(query, shapes, candidates.values()), TUNING.sweep_round, strict=False
    ):
        _play_round(query, shapes, some, candidates, TUNING.sweeping)
    return _best_placements(candidates, count)


def _sweep(
    query: PartialQuery, shapes: StoredShapes, candidates: Iterable[Candidate]
) -> list[Trial]:
    """More trials, if the query may be a small region: at its hit's scale, or else at real size."""
    fitting = [each for each in candidates if each.verdict.found or each.verdict.plain]
    leader = max(fitting, key=lambda each: each.best.score, default=None)
    is_region = not leader or (leader.verdict.found and leader.verdict.span < TUNING.most_region)
    if not (is_region and query.is_exact_piece):
        return []
    enlargement = leader.enlargement(leader.best.pose) if leader else 1.0
    return plan_sweep(query, shapes.pairs, shapes.sizes, enlargement)


def _play_round(
    query: PartialQuery,
    shapes: StoredShapes,
    trials: Sequence[Trial],
    candidates: dict[int, Candidate],
    effort: Effort,
) -> None:
    """Make the trials, refine the best of them, and retry some. `candidates` gains the new ones."""
    loaded = shapes.load(sorted({trial.row for trial in trials} - candidates.keys()))
    for trial in trials:
        if trial.row in loaded and trial.row not in candidates:
            candidates[trial.row] = Candidate(query, loaded[trial.row])
        if trial.row in candidates:
            candidates[trial.row].try_out(trial, effort)
    _refine_leaders(candidates.values(), TUNING.refined)
    for candidate in _near_misses(query, candidates.values())[: TUNING.retried]:
        candidate.retry(candidate.best)


def _refine_leaders(candidates: Iterable[Candidate], count: int) -> None:
    """Refine the `count` best of the rough guesses that are waiting."""
    waiting = [each for each in candidates if each.rough is not NO_GUESS]
    for each in sorted(waiting, key=lambda each: -each.rough.score)[:count]:
        each.refine(each.rough)
        each.rough = NO_GUESS


def _near_misses(query: PartialQuery, candidates: Collection[Candidate]) -> list[Candidate]:
    """The candidates that another pose might make fit, the likeliest first."""
    is_choosy = query.is_body or _explained(candidates) >= TUNING.enough
    near_misses = [
        each
        for each in candidates
        if is_choosy * TUNING.promising < each.best.fit
        and not each.verdict.is_sure
        and each.retries < (TUNING.most_retries if each.best.fit > TUNING.promising else 1)
    ]
    near_misses.sort(key=lambda each: TUNING.retry_cost * each.retries - each.best.score)
    return near_misses


def _explained(candidates: Iterable[Candidate]) -> float:
    """The shares of the query that sure candidates account for, added up."""
    return sum(each.explained() for each in candidates if each.verdict.is_sure)


def _best_placements(candidates: Mapping[int, Candidate], count: int) -> dict[int, Placement]:
    """If fewer than `count` candidates have been refined, the best of the others fill up."""
    others = [each for each in candidates.values() if each.best is NO_GUESS]
    _refine_leaders(others, max(count - len(candidates) + len(others), 0))
    placed = [
        (row, each.placement()) for row, each in candidates.items() if each.best is not NO_GUESS
    ]
    return dict(sorted(placed, key=lambda item: -item[1].score)[:count])
