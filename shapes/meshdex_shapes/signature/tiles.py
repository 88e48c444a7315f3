"""Aligns one shape with sixteen others at once, which lie side by side in a tile.

Bytes are multiplied two at a time. So a row of a tile holds one pair of columns of one axis, of
each shape, widened to two int16 in an int32. A frame's rows go by pair, and then by axis.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.simd import (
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

    `own` begins at its frame's first pair, and `starts` gives the first pair of each kind. It takes
    one of the frame's axes at a time, since nine sums would not fit AVX2's registers.
    """
    for axis in range(3):
        for kind in range(KINDS):
            x = y = z = broadcast_int(0)
            for column in range(starts[kind], starts[kind + 1]):
                row = 3 * WIDTH * column
                pair = broadcast_int(own[np.uint64(row + axis * WIDTH)])
                x = add_pairs(x, pair, load(others, row))
                y = add_pairs(y, pair, load(others, row + WIDTH))
                z = add_pairs(z, pair, load(others, row + 2 * WIDTH))
            start = (3 * axis * KINDS + kind) * WIDTH
            store(products, start, as_real(x))
            store(products, start + KINDS * WIDTH, as_real(y))
            store(products, start + 2 * KINDS * WIDTH, as_real(z))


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
