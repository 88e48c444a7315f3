"""How pairs of surface points face each other, by their distance. It needs no pose."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.sampling import Samples
from meshdex_shapes.kernels.jit import fast_kernel

_STEP = 4
_DISTANCES, _SLOPES = 10, 4
_FARTHEST = 2.0

# Five bins put no border at the sine of 30°, 45° or 60°, where a machined part's pairs pile up.
_TWISTS = 5

_UNORDERED = np.triu_indices(_SLOPES)

# Far bins catch more pairs, and would otherwise drown the near ones.
_PAIRS_EXPECTED = np.arange(1, _DISTANCES + 1, dtype=np.float32)[:, None, None] ** 2


def point_pairs(samples: Samples) -> NDArray[np.float32]:
    """Counts by distance, by each normal's angle to the joining line, and by their own angle."""
    counts = _count(samples.points, samples.normals).sum(axis=0, dtype=np.float32)[:-1]
    counts = counts.reshape(_DISTANCES, _TWISTS, _SLOPES, _SLOPES)
    rows, columns = _UNORDERED
    return (counts[:, :, rows, columns] / _PAIRS_EXPECTED).ravel()


@fast_kernel
def _count(points: NDArray[np.float32], normals: NDArray[np.float32]) -> NDArray[np.int32]:
    """(4, bins + 1) tallies. The last bin takes the pairs that are too far apart."""
    count, beyond = points.shape[1], _DISTANCES * _TWISTS * _SLOPES**2
    almost, slopes = np.float32(0.999), np.float32(_SLOPES)
    counts = np.zeros((4, beyond + 1), np.int32)
    bins = np.empty(count, np.uint32)
    for i in range(_STEP // 2, count, _STEP):
        px, py, pz = points[0, i], points[1, i], points[2, i]
        nx, ny, nz = normals[0, i], normals[1, i], normals[2, i]
        for j in range(count):
            x, y, z = points[0, j] - px, points[1, j] - py, points[2, j] - pz
            length = np.sqrt(x * x + y * y + z * z + np.float32(1e-12))
            own = abs(x * nx + y * ny + z * nz) / length
            other = abs(x * normals[0, j] + y * normals[1, j] + z * normals[2, j]) / length
            cosine = nx * normals[0, j] + ny * normals[1, j] + nz * normals[2, j]
            sine = np.sqrt(max(np.float32(1) - cosine * cosine, np.float32(0)))
            index = np.floor(np.sqrt(length / np.float32(_FARTHEST)) * np.float32(_DISTANCES))
            index = index * np.float32(_TWISTS) + np.floor(sine * almost * np.float32(_TWISTS))
            index = index * slopes + np.floor(min(own, other) * almost * slopes)
            index = index * slopes + np.floor(max(own, other) * almost * slopes)
            bins[j] = np.int32(min(index, np.float32(beyond)))
        bins[i] = beyond
        # Neighbours share a bin, so four tallies in turn spare each the wait for the one before.
        for j in range(count):
            counts[j & 3, bins[j]] += 1
    return counts
