"""Several collections as one, so that a search of them all is a single search.

The union numbers its shapes with slots of its own, and calls each "COLLECTION/ID". It holds only
the collections that were asked for, so nothing of any other can reach an answer.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog import across, changes, collections, shapes
from meshdex_index.catalog.across import Place
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.fits import Fit
from meshdex_index.replica.replica import Replica
from meshdex_index.replica.source import Rows, Source
from meshdex_index.values import Json
from meshdex_shapes.descriptors.descriptor import Descriptor


class SeveralSources(Source):
    """The collections whose names pass `is_member`, also those that are made later."""

    def __init__(self, catalog: Catalog, is_member: Callable[[str], bool]) -> None:
        super().__init__(catalog, 0)
        self._is_member = is_member
        self._census: object = None
        self._numbering = threading.Lock()
        self._slot_of: dict[Place, int] = {}
        self._places: list[Place] = []
        self.members: dict[int, CollectionRecord] = {}
        self.names: frozenset[str] = frozenset()
        self.kinds: list[CollectionRecord] = []  # one member for each way of describing shapes
        self.has_lost_member = False

    def refresh_members(self) -> None:
        with self._numbering:
            if (census := across.census(self.catalog)) != self._census:
                now = {c.key: c for c in collections.every(self.catalog) if self._is_member(c.name)}
                self.has_lost_member |= bool(self.members.keys() - now.keys())
                self.members, self._census = now, census
                self.names = frozenset(each.name for each in now.values())
                self.kinds = list({(c.renderer, c.deep_model): c for c in now.values()}.values())

    def head(self) -> int:
        return across.head(self.catalog)

    def changes_since(self, position: int) -> list[tuple[int, int | None]]:
        logged = across.changes_since(self.catalog, position)
        self.refresh_members()  # afterwards, so that each collection in the log is known
        found: list[tuple[int, int | None]] = []
        for at, key, slot in logged:
            if key in self.members and slot is not None:
                whole = slot == changes.EVERYTHING
                slots = range(Source(self.catalog, key).count_slots()) if whole else [slot]
                found += ((at, each) for each in self._own_slots(key, slots))
        # The last entry moves the replica on, also past the changes of other collections.
        return [*found, (logged[-1][0], None)] if logged else []

    def is_reindexed(self, descriptor: Descriptor) -> bool:
        return all(Source(self.catalog, key).is_reindexed(descriptor) for key in self.members)

    def fits(self) -> list[Fit]:
        return []

    def scan(self, *columns: str) -> Iterator[Rows]:
        self.refresh_members()
        for key in self.members:
            for rows in shapes.scan(self.catalog, key, *columns):
                yield sorted(self._as_own(key, rows, columns))

    def columns_at(self, slots: Sequence[int], *columns: str) -> Rows:
        return sorted(
            row
            for key, theirs in self._by_member(slots).items()
            for row in self._as_own(
                key, shapes.columns_at(self.catalog, key, theirs, *columns), columns
            )
        )

    def descriptors_at(self, descriptor: Descriptor, slots: Sequence[int]) -> Rows:
        places = map(self._places.__getitem__, slots)
        found = across.descriptors_at(self.catalog, descriptor.name, descriptor.version, places)
        return sorted((self._slot_of[key, slot], data) for key, slot, data in found)

    def slots_of_file(self, sha256: str) -> list[int]:
        places = across.places_of_file(self.catalog, sha256)
        return [self._own_slots(key, [slot])[0] for key, slot in places if key in self.members]

    def hit_fields(self, slots: Sequence[int], ids: Sequence[str]) -> dict[int, Json]:
        found, named = {}, dict(zip(slots, ids, strict=True))
        for key, theirs in self._by_member(slots).items():
            for slot, fields in shapes.hit_fields(self.catalog, key, theirs).items():
                collection, _, shape_id = named[own := self._slot_of[key, slot]].partition("/")
                found[own] = {"id": shape_id, "collection": collection, **fields}
        return found

    def _own_slots(self, key: int, slots: Iterable[int]) -> list[int]:
        places = [(key, slot) for slot in slots]
        with self._numbering:
            for place in places:
                if self._slot_of.setdefault(place, len(self._places)) == len(self._places):
                    self._places.append(place)
        return [self._slot_of[place] for place in places]

    def _as_own(self, key: int, rows: Rows, columns: Sequence[str]) -> list[tuple]:
        """The rows of one member with the union's slots, and its ids if they come first."""
        slots = self._own_slots(key, (row[0] for row in rows))
        if not rows or columns[:1] != ("id",):
            return [(slot, *row[1:]) for slot, row in zip(slots, rows, strict=True)]
        name = self.members[key].name
        return [(slot, f"{name}/{row[1]}", *row[2:]) for slot, row in zip(slots, rows, strict=True)]

    def _by_member(self, slots: Iterable[int]) -> dict[int, list[int]]:
        theirs = defaultdict(list)
        for key, slot in map(self._places.__getitem__, slots):
            theirs[key].append(slot)
        return theirs


class Union(Replica):
    """Its slots last only as long as it does, so it keeps no files and reads from the catalog."""

    source: SeveralSources

    def __init__(self, source: SeveralSources, index_folder: Path) -> None:
        super().__init__(source.catalog, index_folder, 0)
        self.source = source

    def records(
        self, descriptor: Descriptor, slots: NDArray[np.int64]
    ) -> tuple[np.ndarray, NDArray[np.bool_]]:
        records = np.zeros((len(slots), descriptor.length), descriptor.dtype)
        found, order = np.zeros(len(slots), np.bool_), slots.argsort()
        for fetched, stored in self.fetch(descriptor, slots):
            rows = order[np.searchsorted(slots, fetched, sorter=order)]
            records[rows], found[rows] = stored, True
        return records, found
