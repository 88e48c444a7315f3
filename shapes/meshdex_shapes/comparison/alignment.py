"""The search for a placement under which two surfaces coincide, or else come closest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meshdex_shapes.comparison import starts
from meshdex_shapes.comparison.bounds import could_coincide, spreads_allow
from meshdex_shapes.comparison.icp import Probing
from meshdex_shapes.comparison.pairing import both_ways
from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.comparison.settling import settle
from meshdex_shapes.comparison.tolerances import MAX_SLACK, NEAR_DISTANCE, RESOLUTION
from meshdex_shapes.kernels.vec3 import Floats, affine, transform_points

_SCREENING_PROBES, _ROUGH_PROBES, _WITNESSES = 24, 64, 6
_MAX_STARTS, _WITNESS_ROUNDS, _RECUT_TURNS = 6, 3, 16
_CLOSE = 1e-4  # of the size: misfits that differ by less are as good as each other
_MENDABLE = 0.25  # the share of a surface at fault
# A placement is remote if under this share of a surface is within this share of the size.
_REMOTE_SHARE, _REMOTE_DISTANCE = 0.7, 2 * NEAR_DISTANCE


@dataclass(frozen=True, eq=False)
class Fit:
    """A (4, 4) placement and its mean probe distance.

    The surfaces coincide if they keep the tolerances, and are exact if nothing can be measured.
    A rough fit was too far off to be worth refining, unless it should turn out the closest of all.
    """

    placement: Floats
    misfit: float
    coincides: bool
    is_exact: bool
    is_rough: bool = False


class Alignment:
    """One search, with or without a reflection (`hand` -1 or 1) and a change of scale.

    Unless it is `thorough`, it spends nothing on bettering a fit that cannot come to coincide.
    """

    def __init__(
        self, first: Prepared, second: Prepared, hand: int, rescale: bool, thorough: bool
    ) -> None:
        self.first, self.second, self.hand, self.rescale = first, second, hand, rescale
        self.scale = first.spread / second.spread if rescale else 1.0
        self.hopeful = spreads_allow(first.spreads, second.spreads * self.scale) and bool(
            could_coincide(first.gauges, np.multiply(second.gauges, self.scale))[0]
        )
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

    def polish(self, fit: Fit) -> Floats:
        """The placement of a fit, refined if it is rough."""
        if not fit.is_rough:
            return fit.placement
        return self._icp(self._probing.fewer(2 * _ROUGH_PROBES), fit.placement, 20)

    @cached_property
    def _probing(self) -> Probing:
        return Probing(self.first, self.second, self.first.probes, self.second.probes)

    def _closest(self) -> Fit:
        return min(self._fits, key=lambda fit: fit.misfit)

    def _attempts(self) -> Iterator[Fit]:
        """Cheap starts come first, and the costly ones only as those fail."""
        first, second, hand, scale = self.first, self.second, self.hand, self.scale
        if self.hopeful and (exact := self._recut()):
            yield exact
        likely = [starts.principal(hand, scale), starts.congruent(first, second, hand, scale)]
        yield from self._refine(np.vstack(likely), self._probing)
        if self._thorough or self._axes:
            spread = starts.widespread(self._axes, hand, scale)
            yield from self._refine(spread, self._probing)
        if self.hopeful and self._axes:
            yield from self._follow_witnesses()

    def _recut(self) -> Fit | None:
        """The fit of one surface that was only cut into other triangles, which needs no ICP."""
        first, second, limit = self.first, self.second, RESOLUTION * self.first.size
        if np.abs(first.spreads - second.spreads * self.scale).max() > limit:
            return None
        placements = starts.principal(self.hand, self.scale)
        if self._axes:
            points = first.mesh_points, second.mesh_points
            turns = starts.outermost_turns(*points, self.scale, limit, [self.hand], _RECUT_TURNS)
            placements = np.vstack([placements, affine(turns)])
        misfits = self._probing.fewer(_SCREENING_PROBES).misfits(placements, 1.0)
        placement, misfit = placements[misfits.argmin()], float(misfits.min())
        if misfit < limit and all(way.is_exact() for way in both_ways(first, second, placement)):
            return Fit(placement, misfit, coincides=True, is_exact=True)
        return None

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
            misfits = Probing(self.first, self.second, *few).misfits(placements)
            probes = [np.vstack(both) for both in zip(few, probes, strict=True)]
            probing = Probing(self.first, self.second, *probes)
            yield from self._refine(placements[np.argsort(misfits)[:96]], probing)
            if self._closest() is closest:
                return

    def _witnesses(self, placement: Floats) -> list[Floats] | None:
        """Each shape's worst points, unless so much is at fault that no turn will mend it."""
        witnesses = []
        if self._is_hopeless(placement):
            return None
        for way in both_ways(self.first, self.second, placement):
            points = np.vstack([way.source.face_centres(), way.source.probes])
            faults = way.faults(points, self._drag)
            faults = faults if faults.any() else way.faults(points)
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

    def _icp(self, probing: Probing, start: Floats, rounds: int) -> Floats:
        return probing.refine(start[None], self.rescale, rounds)[0][0]

    def _refine(self, placements: Floats, probing: Probing) -> Iterator[Fit]:
        """Screen the placements, run ICP from the best unlike ones, and verify the best results."""
        close = _CLOSE * self.first.size
        misfits = probing.fewer(_SCREENING_PROBES).misfits(placements, 2.0)
        order = np.argsort(misfits, kind="stable")
        order = order[misfits[order] <= 2 * misfits[order[0]] + close]
        if misfits[order[0]] < RESOLUTION * self.first.size and not self._fits:
            yield self._verify(self._icp(probing, placements[order[0]], 3))
        placements = np.array(list(self._unlike(placements[order])))
        placements, misfits = probing.fewer(_ROUGH_PROBES).refine(placements, self.rescale, 12)
        for row in misfits.argsort(kind="stable"):
            start, misfit = placements[row], float(misfits[row])
            least = min([misfits.min(), *(fit.misfit for fit in self._fits)])
            if self._fits and misfit > 1.5 * least + close:
                return
            if self._is_remote(start) if self._thorough else self._is_hopeless(start):
                yield Fit(start, misfit, coincides=False, is_exact=False, is_rough=True)
            elif not self._was_tried(start):
                yield self._verify(self._icp(probing, start, 20))

    def _is_hopeless(self, placement: Floats) -> bool:
        """Whether too much is at fault after a rough ICP for a finer one to mend."""
        return any(
            (way.faults(way.source.probes[: 2 * _ROUGH_PROBES : 2], self._drag) > 0).mean()
            > _MENDABLE
            for way in both_ways(self.first, self.second, placement)
        )

    @cached_property
    def _drag(self) -> float:
        """How far faceting may pull ICP from the true placement, as a share of the size."""
        sags = self.first.gauges.most_sag, self.second.gauges.most_sag * self.scale
        return _CLOSE + min(max(sags) / self.first.size, MAX_SLACK)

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

    def _was_tried(self, placement: Floats) -> bool:
        reach = np.array([self.second.radius] * 3 + [1])
        return any(
            np.abs((fit.placement - placement) * reach).max() < 10 * _CLOSE * self.first.size
            for fit in self._fits
            if not fit.is_rough
        )

    def _verify(self, placement: Floats) -> Fit:
        first, second = self.first, self.second
        misfit = float(self._probing.misfits(placement[None])[0])
        if self.hopeful:
            ways = both_ways(first, second, placement)
            if misfit < RESOLUTION * first.size and all(way.is_exact() for way in ways):
                return Fit(placement, misfit, coincides=True, is_exact=True)
            is_far = any(way.faults(way.source.probes, 2 * self._drag, 1).any() for way in ways)
            settled = None if is_far else settle(first, second, placement, self.rescale)
            if settled is not None and not any(
                way.has_gap() for way in both_ways(first, second, settled)
            ):
                return Fit(settled, misfit, coincides=True, is_exact=False)
        return Fit(placement, misfit, coincides=False, is_exact=False)
