"""Octrees (Leifman, Katz, Tal and Meir): S = (1 - D) R.

The root is the posed shape's bounding box, and each node holds the filled share of its volume.
D is the difference in filled volume between matching nodes, averaged over the five levels from
1³ to 16³. R is the cosine between the two boxes' diagonals.

Real meshes are seldom watertight, so a point is inside where it lies between the near and far
depth images on all three axes. The visible surface counts too, which keeps sheets and tubes.

Stored: the box's sides, the levels 1³ to 8³ at a byte a node, and 16³ at half a byte a node.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import bare_kernel, fast_kernel, kernel
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.rendering.views import IMAGE_AXES

LEVELS = 5
_VOXELS = 32  # Along each side: eight to a leaf.
_NUMBERS = np.arange(_VOXELS, dtype=np.int8)  # as bytes, a whole line is compared at once
_STARTS = (3, 4, 12, 76, 588, 2636)

# A flat shape's box is given this share of its length as thickness.
_THINNEST = 1 / 255


def compute(posed: PosedMesh) -> NDArray[np.uint8]:
    """(2636,), with each level's nodes in (z, y, x) order."""
    views, pose = posed.views, posed.pose
    sides = pose.high - pose.low
    sides = np.maximum(sides, sides.max() * _THINNEST)
    low, voxel = (pose.low + pose.high - sides) / 2, sides / _VOXELS
    frame = np.array([low, voxel, views.grid.low, views.grid.pitch])
    spans = np.empty((3, 2, _VOXELS, _VOXELS), np.int8)
    for axis, (row, column) in enumerate(IMAGE_AXES):
        _find_spans(views.near[axis], views.far[axis], frame, axis, row, column, spans[axis])
    stored = np.empty(_STARTS[-1], np.uint8)
    stored[:3] = np.rint(sides * (255 / sides.max()))
    filled = np.empty((_VOXELS,) * 3, np.uint16)
    _fill_voxels(spans, filled)
    _store_levels(filled, stored)
    return stored


