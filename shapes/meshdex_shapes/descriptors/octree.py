"""Octrees (Leifman, Katz, Tal and Meir): S = (1 - D) R."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.subject import Subject
from meshdex_shapes.views import IMAGE_AXES

_STARTS = (3, 4, 12, 76, 588, 4684)


def compute(subject: Subject) -> NDArray[np.uint8]:
    views, pose = subject.views, subject.pose
    at = pose.low[:, None] + (pose.high - pose.low)[:, None] * (np.arange(32) + 0.5) / 32
    pixel = ((at - views.grid.low[:, None]) / views.grid.pitch[:, None]).astype(int)
    filled = np.ones((32, 32, 32), bool)
    for axis, (row, column) in enumerate(IMAGE_AXES):
        near, far = (
            np.expand_dims(i[axis][np.ix_(pixel[row], pixel[column])].T, axis)
            for i in (views.near, views.far)
        )
        depth = at[axis].reshape([32 if a == axis else 1 for a in range(3)])
        half = (pose.high - pose.low)[axis] / 64
        filled &= (near - half <= depth) & (depth <= far + half)
    levels = [filled.reshape(16, 2, 16, 2, 16, 2).mean((1, 3, 5))]
    for n in (8, 4, 2, 1):
        levels.append(levels[-1].reshape(n, 2, n, 2, n, 2).mean((1, 3, 5)))
    sides = (pose.high - pose.low) / (pose.high - pose.low).max()
    return np.rint(
        np.concatenate([sides] + [level.ravel() for level in levels[::-1]]) * 255
    ).astype(np.uint8)


def similarity(query: NDArray[np.uint8], stored: NDArray[np.uint8]) -> NDArray[np.float32]:
    """S from 0 to 1 between a (length,) query and each of (n, length)."""
    weights = np.concatenate(
        [np.full(8**level, 8.0**-level / 5 / 255, np.float32) for level in range(5)]
    )
    difference = np.abs(stored[:, 3:].astype(np.float32) - query[3:]) @ weights
    diagonals, own = stored[:, :3].astype(float), query[:3].astype(float)
    cosine = diagonals @ own / np.linalg.norm(diagonals, axis=1) / np.linalg.norm(own)
    return ((1 - difference) * cosine).astype(np.float32)


def nearest(
    query: NDArray[np.uint8], stored: NDArray[np.uint8], k: int, allowed: NDArray[np.bool_]
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The best k allowed rows and every row tied with the k-th, best first, with their S."""
    rows = np.flatnonzero(allowed)
    scores = similarity(query, stored[rows])
    order = np.argsort(-scores, kind="stable")
    return rows[order], scores[order]


DESCRIPTOR = Descriptor("octree", 1, np.dtype(np.uint8), _STARTS[-1], compute)
