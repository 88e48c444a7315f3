"""The rankings that an evaluation scores, made by the code that answers searches."""

import zlib

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog import shapes
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.database import Database
from meshdex_index.frozen import FrozenCollection
from meshdex_index.search.method import Method, Query
from meshdex_index.values import SearchOptions
from meshdex_workers import cores
from meshdex_workers.sandbox.model_inputs import StoredModel
from meshdex_workers.steps.surveys import Progress


class Snapshot(FrozenCollection):
    """A shape's row is its place in `ids`."""

    def __init__(
        self, database: Database, collection: CollectionRecord, rerank: bool, progress: Progress
    ) -> None:
        super().__init__(database, collection, progress=progress)
        self.settings = collection.renderer, collection.deep_model
        self._row_of = np.zeros(len(self.replica.table.alive), np.int64)
        self._row_of[self.slots] = np.arange(len(self.slots))
        self._options = SearchOptions(rerank=rerank)
        self._steps_done = 0
        self.steps = 1  # how many the run expects to take

    def take_step(self) -> None:
        self._steps_done += 1
        self.progress(self._steps_done / self.steps)

    def first(self, query: Query) -> int | None:
        """The row that a search puts first."""
        slots = self._ranked_slots(query, 1)
        return int(self._row_of[slots[0]]) if len(slots) else None

    def first_placed(self, method: Method, query: Query) -> tuple[int | None, tuple[float, ...]]:
        """The row that a partial search puts first, and the transform onto it."""
        cores.give_way()
        found = method.rank(self.view, query, 1, self._options)
        if not len(found.slots):
            return None, ()
        return int(self._row_of[found.slots[0]]), found.details["transform"][0]

    def ranking(self, row: int) -> NDArray[np.int64]:
        """All other rows, as a search for this row's shape ranks them."""
        if query := self.query(int(self.slots[row])):
            return self.ranking_of(query, row)
        if self.model(row):
            raise self.outdated(self.slots[row])
        return np.delete(np.arange(len(self.ids)), row)  # removed meanwhile

    def ranking_of(self, query: Query, *left_out: int) -> NDArray[np.int64]:
        """Every row but the query's own, best first."""
        slots = self._ranked_slots(query, len(self.ids))
        if self.view.index and self.view.index.lists:  # a short search scans fewer lists
            head = self._ranked_slots(query, 1)
            slots = np.r_[head, slots[~np.isin(slots, head)]]
        rows = self._row_of[slots]
        if len(rows) + len(left_out) < len(self.ids):  # what a search cannot find comes last
            rows = np.r_[rows, np.setdiff1d(np.arange(len(self.ids)), [*rows, *left_out])]
        return rows

    def model(self, row: int) -> StoredModel | None:
        """The stored file of a row's shape, or None if that has been removed meanwhile."""
        found = shapes.find(
            self.database.catalog, self.collection.key, "slot", [int(self.slots[row])]
        )
        return StoredModel.of(self.database.store, found[0]) if found else None

    def seed_of(self, row: int, seed: int) -> tuple[int, int]:
        """A seed for one shape's altered copies, which stays the same as the collection grows."""
        return seed, zlib.crc32(self.ids[row].encode())

    def _ranked_slots(self, query: Query, count: int) -> NDArray[np.int64]:
        cores.give_way()
        return self.method.rank(self.view, query, count, self._options).slots
