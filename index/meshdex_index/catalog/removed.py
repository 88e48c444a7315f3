"""Keeps for 30 days what would otherwise be lost when a shape is removed or replaced.

A record is of one of three kinds. It is tied to its file by the file's `lineage`.
"""

import json
import secrets
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import bodies, loose_files, shapes
from meshdex_index.catalog.connection import as_iso, now, reads, writes
from meshdex_index.catalog.lookups import in_collection, look_up, select
from meshdex_index.catalog.records import Body, RemovedRecord, ShapeRecord
from meshdex_index.catalog.schema import removed
from meshdex_index.chunking import chunks
from meshdex_index.renames import identity
from meshdex_index.values import RemovedShape

FILE = "file"  # what was typed about a file that a sync removed, in case it returns
BODIES = "bodies"  # what was typed about bodies that a file no longer has
VERSION = "version"  # content that was replaced, which stays in the store

KEEP_SECONDS = 30 * 86_400


def keep_files(writer: sa.Connection, files: Sequence[Sequence[ShapeRecord]]) -> None:
    """Remember each file, which is given with its bodies after it."""
    described = bodies.describe(writer, files)
    keep(writer, FILE, zip((file[0] for file in files), described, strict=True))


def keep(
    writer: sa.Connection,
    kind: str,
    files: Iterable[tuple[ShapeRecord | RemovedRecord, Sequence[Body]]],
) -> None:
    rows = [
        {
            **file.file_columns(),
            "collection": file.collection,
            "key": secrets.token_hex(8),
            "kind": kind,
            "lineage": file.lineage,
            "bodies": json.dumps(its_bodies),
            "since": now(writer),
        }
        for file, its_bodies in files
    ]
    if rows:
        writer.execute(removed.insert(), rows)


def find(
    reader: sa.Connection, collection: int, column: str, values: Iterable[Any], *kinds: str
) -> list[RemovedRecord]:
    """The records of these kinds whose `column` holds one of `values`, the latest first."""
    found = look_up(reader, RemovedRecord, removed, collection, column, values)
    return sorted((each for each in found if each.kind in kinds), key=lambda each: -each.since)


class Returns:
    """The files that a sync removed from some paths, and that may come back there."""

    def __init__(self, reader: sa.Connection, collection: int, sources: Iterable[str]) -> None:
        self._at: dict[str, list[RemovedRecord]] = {}
        for record in find(reader, collection, "source", set(sources) - {""}, FILE):
            self._at.setdefault(record.source, []).append(record)

    def ids(self) -> set[str]:
        return {record.id for records in self._at.values() for record in records}

    def at(self, source: str, chosen_id: str) -> list[RemovedRecord]:
        """Those from this path. A file that comes with a chosen id can only be that shape."""
        return [each for each in self._at.get(source, []) if chosen_id in ("", each.id)]

    def same_file(
        self, source: str, stamp: str, sha256: str, chosen_id: str
    ) -> RemovedRecord | None:
        """The one with this content, and of several the one that the stamp shows to be it."""
        same = [each for each in self.at(source, chosen_id) if each.sha256 == sha256]
        return min(same, key=lambda each: identity(each.stamp) != identity(stamp), default=None)


def update(writer: sa.Connection, record: RemovedRecord, **values: Any) -> None:
    this = in_collection(removed, record.collection), removed.c.key == record.key
    writer.execute(removed.update().where(*this).values(**values))


def set_bodies(writer: sa.Connection, record: RemovedRecord, rest: Sequence[Body]) -> None:
    """Note which bodies' metadata is still kept. With the last of it, the record goes."""
    if bodies.have_metadata(rest):
        update(writer, record, bodies=json.dumps(rest))
    else:
        forget(writer, [record])


def forget(writer: sa.Connection, records: Sequence[RemovedRecord], at_once: bool = False) -> None:
    """Delete records of one collection. `at_once` is as in `loose_files.mark`."""
    for chunk in chunks(records):
        keys = removed.c.key.in_([record.key for record in chunk])
        writer.execute(removed.delete().where(in_collection(removed, chunk[0].collection), keys))
    loose_files.mark(writer, (each.sha256 for each in records if each.kind == VERSION), at_once)


def after_key(
    reader: sa.Connection, collection: int, after: str, limit: int | None, *kinds: str
) -> list[RemovedRecord]:
    later = removed.c.collection == collection, removed.c.key > metadata.storable(after)
    wanted = select(RemovedRecord, removed).where(*later, removed.c.kind.in_(kinds))
    return [RemovedRecord(*row) for row in reader.execute(wanted.order_by("key").limit(limit))]


@reads
def page(reader: sa.Connection, collection: int, after: str, limit: int) -> list[RemovedShape]:
    """Removed files, and the bodies whose metadata found no place, in order of `key`."""
    key = metadata.storable(after).partition("#")[0]
    records = find(reader, collection, "key", [key], BODIES)  # a page may end among its bodies
    records += after_key(reader, collection, key, limit, FILE, BODIES)
    return [shape for record in records for shape in listed(record) if shape.key > after][:limit]


def listed(record: RemovedRecord) -> list[RemovedShape]:
    """The record as users see it: the file, or else each body that has metadata of its own."""
    when = as_iso(record.since)

    def shape(shape_id: str, name: str, values: str, key: str) -> RemovedShape:
        return RemovedShape(
            shape_id, record.source, record.sha256, json.loads(values), when, name, key
        )

    if record.kind != BODIES:
        return [shape(record.id, record.name, record.metadata, record.key)]
    return [
        shape(
            shapes.body_id(record.id, number),
            body.name,
            metadata.merge(record.metadata, body.own),
            f"{record.key}#{number:04}",
        )
        for number, body in enumerate(record.kept_bodies())
        if body.own != metadata.EMPTY
    ]


@writes
def prune(writer: sa.Connection) -> None:
    old = removed.delete().where(removed.c.since < now(writer) - KEEP_SECONDS)
    gone = writer.execute(old.returning(removed.c.kind, removed.c.sha256)).all()
    loose_files.mark(writer, (sha256 for kind, sha256 in gone if kind == VERSION))
