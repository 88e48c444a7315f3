"""Which way outlines and slopes face, region by region, in the six depth images."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.signature.framed import RESOLUTION, FramedMesh

_CELLS, _DIRECTIONS = 4, 8

# A gradient of this size gets half a vote, and an outline nearly a whole.
_HALF_VOTE = np.float32(0.3)

_CENTRES = (np.arange(RESOLUTION) + 0.5) * _CELLS / RESOLUTION - 0.5
_POOLING = np.maximum(1 - np.abs(_CENTRES[:, None] - np.arange(_CELLS)), 0).astype(np.float32)


def gradients(framed: FramedMesh) -> NDArray[np.float32]:
    """(6 images × cells² × directions,) votes."""
    views = framed.views
    rows = np.zeros((3, 2, _CELLS, _DIRECTIONS, RESOLUTION), np.float32)
    for axis, (low, high) in enumerate(zip(views.grid.low, views.grid.high, strict=True)):
        _vote(views.near[axis], views.far[axis], (low + high) / 2, (high - low) / 2, rows[axis])
    return (rows.reshape(-1, RESOLUTION) @ _POOLING).ravel()


@fast_kernel
def _vote(
    near: NDArray[np.float32],
    far: NDArray[np.float32],
    middle: float,
    half_depth: float,
    rows: NDArray[np.float32],
) -> None:
    """Add both sides' votes to (2, cells, directions, columns), pooled over rows alone."""
    zero, half, root_two = np.float32(0), np.float32(0.5), np.float32(2**0.5)
    heights = np.zeros((RESOLUTION + 2, RESOLUTION + 2), np.float32)
    votes = np.empty((_DIRECTIONS, RESOLUTION), np.float32)
    size = len(near)
    for side in range(2):
        depths, towards = (far, 1 / half_depth) if side else (near, -1 / half_depth)
        for y in range(size):
            for x in range(size):
                height = np.float32(2) + (depths[y, x] - np.float32(middle)) * np.float32(towards)
                heights[y + 1, x + 1] = max(height, zero)  # Zero where the ray met nothing.
        for y in range(size):
            for x in range(size):
                # Sobel's weights, which see through the steps of a slanted outline.
                falling = heights[y + 2, x + 2] - heights[y, x]
                rising = heights[y, x + 2] - heights[y + 2, x]
                across = heights[y + 1, x + 2] - heights[y + 1, x] + (falling + rising) * half
                down = heights[y + 2, x + 1] - heights[y, x + 1] + (falling - rising) * half
                scale = np.float32(1) / (np.sqrt(across * across + down * down) + _HALF_VOTE)
                across, down = across * scale, down * scale
                # The gradient as a sum of the two directions beside it, which needs no arctangent.
                votes[0, x] = max(across - abs(down), zero)
                votes[1, x] = max(-across - abs(down), zero)
                votes[2, x] = max(down - abs(across), zero)
                votes[3, x] = max(-down - abs(across), zero)
                votes[4, x] = root_two * max(min(across, down), zero)
                votes[5, x] = root_two * max(min(across, -down), zero)
                votes[6, x] = root_two * max(min(-across, down), zero)
                votes[7, x] = root_two * max(min(-across, -down), zero)
            for cell in range(_CELLS):
                share = _POOLING[y, cell]
                if share > 0:
                    for direction in range(_DIRECTIONS):
                        for x in range(size):
                            rows[side, cell, direction, x] += share * votes[direction, x]
