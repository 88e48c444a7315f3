"""Aligns two shapes and gives the verdict."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from meshdex_shapes.comparison.alignment import Alignment, Fit
from meshdex_shapes.comparison.closest import Approach, approach, polish
from meshdex_shapes.comparison.copies import Copy, as_copy
from meshdex_shapes.comparison.icp import Probing
from meshdex_shapes.comparison.pairing import both_ways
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
from meshdex_shapes.comparison.tolerances import (
    LEAST_RESCALING,
    NEAR_DISTANCE,
    NEAR_SHARE,
    RESOLUTION,
)
from meshdex_shapes.kernels.vec3 import Floats, scale_of
from meshdex_shapes.mesh import Mesh

__all__ = ["Judgement", "Prepared", "compare", "compare_prepared", "judge", "measure", "prepare"]

_SAMPLE_COUNT = 2048
# The hand and whether to rescale, plainest first: so a symmetric part is never "mirrored".
_READINGS = ((1, False), (1, True), (-1, False), (-1, True))


@dataclass(frozen=True, eq=False)
class Judgement:
    """A verdict, and the (4, 4) transform from the second mesh to the first that it rests on.

    It `is_exact` if the deviations are too small to measure. `copy` is there if the faces pair up.
    """

    verdict: str
    transform: Floats
    is_exact: bool = False
    copy: Copy | None = None

    @property
    def scale(self) -> float:
        scale = scale_of(self.transform)
        return 1.0 if abs(scale - 1) < 1e-6 else scale

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.transform) < 0)


def compare(first: Mesh, second: Mesh) -> Comparison:
    """Place the second mesh on the first, and measure what differs."""
    comparison = compare_prepared(prepare(first), prepare(second))
    assert comparison is not None, "every verdict is wanted"
    return comparison


def compare_prepared(
    first: Prepared, second: Prepared, wanted: Collection[str] = VERDICTS
) -> Comparison | None:
    """`compare`, or None as soon as it is clear that the verdict is not among those `wanted`."""
    found = judge(first, second, wanted)
    return measure(first, second, found) if found else None


def judge(first: Prepared, second: Prepared, wanted: Collection[str]) -> Judgement | None:
    """`compare_prepared` without the deviations, for callers that need only the verdict."""
    found = _judge(first, second, wanted)
    return found if found and found.verdict in wanted else None


def _judge(first: Prepared, second: Prepared, wanted: Collection[str]) -> Judgement | None:
    copy = as_copy(first.given, second.given)
    paired = copy and _as_coinciding(copy.transform, True, copy)
    if paired and not paired.mirrored:
        return paired
    thorough = DIFFERENT in wanted or (NEAR_VARIANT in wanted and _could_be_near(first, second))
    searches = [
        Alignment(first, second, *each) for each in _readings(first, second, wanted, thorough)
    ]
    for search in searches:
        if paired and search.hand < 0:
            return paired
        fit = search.find()
        if fit and search.hand < 0 and not fit.is_exact:
            fit = _unless_symmetric(search, fit)
        if fit and (abs(np.log(scale_of(fit.placement))) > LEAST_RESCALING) == search.rescale:
            return _as_coinciding(_transform(first, second, fit.placement), fit.is_exact)
    return _near_or_different(first, second, searches) if thorough else None


def _unless_symmetric(reflecting: Alignment, fit: Fit) -> Fit | None:
    """A reflected fit, or for a part that is its own mirror image, the turn that does the same.

    Two meshings at the edge of their allowances may keep them one way round by chance.
    """
    first, second = reflecting.first, reflecting.second
    if not (symmetry := Alignment(first, first, -1, False).find()):
        return fit
    turning = Alignment(first, second, 1, reflecting.rescale)
    turned = turning.verify(symmetry.placement @ fit.placement, fit.misfit)
    return turned if turned.coincides else None


def _near_or_different(first: Prepared, second: Prepared, searches: list[Alignment]) -> Judgement:
    probing = Probing(first, second, first.probes, second.probes)
    found = [
        approach(probing, each.hand, each.rescale, [fit.placement for fit in each.failures])
        for each in searches
    ]
    found.sort(key=lambda each: _cost(each, first.size))
    # A near variant keeps its real size if it can, since that is what its deviations are read in.
    unscaled = [each for each in found if not (each.rescale or each.is_remote)]
    for each in dict.fromkeys([*unscaled[:1], found[0]]):
        placement = polish(probing, each)
        if _is_near(first, second, placement):
            return Judgement(NEAR_VARIANT, _transform(first, second, placement))
    return Judgement(DIFFERENT, _transform(first, second, placement))


def _is_near(first: Prepared, second: Prepared, placement: Floats) -> bool:
    """A few samples settle it where the shapes are far from near."""
    return all(
        (gaps <= NEAR_DISTANCE * first.size).mean(axis=1).min() >= share
        for count, share in ((_SAMPLE_COUNT // 16, 0.75 * NEAR_SHARE), (_SAMPLE_COUNT, NEAR_SHARE))
        for gaps in [_sampled_gaps(first, second, placement, count)]
    )


def _transform(first: Prepared, second: Prepared, placement: Floats) -> Floats:
    return first.from_frame @ placement @ second.to_frame


def _readings(
    first: Prepared, second: Prepared, wanted: Collection[str], thorough: bool
) -> list[tuple[int, bool]]:
    """The searches that bear on the wanted verdicts, and that the two sizes leave open."""
    ratio = abs(np.log(first.spread / second.spread))
    needed = 2 if RESCALED in wanted else 1
    if thorough or MIRRORED in wanted:
        needed = len(_READINGS)
    return [
        (hand, rescale)
        for hand, rescale in _READINGS[:needed]
        if (ratio > LEAST_RESCALING if rescale else ratio < np.log(1.5))
    ]


def _could_be_near(first: Prepared, second: Prepared) -> bool:
    proportions = first.spreads / first.spread - second.spreads / second.spread
    return bool(np.abs(proportions).max() < 0.25)


def _cost(fit: Approach, size: float) -> float:
    """A reflection or a change of scale must earn its place by a clearly closer fit."""
    liberties = int(np.linalg.det(fit.placement) < 0) + int(abs(scale_of(fit.placement) - 1) > 1e-9)
    return (fit.misfit + 2 * RESOLUTION * size) * 1.5**liberties


def _as_coinciding(transform: Floats, is_exact: bool, copy: Copy | None = None) -> Judgement:
    same = Judgement(SAME_SHAPE, transform, is_exact, copy)
    if same.mirrored or same.scale != 1:
        return replace(same, verdict=MIRRORED if same.mirrored else RESCALED)
    return same


def _sampled_gaps(first: Prepared, second: Prepared, placement: Floats, count: int) -> Floats:
    """(2, count) from even samples of each surface to the other."""
    ways = both_ways(first, second, placement)
    return np.array([way.distances(way.source.samples(count)) for way in ways])


def measure(first: Prepared, second: Prepared, found: Judgement) -> Comparison:
    """The judgement with its deviations."""
    if found.copy:
        mean, largest = found.copy.mean_gap, found.copy.max_gap
    else:
        placement = first.to_frame @ found.transform @ second.from_frame
        gaps = _sampled_gaps(first, second, placement, 256 if found.is_exact else _SAMPLE_COUNT)
        mean, largest = float(gaps.mean()), float(gaps.max())
        for way in () if found.is_exact else both_ways(first, second, placement):
            largest = way.largest_distance(largest)
    transform = tuple(found.transform.ravel().tolist())
    return Comparison(found.verdict, transform, found.scale, found.mirrored, mean, largest)
