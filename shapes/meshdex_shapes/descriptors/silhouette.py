"""Silhouettes: SA and ESA (Chaouch and Verroust-Blondet 2006, Sections 3.1 and 3.2.1). Metric: L1.

Rays from the centre of each of three views meet the outer contour. The descriptor is the low
Fourier magnitudes of their lengths, and three relevance indices: the covered area R_a
(Equation 1), its square root R_sa, and the contour's mean chord R_c (Equation 2).
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.descriptors.relevance import pack, weighted
from meshdex_shapes.jit import fast_kernel
from meshdex_shapes.subject import RESOLUTION, Subject
from meshdex_shapes.views import IMAGE_AXES

COEFFICIENTS = 100
RELEVANCE = ("ra", "rsa", "rc")
RAYS = 256
_ANGLES = (np.arange(RAYS) + 0.5) * 2 * np.pi / RAYS
_DIRECTIONS = np.array([np.sin(_ANGLES), np.cos(_ANGLES)], np.float32)


def compute(subject: Subject) -> NDArray[np.float16]:
    views = subject.views
    centre = (-views.grid.low / views.grid.pitch).tolist()
    lengths, indices = np.empty((3, RAYS), np.float32), np.empty((3, len(RELEVANCE)))
    for axis, (row, column) in enumerate(IMAGE_AXES):
        area, chord = _trace(
            views.far[axis], centre[row], centre[column], _DIRECTIONS, lengths[axis]
        )
        indices[axis] = area, area**0.5, chord
    spectra = np.abs(np.fft.rfft(lengths)[:, :COEFFICIENTS]) / (RAYS * RESOLUTION / 2)
    return pack(spectra, indices)


def vectors(stored: NDArray[np.float16], relevance: str | None) -> NDArray[np.float32]:
    """(n, length) to (n, 300), to compare by L1. SA has no relevance index; ESA has "rsa"."""
    return weighted(stored, 3, RELEVANCE, relevance)


@fast_kernel
def _trace(far, centre_row, centre_column, directions, lengths):
    rows, columns = far.shape
    for ray in range(RAYS):
        dy, dx = directions[0, ray], directions[1, ray]
        reach = min(
            ((rows if dy > 0 else 0) - centre_row) / dy,
            ((columns if dx > 0 else 0) - centre_column) / dx,
        )
        step = int(reach - 0.501)
        while (
            step >= 0
            and far[int(centre_row + dy * (step + 0.5)), int(centre_column + dx * (step + 0.5))]
            < -1e17
        ):
            step -= 1
        lengths[ray] = step + 1
    y, x = lengths * directions[0], lengths * directions[1]
    chords = 0.0
    for i in range(RAYS):
        for j in range(RAYS):
            chords += np.sqrt((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2)
    return (far > -1e17).sum(), chords / (RAYS * (RAYS - 1))


DESCRIPTOR = Descriptor(
    "silhouette", 1, np.dtype(np.float16), 3 * (COEFFICIENTS + len(RELEVANCE)), compute
)
