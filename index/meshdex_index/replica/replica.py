"""Follows a collection's change log, and keeps the indexes that have been asked for in step."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog import changes
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.fits import Fit
from meshdex_index.chunking import chunks
from meshdex_index.filters.language import MAX_FILTER_KEYS, Condition, parse
from meshdex_index.replica import columns
from meshdex_index.replica.footprints import FootprintIndex
from meshdex_index.replica.index_spec import IndexSpec, Metric
from meshdex_index.replica.locks import ReadWriteLock
from meshdex_index.replica.records import RecordCache
from meshdex_index.replica.slot_index import SlotIndex
from meshdex_index.replica.slots import SlotTable
from meshdex_index.replica.source import Source
from meshdex_index.replica.vectors import Selection, VectorIndex
from meshdex_index.replica.view import View
from meshdex_index.values import Filter
from meshdex_shapes.descriptors.descriptor import ANY_LENGTH, Descriptor
from meshdex_shapes.errors import ConflictError

_MAX_SELECTIONS = 64
_SLOT_COLUMNS = ("id", "size", "fingerprint")


class Replica:
    def __init__(self, catalog: Catalog, index_folder: Path, collection: int) -> None:
        self.catalog = catalog
        self.collection = collection
        self.source = Source(catalog, collection)
        self.folder = index_folder / str(collection)
        self.table = SlotTable()
        self.indexes: dict[IndexSpec, SlotIndex] = {}
        self.fits: list[Fit] = []
        self.lock = ReadWriteLock()
        self.position: int | None = None
        self._columns: dict[str, columns.Column] = {}
        self._selections: dict[tuple[IndexSpec | None, tuple[Condition, ...]], Selection] = {}
        self._records: dict[str, RecordCache] = {}
        self._prepared: dict[IndexSpec, tuple[int, SlotIndex]] = {}
        self._updating = threading.Lock()
        self._preparing = threading.Lock()

    @contextmanager
    def view(
        self, spec: IndexSpec | None, where: Filter | None = None, follow: bool = True
    ) -> Iterator[View]:
        """Hold the replica still, with this index, and select the shapes that pass `where`.

        With `follow`, it has every write that was acknowledged before this call.
        """
        conditions = parse(where)
        keys = columns.keys_of(conditions)
        if follow:
            self.follow()
        while True:
            with self.lock.read():
                if not self._lacks(spec, keys):
                    index = self.indexes[spec] if spec else None
                    selection = self._selection(spec, conditions)
                    yield View(self.table, selection, self.records, spec, index, self.fetch)
                    return
            self._load(spec, keys)

    def follow(self) -> None:
        head = self.source.head()
        if head == self.position:
            return
        with self._updating:
            if self.position is None:
                self._start(head)
            while (position := self.position or 0) < head:
                if not (changed := self.source.changes_since(position)):
                    break  # dropped meanwhile
                if changes.EVERYTHING in (slots := {slot for _, slot in changed}):
                    self._reload()
                else:
                    self._apply(slots)
                self.position = changed[-1][0]

    def _reload(self) -> None:
        """The log was trimmed past this replica's position, so any slot may have changed."""
        self._apply({None})
        for run in chunks(range(self.source.count_slots()), 5000):
            self._apply(set(run))

    def _start(self, head: int) -> None:
        """Read the shapes as they are. What changes meanwhile is in the log past `head`."""
        table = SlotTable()
        for rows in self.source.scan(*_SLOT_COLUMNS):
            table.add(rows)
        self.table, self.fits = table, self.source.fits()
        self.position = head

    def _apply(self, slots: set[int | None]) -> None:
        touched = sorted(slot for slot in slots if slot is not None)
        filtered = columns.stored_columns(self._columns.values())
        rows = self.source.columns_at(touched, *_SLOT_COLUMNS, *filtered)
        present = np.array([row[0] for row in rows], np.int64)
        current_fits = self.source.fits() if None in slots else self.fits
        indexes = {
            spec: self._successor(spec, current_fits) or index
            for spec, index in self.indexes.items()
        }
        arrivals = [
            (index, run, spec.vectors(stored))
            for spec, index in indexes.items()
            for run, stored in self.fetch(spec.descriptor, _absent(index, present))
        ]
        with self.lock.write():
            self.table.remove(sorted(set(touched) - set(present.tolist())))
            self.table.add(rows)
            self.indexes, self.fits = indexes, current_fits
            for index, run, vectors in arrivals:
                index.add(run, vectors)
            columns.fill(self._columns.values(), rows)
            self._selections = {}

    def _successor(self, spec: IndexSpec, current_fits: Sequence[Fit]) -> SlotIndex | None:
        """The index of a fit that has just taken effect."""
        fit = latest_fit(current_fits, spec, active=True)
        if fit == latest_fit(self.fits, spec, active=True):
            return None
        with self._preparing:  # if another server was ready first, wait for our own build
            key, begun = self._prepared.pop(spec, (0, None))
        return self.build(spec, fit, begun if fit and key == fit.key else None)

    def prepare(self, spec: IndexSpec, announced: Fit) -> None:
        """Build the index of a fit before it takes effect."""
        with self._preparing:
            if announced in self.fits:
                self._prepared[spec] = announced.key, self.build(spec, announced, None)

    def build(self, spec: IndexSpec, fit: Fit | None, begun: SlotIndex | None) -> SlotIndex:
        """An index of every living shape: `begun` or else the snapshot, and the rest fetched."""
        index = begun
        if index is None:
            index = blank_index(spec, fit)
            if isinstance(index, VectorIndex):
                index.restore(self.snapshot_path(spec, fit), self.table)
        wanted = _absent(index, np.flatnonzero(self.table.alive))
        for run, stored in self.fetch(spec.descriptor, wanted):
            index.add(run, spec.vectors(stored))
        return index

    def swap(self, spec: IndexSpec, fit: Fit | None, begun: SlotIndex) -> None:
        """Finish a rebuilt index and put it to use. It gives the answers of the one it replaces."""
        with self._updating:
            if fit == latest_fit(self.fits, spec, active=True):
                index = self.build(spec, fit, begun)
                with self.lock.write():
                    self.indexes, self._selections = {**self.indexes, spec: index}, {}

    def snapshot_path(self, spec: IndexSpec, fit: Fit | None) -> Path:
        return self.folder / f"{spec.name}.{spec.descriptor.version}.{fit.key if fit else 0}.npz"

    def _lacks(self, spec: IndexSpec | None, keys: Iterable[str]) -> bool:
        lacks_index = spec is not None and spec not in self.indexes
        return lacks_index or any(key not in self._columns for key in keys)

    def _load(self, spec: IndexSpec | None, keys: Iterable[str]) -> None:
        """Searches go on while an index or a column loads; only following the log waits."""
        with self._updating:
            if spec and spec not in self.indexes:
                index = self.build(spec, latest_fit(self.fits, spec, active=True), None)
                if isinstance(index, VectorIndex):
                    self._refuse_if_outdated(spec, index)
                self.indexes = {**self.indexes, spec: index}
            self._load_columns(keys)

    def unload_indexes(self) -> None:
        with self._updating, self.lock.write():
            self.indexes, self._selections = {}, {}

    def _refuse_if_outdated(self, spec: IndexSpec, index: SlotIndex) -> None:
        """After an upgrade, leaving shapes out of every answer unasked would mislead."""
        absent = _absent(index, np.flatnonzero(self.table.alive))
        if len(absent) and spec.descriptor.queue == "ingest":  # slow ones follow in their own time
            some = self.source.columns_at(absent[:500].tolist())
            if some and not self.source.is_reindexed(spec.descriptor):
                raise ConflictError(
                    f"{len(absent):,} shapes were described by another release of meshdex: "
                    "run `meshdex reindex`"
                )

    def _refuse_to_leave_out(self, lacking: NDArray[np.bool_]) -> None:
        """A search by holes promises every match, so it waits for all of a reindex."""
        slots = np.flatnonzero(lacking)
        if some := self.source.columns_at(slots[:500].tolist(), "id"):
            raise ConflictError(
                f"the holes of {len(slots):,} shapes, such as {some[0][1]}, are not known yet: "
                "run `meshdex reindex`, or wait until it ends"
            )

    def _load_columns(self, keys: Iterable[str]) -> None:
        if not (lacking := set(keys) - self._columns.keys()):
            return
        fresh = columns.load(self.source, lacking)
        with self.lock.write():
            unused = [key for key in self._columns if key not in keys]
            for key in unused[: max(0, len(self._columns) + len(fresh) - MAX_FILTER_KEYS)]:
                del self._columns[key]
            self._columns.update(fresh)

    def _selection(self, spec: IndexSpec | None, conditions: tuple[Condition, ...]) -> Selection:
        index = self.indexes[spec] if spec else None
        key = spec, conditions
        selection = self._selections.get(key)
        if selection is None:
            try:
                mask = columns.filter_mask(self._columns, conditions, self.table.alive)
            except columns.UnknownKeyError as unknown:
                raise columns.refuse_key(self.source, *unknown.args) from None
            if isinstance(index, FootprintIndex):
                self._refuse_to_leave_out(mask & ~index.held(len(mask)))
            if index is not None:
                mask = mask & index.held(len(mask))
            selection = Selection(mask, of=len(index or ()))
            if len(self._selections) >= _MAX_SELECTIONS:
                self._selections = {}
            self._selections[key] = selection
        return selection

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

    def unmap(self) -> None:
        for cache in list(self._records.values()):
            cache.unmap()

    def fetch(
        self, descriptor: Descriptor, slots: NDArray[np.int64]
    ) -> Iterator[tuple[NDArray[np.int64], np.ndarray]]:
        """Runs of slots and their (n, length) descriptors, from the catalog.

        Descriptors of any length come as (n,) objects, which are their bytes.
        """
        for chunk in chunks(slots.tolist(), 5000):
            rows = self.source.descriptors_at(descriptor, chunk)
            if rows and descriptor.length == ANY_LENGTH:
                yield np.array([row[0] for row in rows]), np.array([row[1] for row in rows], object)
            elif rows:
                stored = np.frombuffer(bytearray().join(row[1] for row in rows), descriptor.dtype)
                yield np.array([row[0] for row in rows]), stored.reshape(len(rows), -1)


def latest_fit(known: Sequence[Fit], spec: IndexSpec, active: bool) -> Fit | None:
    wanted = (spec.descriptor.name, spec.descriptor.version, active)
    return next((f for f in reversed(known) if (f.descriptor, f.version, f.active) == wanted), None)


def blank_index(spec: IndexSpec, fit: Fit | None) -> SlotIndex:
    if spec.metric is Metric.SHARED_HOLES:
        return FootprintIndex()
    if fit is None:
        return VectorIndex(spec.metric, *spec.layout)
    centroids = np.frombuffer(fit.centroids, np.int8).reshape(-1, spec.layout[1])
    return VectorIndex(spec.metric, *spec.layout, centroids)


def _absent(index: SlotIndex, slots: NDArray[np.int64]) -> NDArray[np.int64]:
    return slots[~index.held(int(slots.max(initial=0)) + 1)[slots]]
