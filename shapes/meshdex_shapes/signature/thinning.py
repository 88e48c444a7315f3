"""A few of the samples, spread evenly in space whatever order the faces came in."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.sampling import Samples
from meshdex_shapes.kernels.jit import fast_kernel

_COUNT = 1024
_SIDE = 32

# Each cell number's bits, moved three places apart.
_SPREAD = np.array([sum((i >> bit & 1) << 3 * bit for bit in range(5)) for i in range(_SIDE)])


def thin_samples(samples: Samples) -> Samples:
    """1,024 samples at equal steps along a space-filling curve: every k-th is even too."""
    cells = (np.tanh(samples.points / 2) + 1) * np.float32(_SIDE / 2 - 0.01)
    step = cells.shape[1] // _COUNT
    kept = np.argsort(_morton_codes(cells), kind="stable")[step // 2 :: step]
    return Samples(samples.points.take(kept, axis=1), samples.normals.take(kept, axis=1))


@fast_kernel
def _morton_codes(cells: NDArray[np.float32]) -> NDArray[np.uint16]:
    codes = np.zeros(cells.shape[1], np.uint16)
    for axis in range(3):
        for i in range(len(codes)):
            codes[i] |= _SPREAD[np.uint64(cells[axis, i])] << (2 - axis)
    return codes
