"""Sphere projection (Leifman, Katz, Tal and Meir, Equations 1 and 2). Metric: L2.

On a grid of directions over the enclosing sphere, of radius R:

    D₁ = the distance from that point of the sphere to the nearest point of the surface
    D₂ = the mean of R - r over the surface points that lie in that direction, or R if none does
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.kernels.blocks import lesser
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.posed_mesh import SAMPLE_COUNT, PosedMesh

LATITUDES, LONGITUDES = 12, 24
_CELLS = LATITUDES * LONGITUDES
_QUARTER = LONGITUDES // 4
_STEP = np.pi / LATITUDES

_ALPHA = (np.arange(_CELLS) % LONGITUDES + 0.5) * _STEP
_THETA = (np.arange(_CELLS) // LONGITUDES + 0.5) * _STEP - np.pi / 2
DIRECTIONS = np.array(
    [np.cos(_THETA) * np.cos(_ALPHA), np.cos(_THETA) * np.sin(_ALPHA), np.sin(_THETA)], np.float32
)
# The cells' borders within a right angle: comparing slopes vectorises, and atan2 does not.
_BORDERS = np.tan(np.arange(1, _QUARTER) * _STEP).astype(np.float32)
# A sheet in a principal plane lies on a border, and rounding must not choose its side.
_ON_PLANE = np.float32(1e-4)

# D₁ varies slowly, so every fourth point is enough for it.
_SPARSE_COUNT = SAMPLE_COUNT // 4


def compute(posed: PosedMesh) -> NDArray[np.float16]:
    """D₁ and then D₂, each (LATITUDES, LONGITUDES) flattened, in units of R. The poles are on z."""
    parts = np.empty((2, _CELLS), np.float32)
    _project(posed.samples.points, np.float32(posed.pose.radius), parts)
    return parts.astype(np.float16).ravel()


@fast_kernel
def _project(points: NDArray[np.float32], radius: np.float32, parts: NDArray[np.float32]) -> None:
    # |u - p|² = 1 + |p|² - 2 u·p for a unit vector u.
    terms = np.empty((4, _SPARSE_COUNT), np.float32)
    for i in range(_SPARSE_COUNT):
        j = i * (SAMPLE_COUNT // _SPARSE_COUNT)
        x, y, z = points[0, j] / radius, points[1, j] / radius, points[2, j] / radius
        terms[0, i], terms[1, i], terms[2, i] = x + x, y + y, z + z
        terms[3, i] = np.float32(1) + x * x + y * y + z * z
    for cell in range(_CELLS):
        x, y, z = DIRECTIONS[0, cell], DIRECTIONS[1, cell], DIRECTIONS[2, cell]
        least = np.float32(4)
        for i in range(_SPARSE_COUNT):
            least = lesser(least, terms[3, i] - x * terms[0, i] - y * terms[1, i] - z * terms[2, i])
        parts[0, cell] = np.sqrt(max(least, np.float32(0)))

    cells, radii = np.empty(SAMPLE_COUNT, np.uint32), np.empty(SAMPLE_COUNT, np.float32)
    for i in range(SAMPLE_COUNT):
        x, y, z = points[0, i], points[1, i], points[2, i]
        cells[i], radii[i] = _cell(x, y, z), np.sqrt(x * x + y * y + z * z) / radius
    sums = np.zeros((_CELLS, 2), np.float32)
    for i in range(SAMPLE_COUNT):
        sums[cells[i], 0] += radii[i]
        sums[cells[i], 1] += np.float32(1)
    for cell in range(_CELLS):
        parts[1, cell] = 1 - sums[cell, 0] / max(sums[cell, 1], 1)


@fast_kernel
def _cell(x: np.float32, y: np.float32, z: np.float32) -> int:
    """The direction with the nearest longitude and latitude, found in one octant and unfolded."""
    across = np.sqrt(x * x + y * y)
    longitude = latitude = 0
    for border in range(_QUARTER - 1):
        longitude += abs(y) > _BORDERS[border] * abs(x)
        latitude += abs(z) > _BORDERS[border] * across
    longitude = 2 * _QUARTER - 1 - longitude if x < -_ON_PLANE else longitude
    longitude = LONGITUDES - 1 - longitude if y < -_ON_PLANE else longitude
    latitude = _QUARTER - 1 - latitude if z < -_ON_PLANE else _QUARTER + latitude
    return latitude * LONGITUDES + longitude


DESCRIPTOR = Descriptor("sphere", 1, np.dtype(np.float16), 2 * _CELLS, compute)
