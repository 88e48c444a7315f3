"""Groups a collection's copies: candidates from the index, verified by aligning them.

Each group has a leader, and every member is verified against the leader. So no chain of small
differences can join unlike shapes.
"""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog import shapes
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.database import Database
from meshdex_index.methods import METHODS
from meshdex_index.ranking import SIGNATURE
from meshdex_index.values import DuplicateGroup
from meshdex_shapes import matching
from meshdex_shapes.comparison.result import (
    IDENTICAL_FILE,
    MIRRORED,
    NEAR_VARIANT,
    RESCALED,
    SAME_SHAPE,
)
from meshdex_shapes.errors import InputError, MeshError
from meshdex_workers import cancellation, sandbox, viewing
from meshdex_workers.models import StoredModel

OPTIONAL_VERDICTS = (RESCALED, MIRRORED, NEAR_VARIANT)

_BEST = METHODS["best"]
_FIRST_REACH = 32  # neighbours looked at; more for as long as the farthest might be a copy
_MAX_REACH = 2048
_MISSES = 4  # a leader is done after this many candidates in a row are not copies
_LEADERS_AT_ONCE = 32
# How far two meshings of one surface can differ, as logarithms of ratios.
_SIZE_SLACK, _AREA_SLACK = 0.02, 0.05


@dataclass(frozen=True)
class _Content:
    """One distinct file or body, and the shapes that have it."""

    ids: list[str]
    slot: int
    model: StoredModel
    size: float
    area: float


def find_duplicates(
    database: Database, collection: CollectionRecord, include: Collection[str]
) -> list[DuplicateGroup]:
    if unknown := set(include) - set(OPTIONAL_VERDICTS):
        raise InputError(f"cannot include {min(unknown)!r}: only {', '.join(OPTIONAL_VERDICTS)}")
    return list(_Grouping(database, collection.key, (SAME_SHAPE, *include)).groups())


class _Grouping:
    def __init__(self, database: Database, collection: int, wanted: Sequence[str]) -> None:
        self._database = database
        self._replica = database.replica(collection)
        self._wanted = wanted
        self._free = {each.slot: each for each in _distinct_contents(database, collection)}
        with self._replica.current(_BEST):
            self._selection = self._replica.selection(_BEST, {}, None)

    def groups(self) -> Iterator[DuplicateGroup]:
        waiting = list(self._free.values())
        with ThreadPoolExecutor(self._database.settings.workers) as threads:
            for start in range(0, len(waiting), _LEADERS_AT_ONCE):
                leaders = [
                    c for c in waiting[start : start + _LEADERS_AT_ONCE] if c.slot in self._free
                ]
                tasks = {}
                spoken_for: set[int] = set()
                for leader in leaders:
                    # Copies are often neighbours by id: those are likely never to lead.
                    if leader.slot not in spoken_for and (found := self._candidates(leader)):
                        spoken_for.update(each.slot for each in found)
                        tasks[leader.slot] = threads.submit(
                            copy_context().run, self._verified, leader, found
                        )
                for leader in leaders:
                    if self._free.pop(leader.slot, None) is None:
                        continue
                    if leader.slot in tasks:
                        members = tasks[leader.slot].result()
                    else:
                        again = self._candidates(leader) if leader.slot in spoken_for else []
                        members = self._verified(leader, again)
                    members = [pair for pair in members if self._free.pop(pair[0].slot, None)]
                    if members or len(leader.ids) > 1:
                        yield _group(leader, members)

    def _candidates(self, leader: _Content) -> list[_Content]:
        """The free shapes that might be copies of it, the most similar first."""
        cancellation.current().check()
        replica, own = self._replica, np.array([leader.slot])
        with replica.lock.reading():
            vectors, found = replica.records(_BEST.descriptor, own)
            signature = replica.records(SIGNATURE, own)[0][0]
            reach = _FIRST_REACH
            while found[0]:
                slots, _ = replica.indexes[_BEST].nearest(vectors[0], reach, self._selection, False)
                if reach >= min(_MAX_REACH, self._selection.count) or not len(slots):
                    break
                if self._similarity(signature, slots[-1:])[0] < matching.SAME_SHAPE:
                    break
                reach *= 4
            near = [self._free.get(slot) for slot in slots.tolist()] if found[0] else []
            near = [c for c in near if c and c is not leader and self._measures_allow(leader, c)]
            if not near:
                return []
            similarity = self._similarity(signature, np.array([each.slot for each in near]))
        ranked = sorted(zip(-similarity, (each.ids[0] for each in near), near, strict=True))
        return [each for score, _, each in ranked if -score >= matching.NEAR_VARIANT]

    def _similarity(self, signature: np.ndarray, slots: NDArray[np.int64]) -> np.ndarray:
        return matching.match(signature, self._replica.records(SIGNATURE, slots)[0]).similarity

    def _measures_allow(self, leader: _Content, other: _Content) -> bool:
        growth = np.log(other.size / leader.size)
        if NEAR_VARIANT in self._wanted:
            return RESCALED in self._wanted or abs(growth) < 10 * _SIZE_SLACK
        alike = abs(np.log(other.area / leader.area) - 2 * growth) < _AREA_SLACK
        return alike and (RESCALED in self._wanted or abs(growth) < _SIZE_SLACK)

    def _verified(self, leader: _Content, found: list[_Content]) -> list[tuple[_Content, str]]:
        members: list[tuple[_Content, str]] = []
        for start in range(0, len(found), _LEADERS_AT_ONCE):
            run = found[start : start + _LEADERS_AT_ONCE]
            arguments = (leader.model, [each.model for each in run], self._wanted, _MISSES)
            try:
                verdicts = sandbox.run(leader.model.name, viewing.verify_copies, *arguments)
            except MeshError:  # its stored file is gone, or it is too hard to align in time
                break
            members += [pair for pair in zip(run, verdicts, strict=False) if pair[1]]
            if len(verdicts) < len(run):
                break
        return members


def _distinct_contents(database: Database, collection: int) -> list[_Content]:
    """In order of id, so that every server picks the same leaders."""
    contents: dict[tuple[str, str, int], _Content] = {}
    columns = ("id", "name", "content", "given_units", "body", "size", "area")
    with database.catalog.snapshot() as reader:
        rows = [row for run in shapes.scan(reader, collection, *columns) for row in run]
    for row in sorted(rows, key=lambda row: row.id):
        key = (row.content, row.given_units, row.body)
        if key not in contents:
            model = StoredModel.of(database.store, row)
            contents[key] = _Content([], row.slot, model, row.size, row.area)
        contents[key].ids.append(row.id)
    return list(contents.values())


def _group(leader: _Content, members: Sequence[tuple[_Content, str]]) -> DuplicateGroup:
    others = [(shape_id, IDENTICAL_FILE) for shape_id in leader.ids[1:]]
    others += sorted((shape_id, verdict) for each, verdict in members for shape_id in each.ids)
    ids, verdicts = zip((leader.ids[0], ""), *others, strict=True)
    return DuplicateGroup(list(ids), list(verdicts))
