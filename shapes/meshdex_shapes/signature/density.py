"""Where the surface lies and which way it faces, hidden surface included."""

import itertools

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.simd import WIDTH, broadcast, load
from meshdex_shapes.signature.framed import FramedMesh
from meshdex_shapes.signature.histogram import counts, deposit, empty_grid

_CELLS = 4

# The lines from a cube's centre through its faces, edges and corners, one a lane.
_LINES = np.array([line for line in itertools.product((-1, 0, 1), repeat=3) if line > (0, 0, 0)])
_DIRECTIONS = np.zeros((3, WIDTH), np.float32)
_DIRECTIONS[:, : len(_LINES)] = _LINES.T / np.linalg.norm(_LINES, axis=1)


def density(framed: FramedMesh) -> NDArray[np.float32]:
    """(cells³ × 13,) area by place, weighted by (normal · direction)⁸, which ignores winding."""
    points = framed.samples.points
    # Stretched half way to equal spread, and squashed so that nothing falls off the grid.
    spread = np.maximum(np.abs(points).mean(axis=1, keepdims=True), 0.03)
    squashed = np.tanh(points / (1.27 * np.sqrt(spread)))
    return counts(_count_facings(squashed, framed.samples.normals), len(_LINES))


@fast_kernel
def _count_facings(
    squashed: NDArray[np.float32], normals: NDArray[np.float32]
) -> NDArray[np.float32]:
    grid = empty_grid(_CELLS)
    xs, ys, zs = load(_DIRECTIONS, 0), load(_DIRECTIONS, WIDTH), load(_DIRECTIONS, 2 * WIDTH)
    half = np.float32(0.5)
    for i in range(squashed.shape[1]):
        facing = broadcast(normals[0, i]) * xs + broadcast(normals[1, i]) * ys
        facing += broadcast(normals[2, i]) * zs
        # The offset keeps the eighth power out of the subnormal numbers, which are slow.
        facing = facing * facing + broadcast(1e-4)
        facing = (facing * facing) * (facing * facing)
        x, y, z = squashed[0, i], squashed[1, i], squashed[2, i]
        deposit(grid, x * half + half, y * half + half, z * half + half, facing)
    return grid
