"""Depth buffers: DBA and EDBA (Chaouch and Verroust-Blondet 2006, Sections 3.1 and 3.2.2).

Six images on the faces of a fixed cube hold v = 1 at the viewer, falling to 0 at the opposite
face and in the background. The descriptor is each image's low Fourier magnitudes, compared by L1,
and three relevance indices: the covered area R_a (Equation 1), the sum of v, R_d (Equation 3),
and the sum over all pixels of the distance from the cube's centre, R_g (Equation 4).

The transform is taken at the pixels' true positions. So the shared rendering serves, although it
is of another cube, and its missing margin adds nothing to the sums.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.descriptors.relevance import pack, weight_views
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.posed_mesh import RESOLUTION, PosedMesh
from meshdex_shapes.rendering.views import EMPTY, IMAGE_AXES, Grid

COEFFICIENTS = 78
RELEVANCE = ("ra", "rd", "rg")
HALF_SIDE = 2.0

# (row, column) cycles across the cube, lowest first, without their conjugate twins.
FREQUENCIES = sorted(
    ((p, q) for p in range(-9, 10) for q in range(10) if q > 0 or p >= 0),
    key=lambda cycles: (abs(cycles[0]) + cycles[1], cycles[0] ** 2 + cycles[1] ** 2),
)[:COEFFICIENTS]
_P, _Q = np.array(FREQUENCIES).T
_WAVES = int(_Q.max()) + 1
_RADIANS = (2 * np.pi * np.arange(_WAVES)).astype(np.float32)[:, None]
# Where the cos·cos, sin·sin, sin·cos and cos·sin sums of each frequency lie among the products.
_TERMS = np.array(
    [
        (abs(_P) + i * _WAVES) * 2 * _WAVES + _Q + j * _WAVES
        for i, j in ((0, 0), (1, 1), (1, 0), (0, 1))
    ]
)
_TURN = np.sign(_P).astype(np.float32)

# R_g of an image that is all background: the mean distance of a unit cube's face from its centre.
_BLANK_DISTANCE = 0.6403946
_BACKGROUND = -EMPTY / np.float32(4 * HALF_SIDE)


def compute(posed: PosedMesh) -> NDArray[np.float16]:
    """Six views (-x, +x, -y, +y, -z, +z), each as 78 magnitudes and R̄_a, R̄_d, R̄_g."""
    # A long spike widens the shared cube until too few of its pixels fall inside this one.
    coarse = posed.half_side > 2 * HALF_SIDE
    views = posed.views_in(Grid.cube(HALF_SIDE, RESOLUTION)) if coarse else posed.views
    grid, side = views.grid, 2 * HALF_SIDE
    pitch = float(grid.pitch[0]) / side
    steps = np.arange(0.5, max(grid.resolution)) * pitch
    positions = (grid.low[:, None] / side + steps).astype(np.float32)
    phases = _RADIANS * positions[:, None]
    waves = np.concatenate([np.cos(phases), np.sin(phases)], axis=1)

    products = np.empty((3, 2, 2 * _WAVES, 2 * _WAVES), np.float32)
    indices = np.zeros((6, len(RELEVANCE)))
    for axis, (row, column) in enumerate(IMAGE_AXES):
        rows, columns = views.near[axis].shape
        images = np.empty((2, rows, columns), np.float32)
        _shade(
            views.near[axis],
            views.far[axis],
            positions[row],
            positions[column],
            images,
            indices[2 * axis :],
        )
        products[axis] = waves[row, :, :rows] @ (images @ waves[column, :, :columns].T)

    cos_cos, sin_sin, sin_cos, cos_sin = products.reshape(6, -1).take(_TERMS, axis=1).swapaxes(0, 1)
    magnitudes = np.hypot(cos_cos - _TURN * sin_sin, cos_sin + _TURN * sin_cos)
    indices[:, 2] += _BLANK_DISTANCE / pitch**2
    return pack(magnitudes * (pitch * side) ** 2, indices)


def vectors(stored: NDArray[np.float16], relevance: str | None) -> NDArray[np.float32]:
    """(n, length) to (n, 468), to compare by L1. DBA has no relevance index; EDBA has "rg"."""
    return weight_views(stored, 6, RELEVANCE, relevance)


@fast_kernel
def _shade(
    near: NDArray[np.float32],
    far: NDArray[np.float32],
    row_positions: NDArray[np.float32],
    column_positions: NDArray[np.float32],
    images: NDArray[np.float32],
    indices: NDArray[np.float64],
) -> None:
    """Fill (2, rows, columns) with v, and two rows of indices with R_a, R_d and R_g.

    Positions run from -1/2 to 1/2 across the cube. R_g is given less that of a blank image.
    """
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    for side in range(2):
        towards = np.float32((2 * side - 1) / (2 * HALF_SIDE))
        depths = far if side else near
        for row in range(near.shape[0]):
            y = row_positions[row]
            area = volume = distance = zero
            for column in range(near.shape[1]):
                x, height = column_positions[column], depths[row, column] * towards
                covered = (height > _BACKGROUND) & (max(abs(x), abs(y)) < half)
                v = min(max(height + half, zero), one) if covered else zero
                images[side, row, column] = v
                area += one if covered else zero
                volume += v
                aside = x * x + y * y
                distance += np.sqrt(aside + (v - half) ** 2) - np.sqrt(aside + half * half)
            indices[side, 0] += area
            indices[side, 1] += volume
            indices[side, 2] += distance


DESCRIPTOR = Descriptor(
    "depth", 1, np.dtype(np.float16), 6 * (COEFFICIENTS + len(RELEVANCE)), compute
)
