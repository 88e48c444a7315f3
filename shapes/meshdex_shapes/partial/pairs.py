"""Histograms of pairs of surface points, by their distance and the angles of their normals.

A piece's pairs are a subset of its whole's, whatever is hidden or cut away. So a histogram says
how likely a shape is to have given the pairs of a query, without placing one on the other.

The numbers here define the stored descriptor `pairs`. Raise its version with any change.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.blocks import Real
from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.kernels.vec3 import Floats, column, dot
from meshdex_shapes.partial.surfels import Singles, SurfelArrays, Surfels, mesh_surfels, to_posed
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.rendering.views import IMAGE_AXES


class _Binning(NamedTuple):
    """How many pairs a histogram counts, and in how many bins of distance.

    The bins are even in the square root of the distance, up to `reach` times the shape's size.
    """

    pairs: int
    distances: int
    reach: float


class _DepthView(NamedTuple):
    """The flattened depth images of a mesh along one axis, from both sides.

    Attributes:
        rows, columns: the axes along which the images' rows and columns are counted.
        low, pitch: (3,) the corner of the images' grid, and the size of a pixel along each axis.
    """

    near: Singles
    far: Singles
    width: int
    rows: int
    columns: int
    low: Floats
    pitch: Floats


# A query's bins are finer than a shape's, so that they can be sorted into those at any scale.
_SHAPE, _QUERY = _Binning(65_536, 18, 2.2), _Binning(131_072, 96, 3.0)
DISTANCES = _SHAPE.distances
# Bins of a normal's slope to the line between the two points, and of the angle between normals.
_SLOPES, _TWISTS = 6, 7
_UNSEEN = 0.02  # the least exposure, since six views miss some of what others show


def _possible_cells() -> NDArray[np.intp]:
    """(cells, 3) the bins of the two slopes and of the twist that can occur together."""
    cells = []
    for low, high in itertools.combinations_with_replacement(range(_SLOPES), 2):
        least, most = (high - low - 1) / _SLOPES / 2, 1 - (low + high) / _SLOPES / 2
        for twist in range(_TWISTS if low else (_TWISTS + 1) // 2):
            if (twist + 1) / _TWISTS > least and twist / _TWISTS < most:
                cells.append((low, high, twist))
    return np.array(cells)


CELLS = _possible_cells()
_CELL_NUMBERS = np.ravel_multi_index(tuple(CELLS.T), (_SLOPES, _SLOPES, _TWISTS))


def shape_histograms(posed: PosedMesh) -> Singles:
    """Two (`DISTANCES`, cells) histograms: of all pairs, and of those that one viewpoint sees."""
    surfels = mesh_surfels(posed)
    return _histograms(surfels, _exposure(posed, surfels), _SHAPE)


def query_histogram(surfels: Surfels) -> Singles:
    """A histogram of all pairs, with the fine bins of distance that `rescale` takes."""
    exposure = np.ones((2, len(surfels)), np.float32)
    return _histograms(surfels, exposure, _QUERY)[0]


def rescale(fine: Singles, scales: Floats) -> Singles:
    """(scales, `DISTANCES`, cells): a query's histogram, were it so many times a shape's size."""
    edges = np.linspace(0, DISTANCES, _QUERY.distances + 1) * np.sqrt(_QUERY.reach / _SHAPE.reach)
    edges = edges * np.sqrt(scales)[:, None, None]
    bounds = np.r_[:DISTANCES, np.inf][:, None]
    overlap = np.minimum(edges[..., 1:], bounds[1:]) - np.maximum(edges[..., :-1], bounds[:-1])
    return (np.maximum(overlap, 0) / np.diff(edges)).astype(np.float32) @ fine


def _histograms(surfels: Surfels, exposure: Singles, binning: _Binning) -> Singles:
    table = np.vstack([surfels.points, surfels.normals, exposure])
    counts = np.zeros((binning.distances, _SLOPES * _SLOPES * _TWISTS, 2), np.float32)
    flat = counts.reshape(-1).view(np.complex64)  # so that one addition serves both histograms
    _count_pairs(np.hstack([table, table]), binning, flat)
    possible = counts.transpose(2, 0, 1).take(_CELL_NUMBERS, axis=2)
    return possible / possible.sum(axis=(1, 2), keepdims=True)


def _exposure(posed: PosedMesh, surfels: Surfels) -> Singles:
    """(2, n) how well each point is seen from the side that its normal points to, and the other."""
    views, factor = posed.views, to_posed(posed)
    exposure = np.full((2, len(surfels)), _UNSEEN, np.float32)
    for axis, (rows, columns) in enumerate(IMAGE_AXES):
        near, far, grid = views.near[axis], views.far[axis], views.grid
        view = _DepthView(
            near.ravel(), far.ravel(), near.shape[1], rows, columns, grid.low, grid.pitch
        )
        _add_exposure(surfels.arrays, factor, view, exposure)
    return exposure


@fast_kernel
def _add_exposure(
    surfels: SurfelArrays, factor: float, view: _DepthView, exposure: Singles
) -> None:
    """Add what one view sees of each point. `factor` takes the points to the view's frame."""
    (points, normals, _), (near, far, width, rows, columns, low, pitch) = surfels, view
    axis, count, last = 3 - rows - columns, points.shape[1], len(near) - 1
    per_row, per_column = 1 / pitch[rows], 1 / pitch[columns]
    pixels, seen = np.empty(count, np.uint32), np.empty((2, count), np.float32)
    for i in range(count):
        row = np.int32((points[rows, i] * factor - low[rows]) * per_row)
        place = np.int32((points[columns, i] * factor - low[columns]) * per_column)
        pixels[i] = min(max(int(row) * width + int(place), 0), last)
    # Nearly every read misses the cache, and in a loop of their own many can wait at once.
    for i in range(count):
        seen[0, i], seen[1, i] = near[pixels[i]], far[pixels[i]]
    for i in range(count):
        depth, facing = points[axis, i] * factor, normals[axis, i]
        tolerance = pitch[axis] * (0.35 + 0.7 / max(abs(facing), 0.2))
        is_near, is_far = depth < seen[0, i] + tolerance, depth > seen[1, i] - tolerance
        exposure[0, i] += facing * facing * (is_far if facing > 0 else is_near)
        exposure[1, i] += facing * facing * (is_near if facing > 0 else is_far)


