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
from meshdex_shapes.partial import embedding, shortlist
from meshdex_shapes.partial.candidate import Placement
from meshdex_shapes.partial.describing import describe_query
from meshdex_shapes.partial.query import PartialQuery
from meshdex_shapes.partial.search import StoredShapes, search
from meshdex_shapes.partial.surfels import Surfels, unpack
from meshdex_shapes.partial.tuning import TUNING

INDEX = IndexSpec("pairs", PAIRS, Metric.L2_OF_BYTES, embedding.index_vectors, mapped=(PAIRS,))


@dataclass(frozen=True, eq=False)
class SurfaceQuery(Query):
    """The whole query's surfels, and then those of any bodies that are searched on their own."""

    surfaces: Sequence[Surfels] = field(default_factory=list)


class PartialMethod(Method):
    """With `is_outer`, hits lie on the query. Otherwise the query lies on them."""

    def __init__(self, name: str, is_outer: bool, trials: int = TUNING.trials) -> None:
        super().__init__(name, INDEX, PAIRS, SURFELS)
        self.is_outer, self._trials = is_outer, trials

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
            asked = PartialQuery(
                surfels, self.is_outer, within, surfels.real_area / whole.real_area
            )
            slots, shapes = shortlisted(view, asked, options.exact, query.slot)
            effort = (count, self._trials) if surfels is whole else (2, TUNING.body_trials)
            for row, found in search(asked, shapes, *effort).items():
                if (slot := int(slots[row])) not in best or found.score > best[slot].score:
                    best[slot] = found
        return ranking_of(
            view, {s: p for s, p in best.items() if p.coverage >= options.min_similarity}
        )


def shortlisted(
    view: View, query: PartialQuery, exact: bool, left_out: int | None
) -> tuple[NDArray[np.int64], StoredShapes]:
    """The shapes that are worth scoring, and the slot of each."""
    slots = view.selection.slots
    if view.selection.count > TUNING.all_scored:
        vectors = shortlist.index_vectors(query)
        near = [view.nearest(each, TUNING.index_neighbours, exact)[0] for each in vectors]
        slots = np.unique(np.concatenate(near))
    slots = slots[slots != left_out]
    packed, found = view.records(PAIRS, slots)
    slots = slots[found]

    def load(rows: list[int]) -> dict[int, Surfels]:
        """Straight from the catalog, since surfels are large, and a search reads few."""
        row_of = {int(slots[row]): row for row in rows}
        return {
            row_of[slot]: unpack(each)
            for run, stored in view.fetch(SURFELS, slots[rows])
            for slot, each in zip(run.tolist(), stored, strict=True)
        }

    return slots, StoredShapes(packed[found], view.table.sizes[slots], load)


def ranking_of(view: View, placements: dict[int, Placement]) -> Ranking:
    slots, each = np.array(list(placements), np.int64), placements.values()
    scores, coverages = np.array([(p.score, p.coverage) for p in each]).reshape(-1, 2).T
    details = {
        "similarity": coverages,
        "coverage": coverages,
        "found": np.array([p.found for p in each], np.bool_),
        "plain": np.array([p.plain for p in each], np.bool_),
        "size_ratio": np.array([scale_of(p.transform) for p in each]),
        "mirrored": np.array([np.linalg.det(p.transform) < 0 for p in each], np.bool_),
        "transform": np.fromiter((tuple(p.transform.ravel().tolist()) for p in each), object),
    }
    return Ranking(slots, scores, details).take(view.table.order(slots, -scores))


PARTIAL_METHODS = {
    "part": PartialMethod("part", False),
    "contents": PartialMethod("contents", True),
}
