"""A collection held still for the length of a survey or an evaluation, while searches go on."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.chunking import chunks
from meshdex_index.database import Database
from meshdex_index.replica.view import View
from meshdex_index.search.method import Method, OutdatedQueryError, Query
from meshdex_index.values import Filter
from meshdex_shapes.errors import ConflictError

_SEARCHES_AT_ONCE = 128


class FrozenCollection:
    """The shapes that pass `where`, in a replica of their own that does not follow the log.

    Attributes:
        slots, ids: The shapes in order of id, so that no result depends on the order of adding.
        progress: Takes the share that is done. It raises if the work is no longer wanted.
        map_steps: Works like `map`, but may use several cores.
        method, view: Those of the latest `use`.
    """

    def __init__(
        self,
        database: Database,
        collection: CollectionRecord,
        where: Filter | None = None,
        progress: Callable[[float], None] = lambda share: None,
        map_steps: Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]] = map,
    ) -> None:
        self.database, self.collection, self._where = database, collection, where
        self.progress, self.map_steps = progress, map_steps
        self.replica = database.new_replica(collection.key)
        with self.replica.view(None, where) as view:
            slots, ids = view.selection.slots, view.table.ids
        self.slots: NDArray[np.int64] = slots[np.argsort(ids[slots])]
        self.ids: list[str] = ids[self.slots].tolist()

    def use(self, method: Method) -> None:
        """Load this method's index in place of the last one, so that memory holds only one."""
        self.replica.unload_indexes()
        with self.replica.view(method.index, self._where, follow=False) as view:
            self.method, self.view = method, view  # it stays valid, since nothing changes it

    def check_complete(self) -> None:
        """Refuse a method that some shapes have no descriptor for."""
        for slot in self.slots[~self.view.selection.mask[self.slots]][:1]:
            raise self.outdated(slot)

    def outdated(self, slot: int) -> ConflictError:
        return ConflictError(
            f"{self.view.table.ids[slot]} has no current descriptor for {self.method.name}: "
            "run `meshdex reindex`, or wait for the job that adds it"
        )

    def query(self, slot: int) -> Query | None:
        """The query that a stored shape makes, or None if it was removed or lacks a descriptor."""
        try:
            return self.method.stored_query(self.view, slot)
        except OutdatedQueryError:
            return None

    def search_each[Result](
        self, slots: Iterable[int], search: Callable[[Query], Result]
    ) -> Iterator[tuple[int, Result | None]]:
        """Each slot with its result, in order. `slots` is read only a little ahead."""

        def answer(slot: int) -> Result | None:
            query = self.query(slot)
            return search(query) if query else None

        for run in chunks(slots, _SEARCHES_AT_ONCE):
            yield from zip(run, list(self.map_steps(answer, run)), strict=True)

    def among(self, slots: NDArray[np.int64]) -> View:
        """The view in which only these shapes can be found."""
        passes = np.zeros(len(self.view.selection.mask), np.bool_)
        passes[slots] = True
        return self.view.narrow(passes)
