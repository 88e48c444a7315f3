"""Chooses which stored shapes to try placing a query on, at which scales, and in what order.

The query's scale may be real or not, and a cloud may be one view, a patch or a whole surface. So
each such reading ranks the shapes, and the rankings take turns, as often as their shares say.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial import embedding
from meshdex_shapes.partial.query import PATCH, PIECE, VIEW, Query, Reading

# A shape's later trials wait this many times as long as its first.
_REPEATS = np.array([1.0, 6.0, 14.0, 25.0, 40.0])
_ODD_VIEWS = 0.35
# Taken off a cosine: for a change of units, and for each factor of e by which the inner surface
# would have more area than the outer.
_CONVERSION_COST, _EXCESS_COST = 0.05, 0.3
# What a cosine is worth beside coverage. A noisy cloud lies well on more shapes than a mesh does.
_MESH_PROMISE, _CLOUD_PROMISE = 0.05, 0.2


class Trial(NamedTuple):
    """
    Attributes:
        row: of the candidate, among those that were scored.
        scale: the query's size over the candidate's, once the two are placed together.
        is_real: whether that follows from their real sizes, so that it need not be fitted.
        promise: 0 or less, to add to a fit's merit. It decides between fits that cover as much.
    """

    row: int
    scale: float
    is_real: bool
    promise: float = 0.0


class _Ranking(NamedTuple):
    turns: Floats
    rows: NDArray[np.intp]
    scales: Floats
    are_real: NDArray[np.bool_]
    scores: Floats


def index_queries(query: Query) -> Iterator[NDArray[np.int8]]:
    """Vectors whose neighbours in the index are worth scoring."""
    for reading in query.readings:
        vectors = query.vectors(reading, reading.scales[1 :: reading.index_step])
        yield from embedding.as_indexed(vectors, reading.head)


def plan_trials(query: Query, packed: NDArray[np.int8], sizes: Floats) -> Iterator[Trial]:
    """From n stored `pairs`, the most promising first. A shape comes again, at each good scale."""
    areas, real_scales = embedding.stored_areas(packed), query.surfels.size / sizes
    rankings, promises = [], np.zeros(len(sizes))
    vectors = {each.head: embedding.stored_vectors(packed, each.head) for each in query.readings}
    for reading in query.readings:
        scores: np.ndarray = vectors[reading.head] @ query.vectors(reading, reading.scales).T
        if reading is VIEW:  # a view from an odd side is more like a patch
            scores += _ODD_VIEWS * (
                vectors[PATCH.head] @ query.vectors(PATCH, VIEW.scales).T - scores
            )
        if not query.surfels.noise:  # a cloud's area is too rough a guess
            excess = np.log(query.surfels.area * reading.scales**2 / areas[:, None])
            scores = scores - _EXCESS_COST * np.maximum(-excess if query.is_outer else excess, 0)
        promises += (scores.max(axis=1) - 1) / len(query.readings)
        real = _at_real_size(scores, reading, real_scales, query.unit_factors)
        allowed = query.allows(reading.scales / real_scales[:, None])
        free = _at_any_scale(np.where(allowed, scores, -np.inf), reading)
        for_real = _real_share(real, free)
        for ranking, share in ((real, for_real), (free, 1 - for_real)):
            turns = np.where(ranking.turns < reading.depth, ranking.turns, np.inf)
            rankings.append(ranking._replace(turns=turns / (share * reading.share)))
    turns, *columns, _ = (np.concatenate(parts) for parts in zip(*rankings, strict=True))
    columns.append(
        promises[columns[0]] * (_CLOUD_PROMISE if query.surfels.noise else _MESH_PROMISE)
    )
    order = np.argsort(turns, kind="stable")[: np.isfinite(turns).sum()]
    return map(Trial, *(column[order].tolist() for column in columns))


def piece_scores(piece: Query, whole: Query) -> Floats:
    """For each of `PIECE.scales`, how much one query is like a piece of another at that scale."""
    scores = piece.vectors(PIECE, PIECE.scales) @ whole.shape_vector(PIECE.head)
    excess = np.log(piece.surfels.area * PIECE.scales**2 / whole.surfels.area)
    return scores - _EXCESS_COST * np.maximum(excess, 0)


def _real_share(real: _Ranking, free: _Ranking) -> float:
    """Of a reading's trials. The more that another scale gains, the less likely is real size."""
    best = [each.scores[np.diff(each.rows, prepend=-1) != 0][:10] for each in (real, free)]
    gain = best[1].mean() - best[0].mean() if all(map(len, best)) else 0.0
    return float(np.interp(gain, (0.05, 0.2), (0.8, 0.25)))


def _at_real_size(scores: Floats, reading: Reading, real: Floats, factors: Floats) -> _Ranking:
    """Each shape in the unit that suits it best, scored between the two nearest scales."""
    grid, scales = reading.scales, real[:, None] * factors
    places = np.log(scales / grid[0]) / np.log(grid[1] / grid[0])
    below = np.clip(places, 0, len(grid) - 2).astype(int)
    low, high = (np.take_along_axis(scores, below + step, axis=1) for step in (0, 1))
    between = low + (high - low) * np.clip(places - below, 0, 1) - _CONVERSION_COST * (factors != 1)
    between[(places < -1) | (places > len(grid))] = -np.inf
    rows = _leaders(between, reading).repeat(len(_REPEATS))
    turns = _turns(len(rows) // len(_REPEATS), len(_REPEATS))
    best = rows, between[rows].argmax(axis=1)
    return _Ranking(turns, rows, scales[best], np.ones(len(rows), np.bool_), between[best])


def _at_any_scale(scores: Floats, reading: Reading) -> _Ranking:
    leaders = _leaders(scores, reading)
    best = np.argsort(-scores[leaders], axis=1, kind="stable")[:, : len(_REPEATS)]
    rows, places = leaders.repeat(best.shape[1]), best.ravel()
    turns = _turns(len(best), best.shape[1])
    turns[np.isinf(scores[rows, places])] = np.inf
    are_real = np.zeros(len(rows), np.bool_)
    return _Ranking(turns, rows, reading.scales[places], are_real, scores[rows, places])


def _leaders(scores: Floats, reading: Reading) -> NDArray[np.intp]:
    best = scores.max(axis=1)
    return np.argsort(-best, kind="stable")[: min(reading.depth, np.isfinite(best).sum())]


def _turns(shapes: int, repeats: int) -> Floats:
    return np.outer(np.arange(shapes) + 0.5, _REPEATS[:repeats]).ravel()
