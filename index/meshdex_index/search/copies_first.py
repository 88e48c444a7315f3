"""Orders a query's copies and close variants, whose signatures are too alike to do that.

The same file comes first, then the shapes whose gauges fit at their real size, and then the rest by
how well they fit at any size.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from meshdex_index.replica.view import View
from meshdex_index.search.graph_rerank import COPY_BONUS
from meshdex_index.search.method import Query, Ranking
from meshdex_shapes.comparison.bounds import mismatch, spreads
from meshdex_shapes.descriptors.gauges import DESCRIPTOR as GAUGES
from meshdex_shapes.descriptors.signature import DESCRIPTOR as SIGNATURE
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.signature.matching import (
    COPY_SIMILARITY,
    REFLECTED,
    TURNED,
    VARIANT_SIMILARITY,
    Matches,
    blend_terms,
    terms,
)

_CROWD = 32  # with this many close variants in the shortlist, the right one may be outside it
_SIZE_WINDOW, _RECALLED = 0.03, 32
_FITTING = 1.0  # a mismatch under this marks a copy, even at a variant's similarity
# In units of the mismatch: for needing another scale, for each e-fold of the gap in size, and for
# each unit of similarity that is lacking.
_RESCALING_COST, _SIZE_COST, _UNLIKE_COST = 0.3, 0.06, 2.0
# Past this gap it is another size in any case, and how far off must not outweigh the hand.
_SAME_SIZE, _OTHER_SIZE, _FAR_SIZE_COST = 1e-4, 0.1, 0.01
# How much better a shape fits reflected, and what that costs. Remeshing alone can cause 0.005.
_HANDEDNESS, _MIRROR_COSTS = (0.0, 0.002, 0.006, 0.02), (0.0, 0.06, 0.1, 1.2)
# Left out at another scale: a round part's extents vary in the fifth digit, and a file is no
# better a fit for being more coarsely rounded.
_IGNORED = [Gauges._fields.index(name) for name in ("length", "width", "height", "rounding")]
_UNMEASURED = 10.0  # the mismatch of a shape that waits for its gauges


def put_copies_first(view: View, query: Query, ranking: Ranking, has_every_copy: bool) -> Ranking:
    """Reorder the start of a ranking that has `similarity` and `mirrored` for its first slots."""
    if len(ranking.slots) < 2 or ranking.scores[1] < COPY_BONUS:
        return ranking
    ours = _gauges_of(view, query)
    count = int(np.count_nonzero(ranking.scores >= COPY_BONUS))
    if count >= _CROWD and not has_every_copy and ours is not None:
        ranking, count = _recall_by_size(view, query, ours, ranking, count)
    slots, similarity = ranking.slots[:count], ranking.details["similarity"][:count]
    costs, fits = _costs(view, query, ours, slots)
    costs += np.interp(COPY_BONUS + similarity - ranking.scores[:count], _HANDEDNESS, _MIRROR_COSTS)
    costs += _UNLIKE_COST * (1 - similarity)
    if len(query.same_file):
        costs[np.isin(slots, query.same_file)] = -0.5
    scores = ranking.scores.copy()
    is_copy = fits | (similarity >= COPY_SIMILARITY)
    scores[:count][is_copy] = COPY_BONUS + 1 + 1 / (1 + costs[is_copy])
    order = np.arange(len(scores))
    order[:count] = view.table.order(slots, -scores[:count])
    details = {name: column[order[: len(column)]] for name, column in ranking.details.items()}
    return Ranking(ranking.slots[order], scores[order], details)


def _gauges_of(view: View, query: Query) -> np.ndarray | None:
    if GAUGES.name in query.arrays or query.slot is None:
        return query.arrays.get(GAUGES.name)
    stored, found = view.records(GAUGES, np.array([query.slot]))
    return stored[0] if found[0] else None


def _costs(
    view: View, query: Query, ours: np.ndarray | None, slots: NDArray[np.int64]
) -> tuple[np.ndarray, NDArray[np.bool_]]:
    """How ill each shape's measurements fit the query's, and whether they fit as they are."""
    gaps = np.abs(np.log(view.table.sizes[slots] / (query.size or 1)))
    rescaling = _RESCALING_COST + _SIZE_COST * np.log1p(np.minimum(gaps, _OTHER_SIZE) / _SAME_SIZE)
    rescaling += _FAR_SIZE_COST * np.log(np.maximum(gaps / _OTHER_SIZE, 1))
    real, scaled = np.full(len(slots), np.inf), np.full(len(slots), _UNMEASURED)
    theirs, found = view.records(GAUGES, slots)
    if ours is not None:
        theirs = theirs[found]
        real[found] = mismatch(ours, theirs)
        theirs *= (spreads(ours) / spreads(theirs))[:, None]
        theirs[:, _IGNORED] = ours[_IGNORED]
        scaled[found] = mismatch(ours, theirs)
    # Rounding must not outweigh the order of sizes among rescaled copies.
    return np.minimum(real, scaled.round(1) + rescaling), real < _FITTING


def _recall_by_size(
    view: View, query: Query, ours: np.ndarray, ranking: Ranking, count: int
) -> tuple[Ranking, int]:
    """The ranking, led by the close variants of the query's own size that its `count` lack."""
    sizes, size = view.table.sizes, query.size or 1
    is_near = (sizes > size * (1 - _SIZE_WINDOW)) & (sizes < size * (1 + _SIZE_WINDOW))
    is_near &= view.selection.mask
    is_near[ranking.slots[: len(ranking.details["similarity"])]] = False
    if query.slot is not None:
        is_near[query.slot] = False
    slots = np.flatnonzero(is_near)
    theirs, found = view.records(GAUGES, slots)
    slots, costs = slots[found], mismatch(ours, theirs)[found]
    costs[np.isin(slots, query.same_file)] = -1
    if len(slots) > _RECALLED:
        may_lead = costs <= np.partition(costs, _RECALLED)[_RECALLED]
        slots, costs = slots[may_lead], costs[may_lead]
    slots = slots[view.table.order(slots, costs)[:_RECALLED]]
    signatures = query.arrays[SIGNATURE.name], view.records(SIGNATURE, slots)[0]
    compared = terms(*(kernel_input(each, np.int8) for each in signatures))
    matches = Matches(*blend_terms(compared))
    is_close = matches.similarity >= VARIANT_SIMILARITY
    handedness = np.clip(compared[REFLECTED] - compared[TURNED], 0, _HANDEDNESS[-1])
    scores = COPY_BONUS + matches.similarity - handedness
    is_kept = ~np.isin(ranking.slots, slots[is_close])
    details = {
        name: np.concatenate([getattr(matches, name)[is_close], column])
        for name, column in ranking.details.items()
    }
    return replace(
        ranking,
        slots=np.concatenate([slots[is_close], ranking.slots[is_kept]]),
        scores=np.concatenate([scores[is_close], ranking.scores[is_kept]]),
        details=details,
    ), count + int(is_close.sum())
