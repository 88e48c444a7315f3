"""Gives the room of deleted rows back to the file system."""

import logging
import sqlite3
from typing import Any

from meshdex_index.catalog import schema
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.drivers import WAIT_SECONDS
from meshdex_shapes.errors import UnavailableError

_PAGES_AT_ONCE = 10_000  # other writers get their turn in between
_INCREMENTAL = 2


def release(catalog: Catalog) -> None:
    """The rows are gone either way, so a failure here is only logged."""
    try:
        with catalog.read() as connection:
            if catalog.is_sqlite:
                _shrink(connection.connection.driver_connection)
            else:
                connection.exec_driver_sql(f"VACUUM {', '.join(schema.tables.tables)}")
    except (UnavailableError, sqlite3.Error) as error:
        logging.getLogger("meshdex.database").warning("no space was given back: %s", error)


def _shrink(sqlite: Any) -> None:
    if sqlite.execute("PRAGMA auto_vacuum").fetchone() != (_INCREMENTAL,):  # made by release 0.1.0
        sqlite.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
    (free,) = sqlite.execute("PRAGMA freelist_count").fetchone()
    for _ in range(0, free, _PAGES_AT_ONCE):
        sqlite.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
    try:  # This waits for readers, such as a backup, and holds up writers while it does.
        sqlite.executescript("PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        sqlite.executescript(f"PRAGMA busy_timeout = {1000 * WAIT_SECONDS}")