@fast_kernel
def _right_angles(cosine: Real) -> np.float32:
    """The arccosine of a number from 0 to 1, in right angles. It errs by under a degree."""
    curve = np.float32(0.9999) - cosine * (np.float32(0.125) - np.float32(0.026) * cosine)
    return np.sqrt(max(np.float32(1) - cosine, np.float32(1e-8))) * curve


@fast_kernel
def _count_pairs(twice: Singles, binning: _Binning, counts: NDArray[np.complex64]) -> None:
    """Count each pair once in the real part, and by how well it is seen in the imaginary part.

    `twice` lists the points, normals and exposures two times over. Each round pairs every point
    with the one a fixed offset after it, so both are read in runs.
    """
    count, one, per_reach = twice.shape[1] // 2, np.float32(1), np.float32(1 / binning.reach)
    distances = np.float32(binning.distances)
    slopes, twists = np.float32(_SLOPES), np.float32(_TWISTS)
    points, normals, front, back = twice[:3], twice[3:6], twice[6], twice[7]
    bins, weights = np.empty(count, np.int32), np.empty(count, np.float32)
    for done in range(min(binning.pairs // count, count)):
        offset = np.uint64(1 + (397 * done + 31 * done * done) % (count - 1))
        for index in range(count):
            i = np.uint64(index)
            j = i + offset
            p, q = column(points, i), column(points, j)
            n, m = column(normals, i), column(normals, j)
            step = q[0] - p[0], q[1] - p[1], q[2] - p[2]
            distance = np.sqrt(dot(step, step) + np.float32(1e-12))
            first, second, cosine = dot(step, n) / distance, dot(step, m) / distance, dot(n, m)
            low = np.floor((one - _right_angles(min(abs(first), abs(second)))) * slopes)
            high = np.floor((one - _right_angles(max(abs(first), abs(second)))) * slopes)
            # Normals have no sign, but two that both leave the line's normal plane have one between
            # them: whether they lean the same way along it.
            twist = _right_angles(abs(cosine)) * np.float32(0.5)
            twist = one - twist if (low > 0) & (first * second * cosine < 0) else twist
            row = min(np.floor(np.sqrt(distance * per_reach) * distances), distances - one)
            bins[i] = np.int32(((row * slopes + low) * slopes + high) * twists + twist * twists)
            # The nearer two outward normals are, the more viewpoints see both.
            alike, opposed = front[i] * front[j] + back[i] * back[j], front[i] * back[j]
            opposed += back[i] * front[j]
            weights[i] = alike * (one + cosine) * (one + cosine)
            weights[i] += opposed * (one - cosine) * (one - cosine)
        for index in range(count):
            counts[np.uint32(bins[index])] += np.complex64(complex(one, weights[index]))
