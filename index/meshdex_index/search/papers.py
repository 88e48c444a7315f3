"""The papers' methods: exact scans, into which `rerank=True` blends the octree."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from meshdex_index.replica.index_spec import IndexSpec, Metric
from meshdex_index.replica.view import View
from meshdex_index.search.method import Query, Ranking, with_tail
from meshdex_index.search.whole_shape import SIGNATURE, WholeShapeMethod
from meshdex_index.values import SearchOptions
from meshdex_shapes.descriptors import octree
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.errors import InputError
from meshdex_shapes.signature.matching import octree_similarity

_BLENDED = 100
_OCTREES_AT_ONCE = 4096


def _as_reals(stored: np.ndarray) -> np.ndarray:
    return stored.astype(np.float32)


class _OctreeBlend(WholeShapeMethod):
    def rerank_size(self, options: SearchOptions) -> int:
        return _BLENDED if options.rerank else 0

    def rerank(
        self, view: View, query: Query, shortlist: Ranking, options: SearchOptions
    ) -> Ranking:
        """Order the first candidates by distance plus octree similarity, each scaled to σ = 1."""
        head = shortlist.take(slice(self.rerank_size(options)))
        if not len(head.slots):
            return shortlist
        signatures, _ = view.records(SIGNATURE, head.slots)
        terms = (head.scores, octree_similarity(query.arrays[SIGNATURE.name], signatures))
        scores = np.sum([(term - term.max()) / (term.std() or 1.0) for term in terms], axis=0)
        order = view.table.order(head.slots, -scores)
        return with_tail(Ranking(head.slots, scores).take(order), shortlist, len(order))


class VectorMethod(_OctreeBlend):
    def __init__(
        self,
        name: str,
        descriptor: Descriptor,
        metric: Metric,
        vectors: Callable[[np.ndarray], np.ndarray] = _as_reals,
    ) -> None:
        super().__init__(name, IndexSpec(name, descriptor, metric, vectors), descriptor, SIGNATURE)
        self._is_squared = metric is Metric.L2

    def shortlist(
        self, view: View, query: Query, count: int, options: SearchOptions
    ) -> tuple[NDArray[np.int64], np.ndarray]:
        slots, distances = view.nearest(self.search_vector(view, query), count, exact=True)
        return slots, np.sqrt(distances, dtype=float) if self._is_squared else distances


class OctreeMethod(_OctreeBlend):
    """Octree similarity is no FAISS metric, so this scans the records from coarse to fine."""

    def __init__(self) -> None:
        super().__init__("octree", None, octree.DESCRIPTOR, SIGNATURE)

    def shortlist(
        self, view: View, query: Query, count: int, options: SearchOptions
    ) -> tuple[NDArray[np.int64], np.ndarray]:
        if len(query.good) or len(query.bad):
            raise InputError("the octree method has no vector for feedback to move: use another")
        own, selected = query.arrays[octree.DESCRIPTOR.name], view.selection.slots
        slots, similarities = [selected[:0]], [np.zeros(0, np.float32)]
        for start in range(0, len(selected), _OCTREES_AT_ONCE):
            query.check_wanted()
            run = selected[start : start + _OCTREES_AT_ONCE]
            stored, found = view.records(octree.DESCRIPTOR, run)
            rows, similarity = octree.nearest(own, stored, min(count, len(run)), found)
            slots.append(run[rows])
            similarities.append(similarity)
        return np.concatenate(slots), -np.concatenate(similarities)
