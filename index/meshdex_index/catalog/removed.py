"""Keeps what users typed about the shapes that a sync removed, in case their files return."""

import json
import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import shapes
from meshdex_index.catalog.connection import now, reads, writes
from meshdex_index.catalog.lookups import in_collection, look_up, select
from meshdex_index.catalog.records import RemovedRecord, ShapeRecord
from meshdex_index.catalog.schema import removed
from meshdex_index.catalog.schema import shapes as shapes_table
from meshdex_index.renames import identity
from meshdex_index.values import FoundFile, RemovedShape

KEEP_SECONDS = 30 * 86_400


def keep(writer: sa.Connection, files: Iterable[Sequence[ShapeRecord]]) -> None:
    """Remember each file, which is given with its bodies after it."""
    rows = [
        {
            **file.file_columns(),
            "collection": file.collection,
            "key": secrets.token_hex(8),
            "bodies": json.dumps(shapes.own_metadata([file, *bodies])),
            "since": now(writer),
        }
        for file, *bodies in files
    ]
    if rows:
        writer.execute(removed.insert(), rows)


def find(
    reader: sa.Connection, collection: int, column: str, values: Iterable[str]
) -> list[RemovedRecord]:
    """The most recently removed first."""
    found = look_up(reader, RemovedRecord, removed, collection, column, values)
    return sorted(found, key=lambda record: -record.since)


class Returns:
    """Which removed shape, if any, a file at one of some paths brings back."""

    def __init__(self, reader: sa.Connection, collection: int, sources: Iterable[str]) -> None:
        self._reader, self._collection = reader, collection
        self._at: dict[str, list[RemovedRecord]] = {}
        for record in find(reader, collection, "source", set(sources) - {""}):
            self._at.setdefault(record.source, []).append(record)

    def ids(self) -> set[str]:
        return {record.id for records in self._at.values() for record in records}

    def match(self, source: str, stamp: str, sha256: str, chosen_id: str) -> RemovedRecord | None:
        """The shape that was removed from this path, if the file there is its return.

        Other content at the path counts as an edit, unless it is known as another part's.
        """
        there = [each for each in self._at.get(source, []) if chosen_id in ("", each.id)]
        same = [each for each in there if each.sha256 == sha256]
        same.sort(key=lambda each: identity(each.stamp) != identity(stamp))
        return next(iter(same or (there if there and not self._is_known(sha256) else [])), None)

    def _is_known(self, sha256: str) -> bool:
        return any(
            self._reader.scalar(
                sa.select(
                    sa.exists().where(
                        table.c.collection + 0 == self._collection, table.c.sha256 == sha256
                    )
                )
            )
            for table in (shapes_table, removed)
        )


def expect_at(
    writer: sa.Connection, record: RemovedRecord, found: FoundFile, shape_id: str
) -> None:
    """Its file has turned up at another path, and is about to be added."""
    writer.execute(
        removed.update()
        .where(*_this(record))
        .values(source=found.source, stamp=found.stamp, id=shape_id)
    )


def forget(writer: sa.Connection, record: RemovedRecord) -> None:
    writer.execute(removed.delete().where(*_this(record)))


def _this(record: RemovedRecord) -> tuple[sa.ColumnElement[bool], ...]:
    return in_collection(removed, record.collection), removed.c.key == record.key


@reads
def page(
    reader: sa.Connection, collection: int, after: str, limit: int
) -> list[tuple[str, RemovedShape]]:
    """Each with its key, after which the next page starts."""
    later = removed.c.collection == collection, removed.c.key > metadata.storable(after)
    wanted = select(RemovedRecord, removed).where(*later).order_by(removed.c.key).limit(limit)
    return [(row.key, _as_removed_shape(RemovedRecord(*row))) for row in reader.execute(wanted)]


def _as_removed_shape(record: RemovedRecord) -> RemovedShape:
    when = datetime.fromtimestamp(record.since, UTC).isoformat(timespec="seconds")
    return RemovedShape(record.id, record.source, record.sha256, json.loads(record.metadata), when)


@writes
def prune(writer: sa.Connection) -> None:
    writer.execute(removed.delete().where(removed.c.since < now(writer) - KEEP_SECONDS))
