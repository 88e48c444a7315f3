"""Copies a live database. A backup is itself a database folder, so restoring is the same copy."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import sqlalchemy as sa
import zstandard
from filelock import FileLock

from meshdex_index.catalog import changes, loose_files, schema
from meshdex_index.chunking import chunks
from meshdex_index.database import Database, open_database
from meshdex_index.settings import CATALOG_FILE, Settings
from meshdex_index.values import address
from meshdex_shapes.durable import once_closed
from meshdex_shapes.errors import ConflictError, NotFoundError, UnavailableError

_HOLD_SECONDS = 900
_LOCK_FILE = "meshdex-backup.lock"
# A copy has its own identity, store and log.
_NOT_COPIED = (schema.properties, schema.changes, schema.loose_files)

Progress = Callable[[int, int], None]  # how many are copied, and of how many: files, then rows


@dataclass(frozen=True)
class Copied:
    """`lost` names the stored files that were missing or damaged in the source."""

    shapes: int
    files: int
    lost: list[str]


def backup(source: Settings, folder: Path, progress: Progress | None = None) -> Copied:
    """Write a consistent copy of `source` to `folder`, which appears only once it is complete."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ConflictError(f"{folder} exists: name a new or empty folder")
    with closing(open_database(source, create=False)) as database, _partial(folder) as partial:
        with closing(open_database(Settings(db=str(partial)))) as target:
            copied = _copy(database, target, progress)
        if folder.exists():
            folder.rmdir()
        once_closed(partial.rename, folder)
    return copied


@contextmanager
def _partial(folder: Path) -> Iterator[Path]:
    """A place beside `folder` to write in. Those that killed backups left there are removed."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    for lock in list(folder.parent.glob(f"*.partial/{_LOCK_FILE}")):
        with suppress(OSError):
            with FileLock(lock, timeout=0):  # a living backup holds its lock
                shutil.rmtree(lock.parent, ignore_errors=True)
            shutil.rmtree(lock.parent, ignore_errors=True)  # on Windows, the open lock stayed
    scratch = Path(tempfile.mkdtemp(".partial", f"{folder.name}.", folder.parent))
    try:
        with FileLock(scratch / _LOCK_FILE):
            (scratch / "copy").mkdir(0o700)
            yield scratch / "copy"
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def restore(folder: Path, target: Settings, progress: Progress | None = None) -> Copied:
    """Fill a new or empty database from a backup: all of it, or nothing."""
    with _open_backup(folder) as source, closing(open_database(target)) as database:
        return _copy(source, database, progress)


@contextmanager
def _open_backup(folder: Path) -> Iterator[Database]:
    """Opens a copy of the catalog, since a backup may be read-only and yet need migrating."""
    if not (folder / CATALOG_FILE).exists():
        raise NotFoundError(f"there is no backup at {folder}")
    with tempfile.TemporaryDirectory() as scratch:
        for file in folder.glob(f"{CATALOG_FILE}*"):
            shutil.copyfile(file, Path(scratch, file.name))
        with closing(open_database(Settings(db=scratch))) as source:
            is_inside = Path(source.store.location).parent == Path(scratch).resolve()
            inside = replace(source.store, location=str(folder.resolve() / "files"))
            yield replace(source, store=inside) if is_inside else source


def _copy(source: Database, target: Database, progress: Progress | None) -> Copied:
    with target.catalog.read() as reader:
        _require_empty(reader)
    source.store.check()
    target.store.check()
    renewed = _hold_files(source)
    with source.catalog.long_snapshot() as reader:
        hashes = sorted(set(reader.scalars(sa.union(*loose_files.USERS))) - {""})
        lost: list[str] = []
        for number, chunk in enumerate(chunks(hashes, 64)):
            if time.monotonic() - renewed > _HOLD_SECONDS / 4:
                renewed = _hold_files(source)
            lost += _copy_files(source, target, chunk)
            if progress:
                progress(64 * number + len(chunk), len(hashes))
        with target.catalog.write() as writer:
            _require_empty(writer)
            tables = [table for table in schema.tables.tables.values() if table not in _NOT_COPIED]
            total = sum(_count(reader, table) for table in tables)
            runs = (run for table in tables for run in _copy_rows(reader, writer, table))
            for done in accumulate(runs):
                if progress:
                    progress(done, total)
            _continue_numbering(writer)
            _log_everything(writer)
            shapes = _count(writer, schema.shapes)
    return Copied(shapes, len(hashes) - len(lost), lost)


def _count(reader: sa.Connection, table: sa.Table) -> int:
    return reader.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()


def _require_empty(reader: sa.Connection) -> None:
    if any(
        reader.execute(table.select().limit(1)).first() for table in (schema.shapes, schema.jobs)
    ):
        raise ConflictError("the database is in use: restore into a new or empty one")


def _hold_files(source: Database) -> float:
    # A read-only source takes no hold. A file deleted from it meanwhile is reported as lost.
    with suppress(UnavailableError):
        loose_files.hold(source.catalog, _HOLD_SECONDS)
    return time.monotonic()


def _copy_files(source: Database, target: Database, keys: list[str]) -> Iterable[str]:
    def copy(key: str) -> bool:
        try:
            packed = source.store.get_packed(key)
            sound = address(zstandard.decompress(packed)) == key
        except FileNotFoundError, zstandard.ZstdError:
            return False
        if sound:
            target.store.put_packed(key, packed)
        return sound

    with ThreadPoolExecutor(4) as threads:
        lost = [key for key, done in zip(keys, threads.map(copy, keys), strict=True) if not done]
    target.store.flush(keys)
    return lost


def _copy_rows(reader: sa.Connection, writer: sa.Connection, table: sa.Table) -> Iterator[int]:
    """Yields the number of rows in each run that it has copied."""
    writer.execute(table.delete())
    key = sa.tuple_(*table.primary_key)
    page = table.select().order_by(*table.primary_key).limit(2000)
    following = page
    while rows := [row._asdict() for row in reader.execute(following)]:
        writer.execute(table.insert(), rows)
        yield len(rows)
        following = page.where(key > sa.tuple_(*(rows[-1][c.name] for c in table.primary_key)))


def _log_everything(writer: sa.Connection) -> None:
    """Enter every shape and fit in the change log, for servers that are already running."""
    for key in writer.scalars(sa.select(schema.collections.c.key)).all():
        changes.log(writer, key, [changes.EVERYTHING])


def _continue_numbering(writer: sa.Connection) -> None:
    """Make new keys follow the copied ones, and those of items that `shapes.item` remembers."""
    for table in (
        schema.collections,
        schema.fits,
        schema.items,
        schema.evaluations,
        schema.history,
    ):
        (key,) = table.primary_key
        columns = [key, schema.shapes.c.item] if table is schema.items else [key]
        last = max(writer.scalar(sa.select(sa.func.max(column))) or 1 for column in columns)
        if writer.dialect.name == "sqlite":
            writer.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
            writer.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last))
        else:
            sequence = sa.func.pg_get_serial_sequence(table.name, key.name)
            writer.execute(sa.select(sa.func.setval(sequence, last)))
