"""Decides what an incoming file is to its collection: new, unchanged, changed or a clash."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import (
    bodies,
    collections,
    history,
    jobs,
    limits,
    loose_files,
    removed,
    shapes,
)
from meshdex_index.catalog.connection import writes
from meshdex_index.catalog.records import NO_FILE, FileRecord, ShapeRecord
from meshdex_index.values import AddOptions, Failure, FileEntry
from meshdex_shapes.errors import ConflictError, InputError
from meshdex_shapes.units import millimetres_per

_MAX_OTHER_SOURCES = 4


@writes
def start_job(writer: sa.Connection, collection: str, options: AddOptions) -> str:
    record = collections.ensure(writer, collection)
    if options.renderer not in ("", record.renderer) and shapes.count(writer, record.key):
        raise ConflictError(
            f"this collection was rendered with {record.renderer}: change that with "
            f"`meshdex reindex --renderer {options.renderer}`"
        )
    collections.configure(writer, record, options)
    job = jobs.create(writer, record.key, "add", asdict(options))
    jobs.tally(writer, job.id, {"unsent": max(0, options.expected)})
    return job.id


@writes
def admit(
    writer: sa.Connection, job_id: str, entries: Sequence[FileEntry], hashes: Sequence[str | None]
) -> list[int]:
    """Queue, skip or refuse each entry; return the places of those whose content is needed.

    An entry with a hash has its content in the store. One without is only an offer.
    """
    job = jobs.by_id(writer, job_id)
    if job.state != "receiving" or job.kind != "add":
        raise ConflictError(f"job {job.id} takes no more files: it is {jobs.state_of(job)}")
    options = AddOptions(**json.loads(job.options))
    entries = [replace(entry, source=_storable_source(entry.source)) for entry in entries]
    known = _Known(writer, job.collection, entries)
    room = limits.Room(writer, job.collection, queued_too=True)
    rows, needed, unchanged, updated = [], [], [], []
    for place, (entry, sha256) in enumerate(zip(entries, hashes, strict=True)):
        try:
            file = _as_record(entry, sha256, known, options, job.created)
            if file is None:
                needed.append(place)
            elif known.is_stored(file):
                if _refresh(writer, known.stored[file.id], file):
                    updated.append(file.id)
                unchanged.append(file.id)
            else:
                latest = known.latest.get(file.id, NO_FILE)
                room.take(int(not latest.id), 0 if latest.sha256 == file.sha256 else file.bytes)
                rows.append(file.file_columns())
                known.remember(file)
        except (InputError, ConflictError) as error:
            rows.append(jobs.failure_row(Failure(entry.id or entry.name, str(error))))
    jobs.enqueue(writer, job, rows)
    history.note(writer, job.collection, "updated", updated)
    shapes.mark_seen(writer, job.collection, unchanged, job.created)
    # A sender that announced its files has counted them already. Others do so by offering them.
    arrived = len(entries) - len(needed) if options.expected or any(hashes) else 0
    unsent = (0 if options.expected else len(needed)) - min(arrived, job.unsent)
    jobs.tally(writer, job.id, {"unchanged": len(unchanged), "unsent": unsent})
    loose_files.unmark(writer, [row["sha256"] for row in rows if "sha256" in row])
    return needed


def _storable_source(source: str) -> str:
    """A path too long to index is forgotten, and its file is then known by id alone."""
    source = metadata.storable(source)
    return source if len(source.encode()) <= metadata.MAX_ID_BYTES else ""


class _Known:
    """What the collection has under some entries' ids and sources.

    `latest` has the queued item of an id if there is one, and else its stored shape.
    """

    def __init__(self, reader: sa.Connection, collection: int, entries: Sequence[FileEntry]):
        self.stored: dict[str, ShapeRecord] = {}
        self.latest: dict[str, FileRecord] = {}
        self.id_of_source: dict[str, str] = {}
        self._queued: set[str] = set()
        sources = {entry.source for entry in entries} - {""}
        ids = {metadata.normal_id(entry.id or entry.name) for entry in entries}
        ids |= {row.file for row in shapes.find(reader, collection, "source", sources)}
        ids |= {row.id for row in jobs.pending_items(reader, collection, "source", sources)}
        self.returns = removed.Returns(reader, collection, sources)
        ids |= self.returns.ids()
        for row in shapes.find(reader, collection, "id", ids):
            self.stored[row.id] = row
            self.latest[row.id] = row
            if not row.body:
                self.id_of_source[row.source] = row.id
        for item in jobs.pending_items(reader, collection, "id", ids):
            self.remember(item)

    def remember(self, queued: FileRecord) -> None:
        self.latest[queued.id] = queued
        self.id_of_source[queued.source] = queued.id
        self._queued.add(queued.id)

    def is_stored(self, file: FileRecord) -> bool:
        settled = file.id in self.stored and file.id not in self._queued
        return settled and self.stored[file.id].has_geometry_of(file)


def _as_record(
    entry: FileEntry, sha256: str | None, known: _Known, options: AddOptions, now: float
) -> FileRecord | None:
    """The entry as a work item, or None if that cannot be told without its content."""
    shape_id = metadata.checked_id(entry.id or entry.name)
    if entry.source and not entry.explicit_id:
        shape_id = known.id_of_source.get(entry.source, shape_id)
    before = known.latest.get(shape_id, NO_FILE)
    same_source = bool(entry.source) and before.source == entry.source
    if isinstance(before, ShapeRecord) and before.body:
        raise ConflictError(f"{shape_id} is the id of a body of {before.file}")
    if sha256 is None:
        unchanged = same_source and entry.stamp and before.stamp == entry.stamp
        if options.replace or not unchanged:  # storing it again mends a damaged copy
            return None
        sha256 = before.sha256
    chosen_id = shape_id if entry.explicit_id else ""
    back = known.returns.same_file(entry.source, entry.stamp, sha256, chosen_id)
    if back and not same_source:
        if back.id not in known.latest:
            shape_id, before = back.id, NO_FILE
            entry = replace(entry, explicit_id=back.explicit_id)
        if not before.id:
            entry = replace(entry, units=entry.units or back.given_units)
            options = replace(options, parts=options.parts or back.parts)
    is_same_file = same_source or before.sha256 == sha256
    if before.id and not (is_same_file or options.replace):
        origin = f" (from {before.source})" if before.source else ""
        raise ConflictError(
            f"another shape has the id {shape_id}{origin}: choose another id or prefix, or "
            "pass replace to overwrite it"
        )
    inherited = before if is_same_file else NO_FILE
    units = _units(entry, before, options.replace)
    return FileRecord(
        id=shape_id,
        name=metadata.storable(entry.name or shape_id)[-255:],
        source=entry.source or inherited.source,
        stamp=metadata.storable(entry.stamp)[:200],
        sha256=sha256,
        given_units=units,
        parts=options.parts or before.parts,
        metadata=metadata.encode(entry.metadata),
        explicit_id=entry.explicit_id or inherited.explicit_id,
        other_sources=_other_sources(entry.source, inherited),
        first_seen=inherited.first_seen if inherited.id else now,
        last_seen=now,
        bytes=len(entry.content) or inherited.bytes,
    )


def _other_sources(source: str, before: FileRecord) -> str:
    if source in ("", before.source):
        return before.other_sources
    others = [before.source, *json.loads(before.other_sources)]
    return json.dumps([each for each in others if each not in ("", source)][:_MAX_OTHER_SOURCES])


def _units(entry: FileEntry, before: FileRecord, replace: bool) -> str:
    """A stored file keeps its units, which set its size, unless `replace` brings others."""
    if replace or not before.id:
        return entry.units or before.given_units
    if entry.units and millimetres_per(entry.units) != millimetres_per(before.given_units):
        was = f"the units {before.given_units}" if before.given_units else "no units"
        raise ConflictError(
            f"{before.id} was added with {was}: pass replace to make them {entry.units}"
        )
    return before.given_units


def _refresh(writer: sa.Connection, shape: ShapeRecord, file: FileRecord) -> bool:
    """Note where an unchanged file lives now, and say whether new metadata came with it."""
    columns = ("source", "stamp", "explicit_id", "other_sources")
    changed = {n: getattr(file, n) for n in columns if getattr(file, n) != getattr(shape, n)}
    values = metadata.merge(shape.metadata, file.metadata)
    if changed or values != shape.metadata:
        rows = shapes.bodies_of(writer, shape)
        bodies.set_file_metadata(writer, rows, values)
        for row in rows if changed else ():
            shapes.update(writer, row, **changed)
    return values != shape.metadata
