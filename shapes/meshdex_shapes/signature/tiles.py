"""Aligns one shape with sixteen others at once, which lie side by side in a tile.

Bytes are multiplied two at a time. So a row of a tile holds one pair of columns of one axis, of
each shape, widened to two int16 in an int32. A frame's rows go by pair, and then by axis.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.simd import (
    HAS_WIDE_REGISTERS,
    WIDTH,
    Lanes,
    add_pairs,
    as_real,
    broadcast,
    broadcast_int,
    larger,
    load,
    store,
)
from meshdex_shapes.signature import layout
from meshdex_shapes.signature.layout import KINDS

Sums = tuple[Lanes, Lanes, Lanes]  # of one axis with each axis of the others

PRODUCTS = 9 * KINDS * WIDTH  # the length of the scratch array that `multiply` fills

# The six orders of the axes, each with 1 if it is a cycle and -1 if it is a swap.
_ORDERS = layout.ORDERS[::8].copy()
_SWAPS = np.where(layout.MIRRORS[::8], -1, 1)


@bare_kernel
def multiply(
    own: NDArray[np.int32],
    others: NDArray[np.int32],
    starts: NDArray[np.int64],
    products: NDArray[np.float32],
) -> None:
    """For each kind of column, each axis of one frame times each axis of a tile of others.

    `own` begins at its frame's first pair, and `starts` gives the first pair of each kind. Where
    nine sums do not fit the registers, it takes one of the frame's axes at a time.
    """
    for axis in range(1 if HAS_WIDE_REGISTERS else 3):
        for kind in range(KINDS):
            first = second = third = broadcast_int(0), broadcast_int(0), broadcast_int(0)
            for row in range(3 * WIDTH * starts[kind], 3 * WIDTH * starts[kind + 1], 3 * WIDTH):
                first = _add_row(first, own[np.uint64(row + axis * WIDTH)], others, row)
                if HAS_WIDE_REGISTERS:
                    second = _add_row(second, own[np.uint64(row + WIDTH)], others, row)
                    third = _add_row(third, own[np.uint64(row + 2 * WIDTH)], others, row)
            _store_sums(products, axis, kind, first)
            if HAS_WIDE_REGISTERS:
                _store_sums(products, 1, kind, second)
                _store_sums(products, 2, kind, third)


@bare_kernel
def _add_row(sums: Sums, pair: int, others: NDArray[np.int32], row: int) -> Sums:
    pairs = broadcast_int(pair)
    return (
        add_pairs(sums[0], pairs, load(others, row)),
        add_pairs(sums[1], pairs, load(others, row + WIDTH)),
        add_pairs(sums[2], pairs, load(others, row + 2 * WIDTH)),
    )


@bare_kernel
def _store_sums(products: NDArray[np.float32], axis: int, kind: int, sums: Sums) -> None:
    start = (3 * axis * KINDS + kind) * WIDTH
    store(products, start, as_real(sums[0]))
    store(products, start + KINDS * WIDTH, as_real(sums[1]))
    store(products, start + 2 * KINDS * WIDTH, as_real(sums[2]))


@bare_kernel
def best_alignment(products: NDArray[np.float32]) -> Lanes:
    """The highest sum of (3, 3, kinds, lanes) products under `layout.KIND_SIGNS`."""
    best = broadcast(-1e30)
    for order in range(len(_ORDERS)):
        swap = broadcast(_SWAPS[order])
        xx, x, yz, xyz = _terms(products, _ORDERS[order, 0], swap)
        yy, y, zx, yzx = _terms(products, 3 + _ORDERS[order, 1], swap)
        zz, z, xy, zxy = _terms(products, 6 + _ORDERS[order, 2], swap)
        # With the product of the three signs fixed, each sign scales one term.
        plus = _best_signs(x + yz, y + zx, z + xy) + (xyz + yzx + zxy)
        minus = _best_signs(x - yz, y - zx, xy - z) - (xyz + yzx + zxy)
        best = larger(best, xx + yy + zz + larger(plus, minus))
    return best


@bare_kernel
def _terms(products: NDArray[np.float32], pair: int, swap: Lanes) -> tuple[Lanes, ...]:
    """What one pair of axes adds to the terms that behave like x², x, yz and xyz."""
    start = pair * KINDS * WIDTH
    return (
        load(products, start),
        load(products, start + WIDTH) + swap * load(products, start + 2 * WIDTH),
        load(products, start + 3 * WIDTH) + swap * load(products, start + 4 * WIDTH),
        load(products, start + 5 * WIDTH),
    )


@bare_kernel
def _best_signs(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """The highest ±a ± b ± c with an even number of minus signs."""
    return larger(larger(a + (b + c), a - (b + c)), larger(b - c, c - b) - a)
