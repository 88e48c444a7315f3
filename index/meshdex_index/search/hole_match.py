"""`match="holes"`: the shapes that have the query's holes in the same places."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.replica.footprints import FootprintIndex
from meshdex_index.replica.index_spec import IndexSpec, Metric
from meshdex_index.replica.view import View
from meshdex_index.search.hole_trials import TO_PICK, BranchAndBound, Matches
from meshdex_index.search.method import Method, OutdatedQueryError, Query, Ranking
from meshdex_index.values import MatchedHole, SearchOptions
from meshdex_shapes.descriptors.describe import describe_model
from meshdex_shapes.descriptors.features import DESCRIPTOR as FEATURES
from meshdex_shapes.errors import InputError
from meshdex_shapes.features.records import RECORD, Records
from meshdex_shapes.footprints import matching
from meshdex_shapes.footprints.screws import Span, fitting_diameters
from meshdex_shapes.footprints.sites import Footprints, Sites, footprints_of
from meshdex_shapes.footprints.templates import Template, template_of
from meshdex_shapes.footprints.typed import read_holes

INDEX = IndexSpec("footprints", FEATURES, Metric.SHARED_HOLES)

MAX_SITES = 500  # of a query, in one direction
_CONVINCING = 4  # fewer holes may coincide by chance


@dataclass(frozen=True, eq=False)
class TypedQuery(Query):
    """`fits` has the diameters that each hole stands for."""

    fits: Sequence[Span] = ()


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
        search = BranchAndBound(view.index, view.selection.mask, query, count, total)
        search.floor = max(2, math.ceil(options.min_similarity * most - 1e-9))
        search.look_for(templates)

        best, stored = search.best, view.index.footprints
        order = view.table.order(stored.shapes[best.trials["row"]], -best.scores)[:count]
        best = Matches(*(column.take(order) for column in best))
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
        raise InputError(f"the query has {most:,} parallel holes, over {MAX_SITES:,}: {TO_PICK}")
    templates = map(template_of, footprints, asked.axes, strict=True)
    return sorted(templates, key=lambda template: -len(template.sites))


def _details(
    best: Matches, templates: Sequence[Template], stored: Footprints, total: int, is_shape: bool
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
