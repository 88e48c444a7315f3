"""Rows, rectangles and bolt circles of like holes. Places in a plane are complex numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.values import BOLT_CIRCLE, RECTANGLE, ROW, Hole, Pattern

Places = NDArray[np.complex128]
Numbers = NDArray[np.intp]

# Large patterns are taken first, so that a chance row of three cannot break one up.
_LEAST_COUNTS = (9, 6, 5, 4, 3)


class _Layout(NamedTuple):
    kind: str
    members: Numbers
    spacing: tuple[float, ...]
    counts: tuple[int, ...]


def find_patterns(holes: Sequence[Hole]) -> tuple[Pattern, ...]:
    """The patterns of three holes or more, those with the most holes first."""
    patterns = []
    for group in _like_holes(holes):
        positions = np.array([holes[number].position for number in group])
        across = np.linalg.svd([holes[group[0]].axis])[2][1:]
        places = positions @ (across[0] + 1j * across[1])
        for layout in _layouts(places, TUNING.even_spacing * holes[group[0]].diameter):
            centre = tuple(positions[layout.members].mean(axis=0).tolist())
            members = tuple(group[layout.members].tolist())
            patterns.append(Pattern(layout.kind, members, centre, layout.spacing, layout.counts))
    return tuple(sorted(patterns, key=lambda pattern: (-len(pattern.holes), min(pattern.holes))))


def _like_holes(holes: Sequence[Hole]) -> Iterator[Numbers]:
    """Groups of holes of one kind and size that lie side by side, with parallel axes."""
    kinds = defaultdict(list)
    for number, hole in enumerate(holes):
        kinds[hole.kind, hole.through].append(number)
    groups = [np.array(numbers) for numbers in kinds.values()]
    sizes = np.log([(hole.diameter, hole.length or hole.diameter) for hole in holes])
    axes, depths = np.array([hole.axis for hole in holes]), np.array([hole.depth for hole in holes])
    mouths = np.array([hole.position for hole in holes])
    # Products of an axis's coordinates do not depend on which way it points.
    pairs = combinations_with_replacement(axes.T, 2)
    for measure in (*sizes.T, *(first * second for first, second in pairs)):
        reached = measure + TUNING.even_spacing
        groups = [run for each in groups for run in _runs(each, measure[each], reached[each])]
    for group in groups:
        axis = axes[group[0]]
        middles = (mouths[group] + axes[group] * depths[group, None] / 2) @ axis
        yield from _runs(group, middles - depths[group] / 2, middles + depths[group] / 2)


def _runs(group: Numbers, lows: np.ndarray, highs: np.ndarray) -> list[Numbers]:
    """Split a group between its members' intervals, and keep the runs that could be patterns."""
    order = lows.argsort()
    gaps = lows[order[1:]] > np.maximum.accumulate(highs[order])[:-1]
    runs = np.split(group[order], np.flatnonzero(gaps) + 1)
    return [np.sort(run) for run in runs if len(run) >= _LEAST_COUNTS[-1]]


def _layouts(places: Places, tolerance: float) -> Iterator[_Layout]:
    """Give each place in turn the largest layout that it forms with places that are still free."""
    is_free, most = np.ones(len(places), np.bool_), np.full(len(places), len(places))
    for least in _LEAST_COUNTS:
        seeds = np.flatnonzero(is_free & (most >= least))
        plane = _Plane(places, is_free, tolerance) if len(seeds) else None
        for seed in seeds.tolist():
            if plane and is_free[seed]:
                best = max(plane.layouts_through(seed), key=plane.merit, default=None)
                most[seed] = len(best.members) if best else 0
                if best and most[seed] >= least:
                    is_free[best.members] = False
                    yield best
        if plane and not is_free[plane.numbers].all():
            most[:] = len(places)  # those that are left have other neighbours now


