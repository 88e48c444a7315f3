"""Checks whether a shape, seen from some side, has the outline of the object in a picture.

The network tells what kind of thing a picture shows, but hardly its proportions. So each shape
keeps some points of its surface, which are projected from many sides onto a grid of bits.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.deep.views import camera
from meshdex_shapes.kernels.jit import fast_kernel, kernel
from meshdex_shapes.pictures.masks import in_square
from meshdex_shapes.posed_mesh import PosedMesh

Floats = NDArray[np.float32]
Bits = NDArray[np.uint64]  # a grid, one row in each word

POINTS = 2048

_GRID, _MARGIN = 52, 2
_REFINED, _STEPS = 3, 4

# Most files have Y or Z as up, but a part may lie on any of its sides.
_ELEVATIONS = {(1, 1): (-40, -10, 10, 25, 40, 65), (2, 1): (-40, -10, 10, 25, 40, 65)}
_CAMERAS = np.array(
    [
        camera(axis, sign, azimuth, elevation)
        for axis in range(3)
        for sign in (1, -1)
        for elevation in _ELEVATIONS.get((axis, sign), (30,))
        for azimuth in range(0, 360, 15)
    ],
    np.float32,
)


def surface_points(posed: PosedMesh) -> NDArray[np.int8]:
    """(3 × points,) in the file's axes, within a ball of radius 127, and one to a cell of space."""
    corners = posed.vertices[posed.faces[:: 1 + len(posed.faces) // POINTS]].reshape(-1, 3)
    points = np.vstack([corners, posed.samples.points.T]) @ posed.pose.axes
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    points *= 127 / np.linalg.norm(points, axis=1).max()
    for cell in 2 * 1.15 ** np.arange(20):
        cells = ((points + 128) // cell).astype(np.int64) @ (1, 1 << 8, 1 << 16)
        if len(kept := np.unique(cells, return_index=True)[1]) <= POINTS:
            break
    return np.rint(points[np.resize(kept, POINTS)].T).astype(np.int8).ravel()


def outline_of(cover: Floats) -> Bits:
    """The grid of a picture's object, from how much it covers each pixel of its bounding box."""
    cells = in_square(cover, _GRID, _MARGIN, 0) > 0.3
    return (cells.astype(np.uint64) << np.arange(_GRID, dtype=np.uint64)).sum(axis=1)


def misfits(outline: Bits, shapes: NDArray[np.int8]) -> Floats:
    """(n,) how far the nearest outline of each of (n, 3 × points) lies from this one, in cells."""
    wanted = outline.copy()
    _close_gaps(wanted)
    edge = _area(wanted[1:] ^ wanted[:-1]) + _area(wanted ^ wanted << np.uint64(1))
    clouds = shapes.reshape(-1, 3, POINTS).astype(np.float32)
    return np.array([_least_difference(wanted, each, _CAMERAS) for each in clouds]) / max(edge, 1)


@kernel
def _least_difference(wanted: Bits, points: Floats, cameras: Floats) -> int:
    """Try every camera, and then turn the best few and move them nearer or further."""
    seen = np.empty((2, points.shape[1]), np.float32)
    tried = np.empty(len(cameras), np.int64)
    for i in range(len(cameras)):
        tried[i] = _difference(wanted, points, cameras[i], 0.15, seen)
    least = tried.min()
    for _ in range(_REFINED):
        start = tried.argmin()
        axes, nearness, best = cameras[start], 0.15, tried[start]
        tried[start] = _GRID**2
        for step in range(2 * _STEPS):
            stride = 0.14 * 0.5 ** (step // 2)
            for move in range(8):
                change = stride if move % 2 else -stride
                turned = _turn(axes, move // 2, change) if move < 6 else axes
                nearer = nearness if move < 6 else min(max(nearness + change, 0.0), 0.45)
                difference = _difference(wanted, points, turned, nearer, seen)
                if difference < best:
                    axes, nearness, best = turned, nearer, difference
        least = min(least, best)
    return int(least)


@kernel
def _turn(axes: Floats, about: int, angle: float) -> Floats:
    turned, first, second = axes.copy(), (about + 1) % 3, (about + 2) % 3
    for i in range(3):
        turned[first, i] = np.cos(angle) * axes[first, i] + np.sin(angle) * axes[second, i]
        turned[second, i] = np.cos(angle) * axes[second, i] - np.sin(angle) * axes[first, i]
    return turned


@fast_kernel
def _difference(wanted: Bits, points: Floats, axes: Floats, nearness: float, seen: Floats) -> int:
    """The cells in only one of two outlines. `nearness` is the radius over the eye's distance."""
    foreshortening = np.float32(nearness / 127)
    # The ends are whole numbers, since only their minima and maxima vectorise.
    left = top = np.int32(1 << 30)
    right = bottom = np.int32(-1 << 30)
    for i in range(points.shape[1]):
        x, y, z = points[0, i], points[1, i], points[2, i]
        depth = axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z
        scale = np.float32(64) / (np.float32(1) - foreshortening * depth)
        across = scale * (axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z)
        down = scale * (axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z)
        seen[0, i], seen[1, i] = across, down
        left, right = min(left, np.int32(across)), max(right, np.int32(across))
        top, bottom = min(top, np.int32(down)), max(bottom, np.int32(down))
    scale = np.float32((_GRID - 2 * _MARGIN) / (max(right - left, bottom - top) + 2))
    first_column = np.float32(_GRID / 2 - scale * (left + right) / 2)
    first_row = np.float32(_GRID / 2 - scale * (top + bottom) / 2)
    grid = np.zeros(_GRID, np.uint64)
    for i in range(points.shape[1]):
        column = np.uint64(np.int32(first_column + scale * seen[0, i]))
        grid[np.uint64(np.int32(first_row + scale * seen[1, i]))] |= np.uint64(1) << column
    _close_gaps(grid)
    for row in range(_GRID):
        grid[row] ^= wanted[row]
    return _area(grid)


@kernel
def _close_gaps(grid: Bits) -> None:
    """Dilate by one cell and erode again, in place."""
    one, wide = np.uint64(1), np.zeros_like(grid)
    for row in range(1, len(grid) - 1):
        bits = grid[row - 1] | grid[row] | grid[row + 1]
        wide[row] = bits | bits << one | bits >> one
    for row in range(1, len(grid) - 1):
        bits = wide[row - 1] & wide[row] & wide[row + 1]
        grid[row] = bits & bits << one & bits >> one


@kernel
def _area(grid: Bits) -> int:
    count = 0
    for bits in grid:
        while bits:  # LLVM makes one instruction of this loop
            bits &= bits - np.uint64(1)
            count += 1
    return count
