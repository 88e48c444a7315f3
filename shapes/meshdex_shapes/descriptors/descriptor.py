"""The declaration that each descriptor makes of itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from meshdex_shapes.descriptors.posed_mesh import PosedMesh


@dataclass(frozen=True)
class Descriptor:
    """A fixed-length array that is computed from a shape and stored as raw bytes.

    Attributes:
        version: raised whenever `compute` changes its results, so that stored ones are redone.
        compute: gives (length,) of `dtype`.
    """

    name: str
    version: int
    dtype: np.dtype
    length: int
    compute: Callable[[PosedMesh], np.ndarray]
