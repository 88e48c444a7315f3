"""Where the surface lies and which way it faces, hidden surface included."""

import itertools
import math

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel, fast_kernel
from meshdex_shapes.kernels.simd import WIDTH, broadcast, load
from meshdex_shapes.signature.framed import FramedMesh
from meshdex_shapes.signature.histogram import counts, deposit, empty_grid

_CELLS = 4

# The lines from a cube's centre through its faces, edges and corners, one a lane.
_LINES = np.array([line for line in itertools.product((-1, 0, 1), repeat=3) if line > (0, 0, 0)])
_DIRECTIONS = np.zeros((3, WIDTH), np.float32)
_DIRECTIONS[:, : len(_LINES)] = _LINES.T / np.linalg.norm(_LINES, axis=1)

# Nine terms of the fraction, as the coefficients of its numerator and denominator.
_LAMBERT = np.array(
    [(1, 45), (990, 13_860), (135_135, 945_945), (4_729_725, 16_216_200), (34_459_425,) * 2],
    np.float32,
)


def density(framed: FramedMesh) -> NDArray[np.float32]:
    """(cells³ × 13,) area by place, weighted by (normal · direction)⁸, which ignores winding."""
    grid = empty_grid(_CELLS)
    _count_facings(_squash(framed.samples.points), framed.samples.normals, grid)
    return counts(grid, len(_LINES))


@fast_kernel
def _squash(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """(3, n) places from 0 to 1: stretched half way to equal spread, and then squashed by tanh."""
    places, half = np.empty(points.shape, np.float32), np.float32(0.5)
    for axis in range(3):
        total = np.float32(0)
        for i in range(points.shape[1]):
            total += abs(points[axis, i])
        stretch = np.float32(1 / (1.27 * math.sqrt(max(total / points.shape[1], 0.03))))
        for i in range(points.shape[1]):
            places[axis, i] = half + half * _tanh(points[axis, i] * stretch)
    return places


@bare_kernel
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, which vectorises. It errs by 1e-5 at most."""
    x = min(max(x, np.float32(-6)), np.float32(6))
    square = x * x
    above = below = np.float32(0)
    for term in range(len(_LAMBERT)):
        above, below = above * square + _LAMBERT[term, 0], below * square + _LAMBERT[term, 1]
    return x * above / below


@bare_kernel
def _count_facings(
    places: NDArray[np.float32], normals: NDArray[np.float32], grid: NDArray[np.float32]
) -> None:
    xs, ys, zs = load(_DIRECTIONS, 0), load(_DIRECTIONS, WIDTH), load(_DIRECTIONS, 2 * WIDTH)
    for i in range(places.shape[1]):
        facing = broadcast(normals[0, i]) * xs + broadcast(normals[1, i]) * ys
        facing += broadcast(normals[2, i]) * zs
        # The offset keeps the eighth power out of the subnormal numbers, which are slow.
        facing = facing * facing + broadcast(1e-4)
        facing = (facing * facing) * (facing * facing)
        deposit(grid, places[0, i], places[1, i], places[2, i], facing)
