"""What an index holds. Methods declare it, and a replica builds it and keeps it current."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from meshdex_shapes.descriptors.descriptor import Descriptor


class Metric(Enum):
    L1 = auto()
    L2 = auto()  # squared, as FAISS gives it
    L2_OF_BYTES = auto()  # the same over int8, kept exactly; a large collection gets inverted lists
    SHARED_HOLES = auto()  # no vectors, and so no FAISS: see `footprints.py`


@dataclass(frozen=True, eq=False)
class IndexSpec:
    """One index: the descriptor that it is built from, and how distances are measured in it.

    Attributes:
        vectors: From (n, length) stored descriptors to (n, d) search vectors, or to (n, m, d)
            where a shape has several. A shape is as near as its nearest one.
        mapped: The descriptors that a rerank reads for each candidate. Upkeep maps them ahead.
    """

    name: str
    descriptor: Descriptor
    metric: Metric
    vectors: Callable[[np.ndarray], np.ndarray] = np.asarray
    mapped: tuple[Descriptor, ...] = ()

    @cached_property
    def layout(self) -> tuple[int, int]:
        """How many vectors a shape has, and their dimensions."""
        one = self.vectors(np.ones((1, self.descriptor.length), self.descriptor.dtype))
        return one.size // one.shape[-1], one.shape[-1]
