"""The built-in renderer: a scanline rasteriser that needs no GL, display or GPU.

One pass over the faces draws both sides of all three views. For each block of triangles it sets
up edges and depth planes in a vectorised loop, drops those that hold no pixel's centre, and then
covers the rest's spans sixteen pixels at a time.
"""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels import simd
from meshdex_shapes.kernels.blocks import BLOCK, Point, gather, kernel_input
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.simd import Lanes
from meshdex_shapes.rendering.views import EMPTY, IMAGE_AXES, Grid, Views

# An axis of an image: which of the vertices' axes it is, its origin, and its pixels a unit.
_Axis = tuple[int, np.float32, np.float32]

_LANE_NUMBERS = np.arange(simd.WIDTH, dtype=np.float32)

# Spans are widened by this much of a pixel, so that rounding opens no crack along a shared edge.
_SLACK = np.float32(1e-3)

# In pixels: twice the area below which a triangle is edge-on, and the least rise of an edge.
_EDGE_ON, _LEVEL = np.float32(1e-9), np.float32(1e-12)

# The rows of a block's set-up. A triangle's corners are top, middle and bottom, by rising y.
_FIRST_ROW, _STOP_ROW, _X_TOP, _Y_TOP, _Z_TOP, _X_MIDDLE, _Y_MIDDLE = range(7)
_LONG_SLOPE, _UPPER_SLOPE, _LOWER_SLOPE, _DZ_DX, _DZ_DY, _Z_LOW, _Z_HIGH, _FIELDS = range(7, 15)


