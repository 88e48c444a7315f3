"""What a renderer is asked for, and what it returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

# Where a ray meets nothing, near is EMPTY and far is -EMPTY. Finite, for the fast kernels.
EMPTY = np.float32(1e18)

# The (row, column) axes of the view along x, y and z. Rows run along the wider principal axis.
IMAGE_AXES = ((2, 1), (2, 0), (1, 0))


@dataclass(frozen=True, eq=False)
class Grid:
    """A box cut into pixels. Rays pass through the pixels' centres.

    Attributes:
        low, high: (3,) corners, apart on every axis.
        resolution: the number of pixels along x, y and z.
    """

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    resolution: tuple[int, int, int]

    @classmethod
    def cube(cls, half_side: float, resolution: int) -> Grid:
        """A cube about the origin."""
        corner = np.full(3, float(half_side))
        return cls(-corner, corner, (resolution, resolution, resolution))

    @cached_property
    def pitch(self) -> NDArray[np.float64]:
        """(3,) the side of a pixel along each axis."""
        return (self.high - self.low) / self.resolution

    def crop(self, low: NDArray[np.float64], high: NDArray[np.float64]) -> Grid:
        """The pixels of this grid that reach a box: the same rays, less the empty margin."""
        pitch = self.pitch
        first = np.maximum(np.floor((low - self.low) / pitch - 0.5), 0)
        stop = np.minimum(np.ceil((high - self.low) / pitch + 0.5), self.resolution)
        nx, ny, nz = (stop - first).astype(int).tolist()
        return Grid(self.low + first * pitch, self.low + stop * pitch, (nx, ny, nz))


@dataclass(frozen=True, eq=False)
class Views:
    """Orthographic depth images along x, y and z, from both sides.

    Image `axis` is C-contiguous, with the rows and columns of `IMAGE_AXES[axis]`, both rising.
    A pixel is covered where near <= far. The box does not clip along the line of sight.

    Attributes:
        near: the least coordinate along `axis` at which each ray meets the surface.
        far: the greatest.
    """

    grid: Grid
    near: tuple[NDArray[np.float32], ...]
    far: tuple[NDArray[np.float32], ...]
