"""What a search needs to know of every shape, in arrays by slot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pad_to(array: np.ndarray, length: int) -> np.ndarray:
    """`array`, padded with zeros to at least `length`, with room to spare."""
    if length <= len(array):
        return array
    longer = np.zeros((length + length // 8 + 64, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class SlotTable:
    """A slot's size and fingerprint never change. It may be renamed, and stops being alive."""

    def __init__(self) -> None:
        self.next_slot = 0
        self.slot_of: dict[str, int] = {}
        self.ids = np.zeros(0, object)
        self.sizes = np.zeros(0, np.float64)
        self.fingerprints = np.zeros(0, np.int64)
        self.alive = np.zeros(0, np.bool_)

    def __len__(self) -> int:
        return len(self.slot_of)

    def add(self, rows: Sequence[Sequence[Any]]) -> None:
        """Enter rows of (slot, id, size, fingerprint), in slot order."""
        if not rows:
            return
        slots, ids, sizes, fingerprints, *_ = zip(*rows, strict=True)
        at = np.array(slots)
        self.next_slot = max(self.next_slot, slots[-1] + 1)
        self.ids, self.sizes, self.fingerprints, self.alive = (
            pad_to(array, slots[-1] + 1)
            for array in (self.ids, self.sizes, self.fingerprints, self.alive)
        )
        for slot in at[self.alive[at]].tolist():  # it may come again under another id
            del self.slot_of[self.ids[slot]]
        # A shape replaced while the catalog was being read arrives in both versions.
        self.alive[[self.slot_of[shape_id] for shape_id in ids if shape_id in self.slot_of]] = False
        self.ids[at], self.sizes[at], self.fingerprints[at] = ids, sizes, fingerprints
        self.alive[at] = True
        self.slot_of.update(zip(ids, slots, strict=True))

    def remove(self, slots: Sequence[int]) -> None:
        for slot in slots:
            if slot < len(self.alive) and self.alive[slot]:
                self.alive[slot] = False
                del self.slot_of[self.ids[slot]]

    def order(self, slots: NDArray[np.int64], keys: np.ndarray) -> NDArray[np.intp]:
        """The order that sorts `keys` upwards. Ties break by id, so that every server agrees."""
        order = keys.argsort(kind="stable")
        in_order = keys[order]
        if ties := (in_order[1:] == in_order[:-1]).nonzero()[0].tolist():
            tied = sorted({*ties, *(place + 1 for place in ties)})
            members = order[tied]
            pairs = zip(keys[members].tolist(), self.ids[slots[members]], members, strict=True)
            order[tied] = [member for _, _, member in sorted(pairs)]
        return order
