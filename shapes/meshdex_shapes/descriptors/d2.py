"""The D2 shape distribution (Osada et al. 2001, as Leifman et al. compare it). Metric: L1.

The histogram of the distance between two independent points of the posed surface.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.posed_mesh import SAMPLE_COUNT, PosedMesh

BINS = 64
LONGEST = 4.0  # The last bin also takes what is longer.
_ROUNDS = 12
_STRIDE = int(SAMPLE_COUNT * 0.618034) | 1


def compute(posed: PosedMesh) -> NDArray[np.float16]:
    """(BINS,) shares of the pairs."""
    counts = np.zeros(BINS, np.int32)
    _count_pairs(posed.samples.points, counts)
    return (counts / (_ROUNDS * SAMPLE_COUNT)).astype(np.float16)


@fast_kernel
def _count_pairs(points: NDArray[np.float32], counts: NDArray[np.int32]) -> None:
    """Pair point i with point (i + shift) × _STRIDE: a lattice, spread evenly over all pairs."""
    partners = np.empty((3, 2 * SAMPLE_COUNT), np.float32)
    for axis in range(3):
        for i in range(SAMPLE_COUNT):
            partner = points[axis, i * _STRIDE % SAMPLE_COUNT]
            partners[axis, i] = partners[axis, i + SAMPLE_COUNT] = partner
    bins = np.empty(SAMPLE_COUNT, np.uint32)
    for turn in range(_ROUNDS):
        shift = 1 + turn * (SAMPLE_COUNT // _ROUNDS - 9)
        for i in range(SAMPLE_COUNT):
            square = np.float32(0)
            for axis in range(3):
                square += (points[axis, i] - partners[axis, np.uint64(i + shift)]) ** 2
            bins[i] = min(np.sqrt(square) * np.float32(BINS / LONGEST), np.float32(BINS - 1))
        for i in range(SAMPLE_COUNT):
            counts[bins[i]] += 1


DESCRIPTOR = Descriptor("d2", 1, np.dtype(np.float16), BINS, compute)
