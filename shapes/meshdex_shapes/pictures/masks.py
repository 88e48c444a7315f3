"""Small operations on masks and grey images, each (height, width)."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from meshdex_shapes.kernels.jit import kernel

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]


def bounding_box(mask: Mask) -> tuple[int, int, int, int]:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def in_square(image: np.ndarray, size: int, margin: int, outside: float) -> Floats:
    """The image in the middle of a square, which it fills but for a margin."""
    scale = (size - 2 * margin) / max(image.shape)
    height, width = (max(round(length * scale), 1) for length in image.shape)
    square = np.full((size, size), outside, np.float32)
    top, left = (size - height) // 2, (size - width) // 2
    resized = Image.fromarray(image.astype(np.float32)).resize((width, height))
    square[top : top + height, left : left + width] = np.asarray(resized).clip(0, 1)
    return square


def local_mean(image: np.ndarray, radius: int) -> Floats:
    """The mean of the square around each pixel, over the first two axes."""
    width, mean = 2 * radius + 1, image.astype(np.float32)
    for _ in range(2):
        padding = [(radius + 1, radius)] + [(0, 0)] * (mean.ndim - 1)
        sums = np.pad(mean, padding, "edge").cumsum(axis=0)
        mean = ((sums[width:] - sums[:-width]) / width).swapaxes(0, 1)
    return mean


def rim(shape: tuple[int, ...], width: int) -> Mask:
    """The pixels along the four sides."""
    mask = np.ones(shape[:2], np.bool_)
    mask[width:-width, width:-width] = False
    return mask


@kernel
def regions(classes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Numbers the connected regions of one class each, from 0. Corners connect."""
    height, width = classes.shape
    numbers = np.full((height, width), -1, np.int64)
    stack, count = np.empty(height * width, np.int64), 0
    for start in range(height * width):
        if numbers[start // width, start % width] >= 0:
            continue
        numbers[start // width, start % width], stack[0], depth = count, start, 1
        while depth:
            depth -= 1
            row, column = divmod(stack[depth], width)
            for y in range(max(row - 1, 0), min(row + 2, height)):
                for x in range(max(column - 1, 0), min(column + 2, width)):
                    if numbers[y, x] < 0 and classes[y, x] == classes[row, column]:
                        numbers[y, x], stack[depth] = count, y * width + x
                        depth += 1
        count += 1
    return numbers
