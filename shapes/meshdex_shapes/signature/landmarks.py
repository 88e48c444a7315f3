"""How well a shape matches each of some fixed shapes, whatever the order and signs of its axes."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.simd import WIDTH, aligned_empty, store
from meshdex_shapes.signature import layout
from meshdex_shapes.signature.tiles import PRODUCTS, best_alignment, multiply

_PAIRS = 3 * layout.POSED_WIDTH // 2  # of a frame
_STARTS = layout.KIND_STARTS // 2


class Landmarks:
    """(m, 3 × posed width) frames, where m is a multiple of sixteen."""

    def __init__(self, frames: NDArray[np.int8]) -> None:
        self._squares = _squared_lengths(frames)
        self._tiles = aligned_empty(len(frames) * _PAIRS).view(np.int32)
        self._tiles[:] = _pairs(frames).reshape(-1, WIDTH, _PAIRS).swapaxes(1, 2).ravel()

    def cosines(self, signature: NDArray[np.int8]) -> NDArray[np.float64]:
        """(frames, m) of each frame of a (length,) signature, at its best alignment with each."""
        frames = signature[: layout.FREE_START].reshape(layout.FRAMES, -1)
        own = np.empty((layout.FRAMES, _PAIRS * WIDTH), np.int32)
        own[:, ::WIDTH] = _pairs(frames)
        best = np.empty((layout.FRAMES, len(self._squares)), np.float32)
        _align_all(own, self._tiles, np.empty(PRODUCTS, np.float32), best)
        return best / np.sqrt(np.maximum(_squared_lengths(frames)[:, None] * self._squares, 1))


def _pairs(frames: NDArray[np.int8]) -> NDArray[np.int32]:
    """(n, pairs) in the order of a tile's rows."""
    widened = frames.astype(np.int16).view(np.int32)
    return widened.reshape(len(frames), 3, -1).swapaxes(1, 2).reshape(len(frames), -1)


def _squared_lengths(frames: NDArray[np.int8]) -> NDArray[np.float64]:
    return np.square(frames, dtype=np.float64).sum(axis=1)


@bare_kernel
def _align_all(
    own: NDArray[np.int32],
    tiles: NDArray[np.int32],
    products: NDArray[np.float32],
    best: NDArray[np.float32],
) -> None:
    for start in range(0, best.shape[1], WIDTH):
        for frame in range(layout.FRAMES):
            multiply(own[frame], tiles[start * _PAIRS :], _STARTS, products)
            store(best[frame], start, best_alignment(products))