def render(vertices: NDArray[np.float32], faces: NDArray[np.int32], grid: Grid) -> Views:
    """Near and far images of (n, 3) vertices and (m, 3) faces, on all three axes of a grid."""
    shapes = [(grid.resolution[row], grid.resolution[column]) for row, column in IMAGE_AXES]
    starts = [0, *accumulate(rows * columns for rows, columns in shapes)]
    length = (starts[3] // simd.WIDTH + 1) * simd.WIDTH  # whole groups of lanes
    near, far = simd.aligned_empty(2 * length).reshape(2, length)
    near[:], far[:] = EMPTY, -EMPTY
    pitch = grid.pitch
    _draw(
        kernel_input(vertices, np.float32),
        kernel_input(faces, np.int32),
        np.array([grid.low + pitch / 2, 1 / pitch], np.float32),
        np.array([grid.resolution, starts[:3]], np.int64),
        near,
        far,
    )
    return Views(
        grid,
        tuple(near[starts[i] : starts[i + 1]].reshape(shapes[i]) for i in range(3)),
        tuple(far[starts[i] : starts[i + 1]].reshape(shapes[i]) for i in range(3)),
    )


@fast_kernel
def _draw(
    vertices: NDArray[np.float32],
    faces: NDArray[np.int32],
    frame: NDArray[np.float32],
    layout: NDArray[np.int64],
    near: NDArray[np.float32],
    far: NDArray[np.float32],
) -> None:
    """Draw all faces into the flat buffers `near` and `far`, which hold the three images in turn.

    Both tables have a column for each axis. The rows of `frame` are the first pixel's centre and
    the pixels in a unit of length. Those of `layout` are the resolution and the image's start.
    """
    corners = np.empty((3, 3, BLOCK), np.float32)
    setup = np.empty((_FIELDS, BLOCK), np.float32)
    visible = np.empty(BLOCK, np.uint32)
    zero, one = np.float32(0), np.float32(1)
    for start in range(0, len(faces), BLOCK):
        count = gather(vertices, faces, start, corners)
        for axis in range(3):
            row, column = IMAGE_AXES[axis]
            x_axis = column, frame[0, column], frame[1, column]
            y_axis = row, frame[0, row], frame[1, row]
            height, width = np.float32(layout[0, row]), np.float32(layout[0, column])
            for i in range(count):
                top, middle, bottom = _by_rising_y(
                    _in_pixels(corners, np.intp(0), i, x_axis, y_axis, axis),
                    _in_pixels(corners, np.intp(1), i, x_axis, y_axis, axis),
                    _in_pixels(corners, np.intp(2), i, x_axis, y_axis, axis),
                )
                (xa, ya, za), (xb, yb, zb), (xc, yc, zc) = top, middle, bottom
                twice_area = (xb - xa) * (yc - ya) - (xc - xa) * (yb - ya)
                left = max(np.ceil(min(xa, xb, xc) - _SLACK), zero)
                right = min(max(xa, xb, xc) + _SLACK, width - one + _SLACK)
                drawn = (abs(twice_area) > _EDGE_ON) & (left <= right)
                inverse = one / (twice_area if drawn else one)
                setup[_FIRST_ROW, i] = max(np.ceil(ya), zero)
                setup[_STOP_ROW, i] = min(np.ceil(yc), height) if drawn else zero
                setup[_X_TOP, i], setup[_Y_TOP, i], setup[_Z_TOP, i] = top
                setup[_X_MIDDLE, i], setup[_Y_MIDDLE, i] = xb, yb
                setup[_LONG_SLOPE, i] = (xc - xa) / max(yc - ya, _LEVEL)
                setup[_UPPER_SLOPE, i] = (xb - xa) / max(yb - ya, _LEVEL)
                setup[_LOWER_SLOPE, i] = (xc - xb) / max(yc - yb, _LEVEL)
                setup[_DZ_DX, i] = ((zb - za) * (yc - ya) - (zc - za) * (yb - ya)) * inverse
                setup[_DZ_DY, i] = ((zc - za) * (xb - xa) - (zb - za) * (xc - xa)) * inverse
                setup[_Z_LOW, i], setup[_Z_HIGH, i] = min(za, zb, zc), max(za, zb, zc)
            kept = 0
            for i in range(count):
                visible[np.uint64(kept)] = i
                kept += setup[_FIRST_ROW, i] < setup[_STOP_ROW, i]
            _scan(setup, visible[:kept], layout[1, axis], layout[0, column], near, far)


@fast_kernel
def _in_pixels(
    corners: NDArray[np.float32], corner: np.intp, i: int, x: _Axis, y: _Axis, depth: int
) -> Point:
    return (
        (corners[corner, x[0], i] - x[1]) * x[2],
        (corners[corner, y[0], i] - y[1]) * y[2],
        corners[corner, depth, i],
    )


@fast_kernel
def _by_rising_y(a: Point, b: Point, c: Point) -> tuple[Point, Point, Point]:
    a, b = (a, b) if a[1] <= b[1] else (b, a)
    b, c = (b, c) if b[1] <= c[1] else (c, b)
    a, b = (a, b) if a[1] <= b[1] else (b, a)
    return a, b, c


@fast_kernel
def _scan(
    setup: NDArray[np.float32],
    visible: NDArray[np.uint32],
    image_start: int,
    columns: int,
    near: NDArray[np.float32],
    far: NDArray[np.float32],
) -> None:
    """Cover the spans of one block's triangles in one image, a group of lanes at a time.

    The compiler's own vectoriser would leave a span's ends, most of the work, to a scalar loop.
    """
    width = np.float32(columns)
    for i in visible:
        x_top, y_top, z_top = setup[_X_TOP, i], setup[_Y_TOP, i], setup[_Z_TOP, i]
        x_middle, y_middle = setup[_X_MIDDLE, i], setup[_Y_MIDDLE, i]
        long_slope, upper_slope, lower_slope = (
            setup[_LONG_SLOPE, i],
            setup[_UPPER_SLOPE, i],
            setup[_LOWER_SLOPE, i],
        )
        dz_dx, dz_dy = setup[_DZ_DX, i], setup[_DZ_DY, i]
        z_low, z_high = simd.broadcast(setup[_Z_LOW, i]), simd.broadcast(setup[_Z_HIGH, i])
        for row in range(int(setup[_FIRST_ROW, i]), int(setup[_STOP_ROW, i])):
            y = np.float32(row)
            long_side = x_top + (y - y_top) * long_slope
            short_side = x_middle + (y - y_middle) * (upper_slope if y < y_middle else lower_slope)
            left = min(max(np.ceil(min(long_side, short_side) - _SLACK), np.float32(0)), width)
            right = min(
                max(max(long_side, short_side) + _SLACK, np.float32(-1)), width - np.float32(1)
            )
            pixel = image_start + row * columns + int(left)
            remaining = int(np.floor(right)) - int(left)
            z = z_top + (left - x_top) * dz_dx + (y - y_top) * dz_dy
            group = pixel & -simd.WIDTH
            while True:
                steps = simd.load(_LANE_NUMBERS, 0) + simd.broadcast(group - pixel)
                outside = simd.larger(simd.broadcast(0) - steps, steps - simd.broadcast(remaining))
                depths = simd.broadcast(z) + simd.broadcast(dz_dx) * steps
                # A sliver's plane is mostly rounding error, so keep to its corners' depths.
                depths = simd.smaller(simd.larger(depths, z_low), z_high)
                _depth_test(near, far, group, depths, outside)
                group += simd.WIDTH
                if group > pixel + remaining:
                    break


@fast_kernel
def _depth_test(
    near: NDArray[np.float32], far: NDArray[np.float32], start: int, depths: Lanes, outside: Lanes
) -> None:
    """Widen a group of pixels' ranges to hold `depths`, except where `outside` is positive."""
    nearest, farthest = simd.load(near, start), simd.load(far, start)
    simd.store(near, start, simd.where_positive(outside, nearest, simd.smaller(depths, nearest)))
    simd.store(far, start, simd.where_positive(outside, farthest, simd.larger(depths, farthest)))