class _Plane:
    """Looks up the places that are still free."""

    def __init__(self, places: Places, is_free: NDArray[np.bool_], tolerance: float) -> None:
        from scipy.spatial import KDTree

        self.places, self.is_free, self.tolerance = places, is_free, tolerance
        self.numbers, self.centre = np.flatnonzero(is_free), places[is_free].mean()
        self.tree = KDTree(self._coordinates(places[is_free]))

    @staticmethod
    def _coordinates(places: Places | complex) -> np.ndarray:
        return np.asarray(places)[..., None].view(np.float64)

    def at(self, places: Places | complex) -> Numbers:
        """The number of the free place at each of these, or -1."""
        distances, nearest = self.tree.query(self._coordinates(places))
        numbers = self.numbers[nearest]
        return np.where((distances <= self.tolerance) & self.is_free[numbers], numbers, -1)

    def merit(self, layout: _Layout) -> tuple[int, int, bool, float]:
        """More holes win, then the layout nearer the middle of all, then a square, then a small."""
        offset = abs(self.places[layout.members].mean() - self.centre) / self.tolerance
        is_even = max(layout.spacing) - min(layout.spacing) <= self.tolerance
        return len(layout.members), -round(offset), is_even, -sum(layout.spacing)

    def layouts_through(self, seed: int) -> Iterator[_Layout]:
        """Those in which the seed's neighbours are among the places nearest to it."""
        here, count = self.places[seed], min(TUNING.neighbours + 1, len(self.numbers))
        near = self.numbers[self.tree.query(self._coordinates(here), range(1, count + 1))[1]]
        near = near[self.is_free[near] & (abs(self.places[near] - here) > 4 * self.tolerance)]
        steps = self.places[near] - here
        for step in steps[(self.at(here + 2 * steps) >= 0) | (self.at(here - steps) >= 0)]:
            row = self._grow(np.array([seed]), step).ravel()
            yield _Layout(ROW, row, (self._pitch(row),), (len(row),))
        lengths, products = abs(steps), steps[:, None] * steps.conj()
        is_square = abs(products.real) <= self.tolerance * np.maximum.outer(lengths, lengths)
        for first, second in zip(*np.nonzero(is_square), strict=True):
            if self.at(here + steps[first] + steps[second]) >= 0:
                yield self._rectangle(seed, near[second], steps[first], steps[second])
        is_even = abs(lengths[:, None] - lengths) <= self.tolerance
        for first, second in zip(*np.nonzero(np.triu(is_even & ~is_square, 1)), strict=True):
            yield from self._circle([near[first], seed, near[second]])

    def _grow(self, line: Numbers, step: complex) -> Numbers:
        """(k, len(line)) the line and its whole copies, a step apart, on both sides of it."""
        before, after = [line], [line]
        for lines, onward in ((before, -step), (after, step)):
            while (following := self.at(self.places[lines[-1]] + onward)).min() >= 0:
                lines.append(following)
        return np.array(before[:0:-1] + after)

    def _pitch(self, row: Numbers) -> float:
        return float(abs(self.places[row[-1]] - self.places[row[0]])) / max(len(row) - 1, 1)

    def _rectangle(self, seed: int, beside: int, along: complex, across: complex) -> _Layout:
        grid = self._grow(self._grow(np.array([seed, beside]), along)[:, 0], across)
        sides = [(self._pitch(line), len(line)) for line in (grid[0], grid[:, 0])]
        spacing, counts = zip(*sorted(sides, reverse=True), strict=True)
        return _Layout(RECTANGLE, grid.ravel(), spacing, counts)

    def _circle(self, members: list[int]) -> Iterator[_Layout]:
        """Go on turning as three places do. It is a bolt circle if that closes in one turn."""
        first, second, third = self.places[members]
        turn = np.angle((third - second) / (second - first))
        count = round(2 * np.pi / abs(turn)) if abs(turn) > TUNING.angle else 0
        while 0 <= members[-1] != members[0] and len(members) <= count:
            previous, last = self.places[members[-2:]]
            step = (last - previous) * np.exp(2j * np.pi / count * np.sign(turn))
            members.append(int(self.at(last + step)))
        if members.pop() == members[0] and len(members) == count != 4:
            places = self.places[members]
            diameter = 2 * float(abs(places - places.mean()).mean())
            yield _Layout(BOLT_CIRCLE, np.array(members), (diameter,), (count,))
