"""Surface moments (Elad, Tal and Ar 2001, as Leifman et al. compare them). Metric: L2.

m_pqr is the mean of xᵖ y^q zʳ over the posed surface, for 2 <= p + q + r <= 4. Each is kept as
its signed square root: otherwise the few that are large along the first axis decide alone.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.subject import Subject

# Every monomial wanted is one of xx, xy, xz, yy, yz and zz, times one of those or 1, x, y or z.
_LINEAR = np.eye(4, dtype=int)[:, 1:]
_FACTORS = [_LINEAR[i] + _LINEAR[j] for i in range(4) for j in range(i, 4)]
_PRODUCTS = [tuple((a + b).tolist()) for a in _FACTORS[4:] for b in _FACTORS]

EXPONENTS = sorted(set(_PRODUCTS))
_PLACES = np.array([_PRODUCTS.index(exponents) for exponents in EXPONENTS])
_LARGEST = float(np.finfo(np.float16).max)


def compute(subject: Subject) -> NDArray[np.float16]:
    """(31,) in the order of EXPONENTS."""
    points = subject.samples.points
    factors = np.empty((len(_FACTORS), points.shape[1]), np.float32)
    factors[0], factors[1:4] = 1, points
    for axis, start in enumerate((4, 7, 9)):
        np.multiply(points[axis], points[axis:], out=factors[start : start + 3 - axis])
    means = (factors[4:] @ factors.T).take(_PLACES) / points.shape[1]
    return np.copysign(np.minimum(np.sqrt(np.abs(means)), _LARGEST), means).astype(np.float16)


def vectors(stored: NDArray[np.float16]) -> NDArray[np.float32]:
    """(n, length) to (n, length), to compare by L2."""
    return stored.astype(np.float32)


DESCRIPTOR = Descriptor("moments", 1, np.dtype(np.float16), len(EXPONENTS), compute)
