"""Gets the verdicts that grouping asks for, from child processes on all cores."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from meshdex_index.chunking import chunks
from meshdex_shapes.comparison.result import IDENTICAL_FILE, SAME_SHAPE
from meshdex_shapes.errors import MeshError
from meshdex_workers import cores, sandbox
from meshdex_workers.sandbox.copies import copy_verdicts
from meshdex_workers.steps.copies.candidates import Candidate
from meshdex_workers.steps.copies.contents import Content, identity, refuse_unless_removed

_RUN, _RUN_TRIANGLES = 32, 200_000  # what one call to a child process compares

Members = list[tuple[Content, str]]  # each with its verdict
Question = tuple[Content, Sequence[Candidate]]  # a leader, and what to compare with it


class Verdicts:
    """Compares each pair once, and remembers its verdict, or "" if that is not `wanted`."""

    def __init__(self, wanted: Collection[str], tolerance: float = 0.0) -> None:
        self.wanted, self.tolerance = wanted, tolerance
        self._known: dict[tuple[Content, Candidate], str] = {}

    def members(self, leader: Content, candidates: Sequence[Candidate]) -> Members:
        """The candidates that have a wanted verdict."""
        self.work_out([(leader, candidates)])
        return [(each[0], verdict) for each in candidates if (verdict := self._known[leader, each])]

    def work_out(self, questions: Iterable[Question]) -> None:
        """Answer many questions at once, so that `members` has them at hand."""
        runs = [run for question in questions for run in self._runs(*question)]
        for (leader, run), verdicts in zip(runs, cores.map_steps(self._compare, runs), strict=True):
            for (other, factor), verdict in zip(run, verdicts, strict=True):
                self._known[leader, (other, factor)] = verdict
                if verdict == SAME_SHAPE:
                    self._known[other, (leader, factor)] = verdict

    def _runs(self, leader: Content, candidates: Sequence[Candidate]) -> Iterator[Question]:
        """The candidates that are still open, as many at a time as one call should compare."""
        for other, factor in candidates:
            if identity(other.row) == identity(leader.row):
                self._known[leader, (other, factor)] = IDENTICAL_FILE
        left = [each for each in candidates if (leader, each) not in self._known]
        most = max((other.row.triangles for other, _ in left), default=1)
        return ((leader, run) for run in chunks(left, min(_RUN, 1 + _RUN_TRIANGLES // most)))

    def _compare(self, question: Question) -> list[str]:
        leader, run = question
        asked = leader.gauged, [(other.gauged, factor) for other, factor in run], self.wanted
        try:
            verdicts = sandbox.run(leader.model.name, copy_verdicts, *asked, self.tolerance)
        except MeshError as error:
            refuse_unless_removed(leader.replica, leader.row, error)
            return [""] * len(run)
        for (other, _), verdict in zip(run, verdicts, strict=True):
            if isinstance(verdict, MeshError):
                refuse_unless_removed(other.replica, other.row, verdict)
        return [verdict if isinstance(verdict, str) else "" for verdict in verdicts]
