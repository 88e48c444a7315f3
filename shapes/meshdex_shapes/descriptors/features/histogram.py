"""Histograms in which a value is shared between its two nearest bins, so that none jumps."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.jit import fast_kernel

_AT_ONCE = 1024


def soft_histogram(
    places: NDArray[np.float32], weights: NDArray[np.float32], bins: int
) -> NDArray[np.float32]:
    """(bins³ × channels,) sums of (channels, n) weights at (3, n) places from 0 to 1.

    The shares are a product over the three axes, so the sum is a matrix product.
    """
    histogram = np.zeros((bins * bins, bins * len(weights)), np.float32)
    for start in range(0, places.shape[1], _AT_ONCE):
        left, right = _factors(places, weights, bins, start)
        histogram += left @ right.T
    return histogram.ravel()


@fast_kernel
def _factors(
    places: NDArray[np.float32], weights: NDArray[np.float32], bins: int, start: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    count, channels = min(_AT_ONCE, places.shape[1] - start), len(weights)
    shares = np.empty((3, bins, count), np.float32)
    for axis in range(3):
        for index in range(bins):
            for i in range(count):
                place = places[axis, np.uint64(start + i)] * np.float32(bins)
                share = np.float32(1) - abs(place - np.float32(index + 0.5))
                shares[axis, index, i] = max(share, np.float32(0))
    left = np.empty((bins * bins, count), np.float32)
    right = np.empty((bins * channels, count), np.float32)
    for index in range(bins):
        for other in range(bins):
            for i in range(count):
                left[index * bins + other, i] = shares[0, index, i] * shares[1, other, i]
        for channel in range(channels):
            for i in range(count):
                weight = weights[channel, np.uint64(start + i)]
                right[index * channels + channel, i] = shares[2, index, i] * weight
    return left, right
