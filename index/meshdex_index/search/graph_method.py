"""`best` and `deep`: a shortlist of byte vectors, reranked on a graph of the candidates."""

import math
from collections.abc import Sequence

import numpy as np

from meshdex_index.replica.index_spec import IndexSpec, Metric
from meshdex_index.replica.view import View
from meshdex_index.search import graph_rerank
from meshdex_index.search.copies_first import put_copies_first
from meshdex_index.search.method import Query, Ranking, marked_records, with_tail
from meshdex_index.search.whole_shape import SIGNATURE, WholeShapeMethod
from meshdex_index.values import SearchOptions
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.descriptors.gauges import DESCRIPTOR as GAUGES
from meshdex_shapes.descriptors.shortlist import quantise


class GraphMethod(WholeShapeMethod):
    """Finds `size` candidates by `shortlist`, and reranks them by signature and by `learned`.

    A shape's copies, however they are meshed, are taken to lie within `copy_reach` of its vector.
    """

    is_approximate = True
    bad_push = 0.15 / 0.85

    def __init__(
        self,
        name: str,
        shortlist: Descriptor,
        size: int,
        *learned: Descriptor,
        copy_reach: float = math.inf,
    ) -> None:
        self._records, self._size, self._copy_reach = (SIGNATURE, *learned), size, copy_reach
        needed = shortlist, *self._records
        index = IndexSpec(name, shortlist, Metric.L2_OF_BYTES, mapped=(*needed, GAUGES))
        super().__init__(name, index, *needed)

    def take_feedback(self, vector: np.ndarray, good: np.ndarray, bad: np.ndarray) -> np.ndarray:
        return quantise(super().take_feedback(vector, good, bad))

    def rerank_size(self, options: SearchOptions) -> int:
        return self._size

    def rerank(
        self, view: View, query: Query, shortlist: Ranking, options: SearchOptions
    ) -> Ranking:
        head = shortlist.slots[: self._size]
        records, founds = zip(*(view.records(each, head) for each in self._records), strict=True)
        candidates, found = _side_by_side(records), np.logical_and.reduce(founds)
        if not found.all():  # removed since this search began
            head, candidates = head[found], candidates[found]
        good, bad = (
            _side_by_side([marked_records(view, each, marked) for each in self._records])
            for marked in (query.good, query.bad)
        )
        own = _side_by_side([query.arrays[each.name] for each in self._records])
        result = graph_rerank.rerank(own, candidates, good, bad)
        details = {"similarity": result.similarity, "mirrored": result.mirrored}
        reranked = Ranking(head, result.score.astype(float), details)
        by_distance = Ranking(shortlist.slots, -np.sqrt(-shortlist.scores))
        ordered = reranked.take(view.table.order(head, -result.score))
        ranking = with_tail(ordered, by_distance, self._size)
        if len(good) or len(bad):
            return ranking
        has_every_copy = bool((-by_distance.scores[: self._size] > self._copy_reach).any())
        return put_copies_first(view, query, ranking, has_every_copy)


def _side_by_side(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
