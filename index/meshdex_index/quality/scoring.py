"""Chooses queries, runs them one at a time, and averages their scores."""

import hashlib
import heapq
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from meshdex_index.quality.labels import UNLABELLED
from meshdex_index.quality.measures import precision_curve, query_scores
from meshdex_index.quality.results import RECALL_STEPS, MethodResult, QueryScores, Scores
from meshdex_shapes.errors import InputError

SMALLEST_QUERIED_CLASS = 3
KEPT_RESULTS = 6

_NORMAL_95 = 1.96
_as_row = attrgetter(*(measure.name for measure in fields(Scores)))


@dataclass(frozen=True)
class Trial:
    """One query. `rank` gives rows, best first, among which are all that are `wanted`."""

    name: str
    label: str
    wanted: Sequence[int]
    rank: Callable[[], NDArray[np.integer]]


def choose_queries(
    ids: Sequence[str], classes: Mapping[str, str], limit: int | None = None, seed: int = 0
) -> tuple[list[int], bool]:
    """The rows to query with, and whether `limit` made them a sample.

    Unlabelled shapes, and those in classes of two or fewer, are never queries.
    """
    members = _queried_classes(ids, classes)
    if not members:
        labelled = sum(shape in classes for shape in ids)
        raise InputError(
            f"nothing to evaluate: {labelled:,} of {len(ids):,} shapes have a label, "
            f"and no class has {SMALLEST_QUERIED_CLASS} or more"
        )
    if any(len(rows) == len(ids) for rows in members.values()):
        raise InputError("nothing to evaluate: all shapes are in one class, so no result is wrong")
    eligible = [row for rows in members.values() for row in rows]
    if not limit or len(eligible) <= limit:
        return sorted(eligible), False
    return sample_rows(ids, eligible, limit, seed), True


def sample_rows(ids: Sequence[str], rows: Iterable[int], count: int, seed: int) -> list[int]:
    """A uniform sample, drawn by a hash of each id.

    It ignores the order of the rows and hardly changes as a collection grows, so that two runs
    differ by the search's quality and not by luck.
    """

    def lot(row: int) -> bytes:
        return hashlib.blake2b(f"{seed}:{ids[row]}".encode(), digest_size=8).digest()

    return sorted(heapq.nsmallest(count, rows, key=lot))


def score_method(
    rank: Callable[[int], NDArray[np.integer]],
    ids: Sequence[str],
    classes: Mapping[str, str],
    queries: Sequence[int],
    screen: int = 32,
    b: float = 1.0,
) -> MethodResult:
    """Scores one search method, in memory that is linear in the number of shapes.

    Args:
        rank: for a row of `ids`, (N - 1,) all other rows, best first.
        queries: rows from `choose_queries`. If they are a sample, the result has intervals.
        screen: the results that precision, recall, F, E, Borko and gain look at.
    """
    members = _queried_classes(ids, classes)
    if not len(queries) or any(classes.get(ids[row]) not in members for row in queries):
        raise ValueError("the queries must come from choose_queries")

    def others(row: int) -> NDArray[np.integer]:
        ranking = np.asarray(rank(row))
        if len(ranking) != len(ids) - 1 or row in ranking:
            raise ValueError(f"the ranking for {ids[row]!r} must hold every other shape once")
        return ranking

    trials = (
        Trial(ids[row], classes[ids[row]], members[classes[ids[row]]], partial(others, row))
        for row in queries
    )
    return score_trials(trials, ids, sum(map(len, members.values())), screen, b)


def score_trials(
    trials: Iterable[Trial], ids: Sequence[str], population: int, screen: int, b: float
) -> MethodResult:
    """Runs and scores queries. With fewer than `population` of them, the result has intervals."""
    scored, curve, seconds = [], np.zeros(RECALL_STEPS), 0.0
    for trial in trials:
        started = time.perf_counter()
        ranking = trial.rank()
        seconds += time.perf_counter() - started
        is_wanted = np.zeros(len(ids), np.bool_)
        is_wanted[trial.wanted] = True
        ranks = np.flatnonzero(is_wanted[ranking]) + 1
        top = tuple(ids[found] for found in ranking[:KEPT_RESULTS].tolist())
        scores = query_scores(ranks, min(screen, len(ranking)), b)
        scored.append(QueryScores(trial.name, trial.label, scores, top))
        curve += precision_curve(ranks)

    by_class = defaultdict(list)
    for query in scored:
        by_class[query.label].append(query.scores)
    class_means = {label: _mean(by_class[label]) for label in sorted(by_class)}
    every = [query.scores for query in scored]
    return MethodResult(
        scores=_mean(every),
        per_class_average=_mean(class_means.values()),
        intervals=_half_widths(every, population) if len(every) < population else None,
        classes=class_means,
        queries=tuple(scored),
        curve=tuple((curve / len(scored)).tolist()),
        seconds_per_query=seconds / len(scored),
    )


def _queried_classes(ids: Sequence[str], classes: Mapping[str, str]) -> dict[str, list[int]]:
    members: dict[str, list[int]] = defaultdict(list)
    for row, shape in enumerate(ids):
        members[classes.get(shape, UNLABELLED)].append(row)
    members.pop(UNLABELLED, None)
    return {label: rows for label, rows in members.items() if len(rows) >= SMALLEST_QUERIED_CLASS}


def _mean(scores: Iterable[Scores]) -> Scores:
    return Scores(*np.mean(list(map(_as_row, scores)), axis=0).tolist())


def _half_widths(sample: Sequence[Scores], population: int) -> Scores:
    """Half-widths of the means' 95% intervals, for a sample drawn without replacement."""
    if len(sample) == 1:
        return Scores(*[1.0] * len(fields(Scores)))
    # Agresti and Coull's two more of each, or a sample that missed the rare case has no spread.
    columns = np.transpose(list(map(_as_row, sample)))
    padded = (np.r_[each, 0, 0, 1, 1] if np.isin(each, (0, 1)).all() else each for each in columns)
    spread = np.array([np.std(each, ddof=1) for each in padded])
    shrinkage = math.sqrt(1 / len(sample) - 1 / population)
    return Scores(*(_NORMAL_95 * spread * shrinkage).tolist())
