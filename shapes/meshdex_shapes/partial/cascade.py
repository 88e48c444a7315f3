"""Spends a fixed budget of trials on a shortlist, and more on the candidates that show promise."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial import FOUND
from meshdex_shapes.partial.placing import Fit, Pairing
from meshdex_shapes.partial.query import Query
from meshdex_shapes.partial.shortlist import Trial
from meshdex_shapes.partial.surfels import Surfels

MOST_HITS = 100
ROUNDS = (12, 20, 48, 80, 120, 160)  # of so many trials
_SETTLED, _RETRIED = 6, 2  # candidates in each round
_SURE, _PERFECT = 0.985, 0.995  # coverages
_CONTENDS = 0.1  # a settled fit whose merit is this near to the best is measured in full
_ENOUGH = 0.6  # of the query, explained

# The surfels of those of the given rows that still exist.
Load = Callable[[Sequence[int]], Mapping[int, Surfels]]


@dataclass(frozen=True, eq=False)
class Placement:
    """
    Attributes:
        coverage: the share of the inner surface that lies on the outer.
        score: what orders placements, the higher the better.
        transform: (4, 4) from the query's coordinates to the candidate's.
        share_of_outer: about how much of the outer surface the inner one lies on.
    """

    row: int
    coverage: float
    score: float
    transform: Floats
    share_of_outer: float


def place(
    query: Query, trials: Iterable[Trial], load: Load, count: int, rounds: Sequence[int] = ROUNDS
) -> list[Placement]:
    """The best `count` placements, one for each candidate at most."""
    search, trials, count = _Search(query, load), iter(trials), min(count, MOST_HITS)
    explained = 0.0
    for done, size in enumerate(rounds):
        search.run_round(list(itertools.islice(trials, size)))
        # Twins lie close together on a shortlist, so a round that adds none has passed them all.
        before, explained = explained, search.explained(_SURE if done < 3 else FOUND)
        if _ENOUGH <= explained <= before + 0.01 and len(search.pairings) >= count:
            break
    return search.best(count)


class _Search:
    def __init__(self, query: Query, load: Load) -> None:
        self.query, self.load = query, load
        self.pairings: dict[int, Pairing] = {}
        self.guesses: dict[int, Fit] = {}  # each row's best that is not yet settled
        self.first_guesses: dict[int, Fit] = {}  # real if any is, in the shortlist's order
        self.fits: dict[int, Fit] = {}
        self.finished: set[Fit] = set()
        self.retries: Counter[int] = Counter()
        # A scan's strays and edges keep even a true fit a little short.
        self.shortfall = 0.005 if query.surfels.noise and not query.is_blurred else 0.0

    def run_round(self, trials: Sequence[Trial]) -> None:
        new = sorted({trial.row for trial in trials} - self.pairings.keys())
        self.pairings |= {row: Pairing(self.query, each) for row, each in self.load(new).items()}
        for row, scale, is_real, promise in trials:
            if row in self.pairings:
                guess = self.pairings[row].guess(scale, is_real, promise)
                _keep_better(self.guesses, row, guess)
                if not (row in self.first_guesses and self.first_guesses[row].is_real):
                    self.first_guesses[row] = guess
        for row in _leaders(self.guesses, _SETTLED):
            self._settle(row, self.guesses.pop(row))
        for row, fit in self._doubtful().items():
            self.retries[row] += 1
            self._settle(row, self.pairings[row].guess_again(fit))

    def explained(self, coverage: float) -> float:
        """The shares of the query that fits of at least this coverage account for, added up."""
        least = coverage - self.shortfall
        sure = [
            (self.pairings[row], fit) for row, fit in self.fits.items() if fit.coverage >= least
        ]
        return sum(each.share_of_outer(fit) if self.query.is_outer else 1 for each, fit in sure)

    def best(self, count: int) -> list[Placement]:
        unsettled = {row: fit for row, fit in self.guesses.items() if row not in self.fits}
        for row in _leaders(unsettled, max(count - len(self.fits), 0)):
            self._settle(row, unsettled[row])
        placements = []
        for row in sorted(self.fits, key=lambda row: -self._score(row))[:count]:
            pairing, fit = self.pairings[row], self.fits[row]
            if fit not in self.finished:
                self.fits[row] = fit = pairing.measure(fit)
            placed = pairing.transform(fit), pairing.share_of_outer(fit)
            placements.append(Placement(row, fit.coverage, self._score(row), *placed))
        return sorted(placements, key=lambda placement: -placement.score)

    def _doubtful(self) -> dict[int, Fit]:
        """The fits that another pose might make the best: near misses, and the favourites."""
        is_body = self.query.share < 1  # there may be dozens, and most are no stored shape
        is_choosy = is_body or self.explained(_SURE) >= _ENOUGH
        near = {
            row: fit
            for row, fit in self.fits.items()
            if (0.8 if is_choosy else 0) < fit.coverage < _PERFECT - self.shortfall
            and self.retries[row] < (1 + (fit.coverage > 0.7) * (1 + fit.is_real))
        }
        fresh_first = sorted(near, key=lambda row: 0.1 * self.retries[row] - near[row].merit)
        chosen = {row: near[row] for row in fresh_first[:_RETRIED]}
        if not is_body and (self.explained(_PERFECT) < _ENOUGH or self.query.surfels.noise):
            waiting = (
                (row, guess)
                for row, guess in self.first_guesses.items()
                if not self.retries[row] and self.fits.get(row, guess).coverage < _SURE
            )
            chosen = dict(itertools.islice(waiting, _RETRIED)) | chosen
        return chosen

    def _score(self, row: int) -> float:
        fit = self.fits[row]
        if not self.query.is_outer:
            return fit.merit
        # A shape that is in the query counts by how much of the query it explains.
        trust = min(max((fit.coverage - 0.6) / (FOUND - 0.6), 0.0), 1.0)
        return fit.merit + trust**3 * self.query.share * self.pairings[row].share_of_outer(fit)

    def _settle(self, row: int, rough: Fit) -> None:
        pairing = self.pairings[row]
        fit = pairing.settle(rough)
        best = max((each.merit for each in self.fits.values()), default=0.0)
        if fit.coverage > 0.85 or (fit.coverage > 0.6 and fit.merit > best - _CONTENDS):
            self.finished.add(fit := pairing.finish(fit))
        if self.query.allows(pairing.enlargement(fit)):
            _keep_better(self.fits, row, fit)


def _keep_better(fits: dict[int, Fit], row: int, fit: Fit) -> None:
    if row not in fits or fit.merit > fits[row].merit:
        fits[row] = fit


def _leaders(fits: Mapping[int, Fit], count: int) -> list[int]:
    return sorted(fits, key=lambda row: -fits[row].merit)[:count]
