"""Reads rows as records, and finds a collection's by the values of one column."""

from collections.abc import Iterable
from dataclasses import fields
from functools import cache
from typing import Any

import sqlalchemy as sa

from meshdex_index.chunking import chunks


def select(record: type, table: sa.Table) -> sa.Select:
    """A SELECT of the columns that a dataclass has fields for, in their order."""
    return sa.select(*(table.c[field.name] for field in fields(record)))


def among(column: sa.Column) -> sa.ColumnElement[bool]:
    """`column IN (...)` for a statement that is built once, and given `values` at each run."""
    return column.in_(sa.bindparam("values", expanding=True))


def in_collection(table: sa.Table, collection: object) -> sa.ColumnElement[bool]:
    """`collection = ?` for a lookup by further columns.

    The subquery hides the value. PostgreSQL takes a collection that its statistics have not yet
    seen to be empty, and would read all of it for each lookup.
    """
    key = sa.cast(collection, sa.BigInteger)
    return table.c.collection == sa.select(key).scalar_subquery()


def look_up[Record](
    reader: sa.Connection,
    record: type[Record],
    table: sa.Table,
    collection: int,
    column: str,
    values: Iterable[Any],
) -> list[Record]:
    statement = _lookup(record, table, column)  # type: ignore[arg-type]
    return [
        record(*row)
        for chunk in chunks(values)
        for row in reader.execute(statement, {"collection": collection, "values": chunk}).all()
    ]


@cache
def _lookup(record: type, table: sa.Table, column: str) -> sa.Select:
    within = in_collection(table, sa.bindparam("collection"))
    if column == "sha256":  # its index spans all collections, and + 0 makes the planner take it
        within = table.c.collection + 0 == sa.bindparam("collection")
    return select(record, table).where(within, among(table.c[column]))
