"""The search for a placement under which two surfaces coincide."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meshdex_shapes.comparison import starts
from meshdex_shapes.comparison.bounds import could_coincide, spreads_allow
from meshdex_shapes.comparison.icp import CLOSE, Probing
from meshdex_shapes.comparison.pairing import both_ways
from meshdex_shapes.comparison.prepared import Prepared
from meshdex_shapes.comparison.settling import settle
from meshdex_shapes.comparison.tolerances import MAX_SLACK, RESOLUTION
from meshdex_shapes.kernels.vec3 import Floats, affine, transform_points

_SCREENING_PROBES, _ROUGH_PROBES, _WITNESSES = 24, 64, 6
_MAX_STARTS, _WITNESS_ROUNDS, _RECUT_TURNS = 6, 3, 64
_MENDABLE = 0.25  # the share of a surface at fault
_USUAL_SAGS = 3.0  # two meshings lie within so many mean sags over most of their area


@dataclass(frozen=True, eq=False)
class Fit:
    """A (4, 4) placement and its mean probe distance.

    The surfaces coincide if they keep the tolerances, and are exact if nothing can be measured.
    A rough fit was too far off to be worth refining.
    """

    placement: Floats
    misfit: float
    coincides: bool = False
    is_exact: bool = False
    is_rough: bool = False


class Alignment:
    """One search, with or without a reflection (`hand` -1 or 1) and a change of scale.

    Attributes:
        failures: the fits that were tried, and do not coincide.
    """

    def __init__(self, first: Prepared, second: Prepared, hand: int, rescale: bool) -> None:
        self.first, self.second, self.hand, self.rescale = first, second, hand, rescale
        self.scale = first.spread / second.spread if rescale else 1.0
        self.failures: list[Fit] = []
        self._axes = starts.free_axes(first, second)

    def find(self) -> Fit | None:
        """The first fit that coincides."""
        for fit in self._attempts():
            if fit.coincides:
                return fit
            self.failures.append(fit)
        return None

    @cached_property
    def _probing(self) -> Probing:
        return Probing(self.first, self.second, self.first.probes, self.second.probes)

    def _attempts(self) -> Iterator[Fit]:
        """Cheap starts come first, and the costly ones only as those fail."""
        first, second, hand, scale = self.first, self.second, self.hand, self.scale
        if not spreads_allow(first.spreads, second.spreads * scale):
            return
        if not could_coincide(first.gauges, np.multiply(second.gauges, scale))[0]:
            return
        if exact := self._recut():
            yield exact
        likely = [starts.principal(hand, scale), starts.congruent(first, second, hand, scale)]
        yield from self._refine(np.vstack(likely), self._probing)
        if self._axes:
            yield from self._refine(starts.widespread(self._axes, hand, scale), self._probing)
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
            closest = self._closest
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
            if self._closest is closest:
                return

    @property
    def _closest(self) -> Fit:
        return min(self.failures, key=lambda fit: fit.misfit)

    def _witnesses(self, placement: Floats) -> list[Floats] | None:
        """Each shape's worst points, unless so much is at fault that no turn will mend it."""
        if self._is_hopeless(placement):
            return None
        witnesses = []
        for way in both_ways(self.first, self.second, placement):
            witnesses.append(way.worst_faults(way.source.many_probes, self._drag))
            if not len(witnesses[-1]):
                return None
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

    def _refine(self, placements: Floats, probing: Probing) -> Iterator[Fit]:
        """Screen the placements, run ICP from the best unlike ones, and verify the best results."""
        placements = probing.fewer(_SCREENING_PROBES).likeliest(placements, _MAX_STARTS)
        placements, misfits = probing.fewer(_ROUGH_PROBES).refine(placements, self.rescale, 12)
        for row in misfits.argsort(kind="stable"):
            start, misfit = placements[row], float(misfits[row])
            least = min([misfits.min(), *(fit.misfit for fit in self.failures)])
            if self.failures and misfit > 1.5 * least + CLOSE * self.first.size:
                return
            if misfit > RESOLUTION * self.first.size and self._is_hopeless(start):
                yield Fit(start, misfit, is_rough=True)
            elif not self._was_tried(start):
                [placement], [misfit] = probing.refine(start[None], self.rescale, 20)
                if probing is not self._probing:
                    [misfit] = self._probing.misfits(placement[None])
                yield self.verify(placement, misfit)

    def _is_hopeless(self, placement: Floats) -> bool:
        """Whether too much is at fault after a rough ICP for a finer one to mend."""
        first, ways = self.first, both_ways(self.first, self.second, placement)
        samples = [(way, way.source.probes[: 2 * _ROUGH_PROBES : 2]) for way in ways]
        # Most shapes that only resemble each other fail this, and need no table of their facets.
        sag = max(first.gauges.mean_sag, self.second.gauges.mean_sag * self.scale)
        usual = ways[1].tolerance + CLOSE * first.size + _USUAL_SAGS * sag
        if np.mean([way.distances(points) > usual for way, points in samples]) > 0.5:
            return True
        return any(way.has_faults(points, self._drag, _MENDABLE) for way, points in samples)

    @cached_property
    def _drag(self) -> float:
        """How far faceting may pull ICP from the true placement, as a share of the size."""
        sags = self.first.gauges.most_sag, self.second.gauges.most_sag * self.scale
        return CLOSE + min(max(sags) / self.first.size, MAX_SLACK)

    def _was_tried(self, placement: Floats) -> bool:
        reach = np.array([self.second.radius] * 3 + [1])
        return any(
            np.abs((fit.placement - placement) * reach).max() < 10 * CLOSE * self.first.size
            for fit in self.failures
            if not fit.is_rough
        )

    def verify(self, placement: Floats, misfit: float) -> Fit:
        """Whether the surfaces coincide at a placement, or at one that is very near it."""
        first, second = self.first, self.second
        ways = both_ways(first, second, placement)
        if misfit < RESOLUTION * first.size and all(way.is_exact() for way in ways):
            return Fit(placement, misfit, coincides=True, is_exact=True)
        if any(way.has_faults(way.source.many_probes, 2 * self._drag) for way in ways):
            return Fit(placement, misfit)
        settled = settle(first, second, placement, self.rescale)
        if settled is None or any(
            way.has_gap() or way.has_stray_wall() for way in both_ways(first, second, settled)
        ):
            return Fit(placement, misfit)
        return Fit(settled, misfit, coincides=True)
