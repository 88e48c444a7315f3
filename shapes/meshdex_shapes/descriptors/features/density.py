"""Where the surface lies and which way it faces, hidden surface included."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.features.framed import Framed
from meshdex_shapes.descriptors.features.histogram import soft_histogram

_CELLS = 4

# The three axes and the six diagonals between two of them.
_DIAGONALS = [(0, 1, 1), (0, 1, -1), (1, 0, 1), (1, 0, -1), (1, 1, 0), (1, -1, 0)]
_DIRECTIONS = np.vstack([np.eye(3), np.array(_DIAGONALS) / 2**0.5]).astype(np.float32)


def density(framed: Framed) -> NDArray[np.float32]:
    """(cells³ × 9,) area by place, weighted by (normal · direction)⁸, which ignores winding."""
    points = framed.samples.points
    # Stretched half way to equal spread, and squashed so that nothing falls off the grid.
    spread = np.maximum(np.abs(points).mean(axis=1, keepdims=True), 0.03)
    places = np.tanh(points / (1.27 * np.sqrt(spread))) / 2 + 0.5
    facing = _DIRECTIONS @ framed.samples.normals
    for _ in range(3):
        facing *= facing
    return soft_histogram(places, facing, _CELLS)
