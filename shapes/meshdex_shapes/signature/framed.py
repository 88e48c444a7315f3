"""A posed mesh as it appears in one of the signature's frames."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.geometry.sampling import Samples
from meshdex_shapes.kernels.blocks import greater, kernel_input, lesser
from meshdex_shapes.kernels.jit import bare_kernel, fast_kernel
from meshdex_shapes.kernels.vec3 import dot
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.rendering.views import Grid

RESOLUTION = 64
_MARGIN, _THINNEST = 1.03, 0.02


class FramedMesh(PosedMesh):
    """A posed mesh, turned onto (3, 3) `axes`. Its small depth images always come from the
    built-in rasteriser, so that a shape has one signature whichever renderer is chosen.
    """

    def __init__(self, posed: PosedMesh, axes: NDArray[np.float32]) -> None:
        super().__init__(posed.surface)
        axes = kernel_input(axes, np.float32)
        vertices, box = np.empty_like(posed.vertices), np.empty((2, 3))
        source = kernel_input(posed.vertices, np.float32).ravel()
        _turn(source, axes, vertices.ravel(), box)
        low, high = box
        self.pose = replace(
            posed.pose,
            axes=axes @ posed.pose.axes,
            variances=axes**2 @ posed.pose.variances,
            vertices=vertices,
            low=low,
            high=high,
        )
        self.samples = Samples(
            _multiply(axes, posed.samples.points), _multiply(axes, posed.samples.normals)
        )
        # Stretched half way to a cube: thin shapes get more pixels, and still look thin.
        longest = (high - low).max()
        sides = _MARGIN * np.sqrt(np.maximum(high - low, _THINNEST * longest) * longest)
        grid = Grid((low + high - sides) / 2, (low + high + sides) / 2, (RESOLUTION,) * 3)
        self.views = self.render(self.vertices, self.faces, grid)


@fast_kernel
def _multiply(axes: NDArray[np.float32], rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """(3, 3) @ (3, n). BLAS would spend most of its time on copying so thin a matrix."""
    product = np.empty(rows.shape, np.float32)
    for axis in range(3):
        x, y, z = axes[axis, 0], axes[axis, 1], axes[axis, 2]
        for i in range(rows.shape[1]):
            product[axis, i] = x * rows[0, i] + y * rows[1, i] + z * rows[2, i]
    return product


@bare_kernel
def _turn(
    source: NDArray[np.float32],
    axes: NDArray[np.float32],
    target: NDArray[np.float32],
    box: NDArray[np.float64],
) -> None:
    """Turn flat (3n,) points, and fill `box` with their low and high corners, in one pass."""
    to_x = axes[0, 0], axes[0, 1], axes[0, 2]
    to_y = axes[1, 0], axes[1, 1], axes[1, 2]
    to_z = axes[2, 0], axes[2, 1], axes[2, 2]
    low_x = low_y = low_z = np.float32(1e30)
    high_x = high_y = high_z = np.float32(-1e30)
    for i in range(len(source) // 3):
        point = source[3 * i], source[3 * i + 1], source[3 * i + 2]
        x, y, z = dot(to_x, point), dot(to_y, point), dot(to_z, point)
        target[3 * i], target[3 * i + 1], target[3 * i + 2] = x, y, z
        low_x, low_y, low_z = lesser(low_x, x), lesser(low_y, y), lesser(low_z, z)
        high_x, high_y, high_z = greater(high_x, x), greater(high_y, y), greater(high_z, z)
    box[0, 0], box[0, 1], box[0, 2] = low_x, low_y, low_z
    box[1, 0], box[1, 1], box[1, 2] = high_x, high_y, high_z
