"""The footprints of every shape's holes, with an inverted index of their pairs of sites."""

import numpy as np
from numpy.typing import NDArray

from meshdex_index.replica.slot_index import SlotIndex
from meshdex_index.replica.slots import pad_to
from meshdex_shapes.features.records import RECORD
from meshdex_shapes.footprints import pair_keys
from meshdex_shapes.footprints.pair_keys import Keys, Wanted
from meshdex_shapes.footprints.sites import Footprints, Indices, footprints_of

_RUN_RATIO = 8  # each run of postings is at least this many times as long as the next


class FootprintIndex(SlotIndex):
    """The shapes in `footprints` are slots. Its arrays, and those of `keys`, have room to spare."""

    def __init__(self) -> None:
        super().__init__()
        self.footprints = footprints_of(np.zeros(0, RECORD), *np.zeros((2, 0), np.int64))
        self.keys = Keys(np.zeros(0, np.int32), np.zeros(1, np.int64))
        self._count = 0
        self._runs: list[Indices] = []

    def add(self, slots: NDArray[np.int64], vectors: np.ndarray) -> None:
        """`vectors` holds the stored bytes of each shape's features."""
        counts = np.fromiter(map(len, vectors), np.int64) // RECORD.itemsize
        numbers = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        new = footprints_of(np.frombuffer(b"".join(vectors), RECORD), slots.repeat(counts), numbers)
        keys, postings = pair_keys.index_pairs(new, self._count)
        self._add_run(postings)
        used = int(self.keys.starts[self._count])
        self.keys = Keys(
            _append(self.keys.keys, used, keys.keys),
            _append(self.keys.starts, self._count, used + keys.starts),
        )
        old, used = self.footprints, int(self.footprints.starts[self._count])
        self.footprints = Footprints(
            _append(old.sites, used, new.sites),
            _append(old.starts, self._count, used + new.starts),
            _append(old.axes, self._count, new.axes),
            _append(old.shapes, self._count, new.shapes),
            _append(old.totals, self._count, new.totals),
        )
        self._count += len(new.shapes)
        super().add(slots, vectors)

    def _add_run(self, postings: Indices) -> None:
        """Short runs are merged into longer ones, so that adding a shape never sorts them all."""
        while self._runs and len(self._runs[-1]) <= _RUN_RATIO * len(postings):
            postings = np.sort(np.concatenate([self._runs.pop(), postings]), kind="stable")
        self._runs.append(postings)

    def bounds(self, wanted: Wanted) -> NDArray[np.int32]:
        """By footprint, the most sites that it can share with a template."""
        pairs = pair_keys.most_shared(self._runs, wanted, self._count).astype(np.float32)
        sites = (0.501 + np.sqrt(0.25 + 2 * pairs)).astype(np.int32)  # the n of n (n - 1) / 2
        starts = self.footprints.starts[: self._count + 1]
        return np.minimum(sites, np.diff(starts), dtype=np.int32, casting="unsafe")


def _append(array: np.ndarray, used: int, more: np.ndarray) -> np.ndarray:
    array = pad_to(array, used + len(more))
    array[used : used + len(more)] = more
    return array
