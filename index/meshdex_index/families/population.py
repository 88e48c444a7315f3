"""The shapes that pass a filter, held still while each is searched for among the others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.chunking import chunks
from meshdex_index.database import Database
from meshdex_index.replica.view import View
from meshdex_index.search.embeddings import graph_method, lacks_descriptor
from meshdex_index.search.graph_method import GraphMethod
from meshdex_index.search.method import OutdatedQueryError, Query
from meshdex_index.values import Filter

Result = TypeVar("Result")
MapSteps = Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]]

_SEARCHES_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Population:
    """The shapes that a survey looks at, and the means to search among them.

    Attributes:
        slots: In order of id, so that results do not depend on the order of adding.
        progress: Takes the share that is done. It raises if the work is no longer wanted.
        map_steps: Like `map`, but it may use several cores.
    """

    method: GraphMethod
    view: View
    slots: NDArray[np.int64]
    progress: Callable[[float], None]
    map_steps: MapSteps

    def query(self, slot: int) -> Query | None:
        """The query that a stored shape makes, or None if it has been removed meanwhile."""
        try:
            return self.method.stored_query(self.view, slot)
        except OutdatedQueryError:
            return None

    def search_each(
        self, slots: Iterable[int], search: Callable[[Query], Result]
    ) -> Iterator[tuple[int, Result | None]]:
        """Each slot with its result, in order. `slots` is read only a little ahead."""

        def answer(slot: int) -> Result | None:
            query = self.query(slot)
            return search(query) if query else None

        for run in chunks(slots, _SEARCHES_AT_ONCE):
            yield from zip(run, self.map_steps(answer, run), strict=True)

    def among(self, slots: NDArray[np.int64]) -> View:
        passes = np.zeros(len(self.view.selection.mask), np.bool_)
        passes[slots] = True
        return self.view.narrow(passes)


def select_population(
    database: Database,
    collection: CollectionRecord,
    method_name: str,
    where: Filter | None,
    progress: Callable[[float], None],
    map_steps: MapSteps = map,
) -> Population:
    """The shapes that pass `where`, in a replica of their own, so that no search is held up."""
    method = graph_method(method_name, collection)
    replica = database.new_replica(collection.key)
    with replica.view(None, where) as selected:
        slots, ids = selected.selection.slots, selected.table.ids
    with replica.view(method.index, where, follow=False) as view:
        for slot in slots[~view.selection.mask[slots]][:1]:
            raise lacks_descriptor(ids[slot], method)
        in_order = slots[np.argsort(ids[slots])]
        return Population(method, view, in_order, progress, map_steps)
