"""The search for a placement under which two surfaces coincide, or else come closest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from meshdex_shapes.comparison import icp, starts
from meshdex_shapes.comparison.pairing import (
    BROAD_TOLERANCE,
    LITTLE_AREA,
    NEAR_DISTANCE,
    RESOLUTION,
    TOLERANCE,
    both_ways,
)
from meshdex_shapes.comparison.prepared import MAX_SLACK, Prepared
from meshdex_shapes.comparison.tree import FAR
from meshdex_shapes.kernels.vec3 import Floats, affine, transform_points

_SCREENING_PROBES, _ROUGH_PROBES, _WITNESSES = 24, 64, 6
_MAX_STARTS, _WITNESS_ROUNDS = 6, 3
_MENDABLE = 0.25  # the share of a surface at fault
# A placement is remote if under this share of a surface is within this share of the size.
_REMOTE_SHARE, _REMOTE_DISTANCE = 0.7, 2 * NEAR_DISTANCE


@dataclass(frozen=True, eq=False)
class Fit:
    """A (4, 4) placement and its mean probe distance.

    The surfaces coincide if they keep the tolerances, and are exact if nothing can be measured.
    """

    placement: Floats
    misfit: float
    coincides: bool
    is_exact: bool


def could_coincide(first: Prepared, second: Prepared, scale: float) -> bool:
    """False where the moments and the reach, which need no alignment, already rule it out."""
    gap = float(np.abs(first.spreads - second.spreads * scale).max()) - BROAD_TOLERANCE * first.size
    overhang = abs(first.radius - second.radius * scale) - 2 * TOLERANCE * first.size
    if max(gap, overhang) <= 0 or max(gap, overhang) > MAX_SLACK * first.size:
        return max(gap, overhang) <= 0
    # Facets shrink two equally coarse meshes alike: it is the difference that moves the moments.
    finer, coarser = sorted((first.mean_slack, second.mean_slack * scale))
    most_slack = max(first.most_slack, second.most_slack * scale)
    return gap <= coarser - 0.85 * finer and overhang <= most_slack


class Alignment:
    """One search, with or without a reflection (`hand` -1 or 1) and a change of scale.

    Unless it is `thorough`, it spends nothing on bettering a fit that cannot come to coincide.
    """

    def __init__(
        self, first: Prepared, second: Prepared, hand: int, rescale: bool, thorough: bool
    ) -> None:
        self.first, self.second, self.hand, self.rescale = first, second, hand, rescale
        self.scale = first.spread / second.spread if rescale else 1.0
        self.hopeful = could_coincide(first, second, self.scale)
        self._axes = starts.free_axes(first, second)
        self._thorough = thorough
        self._fits: list[Fit] = []

    def best(self) -> Fit:
        """The first fit found that coincides, or else the closest."""
        for fit in self._attempts():
            if fit.coincides:
                return fit
            self._fits.append(fit)
        return self._closest()

    def _closest(self) -> Fit:
        return min(self._fits, key=lambda fit: fit.misfit)

    def _attempts(self) -> Iterator[Fit]:
        """Cheap starts come first, and the costly ones only as those fail."""
        first, second, hand, scale = self.first, self.second, self.hand, self.scale
        likely = [starts.principal(hand, scale), starts.congruent(first, second, hand, scale)]
        yield from self._refine(np.vstack(likely), first.probes, second.probes)
        if self._thorough or self._axes:
            spread = starts.widespread(self._axes, hand, scale)
            yield from self._refine(spread, first.probes, second.probes)
        if self.hopeful and self._axes:
            yield from self._follow_witnesses()

    def _follow_witnesses(self) -> Iterator[Fit]:
        """A gear's keyway is too small to steer the search: let the points at fault steer it."""
        probes = [self.first.probes, self.second.probes]
        for _ in range(_WITNESS_ROUNDS):
            closest = self._closest()
            witnesses = self._witnesses(closest.placement)
            if witnesses is None:
                return
            placements = self._turns_of(closest.placement, witnesses)
            few = [points[:: -(-len(points) // _WITNESSES)] for points in witnesses]
            few = [np.resize(points, (_WITNESSES, 3)) for points in few]
            misfits = self._misfits(placements, few[0], few[1], FAR)
            probes = [np.vstack(both) for both in zip(few, probes, strict=True)]
            yield from self._refine(placements[np.argsort(misfits)[:96]], probes[0], probes[1])
            if self._closest() is closest:
                return

    def _witnesses(self, placement: Floats) -> list[Floats] | None:
        """Each shape's worst points, unless so much is at fault that no turn will mend it."""
        witnesses = []
        if self._is_hopeless(placement):
            return None
        for way in both_ways(self.first, self.second, placement):
            points = np.vstack([way.source.face_centres, way.source.probes])
            faults = way.faults(points)
            if not faults.any():
                return None
            worst = np.argsort(-faults)[:64]
            witnesses.append(points[worst[faults[worst] >= faults.max() / 3]])
        return witnesses

    def _turns_of(self, placement: Floats, witnesses: list[Floats]) -> Floats:
        """The placement, turned finely about the free axis or else to bring witnesses together."""
        if len(self._axes) == 1:
            turns = starts.spins(np.eye(3)[self._axes[0]], 480)
            flips = starts.end_for_end(self._axes[0], 1)
            return affine(np.vstack([turns @ flip for flip in flips])) @ placement
        anchor = witnesses[0][np.linalg.norm(witnesses[0], axis=1).argmax()]
        others = transform_points(placement, witnesses[1])
        radius, radii = np.linalg.norm(anchor), np.linalg.norm(others, axis=1)
        turns = starts.spins(anchor / radius, 72)
        alike = np.argsort(np.abs(radii - radius))[:16]
        onto = [starts.turn_onto(others[row] / radii[row], anchor / radius) for row in alike]
        return affine(np.vstack([turns @ turn for turn in onto])) @ placement

    def _misfits(self, placements: Floats, ours: Floats, theirs: Floats, margin: float) -> Floats:
        trees = self.first.tree, self.second.tree
        return icp.misfits(*trees, ours, theirs, placements, self.first.size, margin)

    def _icp(
        self, start: Floats, ours: Floats, theirs: Floats, rounds: int
    ) -> tuple[Floats, float]:
        trees = self.first.tree, self.second.tree
        return icp.refine_placement(
            *trees, ours, theirs, start, self.first.size, self.rescale, rounds
        )

    def _refine(self, placements: Floats, ours: Floats, theirs: Floats) -> Iterator[Fit]:
        """Screen the placements, run ICP from the best unlike ones, and verify the best results.

        Of the rough results that are remote only the first is refined: it may be the closest fit.
        """
        tolerance = TOLERANCE * self.first.size
        misfits = self._misfits(
            placements, ours[:_SCREENING_PROBES], theirs[:_SCREENING_PROBES], 2.0
        )
        order = np.argsort(misfits, kind="stable")
        order = order[misfits[order] <= 2 * misfits[order[0]] + tolerance / 20]
        if misfits[order[0]] < RESOLUTION * self.first.size and not self._fits:
            yield self._verified(self._icp(placements[order[0]], ours, theirs, 3)[0])
        rough = [
            self._icp(start, ours[:_ROUGH_PROBES], theirs[:_ROUGH_PROBES], 12)
            for start in self._unlike(placements[order])
        ]
        rough.sort(key=lambda result: result[1])
        for rank, (start, misfit) in enumerate(rough):
            least = min([rough[0][1], *(fit.misfit for fit in self._fits)])
            if self._fits and misfit > 1.5 * least + tolerance / 20:
                return
            if not self._thorough and self._is_hopeless(start):
                yield Fit(start, misfit, coincides=False, is_exact=False)
            elif not self._try_placement(start) and not (rank and self._is_remote(start)):
                fit = self._verified(self._icp(start, ours, theirs, 20)[0])
                yield fit
                if (
                    self.hopeful
                    and (unbiased := self._refit_without_arcs(fit.placement)) is not None
                ):
                    yield self._verified(unbiased)

    def _refit_without_arcs(self, placement: Floats) -> Floats | None:
        """A coarse arc lies inside a fine one and drags flat faces apart: fit again without it."""
        directions = both_ways(self.first, self.second, placement)
        shares = [way.broad_faults() for way in directions]
        if not LITTLE_AREA < max(shares) <= _MENDABLE:
            return None
        probes = [way.unfaceted_probes() for way in directions]
        count = min(map(len, probes))
        return self._icp(placement, probes[0][:count], probes[1][:count], 12)[0] if count else None

    def _is_hopeless(self, placement: Floats) -> bool:
        """Whether too much is at fault after a rough ICP for a finer one to mend."""
        directions = both_ways(self.first, self.second, placement)
        return any(way.broad_faults() > _MENDABLE for way in directions)

    def _is_remote(self, placement: Floats) -> bool:
        """Whether the surfaces are too far apart after a rough ICP to end as near variants."""
        reach = _REMOTE_DISTANCE * self.first.size
        return any(
            (way.distances(way.source.probes[:_ROUGH_PROBES:2]) <= reach).mean() < _REMOTE_SHARE
            for way in both_ways(self.first, self.second, placement)
        )

    def _unlike(self, placements: Floats) -> Iterator[Floats]:
        """The first few, less any within about 5° of an earlier one."""
        for _ in range(_MAX_STARTS):
            if len(placements):
                yield placements[0]
                gaps = np.abs(placements[:, :3, :3] - placements[0, :3, :3]).max(axis=(1, 2))
                placements = placements[gaps > 0.07 * self.scale]

    def _try_placement(self, placement: Floats) -> bool:
        reach = np.array([self.second.radius] * 3 + [1])
        return any(
            np.abs((fit.placement - placement) * reach).max() < TOLERANCE * self.first.size / 2
            for fit in self._fits
        )

    def _verified(self, placement: Floats) -> Fit:
        first, second = self.first, self.second
        misfit = self._misfits(placement[None], first.probes, second.probes, FAR)[0]
        directions = both_ways(first, second, placement)
        is_exact = misfit < RESOLUTION * first.size and all(way.is_exact() for way in directions)
        coincides = is_exact or (
            all(way.passes_spot_check() for way in directions)
            and all(way.is_faultless() for way in directions)
        )
        return Fit(placement, float(misfit), coincides, bool(is_exact))
