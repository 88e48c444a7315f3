"""How alike two shapes are, from their signatures alone.

Every long sum is of integers and stays under 2²⁴, so it is exact even in float32. That gives a
pair's similarity the same bits in any batch and on any processor.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import kernel, scan_kernel
from meshdex_shapes.kernels.simd import WIDTH, broadcast, load, store, total
from meshdex_shapes.signature import layout
from meshdex_shapes.signature.layout import (
    FRAMES,
    FREE_START,
    FREE_WIDTH,
    KIND_STARTS,
    KINDS,
    MIRRORS,
    OCTREE_SIDES,
    OCTREE_SOURCES,
    OCTREE_START,
    OCTREE_WIDTH,
    POSED_WIDTH,
)

# The least similarity of the same shape meshed anew, and of a variant with small changes.
COPY_SIMILARITY = 0.98
VARIANT_SIMILARITY = 0.9

FREE_WEIGHT, OCTREE_WEIGHT = 0.23, 0.1
POSED_WEIGHT = 1 - FREE_WEIGHT - OCTREE_WEIGHT

# Two samplings of one surface agree about this well in the free part, so more counts no higher.
_FREE_CEILING = 0.97

# The histograms forgive a stretch, which suits search but must not pass for the same shape.
# Similarity loses up to this share, reached where a side of the box differs by this share.
_STRETCH_COST, _FULL_STRETCH = 0.04, 0.15

# A hit is mirrored where the best rotation leaves this many times the best reflection's error,
# and this much more, which is several times what remeshing a symmetric part causes.
_MIRROR_RATIO, _MIRROR_MARGIN = 2.0, 0.001

TURNED, REFLECTED, FREE, OCTREE, STRETCH = range(5)

_FRAME = 3 * POSED_WIDTH
_HANDS = np.array([np.flatnonzero(~MIRRORS), np.flatnonzero(MIRRORS)])

# Each level of an octree counts alike, however many nodes it has. The box's sides do not count.
_NODE_WEIGHTS = np.repeat(
    [0, *((OCTREE_SIDES[-1] // side) ** 3 for side in OCTREE_SIDES)],
    [3, *(side**3 for side in OCTREE_SIDES)],
).astype(np.int16)
_MOST_DIFFERENCE = 127 * int(_NODE_WEIGHTS.sum())

# (3 own axes × 3 other axes × kinds, 48) the sign with which each product enters each alignment.
_PRODUCT_SIGNS = np.ascontiguousarray(
    np.einsum("gba,gbk->abkg", abs(layout.MATRICES), layout.KIND_SIGNS).reshape(-1, len(MIRRORS)),
    np.float32,
)


@dataclass(frozen=True, eq=False)
class Matches:
    """How each of n candidates compares with a query.

    Attributes:
        similarity: (n,) from 0 to 1, whatever the two sizes and handedness.
        mirrored: (n,) whether the candidate fits clearly better reflected than only turned.
    """

    similarity: NDArray[np.float32]
    mirrored: NDArray[np.bool_]


def match(query: NDArray[np.int8], candidates: NDArray[np.int8]) -> Matches:
    """Compare a (length,) signature with each of (n, length)."""
    return Matches(*blend_terms(terms(*_check_signatures(query, candidates))))


def octree_similarity(query: NDArray[np.int8], candidates: NDArray[np.int8]) -> NDArray[np.float32]:
    """(n,) Leifman's S = (1 - D) R over the levels 1³ to 8³, with each pair aligned first."""
    return terms(*_check_signatures(query, candidates))[OCTREE].astype(np.float32)


def _check_signatures(
    query: NDArray[np.int8], candidates: NDArray[np.int8]
) -> tuple[np.ndarray, ...]:
    if query.shape != (layout.LENGTH,) or candidates.shape[1:] != query.shape:
        raise ValueError(
            f"signatures have {layout.LENGTH} bytes, not {query.shape} and {candidates.shape}"
        )
    return kernel_input(query, np.int8), kernel_input(candidates, np.int8)


