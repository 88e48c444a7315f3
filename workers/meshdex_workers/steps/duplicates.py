"""Groups a collection's copies: candidates from the index, verified by aligning them.

Each group has a leader, and every member is verified against the leader. So no chain of small
differences can join unlike shapes.
"""

import logging
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from meshdex_index.catalog import shapes
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.chunking import chunks
from meshdex_index.database import Database
from meshdex_index.search.methods import BEST
from meshdex_index.search.whole_shape import SIGNATURE
from meshdex_index.values import DuplicateGroup
from meshdex_shapes.comparison.result import (
    IDENTICAL_FILE,
    MIRRORED,
    NEAR_VARIANT,
    RESCALED,
    SAME_SHAPE,
)
from meshdex_shapes.errors import InputError, MeshError
from meshdex_shapes.signature import matching
from meshdex_workers import cancellation, sandbox
from meshdex_workers.sandbox import comparing
from meshdex_workers.sandbox.model_inputs import StoredModel

log = logging.getLogger("meshdex.duplicates")

OPTIONAL_VERDICTS = (RESCALED, MIRRORED, NEAR_VARIANT)

_FIRST_REACH = 32  # neighbours looked at; more for as long as the farthest might be a copy
_MAX_REACH = 2048
_MISSES = 4  # a leader is done after this many candidates in a row are not copies
_MAX_TWINS = 128  # that are tried whatever the misses
_AT_ONCE = 32
# How far two meshings of one surface can differ, as logarithms of ratios.
_SIZE_SLACK, _AREA_SLACK = 0.02, 0.05
_ROUNDING = 1e-5  # and two exports of one meshing


@dataclass(frozen=True)
class _Content:
    """One distinct file or body, and the shapes that have it."""

    ids: list[str]
    slot: int
    model: StoredModel
    size: float
    area: float

    @property
    def relative_area(self) -> float:
        """The logarithm of its area at unit size, which no motion, scale or reflection changes."""
        return math.log(self.area / self.size**2)


_Members = list[tuple[_Content, str]]  # each with its verdict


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

    def groups(self) -> Iterator[DuplicateGroup]:
        with ThreadPoolExecutor(self._database.settings.workers) as threads:
            for leaders in chunks(list(self._free.values()), _AT_ONCE):
                begun = self._begin(leaders, threads)
                for leader in leaders:
                    if self._free.pop(leader.slot, None):
                        members = [
                            m for m in begun[leader.slot]() if self._free.pop(m[0].slot, None)
                        ]
                        if members or len(leader.ids) > 1:
                            yield _group(leader, members)

    def _begin(
        self, leaders: list[_Content], threads: ThreadPoolExecutor
    ) -> dict[int, Callable[[], _Members]]:
        """By slot, what gives each leader's members. The work starts at once, on all cores,
        except for those that will probably join an earlier leader."""
        begun: dict[int, Callable[[], _Members]] = {}
        spoken_for: set[int] = set()
        for leader in leaders:
            if leader.slot in spoken_for or leader.slot not in self._free:
                begun[leader.slot] = partial(self._members, leader)
            elif found := self._candidates(leader):
                spoken_for.update(each.slot for each in found)
                task = threads.submit(copy_context().run, self._verified, leader, found)
                begun[leader.slot] = task.result
            else:
                begun[leader.slot] = list
        return begun

    def _members(self, leader: _Content) -> _Members:
        return self._verified(leader, self._candidates(leader))

    def _candidates(self, leader: _Content) -> list[_Content]:
        """The free shapes that might be copies of it, the most similar first."""
        cancellation.current().check()
        near = [
            other
            for other in map(self._free.get, self._neighbours(leader.slot))
            if other and self._measures_allow(leader, other)
        ]
        if not near:
            return []
        similarity = self._similarity(leader.slot, np.array([each.slot for each in near]))
        ranked = sorted(zip(-similarity, (each.ids[0] for each in near), near, strict=True))
        return [each for score, _, each in ranked if -score >= matching.VARIANT_SIMILARITY]

    def _neighbours(self, slot: int, reach: int = _FIRST_REACH) -> list[int]:
        assert BEST.index
        for _, near in self._replica.neighbours(BEST.index, [slot], reach):
            if (
                reach <= len(near) < _MAX_REACH
                and self._similarity(slot, near[-1:])[0] >= matching.COPY_SIMILARITY
            ):
                return self._neighbours(slot, 4 * reach)
            return list(near.tolist())
        return []  # removed meanwhile, or waiting for reindex

    def _similarity(self, slot: int, others: NDArray[np.int64]) -> np.ndarray:
        signatures, _ = self._replica.records(SIGNATURE, np.r_[slot, others])
        return matching.match(signatures[0], signatures[1:]).similarity

    def _measures_allow(self, leader: _Content, other: _Content) -> bool:
        growth = math.log(other.size / leader.size)
        if NEAR_VARIANT in self._wanted:
            return RESCALED in self._wanted or abs(growth) < 10 * _SIZE_SLACK
        alike = abs(other.relative_area - leader.relative_area) < _AREA_SLACK
        return alike and (RESCALED in self._wanted or abs(growth) < _SIZE_SLACK)

    def _verified(self, leader: _Content, found: list[_Content]) -> _Members:
        """Similarity cannot tell a copy from a mirror image or a close variant, of which there may
        be many. So twins, the candidates with the leader's very measures, are never misses."""
        twins: list[_Content] = []
        others: list[_Content] = []
        for each in found:
            is_twin = abs(each.relative_area - leader.relative_area) < _ROUNDING
            (twins if is_twin and len(twins) < _MAX_TWINS else others).append(each)
        return self._aligned(leader, twins, len(twins)) + self._aligned(leader, others, _MISSES)

    def _aligned(self, leader: _Content, found: list[_Content], patience: int) -> _Members:
        members: _Members = []
        for run in chunks(found, _AT_ONCE):
            arguments = (leader.model, [each.model for each in run], self._wanted, patience)
            try:
                verdicts = sandbox.run(leader.model.name, comparing.verify_copies, *arguments)
            except MeshError as error:  # its stored file is gone, or it takes too long to align
                log.warning("copies of %s may be missed: %s", leader.ids[0], error)
                break
            members += [(c, verdict) for c, verdict in zip(run, verdicts, strict=False) if verdict]
            if len(verdicts) < len(run):
                break
        return members


def _distinct_contents(database: Database, collection: int) -> list[_Content]:
    """In order of id, so that every server picks the same leaders."""
    contents: dict[tuple[str, str, int], _Content] = {}
    for row in sorted(shapes.every(database.catalog, collection), key=lambda row: row.id):
        key = (row.sha256, row.given_units, row.body)
        if key not in contents:
            model = StoredModel.of(database.store, row)
            contents[key] = _Content([], row.slot, model, row.size, row.area)
        contents[key].ids.append(row.id)
    return list(contents.values())


def _group(leader: _Content, members: _Members) -> DuplicateGroup:
    others = [(shape_id, IDENTICAL_FILE) for shape_id in leader.ids[1:]]
    others += sorted((shape_id, verdict) for each, verdict in members for shape_id in each.ids)
    ids, verdicts = zip((leader.ids[0], ""), *others, strict=True)
    return DuplicateGroup(list(ids), list(verdicts))
