"""Morton codes, which number the cells of a grid along a curve that keeps near cells together.

A cell's code interleaves the bits of its three coordinates.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import fast_kernel


def spread_table(places: Sequence[int]) -> NDArray[np.int64]:
    """For each number of `len(places)` bits, the number that has its bit i at `places[i]`."""
    bits = np.arange(2 ** len(places))[:, None] >> np.arange(len(places)) & 1
    return bits @ (1 << np.array(places))


_SPREAD = spread_table(range(0, 30, 3)).astype(np.uint32)


@fast_kernel
def morton_codes(cells: NDArray[np.float32]) -> NDArray[np.uint32]:
    """The (n,) codes of (3, n) coordinates from 0 to below 1,024. Their fractions are dropped."""
    codes = np.zeros(cells.shape[1], np.uint32)
    for axis in range(3):
        for i in range(len(codes)):
            codes[i] |= _SPREAD[np.uint64(cells[axis, i])] << (2 - axis)
    return codes
