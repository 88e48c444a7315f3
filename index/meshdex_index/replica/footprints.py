"""The footprints of every shape's holes, with an inverted index of their pairs of sites."""

import numpy as np
from numpy.typing import NDArray

from meshdex_index.replica.slot_index import SlotIndex
from meshdex_index.replica.slots import pad_to
from meshdex_shapes.features.records import RECORD
from meshdex_shapes.footprints import pair_keys
from meshdex_shapes.footprints.matching import Template
from meshdex_shapes.footprints.sites import Footprints, Indices, footprints_of

_RUN_RATIO = 8  # each run of postings is at least this many times as long as the next


class FootprintIndex(SlotIndex):
    """`footprints` has slots for its shapes' numbers. Its arrays have room to spare at the end."""

    def __init__(self) -> None:
        super().__init__()
        self.footprints = footprints_of(np.zeros(0, RECORD), *np.zeros((2, 0), np.int64))
        self._count = 0
        self._runs: list[Indices] = []

    def add(self, slots: NDArray[np.int64], vectors: np.ndarray) -> None:
        """`vectors` holds the stored bytes of each shape's features."""
        counts = np.fromiter(map(len, vectors), np.int64) // RECORD.itemsize
        numbers = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        new = footprints_of(np.frombuffer(b"".join(vectors), RECORD), slots.repeat(counts), numbers)
        self._add_run(pair_keys.postings_of(new, self._count))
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

    def candidates(
        self, template: Template, allowed: NDArray[np.bool_], least: int
    ) -> tuple[Indices, Indices]:
        """The footprints of allowed slots that may have `least` of the sites, and how many each."""
        shared = pair_keys.count_shared_pairs(self._runs, template, self._count)
        rows = np.flatnonzero(shared >= least * (least - 1) // 2)
        rows = rows[allowed[self.footprints.shapes[rows]]]
        sizes = self.footprints.starts[rows + 1] - self.footprints.starts[rows]
        most = (0.5 + np.sqrt(0.25 + 2 * shared[rows])).astype(np.int64)  # the n of n (n - 1) / 2
        return rows, np.minimum(most, sizes).clip(max=len(template.sites))


def _append(array: np.ndarray, used: int, more: np.ndarray) -> np.ndarray:
    array = pad_to(array, used + len(more))
    array[used : used + len(more)] = more
    return array
