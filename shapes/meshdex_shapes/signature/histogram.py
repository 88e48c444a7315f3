"""Grids in which a point is shared between its eight nearest cells, so that no count jumps."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import Real
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.simd import WIDTH, Lanes, broadcast, load, store


def empty_grid(cells: int) -> NDArray[np.float32]:
    """(cells + 2)³ × lanes. The border takes the shares that fall outside, and is cut off later."""
    return np.zeros((cells + 2, cells + 2, cells + 2, WIDTH), np.float32)


@bare_kernel
def deposit(grid: NDArray[np.float32], x: Real, y: Real, z: Real, amounts: Lanes) -> None:
    """Add to a grid at a place whose coordinates run from 0 to 1."""
    side = len(grid)
    i, x = _cell(x, side)
    j, y = _cell(y, side)
    k, z = _cell(z, side)
    one = np.float32(1)
    upper = amounts * broadcast(z)
    lower = amounts - upper
    for row, x_share in ((i, one - x), (i + 1, x)):
        for column, y_share in ((j, one - y), (j + 1, y)):
            start, share = ((row * side + column) * side + k) * WIDTH, broadcast(x_share * y_share)
            store(grid, start, load(grid, start) + share * lower)
            store(grid, start + WIDTH, load(grid, start + WIDTH) + share * upper)


def counts(grid: NDArray[np.float32], lanes: int) -> NDArray[np.float32]:
    """(cells³ × lanes,) of a grid's first lanes."""
    return np.maximum(grid[1:-1, 1:-1, 1:-1, :lanes], 0).ravel()


@bare_kernel
def _cell(place: float, side: int) -> tuple[int, np.float32]:
    """The cell below a place, and the share that goes to the cell above."""
    position = np.float32(place) * np.float32(side - 2) + np.float32(0.5)
    cell = min(max(int(position), 0), side - 2)
    return cell, position - np.float32(cell)
