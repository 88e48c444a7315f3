"""Turns finished work items into shapes, unless something newer got there first."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import (
    bodies,
    collections,
    history,
    jobs,
    leases,
    limits,
    loose_files,
    removed,
    rereading,
    shapes,
    succession,
)
from meshdex_index.catalog.connection import writes
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.catalog.leases import Claim
from meshdex_index.catalog.records import ItemRecord, RemovedRecord, ShapeRecord
from meshdex_index.catalog.shapes import IndexedFile
from meshdex_shapes.errors import ConflictError, InputError

# By item key: the version and the bodies that were computed, or the reason why none were, or None
# for a file that turned out to be no model.
Results = Mapping[int, tuple[str, Sequence[Geometry]] | str | None]


@dataclass(frozen=True)
class _Arrival:
    """A file that is about to be stored.

    Attributes:
        before: The version that it replaces, followed by its bodies.
        back: The removed file that it is the return of.
    """

    item: ItemRecord
    file: IndexedFile
    before: Sequence[ShapeRecord]
    back: RemovedRecord | None


@writes
def complete(writer: sa.Connection, claim: Claim, results: Results) -> None:
    """Store a batch's results, which is harmless to do twice."""
    collection = claim.collection.key
    finished = [item for item in leases.still_pending(writer, claim) if item.key in results]
    ids = {item.id for item in finished}
    stored = _group_by(shapes.find(writer, collection, "file", ids), "file")
    waiting = _group_by(jobs.pending_items(writer, collection, "id", ids), "id")
    returns = removed.Returns(writer, collection, (item.source for item in finished))

    arrivals: dict[str, _Arrival] = {}
    outcomes: dict[int, tuple[ItemRecord, str]] = {}
    done, room = set(results), limits.Room(writer, collection, queued_too=False)
    for item in reversed(finished):  # newest first, where one id comes twice
        before = sorted(stored.get(item.id, []), key=lambda row: row.body)
        result = results[item.key]
        # Older items for this id, as an interrupted job leaves them, end with this one.
        overtaken = [row for row in waiting.get(item.id, []) if row.key < item.key]
        overtaken = [] if item.slot is not None else overtaken
        if item.id in arrivals or _is_outdated(item, before):
            outcomes[item.key] = item, "unchanged"
        elif result is None and not before:
            outcomes[item.key] = item, "skipped"
        elif result is None:
            jobs.fail(writer, item, f"{item.name}: has no surface any more")
        elif isinstance(result, str):
            jobs.fail(writer, item, result)
            for row in overtaken:
                if row.sha256 == item.sha256:
                    jobs.fail(writer, row, result)
        elif item.slot is not None and _is_read_alike(before, *result):
            for shape, body in zip(before, result[1], strict=True):
                shapes.refresh(writer, shape, body.descriptors)
            outcomes[item.key] = item, "added"
        elif claim.job.kind == "deep":  # queued before an upgrade: reindex will read it anew
            outcomes[item.key] = item, "unchanged"
        else:
            back = None if before else succession.returning(returns, item, result[1][0])
            if back and succession.adopt_settings(writer, item, back):
                done.remove(item.key)
                continue
            try:
                file = _indexed_file(
                    writer, item, before[0] if before else back, overtaken, *result
                )
                room.take(len(file.bodies) - len(before) if item.slot is None else 0, 0)
            except (ConflictError, InputError) as error:
                jobs.fail(writer, item, str(error))
            else:
                arrivals[item.id] = _Arrival(item, file, before, back)
                outcomes[item.key] = item, _outcome(item, before)
                outcomes.update({row.key: (row, "unchanged") for row in overtaken})

    leases.release(writer, claim, but=done)
    _store(writer, collection, list(arrivals.values())[::-1])
    if claim.job.kind != "deep" and collections.by_key(writer, collection).has_deep:
        refreshed = {item.id for item, _ in outcomes.values() if item.slot is not None}
        indexed = shapes.find(writer, collection, "id", refreshed | arrivals.keys())
        jobs.enqueue_follow_up(writer, claim.job.id, indexed)
    jobs.settle(writer, list(outcomes.values()))
    for action in ("added", "replaced") if claim.job.kind == "add" else ():
        named = [item.id for item, outcome in outcomes.values() if outcome == action]
        history.note(writer, collection, action, sorted(named), claim.job.author)
    unused = (item for item, outcome in outcomes.values() if outcome in ("unchanged", "skipped"))
    loose_files.mark(writer, (item.sha256 for item in unused))


def _store(writer: sa.Connection, collection: int, arrivals: Sequence[_Arrival]) -> None:
    """Put each file in the place of the one before it, and pass on what users typed about that."""
    replacing = [each for each in arrivals if each.before]
    described = bodies.describe(writer, [each.before for each in replacing])
    old_bodies = dict(zip((each.item.id for each in replacing), described, strict=True))
    shapes.delete(writer, collection, [row for each in replacing for row in each.before])
    shapes.insert(writer, collection, [each.file for each in arrivals])
    changed = (each for each in replacing if each.before[0].sha256 != each.item.sha256)
    succession.keep_versions(writer, [(each.before[0], each.item.sha256) for each in changed])
    removed.forget(writer, [each.back for each in arrivals if each.back])
    for each in arrivals:
        warnings = list(each.file.bodies[0].warnings)
        if (predecessor := each.before[0] if each.before else each.back) and predecessor.parts:
            rows = shapes.bodies_of(writer, shapes.by_id(writer, collection, each.item.id))
            old = each.back.kept_bodies() if each.back else old_bodies[each.item.id]
            warnings += succession.inherit(writer, rows, predecessor, old)
        jobs.warn(writer, each.item, warnings)


def _group_by[Record](rows: Sequence[Record], column: str) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for row in rows:
        groups.setdefault(getattr(row, column), []).append(row)
    return groups


def _is_outdated(item: ItemRecord, before: Sequence[ShapeRecord]) -> bool:
    if item.slot is not None:
        return not before or before[0].slot != item.slot
    return bool(before) and before[0].item > item.key


def _is_read_alike(before: Sequence[ShapeRecord], version: str, found: Sequence[Geometry]) -> bool:
    return before[0].version == version and len(before) == len(found)


def _outcome(item: ItemRecord, before: Sequence[ShapeRecord]) -> str:
    if not before or item.slot is not None:
        return "added"
    return "unchanged" if before[0].has_geometry_of(item) else "replaced"


def _indexed_file(
    writer: sa.Connection,
    item: ItemRecord,
    predecessor: ShapeRecord | RemovedRecord | None,
    overtaken: Sequence[ItemRecord],
    version: str,
    geometry: Sequence[Geometry],
) -> IndexedFile:
    """The item's metadata goes over that of the earlier records of the same file."""
    ids = [shapes.body_id(item.id, number) for number in range(len(geometry))]
    if len(ids) > 1 or "#" in item.id:
        for row in shapes.find(writer, item.collection, "id", ids):
            if row.file != item.id:
                raise ConflictError(f"the id {row.id} belongs to another file")
    if isinstance(predecessor, ShapeRecord) and item.slot is not None:
        geometry = rereading.with_slow_descriptors(writer, predecessor, geometry)
        columns = {**predecessor.file_columns(), "item": predecessor.item}
    else:
        patches = (row.metadata for row in (predecessor, *overtaken, item) if row)
        values = reduce(metadata.merge, patches, metadata.EMPTY)
        columns = {**item.file_columns(), "item": item.key, "metadata": values}
    lineage = (predecessor and predecessor.lineage) or secrets.randbits(62) + 1
    return IndexedFile({**columns, "version": version, "lineage": lineage}, geometry)
