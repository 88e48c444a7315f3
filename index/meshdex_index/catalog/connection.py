"""Opens a SQLite or PostgreSQL catalog and runs its transactions."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate

import sqlalchemy as sa

from meshdex_index.catalog import drivers, schema
from meshdex_shapes.errors import (
    ConflictError,
    InputError,
    UnavailableError,
)

_WRITE_LOCK = 0x6D657368
_MOST_HELD = 4


def now(writer: sa.Connection) -> float:
    """When this write transaction began, by a clock that all of the catalog's clients share."""
    return float(writer.info["now"])


def as_iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


class Catalog:
    """Reads see each acknowledged write. Writers take turns, so log order is commit order."""

    def __init__(self, url: sa.URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._closed = False
        self._turn = threading.Lock()
        self._engine = (
            drivers.sqlite_engine(url) if self.is_sqlite else drivers.postgres_engine(url)
        )
        self._held: list[sa.PoolProxiedConnection] = []  # idle, and kept out of the pool
        _CATALOGS.add(self)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A connection on which each statement is its own transaction."""
        if self._closed:
            raise UnavailableError("the database has been closed")
        try:
            with self._engine.connect() as connection:
                yield connection
        except OverflowError as error:
            raise InputError(drivers.TOO_LARGE) from error
        except sa.exc.DBAPIError as error:
            if explained := drivers.explain(error, self._engine.url):
                raise explained from error
            raise

    def on_driver(self, sql: str, *values: int | str) -> Sequence[Any]:
        """The rows of a query, which takes a value for each `?`.

        It is for the queries of every search, which SQLAlchemy and its pool slow by over a tenth.
        """
        sql = sql if self.is_sqlite else sql.replace("?", "%s")
        if not self._closed:
            with suppress(self._engine.dialect.loaded_dbapi.Error):
                return self._on_held_connection(sql, values)
        with self.read() as reader:  # which replaces a lost connection, or says what is wrong
            return reader.exec_driver_sql(sql, values).all()

    def _on_held_connection(self, sql: str, values: tuple[int | str, ...]) -> Any:
        connection: Any
        try:
            connection = self._held.pop()
        except IndexError:
            connection = self._engine.raw_connection()
        try:
            rows = connection.driver_connection.execute(sql, values).fetchall()
        except BaseException:
            connection.invalidate()
            raise
        if len(self._held) < _MOST_HELD:
            self._held.append(connection)
        else:
            connection.close()
        if self._closed:  # meanwhile
            self.drop_idle_connections()
        return rows

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that holds the catalog's one write lock."""
        # At a stricter level, PostgreSQL would show the catalog as it was before the wait.
        begin = "BEGIN IMMEDIATE", "BEGIN ISOLATION LEVEL READ COMMITTED"
        with self._turn, self._transaction(*begin) as connection:
            if self.is_sqlite:
                connection.info["now"] = time.time()
            else:
                # A client that freezes while it holds the lock is cut off.
                connection.info["now"] = connection.exec_driver_sql(
                    "SELECT extract(epoch FROM clock_timestamp()), "
                    "set_config('idle_in_transaction_session_timeout', '60s', true) "
                    f"FROM pg_advisory_xact_lock({_WRITE_LOCK})"
                ).scalar_one()
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """A transaction that sees the catalog at one moment, while writers go on."""
        with self._transaction("BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def long_snapshot(self) -> Iterator[sa.Connection]:
        """A `snapshot` that outlasts PostgreSQL's limits on time, as pg_dump's does."""
        with self.snapshot() as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql(
                    "SELECT set_config(name, '0', true) FROM pg_settings WHERE name IN "
                    "('idle_in_transaction_session_timeout', 'transaction_timeout', "
                    "'statement_timeout')"
                )
            yield connection

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgres: str) -> Iterator[sa.Connection]:
        with self.read() as connection:
            connection.exec_driver_sql(on_sqlite if self.is_sqlite else on_postgres)
            try:
                yield connection
                connection.commit()
            finally:
                connection.rollback()

    def revision(self) -> str | None:
        """The stored format's revision, or None for an empty database."""
        with self.read() as connection:
            return _revision(connection)

    def migrate(self) -> None:
        """Create or upgrade the tables. A newer release's catalog is refused, untouched."""
        if self.revision() == schema.REVISION:
            return
        # Alembic takes longer to import than a search takes to run.
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config()
        folder = Path(__file__).with_name("migrations")
        config.set_main_option("script_location", str(folder).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        with self.write() as writer:
            config.attributes["connection"] = writer
            found = _revision(writer)
            if found is None:
                schema.tables.create_all(writer, checkfirst=False)
                command.stamp(config, "head")
            elif found in known:
                command.upgrade(config, "head")
            else:
                raise ConflictError(
                    f"this database has format {found}, from a newer meshdex than this one "
                    f"(format {schema.REVISION}): upgrade meshdex to open it"
                )

    def close(self) -> None:
        self._closed = True
        self.drop_idle_connections()

    def drop_idle_connections(self) -> None:
        with suppress(IndexError):
            while True:
                self._held.pop().invalidate()  # its pool may be one that was replaced
        self._engine.dispose()


def reads[**Arguments, Result](
    function: Callable[Concatenate[sa.Connection, Arguments], Result],
) -> Callable[Concatenate[Catalog | sa.Connection, Arguments], Result]:
    """Decorate a function whose first argument is a connection, so it takes a catalog too."""
    return _with_connection(function, Catalog.read)


def writes[**Arguments, Result](
    function: Callable[Concatenate[sa.Connection, Arguments], Result],
) -> Callable[Concatenate[Catalog | sa.Connection, Arguments], Result]:
    """Like `reads`. Given the catalog, the function is one transaction."""
    return _with_connection(function, Catalog.write)


def _with_connection(function: Callable[..., Any], connect: Callable[[Catalog], Any]) -> Any:
    @wraps(function)
    def call(source: Catalog | sa.Connection, *arguments: Any, **named: Any) -> Any:
        with connect(source) if isinstance(source, Catalog) else nullcontext(source) as connection:
            return function(connection, *arguments, **named)

    return call


_CATALOGS: weakref.WeakSet[Catalog] = weakref.WeakSet()


def _before_fork() -> None:
    """A child would share idle connections. With SQLite it would also count the parent's file locks
    as its own, even on a new connection, and lose what it writes once the parent has closed."""
    for catalog in list(_CATALOGS):
        catalog.drop_idle_connections()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
