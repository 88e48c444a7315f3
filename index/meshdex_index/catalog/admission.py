"""Decides what an incoming file is to its collection: new, unchanged, changed or a clash."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import jobs, loose_files, shapes
from meshdex_index.values import AddOptions, Failure, FileEntry
from meshdex_shapes.errors import ConflictError, InputError

Columns = Mapping[str, Any]


def admit(
    writer: sa.Connection, job_id: str, entries: Sequence[FileEntry], hashes: Sequence[str | None]
) -> list[int]:
    """Queue, skip or refuse each entry; return the places of those whose content is needed.

    An entry with a hash has its content in the store. One without is only an offer.
    """
    job = jobs.row_of(writer, job_id)
    if job.state != "receiving" or job.kind != "add":
        raise ConflictError(f"job {job.id} takes no more files: it is {jobs.as_job(job).state}")
    options = AddOptions(**json.loads(job.options))
    entries = [replace(entry, source=_storable_source(entry.source)) for entry in entries]
    known = _Known(writer, job.collection, entries)
    rows, needed, unchanged = [], [], 0
    for place, (entry, content) in enumerate(zip(entries, hashes, strict=True)):
        try:
            columns = _columns(entry, content, known, options)
            if columns is None:
                needed.append(place)
            elif known.is_stored(columns):
                _refresh(writer, known.stored[columns["id"]], columns)
                unchanged += 1
            else:
                rows.append(columns)
                known.remember(columns)
        except (InputError, ConflictError) as error:
            rows.append(jobs.failure_row(Failure(entry.id or entry.name, str(error))))
    jobs.enqueue(writer, job, rows)
    jobs.tally(writer, job.id, {"unchanged": unchanged})
    loose_files.unmark(writer, [row["content"] for row in rows if "content" in row])
    return needed


def _storable_source(source: str) -> str:
    """A path too long to index is forgotten, and its file is then known by id alone."""
    source = metadata.storable(source)
    return source if len(source.encode()) <= metadata.MAX_ID_BYTES else ""


class _Known:
    """The latest word on some ids and sources: a queued item if there is one, else the shape."""

    def __init__(self, reader: sa.Connection, collection: int, entries: Sequence[FileEntry]):
        self.stored: dict[str, sa.Row] = {}
        self.latest: dict[str, Columns] = {}
        self.id_of_source: dict[str, str] = {}
        self._queued: set[str] = set()
        sources = {entry.source for entry in entries} - {""}
        ids = {metadata.normal_id(entry.id or entry.name) for entry in entries}
        ids |= {row.file for row in shapes.rows_with(reader, collection, "source", sources)}
        ids |= {row.id for row in jobs.pending_items(reader, collection, "source", sources)}
        for row in shapes.rows_with(reader, collection, "id", ids):
            self.stored[row.id] = row
            self.latest[row.id] = dict(row._mapping)
            if not row.body:
                self.id_of_source[row.source] = row.id
        for row in jobs.pending_items(reader, collection, "id", ids):
            self.remember(dict(row._mapping))

    def remember(self, queued: Columns) -> None:
        self.latest[queued["id"]] = queued
        self.id_of_source[queued["source"]] = queued["id"]
        self._queued.add(queued["id"])

    def is_stored(self, columns: Columns) -> bool:
        shape_id = columns["id"]
        return (
            shape_id in self.stored
            and shape_id not in self._queued
            and same_geometry(self.stored[shape_id], columns)
        )


def same_geometry(shape: sa.Row, columns: Columns) -> bool:
    return all(getattr(shape, key) == columns[key] for key in ("content", "given_units", "parts"))


def _columns(
    entry: FileEntry, content: str | None, known: _Known, options: AddOptions
) -> Columns | None:
    """The entry as a work item, or None if that cannot be told without its content."""
    shape_id = metadata.checked_id(entry.id or entry.name)
    if entry.source and not entry.explicit_id:
        shape_id = known.id_of_source.get(entry.source, shape_id)
    before = known.latest.get(shape_id, {})
    same_source = bool(entry.source) and before.get("source") == entry.source
    if before.get("body"):
        raise ConflictError(f"{shape_id} is the id of a body of {before['file']}")
    if content is None:
        unchanged = same_source and entry.stamp and before["stamp"] == entry.stamp
        if options.replace or not unchanged:  # storing it again mends a damaged copy
            return None
        content = before["content"]
    same_content = before.get("content") == content
    if before and not (same_content or same_source or options.replace):
        origin = f" (from {before['source']})" if before["source"] else ""
        raise ConflictError(
            f"another shape has the id {shape_id}{origin}: choose another id or prefix, or "
            "pass replace to overwrite it"
        )
    inherited = before if same_content or same_source else {}
    return {
        "id": shape_id,
        "name": metadata.storable(entry.name or shape_id)[-255:],
        "source": entry.source or inherited.get("source", ""),
        "stamp": metadata.storable(entry.stamp)[:200],
        "content": content,
        "given_units": entry.units or inherited.get("given_units", ""),
        "parts": options.parts or before.get("parts", False),
        "metadata": metadata.encode(entry.metadata),
    }


def _refresh(writer: sa.Connection, shape: sa.Row, columns: Columns) -> None:
    """Note where an unchanged file lives now, and any metadata that came with it."""
    if (shape.source, shape.stamp, shape.metadata) == (
        columns["source"],
        columns["stamp"],
        metadata.merge(shape.metadata, columns["metadata"]),
    ):
        return
    for row in shapes.rows_with(writer, shape.collection, "file", [shape.id]):
        merged = metadata.merge(row.metadata, columns["metadata"])
        shapes.update(
            writer, row, source=columns["source"], stamp=columns["stamp"], metadata=merged
        )
