"""How much a collection may hold. A limit goes by its name, so dropping it lifts none."""

from collections.abc import Mapping

import sqlalchemy as sa

from meshdex_index.admin_values import Usage
from meshdex_index.catalog import history, shapes
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.catalog.connection import reads, writes
from meshdex_index.catalog.schema import collections, items, limits, removed
from meshdex_index.catalog.schema import shapes as shape_rows
from meshdex_shapes.errors import ConflictError, InputError

_OF_COLLECTION = (
    sa.select(limits.c.shapes, limits.c.bytes)
    .join(collections, collections.c.name == limits.c.name)
    .where(collections.c.key == sa.bindparam("key"))
)
# The rows that stand for a stored file of their own.
_FILES = (
    (shape_rows, shape_rows.c.body == 0),
    (items, items.c.slot.is_(None) & (items.c.sha256 != "")),
    (removed, removed.c.kind == "version"),
)


class Room:
    """What is left under a collection's limits, during one transaction."""

    def __init__(self, reader: sa.Connection, collection: int, queued_too: bool) -> None:
        """With `queued_too`, each file that waits counts as a shape."""
        is_limited = reader.execute(_OF_COLLECTION, {"key": collection}).first()
        self._usage = usage(reader, collection) if is_limited else Usage(0, 0)
        self._shapes, self._bytes = self._usage.shapes, self._usage.bytes
        if is_limited and queued_too:
            self._shapes += _count_new_files(reader, collection)

    def take(self, more_shapes: int, more_bytes: int) -> None:
        """Raises ConflictError, and takes nothing, if that would pass a limit."""
        most_shapes, most_bytes = self._usage.max_shapes, self._usage.max_bytes
        if more_shapes > 0 and 0 < most_shapes < self._shapes + more_shapes:
            raise ConflictError(f"this collection is at its limit of {most_shapes:,} shapes")
        if more_bytes > 0 and 0 < most_bytes < self._bytes + more_bytes:
            raise ConflictError(
                f"this collection would pass its limit of {most_bytes:,} bytes: remove shapes, "
                "or purge all earlier versions and failed files"
            )
        self._shapes += more_shapes
        self._bytes += more_bytes


def _count_new_files(reader: sa.Connection, collection: int) -> int:
    stored = sa.exists().where(shape_rows.c.collection == collection, shape_rows.c.id == items.c.id)
    waiting = items.c.collection == collection, items.c.state == "pending", items.c.sha256 != ""
    return reader.execute(sa.select(sa.func.count()).where(*waiting, ~stored)).scalar_one()


@reads
def usage(reader: sa.Connection, collection: int) -> Usage:
    sizes = (
        sa.select(sa.func.sum(table.c.bytes)).where(table.c.collection == collection, is_file)
        for table, is_file in _FILES
    )
    size = sum(int(reader.scalar(each) or 0) for each in sizes)
    most = reader.execute(_OF_COLLECTION, {"key": collection}).first() or (0, 0)
    return Usage(shapes.count(reader, collection), size, *most)


@writes
def set_limits(
    writer: sa.Connection, collection: CollectionRecord, most_shapes: int, most_bytes: int
) -> None:
    if min(most_shapes, most_bytes) < 0:
        raise InputError("a limit cannot be negative: 0 lifts it")
    writer.execute(limits.delete().where(limits.c.name == collection.name))
    if most_shapes or most_bytes:
        row = {"name": collection.name, "shapes": most_shapes, "bytes": most_bytes}
        writer.execute(limits.insert(), row)
    told = f"{most_shapes} shapes", f"{most_bytes} bytes"
    history.note(writer, collection.key, "set limits", told)


@reads
def unmeasured(reader: sa.Connection, collection: int) -> list[str]:
    """The SHA-256 of each file that was stored by a release that did not note its size."""
    wanted = sa.select(shape_rows.c.sha256).filter_by(collection=collection, bytes=0)
    return list(reader.scalars(wanted.distinct()))


@writes
def note_sizes(writer: sa.Connection, sizes: Mapping[str, int]) -> None:
    for sha256, size in sizes.items():
        writer.execute(shape_rows.update().filter_by(sha256=sha256).values(bytes=size))
