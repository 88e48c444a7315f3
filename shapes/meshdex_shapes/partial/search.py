"""The search itself: rounds of quick trials, with more work for the candidates that do well."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial import FOUND
from meshdex_shapes.partial.candidate import NO_GUESS, Candidate, Guess, Placement
from meshdex_shapes.partial.query import PartialQuery
from meshdex_shapes.partial.shortlist import plan_trials
from meshdex_shapes.partial.surfels import Surfels
from meshdex_shapes.partial.tuning import TUNING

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
    """The best `count` placements by row, the best first, from `budget` trials at most."""
    trials, count = plan_trials(query, shapes.pairs, shapes.sizes), min(count, MOST_HITS)
    candidates: dict[int, Candidate] = {}
    explained = 0.0
    for size, sure in _rounds(budget):
        batch = list(islice(trials, size))
        loaded = shapes.load(sorted({trial.row for trial in batch} - candidates.keys()))
        for trial in batch:
            if trial.row in loaded and trial.row not in candidates:
                candidates[trial.row] = Candidate(query, loaded[trial.row])
            if trial.row in candidates:
                candidates[trial.row].try_out(trial)
        _refine_leaders(candidates.values(), TUNING.refined)
        for candidate, guess in _worth_retrying(query, candidates.values()).items():
            candidate.retry(guess)
        # Twins lie close together on a shortlist, so a round that adds none has passed them all.
        before, explained = explained, _explained(query, candidates.values(), sure)
        if TUNING.enough <= explained <= before + TUNING.least_body and len(candidates) >= count:
            break
    return _best_placements(candidates, count)


def _rounds(budget: int) -> Iterator[tuple[int, float]]:
    """Each round's number of trials, and the coverage that is good enough to stop after it."""
    spent = 0
    while spent < budget:
        size = min(spent or TUNING.first_round, budget - spent)
        spent += size
        yield size, TUNING.sure if spent < TUNING.patience else FOUND


def _refine_leaders(candidates: Iterable[Candidate], count: int) -> None:
    """Refine the `count` best of the rough guesses that are waiting."""
    waiting = [each for each in candidates if each.rough is not NO_GUESS]
    for each in sorted(waiting, key=lambda each: -each.rough.score)[:count]:
        each.refine(each.rough)
        each.rough = NO_GUESS


def _worth_retrying(
    query: PartialQuery, candidates: Collection[Candidate]
) -> dict[Candidate, Guess]:
    """The candidates that another pose might make the best, each with the guess to start from.

    These are the best near misses, and the shortlist's favourites unless a mesh fits perfectly.
    A query may have dozens of bodies, most of them no stored shape, so a body gets few retries.
    """
    is_choosy = query.is_body or _explained(query, candidates, TUNING.sure) >= TUNING.enough
    least, most = TUNING.promising if is_choosy else 0, TUNING.perfect - _shortfall(query)
    near_misses = [
        each
        for each in candidates
        if least < each.best.fit < most
        and each.retries < (TUNING.most_retries if each.best.fit > TUNING.promising else 1)
    ]
    near_misses.sort(key=lambda each: TUNING.retry_cost * each.retries - each.best.score)
    chosen = {each: each.best for each in near_misses[: TUNING.retried]}
    is_solved = _explained(query, candidates, TUNING.perfect) >= TUNING.enough
    if query.is_body or (is_solved and not query.surfels.noise):  # a cloud may fit several shapes
        return chosen
    favourites = (each for each in candidates if not each.retries and each.best.fit < most)
    return {each: each.planned for each in islice(favourites, TUNING.retried)} | chosen


def _explained(query: PartialQuery, candidates: Iterable[Candidate], coverage: float) -> float:
    """The shares of the query that candidates of at least this coverage account for, added up."""
    least = coverage - _shortfall(query)
    return sum(each.explained() for each in candidates if each.best.fit >= least)


def _shortfall(query: PartialQuery) -> float:
    return TUNING.scan_shortfall if query.surfels.noise else 0.0


def _best_placements(candidates: Mapping[int, Candidate], count: int) -> dict[int, Placement]:
    """If fewer than `count` candidates have been refined, the best of the others fill up."""
    others = [each for each in candidates.values() if each.best is NO_GUESS]
    _refine_leaders(others, max(count - len(candidates) + len(others), 0))
    placed = [
        (row, each.placement()) for row, each in candidates.items() if each.best is not NO_GUESS
    ]
    return dict(sorted(placed, key=lambda item: -item[1].score)[:count])
