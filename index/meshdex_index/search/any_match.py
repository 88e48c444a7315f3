"""`match="any"`: the stored shapes of which an upload is an altered copy, a part or a holder.

An upload is read as one thing, and then as its separate bodies and as what stands on its base.
Each reading is searched for as a piece, which covers a copy too, in both hands and at any scale.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.replica.view import View
from meshdex_index.search.method import Query, Ranking
from meshdex_index.search.partial_match import PartialMethod, ranking_of, shortlisted
from meshdex_index.values import SearchOptions
from meshdex_shapes.partial.candidate import Placement
from meshdex_shapes.partial.describing import Reading, read_upload
from meshdex_shapes.partial.query import PartialQuery
from meshdex_shapes.partial.search import StoredShapes, search
from meshdex_shapes.partial.surfels import Surfels
from meshdex_shapes.partial.tuning import TUNING

_MIRROR = np.diag([-1.0, 1, 1, 1])

# By whether the match takes up all of the upload, and all of the hit.
_RELATIONS = {
    (True, True): "copy",
    (True, False): "part",
    (False, True): "holder",
    (False, False): "overlap",
}


class _Match(NamedTuple):
    """A stored shape's placement, and the shares of the upload and of the shape that it takes."""

    slot: int
    placement: Placement
    of_upload: float
    of_hit: float


@dataclass(frozen=True, eq=False)
class _Upload(Query):
    reading: Reading | None = None


class AnyMethod(PartialMethod):
    def __init__(self) -> None:
        super().__init__("any", is_outer=False)

    def describe(
        self, question: Any, collection: CollectionRecord, run: Callable[..., Any]
    ) -> Query:
        return _Upload({}, reading=run(read_upload, question))

    def rank(self, view: View, query: Query, count: int, options: SearchOptions) -> Ranking:
        assert isinstance(query, _Upload) and query.reading
        matches = defaultdict(list)
        for match in _Inquiry(view, query, query.reading, options).matches(count):
            if match.placement.coverage >= options.min_similarity:
                matches[match.slot].append(match)
        related = {slot: _relate(each) for slot, each in matches.items()}
        ranking = ranking_of(view, {slot: placement for slot, (placement, _) in related.items()})
        relations = np.array([related[slot][1] for slot in ranking.slots.tolist()], object)
        return replace(ranking, details={**ranking.details, "relation": relations})


class _Inquiry:
    """The searches for one upload."""

    def __init__(self, view: View, query: Query, upload: Reading, options: SearchOptions) -> None:
        self._view, self._query, self._upload, self._options = view, query, upload, options
        self._within = np.inf if options.size_within is None else options.size_within

    def matches(self, count: int) -> list[_Match]:
        matches = list(self._as_piece(self._upload, count, TUNING.upload_trials))
        if sum(each.of_upload for each in matches if each.placement.found) < TUNING.enough:
            matches += self._as_holder()  # of supports, or of things that are welded on
        return matches

    def _as_piece(self, reading: Reading, count: int, trials: float) -> Iterator[_Match]:
        """The nearest fits of the whole upload, and what is found of any smaller reading."""
        share = reading.surfels.real_area / self._upload.surfels.real_area
        asked = PartialQuery(reading.surfels, False, self._within, share, TUNING.upload_tolerance)
        areas = [part.surfels.real_area for part in reading.parts]
        placed = self._place(asked, count, trials / 2 if len(areas) > 1 else trials)
        for slot, placement in placed.items():
            if placement.found or reading is self._upload:
                yield _Match(slot, placement, share, placement.span)
        if not any(each.found for each in placed.values()):
            for part, area in zip(reading.parts, areas, strict=True):
                yield from self._as_piece(part, 1, trials * area / sum(areas))

    def _as_holder(self) -> Iterator[_Match]:
        upload = self._upload.surfels
        asked = PartialQuery(upload, True, self._within, extra=TUNING.upload_tolerance)
        for slot, placement in self._place(asked, 1, TUNING.holder_trials).items():
            if placement.found and placement.coverage > TUNING.promising:  # so not half sunk
                yield _Match(slot, placement, placement.span, 1.0)

    def _place(self, asked: PartialQuery, count: int, trials: float) -> dict[int, Placement]:
        """By slot, the best placement of each shape or of its mirror image."""
        self._query.check_wanted()
        slots, shapes = shortlisted(self._view, asked, self._options.exact, self._query.slot)
        budget = max(int(trials), TUNING.first_round)
        found = search(asked, _in_both_hands(shapes), 2 * count, budget)
        best: dict[int, Placement] = {}
        for row, each in found.items():
            slot, score = int(slots[row // 2]), each.score - row % 2 * TUNING.mirror_cost
            if slot not in best or score > best[slot].score:
                best[slot] = each._replace(score=score)
        return best


def _in_both_hands(shapes: StoredShapes) -> StoredShapes:
    """Each shape and then its mirror image, which has the same pairs of points."""

    def load(rows: list[int]) -> dict[int, Surfels]:
        loaded = shapes.load(sorted({row // 2 for row in rows}))
        kept = (row for row in rows if row // 2 in loaded)
        return {row: _mirrored(loaded[row // 2]) if row % 2 else loaded[row // 2] for row in kept}

    return StoredShapes(shapes.pairs.repeat(2, axis=0), shapes.sizes.repeat(2), load)


def _mirrored(surfels: Surfels) -> Surfels:
    """The frame reflects them back, so a transform onto these is one onto the stored shape."""
    flip = _MIRROR.diagonal()[:3, None].astype(np.float32)
    points, normals = surfels.points * flip, surfels.normals * flip
    return replace(surfels, points=points, normals=normals, frame=surfels.frame @ _MIRROR)


def _relate(matches: list[_Match]) -> tuple[Placement, str]:
    """A shape's best placement, scored by how much of the upload it explains, and its relation."""
    best = max(
        matches, key=lambda each: (each.placement.found, each.of_upload, each.placement.score)
    )
    if not best.placement.found:
        return best.placement, ""
    of_upload = min(sum(each.of_upload for each in matches if each.placement.found), 1)
    relation = _RELATIONS[of_upload >= TUNING.all_of, best.of_hit >= TUNING.all_of]
    return best.placement._replace(score=best.placement.score + of_upload), relation


ANY = AnyMethod()
