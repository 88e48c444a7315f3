"""What a search sees of a replica: the shapes that pass its filters, at one moment."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from meshdex_index.replica.index_spec import IndexSpec
from meshdex_index.replica.records import Fetch
from meshdex_index.replica.slot_index import SlotIndex
from meshdex_index.replica.slots import SlotTable
from meshdex_index.replica.vectors import Selection, VectorIndex
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.kernels.jit import kernel
from meshdex_shapes.signature.matching import dot


@dataclass(frozen=True)
class View:
    """It is valid inside `Replica.view`.

    Attributes:
        records: Gives the (n, length) descriptors of some slots, and which of them exist.
        fetch: Gives them from the catalog, and keeps no copy.
    """

    table: SlotTable
    selection: Selection
    records: Callable[[Descriptor, NDArray[np.int64]], tuple[np.ndarray, NDArray[np.bool_]]]
    spec: IndexSpec | None
    index: SlotIndex | None
    fetch: Fetch

    def narrow(self, passes: NDArray[np.bool_]) -> Self:
        """The view of only those slots that also pass a mask."""
        selection = Selection(self.selection.mask & passes, of=len(self.index or ()))
        return replace(self, selection=selection)

    def of_size(self, size: float, within: float) -> Self:
        """The view of only those shapes whose size is within this fraction of `size`."""
        margin = size * (within + 1e-6)  # a copy's size differs by rounding
        return self.narrow(np.abs(self.table.sizes - size) <= margin)

    def nearest(
        self, vector: np.ndarray, count: int, exact: bool
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The slots and distances of the `count` nearest shapes, with all that tie for last."""
        assert self.spec and isinstance(self.index, VectorIndex)
        if not (self.index.lists and self.selection.is_narrow(len(self.table))):
            return self.index.nearest(vector, count, self.selection, exact)
        stored, found = self.records(self.spec.descriptor, self.selection.slots)
        per_shape, dimensions = self.spec.layout
        rows = np.ascontiguousarray(self.spec.vectors(stored)).reshape(-1, dimensions)
        distances = squared_distances(vector, rows).reshape(-1, per_shape).min(axis=1)[found]
        last = np.partition(distances, count - 1)[count - 1] if len(distances) > count else np.inf
        return self.selection.slots[found][distances <= last], distances[distances <= last]


@kernel
def squared_distances(query: NDArray[np.int8], rows: NDArray[np.int8]) -> NDArray[np.float32]:
    distances, own = np.empty(len(rows), np.float32), dot(query, query)
    for i in range(len(rows)):
        distances[i] = own + dot(rows[i], rows[i]) - 2 * dot(query, rows[i])
    return distances
