"""The search for the placement under which two surfaces that do not coincide come closest."""

from dataclasses import dataclass

import numpy as np

from meshdex_shapes.comparison import starts
from meshdex_shapes.comparison.icp import Probing
from meshdex_shapes.comparison.pairing import both_ways
from meshdex_shapes.comparison.tolerances import NEAR_DISTANCE
from meshdex_shapes.kernels.vec3 import Floats

# A placement is remote if under this share of a surface is within this share of the size.
_REMOTE_SHARE, _REMOTE_DISTANCE = 0.45, 2 * NEAR_DISTANCE


@dataclass(frozen=True, eq=False)
class Approach:
    """A rough (4, 4) placement and its mean probe distance. A remote one makes no near variant."""

    placement: Floats
    misfit: float
    rescale: bool
    is_remote: bool


def approach(probing: Probing, hand: int, rescale: bool, tried: list[Floats]) -> Approach:
    """The best from all starts, and from the placements that were `tried` for coinciding.

    A glance with a few probes comes first, and is all that unlike shapes get.
    """
    first, second = probing.first, probing.second
    scale = first.spread / second.spread if rescale else 1.0
    congruent = starts.congruent(first, second, hand, scale)
    every = np.vstack([starts.widespread(starts.free_axes(first, second), hand, scale), congruent])
    found = probing.fewer(24).refine(probing.fewer(8).likeliest(every, 4), rescale, 5)[0]
    found = np.array([*tried, *found])
    misfits = probing.fewer(64).misfits(found, 1.0)
    if _is_remote(probing, found[misfits.argmin()]):
        return Approach(found[misfits.argmin()], float(misfits.min()), rescale, True)
    best = np.vstack([found[[misfits.argmin()]], probing.fewer(24).likeliest(every, 6)])
    found = np.array([*tried, *probing.fewer(64).refine(best, rescale, 12)[0]])
    misfits = probing.misfits(found, 1.0)
    return Approach(found[misfits.argmin()], float(misfits.min()), rescale, False)


def polish(probing: Probing, rough: Approach) -> Floats:
    """The placement after a fine ICP."""
    probing = probing.fewer(64) if rough.is_remote else probing
    return probing.refine(rough.placement[None], rough.rescale, 20)[0][0]


def _is_remote(probing: Probing, placement: Floats) -> bool:
    reach = _REMOTE_DISTANCE * probing.first.size
    return any(
        (way.distances(way.source.probes[:64:2]) <= reach).mean() < _REMOTE_SHARE
        for way in both_ways(probing.first, probing.second, placement)
    )
