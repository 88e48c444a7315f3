"""Depth buffers: DBA and EDBA (Chaouch and Verroust-Blondet 2006). Metric: L1."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.descriptors.relevance import pack, weighted
from meshdex_shapes.subject import Subject
from meshdex_shapes.views import IMAGE_AXES

COEFFICIENTS = 78
RELEVANCE = ("ra", "rd", "rg")
HALF_SIDE = 2.0
_F = np.array(
    sorted(
        ((p, q) for p in range(-7, 8) for q in range(8) if q > 0 or p >= 0),
        key=lambda f: f[0] ** 2 + f[1] ** 2,
    )[:78]
)


def compute(subject: Subject) -> NDArray[np.float16]:
    views = subject.views
    pitch = views.grid.pitch[0]
    at = [views.grid.low[a] + (np.arange(views.grid.resolution[a]) + 0.5) * pitch for a in range(3)]
    waves = [np.exp(-0.5j * np.pi * np.outer(np.arange(-7, 8), x)).astype(np.complex64) for x in at]
    spectra, indices = [], []
    for axis, (row, column) in enumerate(IMAGE_AXES):
        covered = (
            (views.near[axis] <= views.far[axis])
            & (abs(at[row]) < 2)[:, None]
            & (abs(at[column]) < 2)
        )
        for depth in (-views.near[axis], views.far[axis]):
            image = np.clip(depth / 4 + 0.5, 0, 1) * covered
            spectra.append(
                abs(waves[row] @ image @ waves[column].T)[_F[:, 0] + 7, _F[:, 1] + 7] * pitch**2
            )
            indices.append([covered.sum(), image.sum(), 1.0 + covered.sum() ** 0.5])
    return pack(np.array(spectra), np.array(indices))


def vectors(stored: NDArray[np.float16], relevance: str | None) -> NDArray[np.float32]:
    """(n, length) to (n, 468), to compare by L1. DBA has no relevance index; EDBA has "rg"."""
    return weighted(stored, 6, RELEVANCE, relevance)


DESCRIPTOR = Descriptor(
    "depth", 1, np.dtype(np.float16), 6 * (COEFFICIENTS + len(RELEVANCE)), compute
)
