"""Search by words, by a picture and by a sketch, against the views that `deep` keeps."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.replica.index_spec import IndexSpec, Metric
from meshdex_index.replica.view import View
from meshdex_index.search import look_scores
from meshdex_index.search.method import Method, Query, Ranking, marked_records, with_tail
from meshdex_index.values import SearchOptions
from meshdex_shapes.deep import outlines
from meshdex_shapes.deep.queries import describe_picture, describe_words
from meshdex_shapes.deep.whitening import as_bytes
from meshdex_shapes.descriptors.deep import DEEP, LARGE_VIEWS, POINTS, VIEWS
from meshdex_shapes.descriptors.signature import DESCRIPTOR as SIGNATURE
from meshdex_shapes.errors import ConflictError, InputError

SHORTLIST_SIZE = 256
OUTLINES_CHECKED = 32
_SAMPLE_SIZE = 128  # shapes that stand for the collection

_OPTIONS = ("k", "method", "exact", "where", "good", "bad", "collections", "box")
_INDEX = IndexSpec("looks", DEEP, Metric.L2_OF_BYTES, mapped=(DEEP, VIEWS, LARGE_VIEWS, SIGNATURE))


class LookMethod(Method):
    """The shortlist goes by the mean of each shape's views, and the rerank by the single ones."""

    def __init__(self, name: str, describe: Callable[[Any, str], dict[str, np.ndarray]]) -> None:
        super().__init__(name, _INDEX, DEEP)
        self._describe = describe

    def check_options(self, options: SearchOptions) -> None:
        """Refuse what only a query that is a shape can use."""
        unusable = [
            each.name
            for each in fields(SearchOptions)
            if each.name not in _OPTIONS and getattr(options, each.name) != each.default
        ]
        if options.box and self is WORDS:
            raise InputError("a box needs a picture as the query")
        if options.method.lower() not in ("", "best", "deep"):
            unusable.append(f"the method {options.method[:100]}")
        if unusable:
            raise InputError(f"{unusable[0]} needs a shape as the query, and not {self.name}")

    def describe(
        self, question: Any, collection: CollectionRecord, run: Callable[..., Any]
    ) -> Query:
        arrays = run(self._describe, question, collection.deep_model)
        return Query({**arrays, DEEP.name: as_bytes(arrays.get("probe", arrays.get("view")))})

    def find(self, view: View, query: Query, options: SearchOptions) -> Ranking:
        """Each hit also says how many shapes are left out, since the network has not seen them."""
        waiting = len(view.table) - np.count_nonzero(_is_seen(view))
        if waiting and not view.selection.count:  # there would be no hit to say so
            raise ConflictError(
                "there is nothing to search yet. Shapes that the network has not seen: "
                f"{waiting:,}. Wait for its job, or reindex the collection if none is running"
            )
        found = super().find(view, query, options)
        return replace(
            found, details={**found.details, "waiting": np.full(len(found.slots), waiting)}
        )

    def take_feedback(self, vector: np.ndarray, good: np.ndarray, bad: np.ndarray) -> np.ndarray:
        return as_bytes(super().take_feedback(vector, good, bad))

    def rerank_size(self, options: SearchOptions) -> int:
        return SHORTLIST_SIZE

    def rerank(
        self, view: View, query: Query, shortlist: Ranking, options: SearchOptions
    ) -> Ranking:
        head = shortlist.slots[:SHORTLIST_SIZE]
        views, found = view.records(VIEWS, head)
        head, views = head[found], views[found]  # some may be removed since this search began
        if not len(head):
            return Ranking(head, np.zeros(0))
        details = {}
        if "view" in query.arrays:
            scores = _picture_scores(view, query, head, views)
        else:
            products = look_scores.products(views, query.arrays["probe"])
            scores = look_scores.kind_scores(products, self._similarities(view, head))
            if "baseline" in query.arrays:
                details["weak"] = _are_weak(view, query, products)
        if len(query.good) or len(query.bad):
            marked = np.r_[query.good, query.bad]
            marked_records(view, DEEP, marked)  # refuses one that the network has not seen
            similarities = self._similarities(view, np.r_[marked, head])
            scores = look_scores.with_feedback(scores, similarities, len(query.good))
        reranked = Ranking(head, scores.astype(float), details)
        by_distance = replace(shortlist, scores=-np.sqrt(-shortlist.scores))
        ranking = with_tail(
            reranked.take(view.table.order(head, -scores)), by_distance, SHORTLIST_SIZE
        )
        tail = (0, len(ranking.slots) - len(head))
        padded = {name: np.pad(c, tail, "edge") for name, c in ranking.details.items()}
        return replace(ranking, details=padded)

    def _similarities(self, view: View, slots: NDArray[np.int64]) -> NDArray[np.float32]:
        return look_scores.similarities(*(view.records(d, slots)[0] for d in (SIGNATURE, DEEP)))


def _is_seen(view: View) -> NDArray[np.bool_]:
    """By slot, whether it holds a shape that the network has seen. Filters play no part."""
    assert view.index is not None
    return view.table.alive & view.index.held(len(view.table.alive))


def _are_weak(view: View, query: Query, products: NDArray[np.float32]) -> NDArray[np.bool_]:
    seen = np.flatnonzero(_is_seen(view))
    sampled = view.records(VIEWS, seen[:: 1 + len(seen) // _SAMPLE_SIZE])[0]
    sample = look_scores.products(sampled, query.arrays["probe"])
    baseline = float(query.arrays["baseline"])
    return look_scores.is_weak(products, sample, baseline, view.selection.count)


def _picture_scores(
    view: View, query: Query, slots: NDArray[np.int64], views: NDArray[np.int8]
) -> NDArray[np.float32]:
    large = view.records(LARGE_VIEWS, slots)[0]  # zeros, for a shape that waits for `reindex`
    views, seen = np.hstack([views, large]), query.arrays["view"]
    if "outline" not in query.arrays:
        return look_scores.photo_scores(views, seen)
    scores = look_scores.picture_scores(views, seen)
    best = view.table.order(slots, -scores)[:OUTLINES_CHECKED]
    misfits = outlines.misfits(query.arrays["outline"], view.records(POINTS, slots[best])[0])
    scores[best] += look_scores.outline_bonus(misfits)
    return scores


WORDS = LookMethod("words", describe_words)
PICTURES = LookMethod("pictures", describe_picture)
