"""The declaration that each descriptor makes of itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from meshdex_shapes.posed_mesh import PosedMesh

ANY_LENGTH = 0


@dataclass(frozen=True)
class Descriptor:
    """An array that is computed from a shape and stored as raw bytes.

    Attributes:
        version: raised whenever `compute` changes its results, so that stored ones are redone.
        length: the same for every shape, unless it is `ANY_LENGTH`.
        compute: gives (length,) of `dtype`.
        queue: "ingest" for every shape as it is added. "deep" for slow ones, which need the
            collection's network, and follow in a job of their own.
    """

    name: str
    version: int
    dtype: np.dtype
    length: int
    compute: Callable[[PosedMesh], np.ndarray]
    queue: str = "ingest"

    @property
    def tag(self) -> str:
        return f"{self.name}{self.version}"
