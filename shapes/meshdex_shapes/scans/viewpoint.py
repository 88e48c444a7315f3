"""Works out from where a cloud was seen, since few files say, and many clouds have been moved.

A camera spreads its points evenly over its image, and has one on each line of sight. So from the
true viewpoint no point hides another, and the points are sparse just where the surface is far or
slanted.
"""

from typing import NamedTuple

import numpy as np

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, dot, length, minus, vector
from meshdex_shapes.partial.clouds import Patches
from meshdex_shapes.scans.sight import bearing, camera_at
from meshdex_shapes.scans.tuning import TUNING

_FARTHEST = 200  # radii, from where the lines of sight are as good as parallel
_GRAZING = 0.15  # the least cosine, as a fitted normal is not exact
_BUCKETS = 2**14


class _Fit(NamedTuple):
    """How badly a viewpoint explains a cloud, and the share of the points that others hide."""

    misfit: float
    overlap: float
    viewpoint: tuple[float, ...]

    def is_as_good_as(self, misfit: float) -> bool:
        return self.overlap < TUNING.most_overlap and self.misfit < misfit + TUNING.same_misfit


_NO_FIT = _Fit(np.inf, 1, ())


def find_viewpoints(patches: Patches, origin: Floats) -> list[Floats]:
    """Where a random sample of a centred cloud may have been seen from, the likeliest first.

    That is their file's `origin` if it can be. There are two if front and back cannot be told
    apart, and none for a cloud that was merged from several views.
    """
    start = min(_fit(patches, 10 * direction) for direction in _directions(TUNING.directions))
    # Coordinates that are far from their origin are a map's, and not a camera's.
    at_origin = _fit(patches, origin) if length(tuple(origin)) < _FARTHEST else _NO_FIT
    if at_origin.is_as_good_as(start.misfit - TUNING.same_misfit):
        return [origin]
    fits = sorted(_refine(patches, side * np.array(start.viewpoint)) for side in (1, -1))
    if at_origin.is_as_good_as(fits[0].misfit):
        return [origin]
    return [np.array(fit.viewpoint) for fit in fits if fit.is_as_good_as(fits[0].misfit)]


def _directions(count: int) -> Floats:
    """(count, 3) on a Fibonacci spiral over half of the sphere."""
    heights, angles = (np.arange(count) + 1 / 2) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])


def _refine(patches: Patches, start: Floats) -> _Fit:
    """A pattern search over the direction and the logarithm of the distance."""
    best, step = _fit(patches, start), 0.2
    while step > 0.01:
        at = np.array(best.viewpoint)
        distance, (across, down, _) = length(tuple(at)), camera_at(at)[:3, :3]
        moves = [across * distance, down * distance, 3 * at]
        tried = [at + sign * step * move for move in moves for sign in (1, -1)]
        better = min(_fit(patches, each) for each in tried if length(tuple(each)) < _FARTHEST)
        best, step = (better, step) if better.misfit < best.misfit - 1e-3 else (best, step / 2)
    return best


def _fit(patches: Patches, viewpoint: Floats) -> _Fit:
    unevenness, overlap = _look(patches, viewpoint, camera_at(viewpoint))
    return _Fit(unevenness + TUNING.overlap_cost * overlap, overlap, tuple(viewpoint))


@fast_kernel
def _look(patches: Patches, viewpoint: Floats, camera: Floats) -> tuple[float, float]:
    """How much the patches' solid angles differ, and about what share of them is hidden."""
    points, normals, _, _, reaches = patches
    count, eye = len(points), (viewpoint[0], viewpoint[1], viewpoint[2])
    logs, spread = np.empty(count), 0.0
    for i in range(count):
        ray = minus(vector(points, i), eye)
        distance = length(ray) + 1e-9
        cosine = max(abs(dot(ray, vector(normals, i))) / distance, _GRAZING)
        logs[i] = np.log(cosine * (reaches[i] / distance) ** 2 + 1e-30)
    mean = logs.mean()
    for i in range(count):
        spread += abs(logs[i] - mean) / count
    # Pixels are so small that a point has one chance in four of meeting each layer behind it.
    per_pixel, clashes = 4 / np.exp(mean / 2), 0
    pixels, ranges = np.full(_BUCKETS, -1 << 62), np.empty(_BUCKETS)
    for i in range(count):
        x, y, distance = bearing(camera, vector(points, i))
        pixel = int(np.floor(x * per_pixel)) * 100_003 + int(np.floor(y * per_pixel))
        bucket = pixel & (_BUCKETS - 1)
        clashes += pixels[bucket] == pixel and abs(ranges[bucket] - distance) > reaches[i]
        pixels[bucket], ranges[bucket] = pixel, distance
    return spread, 8 * clashes / count
