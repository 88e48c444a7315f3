"""Turns finished work items into shapes, unless something newer got there first."""

import json
from collections.abc import Mapping, Sequence
from functools import reduce

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import (
    collections,
    descriptors,
    jobs,
    leases,
    loose_files,
    removed,
    shapes,
)
from meshdex_index.catalog.connection import writes
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.catalog.leases import Claim
from meshdex_index.catalog.lookups import Record
from meshdex_index.catalog.records import FileRecord, ItemRecord, ShapeRecord
from meshdex_index.catalog.shapes import IndexedFile
from meshdex_shapes.errors import ConflictError, InputError

# By item key: the version and the bodies that were computed, or the reason why none were.
Results = Mapping[int, tuple[str, Sequence[Geometry]] | str]


@writes
def complete(writer: sa.Connection, claim: Claim, results: Results) -> None:
    """Store a batch's results, which is harmless to do twice."""
    collection = claim.collection.key
    finished = [item for item in leases.still_pending(writer, claim) if item.key in results]
    leases.release(writer, claim, but=results)
    ids = {item.id for item in finished}
    stored = _group_by(shapes.find(writer, collection, "file", ids), "file")
    waiting = _group_by(jobs.pending_items(writer, collection, "id", ids), "id")
    returns = removed.Returns(writer, collection, (item.source for item in finished))

    files: dict[str, IndexedFile] = {}
    of_bodies: dict[str, dict[str, str]] = {}
    outcomes: dict[int, tuple[ItemRecord, str]] = {}
    for item in reversed(finished):  # newest first, where one id comes twice
        before = sorted(stored.get(item.id, []), key=lambda row: row.body)
        result = results[item.key]
        # Older items for this id, as an interrupted job leaves them, end with this one.
        overtaken = [row for row in waiting.get(item.id, []) if row.key < item.key]
        overtaken = [] if item.slot is not None else overtaken
        if item.id in files or _is_outdated(item, before):
            outcomes[item.key] = item, "unchanged"
        elif isinstance(result, str):
            jobs.fail(writer, item, result)
            for row in overtaken:
                if row.sha256 == item.sha256:
                    jobs.fail(writer, row, result)
        elif item.slot is not None and _is_read_alike(before, *result):
            for shape, body in zip(before, result[1], strict=True):
                descriptors.refresh(writer, collection, shape.slot, body.descriptors)
            outcomes[item.key] = item, "added"
        elif claim.job.kind == "deep":  # queued before an upgrade: reindex will read it anew
            outcomes[item.key] = item, "unchanged"
        else:
            chosen_id = item.id if item.explicit_id else ""
            back = (
                None if before else returns.match(item.source, item.stamp, item.sha256, chosen_id)
            )
            try:
                earlier = [*before[:1], *([back] if back else []), *overtaken]
                files[item.id] = _indexed_file(writer, item, earlier, before, *result)
            except (ConflictError, InputError) as error:
                jobs.fail(writer, item, str(error))
            else:
                if back:
                    of_bodies[item.id] = json.loads(back.bodies)
                    removed.forget(writer, back)
                elif before:
                    of_bodies[item.id] = shapes.own_metadata(before)
                outcomes[item.key] = item, _outcome(item, before)
                jobs.warn(writer, item, result[1][0].warnings)
                outcomes.update({row.key: (row, "unchanged") for row in overtaken})

    replaced = [row for shape_id in files for row in stored.get(shape_id, [])]
    shapes.delete(writer, collection, replaced)
    shapes.insert(writer, collection, list(files.values())[::-1])
    for file, own in of_bodies.items():
        shapes.restore_own_metadata(writer, collection, file, own)
    if claim.job.kind != "deep" and collections.by_key(writer, collection).has_deep:
        refreshed = {item.id for item, _ in outcomes.values() if item.slot is not None}
        indexed = shapes.find(writer, collection, "id", refreshed | files.keys())
        jobs.enqueue_follow_up(writer, claim.job.id, indexed)
    jobs.settle(writer, list(outcomes.values()))
    unused = (item.sha256 for item, outcome in outcomes.values() if outcome == "unchanged")
    loose_files.mark(writer, unused)


def _group_by(rows: Sequence[Record], column: str) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for row in rows:
        groups.setdefault(getattr(row, column), []).append(row)
    return groups


def _is_outdated(item: ItemRecord, before: Sequence[ShapeRecord]) -> bool:
    if item.slot is not None:
        return not before or before[0].slot != item.slot
    return bool(before) and before[0].item > item.key


def _is_read_alike(before: Sequence[ShapeRecord], version: str, bodies: Sequence[Geometry]) -> bool:
    return before[0].version == version and len(before) == len(bodies)


def _outcome(item: ItemRecord, before: Sequence[ShapeRecord]) -> str:
    if not before or item.slot is not None:
        return "added"
    return "unchanged" if before[0].has_geometry_of(item) else "replaced"


def _indexed_file(
    writer: sa.Connection,
    item: ItemRecord,
    earlier: Sequence[FileRecord],
    before: Sequence[ShapeRecord],
    version: str,
    bodies: Sequence[Geometry],
) -> IndexedFile:
    """The item's metadata goes over that of the `earlier` records of the same file."""
    ids = [shapes.body_id(item.id, number) for number in range(len(bodies))]
    if len(ids) > 1 or "#" in item.id:
        for row in shapes.find(writer, item.collection, "id", ids):
            if row.file != item.id:
                raise ConflictError(f"the id {row.id} belongs to another file")
    if item.slot is not None:
        kept = {**before[0].file_columns(), "item": before[0].item}
        return IndexedFile({**kept, "version": version}, bodies)
    columns = item.file_columns()
    patches = (row.metadata for row in (*earlier, item))
    columns["metadata"] = reduce(metadata.merge, patches, metadata.EMPTY)
    return IndexedFile({**columns, "item": item.key, "version": version}, bodies)
