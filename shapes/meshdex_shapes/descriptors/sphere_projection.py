"""Sphere projection (Leifman, Katz, Tal and Meir, Equations 1 and 2). Metric: L2."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.subject import Subject

LONGITUDES, LATITUDES = 24, 12
_CELLS = LONGITUDES * LATITUDES
_ALPHA, _THETA = np.meshgrid(
    (np.arange(24) + 0.5) * np.pi / 12, (np.arange(12) + 0.5) * np.pi / 12 - np.pi / 2
)
DIRECTIONS = (
    np.stack([np.cos(_THETA) * np.cos(_ALPHA), np.cos(_THETA) * np.sin(_ALPHA), np.sin(_THETA)], -1)
    .reshape(-1, 3)
    .astype(np.float32)
)


def compute(subject: Subject) -> NDArray[np.float16]:
    points = subject.samples.points / np.float32(subject.pose.radius)
    squares = (points * points).sum(0)
    first = np.sqrt(np.maximum(1 + (squares[::4] - 2 * DIRECTIONS @ points[:, ::4]).min(1), 0))
    radii = np.sqrt(squares)
    i = (np.arctan2(points[1], points[0]) % (2 * np.pi) * 12 / np.pi).astype(int) % 24
    j = np.minimum(
        (np.arctan2(points[2], np.hypot(points[0], points[1])) * 12 / np.pi + 6).astype(int), 11
    )
    second = 1 - np.bincount(j * 24 + i, radii, _CELLS) / np.maximum(
        np.bincount(j * 24 + i, None, _CELLS), 1
    )
    return np.concatenate([first, second]).astype(np.float16)


def vectors(stored: NDArray[np.float16]) -> NDArray[np.float32]:
    """(n, length) to (n, length), to compare by L2."""
    return stored.astype(np.float32)


DESCRIPTOR = Descriptor("sphere", 1, np.dtype(np.float16), 2 * _CELLS, compute)
