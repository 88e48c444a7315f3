"""Chooses queries, runs them one at a time, and averages their scores."""

import hashlib
import heapq
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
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
    codes = np.full(len(ids), -1, np.int32)
    for code, rows in enumerate(members.values()):
        codes[rows] = code
    if not len(queries) or (codes[np.asarray(queries)] < 0).any():
        raise ValueError("the queries must come from choose_queries")

    scored, curve, seconds = [], np.zeros(RECALL_STEPS), 0.0
    for row in queries:
        started = time.perf_counter()
        ranking = np.asarray(rank(row))
        seconds += time.perf_counter() - started
        label = classes[ids[row]]
        ranks = np.flatnonzero(codes[ranking] == codes[row]) + 1
        if len(ranking) != len(ids) - 1 or len(ranks) != len(members[label]) - 1:
            raise ValueError(f"the ranking for {ids[row]!r} must hold every other shape once")
        top = tuple(ids[found] for found in ranking[:KEPT_RESULTS].tolist())
        scores = query_scores(ranks, min(screen, len(ranking)), b)
        scored.append(QueryScores(ids[row], label, scores, top))
        curve += precision_curve(ranks)

    by_class = defaultdict(list)
    for query in scored:
        by_class[query.label].append(query.scores)
    class_means = {label: _mean(by_class[label]) for label in sorted(by_class)}
    every = [query.scores for query in scored]
    population = int((codes >= 0).sum())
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
