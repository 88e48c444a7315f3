"""Finds the footprints that match the most holes, and tries as few as it can.

The index bounds how many holes each footprint can match. The most promising are laid on the query
first, until no bound can beat the hits so far. So the answer is that of trying every shape.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from meshdex_index.replica.footprints import FootprintIndex
from meshdex_index.search.method import Query
from meshdex_shapes.errors import InputError
from meshdex_shapes.footprints import matching
from meshdex_shapes.footprints.matching import TRIAL
from meshdex_shapes.footprints.pair_keys import Wanted, wanted_by
from meshdex_shapes.footprints.sites import Indices
from meshdex_shapes.footprints.templates import Template

MAX_STEPS = 500_000_000  # some seconds. Only one large grid on another of its pitch comes near it.
_FIRST_BATCH = 64
_STRIDE = 6  # a large bound falls by one for each so many of its sites
TO_PICK = "pick those that matter, with holes= or --holes"


class Matches(NamedTuple):
    """For each match: its score, the number of its template, and its trial."""

    scores: np.ndarray
    templates: Indices
    trials: np.ndarray


class BranchAndBound:
    """`best` has one match for each shape that reaches the score `floor`.

    A score is the count of holes matched, and a fraction for having as many as the query in all.
    """

    def __init__(
        self, index: FootprintIndex, allowed: np.ndarray, query: Query, count: int, total: int
    ) -> None:
        self._index, self._allowed, self._query = index, allowed, query
        self._count, self._total, self._steps = count, total, MAX_STEPS
        self.floor = 0.0
        self.best = Matches(np.zeros(0), np.zeros(0, np.int64), np.zeros(0, TRIAL))

    def look_for(self, templates: Sequence[Template]) -> None:
        """Try the footprints by their bounds, the highest first. Each failure lowers one."""
        begun: dict[int, tuple[Wanted, np.ndarray]] = {}
        bound = len(templates[0].sites)
        while bound >= int(self.floor):
            for number, template in enumerate(templates):
                if len(template.sites) == bound:
                    wanted = wanted_by(template)
                    begun[number] = wanted, np.minimum(self._index.bounds(wanted), bound)
                if number in begun:
                    self._try_bound(bound, number, template, *begun[number])
            bound -= 1

    def _try_bound(
        self, bound: int, number: int, template: Template, wanted: Wanted, bounds: np.ndarray
    ) -> None:
        """Try the footprints that have this bound for one template, and give them new `bounds`."""
        stored, rows = self._index.footprints, np.flatnonzero(bounds == bound)
        rows = rows[self._allowed[stored.shapes[rows]]]
        fractions = 1 / (2 + np.abs(stored.totals[rows] - self._total))
        for batch in self._batches(bound + fractions):
            trials = np.zeros(len(batch), TRIAL)
            trials["row"], trials["bound"] = rows[batch], bound
            trials["needed"] = max(int(self.floor), bound - bound // _STRIDE)
            self._run(template, wanted, trials)
            bounds[rows[batch]] = np.where(trials["count"], 0, trials["bound"])
            if len(kept := trials["count"].nonzero()[0]):
                scores = trials["count"][kept] + fractions[batch[kept]]
                self._keep(Matches(scores, np.full(len(kept), number), trials[kept]))

    def _run(self, template: Template, wanted: Wanted, trials: np.ndarray) -> None:
        self._query.check_wanted()
        stored = self._index.footprints, self._index.keys
        self._steps = matching.run_trials(template, wanted, *stored, trials, self._steps)
        if self._steps < 0:
            raise InputError(f"the query's holes can be laid in too many ways: {TO_PICK}")

    def _batches(self, hopes: np.ndarray) -> Iterator[Indices]:
        """Ever more places of the highest hopes, for as long as some reach the rising floor."""
        left, size = np.flatnonzero(hopes >= self.floor), _FIRST_BATCH
        while len(left) > size:
            least = np.partition(ahead := hopes[left], -size)[-size]
            yield left[ahead >= least]
            left, size = left[(ahead < least) & (ahead >= self.floor)], 4 * size
        if len(left):
            yield left

    def _keep(self, new: Matches) -> None:
        found = Matches(*map(np.concatenate, zip(self.best, new, strict=True)))
        order = np.lexsort((found.templates, -found.scores))
        slots = self._index.footprints.shapes[found.trials["row"][order]]
        first_of_each = np.sort(np.unique(slots, return_index=True)[1])
        order = order[first_of_each[slots[first_of_each] != self._query.slot]]
        if len(order) >= self._count:
            self.floor = float(found.scores[order[self._count - 1]])
        order = order[found.scores[order] >= self.floor]
        self.best = Matches(*(column.take(order) for column in found))
