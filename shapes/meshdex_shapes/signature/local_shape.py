"""How much of the surface is rod, sheet or lump, at three scales. Bending a limb changes little."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.sampling import Samples
from meshdex_shapes.kernels.blocks import Point
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.simd import broadcast
from meshdex_shapes.signature.histogram import counts, deposit, empty_grid

_STEP, _CELLS = 4, 5
_RADII = (0.25, 0.5, 1.0)


def local_shape(samples: Samples) -> NDArray[np.float32]:
    """(radii × cells³,) neighbourhoods by two axis ratios and distance from the centroid."""
    grids = [empty_grid(_CELLS) for _ in _RADII]
    for radius, grid in zip(_RADII, grids, strict=True):
        _count_neighbourhoods(samples.points, radius, grid)
    return np.concatenate([counts(grid, 1) for grid in grids])


@bare_kernel
def _count_neighbourhoods(
    points: NDArray[np.float32], radius: float, grid: NDArray[np.float32]
) -> None:
    falloff = np.float32(1 / (radius * radius))
    for centre in range(_STEP // 2, points.shape[1], _STEP):
        px, py, pz = points[0, centre], points[1, centre], points[2, centre]
        mass = mx = my = mz = xx = yy = zz = xy = yz = zx = np.float32(0)
        for i in range(points.shape[1]):
            x, y, z = points[0, i] - px, points[1, i] - py, points[2, i] - pz
            weight = max(np.float32(1) - (x * x + y * y + z * z) * falloff, np.float32(0))
            wx, wy, wz = weight * x, weight * y, weight * z
            mass, mx, my, mz = mass + weight, mx + wx, my + wy, mz + wz
            xx, yy, zz = xx + wx * x, yy + wy * y, zz + wz * z
            xy, yz, zx = xy + wx * y, yz + wy * z, zx + wz * x
        middle, shortest = _axis_ratios(
            (xx - mx * mx / mass, yy - my * my / mass, zz - mz * mz / mass),
            (xy - mx * my / mass, yz - my * mz / mass, zx - mz * mx / mass),
        )
        distance = np.tanh(np.sqrt(px * px + py * py + pz * pz) / 1.5)
        deposit(grid, middle, shortest, distance, broadcast(1))


@bare_kernel
def _axis_ratios(squares: Point, products: Point) -> tuple[float, float]:
    """A covariance's middle and shortest axis over its longest, by the cubic's cosine formula."""
    mean = (squares[0] + squares[1] + squares[2]) / 3
    a, b, c = squares[0] - mean, squares[1] - mean, squares[2] - mean
    d, e, f = products
    spread = np.sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6) + 1e-12
    determinant = a * b * c + 2 * d * e * f - a * e * e - b * f * f - c * d * d
    angle = np.arccos(min(max(determinant / (2 * spread**3), -1.0), 1.0)) / 3
    longest = max(mean + 2 * spread * np.cos(angle), 1e-9)
    shortest = max(mean + 2 * spread * np.cos(angle + 2 * np.pi / 3), 0.0)
    return np.sqrt(max(3 * mean - longest - shortest, 0.0) / longest), np.sqrt(shortest / longest)
