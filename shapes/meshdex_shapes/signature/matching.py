"""How alike two shapes are, from their signatures alone.

Every long sum is of integers and stays under 2²⁴, so it is exact even in float32. That gives a
pair's similarity the same bits in any batch and on any processor.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import kernel
from meshdex_shapes.kernels.simd import WIDTH, broadcast, load, store, total
from meshdex_shapes.signature import layout
from meshdex_shapes.signature.layout import (
    FRAMES,
    FREE_START,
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


@kernel
def terms(query: NDArray[np.int8], candidates: NDArray[np.int8]) -> NDArray[np.float64]:
    """(5, n) what similarity is blended from, each at most 1. Rows may be longer than a signature.

    TURNED, REFLECTED: the cosine of the posed parts, at the best rotation and reflection.
    FREE: the cosine of the parts that need no pose.
    OCTREE: octree similarity, in the frame and alignment of the higher posed cosine.
    STRETCH: the largest relative difference between the two boxes' sides, there too.
    """
    result = np.full((5, len(candidates)), -1.0)
    alignments = np.zeros((2, len(candidates)), np.int64)
    frames = np.zeros((2, len(candidates)), np.int64)
    for frame in range(FRAMES):
        cosines, chosen = _best_alignments(query, candidates, frame)
        for hand in range(2):
            for i in range(len(candidates)):
                if cosines[hand, i] > result[hand, i]:
                    result[hand, i], alignments[hand, i] = cosines[hand, i], chosen[hand, i]
                    frames[hand, i] = frame
    # Each alignment of the query's octree is made when it is first needed.
    trees = np.empty((FRAMES, len(MIRRORS), OCTREE_WIDTH), np.int8)
    made = np.zeros((FRAMES, len(MIRRORS)), np.bool_)
    own_free = query[FREE_START:OCTREE_START]
    for i, candidate in enumerate(candidates):
        result[FREE, i] = _cosine(own_free, candidate[FREE_START:OCTREE_START])
        hand = int(result[REFLECTED, i] > result[TURNED, i])
        frame, alignment = frames[hand, i], alignments[hand, i]
        start, tree = OCTREE_START + frame * OCTREE_WIDTH, trees[frame, alignment]
        if not made[frame, alignment]:
            made[frame, alignment] = True
            for place in range(OCTREE_WIDTH):
                tree[place] = query[np.uint64(start + OCTREE_SOURCES[alignment, place])]
        result[OCTREE, i] = _octree_similarity(tree, candidate[start : start + OCTREE_WIDTH])
        result[STRETCH, i] = _stretch(tree, candidate[start:])
    return result


@kernel
def _best_alignments(
    query: NDArray[np.int8], others: NDArray[np.int8], frame: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """(2, n) best posed cosines and (2, n) their alignments: turned, then reflected."""
    cosines, chosen = np.empty((2, len(others))), np.empty((2, len(others)), np.int64)
    own = query[frame * _FRAME : (frame + 1) * _FRAME]
    own_square = dot(own, own)
    own_reals, other_reals = np.empty(_FRAME, np.float32), np.empty(_FRAME, np.float32)
    for place in range(_FRAME):
        own_reals[place] = own[place]
    products = np.empty(9 * KINDS, np.float32)
    sums = np.empty(len(MIRRORS), np.float32)
    for i in range(len(others)):
        other = others[i, frame * _FRAME : (frame + 1) * _FRAME]
        for place in range(_FRAME):
            other_reals[place] = other[place]
        _multiply(own_reals, other_reals, products)
        first = second = third = broadcast(0)
        for row, product in enumerate(products):
            first += broadcast(product) * load(_PRODUCT_SIGNS, 3 * row * WIDTH)
            second += broadcast(product) * load(_PRODUCT_SIGNS, (3 * row + 1) * WIDTH)
            third += broadcast(product) * load(_PRODUCT_SIGNS, (3 * row + 2) * WIDTH)
        for group, values in enumerate((first, second, third)):
            store(sums, group * WIDTH, values)
        norm = np.sqrt(max(own_square * dot(other, other), 1.0))
        for hand in range(2):
            # The alignment rides in the low bits, so that one maximum finds both.
            best = -(1 << 40)
            for alignment in _HANDS[hand]:
                best = max(best, int(sums[alignment]) * 64 + 63 - alignment)
            cosines[hand, i], chosen[hand, i] = (best >> 6) / norm, 63 - (best & 63)
    return cosines, chosen


@kernel
def _multiply(
    own: NDArray[np.float32], other: NDArray[np.float32], products: NDArray[np.float32]
) -> None:
    """Each axis of one frame times each axis of another, for each kind of column."""
    for kind in range(KINDS):
        for axis in range(3):
            x = y = z = broadcast(0)
            for column in range(KIND_STARTS[kind], KIND_STARTS[kind + 1], WIDTH):
                factor = load(own, axis * POSED_WIDTH + column)
                x += factor * load(other, column)
                y += factor * load(other, POSED_WIDTH + column)
                z += factor * load(other, 2 * POSED_WIDTH + column)
            for other_axis, product in enumerate((x, y, z)):
                products[(3 * axis + other_axis) * KINDS + kind] = total(product)


@kernel
def _octree_similarity(a: NDArray[np.int8], b: NDArray[np.int8]) -> float:
    difference, start = 0.0, 3
    for side in OCTREE_SIDES:
        summed = np.int32(0)
        for node in range(side**3):
            place = np.uint64(start + node)
            summed = np.int32(summed + abs(np.int32(a[place]) - np.int32(b[place])))
        difference += summed / (127 * side**3 * len(OCTREE_SIDES))
        start += side**3
    return (1 - difference) * _cosine(a[:3], b[:3])


@kernel
def _stretch(a: NDArray[np.int8], b: NDArray[np.int8]) -> float:
    largest = 0.0
    for axis in range(3):
        # Sides are rounded to a byte, so a difference of one may be none.
        largest = max(largest, (abs(a[axis] - b[axis]) - 1) / max(a[axis], b[axis], 1))
    return largest


@kernel
def _cosine(a: NDArray[np.int8], b: NDArray[np.int8]) -> float:
    return dot(a, b) / np.sqrt(max(dot(a, a) * dot(b, b), 1.0))


@kernel
def dot(a: NDArray[np.int8], b: NDArray[np.int8]) -> float:
    summed = np.int32(0)
    for i in range(len(a)):
        summed = np.int32(summed + np.int32(a[i]) * np.int32(b[i]))
    return float(summed)