def nearest(
    query: NDArray[np.uint8], stored: NDArray[np.uint8], k: int, allowed: NDArray[np.bool_]
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The best k allowed rows and all that tie with the k-th, best first, with their S.

    Exact, though most rows are read only at the coarse levels: a level differs at least as much
    as the one above it, so those bound S from above.
    """
    rows = np.flatnonzero(allowed) if k > 0 else np.empty(0, np.int64)
    for levels in (LEVELS - 2, LEVELS - 1):
        trial = 4 * k
        if len(rows) <= trial:
            break
        bounds = _upper_bounds(query, stored, rows, levels)
        promising = rows[np.argpartition(bounds, -trial)[-trial:]]
        rows = rows[bounds >= np.partition(_upper_bounds(query, stored, promising, LEVELS), -k)[-k]]
    scores = _upper_bounds(query, stored, rows, LEVELS)
    order = np.argsort(-scores, kind="stable")
    if len(order) > k:
        order = order[scores[order] >= scores[order[k - 1]]]
    return rows[order], scores[order]


def _upper_bounds(
    query: NDArray[np.uint8], stored: NDArray[np.uint8], rows: NDArray[np.int64], levels: int
) -> NDArray[np.float32]:
    """The most that S can be for each row, given the first levels. With all of them, S itself."""
    if query.shape != (_STARTS[-1],) or stored.shape[1:] != query.shape:
        raise ValueError(f"octrees have {_STARTS[-1]} bytes, not {query.shape} and {stored.shape}")
    scores = np.empty(len(rows), np.float32)
    _compare(kernel_input(query, np.uint8), kernel_input(stored, np.uint8), rows, levels, scores)
    return scores


@fast_kernel
def _find_spans(
    near: NDArray[np.float32],
    far: NDArray[np.float32],
    frame: NDArray[np.float64],
    axis: int,
    row: int,
    column: int,
    spans: NDArray[np.int8],
) -> None:
    """The first and last voxel that the surface reaches in each line of voxels along an axis.

    `frame` holds the root's corner, a voxel's sides, the images' corner and a pixel's sides.
    """
    pixels = np.empty((2, _VOXELS), np.uint32)
    for side in range(2):
        along = column if side else row
        for i in range(_VOXELS):
            offset = frame[0, along] + (i + 0.5) * frame[1, along] - frame[2, along]
            pixels[side, i] = min(max(int(offset / frame[3, along]), 0), near.shape[side] - 1)
    low, density = frame[0, axis], 1 / frame[1, axis]
    for i in range(_VOXELS):
        for j in range(_VOXELS):
            first = (near[pixels[0, i], pixels[1, j]] - low) * density
            last = (far[pixels[0, i], pixels[1, j]] - low) * density
            # A face on the border of two voxels takes both, whichever way it was rounded.
            # An empty line gets a span that lies outside the root at both ends.
            covered = first <= last
            spans[0, i, j] = int(min(max(first - 0.01, 0), _VOXELS - 1)) if covered else _VOXELS
            spans[1, i, j] = int(min(max(last + 0.01, 0), _VOXELS - 1)) if covered else -1


@bare_kernel
def _fill_voxels(spans: NDArray[np.int8], filled: NDArray[np.uint16]) -> None:
    """Fill (32, 32, 32) from the (3, 2, 32, 32) spans along each axis."""
    for z in range(_VOXELS):
        for y in range(_VOXELS):
            x_first, x_last = spans[0, 0, z, y], spans[0, 1, z, y]
            j, k = _NUMBERS[y], _NUMBERS[z]
            for x in range(_VOXELS):
                i, y_first, y_last = _NUMBERS[x], spans[1, 0, z, x], spans[1, 1, z, x]
                z_first, z_last = spans[2, 0, y, x], spans[2, 1, y, x]
                inside = (x_first <= i) & (y_first <= j) & (z_first <= k)
                inside &= (i <= x_last) & (j <= y_last) & (k <= z_last)
                surface = (i == x_first) | (j == y_first) | (k == z_first)
                surface |= (i == x_last) | (j == y_last) | (k == z_last)
                filled[z, y, x] = inside | surface


@bare_kernel
def _sum_children(children: NDArray[np.uint16], parents: NDArray[np.uint16]) -> None:
    """Fill a cube of nodes from the cube of twice its side."""
    for z in range(len(parents)):
        for y in range(len(parents)):
            a, b = children[2 * z, 2 * y], children[2 * z, 2 * y + 1]
            c, d = children[2 * z + 1, 2 * y], children[2 * z + 1, 2 * y + 1]
            for x in range(len(parents)):
                even, odd = np.uint64(2 * x), np.uint64(2 * x + 1)
                total = a[even] + b[even] + c[even] + d[even]
                parents[z, y, x] = total + a[odd] + b[odd] + c[odd] + d[odd]


@fast_kernel
def _store_levels(filled: NDArray[np.uint16], stored: NDArray[np.uint8]) -> None:
    """Count the (32, 32, 32) filled voxels under each node."""
    counts = filled
    for level in range(LEVELS - 1, -1, -1):
        side, start = 1 << level, _STARTS[level]
        flat = np.empty(side**3, np.uint16)
        parents = flat.reshape(side, side, side)
        _sum_children(counts, parents)
        counts, to_byte, half = parents, 255 / (_VOXELS // side) ** 3, len(flat) // 2
        if level == LEVELS - 1:
            for i in range(half):
                stored[start + i] = flat[i] | flat[i + half] << 4
        else:
            for i in range(len(flat)):
                stored[start + i] = int(flat[i] * to_byte + 0.5)


@kernel
def _compare(
    query: NDArray[np.uint8],
    stored: NDArray[np.uint8],
    rows: NDArray[np.int64],
    levels: int,
    scores: NDArray[np.float32],
) -> None:
    own_square = 0.0
    for axis in range(3):
        own_square += float(query[axis]) ** 2
    for i in range(len(rows)):
        other = stored[rows[i]]
        product = square = 0.0
        for axis in range(3):
            product += float(query[axis]) * other[axis]
            square += float(other[axis]) ** 2
        finest = _difference(query, other, _STARTS[2], 64, 255) / (64 * 255)
        total = finest + _difference(query, other, _STARTS[1], 8, 255) / (8 * 255)
        total += _difference(query, other, _STARTS[0], 1, 255) / 255
        if levels > 3:
            finest = _difference(query, other, _STARTS[3], 512, 255) / (512 * 255)
            total += finest
        if levels > 4:
            total += _difference(query, other, _STARTS[4], 2048, 0x0F) / (4096 * 8)
            total += _difference(query, other, _STARTS[4], 2048, 0xF0) / (4096 * 8 * 16)
        # Rounding to bytes can have added up to 1/255 to a level's difference, at each of two.
        total += (LEVELS - levels) * max(finest - 2 / 255, 0.0)
        scores[i] = (1 - total / LEVELS) * product / np.sqrt(max(own_square * square, 1.0))


@kernel
def _difference(
    a: NDArray[np.uint8], b: NDArray[np.uint8], start: int, count: int, bits: int
) -> int:
    """Σ|a - b| over the chosen bits of some bytes. Narrow types let this become one instruction."""
    total = np.uint32(0)
    for i in range(count):
        p, q = np.uint8(a[np.uint64(start + i)] & bits), np.uint8(b[np.uint64(start + i)] & bits)
        total = np.uint32(total + np.uint8(max(p, q) - min(p, q)))
    return int(total)


DESCRIPTOR = Descriptor("octree", 1, np.dtype(np.uint8), _STARTS[-1], compute)
