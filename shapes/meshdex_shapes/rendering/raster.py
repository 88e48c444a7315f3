"""The built-in renderer: a scanline rasteriser that needs no GL, display or GPU.

One pass over the faces draws both sides of all three views. For each block of triangles it sets
up edges and depth planes in a vectorised loop, drops those that hold no pixel's centre, lists the
rest's spans, and fills them. Each step is a flat loop, so that few branches are mispredicted.
"""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import BLOCK, Point, gather, kernel_input
from meshdex_shapes.kernels.jit import bare_kernel, fast_kernel
from meshdex_shapes.kernels.simd import (
    WIDTH,
    aligned_empty,
    broadcast,
    ceil,
    larger,
    load,
    smaller,
    store,
    where_positive,
)
from meshdex_shapes.rendering.views import EMPTY, IMAGE_AXES, Grid, Views

# An axis of an image: which of the vertices' axes it is, its origin, and its pixels a unit.
_Axis = tuple[int, np.float32, np.float32]

_LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)

# Spans are widened by this much of a pixel, so that rounding opens no crack along a shared edge.
_SLACK = np.float32(1e-3)

# In pixels: twice the area below which a triangle is edge-on, and the least rise of an edge.
_EDGE_ON, _LEVEL = np.float32(1e-9), np.float32(1e-12)

# The rows of a block's set-up. A triangle's corners are top, middle and bottom, by rising y.
_FIRST_ROW, _STOP_ROW, _X_TOP, _Y_TOP, _Z_TOP, _X_MIDDLE, _Y_MIDDLE = range(7)
_LONG_SLOPE, _UPPER_SLOPE, _LOWER_SLOPE, _DZ_DX, _DZ_DY, _Z_LOW, _Z_HIGH, _FIELDS = range(7, 15)

# The rows of the list of spans: the first pixel, the pixels, the first depth, and the triangle.
_START, _LENGTH, _DEPTH, _OWNER = range(4)
_ROOM = 784  # spans that are listed before they are filled: they stay in the first cache
_MOST_PIXELS = 1 << 24  # of an image, as a float32 holds their numbers


