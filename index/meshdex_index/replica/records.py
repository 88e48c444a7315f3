"""Descriptors by slot, from a memory-mapped file that fills itself from the catalog.

Each record ends in a checksum seeded with its shape's fingerprint, and is checked on every
read. So the file needs no locks and no syncing, processes share it, and whatever is missing,
torn or damaged is simply fetched again.
"""

import contextlib
import mmap
import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from meshdex_index.replica.sparse_files import open_sparse
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.durable import once_closed
from meshdex_shapes.kernels.jit import kernel

# Runs of (slots (n,), descriptors (n, length)) for those of the given slots that have one.
Fetch = Callable[[Descriptor, NDArray[np.int64]], Iterator[tuple[NDArray[np.int64], np.ndarray]]]

_MOST_WARMED_BYTES, _WARMED_AT_ONCE = 8 << 30, 8 << 20
_MANY = 2000
_BLOCK_BYTES = 1 << 17  # the most that Linux is sure to read ahead on one request
_PREFETCHES = 100  # reads that ask the disk ahead, after one that had to wait for it
_NOTHING = np.frombuffer(b"", np.uint64)


@kernel
def _checksum(words: NDArray[np.uint64], row: int, fingerprint: int) -> np.uint64:
    plain = np.uint64(fingerprint)
    salted = np.uint64(0)
    salt = np.uint64(fingerprint)
    for place in range(words.shape[1]):
        salt += np.uint64(0x9E3779B97F4A7C15)  # differs by position, so that order counts
        plain += words[row, place]
        word = words[row, place] ^ salt
        # Rotated, or a change to a word's highest bits could cancel between the two sums.
        salted += (word << np.uint64(32)) | (word >> np.uint64(32))
    return plain * np.uint64(0xBF58476D1CE4E5B9) + salted


@kernel
def _gather(
    mapped: NDArray[np.uint64],
    slots: NDArray[np.int64],
    fingerprints: NDArray[np.int64],
    words: NDArray[np.uint64],
    sound: NDArray[np.bool_],
) -> None:
    """Copy the records of `slots` into `words` (n, width), and mark those that are `sound`."""
    width = words.shape[1]
    for row in range(len(slots)):
        start = slots[row] * (width + 1)
        if start + width < len(mapped):
            for place in range(width):
                words[row, place] = mapped[np.uint64(start + place)]
            sound[row] = _checksum(words, row, fingerprints[slots[row]]) == mapped[start + width]


@kernel
def _touch(mapped: NDArray[np.uint64]) -> np.uint64:
    total = np.uint64(0)
    for place in range(0, len(mapped), mmap.PAGESIZE // 8):
        total += mapped[place]
    return total


def _major_faults() -> int:
    """How often this thread has waited for a page from disk. Windows cannot be asked ahead."""
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)).ru_majflt


