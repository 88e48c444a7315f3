"""What the gauges of two shapes say of their verdict, before any alignment.

`compare` calls no shapes the same that fail `could_coincide`. So whoever picks candidates by it,
as `duplicates` does, misses none. Gauges come as rows of their fields, in the order of `Gauges`.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.kernels.jit import scan_kernel
from meshdex_shapes.kernels.vec3 import Floats

_RADIUS, _LENGTH, _AREA, _VOLUME, _SMOOTH_VOLUME = map(
    Gauges._fields.index, ("radius", "length", "root_area", "root_volume", "root_smooth_volume")
)
_MEAN_SAG, _MOST_SAG, _AREA_ERROR, _ROUNDING = map(
    Gauges._fields.index, ("mean_sag", "most_sag", "area_error", "rounding")
)
_RESOLUTION, _LARGEST_SAG, _MOST_GAP = TUNING.resolution, TUNING.largest_sag, TUNING.like_spreads


def spreads(gauges: Floats) -> Floats:
    """(...,) the root mean square distance of each surface from its centroid."""
    return np.linalg.norm(gauges[..., :3], axis=-1)


def could_coincide(ours: ArrayLike, theirs: ArrayLike) -> NDArray[np.bool_]:
    """(n,) whether rounding and faceting can explain how one shape differs from each of n."""
    one, many = _rows(ours, theirs)
    _could_coincide(one, many, passes := np.empty(len(many), np.bool_))
    return passes


def spreads_allow(ours: Floats, theirs: Floats) -> bool:
    """The part of `could_coincide` that needs only the (3,) spreads along the principal axes."""
    return bool(np.abs(ours - theirs).max() <= _MOST_GAP * min(ours[0], theirs[0]))


def mismatch(ours: ArrayLike, theirs: ArrayLike) -> Floats:
    """(n,) how ill each of n shapes' gauges fit one's: 0 for a copy, and about 1 if remeshed."""
    one, many = _rows(ours, theirs)
    _mismatch(one, many, result := np.empty(len(many)))
    return result


class GaugeIndex:
    """Finds the rows that pass `could_coincide` without trying them all.

    Two widest spreads may differ by the sum of the shapes' own tolerances. So the rows are put in
    classes of like tolerance, each sorted by that spread, and a query reads one short run of each.
    """

    def __init__(self, gauges: Floats) -> None:
        tolerances = _spread_tolerance(gauges)
        ranks = np.ceil(np.log(tolerances) / np.log(8))
        self._classes = []
        for rank in np.unique(ranks):
            rows = np.flatnonzero(ranks == rank)
            rows = rows[gauges[rows, 0].argsort()]
            self._classes.append((tolerances[rows].max(), gauges[rows, 0], gauges[rows], rows))

    def candidates(self, ours: Floats) -> NDArray[np.int64]:
        found, own, spread = [np.zeros(0, np.int64)], _spread_tolerance(ours), ours[0]
        for tolerance, widest, gauges, rows in self._classes:
            gap = spread * min((own + tolerance) * (1 + _MOST_GAP) ** 2, _MOST_GAP)
            low, high = widest.searchsorted((spread - gap, spread + gap))
            if low < high:
                found.append(rows[low:high][could_coincide(ours, gauges[low:high])])
        return np.concatenate(found)


def _spread_tolerance(gauges: Floats) -> Floats:
    """(...,) the most that each shape adds to the gap allowed in the widest spread, as a share."""
    rounding = 4 * _RESOLUTION * gauges[..., _RADIUS] + gauges[..., _ROUNDING]
    drift = gauges[..., _AREA_ERROR] / gauges[..., _AREA]
    return 2 * ((rounding + gauges[..., _MEAN_SAG]) / gauges[..., 0] + drift)


def _rows(ours: ArrayLike, theirs: ArrayLike) -> tuple[Floats, Floats]:
    one, many = np.asarray(ours), np.atleast_2d(np.asarray(theirs))
    return kernel_input(one, np.float64), kernel_input(many, np.float64)


@scan_kernel
def _tolerance(ours: Floats, theirs: Floats) -> float:
    """What is tolerated anywhere, as in `Placed`. A shape's size is at most two radii."""
    rounding = ours[_ROUNDING] + theirs[_ROUNDING]
    return 4 * _RESOLUTION * max(ours[_RADIUS], theirs[_RADIUS]) + rounding


