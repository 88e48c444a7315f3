"""API keys. They are random and long, so a plain hash is enough to keep them from being read."""

import json
import re
import secrets
import time
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.admin_values import Key
from meshdex_index.callers import Caller
from meshdex_index.catalog import history
from meshdex_index.catalog.collections import checked_name
from meshdex_index.catalog.connection import Catalog, as_iso, now, reads, writes
from meshdex_index.catalog.schema import keys
from meshdex_index.values import address
from meshdex_shapes.errors import ConflictError, InputError, NotFoundError

_SECONDS = {"m": 60, "h": 3600, "d": 86_400}


@writes
def add(writer: sa.Connection, key: Key) -> Key:
    """Store a new key, and return it with its secret."""
    if not re.fullmatch(r"[\w.@-]{1,100}", key.name):
        raise InputError("a key's name has 1 to 100 letters, digits, dots, dashes, _ and @")
    if _named(writer, key.name):
        raise ConflictError(f"there is a key named {key.name}: remove it, or choose another name")
    secret = f"mdx_{secrets.token_hex(24)}"
    row = {
        "name": key.name,
        "sha256": address(secret.encode()),
        "read_only": key.read_only,
        "collections": json.dumps(sorted(set(map(checked_name, key.collections)))),
        "expires": _moment(key.expires, now(writer)) if key.expires else None,
        "created": now(writer),
    }
    writer.execute(keys.insert(), row)
    history.note(writer, 0, "made key", [key.name])
    return replace(_named(writer, key.name)[0], secret=secret)


def _moment(text: str, start: float) -> float:
    """An ISO date or time, in UTC unless it says otherwise, or a span such as "30d"."""
    try:
        if span := re.fullmatch(r"(\d{1,6})([mhd])", text):
            when = datetime.fromtimestamp(start + int(span[1]) * _SECONDS[span[2]], UTC)
        else:
            when = datetime.fromisoformat(text)
        moment = when.replace(tzinfo=when.tzinfo or UTC).astimezone(UTC).timestamp()
    except ValueError, OverflowError:
        raise InputError(f"{text!r:.100} is no time: write 2030-06-30, 12h or 90d") from None
    if moment <= start:
        raise InputError(f"{text} has passed: the key would never work")
    return moment


@writes
def remove(writer: sa.Connection, name: str) -> None:
    if not writer.execute(keys.delete().where(keys.c.name == metadata.storable(name))).rowcount:
        raise NotFoundError(f"there is no key named {name[:100]!r}")
    history.note(writer, 0, "removed key", [name])


@reads
def every(reader: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Key]:
    return [
        Key(
            row.name,
            row.read_only,
            tuple(json.loads(row.collections)),
            as_iso(row.expires) if row.expires else "",
            as_iso(row.created),
        )
        for row in reader.execute(keys.select().where(*where).order_by(keys.c.name))
    ]


def _named(reader: sa.Connection, name: str) -> list[Key]:
    return every(reader, keys.c.name == name)


def holder(catalog: Catalog, secret: bytes) -> Caller | None:
    """Whose key this is, unless it is unknown or has expired. Every call asks anew."""
    for name, read_only, collections, expires in catalog.on_driver(
        "SELECT name, read_only, collections, expires FROM keys WHERE sha256 = ?", address(secret)
    ):
        if expires is None or time.time() < expires:
            return Caller(name, not read_only, frozenset(json.loads(collections)))
    return None


def exist(catalog: Catalog, limited: bool = False) -> bool:
    """Whether there is any key, expired or not; or with `limited`, any for named collections."""
    only = " WHERE collections != '[]'" if limited else ""
    return bool(catalog.on_driver(f"SELECT 1 FROM keys{only} LIMIT 1"))
