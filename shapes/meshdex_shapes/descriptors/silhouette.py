"""Silhouettes: SA and ESA (Chaouch and Verroust-Blondet 2006, Sections 3.1 and 3.2.1). Metric: L1.

Rays from the centre of each of three views meet the outer contour. The descriptor is the low
Fourier magnitudes of their lengths, and three relevance indices: the covered area R_a
(Equation 1), its square root R_sa, and the contour's mean chord R_c (Equation 2).
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.descriptors.relevance import pack, weight_views
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.posed_mesh import RESOLUTION, PosedMesh
from meshdex_shapes.rendering.views import EMPTY, IMAGE_AXES

COEFFICIENTS = 100
RELEVANCE = ("ra", "rsa", "rc")
RAYS = 256
_ANGLES = (np.arange(RAYS) + 0.5) * 2 * np.pi / RAYS
_DIRECTIONS = np.array([np.sin(_ANGLES), np.cos(_ANGLES)], np.float32)


def compute(posed: PosedMesh) -> NDArray[np.float16]:
    """Three views, each as 100 magnitudes (in half-sides of the cube) and R̄_a, R̄_sa, R̄_c."""
    views = posed.views
    centre = (-views.grid.low / views.grid.pitch).tolist()
    lengths, indices = np.empty((3, RAYS), np.float32), np.empty((3, len(RELEVANCE)))
    for axis, (row, column) in enumerate(IMAGE_AXES):
        area, chord = _trace(views.far[axis], centre[row], centre[column], lengths[axis])
        indices[axis] = area, area**0.5, chord
    spectra = np.abs(np.fft.rfft(lengths)[:, :COEFFICIENTS]) / (RAYS * RESOLUTION / 2)
    return pack(spectra, indices)


def vectors(stored: NDArray[np.float16], relevance: str | None) -> NDArray[np.float32]:
    """(n, length) to (n, 300), to compare by L1. SA has no relevance index; ESA has "rsa"."""
    return weight_views(stored, 3, RELEVANCE, relevance)


@fast_kernel
def _trace(
    far: NDArray[np.float32], centre_row: float, centre_column: float, lengths: NDArray[np.float32]
) -> tuple[int, np.float32]:
    """Fill (RAYS,) with the pixels out to the last covered one. Returns R_a and R_c."""
    rows, columns = far.shape
    contour = np.empty((2, 2, RAYS // 2), np.float32)
    for ray in range(RAYS):
        dy, dx = _DIRECTIONS[0, ray], _DIRECTIONS[1, ray]
        to_border = min(
            ((rows if dy > 0 else 0) - centre_row) / dy,
            ((columns if dx > 0 else 0) - centre_column) / dx,
        )
        # Walk inwards through the middles of unit steps, from the last that is inside the image.
        length = int(to_border + 0.499)
        y, x = centre_row + dy * (length - 0.5), centre_column + dx * (length - 0.5)
        while length > 0 and far[np.uint64(int(y)), np.uint64(int(x))] == -EMPTY:
            length, y, x = length - 1, y - dy, x - dx
        lengths[ray] = length
        contour[ray % 2, 0, ray // 2], contour[ray % 2, 1, ray // 2] = length * dy, length * dx

    # The chords from even points to odd ones sample all chords evenly, at a quarter of the cost.
    chords = np.float32(0)
    for i in range(RAYS // 2):
        for j in range(RAYS // 2):
            rise, run = contour[0, 0, i] - contour[1, 0, j], contour[0, 1, i] - contour[1, 1, j]
            chords += np.sqrt(rise * rise + run * run)
    area = 0
    for row in range(rows):
        for column in range(columns):
            area += far[row, column] != -EMPTY
    return area, chords / (RAYS // 2) ** 2


DESCRIPTOR = Descriptor(
    "silhouette", 1, np.dtype(np.float16), 3 * (COEFFICIENTS + len(RELEVANCE)), compute
)
