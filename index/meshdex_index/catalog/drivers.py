"""How SQLite and PostgreSQL are connected to, and what their errors mean to a user."""

import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from meshdex_shapes.errors import (
    ConflictError,
    InputError,
    MeshdexError,
    UnavailableError,
    needs_extra,
)

WAIT_SECONDS = 120  # for a lock of SQLite's
_FULL_BELOW_BYTES = 1 << 20
TOO_LARGE = "a number is too large for the catalog"
# For libpq, unless the URL says otherwise.
_POSTGRES_OPTIONS = {
    "client_encoding": "utf8",  # or a SQL_ASCII database gives bytes for text
    "connect_timeout": "10",
    # The system's own probes take two hours to notice a host that has vanished.
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}


def sqlite_engine(url: sa.URL) -> sa.Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
        raise UnavailableError(
            f"meshdex needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}"
        )
    engine = sa.create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        max_overflow=-1,
        pool_use_lifo=True,
        connect_args={"timeout": WAIT_SECONDS},
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # or macOS leaves a commit in the disk's cache
        connection.execute("PRAGMA cache_size = -16384")
        connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")
        (pages,) = connection.execute("PRAGMA page_count").fetchone()
        if not pages:  # later, it would take a lock
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        _use_write_ahead_log(connection)

    return engine


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # The switch does not wait for locks, and processes may create one database together.
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def postgres_engine(url: sa.URL) -> sa.Engine:
    try:
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={**_POSTGRES_OPTIONS, **url.query}),
            isolation_level="AUTOCOMMIT",
            max_overflow=-1,
            pool_use_lifo=True,
            pool_pre_ping=True,
        )
    except ImportError as error:
        raise InputError(needs_extra("PostgreSQL", "postgres")) from error

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        """A pooler such as PgBouncer makes up the process id that it gives a client. It may run
        each transaction on another connection, which lacks our prepared statements."""
        (pid,) = connection.execute("SELECT pg_backend_pid()").fetchone()
        if pid != connection.info.backend_pid:
            connection.prepare_threshold = None

    return engine


def explain(error: sa.exc.DBAPIError, url: sa.URL) -> MeshdexError | None:
    """What to tell the user, or None if the fault lies in our own SQL."""
    return _disk_error(error, url) or _user_error(error)


def _disk_error(error: sa.exc.DBAPIError, url: sa.URL) -> MeshdexError | None:
    """Where the disk is full, SQLite mostly says "disk I/O error" or "unable to open"."""
    name = getattr(error.orig, "sqlite_errorname", "")
    if not name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
        return None
    folder = Path(url.database or "").parent
    with suppress(OSError):
        if name == "SQLITE_FULL" or shutil.disk_usage(folder).free < _FULL_BELOW_BYTES:
            return UnavailableError(f"the disk that holds {folder} is full")
    if name in ("SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"):
        return UnavailableError(
            f"cannot write in {folder}: a quota is full, or the disk is failing"
        )
    return None


def _user_error(error: sa.exc.DBAPIError) -> MeshdexError | None:
    cause, state = str(error.orig).partition("\n")[0], getattr(error.orig, "sqlstate", None)
    if state == "22003":  # numeric_value_out_of_range
        return InputError(TOO_LARGE)
    if state == "42P07":  # duplicate_table
        return ConflictError(f"{cause}: give meshdex a database of its own")
    is_refused = isinstance(error, sa.exc.IntegrityError | sa.exc.ProgrammingError)
    if not is_refused or state == "42501":  # insufficient_privilege
        return UnavailableError(f"the catalog is unavailable: {cause}")
    return None if error.statement else InputError(f"the database's URL is not valid: {cause}")
