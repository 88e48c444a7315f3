"""`match="part"` and `match="contents"`: FAISS finds candidates, and each hit is placed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.replica.index_spec import IndexSpec, Metric
from meshdex_index.replica.view import View
from meshdex_index.search.method import Method, OutdatedQueryError, Query, Ranking
from meshdex_index.values import SearchOptions
from meshdex_shapes.descriptors.pieces import PAIRS, SURFELS
from meshdex_shapes.kernels.vec3 import scale_of
from meshdex_shapes.partial import cascade, embedding, shortlist
from meshdex_shapes.partial.cascade import Placement
from meshdex_shapes.partial.describing import describe_query
from meshdex_shapes.partial.query import Query as Side
from meshdex_shapes.partial.surfels import Surfels, unpack

INDEX = IndexSpec("pairs", PAIRS, Metric.L2_OF_BYTES, embedding.index_vectors, mapped=(PAIRS,))

_NEIGHBOURS = 256  # of each vector that the index is asked about
_ALL_SCORED = 2000  # up to here, scoring every shape costs less than asking
_BODY_ROUNDS = (8,)


@dataclass(frozen=True, eq=False)
class SurfaceQuery(Query):
    """The whole query's surfels, and then those of any bodies that are searched on their own."""

    surfaces: Sequence[Surfels] = field(default_factory=list)


class PartialMethod(Method):
    """With `is_outer`, hits lie on the query. Otherwise the query lies on them."""

    def __init__(self, name: str, is_outer: bool, rounds: Sequence[int] = cascade.ROUNDS) -> None:
        super().__init__(name, INDEX, PAIRS, SURFELS)
        self.is_outer, self._rounds = is_outer, rounds

    def describe(
        self, question: Any, collection: CollectionRecord, run: Callable[..., Any]
    ) -> Query:
        return SurfaceQuery({}, surfaces=run(describe_query, question, self.is_outer))

    def stored_query(self, view: View, slot: int) -> Query:
        raise OutdatedQueryError  # stored surfels are not all spread evenly, as a query's must be

    def rank(self, view: View, query: Query, count: int, options: SearchOptions) -> Ranking:
        assert isinstance(query, SurfaceQuery)
        whole, best = query.surfaces[0], dict[int, Placement]()
        within = np.inf if options.size_within is None else options.size_within
        for surfels in query.surfaces:
            query.check_wanted()
            share = surfels.area * surfels.size**2 / (whole.area * whole.size**2)
            side = Side(surfels, self.is_outer, within, share)
            effort = (count, self._rounds) if surfels is whole else (2, _BODY_ROUNDS)
            for slot, found in place(view, side, query.slot, options.exact, *effort).items():
                if slot not in best or found.score > best[slot].score:
                    best[slot] = found
        return _ranking(
            view, {s: p for s, p in best.items() if p.coverage >= options.min_similarity}
        )


def place(
    view: View, side: Side, own_slot: int | None, exact: bool, count: int, rounds: Sequence[int]
) -> dict[int, Placement]:
    """The best `count` placements among the view's shapes, by slot."""
    slots = _candidates(view, side, exact)
    packed, found = view.records(PAIRS, slots)
    kept = np.flatnonzero(found & (slots != own_slot))
    slots = slots[kept]

    def load(rows: Sequence[int]) -> dict[int, Surfels]:
        row_of = {int(slots[row]): row for row in rows}
        return {row_of[slot]: each for slot, each in stored_surfels(view, slots[rows]).items()}

    trials = shortlist.plan_trials(side, packed[kept], view.table.sizes[slots])
    placements = cascade.place(side, trials, load, count, rounds)
    return {int(slots[each.row]): each for each in placements}


def stored_surfels(view: View, slots: NDArray[np.int64]) -> dict[int, Surfels]:
    """Straight from the catalog: they are large, and a search reads few."""
    return {
        slot: unpack(packed)
        for run, stored in view.fetch(SURFELS, slots)
        for slot, packed in zip(run.tolist(), stored, strict=True)
    }


def _candidates(view: View, side: Side, exact: bool) -> NDArray[np.int64]:
    if view.selection.count <= _ALL_SCORED:
        return view.selection.slots
    near = [view.nearest(each, _NEIGHBOURS, exact)[0] for each in shortlist.index_queries(side)]
    return np.unique(np.concatenate(near))


def _ranking(view: View, placements: dict[int, Placement]) -> Ranking:
    slots, each = np.array(list(placements), np.int64), placements.values()
    scores, coverages = np.array([(p.score, p.coverage) for p in each]).reshape(-1, 2).T
    details = {
        "similarity": coverages,
        "coverage": coverages,
        "size_ratio": np.array([scale_of(p.transform) for p in each]),
        "mirrored": np.zeros(len(slots), np.bool_),
        "transform": np.fromiter((tuple(p.transform.ravel().tolist()) for p in each), object),
    }
    return Ranking(slots, scores, details).take(view.table.order(slots, -scores))


PARTIAL_METHODS = {
    "part": PartialMethod("part", False),
    "contents": PartialMethod("contents", True),
}
