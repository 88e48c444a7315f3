"""Follows a collection's change log, and keeps the indexes that have been asked for in step."""

import json
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from meshdex_index.catalog import changes, collections, fits, shapes
from meshdex_index.catalog.fits import Fit
from meshdex_index.chunking import chunks
from meshdex_index.database import Database
from meshdex_index.replica.columns import Column
from meshdex_index.replica.locks import ReadWriteLock
from meshdex_index.replica.records import RecordCache
from meshdex_index.replica.slots import SlotTable
from meshdex_index.replica.vectors import Selection, VectorIndex
from meshdex_index.search.methods import Method
from meshdex_index.search.options import MAX_FILTER_KEYS
from meshdex_index.values import Json
from meshdex_index.versions import VERSIONS
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.errors import ConflictError

_MAX_SELECTIONS = 64
_SLOT_COLUMNS = ("id", "size", "fingerprint")


class Replica:
    def __init__(self, database: Database, collection: int) -> None:
        self.database = database
        self.collection = collection
        self.folder = database.index_folder / str(collection)
        self.table = SlotTable()
        self.indexes: dict[Method, VectorIndex] = {}
        self.fits: list[Fit] = []
        self.lock = ReadWriteLock()
        self.position: int | None = None
        self._columns: dict[str, Column] = {}
        self._selections: dict[tuple[str, str], Selection] = {}
        self._records: dict[str, RecordCache] = {}
        self._prepared: dict[Method, tuple[int, VectorIndex]] = {}
        self._updating = threading.Lock()
        self._preparing = threading.Lock()

    @contextmanager
    def current(self, method: Method | None = None, keys: Iterable[str] = ()) -> Iterator[None]:
        """Hold the replica still, with every write acknowledged so far, this method's index, and
        the columns of these metadata keys."""
        self.follow()
        while True:
            with self.lock.reading():
                if not self._lacks(method, keys):
                    yield
                    return
            self.load(method, keys)

    def follow(self) -> None:
        head = changes.head(self.database.catalog, self.collection)
        if head == self.position:
            return
        with self._updating, self.database.catalog.read() as reader:
            if self.position is None:
                self._start(reader, head)
            while (position := self.position or 0) < head:
                if not (changed := changes.since(reader, self.collection, position)):
                    break  # dropped meanwhile
                self._apply(reader, {slot for _, slot in changed})
                self.position = changed[-1][0]

    def _start(self, reader: sa.Connection, head: int) -> None:
        """Read the shapes as they are. What changes meanwhile is in the log past `head`."""
        table = SlotTable()
        for rows in shapes.scan(reader, self.collection, *_SLOT_COLUMNS):
            table.add(rows)
        self.table, self.fits = table, fits.every(reader, self.collection)
        self.position = head

    def _apply(self, reader: sa.Connection, slots: set[int | None]) -> None:
        touched = sorted(slot for slot in slots if slot is not None)
        rows = shapes.columns_at(reader, self.collection, touched, *_SLOT_COLUMNS, "metadata")
        present = np.array([row.slot for row in rows], np.int64)
        current_fits = fits.every(reader, self.collection) if None in slots else self.fits
        indexes = {
            method: self._successor(method, current_fits) or index
            for method, index in self.indexes.items()
        }
        arrivals = [
            (index, run, method.vectors(stored))
            for method, index in indexes.items()
            for run, stored in self.fetch(method.descriptor, _absent(index, present))
        ]
        metadata = [(row.slot, json.loads(row.metadata)) for row in rows if self._columns]
        with self.lock.writing():
            self.table.remove(sorted(set(touched) - set(present.tolist())))
            self.table.add(rows)
            self.indexes, self.fits = indexes, current_fits
            for index, run, vectors in arrivals:
                index.add(run, vectors)
            for key, column in self._columns.items():
                column.set((slot, values.get(key)) for slot, values in metadata)
            self._selections = {}

    def _successor(self, method: Method, current_fits: Sequence[Fit]) -> VectorIndex | None:
        """The index of a fit that has just taken effect."""
        fit = latest_fit(current_fits, method, active=True)
        if fit == latest_fit(self.fits, method, active=True):
            return None
        with self._preparing:  # if another server was ready first, wait for our own build
            key, begun = self._prepared.pop(method, (0, None))
        return self.build(method, fit, begun if fit and key == fit.key else None)

    def prepare(self, method: Method, announced: Fit) -> None:
        """Build the index of a fit before it takes effect."""
        with self._preparing:
            if announced in self.fits:
                self._prepared[method] = announced.key, self.build(method, announced, None)

    def build(self, method: Method, fit: Fit | None, begun: VectorIndex | None) -> VectorIndex:
        """An index of every living shape: `begun` or else the snapshot, and the rest fetched."""
        index = begun
        if index is None:
            index = blank_index(method, fit)
            index.restore(self.snapshot_path(method, fit), self.table)
        wanted = _absent(index, np.flatnonzero(self.table.alive))
        for run, stored in self.fetch(method.descriptor, wanted):
            index.add(run, method.vectors(stored))
        return index

    def swap(self, method: Method, fit: Fit | None, begun: VectorIndex) -> None:
        """Finish a rebuilt index and put it to use. It gives the answers of the one it replaces."""
        with self._updating:
            if fit == latest_fit(self.fits, method, active=True):
                index = self.build(method, fit, begun)
                with self.lock.writing():
                    self.indexes, self._selections = {**self.indexes, method: index}, {}

    def snapshot_path(self, method: Method, fit: Fit | None) -> Path:
        return (
            self.folder / f"{method.name}.{method.descriptor.version}.{fit.key if fit else 0}.npz"
        )

    def _lacks(self, method: Method | None, keys: Iterable[str]) -> bool:
        return _needs_index(method, self.indexes) or any(key not in self._columns for key in keys)

    def load(self, method: Method | None, keys: Iterable[str]) -> None:
        """Searches go on while an index or a column loads; only following the log waits."""
        with self._updating:
            if method and _needs_index(method, self.indexes):
                index = self.build(method, latest_fit(self.fits, method, active=True), None)
                self._refuse_if_outdated(method, index)
                self.indexes = {**self.indexes, method: index}
            self._load_columns(keys)

    def _refuse_if_outdated(self, method: Method, index: VectorIndex) -> None:
        """After an upgrade, leaving shapes out of every answer unasked would mislead."""
        absent = _absent(index, np.flatnonzero(self.table.alive))
        if len(absent) and not method.is_learned:
            with self.database.catalog.read() as reader:
                release = collections.by_key(reader, self.collection).reindexed_to
                some = shapes.columns_at(reader, self.collection, absent[:500].tolist())
            if some and release.partition(" ")[0] != VERSIONS:
                raise ConflictError(
                    f"{len(absent):,} shapes were described by another release of meshdex: "
                    "run `meshdex reindex`"
                )

    def _load_columns(self, keys: Iterable[str]) -> None:
        fresh = {key: Column() for key in keys if key not in self._columns}
        if not fresh:
            return
        with self.database.catalog.read() as reader:
            for rows in shapes.scan(reader, self.collection, "metadata"):
                parsed = json.loads(f"[{','.join(row[1] for row in rows)}]")
                for key, column in fresh.items():
                    column.set(
                        (r[0], v[key]) for r, v in zip(rows, parsed, strict=True) if key in v
                    )
        with self.lock.writing():
            unused = [key for key in self._columns if key not in keys]
            for key in unused[: max(0, len(self._columns) + len(fresh) - MAX_FILTER_KEYS)]:
                del self._columns[key]
            self._columns.update(fresh)

    def selection(
        self, method: Method, where: Json, sizes: tuple[float, float] | None
    ) -> Selection:
        """The living shapes that pass the filters. Call it inside `current`."""
        index = self.indexes.get(method)
        key = (method.name, json.dumps(where, sort_keys=True) if where else "")
        selection = self._selections.get(key)
        if selection is None:
            mask = self.table.alive
            if index is not None:
                mask = mask & index.held(len(mask))
            for name, condition in where.items():
                mask = mask & self._columns[name].mask(condition, len(mask))
            selection = Selection(mask, of=len(index or ()))
            if len(self._selections) >= _MAX_SELECTIONS:
                self._selections = {}
            self._selections[key] = selection
        if sizes is None:
            return selection
        in_range = (self.table.sizes >= sizes[0]) & (self.table.sizes <= sizes[1])
        return Selection(selection.mask & in_range, of=len(index or ()))

    def records(
        self, descriptor: Descriptor, slots: NDArray[np.int64]
    ) -> tuple[np.ndarray, NDArray[np.bool_]]:
        """The (n, length) descriptors of `slots`, and which of them exist in this version."""
        return self.cache(descriptor).get(slots, self.table.fingerprints)

    def cache(self, descriptor: Descriptor) -> RecordCache:
        if descriptor.name not in self._records:
            self._records[descriptor.name] = RecordCache(self.folder, descriptor, self.fetch)
        return self._records[descriptor.name]

    def warm(self) -> None:
        for cache in list(self._records.values()):
            cache.warm()

    def fetch(
        self, descriptor: Descriptor, slots: NDArray[np.int64]
    ) -> Iterator[tuple[NDArray[np.int64], np.ndarray]]:
        """Runs of slots and their (n, length) descriptors, from the catalog."""
        for chunk in chunks(slots.tolist(), 5000):
            with self.database.catalog.read() as reader:
                rows = shapes.stored_descriptors(
                    reader, self.collection, descriptor.name, descriptor.version, chunk
                )
            if rows:
                stored = np.frombuffer(bytearray().join(row[1] for row in rows), descriptor.dtype)
                yield np.array([row[0] for row in rows]), stored.reshape(len(rows), -1)


def latest_fit(known: Sequence[Fit], method: Method, active: bool) -> Fit | None:
    wanted = (method.descriptor.name, method.descriptor.version, active)
    return next((f for f in reversed(known) if (f.descriptor, f.version, f.active) == wanted), None)


def blank_index(method: Method, fit: Fit | None) -> VectorIndex:
    if fit is None:
        return VectorIndex(method.metric, method.dimensions)
    centroids = np.frombuffer(fit.centroids, np.int8).reshape(-1, method.dimensions)
    return VectorIndex(method.metric, method.dimensions, centroids)


def _needs_index(method: Method | None, indexes: dict[Method, VectorIndex]) -> bool:
    return method is not None and method.metric != "octree" and method not in indexes


def _absent(index: VectorIndex, slots: NDArray[np.int64]) -> NDArray[np.int64]:
    return slots[~index.held(int(slots.max(initial=0)) + 1)[slots]]
