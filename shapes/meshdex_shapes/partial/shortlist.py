"""Chooses which stored shapes to try placing a query on, at which scales, and in what order.

Each hypothesis ranks the shapes twice: at their real size, and at whatever scale suits them best.
The cosines of different rankings cannot be compared, so the rankings take turns instead, each as
often as its share says.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial import embedding
from meshdex_shapes.partial.query import PATCH, PIECE, VIEW, WHOLE, Hypothesis, PartialQuery
from meshdex_shapes.partial.tuning import TUNING


class Trial(NamedTuple):
    """One candidate at one scale.

    Attributes:
        row: of the candidate, among the shapes that were scored.
        is_real: whether the scale follows from the real sizes, so that it need not be fitted.
        is_whole: whether the query is taken to be all of the candidate's surface.
    """

    row: int
    scale: float
    is_real: bool
    is_whole: bool = False


class _Ranking(NamedTuple):
    """The scales at which to try each of n shapes, the best first, and the cosine at each.

    Both are (n, repeats). A cosine of minus infinity rules a trial out.
    """

    scales: Floats
    cosines: Floats


def index_vectors(query: PartialQuery) -> Iterator[NDArray[np.int8]]:
    """Vectors whose neighbours in the index are worth scoring. Every other scale is enough."""
    for hypothesis in query.hypotheses:
        yield from embedding.as_indexed(query.vectors(hypothesis)[::2], hypothesis.head)


def plan_trials(
    query: PartialQuery, packed: NDArray[np.int8], sizes: Floats, most: int = TUNING.trials
) -> Iterator[Trial]:
    """Trials of n shapes, from their stored `pairs` and their sizes. The likeliest come first."""
    real_scales, parts = query.surfels.size / sizes[:, None], []
    for hypothesis, share in query.hypotheses.items():
        cosines = _cosines(query, hypothesis, packed)
        real = _at_real_size(cosines, hypothesis.scales, real_scales, query.real_enlargements)
        is_allowed = query.allows(hypothesis.scales / real_scales)
        free = _at_any_scale(np.where(is_allowed, cosines, -np.inf), hypothesis.scales)
        for_real = _real_share(real, free)
        for ranking, part in ((real, for_real), (free, 1 - for_real)):
            turns, rows, scales = _take_turns(ranking, share * part, most)
            flags = np.full(len(rows), ranking is real), np.full(len(rows), hypothesis is WHOLE)
            parts.append((turns, rows, scales, *flags))
    turns, *fields = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(turns, kind="stable")[:most]
    return map(Trial, *(field[order].tolist() for field in fields), strict=True)


def plan_sweep(
    query: PartialQuery, packed: NDArray[np.int8], sizes: Floats, enlargement: float
) -> list[Trial]:
    """A trial of each shape of which the query, so much enlarged, could be a region."""
    scales = enlargement * query.surfels.size / sizes
    shares = query.surfels.area * scales**2 / embedding.stored_areas(packed)
    order = np.argsort(-_cosines(query, PIECE, packed).max(axis=1), kind="stable")
    rows = order[(shares[order] > TUNING.least_region) & (shares[order] < 2 * TUNING.most_region)]
    return [Trial(row, scales[row], is_real=True) for row in rows[: TUNING.swept].tolist()]


def _cosines(query: PartialQuery, hypothesis: Hypothesis, packed: NDArray[np.int8]) -> Floats:
    """(n, scales) how like each shape the query is, less a cost where it has no room for it."""
    cosines = embedding.stored_vectors(packed, hypothesis.head) @ query.vectors(hypothesis).T
    if hypothesis is VIEW:  # a view from an odd side is more like a patch
        as_patch = _cosines(query, PATCH._replace(scale_range=VIEW.scale_range), packed)
        oddness = np.abs(np.log(hypothesis.scales / TUNING.usual_view))
        return cosines + TUNING.odd_views * (as_patch - cosines) - TUNING.odd_scale_cost * oddness
    if query.surfels.noise:  # a cloud's area is too rough a guess
        return cosines.astype(float)
    areas = query.surfels.area * hypothesis.scales**2
    excess = np.log(areas) - np.log(embedding.stored_areas(packed))[:, None]
    return cosines - TUNING.excess_cost * np.maximum(-excess if query.is_outer else excess, 0)


def _at_real_size(cosines: Floats, scored: Floats, real: Floats, enlargements: Floats) -> _Ranking:
    """Each shape in the unit that suits it best, with its cosine at the nearest scored scale."""
    scales = real * enlargements
    steps = np.log2(scales / scored[0]) * TUNING.scales_per_doubling
    nearest = np.clip(np.rint(steps), 0, len(scored) - 1).astype(int)
    found = np.take_along_axis(cosines, nearest, 1) - TUNING.conversion_cost * (enlargements != 1)
    found[np.abs(steps - nearest) > 1] = -np.inf
    best = found.argmax(axis=1, keepdims=True).repeat(TUNING.repeats, axis=1)
    return _Ranking(np.take_along_axis(scales, best, 1), np.take_along_axis(found, best, 1))


def _at_any_scale(cosines: Floats, scored: Floats) -> _Ranking:
    """Each shape at its best scales. A hypothesis that has few comes back to them."""
    best = np.argsort(-cosines, axis=1)[:, np.arange(TUNING.repeats) % len(scored)]
    return _Ranking(scored[best], np.take_along_axis(cosines, best, 1))


def _real_share(real: _Ranking, free: _Ranking) -> float:
    """The share of trials at real size. It falls as the leading shapes gain by other scales."""
    leaders = [np.sort(each.cosines[:, 0])[-TUNING.first_round :] for each in (real, free)]
    at_real, at_any = (cosines[np.isfinite(cosines)] for cosines in leaders)
    gain = at_any.mean() - at_real.mean() if len(at_real) and len(at_any) else 0.0
    return TUNING.real_share / (1 + (gain / TUNING.halving_gain) ** 2)


def _take_turns(
    ranking: _Ranking, share: float, most: int
) -> tuple[Floats, NDArray[np.intp], Floats]:
    """Each trial's turn, row and scale. Turns come the sooner, the greater the share."""
    rows = np.argsort(-ranking.cosines[:, 0], kind="stable")[:most]
    ranks, repeats = np.nonzero(np.isfinite(ranking.cosines[rows]))
    turns = (ranks + 1 / 2) * (repeats + 1) ** TUNING.repeat_delay / share
    return turns, rows[ranks], ranking.scales[rows[ranks], repeats]
