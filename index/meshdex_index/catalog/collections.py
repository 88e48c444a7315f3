"""Named collections, and the settings that stay with each."""

import json
import re
from dataclasses import dataclass

import sqlalchemy as sa

from meshdex_index import callers
from meshdex_index.catalog import history, loose_files, schema
from meshdex_index.catalog.connection import Catalog, reads, writes
from meshdex_index.catalog.lookups import select
from meshdex_index.catalog.schema import collections
from meshdex_index.values import AddOptions
from meshdex_shapes.deep import digest_of, is_retired
from meshdex_shapes.errors import ConflictError, InputError, NotFoundError

DEFAULT = callers.DEFAULT_COLLECTION


@dataclass(frozen=True)
class CollectionRecord:
    key: int
    name: str
    renderer: str
    deep_model: str
    reindexed_to: str
    next_slot: int  # how many shapes were ever stored
    added: int
    failed: int

    @property
    def has_deep(self) -> bool:
        """Whether its network can be run."""
        return bool(self.deep_model) and not is_retired(self.deep_model)


_RECORDS = select(CollectionRecord, collections)
_BY_KEY = _RECORDS.where(collections.c.key == sa.bindparam("key"))
_BY_NAME = _RECORDS.where(collections.c.name == sa.bindparam("name"))


@reads
def every(reader: sa.Connection) -> list[CollectionRecord]:
    return [CollectionRecord(*row) for row in reader.execute(_RECORDS.order_by("name"))]


@reads
def reachable_names(reader: sa.Connection) -> list[str]:
    """Of the collections that the caller's key reaches."""
    names = reader.scalars(sa.select(collections.c.name).order_by(collections.c.name))
    return list(filter(callers.current().reaches, names))


@reads
def by_key(reader: sa.Connection, key: int) -> CollectionRecord:
    row = reader.execute(_BY_KEY, {"key": key}).first()
    if row is None:
        raise NotFoundError("the collection has been dropped")
    return CollectionRecord(*row)


@reads
def by_name(reader: sa.Connection, name: str) -> CollectionRecord:
    row = reader.execute(_BY_NAME, {"name": checked_name(name)}).first()
    if row is None:
        others = ", ".join(reachable_names(reader)[:20])
        raise NotFoundError(f"there is no collection {name!r}; this database has: {others}")
    return CollectionRecord(*row)


def find(catalog: Catalog, name: str) -> CollectionRecord:
    """Like `by_name`, but several times faster, since it runs straight on the driver."""
    columns = ", ".join(CollectionRecord.__dataclass_fields__)
    for row in catalog.on_driver(
        f"SELECT {columns} FROM collections WHERE name = ?", checked_name(name)
    ):
        return CollectionRecord(*row)
    return by_name(catalog, name)


@writes
def ensure(writer: sa.Connection, name: str) -> CollectionRecord:
    try:
        return by_name(writer, name)
    except NotFoundError:
        row = {"name": checked_name(name), "renderer": "builtin", "deep_model": ""}
        writer.execute(collections.insert(), row)
        record = by_name(writer, name)
        history.note(writer, record.key, "made collection", [record.name])
        return record


def configure(writer: sa.Connection, record: CollectionRecord, options: AddOptions) -> None:
    """Store the renderer and the network that `options` names with the collection."""
    networks = [each for each in (record.deep_model, options.deep_model) if each]
    if record.has_deep and len(set(map(digest_of, networks))) > 1:
        raise ConflictError(
            f"this collection uses the model {networks[0]}, and vectors of {networks[1]} cannot "
            "be compared with its vectors: use another collection"
        )
    renderer, network = options.renderer or record.renderer, options.deep_model or record.deep_model
    update(writer, record.key, renderer=renderer, deep_model=network)


@writes
def update(writer: sa.Connection, key: int, **settings: str) -> None:
    writer.execute(collections.update().where(collections.c.key == key).values(**settings))


@writes
def drop(writer: sa.Connection, key: int, keep_unused_seconds: float) -> None:
    """Delete a collection and all that belongs to it."""
    is_quiet = loose_files.is_quiet(writer, keep_unused_seconds, but=key)
    for table in (schema.shapes, schema.items, schema.removed):
        hashes = writer.scalars(sa.select(table.c.sha256).where(table.c.collection == key))
        loose_files.mark(writer, hashes.all(), at_once=is_quiet)
    name, jobs = by_key(writer, key).name, schema.jobs.c
    history.note(writer, key, "dropped collection", [name])
    for job in writer.execute(schema.jobs.select().where(jobs.kind == "duplicates")).all():
        if json.loads(job.options).get("against") == name:  # its findings hold this one's ids
            writer.execute(schema.findings.delete().where(schema.findings.c.job == job.id))
    for table in schema.tables.tables.values():
        if "collection" in table.c:
            writer.execute(table.delete().where(table.c.collection == key))
    writer.execute(collections.delete().where(collections.c.key == key))
    if name == DEFAULT:
        ensure(writer, DEFAULT)


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[\w. -]{0,100}", name):
        raise InputError(
            f"{name[:100]!r} cannot name a collection: use up to 100 letters, digits, spaces, "
            "dots, dashes and underscores"
        )
    return name or DEFAULT
