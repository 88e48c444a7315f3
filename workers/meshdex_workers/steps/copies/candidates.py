"""Picks the shapes that could be copies of one, without reading any file."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from meshdex_index.search.methods import BEST
from meshdex_index.search.whole_shape import SIGNATURE
from meshdex_shapes.comparison.bounds import GaugeIndex, mismatch, spreads
from meshdex_shapes.comparison.result import RESCALED
from meshdex_shapes.signature.matching import VARIANT_SIMILARITY, match
from meshdex_shapes.units import UNIT_FACTORS
from meshdex_workers.steps.copies.contents import Content

# Gauges agree by chance between unlike shapes. Two meshings of one are far more similar than this.
_LEAST_SIMILARITY = 0.75
_FIRST_REACH, _MAX_REACH = 32, 2048  # neighbours among which near variants are looked for
_NEAR_SIZE = 0.2

Candidate = tuple[Content, float]  # with the factor that takes it to the leader's units


class Pool:
    """The contents that have not joined a group yet: of `others`, or else of the leaders."""

    def __init__(
        self, leaders: Sequence[Content], others: Sequence[Content] | None, wanted: Collection[str]
    ) -> None:
        self._contents = contents = others or leaders
        self._wanted, self._best_fits = wanted, dict[Content, Content | None]()
        for each in (leaders[0], contents[0]):
            each.replica.follow()
        self._place_of = {each.row.slot: place for place, each in enumerate(contents)}
        self._is_free = np.ones(len(contents), np.bool_)
        self._has_units = np.array([bool(each.row.units) for each in contents])
        self._is_mixed = {declared: (self._has_units != declared).any() for declared in (0, 1)}
        self._gauges = np.array([each.gauges for each in contents])
        self._index = GaugeIndex(self._gauges)

    @cached_property
    def _index_at_unit_size(self) -> GaugeIndex:
        return GaugeIndex(self._gauges / spreads(self._gauges)[:, None])

    def __contains__(self, content: Content) -> bool:
        return bool(self._is_free[self._place_of[content.row.slot]])

    def take(self, contents: Sequence[Content]) -> None:
        self._is_free[[self._place_of[each.row.slot] for each in contents]] = False

    def copies(self, leader: Content, tolerance: float) -> list[Candidate]:
        """Every one whose gauges allow a wanted verdict of coinciding surfaces."""
        gauges = leader.gauged[1]
        lenient = np.array(gauges._replace(rounding=gauges.rounding + tolerance))
        factors = dict.fromkeys(self._index.candidates(lenient).tolist(), 1.0)
        declared = bool(leader.row.units)
        for millimetres in UNIT_FACTORS if self._is_mixed[declared] else ():
            factor = millimetres if declared else 1 / millimetres
            places = self._index.candidates(leader.gauges / factor)
            factors |= dict.fromkeys(places[self._has_units[places] != declared].tolist(), factor)
        if RESCALED in self._wanted:
            places = self._index_at_unit_size.candidates(leader.gauges / spreads(leader.gauges))
            factors = dict.fromkeys(places.tolist(), 1.0) | factors
        places = self._free(leader, sorted(factors))
        places = places[self._similarity(leader, places) >= _LEAST_SIMILARITY]
        return [(self._contents[place], factors[place]) for place in places.tolist()]

    def best_fit(self, content: Content) -> Content | None:
        """Of all that could be its copies, free or not, the one whose gauges fit best."""
        if content not in self._best_fits:
            places = np.sort(self._index.candidates(content.gauges))
            ranked = places[mismatch(content.gauges, self._gauges[places]).argsort(kind="stable")]
            others = (self._contents[place] for place in ranked[:2])
            self._best_fits[content] = next((each for each in others if each is not content), None)
        return self._best_fits[content]

    def variants(self, leader: Content) -> list[Content]:
        """Those that look like near variants, and are of about the same size."""
        assert BEST.index
        with leader.replica.view(None, follow=False) as view:
            (vector,), (found,) = view.records(BEST.index.descriptor, np.array([leader.row.slot]))
        reach, places = _FIRST_REACH, np.zeros(0, np.int64)
        while found and reach <= _MAX_REACH:
            with self._contents[0].replica.view(BEST.index, follow=False) as view:
                slots = view.nearest(vector, reach, exact=False)[0].tolist()
            known = np.array([self._place_of[s] for s in slots if s in self._place_of], np.int64)
            is_close = self._similarity(leader, known) >= VARIANT_SIMILARITY
            places = self._free(leader, known[is_close].tolist())
            found, reach = len(slots) >= reach and is_close[-1:].all(), 4 * reach
        ratios = spreads(leader.gauges) / spreads(self._gauges[places])
        places = np.sort(places[np.abs(np.log(ratios)) < _NEAR_SIZE])
        return [self._contents[place] for place in places.tolist()]

    def _free(self, leader: Content, places: list[int]) -> NDArray[np.int64]:
        free = [p for p in places if self._is_free[p] and self._contents[p] is not leader]
        return np.array(free, np.int64)

    def _similarity(self, leader: Content, places: NDArray[np.int64]) -> np.ndarray:
        """1 where a signature is lacking, which rules nothing out."""
        if not len(places):
            return np.zeros(0)
        with leader.replica.view(None, follow=False) as view:
            (ours,), (is_known,) = view.records(SIGNATURE, np.array([leader.row.slot]))
        with self._contents[0].replica.view(None, follow=False) as view:
            slots = np.array([self._contents[place].row.slot for place in places.tolist()])
            theirs, found = view.records(SIGNATURE, slots)
        return np.where(found & is_known, match(ours, theirs).similarity, 1)