@kernel
def blend_terms(found: NDArray[np.float64]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The fields of `Matches`, from (5, n) `terms`."""
    similarity, mirrored = np.empty(found.shape[1], np.float32), np.empty(found.shape[1], np.bool_)
    for i in range(found.shape[1]):
        turned, reflected = found[TURNED, i], found[REFLECTED, i]
        free = min(found[FREE, i] / _FREE_CEILING, 1.0)
        value = POSED_WEIGHT * max(turned, reflected) + FREE_WEIGHT * free
        value += OCTREE_WEIGHT * found[OCTREE, i]
        value *= 1 - _STRETCH_COST * min(found[STRETCH, i] / _FULL_STRETCH, 1.0)
        similarity[i] = max(value, 0.0)
        mirrored[i] = 1 - turned > _MIRROR_RATIO * (1 - reflected) + _MIRROR_MARGIN
    return similarity, mirrored


def terms(query: NDArray[np.int8], candidates: NDArray[np.int8]) -> NDArray[np.float64]:
    """(5, n) what similarity is blended from, each at most 1. Rows may be longer than a signature.

    TURNED, REFLECTED: the cosine of the posed parts, at the best rotation and reflection.
    FREE: the cosine of the parts that need no pose.
    OCTREE: octree similarity, in the frame and alignment of the higher posed cosine.
    STRETCH: the largest relative difference between the two boxes' sides, there too.
    """
    result = np.full((5, len(candidates)), -1.0)
    choices = np.zeros((2, len(candidates)), np.int64)
    _align(query, candidates, np.empty((3, _FRAME), np.float32), result, choices)
    trees = np.empty((FRAMES * len(MIRRORS), OCTREE_WIDTH), np.int8)
    _compare_aligned(query, candidates, choices, trees, np.zeros(len(trees), np.bool_), result)
    return result


@scan_kernel
def _align(
    query: NDArray[np.int8],
    candidates: NDArray[np.int8],
    scratch: NDArray[np.float32],
    result: NDArray[np.float64],
    choices: NDArray[np.int64],
) -> None:
    """Fill the rows TURNED and REFLECTED, and (2, n) their choices: 48 × frame + alignment."""
    own, other, sums = scratch[0], scratch[1], scratch[2]
    for frame in range(FRAMES):
        own_square = _widen(query, frame, own)
        for i in range(len(candidates)):
            norm = math.sqrt(max(own_square * _widen(candidates[i], frame, other), 1.0))
            _sum_alignments(own, other, sums)
            for hand in range(2):
                # The alignment rides in the low bits, so that one maximum finds both.
                best = -(1 << 40)
                for place in range(_HANDS.shape[1]):
                    alignment = _HANDS[hand, place]
                    best = max(best, int(sums[np.uint64(alignment)]) * 64 + 63 - alignment)
                if (best >> 6) / norm > result[hand, i]:
                    result[hand, i] = (best >> 6) / norm
                    choices[hand, i] = frame * len(MIRRORS) + 63 - (best & 63)


@scan_kernel
def _compare_aligned(
    query: NDArray[np.int8],
    candidates: NDArray[np.int8],
    choices: NDArray[np.int64],
    trees: NDArray[np.int8],
    is_made: NDArray[np.bool_],
    result: NDArray[np.float64],
) -> None:
    """Fill the other rows. Each choice's form of the query's octree is made when first needed."""
    for i in range(len(candidates)):
        candidate = candidates[i]
        result[FREE, i] = _cosine(query, FREE_START, candidate, FREE_START, FREE_WIDTH)
        choice = choices[int(result[REFLECTED, i] > result[TURNED, i]), i]
        start, tree = OCTREE_START + choice // len(MIRRORS) * OCTREE_WIDTH, trees[choice]
        if not is_made[choice]:
            is_made[choice], sources = True, OCTREE_SOURCES[choice % len(MIRRORS)]
            for place in range(len(tree)):
                tree[place] = query[np.uint64(start + sources[place])]
        difference, stretch = np.int32(0), 0.0
        for place in range(len(tree)):
            gap = abs(np.int32(tree[place]) - np.int32(candidate[np.uint64(start + place)]))
            difference = np.int32(difference + np.int32(gap) * _NODE_WEIGHTS[place])
        for axis in range(3):
            # Sides are rounded to a byte, so a difference of one may be none.
            a, b = int(tree[axis]), int(candidate[start + axis])
            stretch = max(stretch, (abs(a - b) - 1) / max(a, b, 1))
        boxes = _cosine(tree, 0, candidate, start, 3)
        result[OCTREE, i], result[STRETCH, i] = (1 - difference / _MOST_DIFFERENCE) * boxes, stretch


@scan_kernel
def _widen(signature: NDArray[np.int8], frame: int, reals: NDArray[np.float32]) -> float:
    """Copy one frame into `reals`. Returns its squared length."""
    square = np.int32(0)
    for place in range(len(reals)):
        value = np.int32(signature[np.uint64(frame * _FRAME + place)])
        reals[place], square = value, np.int32(square + value * value)
    return float(square)


@scan_kernel
def _sum_alignments(
    own: NDArray[np.float32], other: NDArray[np.float32], sums: NDArray[np.float32]
) -> None:
    """Fill the first 48 `sums` with the product of two frames under each alignment.

    Each is a signed sum of the products of an axis of one with an axis of the other, kind by kind.
    """
    for kind in range(KINDS):
        for axis in range(3):
            x = y = z = broadcast(0)
            for column in range(KIND_STARTS[kind], KIND_STARTS[kind + 1], WIDTH):
                factor = load(own, axis * POSED_WIDTH + column)
                x += factor * load(other, column)
                y += factor * load(other, POSED_WIDTH + column)
                z += factor * load(other, 2 * POSED_WIDTH + column)
            at = len(MIRRORS) + 3 * axis * KINDS + kind  # the products lie behind the sums
            sums[at], sums[at + KINDS], sums[at + 2 * KINDS] = total(x), total(y), total(z)
    first = second = third = broadcast(0)
    for row in range(len(_PRODUCT_SIGNS)):
        product = broadcast(sums[len(MIRRORS) + row])
        first += product * load(_PRODUCT_SIGNS, 3 * row * WIDTH)
        second += product * load(_PRODUCT_SIGNS, (3 * row + 1) * WIDTH)
        third += product * load(_PRODUCT_SIGNS, (3 * row + 2) * WIDTH)
    store(sums, 0, first)
    store(sums, WIDTH, second)
    store(sums, 2 * WIDTH, third)


@scan_kernel
def _cosine(
    a: NDArray[np.int8], a_start: int, b: NDArray[np.int8], b_start: int, count: int
) -> float:
    """Between `count` bytes of each array."""
    product = a_square = b_square = np.int32(0)
    for i in range(count):
        x, y = np.int32(a[np.uint64(a_start + i)]), np.int32(b[np.uint64(b_start + i)])
        product = np.int32(product + x * y)
        a_square, b_square = np.int32(a_square + x * x), np.int32(b_square + y * y)
    return product / math.sqrt(max(float(a_square) * float(b_square), 1.0))


@kernel
def dot(a: NDArray[np.int8], b: NDArray[np.int8]) -> float:
    summed = np.int32(0)
    for i in range(len(a)):
        summed = np.int32(summed + np.int32(a[i]) * np.int32(b[i]))
    return float(summed)
