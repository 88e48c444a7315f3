"""Surface moments (Elad, Tal and Ar 2001, as Leifman et al. compare them). Metric: L2.

m_pqr = mean of xᵖ y^q zʳ over the posed surface.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.subject import Subject

ORDER = 4
EXPONENTS = np.array([(p, q, r) for p, q, r in np.ndindex(5, 5, 5) if 2 <= p + q + r <= ORDER])


def compute(subject: Subject) -> NDArray[np.float16]:
    points = subject.samples.points
    powers = [np.ones_like(points)]
    for _ in range(ORDER):
        powers.append(powers[-1] * points)
    values = (
        np.array([(powers[p][0] * powers[q][1]) @ powers[r][2] for p, q, r in EXPONENTS])
        / points.shape[1]
    )
    return (np.sign(values) * np.sqrt(np.abs(values))).astype(np.float16)


def vectors(stored: NDArray[np.float16]) -> NDArray[np.float32]:
    """(n, length) to (n, length), to compare by L2."""
    return stored.astype(np.float32)


DESCRIPTOR = Descriptor("moments", 1, np.dtype(np.float16), len(EXPONENTS), compute)
