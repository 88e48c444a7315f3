"""The record of writes. Each entry is made in the transaction that it tells of."""

import json
from collections.abc import Iterable

import sqlalchemy as sa

from meshdex_index import callers, metadata
from meshdex_index.admin_values import Write
from meshdex_index.catalog.connection import as_iso, now, reads, writes
from meshdex_index.catalog.schema import collections, history
from meshdex_index.chunking import chunks

KEEP_SECONDS = 90 * 86_400

_NAME = sa.select(collections.c.name).where(collections.c.key == sa.bindparam("key"))
_ENTER = history.insert().values(collection_name=sa.func.coalesce(_NAME.scalar_subquery(), ""))


def note(
    writer: sa.Connection, collection: int, action: str, ids: Iterable[str], who: str = ""
) -> None:
    """Record that the caller, or else `who`, did this to `ids`. With no ids, nothing happened."""
    entry = {"key": collection, "time": now(writer), "who": who or callers.current().name}
    for chunk in chunks(ids, 1000):
        writer.execute(_ENTER, {**entry, "action": action, "ids": json.dumps(chunk)})


@reads
def page(
    reader: sa.Connection, collection: str, who: str, shape_id: str, before: int, limit: int
) -> list[Write]:
    """The latest entries below the number `before`. An empty argument stands for any."""
    wanted = history.select().order_by(history.c.number.desc()).limit(limit)
    for column, value in ((history.c.collection_name, collection), (history.c.who, who)):
        if value:
            wanted = wanted.where(column == metadata.storable(value))
    if shape_id:
        quoted = json.dumps(metadata.normal_id(shape_id))
        position = sa.func.instr if reader.dialect.name == "sqlite" else sa.func.strpos
        wanted = wanted.where(position(history.c.ids, quoted) > 0)  # LIKE may ignore case
    if before:
        wanted = wanted.where(history.c.number < before)
    return [
        Write(number, as_iso(time), who, action, name, tuple(json.loads(ids)))
        for number, time, who, action, name, ids in reader.execute(wanted)
    ]


@writes
def prune(writer: sa.Connection) -> None:
    writer.execute(history.delete().where(history.c.time < now(writer) - KEEP_SECONDS))
