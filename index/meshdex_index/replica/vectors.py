"""FAISS indexes by slot: flat, or inverted lists over a collection's fitted centroids."""

import contextlib
import io
import math
import os
import zipfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from meshdex_index.replica.index_spec import Metric
from meshdex_index.replica.slot_index import SlotIndex
from meshdex_index.replica.slots import SlotTable, pad_to
from meshdex_shapes.durable import write_atomically

# Each probe scans one list. Enough are probed to meet about this many allowed vectors.
SCANNED = 4_000
_LEAST_PROBES = 16  # past a million shapes, a few lists hold that many
_READING_COST = 10  # of a mapped vector, over that of passing one by in a list
_MANY = 1000
_BYTES = faiss.ScalarQuantizer.QT_8bit_direct_signed
# The releases that have wheels for macOS 14 take no selector with that metric.
_SELECTS_WITH_L1 = [int(part) for part in faiss.__version__.split(".")[:2]] >= [1, 16]


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """However small its job, FAISS wakes a thread on each core, and those spin afterwards."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)  # for the calling thread only
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


if hasattr(os, "register_at_fork"):
    # OpenMP's threads do not cross a fork, and the thread that forked would wait for them for ever.
    os.register_at_fork(after_in_child=lambda: faiss.omp_set_num_threads(1))


class Selection:
    """The slots that a search may return. Made once for as long as they stay the same."""

    def __init__(self, mask: NDArray[np.bool_], of: int) -> None:
        self.mask = mask
        self.count = int(np.count_nonzero(mask))
        self.selector = None
        if self.count < of:
            self._bits = np.packbits(mask, bitorder="little")  # FAISS keeps only a pointer
            self.selector = faiss.IDSelectorBitmap(len(self._bits), faiss.swig_ptr(self._bits))

    @cached_property
    def slots(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.mask)

    def is_narrow(self, shapes: int) -> bool:
        """Whether reading each selected vector costs less than finding enough of them in lists."""
        return self.count * _READING_COST < SCANNED * shapes / (self.count or 1)


class VectorIndex(SlotIndex):
    def __init__(
        self, metric: Metric, per_shape: int, dimensions: int, centroids: np.ndarray | None = None
    ) -> None:
        super().__init__()
        self._per_shape = per_shape
        self.saved = 0  # shapes in the last snapshot
        self.cached = 0  # upkeep has mapped the records of slots below this
        self.lists = 0 if centroids is None else len(centroids)
        self.faiss: Any
        if centroids is not None:
            coarse = faiss.IndexFlatL2(dimensions)
            coarse.add(centroids.astype(np.float32))
            self.faiss = faiss.IndexIVFScalarQuantizer(
                coarse, dimensions, self.lists, _BYTES, faiss.METRIC_L2, False
            )
            self.faiss.is_trained = True  # bytes are stored as they are
        elif metric is Metric.L2_OF_BYTES:
            self.faiss = faiss.IndexIDMap(faiss.IndexScalarQuantizer(dimensions, _BYTES))
        else:
            kind = faiss.METRIC_L1 if metric is Metric.L1 else faiss.METRIC_L2
            self.faiss = faiss.IndexIDMap(faiss.IndexFlat(dimensions, kind))

    def __len__(self) -> int:
        return int(self.faiss.ntotal) // self._per_shape

    def add(self, slots: NDArray[np.int64], vectors: np.ndarray) -> None:
        with _one_thread() if len(slots) < _MANY else contextlib.nullcontext():
            rows = np.ascontiguousarray(vectors, np.float32).reshape(-1, self.faiss.d)
            self.faiss.add_with_ids(rows, slots.repeat(self._per_shape))
        super().add(slots, vectors)

    def nearest(
        self, vector: np.ndarray, count: int, selection: Selection, exact: bool
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The `count` nearest selected slots or more, with all that tie for the last place."""
        count = min(count, selection.count)
        if not count:
            return np.zeros(0, np.int64), np.zeros(0, np.float32)
        query = np.ascontiguousarray(vector, np.float32).reshape(1, -1)
        share = 1.0 if exact else max(SCANNED, 20 * count) / selection.count
        wanted = min(count + 4, selection.count)
        while True:
            with _one_thread():
                distances, slots = self._search(query, wanted * self._per_shape, selection, share)
            is_short = slots[-1] < 0
            if self._per_shape > 1 and not (is_short and share < 1):
                nearest_of_each = np.sort(np.unique(slots, return_index=True)[1])[:wanted]
                distances, slots = distances[nearest_of_each], slots[nearest_of_each]
            if is_short and share < 1:
                share *= 4
            elif distances[-1] == distances[count - 1] and wanted < selection.count:
                wanted = min(4 * wanted, selection.count)
            else:
                return slots[slots >= 0], distances[slots >= 0]

    def _search(
        self, query: np.ndarray, count: int, selection: Selection, share: float
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """The distances and slots of the `count` nearest selected vectors."""
        if _SELECTS_WITH_L1 or self.faiss.metric_type != faiss.METRIC_L1:
            found = self.faiss.search(query, count, params=self._parameters(selection, share))
            return found[0][0], found[1][0]
        hidden = (len(self) - selection.count) * self._per_shape
        (distances,), (slots,) = self.faiss.search(query, count + hidden)
        kept = np.flatnonzero(pad_to(selection.mask, len(self.holds))[slots])[:count]
        return distances[kept], slots[kept]

    def _parameters(self, selection: Selection, share: float) -> Any:
        parameters: Any = faiss.SearchParametersIVF() if self.lists else faiss.SearchParameters()
        if self.lists:
            parameters.nprobe = min(self.lists, max(_LEAST_PROBES, math.ceil(share * self.lists)))
        if selection.selector is not None:
            parameters.sel = selection.selector
        return parameters

    def snapshot(self, table: SlotTable) -> bytes:
        buffer = io.BytesIO()
        self.saved = len(self)
        held = self.held(len(table.alive))
        np.savez(
            buffer,
            index=faiss.serialize_index(self.faiss),
            holds=held,
            fingerprints=table.fingerprints * held,
        )
        return buffer.getvalue()

    def restore(self, path: Path, table: SlotTable) -> None:
        """Take over a snapshot, unless it is missing, damaged or of other shapes."""
        damage = (OSError, ValueError, KeyError, EOFError, NotImplementedError, RuntimeError)
        with contextlib.suppress(*damage, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            # Whole members are read, so zip's checksum is verified before FAISS parses any.
            holds, fingerprints, index = (
                np.load(io.BytesIO(archive.read(f"{name}.npy")))
                for name in ("holds", "fingerprints", "index")
            )
            known = min(len(holds), len(table.alive))
            shared = holds[:known] & table.alive[:known]
            if (fingerprints[:known] == table.fingerprints[:known])[shared].all():
                self.faiss, self.holds = faiss.deserialize_index(index), holds
                self.saved = len(self)
                self.cached = int(np.flatnonzero(holds).max(initial=0))
                # Slots not yet seen cannot be checked. A catalog put back to an earlier state
                # would give them to other shapes.
                unseen = np.flatnonzero(holds[table.next_slot :]) + table.next_slot
                if len(unseen):
                    self.faiss.remove_ids(unseen)
                    self.holds[unseen] = False


def save_snapshot(path: Path, snapshot: bytes) -> None:
    with contextlib.suppress(OSError):  # without one, the next start is only slower
        write_atomically([(path, snapshot)])


def fit_centroids(vectors: np.ndarray, lists: int) -> NDArray[np.int8]:
    """Whole-number centroids, so that every machine files a vector under the same one."""
    means = faiss.Kmeans(vectors.shape[1], lists, niter=10, seed=0, min_points_per_centroid=1)
    means.train(vectors.astype(np.float32))
    return np.unique(np.rint(np.asarray(means.centroids)).astype(np.int8), axis=0)