@scan_kernel
def _faceting_share(ours: Floats, theirs: Floats) -> float:
    """How much of the coarser mesh's faceting can show as a gap, from 0.02 to 2.

    Facets shrink two equally coarse meshes alike: it is the difference that tells.
    """
    difference = 0.0
    for column in (_MEAN_SAG, _MOST_SAG, _AREA_ERROR):
        coarser = max(ours[column], theirs[column]) + 1e-300
        difference = max(difference, abs(ours[column] - theirs[column]) / coarser)
    return min(0.02 + 16 * difference, 2.0)


@scan_kernel
def _could_coincide(ours: Floats, others: Floats, passes: NDArray[np.bool_]) -> None:
    for row in range(len(others)):
        theirs = others[row]
        tolerance, radius = 2 * _tolerance(ours, theirs), max(ours[_RADIUS], theirs[_RADIUS])
        share = _faceting_share(ours, theirs)
        sag = share * max(ours[_MEAN_SAG], theirs[_MEAN_SAG])
        # Faceting takes more area from some places than from others, which shifts all moments.
        drift = share * max(ours[_AREA_ERROR] / ours[_AREA], theirs[_AREA_ERROR] / theirs[_AREA])
        overhang = min(4 * max(ours[_MOST_SAG], theirs[_MOST_SAG]), 2 * _LARGEST_SAG * radius)
        fits = abs(ours[_RADIUS] - theirs[_RADIUS]) <= tolerance + overhang + drift * radius
        most = _MOST_GAP * min(ours[0], theirs[0])
        for axis in range(3):
            allowed = tolerance + sag + drift * max(ours[axis], theirs[axis])
            fits &= abs(ours[axis] - theirs[axis]) <= min(allowed, most)
        # Many sizes of a washer share their spreads, but not their area too.
        area = max(ours[_AREA], theirs[_AREA])
        thickness = 2 * min(ours[_VOLUME], theirs[_VOLUME]) ** 3 / area**2 + 1e-300
        growth = tolerance / thickness + 2 * (sag / radius + drift)
        passes[row] = fits and abs(ours[_AREA] - theirs[_AREA]) <= growth * area


@scan_kernel
def _mismatch(ours: Floats, others: Floats, result: Floats) -> None:
    """The mean over the gauges of log(1 + their gap / what rounding and faceting explain).

    So one that agrees exactly counts for much, and one that is far off counts for little.
    """
    for row in range(len(others)):
        theirs, product = others[row], 1.0
        tolerance = _tolerance(ours, theirs) / 4
        sag = abs(ours[_MEAN_SAG] - theirs[_MEAN_SAG])
        drift = abs(ours[_AREA_ERROR] - theirs[_AREA_ERROR]) / min(ours[_AREA], theirs[_AREA])
        lens = abs(ours[_SMOOTH_VOLUME] - ours[_VOLUME] - theirs[_SMOOTH_VOLUME] + theirs[_VOLUME])
        for column in range(_SMOOTH_VOLUME + 1):
            weight, faceting = 1, sag + drift * ours[column] / 2
            if column == _RADIUS:
                weight, faceting = 2, faceting / 16
            elif _LENGTH <= column < _AREA:
                faceting = abs(ours[_MOST_SAG] - theirs[_MOST_SAG]) / 2
            elif column == _SMOOTH_VOLUME:  # the one that faceting hardly changes
                weight, faceting = 3, lens / 50
            ratio = 1 + abs(ours[column] - theirs[column]) / (tolerance + faceting)
            for _ in range(weight):
                product *= ratio
        result[row] = math.log(min(product, 1e300)) / (_SMOOTH_VOLUME + 4)
