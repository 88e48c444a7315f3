"""Groups copies by aligning each candidate with its group's leader.

So no chain of small differences can join unlike shapes.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from operator import call

from meshdex_index.chunking import chunks
from meshdex_shapes.comparison.bounds import could_coincide, mismatch
from meshdex_shapes.comparison.result import IDENTICAL_FILE, NEAR_VARIANT, RESCALED, SAME_SHAPE
from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_workers import cores, sandbox
from meshdex_workers.sandbox.copies import copy_verdicts
from meshdex_workers.steps.copies.candidates import Candidate, Pool
from meshdex_workers.steps.copies.contents import Content, identity, refuse_unless_removed

_LEADERS_AT_ONCE = 64
_RUN, _RUN_TRIANGLES = 32, 200_000  # what one call to a child process compares
_PATIENCE = 4  # the search for near variants ends after a run of this many that are none
_SAME_MESH = 0.05  # a mismatch that only rounding makes
_FINER = 0.8  # of the leader's sag
_COSTLY = 20_000  # triangles

Members = list[tuple[Content, str]]  # each with its verdict


@dataclass(frozen=True)
class _Begun:
    """A leader's candidates and the work on them. Each that `waits` has the part it stands for."""

    candidates: list[Content]
    tasks: list[Callable[[], Members]]  # each remembers its result
    waits: dict[Content, Content]


