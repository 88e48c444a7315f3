"""A quick estimate of the similarity between every two of some shapes.

It tries all 48 alignments in both frames, but reads only the stronger half of each kind of column
and leaves the octree out.
"""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.simd import (
    WIDTH,
    Lanes,
    add_pairs,
    aligned_empty,
    as_real,
    broadcast,
    broadcast_int,
    larger,
    load,
    store,
)
from meshdex_shapes.signature.layout import (
    FRAMES,
    FREE_START,
    FREE_WIDTH,
    KIND_STARTS,
    KINDS,
    LENGTH,
    POSED_WIDTH,
)
from meshdex_shapes.signature.matching import FREE_WEIGHT, OCTREE_WEIGHT, POSED_WEIGHT
from meshdex_shapes.signature.tiles import PRODUCTS, best_alignment, multiply

# The pairs of bytes that are read: each frame's columns, axis by axis, and then the free part.
_STARTS = KIND_STARTS // 4
_COLUMNS = np.concatenate([np.arange(*_STARTS[k : k + 2]) + _STARTS[k] for k in range(KINDS)])
_FRAME_PAIRS = (_COLUMNS[:, None] + POSED_WIDTH // 2 * np.arange(3)).ravel()
_PARTS = [_FRAME_PAIRS + frame * 3 * POSED_WIDTH // 2 for frame in range(FRAMES)]
_PAIRS = np.concatenate([*_PARTS, FREE_START // 2 + np.arange(FREE_WIDTH // 2)]).astype(np.uint16)
_PART_STARTS = np.cumsum([0, *map(len, _PARTS), FREE_WIDTH // 2])
_TILE = len(_PAIRS) * WIDTH

# Octree similarity falls about this fast as the posed cosine falls from 1, and is taken to.
_OCTREE_SLOPE = 0.3
_POSED_WEIGHT = POSED_WEIGHT + OCTREE_WEIGHT * _OCTREE_SLOPE
_OFFSET = OCTREE_WEIGHT * (1 - _OCTREE_SLOPE)


def pairwise_similarity(
    signatures: NDArray[np.int8], rows: NDArray[np.int64]
) -> NDArray[np.float32]:
    """The symmetric (n, n) similarities between the signatures that (n,) `rows` picks."""
    count, padded = len(rows), -(-len(rows) // WIDTH) * WIDTH
    tiles = aligned_empty(padded * len(_PAIRS)).view(np.int32)
    tiles[count // WIDTH * _TILE :] = 0
    squares = np.empty((FRAMES + 1, padded), np.float32)
    pairs = kernel_input(signatures[:, :LENGTH], np.int8).view(np.int16)
    _fill_tiles(pairs, rows, tiles, squares)
    products, results = aligned_empty(PRODUCTS), aligned_empty(count * WIDTH)
    similarity = np.empty((count, count), np.float32)
    _compare_tiles(tiles, np.reciprocal(np.sqrt(squares)), products, results, similarity)
    return similarity


@bare_kernel
def _fill_tiles(
    pairs: NDArray[np.int16],
    rows: NDArray[np.int64],
    tiles: NDArray[np.int32],
    squares: NDArray[np.float32],
) -> None:
    """Put sixteen shapes side by side, pair after pair, with each pair widened to two int16.

    `squares` (parts, n) gets the squared length of each frame, and of the free part.
    """
    for i in range(len(rows)):
        row, start = np.uint64(rows[i]), _tile_offset(i)
        for pair in range(len(_PAIRS)):
            tiles[np.uint64(start + pair * WIDTH)] = pairs[row, _PAIRS[pair]]
    for place in range(len(tiles)):  # apart, since this loop vectorises
        both = tiles[place]
        tiles[place] = (both >> 8 << 16) | (np.int8(both) & 0xFFFF)
    for part in range(FRAMES + 1):
        for start in range(0, len(rows), WIDTH):
            sums = broadcast_int(0)
            for pair in range(_PART_STARTS[part], _PART_STARTS[part + 1]):
                values = load(tiles, _tile_offset(start) + pair * WIDTH)
                sums = add_pairs(sums, values, values)
            store(squares, part * squares.shape[1] + start, larger(as_real(sums), broadcast(1)))


@bare_kernel
def _compare_tiles(
    tiles: NDArray[np.int32],
    scales: NDArray[np.float32],
    products: NDArray[np.float32],
    results: NDArray[np.float32],
    similarity: NDArray[np.float32],
) -> None:
    """Fill `similarity`, given one over the length of each part. The other two are scratch."""
    count, padded = len(similarity), scales.shape[1]
    for start in range(0, count, WIDTH):
        stop, others = min(start + WIDTH, count), _tile_offset(start)
        for i in range(stop):
            store(results, i * WIDTH, broadcast(-1))
        # A frame at a time, so that the tiles' part of it stays in the first cache.
        for frame in range(FRAMES):
            skip, scale = _PART_STARTS[frame] * WIDTH, load(scales, frame * padded + start)
            for i in range(stop):
                multiply(tiles[_tile_offset(i) + skip :], tiles[others + skip :], _STARTS, products)
                cosine = best_alignment(products) * scale * broadcast(scales[frame, i])
                store(results, i * WIDTH, larger(load(results, i * WIDTH), cosine))
        scale = load(scales, FRAMES * padded + start)
        for i in range(stop):
            free = _free_products(tiles, _tile_offset(i), others) * scale
            posed = broadcast(_POSED_WEIGHT) * load(results, i * WIDTH) + broadcast(_OFFSET)
            store(results, i * WIDTH, posed + broadcast(FREE_WEIGHT * scales[FRAMES, i]) * free)
            for j in range(max(i, start), stop):
                row, column, at = np.uint64(i), np.uint64(j), np.uint64(i * WIDTH + j - start)
                similarity[row, column] = similarity[column, row] = results[at]


@bare_kernel
def _tile_offset(shape: int) -> int:
    """Where a shape's first pair lies among the tiles."""
    return shape // WIDTH * _TILE + shape % WIDTH


@bare_kernel
def _free_products(tiles: NDArray[np.int32], own: int, others: int) -> Lanes:
    """Four sums take turns, since each step of one would wait for the last."""
    a = b = c = d = broadcast_int(0)
    for row in range(_PART_STARTS[FRAMES] * WIDTH, _TILE, WIDTH):
        pair = broadcast_int(tiles[np.uint64(own + row)])
        a, b, c, d = b, c, d, add_pairs(a, pair, load(tiles, others + row))
    return as_real(a) + as_real(b) + as_real(c) + as_real(d)
