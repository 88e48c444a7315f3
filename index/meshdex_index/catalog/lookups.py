"""Finds a collection's rows by the values of one column."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import sqlalchemy as sa

from meshdex_index.chunking import chunks


def among(column: sa.Column) -> sa.ColumnElement[bool]:
    """For a statement that is built once, and given its `values` each time."""
    return column.in_(sa.bindparam("values", expanding=True))


def in_collection(table: sa.Table, collection: object) -> sa.ColumnElement[bool]:
    """`collection = ?` for a lookup by further columns.

    The subquery hides the value. PostgreSQL takes a collection that its statistics have not yet
    seen to be empty, and would read all of it for each lookup.
    """
    key = sa.cast(collection, sa.BigInteger)
    return table.c.collection == sa.select(key).scalar_subquery()


def look_up(
    reader: sa.Connection, table: sa.Table, collection: int, column: str, values: Iterable[Any]
) -> list[sa.Row]:
    found: list[sa.Row] = []
    for chunk in chunks(values):
        found += reader.execute(_lookup(table, column), {"collection": collection, "values": chunk})
    return found


@cache
def _lookup(table: sa.Table, column: str) -> sa.Select:
    return table.select().where(
        in_collection(table, sa.bindparam("collection")), among(table.c[column])
    )
