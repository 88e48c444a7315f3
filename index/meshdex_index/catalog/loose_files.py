"""Deletes stored files that nothing has used for a while.

A file is marked when it loses a user, and just before it is written. The delay between mark and
deletion is what keeps removal from racing an add.
"""

from collections.abc import Iterable

import sqlalchemy as sa

from meshdex_index.catalog.connection import Catalog, now, reads, writes
from meshdex_index.catalog.schema import items, jobs, loose_files, properties, removed, shapes
from meshdex_index.chunking import chunks
from meshdex_index.store import FileStore

_HOLD = "keep files until"

# Together these select the SHA-256 of every file that the store must have.
USERS = (
    sa.select(shapes.c.sha256),
    sa.select(items.c.sha256),
    sa.select(removed.c.sha256).where(removed.c.kind == "version"),
)


def is_quiet(reader: sa.Connection, delay: float, but: int = 0) -> bool:
    """Whether no add has been under way for `delay` seconds, outside the collection `but`."""
    receiving = jobs.c.state == "receiving", jobs.c.touched > now(reader) - delay
    return not reader.scalar(sa.select(jobs.c.id).where(*receiving, jobs.c.collection != but))


@writes
def mark(writer: sa.Connection, hashes: Iterable[str], at_once: bool = False) -> None:
    """Note that these files may have lost their last user.

    With `at_once` the delay is waived, which is safe only while `is_quiet`.
    """
    for chunk in chunks(set(hashes) - {""}):
        unmark(writer, chunk)
        rows = [{"sha256": sha256, "since": 0 if at_once else now(writer)} for sha256 in chunk]
        writer.execute(loose_files.insert(), rows)


def unmark(writer: sa.Connection, hashes: Iterable[str]) -> None:
    for chunk in chunks(hashes):
        writer.execute(loose_files.delete().where(loose_files.c.sha256.in_(chunk)))


@writes
def hold(writer: sa.Connection, seconds: float) -> None:
    """Keep every file for a while, so that a backup can copy those of its snapshot."""
    writer.execute(properties.delete().where(properties.c.name == _HOLD))
    writer.execute(properties.insert(), {"name": _HOLD, "value": str(now(writer) + seconds)})


@reads
def in_use(reader: sa.Connection, hashes: list[str]) -> set[str]:
    users = (each.where(each.selected_columns.sha256.in_(hashes)) for each in USERS)
    return set(reader.scalars(sa.union(*users)))


def collect(catalog: Catalog, store: FileStore, delay: float) -> int:
    """Delete files marked over `delay` seconds ago, under the lock that an add must take too.

    Returns how many there were.
    """
    deleted = 0
    with catalog.read() as reader:
        if reader.scalar(sa.select(loose_files.c.sha256).limit(1)) is None:
            return deleted
    while True:
        with catalog.write() as writer:
            held = writer.scalar(sa.select(properties.c.value).where(properties.c.name == _HOLD))
            due = sa.select(loose_files.c.sha256).where(loose_files.c.since <= now(writer) - delay)
            hashes = list(writer.scalars(due.limit(100)))
            if not hashes or float(held or 0) > now(writer):
                return deleted
            store.check()
            for sha256 in set(hashes) - in_use(writer, hashes):
                store.delete(sha256)
                deleted += 1
            unmark(writer, hashes)
