"""The D2 shape distribution (Osada et al. 2001, as Leifman et al. compare it). Metric: L1.

The histogram of the distance between two independent points of the posed surface.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.jit import fast_kernel
from meshdex_shapes.subject import Subject

BINS = 64
LONGEST = 4.0  # The last bin also takes what is longer.
_ROUNDS = 4


def compute(subject: Subject) -> NDArray[np.float16]:
    counts = np.zeros(BINS, np.int32)
    _count_pairs(subject.samples.points, counts)
    return (counts / counts.sum()).astype(np.float16)


def vectors(stored: NDArray[np.float16]) -> NDArray[np.float32]:
    """(n, length) to (n, length), to compare by L1."""
    return stored.astype(np.float32)


@fast_kernel
def _count_pairs(points, counts):
    count = points.shape[1]
    for turn in range(_ROUNDS):
        for i in range(count):
            j = (i * 5063 + turn * 2039 + 1) % count
            square = (
                (points[0, i] - points[0, j]) ** 2
                + (points[1, i] - points[1, j]) ** 2
                + (points[2, i] - points[2, j]) ** 2
            )
            counts[min(int(np.sqrt(square) * BINS / LONGEST), BINS - 1)] += 1


DESCRIPTOR = Descriptor("d2", 1, np.dtype(np.float16), BINS, compute)