class Grouping:
    """Gives each leader in turn its copies among `others`, or else among the later leaders.

    A leader takes its members for itself only in the second case.
    """

    def __init__(
        self,
        leaders: Sequence[Content],
        others: Sequence[Content] | None,
        wanted: Collection[str],
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        self._leaders, self._is_within, self._wanted = leaders, others is None, wanted
        self._others = leaders if others is None else others
        self._report, self._settled = progress, 0
        self._best_fits: dict[Content, Content | None] = {}
        self._is_proven: dict[Content, bool] = {}  # to be the same shape as its best fit

    def groups(self) -> Iterator[tuple[Content, Members]]:
        if not self._leaders or not self._others:
            return
        for each in (self._leaders[0], self._others[0]):
            each.replica.follow()
        self._pool = Pool(self._others, self._wanted)
        for leaders in chunks(self._leaders, _LEADERS_AT_ONCE):
            begun = self._begin_all(leaders)
            for leader in filter(self._is_free, leaders):
                begun |= {} if leader in begun else self._begin_all([leader])
                yield leader, self._finish(leader, begun[leader])

    def _is_free(self, content: Content) -> bool:
        return not self._is_within or content in self._pool

    def _begin_all(self, leaders: Sequence[Content]) -> dict[Content, _Begun]:
        """Do the work on all cores, except for those that will probably join an earlier one."""
        begun, spoken_for = {}, set[Content]()
        for leader in filter(self._is_free, leaders):
            if leader not in spoken_for:
                begun[leader] = self._begin(leader)
                spoken_for.update(begun[leader].candidates)
        cores.map_steps(call, [task for each in begun.values() for task in each.tasks])
        return begun

    def _begin(self, leader: Content) -> _Begun:
        cores.give_way()
        copies, waits = self._pool.copies(leader), {}
        if copies and not {RESCALED, NEAR_VARIANT} & {*self._wanted}:
            copies = self._without_other_parts(leader, copies)
            waits = self._stand_ins(copies)
        runs = _runs([each for each in copies if each[0] not in waits])
        tasks = [partial(self._verify, leader, run, self._wanted) for run in runs]
        known = {content for content, _ in copies}
        variants = self._pool.variants(leader) if NEAR_VARIANT in self._wanted else []
        if variants := [each for each in variants if each not in known]:
            tasks.append(partial(self._verify_variants, leader, variants))
        return _Begun([*known, *variants], [cache(task) for task in tasks], waits)

    def _stand_ins(self, copies: list[Candidate]) -> dict[Content, Content]:
        """The large candidates that fit a smaller one best, and so may share its verdict."""
        plain = [content for content, factor in copies if factor == 1]
        large = (each for each in plain if each.row.triangles > _COSTLY and len(plain) > 1)
        fits = {each: best for each in large if (best := self._best_fit(each)) and best in plain}
        waits = {
            each: best for each, best in fits.items() if best.row.triangles < each.row.triangles
        }
        return {each: best for each, best in waits.items() if best not in waits}

    def _without_other_parts(self, leader: Content, copies: list[Candidate]) -> list[Candidate]:
        """Less the pairs of which one is proven a copy of a part that the other cannot be.

        Another resolution leaves much room, so a remeshed bolt is a candidate for many lengths.
        Grouping it with a second one would mix two parts, and those pairs would take most time.
        """
        costs = mismatch(leader.gauges, [content.gauges for content, _ in copies])
        return [
            (other, factor)
            for (other, factor), cost in zip(copies, costs.tolist(), strict=True)
            if factor != 1
            or cost < _SAME_MESH
            or not (self._is_another_part(leader, other) or self._is_another_part(other, leader))
        ]

    def _is_another_part(self, content: Content, other: Content) -> bool:
        best = self._best_fit(content)
        if best is None or best is other or could_coincide(best.gauges, other.gauges)[0]:
            return False
        return self._is_copy_of(best, content)

    def _best_fit(self, content: Content) -> Content | None:
        if content not in self._best_fits:
            self._best_fits[content] = self._pool.best_fit(content)
        return self._best_fits[content]

    def _is_copy_of(self, best: Content, content: Content) -> bool:
        if content not in self._is_proven:
            self._is_proven[content] = bool(self._verify(best, [(content, 1.0)], [SAME_SHAPE]))
        return self._is_proven[content]

    def _finish(self, leader: Content, begun: _Begun) -> Members:
        found = [member for task in begun.tasks for member in task()]
        members = [member for member in found if member[0] in self._pool]
        joined = {content for content, _ in found}
        left = [
            (content, 1.0)
            for content, best in begun.waits.items()
            if content in self._pool and (best in joined or not self._is_copy_of(best, content))
        ]
        members += self._verify_all(leader, left, self._wanted)
        if self._is_within:
            members = self._without_mixed(leader, members)
            for content in (leader, *(content for content, _ in members)):
                self._pool.take(content)
            self._settled += len(members)
        self._settled += 1
        self._report(self._settled / len(self._leaders))
        return members

    def _without_mixed(self, leader: Content, members: Members) -> Members:
        """A coarse leader can pass for two fine parts that differ: the finest has the last word."""
        same = [content for content, verdict in members if verdict == SAME_SHAPE]
        finer = [each for each in same if _sag(each) < _FINER * _sag(leader)]
        if len(finer) < 2:
            return members
        finest = min(finer, key=_sag)
        others = [(each, 1.0) for each in finer if each is not finest]
        agreeing = {content for content, _ in self._verify_all(finest, others, [SAME_SHAPE])}
        unlike = set(finer) - agreeing - {finest}
        return [member for member in members if member[0] not in unlike]

    def _verify_variants(self, leader: Content, variants: list[Content]) -> Members:
        members: Members = []
        for run in chunks(variants, _PATIENCE):
            found = self._verify(leader, [(each, 1.0) for each in run], self._wanted)
            if not found:
                break
            members += found
        return members

    def _verify_all(
        self, leader: Content, candidates: list[Candidate], wanted: Collection[str]
    ) -> Members:
        found = cores.map_steps(partial(self._verify, leader, wanted=wanted), _runs(candidates))
        return [member for run in found for member in run]

    def _verify(self, leader: Content, run: list[Candidate], wanted: Collection[str]) -> Members:
        known = {each: self._known_verdict(leader, each, factor) for each, factor in run}
        members = [(content, verdict) for content, verdict in known.items() if verdict]
        if not (run := [each for each in run if not known[each[0]]]):
            return members
        others = [(content.gauged, factor) for content, factor in run]
        try:
            verdicts = sandbox.run(leader.model.name, copy_verdicts, leader.gauged, others, wanted)
        except MeshError as error:
            refuse_unless_removed(leader.replica, leader.row, error)
            return members
        for (content, _), verdict in zip(run, verdicts, strict=True):
            if isinstance(verdict, MeshError):
                refuse_unless_removed(content.replica, content.row, verdict)
            elif verdict:
                members.append((content, verdict))
        return members

    def _known_verdict(self, leader: Content, other: Content, factor: float) -> str:
        if identity(other.row) == identity(leader.row):
            return IDENTICAL_FILE
        is_proven = any(
            self._is_proven.get(content) and self._best_fits[content] is best
            for content, best in ((other, leader), (leader, other))
        )
        return SAME_SHAPE if is_proven and factor == 1 else ""


def _sag(content: Content) -> float:
    return Gauges(*content.gauges).mean_sag


def _runs(candidates: list[Candidate]) -> Iterator[list[Candidate]]:
    most = max((content.row.triangles for content, _ in candidates), default=1)
    return map(list, chunks(candidates, min(_RUN, 1 + _RUN_TRIANGLES // most)))
