"""Lists the content that was replaced, brings it back, and deletes what is kept for good."""

import json
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import history, jobs, loose_files, removed, shapes
from meshdex_index.catalog.connection import reads, writes
from meshdex_index.catalog.records import RemovedRecord, ShapeRecord
from meshdex_index.values import RemovedShape
from meshdex_shapes.errors import InputError, NotFoundError

_OF_STORED = removed.BODIES, removed.VERSION
_KINDS = removed.FILE, *_OF_STORED


@reads
def of_shape(reader: sa.Connection, collection: int, shape_id: str) -> list[RemovedShape]:
    """The latest first."""
    _, versions = _versions(reader, collection, shape_id)
    return [shape for record in versions for shape in removed.listed(record)]


def _versions(
    reader: sa.Connection, collection: int, shape_id: str
) -> tuple[ShapeRecord, list[RemovedRecord]]:
    file = shapes.by_id(reader, collection, shape_id)
    if file.body:
        raise InputError(f"{file.id} is a body, and has no versions of its own: name {file.file}")
    return file, removed.find(reader, collection, "lineage", [file.lineage], removed.VERSION)


@writes
def revert(writer: sa.Connection, collection: int, shape_id: str, key: str) -> str:
    """Start a job that stores an earlier version again, by default the latest; return its id."""
    file, versions = _versions(writer, collection, shape_id)
    version = next((each for each in versions if key in ("", each.key)), None)
    if version is None:
        which = f"version {key[:100]!r}" if key else "earlier version"
        raise NotFoundError(f"no {which} of {file.id} is kept")
    job = jobs.create(writer, collection, "add", {})
    if version.source in json.loads(file.other_sources):  # its library has moved since
        version = replace(version, source=file.source, other_sources=file.other_sources)
    # With no stamp, the next add reads the file at its source again.
    item = replace(version, id=file.id, stamp="", parts=file.parts, metadata=metadata.EMPTY)
    jobs.enqueue(writer, job, [item.file_columns()])
    jobs.close(writer, job.id)
    return job.id


@writes
def purge(
    writer: sa.Connection, collection: int, ids: Sequence[str], everything: bool, delay: float
) -> int:
    """Delete what is kept under these ids or keys, or all of it, and count its entries.

    All of it includes the files that were kept for a retry. Files go at the next tidy, unless an
    add was under way in the last `delay` seconds.
    """
    at_once = loose_files.is_quiet(writer, delay)
    if everything:
        records = removed.after_key(writer, collection, "", None, *_KINDS)
        failed = jobs.give_up_files(writer, collection, at_once)
        history.note(writer, collection, "purged", failed)
        return _forget(writer, records, at_once) + len(failed)
    purged = 0
    for name in dict.fromkeys(map(metadata.normal_id, ids)):
        records = _named(writer, collection, name, *_KINDS)
        count = _forget(writer, records, at_once) or _forget_body(writer, collection, name)
        if not count:
            raise NotFoundError(f"nothing is kept of {name[:300]!r}")
        purged += count
    return purged


def _named(reader: sa.Connection, collection: int, name: str, *kinds: str) -> list[RemovedRecord]:
    by_id, by_key = (removed.find(reader, collection, by, [name], *kinds) for by in ("id", "key"))
    return by_id or by_key


def _forget(writer: sa.Connection, records: Sequence[RemovedRecord], at_once: bool) -> int:
    removed.forget(writer, records, at_once)
    if records:
        history.note(writer, records[0].collection, "purged", sorted({r.id for r in records}))
    return sum(len(removed.listed(record)) for record in records)


def _forget_body(writer: sa.Connection, collection: int, name: str) -> int:
    """A body's id and its key are those of its record, followed by its number."""
    (file, _, number), count = name.rpartition("#"), 0
    for record in _named(writer, collection, file, removed.BODIES):
        if any(name in (each.id, each.key) for each in removed.listed(record)):
            rest = record.kept_bodies()
            rest[int(number)] = rest[int(number)]._replace(own=metadata.EMPTY)
            removed.set_bodies(writer, record, rest)
            history.note(writer, collection, "purged", [shapes.body_id(record.id, int(number))])
            count += 1
    return count


def follow(
    writer: sa.Connection, old: ShapeRecord | RemovedRecord, lineage: int, new_id: str, source: str
) -> None:
    """What is kept of a shape follows it through a rename, or into another shape's lineage."""
    for record in removed.find(writer, old.collection, "lineage", [old.lineage], *_OF_STORED):
        moved = source if record.source == old.source else record.source
        removed.update(writer, record, lineage=lineage, id=new_id, source=moved)


def forget(writer: sa.Connection, collection: int, files: Sequence[ShapeRecord]) -> None:
    """What was kept of a shape goes with it, when a user removes it."""
    lineages = {file.lineage for file in files}
    removed.forget(writer, removed.find(writer, collection, "lineage", lineages, *_OF_STORED))
