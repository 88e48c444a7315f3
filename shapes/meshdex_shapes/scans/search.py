"""The search itself: rounds of trials, which the subjects share by their prominence."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial.query import VIEW, Hypothesis, PartialQuery
from meshdex_shapes.partial.search import MOST_HITS, StoredShapes
from meshdex_shapes.partial.shortlist import Trial, plan_trials
from meshdex_shapes.scans.placing import NOWHERE, Suspect
from meshdex_shapes.scans.scan import Scan
from meshdex_shapes.scans.subjects import Subject, are_alike, find_subjects
from meshdex_shapes.scans.tuning import TUNING


class Library(NamedTuple):
    """The shapes among which a search looks.

    Attributes:
        shortlist: gives the keys of the shapes that are worth scoring for a query, and the shapes.
        size: how many shapes the collection has, before any filter.
        size_within: the fraction by which a placement may enlarge or shrink the scan.
        check_wanted: raises once nobody waits for the answer.
    """

    shortlist: Callable[[PartialQuery], tuple[NDArray[np.int64], StoredShapes]]
    size: int
    size_within: float = np.inf
    check_wanted: Callable[[], None] = lambda: None

    @property
    def chance(self) -> float:
        """The score that is needed to be found. Among more shapes, a wrong one fits better."""
        return TUNING.crowding * math.log(max(self.size, TUNING.fewest) / TUNING.usual_size)


class Finding(NamedTuple):
    """A stored shape, placed in a scan.

    Attributes:
        transform: (4, 4) from the cloud's own coordinates to the shape's.
        score: see `judging.log_odds`.
        plain: whether it fits, but what fits is too flat to tell it from other shapes.
    """

    key: int
    transform: Floats
    coverage: float
    score: float
    found: bool
    plain: bool


def search_box(scan: Scan, library: Library, count: int) -> list[Finding]:
    """The `count` shapes that are likeliest to be the one thing that a scan is about."""
    inquiries = [_Inquiry(scan, each, library) for each in find_subjects(scan)]
    total = sum(each.subject.prominence for each in inquiries)
    for spent in _rounds(TUNING.trials):
        for each in inquiries:
            each.advance(round(spent * each.subject.prominence / total))
        _retry(inquiries, TUNING.retried)
        if not _is_sure(inquiries, library, spent):
            max(inquiries, key=lambda each: each.subject.prominence).retry_favourite()
        if _is_sure(inquiries, library, spent):
            break
    count = min(count, MOST_HITS)
    leaders = _fill_up(inquiries, count)
    least = max([library.chance, *(each.best.score - TUNING.rivalry for each in leaders)])
    return [_finding(each, least) for each in leaders[:count]]


def search_scene(scan: Scan, library: Library) -> list[Finding]:
    """The likeliest shape for each thing in a scan. One that stands there twice comes twice.

    Each round sets aside the cells of what is surely found, which parts it from what it touches.
    """
    inquiries: list[_Inquiry] = []
    cells, is_taken = scan.cells, np.zeros(len(scan.cells.weights), np.bool_)
    for spent in _rounds(TUNING.scene_trials):
        for subject in find_subjects(scan, is_taken):
            members = subject.members
            if is_taken[members].mean() > TUNING.overlap:
                continue
            known = (each for each in inquiries if are_alike(cells, each.subject.members, members))
            if not (inquiry := next(known, None)):
                inquiries.append(inquiry := _Inquiry(scan, subject, library))
            inquiry.advance(round(spent * subject.prominence**TUNING.scene_favour))
            _retry([inquiry], 1)
            for leader in _leaders([inquiry])[:1]:
                if leader.best.score > library.chance + TUNING.scene_sure:
                    is_taken |= leader.covered_cells()
    leaders = _leaders(inquiries)
    hopeful = [each for each in leaders if each.best.score > library.chance - TUNING.hopeless]
    return [_finding(each, library.chance) for each in _apart(scan, hopeful or leaders[:1])]


class _View(PartialQuery):
    """A thing that stands on a table before a camera is one view, and needs no other hypothesis."""

    @cached_property
    def hypotheses(self) -> dict[Hypothesis, float]:
        return {VIEW: 1}


class _Inquiry:
    """The search for one subject."""

    def __init__(self, scan: Scan, subject: Subject, library: Library) -> None:
        self.subject, self.suspects = subject, dict[int, Suspect]()
        self._scan, self._library, self._spent = scan, library, 0
        kind = _View if len(subject.floors) and scan.images else PartialQuery
        self._query = kind(subject.surfels, size_within=library.size_within)

    def advance(self, trials: int) -> None:
        """Go on to that many trials in all, and refine the best guesses. A few are put off."""
        if (count := trials - self._spent) < TUNING.least_trials:
            return
        self._library.check_wanted()
        keys, shapes, planned = self._plan
        self._spent, batch = trials, list(islice(planned, count))
        loaded = dict(shapes.load(sorted({trial.row for trial in batch} - self.suspects.keys())))
        for trial in batch:
            if shape := loaded.pop(trial.row, None):
                asked = self._scan, self.subject, self._query
                self.suspects[trial.row] = Suspect(*asked, shape, int(keys[trial.row]))
            if trial.row in self.suspects:
                self.suspects[trial.row].try_out(trial)
        for each in _waiting([self])[: math.ceil(TUNING.refined * math.sqrt(count))]:
            each.refine()

    def retry_favourite(self) -> None:
        """A quick vote may miss the pose, so the shortlist's favourites get a thorough one."""
        for each in islice((each for each in self.suspects.values() if not each.retries), 1):
            each.retry()

    @cached_property
    def _plan(self) -> tuple[NDArray[np.int64], StoredShapes, Iterator[Trial]]:
        keys, shapes = self._library.shortlist(self._query)
        trials = plan_trials(self._query, shapes.pairs, shapes.sizes, 2 * TUNING.trials)
        return keys, shapes, _real_first(trials) if isinstance(self._query, _View) else trials


