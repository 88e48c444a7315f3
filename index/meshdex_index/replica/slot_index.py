"""What a replica needs of each kind of index."""

import numpy as np
from numpy.typing import NDArray

from meshdex_index.replica.slots import pad_to


class SlotIndex:
    """Append-only: a removed shape stays until the next rebuild, and a selection hides it."""

    def __init__(self) -> None:
        self.holds = np.zeros(0, np.bool_)
        self.lists = 0  # of a fit. With none, a search finds all that it should.

    def __len__(self) -> int:
        return int(np.count_nonzero(self.holds))

    def add(self, slots: NDArray[np.int64], vectors: np.ndarray) -> None:
        """Enter shapes, with what `IndexSpec.vectors` made of their descriptors."""
        self.holds = pad_to(self.holds, int(slots.max()) + 1)
        self.holds[slots] = True

    def held(self, length: int) -> NDArray[np.bool_]:
        """Which of the first `length` slots are in the index."""
        return pad_to(self.holds, length)[:length]