class RecordCache:
    def __init__(self, folder: Path, descriptor: Descriptor, fetch: Fetch) -> None:
        self._descriptor = descriptor
        self._fetch = fetch
        self._path = folder / f"{descriptor.name}-{descriptor.version}.records"
        self._bytes = descriptor.length * np.dtype(descriptor.dtype).itemsize
        self._width = -(-self._bytes // 8)
        self._mapped = self._warmed = _NOTHING
        self._inode = 0
        self._prefetches_left = 1
        self._mapping = threading.Lock()

    def get(
        self, slots: NDArray[np.int64], fingerprints: NDArray[np.int64]
    ) -> tuple[np.ndarray, NDArray[np.bool_]]:
        """The (n, length) descriptors of `slots`, and which exist. `fingerprints` is by slot."""
        words = np.empty((len(slots), self._width), np.uint64)
        found = np.zeros(len(slots), np.bool_)
        mapped, faults = self._map(), _major_faults()
        if self._prefetches_left > 0 and len(slots) > 1:
            self._prefetches_left -= 1
            self._prefetch(mapped, slots)
        _gather(mapped, slots, fingerprints, words, found)
        if _major_faults() > faults:
            self._prefetches_left = _PREFETCHES
        records = words.view(np.uint8)[:, : self._bytes].view(self._descriptor.dtype)
        if not found.all():
            words[~found] = 0
            row_of = {slot: row for row, slot in enumerate(slots.tolist())}
            for fetched, descriptors in self._fetch(self._descriptor, slots[~found]):
                rows = [row_of[slot] for slot in fetched.tolist()]
                records[rows], found[rows] = descriptors, True
                self._keep(fetched, words[rows], fingerprints)
        return np.ascontiguousarray(records), found

    def warm(self) -> None:
        """Load the file's pages now. Page faults in a search would cost more than its rerank."""
        if (mapped := self._map()) is not self._warmed:
            self._warmed = mapped
            run = np.empty(_WARMED_AT_ONCE // 8, np.uint64)
            with contextlib.suppress(OSError), self._path.open("rb", 0) as file:
                for start in range(0, min(len(mapped), _MOST_WARMED_BYTES // 8), len(run)):
                    # Reading gets the disk's read-ahead, and shows that the file is still there.
                    _touch(mapped[start : start + (file.readinto(run.data) or 0) // 8])

    def discard(self) -> None:
        """Give back the room of removed shapes' records. The others are fetched again."""
        self.unmap()
        with contextlib.suppress(OSError):
            once_closed(self._path.unlink)

    def unmap(self) -> None:
        """Windows deletes no file that is mapped. Searches under way keep it until they end."""
        with self._mapping:
            self._mapped = self._warmed = _NOTHING

    def _prefetch(self, mapped: NDArray[np.uint64], slots: NDArray[np.int64]) -> None:
        """Ask the disk for all these records at once. Page faults would wait for each in turn."""
        if mapped is _NOTHING or not hasattr(mmap, "MADV_WILLNEED"):
            return
        mapping, stride = cast(Any, mapped.base).obj, 8 * (self._width + 1)
        starts = slots * stride
        if len(slots) > _MANY and len(blocks := np.unique(starts // _BLOCK_BYTES)) < len(slots) / 8:
            starts, stride = blocks * _BLOCK_BYTES, _BLOCK_BYTES  # they lie on most of its pages
        for start in starts.tolist():
            if start < len(mapping):
                into_page = start % mmap.PAGESIZE
                mapping.madvise(mmap.MADV_WILLNEED, start - into_page, into_page + stride)

    def _map(self) -> NDArray[np.uint64]:
        """A mapping of the file at its present length, since reading past the end would crash."""
        try:
            status = self._path.stat()
            with self._mapping:
                if (status.st_ino, status.st_size // 8) != (self._inode, len(self._mapped)):
                    with self._path.open("rb") as file:
                        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                    if sys.platform != "win32":
                        mapping.madvise(mmap.MADV_RANDOM)
                    self._mapped = np.frombuffer(mapping, np.uint64, len(mapping) // 8)
                    self._inode = status.st_ino
                return self._mapped
        except OSError, ValueError:  # absent or empty
            return _NOTHING

    def _keep(
        self, slots: NDArray[np.int64], words: NDArray[np.uint64], fingerprints: NDArray[np.int64]
    ) -> None:
        stride = 8 * (self._width + 1)
        # On a full or read-only disk, searches go on from the catalog.
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with open(self._path, "r+b", 0, opener=open_sparse) as file:
                for row, slot in enumerate(slots.tolist()):
                    checksum = np.uint64(_checksum(words, row, fingerprints[slot]))
                    file.seek(slot * stride)
                    file.write(words[row].tobytes() + checksum.tobytes())
                # Grow in steps, since each change of length costs readers a new mapping.
                if file.tell() >= os.fstat(file.fileno()).st_size:
                    file.seek(file.tell() + file.tell() // 16)
                    file.write(b"\0")
