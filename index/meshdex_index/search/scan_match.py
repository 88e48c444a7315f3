"""`match="part"` and `match="contents"` for a point cloud: one thing, or all that stand in it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.replica.view import View
from meshdex_index.search.method import Query, Ranking
from meshdex_index.search.partial_match import PartialMethod, shortlisted
from meshdex_index.values import SearchOptions
from meshdex_shapes.kernels.vec3 import scale_of
from meshdex_shapes.partial.query import PartialQuery
from meshdex_shapes.partial.search import StoredShapes
from meshdex_shapes.scans.scan import Scan, read_scan
from meshdex_shapes.scans.search import Library, search_box, search_scene


@dataclass(frozen=True, eq=False, kw_only=True)
class ScanQuery(Query):
    scan: Scan


class ScanMethod(PartialMethod):
    def describe(
        self, question: Any, collection: CollectionRecord, run: Callable[..., Any]
    ) -> Query:
        return ScanQuery({}, scan=run(read_scan, question, self.is_outer))

    def rank(self, view: View, query: Query, count: int, options: SearchOptions) -> Ranking:
        assert isinstance(query, ScanQuery)

        def shortlist(asked: PartialQuery) -> tuple[NDArray[np.int64], StoredShapes]:
            return shortlisted(view, asked, options.exact, query.slot)

        within = np.inf if options.size_within is None else options.size_within
        scan = query.scan
        library = Library(shortlist, len(view.table.slot_of), within, query.check_wanted)
        found = search_scene(scan, library) if scan.is_scene else search_box(scan, library, count)
        kept = [each for each in found if each.coverage >= options.min_similarity]
        slots = np.array([each.key for each in kept], np.int64)
        details = {
            "similarity": np.array([each.coverage for each in kept]),
            "coverage": np.array([each.coverage for each in kept]),
            "found": np.array([each.found for each in kept], np.bool_),
            "plain": np.array([each.plain for each in kept], np.bool_),
            "size_ratio": np.array([scale_of(each.transform) for each in kept]),
            "mirrored": np.zeros(len(kept), np.bool_),
            "transform": np.fromiter((tuple(e.transform.ravel().tolist()) for e in kept), object),
        }
        scores = np.array([each.score for each in kept])
        return Ranking(slots, scores, details).take(view.table.order(slots, -scores))


SCAN_METHODS = {"part": ScanMethod("part", False), "contents": ScanMethod("contents", True)}
