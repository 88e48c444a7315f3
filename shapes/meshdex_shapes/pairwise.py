"""A quick estimate of the similarity between every two of some shapes.

It tries all 48 alignments in both frames, but reads only the stronger half of each kind of column
and leaves the octree out.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import layout
from meshdex_shapes.blocks import kernel_input
from meshdex_shapes.jit import fast_kernel
from meshdex_shapes.layout import FRAMES, KIND_WIDTHS, POSED_WIDTH
from meshdex_shapes.matching import FREE_WEIGHT, OCTREE_WEIGHT, POSED_WEIGHT

# Shapes are compared in tiles, so that the products stay in the cache.
_TILE = 32
_STARTS = np.cumsum([0, *KIND_WIDTHS])
_KINDS = [slice(start // 2, stop // 2) for start, stop in zip(_STARTS, _STARTS[1:], strict=False)]
_COLUMNS = np.concatenate([np.arange(kind.start, kind.stop) + kind.start for kind in _KINDS])

# The six orders of the axes, each with 1 if it is a cycle and -1 if it is a swap.
_ORDERS = layout.ORDERS[::8].copy()
_SWAPS = np.where(layout.MIRRORS[::8], -1, 1).astype(np.float32)

# The octree term is taken to fall this fast as the posed cosine falls from 1.
_OCTREE_SLOPE = 0.3


def pairwise_similarity(signatures: NDArray[np.int8]) -> NDArray[np.float32]:
    """(n, n), symmetric, of (n, length) signatures."""
    count = len(signatures)
    tiles, inverse_norms = _tiled(kernel_input(signatures, np.int8))
    posed = np.full((len(tiles) * _TILE,) * 2, -1, np.float32)
    products = np.empty((len(_KINDS), FRAMES, 3 * _TILE, 3 * _TILE), np.float32)
    columns = [[tile[:, kind] for kind in _KINDS] for tile in tiles]
    for first in range(len(tiles)):
        rows = [part.transpose(0, 2, 1) for part in columns[first]]
        for second in range(first, len(tiles)):
            for left, right, product in zip(rows, columns[second], products, strict=True):
                np.matmul(left, right, out=product)
            _best_alignments(products, inverse_norms, first * _TILE, second * _TILE, posed)
    free = layout.free_part(signatures).astype(np.float32)
    return _blend(posed[:count], free @ free.T.copy())


@fast_kernel
def _tiled(signatures: NDArray[np.int8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """(tiles, frames, columns, axis × shape) coefficients, and (frames, shapes) inverse norms."""
    count = -(-len(signatures) // _TILE)
    tiles = np.zeros((count, FRAMES, len(_COLUMNS), 3 * _TILE), np.float32)
    inverse_norms = np.zeros((FRAMES, count * _TILE), np.float32)
    for i in range(len(signatures)):
        for frame in range(FRAMES):
            square = np.float32(0)
            for axis in range(3):
                start, lane = (frame * 3 + axis) * POSED_WIDTH, axis * _TILE + i % _TILE
                for column in range(len(_COLUMNS)):
                    value = np.float32(signatures[i, np.uint64(start + _COLUMNS[column])])
                    tiles[i // _TILE, frame, column, lane] = value
                    square += value * value
            inverse_norms[frame, i] = 1 / np.sqrt(max(square, 1))
    return tiles, inverse_norms


@fast_kernel
def _best_alignments(
    products: NDArray[np.float32],
    inverse_norms: NDArray[np.float32],
    top: int,
    left: int,
    posed: NDArray[np.float32],
) -> None:
    """Raise a tile of `posed` to the best cosine, from the products of each two axes' rows."""
    flat = products.reshape(len(products), FRAMES, 3, _TILE, 3, _TILE)
    best = np.empty(_TILE, np.float32)
    for frame in range(FRAMES):
        for i in range(_TILE):
            best[:] = -1e30
            for order in range(len(_ORDERS)):
                swap = _SWAPS[order]
                for j in range(_TILE):
                    # With the product of the three signs fixed, each sign scales one term.
                    even = xyz = x = y = z = yz = zx = xy = np.float32(0)
                    for axis in range(3):
                        other = np.uint64(_ORDERS[order, axis])
                        even += flat[0, frame, axis, i, other, j]
                        xyz += flat[5, frame, axis, i, other, j]
                        odd = flat[1, frame, axis, i, other, j]
                        odd += swap * flat[2, frame, axis, i, other, j]
                        mixed = flat[3, frame, axis, i, other, j]
                        mixed += swap * flat[4, frame, axis, i, other, j]
                        x, y, z, yz, zx, xy = y, z, odd, zx, xy, mixed
                    plus = max(x + yz + abs(y + zx + z + xy), abs(y + zx - z - xy) - x - yz)
                    minus = max(x - yz + abs(y - zx - z + xy), abs(y - zx + z - xy) - x + yz)
                    best[j] = max(best[j], even + max(plus + xyz, minus - xyz))
            row, others = posed[top + i, left:], inverse_norms[frame, left:]
            for j in range(_TILE):
                row[j] = max(row[j], best[j] * inverse_norms[frame, top + i] * others[j])


@fast_kernel
def _blend(posed: NDArray[np.float32], free: NDArray[np.float32]) -> NDArray[np.float32]:
    similarity = np.empty_like(free)
    inverse_norms = 1 / np.sqrt(np.maximum(np.diag(free), 1))
    for i in range(len(free)):
        for j in range(i, len(free)):
            similarity[i, j] = similarity[j, i] = (
                POSED_WEIGHT * posed[i, j]
                + FREE_WEIGHT * free[i, j] * inverse_norms[i] * inverse_norms[j]
                + OCTREE_WEIGHT * (1 - _OCTREE_SLOPE * (1 - posed[i, j]))
            )
    return similarity
