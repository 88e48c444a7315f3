"""A quick estimate of the similarity between every two of some shapes.

It tries all 48 alignments in both frames, but reads only the stronger half of each kind of column
and leaves the octree out.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import layout
from meshdex_shapes.blocks import kernel_input
from meshdex_shapes.jit import fast_kernel
from meshdex_shapes.lanes import WIDTH, Lanes, filled, larger, load, store
from meshdex_shapes.layout import FRAMES, FREE_START, FREE_WIDTH, KIND_STARTS, KINDS, POSED_WIDTH
from meshdex_shapes.matching import FREE_WEIGHT, OCTREE_WEIGHT, POSED_WEIGHT

_STARTS = KIND_STARTS // 2
_COLUMNS = np.concatenate([np.arange(*_STARTS[k : k + 2]) + _STARTS[k] for k in range(KINDS)])

# The bytes of a signature that are read: each frame's columns, axis by axis, then the free part.
_FRAME_BYTES = (_COLUMNS[:, None] + POSED_WIDTH * np.arange(3)).ravel()
_PARTS = [_FRAME_BYTES + frame * 3 * POSED_WIDTH for frame in range(FRAMES)]
_BYTES = np.concatenate([*_PARTS, FREE_START + np.arange(FREE_WIDTH)]).astype(np.uint16)
_PART_STARTS = np.cumsum([0, *map(len, _PARTS), FREE_WIDTH])

# The six orders of the axes, each with 1 if it is a cycle and -1 if it is a swap.
_ORDERS = layout.ORDERS[::8].copy()
_SWAPS = np.where(layout.MIRRORS[::8], -1, 1)

# Octree similarity falls about this fast as the posed cosine falls from 1, and is taken to.
_OCTREE_SLOPE = 0.3
_POSED_WEIGHT = POSED_WEIGHT + OCTREE_WEIGHT * _OCTREE_SLOPE
_OFFSET = OCTREE_WEIGHT * (1 - _OCTREE_SLOPE)


def pairwise_similarity(signatures: NDArray[np.int8]) -> NDArray[np.float32]:
    """(n, n), symmetric, of (n, length) signatures."""
    return _pairwise(kernel_input(signatures, np.int8))


@fast_kernel
def _pairwise(signatures: NDArray[np.int8]) -> NDArray[np.float32]:
    count = len(signatures)
    rows = _unit_parts(signatures)
    # Sixteen shapes side by side. One frame of them stays in the first cache while rows pass by.
    tile = np.zeros((len(_BYTES), WIDTH), np.float32)
    products = np.empty((3, 3, KINDS, WIDTH), np.float32)
    results = np.empty((count, WIDTH), np.float32)
    similarity = np.empty((count, count), np.float32)
    for start in range(0, count, WIDTH):
        stop = min(start + WIDTH, count)
        for place in range(len(_BYTES)):
            for lane in range(stop - start):
                tile[place, lane] = rows[np.uint64(start + lane), place]
        results[:] = -1
        for frame in range(FRAMES):
            for i in range(stop):
                _multiply(rows[i], tile, _PART_STARTS[frame], products)
                store(results, i * WIDTH, larger(load(results, i * WIDTH), _best(products)))
        for i in range(stop):
            even = odd = filled(0)
            for place in range(_PART_STARTS[FRAMES], len(_BYTES), 2):
                even += filled(rows[i, place]) * load(tile, place * WIDTH)
                odd += filled(rows[i, place + 1]) * load(tile, (place + 1) * WIDTH)
            posed = filled(_POSED_WEIGHT) * load(results, i * WIDTH)
            store(results, i * WIDTH, posed + filled(FREE_WEIGHT) * (even + odd) + filled(_OFFSET))
            for j in range(max(i, start), stop):
                similarity[i, j] = similarity[j, i] = results[i, j - start]
    return similarity


@fast_kernel
def _unit_parts(signatures: NDArray[np.int8]) -> NDArray[np.float32]:
    """(n, bytes read), with each frame and the free part of unit length."""
    rows = np.empty((len(signatures), len(_BYTES)), np.float32)
    for i, signature in enumerate(signatures):
        for place in range(len(_BYTES)):
            rows[i, place] = signature[_BYTES[place]]
        for part in range(FRAMES + 1):
            values = rows[i, _PART_STARTS[part] : _PART_STARTS[part + 1]]
            square = np.float32(1e-6)
            for place in range(len(values)):
                square += values[place] * values[place]
            for place in range(len(values)):
                values[place] /= np.sqrt(square)
    return rows


@fast_kernel
def _multiply(
    own: NDArray[np.float32], others: NDArray[np.float32], start: int, products: NDArray[np.float32]
) -> None:
    """For each kind of column, each axis of one shape times each axis of a tile of others."""
    for kind in range(KINDS):
        xx = xy = xz = yx = yy = yz = zx = zy = zz = filled(0)
        for column in range(_STARTS[kind], _STARTS[kind + 1]):
            row = start + 3 * column
            x = load(others, row * WIDTH)
            y = load(others, (row + 1) * WIDTH)
            z = load(others, (row + 2) * WIDTH)
            factor = filled(own[np.uint64(row)])
            xx, xy, xz = xx + factor * x, xy + factor * y, xz + factor * z
            factor = filled(own[np.uint64(row + 1)])
            yx, yy, yz = yx + factor * x, yy + factor * y, yz + factor * z
            factor = filled(own[np.uint64(row + 2)])
            zx, zy, zz = zx + factor * x, zy + factor * y, zz + factor * z
        for pair, product in enumerate((xx, xy, xz, yx, yy, yz, zx, zy, zz)):
            store(products, (pair * KINDS + kind) * WIDTH, product)


@fast_kernel
def _best(products: NDArray[np.float32]) -> Lanes:
    """The highest sum of (3, 3, kinds, lanes) products under `layout.KIND_SIGNS`."""
    best = filled(-1)
    for order in range(len(_ORDERS)):
        swap = filled(_SWAPS[order])
        xx, x, yz, xyz = _terms(products, _ORDERS[order, 0], swap)
        yy, y, zx, yzx = _terms(products, 3 + _ORDERS[order, 1], swap)
        zz, z, xy, zxy = _terms(products, 6 + _ORDERS[order, 2], swap)
        # With the product of the three signs fixed, each sign scales one term.
        plus = _best_signs(x + yz, y + zx, z + xy) + (xyz + yzx + zxy)
        minus = _best_signs(x - yz, y - zx, xy - z) - (xyz + yzx + zxy)
        best = larger(best, xx + yy + zz + larger(plus, minus))
    return best


@fast_kernel
def _terms(products: NDArray[np.float32], pair: int, swap: Lanes) -> tuple[Lanes, ...]:
    """What one pair of axes adds to the terms that behave like x², x, yz and xyz."""
    start = pair * KINDS * WIDTH
    return (
        load(products, start),
        load(products, start + WIDTH) + swap * load(products, start + 2 * WIDTH),
        load(products, start + 3 * WIDTH) + swap * load(products, start + 4 * WIDTH),
        load(products, start + 5 * WIDTH),
    )


@fast_kernel
def _best_signs(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """The highest ±a ± b ± c with an even number of minus signs."""
    return larger(larger(a + (b + c), a - (b + c)), larger(b - c, c - b) - a)
