"""Aligns two shapes and gives the verdict."""

from collections.abc import Collection

import numpy as np

from meshdex_shapes.comparison import icp
from meshdex_shapes.comparison.alignment import Alignment, Fit
from meshdex_shapes.comparison.copies import as_copy
from meshdex_shapes.comparison.pairing import (
    BROAD_TOLERANCE,
    NEAR_DISTANCE,
    NEAR_SHARE,
    RESOLUTION,
    both_ways,
)
from meshdex_shapes.comparison.prepared import Prepared, prepare
from meshdex_shapes.comparison.result import (
    DIFFERENT,
    MIRRORED,
    NEAR_VARIANT,
    RESCALED,
    SAME_SHAPE,
    VERDICTS,
    Comparison,
)
from meshdex_shapes.kernels.vec3 import Floats, scale_of
from meshdex_shapes.mesh import Mesh

__all__ = ["Prepared", "compare", "compare_prepared", "prepare"]

_SAMPLE_COUNT = 2048
# The least change of scale that counts, and the most that coarser facets can seem to make.
_LEAST_RESCALING, _MOST_SHRINKAGE = 2 * BROAD_TOLERANCE, 0.005
# The hand and whether to rescale, plainest first: so a symmetric part is never "mirrored".
_READINGS = ((1, False), (1, True), (-1, False), (-1, True))


def compare(first: Mesh, second: Mesh) -> Comparison:
    """Place the second mesh on the first, and measure what differs."""
    comparison = compare_prepared(prepare(first), prepare(second))
    assert comparison is not None, "every verdict is wanted"
    return comparison


def compare_prepared(
    first: Prepared, second: Prepared, wanted: Collection[str] = VERDICTS
) -> Comparison | None:
    """`compare`, or None as soon as it is clear that the verdict is not among those `wanted`."""
    copy = as_copy(first, second)
    if copy and np.linalg.det(copy.placement) > 0:
        verdict = RESCALED if _is_rescaled(copy.placement) else SAME_SHAPE
        if verdict not in wanted:
            return None
        return _comparison(first, second, verdict, copy.placement, copy.mean_gap, copy.max_gap)

    thorough = DIFFERENT in wanted or (NEAR_VARIANT in wanted and _could_be_near(first, second))
    searches = [
        Alignment(first, second, hand, rescale, thorough)
        for hand, rescale in _readings(first, second, wanted, thorough)
    ]
    fits: list[Fit] = []
    for search in sorted(searches, key=lambda search: not search.hopeful):
        if not (search.hopeful or thorough):
            return None
        if copy and search.hand < 0:
            if MIRRORED not in wanted:
                return None
            return _comparison(first, second, MIRRORED, copy.placement, copy.mean_gap, copy.max_gap)
        fits.append(search.best())
        if fits[-1].coincides:
            return _as_coinciding(first, second, fits[-1], wanted)
    if not thorough:
        return None
    closest = min(fits, key=lambda fit: _cost(fit, first.size))
    return _measure_deviations(first, second, None, closest.placement, wanted)


def _readings(
    first: Prepared, second: Prepared, wanted: Collection[str], thorough: bool
) -> list[tuple[int, bool]]:
    """The searches that bear on the wanted verdicts, and that the two sizes leave open."""
    ratio = abs(np.log(first.spread / second.spread))
    needed = 2 if RESCALED in wanted or ratio < _MOST_SHRINKAGE else 1
    if thorough or MIRRORED in wanted:
        needed = len(_READINGS)
    return [
        (hand, rescale)
        for hand, rescale in _READINGS[:needed]
        if (ratio > _LEAST_RESCALING if rescale else ratio < np.log(1.5))
    ]


def _is_rescaled(placement: Floats, shrinkage: float = 0.0) -> bool:
    return abs(np.log(scale_of(placement))) > _LEAST_RESCALING + shrinkage


def _could_be_near(first: Prepared, second: Prepared) -> bool:
    proportions = first.spreads / first.spread - second.spreads / second.spread
    return bool(np.abs(proportions).max() < 0.25)


def _cost(fit: Fit, size: float) -> float:
    """A reflection or a change of scale must earn its place by a clearly closer fit."""
    liberties = int(np.linalg.det(fit.placement) < 0) + int(abs(scale_of(fit.placement) - 1) > 1e-9)
    return (fit.misfit + RESOLUTION * size) * 1.5**liberties


def _as_coinciding(
    first: Prepared, second: Prepared, fit: Fit, wanted: Collection[str]
) -> Comparison | None:
    placement = fit.placement
    if not fit.is_exact and abs(np.log(first.spread / second.spread)) > _LEAST_RESCALING:
        # Faceting can excuse a slightly larger copy. But then scaling takes nearly all the error.
        surfaces = first.tree, second.tree, first.probes, second.probes
        scaled, misfit = icp.refine_placement(*surfaces, placement, first.size, True, 12)
        if misfit < fit.misfit / 10:
            placement = scaled
    shrinkage = 0.0
    if _is_rescaled(placement) and not fit.is_exact:
        coarsening = first.mean_slack / first.spread - second.mean_slack / second.spread
        shrinkage = min(abs(coarsening), _MOST_SHRINKAGE - _LEAST_RESCALING)
    verdict = RESCALED if _is_rescaled(placement, shrinkage) else SAME_SHAPE
    if np.linalg.det(placement) < 0:
        verdict = MIRRORED
    if fit.is_exact and verdict in wanted:
        directions = both_ways(first, second, placement)
        gaps = np.array([way.distances(way.source.probes[::2]) for way in directions])
        return _comparison(first, second, verdict, placement, float(gaps.mean()), float(gaps.max()))
    return _measure_deviations(first, second, verdict, placement, wanted)


def _measure_deviations(
    first: Prepared,
    second: Prepared,
    verdict: str | None,
    placement: Floats,
    wanted: Collection[str],
) -> Comparison | None:
    """With no verdict given, the deviations decide between a near variant and a different shape."""
    if verdict and verdict not in wanted:
        return None
    directions = both_ways(first, second, placement)
    gaps = np.array([way.distances(way.source.samples(_SAMPLE_COUNT)) for way in directions])
    is_near = (gaps <= NEAR_DISTANCE * first.size).mean(axis=1).min() >= NEAR_SHARE
    verdict = verdict or (NEAR_VARIANT if is_near else DIFFERENT)
    if verdict not in wanted:
        return None
    largest = float(gaps.max())
    for way in directions:
        largest = way.largest_distance(largest)
    return _comparison(first, second, verdict, placement, float(gaps.mean()), largest)


def _comparison(
    first: Prepared, second: Prepared, verdict: str, placement: Floats, mean: float, largest: float
) -> Comparison:
    transform = first.from_frame @ placement @ second.to_frame
    scale = scale_of(placement)
    return Comparison(
        verdict,
        tuple(transform.ravel().tolist()),
        1.0 if abs(scale - 1) < 1e-9 else scale,
        bool(np.linalg.det(placement) < 0),
        mean,
        largest,
    )
