"""Where each part of a signature lies, and what turning the shape does to it.

A frame's axes can be ordered and signed in 48 ways, called alignments. The posed part of a
signature holds one row of coefficients for each axis, and every column behaves like one of six
polynomials (shown for the row of x). So an alignment only reorders the rows and changes signs.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

FRAMES = 2

# The number of columns that behave like x², x, x(y² − z²), yz, yz(y² − z²) and xyz.
KIND_WIDTHS = (80, 64, 32, 48, 16, 16)
KINDS, KIND_STARTS = len(KIND_WIDTHS), np.cumsum([0, *KIND_WIDTHS])
POSED_WIDTH = sum(KIND_WIDTHS)
FREE_WIDTH = 128

# The start of a stored octree: the box's sides, then 1³ to 8³ nodes in (z, y, x) order.
OCTREE_SIDES = (1, 2, 4, 8)
OCTREE_WIDTH = 3 + sum(side**3 for side in OCTREE_SIDES)

FREE_START = FRAMES * 3 * POSED_WIDTH
OCTREE_START = FREE_START + FREE_WIDTH
LENGTH = OCTREE_START + FRAMES * OCTREE_WIDTH

# Under alignment g, new axis a is old axis ORDERS[g, a] times SIGNS[g, a]. The first is none.
ORDERS = np.repeat(list(itertools.permutations(range(3))), 8, axis=0)
SIGNS = np.tile(list(itertools.product((1, -1), repeat=3)), (6, 1))
MATRICES = np.eye(3, dtype=int)[ORDERS] * SIGNS[:, :, None]
MIRRORS = np.linalg.det(MATRICES) < 0

_ALL = SIGNS.prod(axis=1, keepdims=True)
_SWAP = np.where(MIRRORS[:, None], -_ALL, _ALL)

# (48, 3, 6) the sign that each row's columns of each kind take.
KIND_SIGNS = np.dstack(
    [SIGNS**2, SIGNS, SIGNS * _SWAP, SIGNS * _ALL, SIGNS * _ALL * _SWAP, SIGNS**2 * _ALL]
)


def posed_part(signatures: NDArray[np.int8]) -> NDArray[np.int8]:
    """(n, frames, 3, width) of (n, length)."""
    return signatures[:, :FREE_START].reshape(-1, FRAMES, 3, POSED_WIDTH)


def free_part(signatures: NDArray[np.int8]) -> NDArray[np.int8]:
    """(n, width) of (n, length): what depends on no frame."""
    return signatures[:, FREE_START:OCTREE_START]


def _octree_sources(order: NDArray[np.int64], signs: NDArray[np.int64]) -> NDArray[np.int64]:
    sources, start = [order], 3
    for side in OCTREE_SIDES:
        nodes = np.arange(start, start + side**3).reshape(side, side, side).T.transpose(order)
        sources.append(nodes[:: signs[0], :: signs[1], :: signs[2]].T.ravel())
        start += side**3
    return np.concatenate(sources)


# (48, octree width) the byte that each alignment moves to each place.
OCTREE_SOURCES = np.array(list(map(_octree_sources, ORDERS, SIGNS, strict=True)), np.uint16)
