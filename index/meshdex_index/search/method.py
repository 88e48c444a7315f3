"""What every search method does: describe the query, shortlist, rerank, and take feedback."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.replica.index_spec import IndexSpec
from meshdex_index.replica.view import View
from meshdex_index.values import SearchOptions
from meshdex_shapes.deep import why_no_deep
from meshdex_shapes.descriptors.describe import describe_model
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.descriptors.gauges import DESCRIPTOR as GAUGES
from meshdex_shapes.errors import ConflictError, InputError

_NO_SLOTS = np.zeros(0, np.int64)


class OutdatedQueryError(Exception):
    """The stored shape lacks a current descriptor, so it must be described from its file."""


@dataclass(frozen=True, eq=False)
class Query:
    """A question in the form that a method ranks by.

    Attributes:
        arrays: By name: a mesh's descriptors, or whatever else the method made of the question.
        size: The real size, where the question has one.
        slot: Set for a stored shape. It is left out of the hits, as the marked ones are.
        same_file: The slots that hold the very file that was asked with.
        check_wanted: Raises once nobody waits for the answer. Long loops call it.
    """

    arrays: Mapping[str, np.ndarray]
    size: float | None = None
    slot: int | None = None
    good: NDArray[np.int64] = field(default_factory=_NO_SLOTS.copy)
    bad: NDArray[np.int64] = field(default_factory=_NO_SLOTS.copy)
    same_file: tuple[int, ...] = ()
    check_wanted: Callable[[], None] = lambda: None


@dataclass(frozen=True, eq=False)
class Ranking:
    """Slots, best first. `details` holds further fields of a `Hit`, for some leading slots."""

    slots: NDArray[np.int64]
    scores: NDArray[np.float64]
    details: Mapping[str, np.ndarray] = field(default_factory=dict)

    def take(self, places: NDArray[np.intp] | slice) -> Ranking:
        details = {name: column[places] for name, column in self.details.items()}
        return Ranking(self.slots[places], self.scores[places], details)


class Method:
    """By default: the nearest shapes in one FAISS index, with no rerank.

    Attributes:
        index: None for a method that scans records instead.
        descriptors: All that it needs of a query that is a shape.
    """

    bad_push = 0.25  # how hard the shapes marked bad push the query's vector away

    def __init__(self, name: str, index: IndexSpec | None, *descriptors: Descriptor) -> None:
        self.name, self.index, self.descriptors = name, index, descriptors

    def is_offered(self, collection: CollectionRecord) -> bool:
        return collection.has_deep or all(d.queue == "ingest" for d in self.descriptors)

    def check_offered(self, collection: CollectionRecord) -> None:
        if not self.is_offered(collection):
            raise InputError(why_no_deep(collection.deep_model))

    def describe(
        self, question: Any, collection: CollectionRecord, run: Callable[..., Any]
    ) -> Query:
        """Turn a model or another question into a Query. `run` calls a function in the sandbox."""
        settings = collection.renderer, collection.deep_model
        described = run(describe_model, question, (*self.descriptors, GAUGES), *settings)
        return Query(described.arrays, described.size)

    def stored_query(self, view: View, slot: int) -> Query:
        arrays = {}
        for descriptor in self.descriptors:
            records, found = view.records(descriptor, np.array([slot]))
            if not found[0]:
                raise OutdatedQueryError
            arrays[descriptor.name] = records[0]
        return Query(arrays, float(view.table.sizes[slot]), slot)

    def warm_up(self, view: View, slot: int) -> None:
        """Search once for a stored shape, so that the kernels are loaded."""
        self.rank(view, self.stored_query(view, slot), 1, SearchOptions())

    def find(self, view: View, query: Query, options: SearchOptions) -> Ranking:
        """The hits of one search, each with all of its details."""
        return self.rank(view, query, options.k, options).take(slice(options.k))

    def rank(self, view: View, query: Query, count: int, options: SearchOptions) -> Ranking:
        """At least the best `count` shapes of the view, if it has as many."""
        wanted = max(count, self.rerank_size(options))
        left_out = [
            *query.good.tolist(),
            *query.bad.tolist(),
            -1 if query.slot is None else query.slot,
        ]
        slots, distances = self.shortlist(view, query, wanted + len(left_out), options)
        kept = slots != left_out[0] if len(left_out) == 1 else ~np.isin(slots, left_out)
        slots, distances = slots[kept], distances[kept]
        order = view.table.order(slots, distances)[:wanted]
        return self.rerank(
            view, query, Ranking(slots[order], -distances[order].astype(float)), options
        )

    def shortlist(
        self, view: View, query: Query, count: int, options: SearchOptions
    ) -> tuple[NDArray[np.int64], np.ndarray]:
        """The slots and distances of the `count` nearest shapes, with all that tie for last."""
        return view.nearest(self.search_vector(view, query), count, options.exact)

    def search_vector(self, view: View, query: Query) -> np.ndarray:
        """The query's vector in the index, after feedback."""
        assert self.index
        descriptor, vectors = self.index.descriptor, self.index.vectors
        vector = vectors(query.arrays[descriptor.name][None])[0]
        if not len(query.good) and not len(query.bad):
            return vector
        good, bad = (vectors(marked_records(view, descriptor, s)) for s in (query.good, query.bad))
        return self.take_feedback(vector, good, bad)

    def take_feedback(self, vector: np.ndarray, good: np.ndarray, bad: np.ndarray) -> np.ndarray:
        """Rocchio's rule: move a (d,) vector towards (g, d) and away from (b, d)."""
        centre = np.vstack([vector, good]).mean(axis=0)
        return centre + self.bad_push * (centre - bad.mean(axis=0)) if len(bad) else centre

    def rerank_size(self, options: SearchOptions) -> int:
        """How many of the shortlist `rerank` wants to see."""
        return 0

    def rerank(
        self, view: View, query: Query, shortlist: Ranking, options: SearchOptions
    ) -> Ranking:
        return shortlist


def marked_records(view: View, descriptor: Descriptor, slots: NDArray[np.int64]) -> np.ndarray:
    """The (n, length) descriptors of shapes that the user has marked, which must all have one."""
    if not len(slots):
        return np.zeros((0, descriptor.length), descriptor.dtype)
    records, found = view.records(descriptor, slots)
    if not found.all():
        shape_id = view.table.ids[slots[~found][0]]
        raise ConflictError(
            f"{shape_id} has no current descriptor for this method: run `meshdex reindex`"
        )
    return records


def with_tail(head: Ranking, shortlist: Ranking, start: int) -> Ranking:
    """Append the shortlist's entries from `start` on to a reranked `head`, with lower scores."""
    if len(shortlist.slots) <= start:
        return head
    distances = -shortlist.scores[start:]
    scores = head.scores.min(initial=0.0) - 1e-3 - distances / (distances[0] or 1.0)
    return Ranking(
        np.r_[head.slots, shortlist.slots[start:]], np.r_[head.scores, scores], head.details
    )