def _real_first(trials: Iterable[Trial]) -> Iterator[Trial]:
    """A camera that sees a table knows real sizes, so other scales wait."""
    turns = (
        (turn * (1 if trial.is_real else TUNING.free_delay), trial)
        for turn, trial in enumerate(trials, 1)
        if trial.scale < TUNING.largest_view
    )
    return (trial for _, trial in sorted(turns))


def _rounds(budget: int) -> Iterator[int]:
    """The trials that are spent by the end of each round."""
    spent = 0
    while spent < budget:
        spent = min(spent + min(spent or TUNING.first_round, TUNING.longest_round), budget)
        yield spent


def _is_sure(inquiries: Iterable[_Inquiry], library: Library, spent: int) -> bool:
    """The more trials have brought nothing better, the lower a score may end the search."""
    sure = max(library.chance, 0) + TUNING.sure
    sure -= TUNING.patience * math.log(spent / TUNING.first_round)
    return any(each.best.score > sure for each in _suspects(inquiries))


def _suspects(inquiries: Iterable[_Inquiry]) -> Iterator[Suspect]:
    return (each for inquiry in inquiries for each in inquiry.suspects.values())


def _waiting(inquiries: Iterable[_Inquiry]) -> list[Suspect]:
    """The suspects that have a rough guess, the best first."""
    waiting = (each for each in _suspects(inquiries) if each.rough is not NOWHERE)
    return sorted(waiting, key=lambda each: -each.rough.score)


def _leaders(inquiries: Iterable[_Inquiry]) -> list[Suspect]:
    """The suspects that have a refined guess, the best first."""
    placed = (each for each in _suspects(inquiries) if each.best is not NOWHERE)
    return sorted(placed, key=lambda each: -each.best.score)


def _retry(inquiries: Iterable[_Inquiry], count: int) -> None:
    leaders = _leaders(inquiries)
    leaders.sort(key=lambda each: TUNING.retry_cost * each.retries - each.best.score)
    for each in leaders[:count]:
        each.retry()


def _fill_up(inquiries: list[_Inquiry], count: int) -> list[Suspect]:
    """Each shape's best suspect, the best first. More are refined until there are `count`."""
    keys = {each.key for each in _leaders(inquiries)}
    if len(keys) < count:
        max(inquiries, key=lambda each: each.subject.prominence).advance(2 * count)
    for each in _waiting(inquiries):
        if len(keys) < count and each.key not in keys:
            each.refine()
            keys.add(each.key)
    best: dict[int, Suspect] = {}
    for each in _leaders(inquiries):
        best.setdefault(each.key, each)
    return list(best.values())


def _apart(scan: Scan, leaders: list[Suspect]) -> Iterator[Suspect]:
    """Those that explain cells which no better one does."""
    is_taken = np.zeros(len(scan.cells.weights), np.bool_)
    for each in leaders:
        covered = each.covered_cells()
        if (covered & is_taken).sum() <= TUNING.overlap * covered.sum():
            is_taken |= covered
            yield each


def _finding(suspect: Suspect, least_score: float) -> Finding:
    _, _, score, coverage, is_flat = suspect.best
    found = score > least_score
    plain = is_flat and coverage > TUNING.plain_coverage and not found
    return Finding(suspect.key, suspect.transform(), coverage, score, found, plain)