def render(vertices: NDArray[np.float32], faces: NDArray[np.int32], grid: Grid) -> Views:
    """Near and far images of (n, 3) vertices and (m, 3) faces, on all three axes of a grid."""
    shapes = [(grid.resolution[row], grid.resolution[column]) for row, column in IMAGE_AXES]
    sizes = [rows * columns for rows, columns in shapes]
    if max(sizes) > _MOST_PIXELS:
        raise ValueError(f"an image has at most {_MOST_PIXELS:,} pixels, not {max(sizes):,}")
    starts = [0, *accumulate(-(-size // WIDTH) * WIDTH for size in sizes)]  # whole groups of lanes
    near, far = aligned_empty(2 * starts[3]).reshape(2, -1)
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
        tuple(near[starts[i] : starts[i] + sizes[i]].reshape(shapes[i]) for i in range(3)),
        tuple(far[starts[i] : starts[i] + sizes[i]].reshape(shapes[i]) for i in range(3)),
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
    spans, lists = np.empty((4, _ROOM), np.float32), np.empty((2, _ROOM), np.uint32)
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
            images = near[layout[1, axis] :], far[layout[1, axis] :]
            _scan(setup, visible[:kept], layout[0, column], spans, lists, *images)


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


@bare_kernel
def _scan(
    setup: NDArray[np.float32],
    visible: NDArray[np.uint32],
    columns: int,
    spans: NDArray[np.float32],
    lists: NDArray[np.uint32],
    near: NDArray[np.float32],
    far: NDArray[np.float32],
) -> None:
    """Find the spans of one block's triangles in one image, sixteen rows at a time, and fill them.

    Most triangles have a few rows, so a loop over single rows would mispredict its end for each.
    """
    count, width = 0, broadcast(columns)
    for i in visible:
        x_top, z_top = broadcast(setup[_X_TOP, i]), broadcast(setup[_Z_TOP, i])
        row, stop = int(setup[_FIRST_ROW, i]), int(setup[_STOP_ROW, i])
        while row < stop:
            y = load(_LANE_NUMBERS, 0) + broadcast(row)
            past_top = y - broadcast(setup[_Y_TOP, i])
            past_middle = y - broadcast(setup[_Y_MIDDLE, i])
            slope = where_positive(
                past_middle, broadcast(setup[_LOWER_SLOPE, i]), broadcast(setup[_UPPER_SLOPE, i])
            )
            long_side = x_top + past_top * broadcast(setup[_LONG_SLOPE, i])
            short_side = broadcast(setup[_X_MIDDLE, i]) + past_middle * slope
            left = larger(ceil(smaller(long_side, short_side) - broadcast(_SLACK)), broadcast(0))
            right = smaller(ceil(larger(long_side, short_side) + broadcast(_SLACK)), width)
            z = z_top + (left - x_top) * broadcast(setup[_DZ_DX, i])
            z += past_top * broadcast(setup[_DZ_DY, i])
            store(spans, _START * _ROOM + count, y * width + left)
            store(spans, _LENGTH * _ROOM + count, right - left)
            store(spans, _DEPTH * _ROOM + count, z)
            store(spans, _OWNER * _ROOM + count, broadcast(np.int32(i)))
            count += min(stop - row, WIDTH)
            row += WIDTH
            if count > _ROOM - WIDTH:
                _fill(setup, spans, count, lists, near, far)
                count = 0
    _fill(setup, spans, count, lists, near, far)


@bare_kernel
def _fill(
    setup: NDArray[np.float32],
    spans: NDArray[np.float32],
    count: int,
    lists: NDArray[np.uint32],
    near: NDArray[np.float32],
    far: NDArray[np.float32],
) -> None:
    """Widen each pixel's range of depths to hold the first `count` spans.

    Half of them are empty, and most others have a pixel or two, so they are sorted into `lists`
    first. A sliver's plane is mostly rounding error, so depths are kept to those of its corners.
    """
    shorts = longs = 0
    for span in range(count):
        lists[0, np.uint64(shorts)] = lists[1, np.uint64(longs)] = span
        length = int(spans[_LENGTH, span])
        shorts += (length > 0) & (length <= 2)
        longs += length > 2
    for span in lists[0, :shorts]:
        i, first = _whole(spans[_OWNER, span]), _whole(spans[_START, span])
        further = spans[_LENGTH, span] - np.float32(1)
        last, low, high = first + _whole(further), setup[_Z_LOW, i], setup[_Z_HIGH, i]
        z_first = min(max(spans[_DEPTH, span], low), high)
        z_last = min(max(spans[_DEPTH, span] + further * setup[_DZ_DX, i], low), high)
        at_first = min(near[first], z_first), max(far[first], z_first)
        near[last], far[last] = min(near[last], z_last), max(far[last], z_last)
        near[first], far[first] = at_first
    for span in lists[1, :longs]:
        i, start = _whole(spans[_OWNER, span]), int(spans[_START, span])
        further = spans[_LENGTH, span] - np.float32(1)
        z_low, z_high = broadcast(setup[_Z_LOW, i]), broadcast(setup[_Z_HIGH, i])
        z_start, dz_dx = broadcast(spans[_DEPTH, span]), broadcast(setup[_DZ_DX, i])
        group, end = start & -WIDTH, start + int(further)
        while group <= end:
            steps = load(_LANE_NUMBERS, 0) + broadcast(group - start)
            outside = larger(broadcast(0) - steps, steps - broadcast(further))
            depths = smaller(larger(z_start + dz_dx * steps, z_low), z_high)
            nearest, farthest = load(near, group), load(far, group)
            store(near, group, where_positive(outside, nearest, smaller(depths, nearest)))
            store(far, group, where_positive(outside, farthest, larger(depths, farthest)))
            group += WIDTH


@bare_kernel
def _whole(number: np.float32) -> np.uint32:
    """Through int32, which takes one instruction. An unsigned index needs no test for its sign."""
    return np.uint32(np.int32(number))
