"""Guesses which part of a cluttered picture is the object, by colour alone.

Each guess starts from a seed, and grows to the pixels whose colours are commoner in it than
around it, as GrabCut does. The most prominent result is taken.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from meshdex_shapes.pictures.masks import (
    Floats,
    Mask,
    bounding_box,
    local_mean,
    regions,
    resize,
    rim,
)

_SIDE = 160  # of the picture in which seeds are found, and of the window in which one grows
_CLUSTERS = (3, 6, 12)
_SEEDS, _ROUNDS, _BINS = 8, 4, 20
_SURE = 0.7  # a pixel joins if the object has this share of its colour
_SAME = 0.7  # two seeds are one if their intersection is this share of their union

# Shading changes brightness over one object more than it changes hue.
_BRIGHTNESS_WEIGHT = 0.35


def object_mask(picture: Image.Image) -> Mask:
    """Which pixels of an RGB picture belong to the object: all, if nothing stands out."""
    small = picture.copy()
    small.thumbnail((_SIDE, _SIDE))
    colours = _colours(small)
    seeds = [seed for clusters in _CLUSTERS for seed in _regions_of_one_colour(colours, clusters)]
    seeds.sort(key=lambda seed: -_prominence(seed, colours))
    y, x = np.mgrid[-1 : 1 : small.height * 1j, -1 : 1 : small.width * 1j]
    middle = x * x + y * y < 0.3  # for an object of many colours
    grown = (_grow(picture, seed) for seed in [middle, *_distinct(seeds, _SEEDS)] if seed.any())
    return max(
        (mask for mask in grown if mask is not None),
        key=lambda mask: _prominence(resize(mask, small.size) > 0.5, colours),
        default=np.ones((picture.height, picture.width), np.bool_),
    )


def _colours(picture: Image.Image) -> Floats:
    """(height, width, 3) brightness and two axes of hue, each within 0 to 1."""
    red, green, blue = np.moveaxis(np.asarray(picture, np.float32) / 255 + 0.04, -1, 0)
    total = red + green + blue
    hues = (red - green) / total, (red + green - 2 * blue) / (1.7 * total)
    return np.dstack([_BRIGHTNESS_WEIGHT * total / 3, *(0.5 + hue / 2 for hue in hues)]).clip(0, 1)


def _regions_of_one_colour(colours: Floats, clusters: int) -> list[Mask]:
    rows = local_mean(colours, 1).reshape(-1, 3)
    sample = rows[::7]
    centres = sample[:1]
    while len(centres) < clusters:  # starting far apart gives a small, vivid object a cluster
        apart = np.linalg.norm(sample[:, None] - centres, axis=2).min(axis=1)
        centres = np.vstack([centres, sample[np.argsort(apart)[-1 - len(sample) // 300]]])
    for _ in range(6):
        members = _nearest(sample, centres) == np.arange(clusters)[:, None]
        centres = members @ sample / members.sum(axis=1, keepdims=True).clip(min=1)
    numbers = regions(_nearest(rows, centres).reshape(colours.shape[:2]))
    areas = np.bincount(numbers.ravel())
    return [numbers == number for number in np.flatnonzero(areas > 0.003 * numbers.size)]


def _nearest(rows: Floats, centres: Floats) -> NDArray[np.int64]:
    return np.argmin((centres**2).sum(axis=1) - 2 * rows @ centres.T, axis=1)


def _prominence(mask: Mask, colours: Floats) -> float:
    """High for a large, central region that stands out and that the frame does not cut."""
    around = (local_mean(mask, 3) > 0.01) & ~mask
    if not mask.any() or not around.any():
        return 0.0
    centre = np.argwhere(mask).mean(axis=0) / mask.shape - 0.5
    step = np.median(np.linalg.norm(colours[around] - colours[mask].mean(axis=0), axis=1))
    cut = (mask & rim(mask.shape, 1)).sum() / np.sqrt(mask.sum())
    return float(mask.mean() ** 0.4 * np.sqrt(step) * np.exp(-8 * centre @ centre - 2 * cut))


def _distinct(masks: list[Mask], count: int) -> list[Mask]:
    kept: list[Mask] = []
    for mask in masks:
        if len(kept) < count and all((mask & k).sum() < _SAME * (mask | k).sum() for k in kept):
            kept.append(mask)
    return kept


def _grow(picture: Image.Image, seed: Mask) -> Mask | None:
    """The seed's object at the picture's size, worked out in a window around it."""
    scale = picture.width / seed.shape[1]
    box = np.reshape(bounding_box(seed), (2, 2)) * scale
    reach = 0.6 * np.ptp(box, axis=0).max()
    box = (box + np.array([[-reach], [reach]])).clip(0, picture.size).astype(int)
    left, top, right, bottom = box.ravel().tolist()
    window = picture.crop((left, top, right, bottom))
    window.thumbnail((_SIDE + _SIDE // 2,) * 2)
    mask = resize(resize(seed, picture.size), window.size, (left, top, right, bottom)) > 0.5
    bins = (_colours(window) * (_BINS - 1e-3) / (_BRIGHTNESS_WEIGHT * 2, 1, 1)).astype(int)
    cells = np.ravel_multi_index(tuple(np.moveaxis(bins, -1, 0)), (_BINS,) * 3, mode="clip")
    edge = rim(mask.shape, 4)
    for _ in range(_ROUNDS):
        outside = (local_mean(mask, 3) < 0.01) | edge
        inner, outer = (_histogram(cells[each]) for each in (mask, outside))
        belief = local_mean((inner / (inner + outer + 1e-9))[cells], 1) > _SURE
        if not (belief & mask).any():
            return None
        numbers = regions(belief.astype(np.int64))
        mask = numbers == np.bincount(numbers[belief & mask]).argmax()
    whole = np.zeros((picture.height, picture.width), np.bool_)
    whole[top:bottom, left:right] = resize(mask, (right - left, bottom - top)) > 0.5
    return whole if whole.any() else None


def _histogram(cells: NDArray[np.int64]) -> NDArray[np.float64]:
    """The share of each colour, spread along brightness to take in light and shade."""
    counts = np.bincount(cells, minlength=_BINS**3).reshape(_BINS, -1) / max(len(cells), 1)
    steps = np.arange(_BINS)
    return (np.exp(-np.abs(steps[:, None] - steps) / 0.7) @ counts).ravel()
