"""Turns a depth image from the built-in renderer into a lit picture with drawn creases."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering import raster
from meshdex_shapes.rendering.views import EMPTY, Grid

_MARGIN = 0.06
_BACKGROUND = -EMPTY / 2


@dataclass(frozen=True, eq=False)
class Camera:
    """An orthographic view, two samples to a pixel each way: seen = axes @ (point - origin).

    Attributes:
        axes: (3, 3) rightward, downward and towards the eye, each as long as samples to a unit.
        origin: (3,) the point at the picture's top left corner.
        samples: the number across the picture.
    """

    axes: NDArray[np.float64]
    origin: NDArray[np.float64]
    samples: int

    @classmethod
    def fit_to(
        cls, points: NDArray[np.float64], size: int, azimuth: float = -52, elevation: float = 28
    ) -> Camera:
        """The view that fits (n, 3) points into `size` pixels, from a direction in degrees."""
        turn, tilt = math.radians(azimuth), math.radians(elevation)
        eye = np.array([math.cos(turn), math.sin(turn), math.tan(tilt)]) * math.cos(tilt)
        right = np.array([-math.sin(turn), math.cos(turn), 0])
        axes = np.array([right, np.cross(right, eye), eye])
        seen = axes @ (points - points[0]).T
        low, high = seen.min(axis=1), seen.max(axis=1)
        side = float((high - low)[:2].max()) / (1 - 2 * _MARGIN) or 1.0
        corner = (low + high) / 2 - (side / 2, side / 2, 0)
        return cls(axes * (2 * size / side), points[0] + corner @ axes, 2 * size)

    def depths(self, mesh: Mesh) -> NDArray[np.float32]:
        """(samples, samples) how near the eye the surface comes, in samples."""
        seen = ((mesh.vertices - self.origin) @ self.axes.T).astype(np.float32)
        side = self.samples
        grid = Grid(np.array([0.0, 0.0, -side]), np.full(3, float(side)), (side, side, 1))
        return raster.render(seen, mesh.faces, grid).far[2]

    def points(self, depths: NDArray[np.float32]) -> NDArray[np.float64]:
        """(k, 3) the surface's points at the `coverage_mask` samples, in row order."""
        rows, columns = np.nonzero(coverage_mask(depths))
        seen = np.column_stack([columns + 0.5, rows + 0.5, depths[rows, columns]])
        return seen @ np.linalg.inv(self.axes).T + self.origin


def coverage_mask(depths: NDArray[np.float32]) -> NDArray[np.bool_]:
    return depths > _BACKGROUND


def shade(depths: NDArray[np.float32], colours: NDArray[np.uint8]) -> Image.Image:
    """An RGBA image half as wide as `depths`. `colours` is (1, 1, 3), or one for each sample."""
    image = np.zeros((len(depths) // 2, len(depths) // 2, 4), np.uint8)
    _shade(depths, colours, image)
    return Image.fromarray(image)


@bare_kernel
def _slope(depths: NDArray[np.float32], row: int, column: int, down: int, across: int) -> tuple:
    """The depth's slope at a sample, in the direction (down, across), and its bend from 0 to 1.

    The slope is taken on the side where the surface runs straighter, which keeps creases sharp.
    """
    earlier, before = (
        depths[row - 2 * down, column - 2 * across],
        depths[row - down, column - across],
    )
    after, later = depths[row + down, column + across], depths[row + 2 * down, column + 2 * across]
    here = depths[row, column]
    back, ahead = here - before, after - here
    if before < _BACKGROUND or after < _BACKGROUND:
        slope = back if before > _BACKGROUND else ahead if after > _BACKGROUND else 0.0
        return slope, 1.0
    straighter_behind = abs(back - (before - earlier)) < abs(ahead - (later - after))
    slope = back if straighter_behind else ahead
    # The tangent of the angle between the two sides. A step in depth counts as a bend too.
    bend = abs(ahead - back) / (1 + min(abs(back), abs(ahead)) ** 2)
    return slope, min(max(1.6 * (bend - 0.35), 0.0), 1.0)


@bare_kernel
def _light(depths: NDArray[np.float32], row: int, column: int) -> float:
    """Brightness at a sample. Normals come from depth, so winding plays no part."""
    slope_x, bend_x = _slope(depths, row, column, 0, 1)
    slope_y, bend_y = _slope(depths, row, column, 1, 0)
    towards = 1 / math.sqrt(1 + slope_x * slope_x + slope_y * slope_y)
    right, up = -slope_x * towards, slope_y * towards
    key = max(-0.42 * right + 0.72 * up + 0.55 * towards, 0.0)
    fill = max(0.7 * right - 0.15 * up + 0.7 * towards, 0.0)
    light = 0.36 + 0.55 * key + 0.14 * fill + 0.22 * towards + 0.1 * key**8
    return light * (1 - 0.55 * max(bend_x, bend_y))


@bare_kernel
def _shade(
    depths: NDArray[np.float32], colours: NDArray[np.uint8], image: NDArray[np.uint8]
) -> None:
    size = len(image)
    stride = 1 if len(colours) > 1 else 0
    for y in range(1, size - 1):
        for x in range(1, size - 1):
            red = green = blue = 0.0
            hits = 0
            for sample in range(4):
                row, column = 2 * y + sample // 2, 2 * x + sample % 2
                if depths[row, column] > _BACKGROUND:
                    light = _light(depths, row, column)
                    red += light * colours[row * stride, column * stride, 0]
                    green += light * colours[row * stride, column * stride, 1]
                    blue += light * colours[row * stride, column * stride, 2]
                    hits += 1
            if hits:
                image[y, x, 0] = min(red / hits, 255.0)
                image[y, x, 1] = min(green / hits, 255.0)
                image[y, x, 2] = min(blue / hits, 255.0)
                image[y, x, 3] = 255 * hits // 4
