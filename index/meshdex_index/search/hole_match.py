"""`match="holes"`: the shapes that have the query's holes in the same places.

The index bounds how many holes each footprint can match. The most promising are laid on the query
first, until no bound can beat the hits so far. So the answer is that of trying every shape.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.replica.footprints import FootprintIndex
from meshdex_index.replica.index_spec import IndexSpec, Metric
from meshdex_index.replica.view import View
from meshdex_index.search.method import Method, OutdatedQueryError, Query, Ranking
from meshdex_index.values import MatchedHole, SearchOptions
from meshdex_shapes.descriptors.describe import describe_model
from meshdex_shapes.descriptors.features import DESCRIPTOR as FEATURES
from meshdex_shapes.errors import InputError
from meshdex_shapes.features.records import RECORD, Records
from meshdex_shapes.footprints import matching
from meshdex_shapes.footprints.matching import TRIAL
from meshdex_shapes.footprints.pair_keys import Wanted, wanted_by
from meshdex_shapes.footprints.screws import Span, fitting_diameters
from meshdex_shapes.footprints.sites import Footprints, Indices, Sites, footprints_of
from meshdex_shapes.footprints.templates import Template, template_of
from meshdex_shapes.footprints.typed import read_holes

INDEX = IndexSpec("footprints", FEATURES, Metric.SHARED_HOLES)

MAX_SITES = 500  # of a query, in one direction
MAX_STEPS = 500_000_000  # some seconds. Only one large grid on another of its pitch comes near it.
_FIRST_BATCH = 64
_STRIDE = 16  # a large bound falls by this share of itself at once, and not by one
_CONVINCING = 4  # fewer holes may coincide by chance
_TO_PICK = "pick those that matter, with holes= or --holes"


@dataclass(frozen=True, eq=False)
class TypedQuery(Query):
    """`fits` has the diameters that each hole stands for."""

    fits: Sequence[Span] = ()


class _Matches(NamedTuple):
    """For each match: its score, the number of its template, and its trial."""

    scores: np.ndarray
    templates: Indices
    trials: np.ndarray


def typed_query(text: str) -> Query:
    holes = read_holes(text)
    records = np.zeros(len(holes), RECORD)
    records["position"] = [(hole.place.real, hole.place.imag, 0) for hole in holes]
    records["axis"], records["diameter"] = (0, 0, 1), [hole.diameter for hole in holes]
    return TypedQuery({FEATURES.name: records}, fits=[hole.fits for hole in holes])


class HoleMethod(Method):
    def describe(
        self, question: Any, collection: CollectionRecord, run: Callable[..., Any]
    ) -> Query:
        described = run(describe_model, question, [FEATURES], collection.renderer, "")
        return Query(described.arrays, described.size)

    def stored_query(self, view: View, slot: int) -> Query:
        for _, (stored,) in view.fetch(FEATURES, np.array([slot])):
            records = np.frombuffer(stored, RECORD)
            return Query({FEATURES.name: records}, float(view.table.sizes[slot]), slot)
        raise OutdatedQueryError

    def warm_up(self, view: View, slot: int) -> None:
        self.rank(view, typed_query("NEMA 17"), 1, SearchOptions())  # the shape may have no holes

    def rank(self, view: View, query: Query, count: int, options: SearchOptions) -> Ranking:
        if options.size_within is not None:
            if query.size is None:
                raise InputError("typed holes have no size: filter on shape.length instead")
            view = view.of_size(query.size, options.size_within)
        assert isinstance(view.index, FootprintIndex)
        asked = _footprints(query, options.holes)
        templates, total = _templates(asked), int(asked.totals[0])
        most = len(templates[0].sites)
        search = _Search(view.index, view.selection.mask, query, count, total)
        search.floor = max(2, math.ceil(options.min_similarity * most - 1e-9))
        for number, template in enumerate(templates):
            search.look_for(template, number)

        best, stored = search.best, view.index.footprints
        order = view.table.order(stored.shapes[best.trials["row"]], -best.scores)[:count]
        best = _Matches(*(column.take(order) for column in best))
        is_shape = not (options.holes or isinstance(query, TypedQuery))
        details = _details(best, templates, stored, total, is_shape)
        details["similarity"] = best.trials["count"] / most
        return Ranking(stored.shapes[best.trials["row"]], best.scores, details)


def _footprints(query: Query, picked: Sequence[int]) -> Footprints:
    """Those of the picked holes, or of all. Each site stands for the diameters that fit it."""
    records: Records = query.arrays[FEATURES.name]
    count = int(np.count_nonzero(~records["is_shaft"]))
    if absent := [number for number in picked if not 0 <= number < count]:
        raise InputError(f"the query has no hole {absent[0]}: it has {count}, numbered from 0")
    numbers = np.unique(picked) if picked else np.arange(count)
    found = footprints_of(records[numbers], np.zeros_like(numbers), numbers)
    if not len(found.sites):
        raise InputError(
            "matching needs two holes side by side, with parallel axes, and the query has "
            f"{'no two such' if count else 'no holes'}. To find one size, filter on shape.hole"
        )
    if isinstance(query, TypedQuery):
        fits = [query.fits[hole] for hole in found.sites["hole"]]
    else:
        fits = list(map(fitting_diameters, found.sites["least"].tolist()))
    found.sites["least"], found.sites["most"] = np.array(fits).T
    return found


def _templates(asked: Footprints) -> list[Template]:
    """The largest first."""
    footprints = np.split(asked.sites, asked.starts[1:-1])
    if (most := max(map(len, footprints))) > MAX_SITES:
        raise InputError(f"the query has {most:,} parallel holes, over {MAX_SITES:,}: {_TO_PICK}")
    templates = map(template_of, footprints, asked.axes)
    return sorted(templates, key=lambda template: -len(template.sites))


class _Search:
    """Branch and bound. `best` has one match for each shape that reaches the score `floor`.

    A score is the count of holes matched, and a fraction for having as many as the query in all.
    """

    def __init__(
        self, index: FootprintIndex, allowed: np.ndarray, query: Query, count: int, total: int
    ) -> None:
        self._index, self._allowed, self._query = index, allowed, query
        self._count, self._total, self._steps = count, total, MAX_STEPS
        self.floor = 0.0
        self.best = _Matches(np.zeros(0), np.zeros(0, np.int64), np.zeros(0, TRIAL))

    def look_for(self, template: Template, number: int) -> None:
        """Try the footprints by their bounds, the highest first. Each failure lowers one."""
        most, stored = len(template.sites), self._index.footprints
        if most < int(self.floor):
            return
        wanted = wanted_by(template)
        bounds = np.minimum(self._index.bounds(wanted), most)
        while (bound := int(bounds.max(initial=0))) >= int(self.floor):
            rows = np.flatnonzero(bounds == bound)
            bounds[rows] = 0
            rows = rows[self._allowed[stored.shapes[rows]]]
            fractions = 1 / (2 + np.abs(stored.totals[rows] - self._total))
            for batch in self._batches(bound + fractions):
                trials = np.zeros(len(batch), TRIAL)
                trials["row"], trials["bound"] = rows[batch], bound
                trials["needed"] = max(int(self.floor), bound - bound // _STRIDE)
                self._run(template, wanted, trials)
                failed, kept = trials["count"] == 0, trials["count"].nonzero()[0]
                bounds[rows[batch]] = trials["bound"] * failed
                scores = trials["count"][kept] + fractions[batch[kept]]
                self._keep(_Matches(scores, np.full(len(kept), number), trials.take(kept)))

    def _run(self, template: Template, wanted: Wanted, trials: np.ndarray) -> None:
        self._query.check_wanted()
        stored = self._index.footprints, self._index.keys
        self._steps = matching.run_trials(template, wanted, *stored, trials, self._steps)
        if self._steps < 0:
            raise InputError(f"the query's holes can be laid in too many ways: {_TO_PICK}")

    def _batches(self, hopes: np.ndarray) -> Iterator[Indices]:
        """Ever more places of the highest hopes, for as long as some reach the rising floor."""
        left, size = np.flatnonzero(hopes >= self.floor), _FIRST_BATCH
        while len(left) > size:
            least = np.partition(ahead := hopes[left], -size)[-size]
            yield left[ahead >= least]
            left, size = left[(ahead < least) & (ahead >= self.floor)], 4 * size
        if len(left):
            yield left

    def _keep(self, new: _Matches) -> None:
        if not len(new.scores):
            return
        found = _Matches(*map(np.concatenate, zip(self.best, new, strict=True)))
        order = np.lexsort((found.templates, -found.scores))
        slots = self._index.footprints.shapes[found.trials["row"][order]]
        first_of_each = np.sort(np.unique(slots, return_index=True)[1])
        order = order[first_of_each[slots[first_of_each] != self._query.slot]]
        if len(order) >= self._count:
            self.floor = float(found.scores[order[self._count - 1]])
        order = order[found.scores[order] >= self.floor]
        self.best = _Matches(*(column.take(order) for column in found))


def _details(
    best: _Matches, templates: Sequence[Template], stored: Footprints, total: int, is_shape: bool
) -> dict[str, np.ndarray]:
    """Each hit's `holes`, `transform` and `found`."""
    holes, transforms, found = (np.empty(len(best.scores), object) for _ in range(3))
    for place, (_, number, trial) in enumerate(zip(*best, strict=True)):
        template, row = templates[number], trial["row"]
        partners, transform = matching.pair_off(template, stored, trial)
        own, other = (
            template.sites.compress(partners >= 0),
            stored.sites.take(partners[partners >= 0]),
        )
        matched = zip(
            own["hole"].tolist(), other["hole"].tolist(), other["least"].tolist(), strict=True
        )
        holes[place] = tuple(MatchedHole(*each) for each in sorted(matched))
        transforms[place] = tuple(transform.ravel().tolist())
        sites = stored.sites[stored.starts[row] : stored.starts[row + 1]]
        found[place] = len(own) == total or (
            is_shape
            and len(own) >= _CONVINCING
            and (_is_full_set(own, template.sites) or _is_full_set(other, sites))
        )
    return {"holes": holes, "transform": transforms, "found": found}


def _is_full_set(matched: Sites, footprint: Sites) -> bool:
    """Whether no site is left over that has the size of a matched one."""
    sizes = {f"{size:.3g}" for size in matched["least"].tolist()}
    return len(matched) == sum(f"{size:.3g}" in sizes for size in footprint["least"].tolist())


HOLES = HoleMethod("holes", INDEX, FEATURES)
