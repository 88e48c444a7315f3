"""How alike two shapes are, from their signatures alone.

The large products are of small integers held in float32. Their sums stay under 2²⁴ and so are
exact, which is why a pair's similarity has the same bits in any batch and with any BLAS.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import layout
from meshdex_shapes.blocks import kernel_input
from meshdex_shapes.jit import kernel
from meshdex_shapes.layout import (
    FRAMES,
    FREE_START,
    MIRRORS,
    OCTREE_SIDES,
    OCTREE_SOURCES,
    OCTREE_START,
    OCTREE_WIDTH,
)

# The least similarity of the same shape meshed anew, and of a variant with small changes.
SAME_SHAPE = 0.97
NEAR_VARIANT = 0.9

FREE_WEIGHT, OCTREE_WEIGHT = 0.25, 0.1
POSED_WEIGHT = 1 - FREE_WEIGHT - OCTREE_WEIGHT

# A hit is mirrored where the best rotation leaves this many times the best reflection's error,
# and this much more, which a symmetric part's meshing never causes.
_MIRROR_RATIO, _MIRROR_MARGIN = 2.0, 0.002

_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Matches:
    """One entry for each candidate.

    Attributes:
        similarity: (n,) from 0 to 1, whatever the two sizes and handedness.
        mirrored: (n,) whether the candidate fits clearly better reflected than only turned.
    """

    similarity: NDArray[np.float32]
    mirrored: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Terms:
    """What similarity is blended from, each (n,) and at most 1.

    Attributes:
        turned, reflected: the cosine of the posed parts, at the best rotation and reflection.
        free: the cosine of the parts that need no pose.
        octree: octree similarity, in the frame and alignment of the higher posed cosine.
    """

    turned: NDArray[np.float64]
    reflected: NDArray[np.float64]
    free: NDArray[np.float64]
    octree: NDArray[np.float64]

    def blended(self) -> Matches:
        posed = np.maximum(self.turned, self.reflected)
        similarity = POSED_WEIGHT * posed + FREE_WEIGHT * self.free + OCTREE_WEIGHT * self.octree
        mirrored = 1 - self.turned > _MIRROR_RATIO * (1 - self.reflected) + _MIRROR_MARGIN
        return Matches(np.maximum(similarity, 0).astype(np.float32), mirrored)


def match(query: NDArray[np.int8], candidates: NDArray[np.int8]) -> Matches:
    """Compare a (length,) signature with each of (n, length)."""
    return terms(query, candidates).blended()


def octree_similarity(query: NDArray[np.int8], candidates: NDArray[np.int8]) -> NDArray[np.float32]:
    """(n,) Leifman's S = (1 - D) R over the levels 1³ to 8³, with each pair aligned first."""
    return terms(query, candidates).octree.astype(np.float32)


def terms(query: NDArray[np.int8], candidates: NDArray[np.int8]) -> Terms:
    """Each term between a (length,) signature and each of (n, length)."""
    if query.shape != (layout.LENGTH,) or candidates.shape[1:] != query.shape:
        raise ValueError(
            f"signatures have {layout.LENGTH} bytes, not {query.shape} and {candidates.shape}"
        )
    products = np.empty((FRAMES, len(candidates), len(MIRRORS)), np.float32)
    for frame, rows in enumerate(layout.posed_part(query[None])[0].astype(np.float32)):
        turned = layout.aligned(rows).T
        for start in range(0, len(candidates), _AT_ONCE):
            run = layout.posed_part(candidates[start : start + _AT_ONCE])[:, frame]
            flat = run.reshape(len(run), -1).astype(np.float32)
            np.matmul(flat, turned, out=products[frame, start : start + _AT_ONCE])
    return Terms(*_terms(kernel_input(query, np.int8), kernel_input(candidates, np.int8), products))


@kernel
def _terms(
    query: NDArray[np.int8], candidates: NDArray[np.int8], products: NDArray[np.float32]
) -> NDArray[np.float64]:
    result = np.full((4, len(candidates)), -1.0)
    width = FREE_START // FRAMES
    own = [_square(query[frame * width : (frame + 1) * width]) for frame in range(FRAMES)]
    own_free = query[FREE_START:OCTREE_START]
    # Each alignment of the query's octree is made when it is first needed.
    trees = np.empty((FRAMES, len(MIRRORS), OCTREE_WIDTH), np.int8)
    made = np.zeros((FRAMES, len(MIRRORS)), np.bool_)
    for i in range(len(candidates)):
        candidate = candidates[i]
        best, best_frame, best_alignment = -2.0, 0, 0
        for frame in range(FRAMES):
            norm = np.sqrt(own[frame] * _square(candidate[frame * width : (frame + 1) * width]))
            for alignment in range(len(MIRRORS)):
                cosine, hand = products[frame, i, alignment] / norm, int(MIRRORS[alignment])
                result[hand, i] = max(result[hand, i], cosine)
                if cosine > best:
                    best, best_frame, best_alignment = cosine, frame, alignment
        free = candidate[FREE_START:OCTREE_START]
        result[2, i] = _dot(own_free, free) / np.sqrt(_square(own_free) * _square(free))
        start = OCTREE_START + best_frame * OCTREE_WIDTH
        tree = trees[best_frame, best_alignment]
        if not made[best_frame, best_alignment]:
            made[best_frame, best_alignment] = True
            for place in range(OCTREE_WIDTH):
                tree[place] = query[np.uint64(start + OCTREE_SOURCES[best_alignment, place])]
        result[3, i] = _octrees(tree, candidate[start : start + OCTREE_WIDTH])
    return result


@kernel
def _octrees(a: NDArray[np.int8], b: NDArray[np.int8]) -> float:
    difference, start = 0.0, 3
    for side in OCTREE_SIDES:
        total = np.int32(0)
        for node in range(side**3):
            place = np.uint64(start + node)
            total = np.int32(total + abs(np.int32(a[place]) - np.int32(b[place])))
        difference += total / (127 * side**3 * len(OCTREE_SIDES))
        start += side**3
    return (1 - difference) * _dot(a[:3], b[:3]) / np.sqrt(_square(a[:3]) * _square(b[:3]))


@kernel
def _square(a: NDArray[np.int8]) -> float:
    return max(_dot(a, a), 1.0)


@kernel
def _dot(a: NDArray[np.int8], b: NDArray[np.int8]) -> float:
    total = np.int32(0)
    for i in range(len(a)):
        total = np.int32(total + np.int32(a[i]) * np.int32(b[i]))
    return float(total)
