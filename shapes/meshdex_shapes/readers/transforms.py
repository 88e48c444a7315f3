"""(4, 4) matrices that act on column vectors, as scene formats spell them."""

import numpy as np
from numpy.typing import ArrayLike

from meshdex_shapes.readers.scene import Transforms


def translation(offset: ArrayLike) -> Transforms:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def scaling(factors: ArrayLike) -> Transforms:
    return np.diag(np.append(np.broadcast_to(factors, 3), 1.0))


def rotation(axis: ArrayLike, radians: float) -> Transforms:
    """Anticlockwise about an axis of any length. A zero axis does not turn."""
    length = np.linalg.norm(axis)
    if length == 0:
        return np.eye(4)
    quaternion = np.append(np.sin(radians / 2) / length * np.asarray(axis), np.cos(radians / 2))
    return compose((0, 0, 0), quaternion, (1, 1, 1))[0]


def euler(degrees: ArrayLike, order: str = "xyz") -> Transforms:
    """Turns by three angles about the fixed x, y and z axes, one after another in this order."""
    matrix, radians = np.eye(4), np.radians(degrees)
    for axis in map("xyz".index, order):
        if radians[axis]:
            matrix = rotation(np.eye(3)[axis], radians[axis]) @ matrix
    return matrix


def compose(offsets: ArrayLike, quaternions: ArrayLike, factors: ArrayLike) -> Transforms:
    """(k, 4, 4): scale, turn by (x, y, z, w), then move. Each argument has one row, or k."""
    x, y, z, w = np.asarray(quaternions, np.float64).reshape(-1, 4).T
    squared_length = x * x + y * y + z * z + w * w
    twice = 2 / np.where(squared_length > 0, squared_length, 1)
    turn = np.eye(3)[..., None] + twice * np.array(
        [
            [-y * y - z * z, x * y - z * w, x * z + y * w],
            [x * y + z * w, -x * x - z * z, y * z - x * w],
            [x * z - y * w, y * z + x * w, -x * x - y * y],
        ]
    )
    linear = turn.transpose(2, 0, 1) * np.asarray(factors, np.float64).reshape(-1, 1, 3)
    moves = np.asarray(offsets, np.float64).reshape(-1, 3)
    matrices = np.zeros((*np.broadcast_shapes((len(linear),), (len(moves),)), 4, 4))
    matrices[:, :3, :3], matrices[:, :3, 3], matrices[:, 3, 3] = linear, moves, 1
    return matrices
