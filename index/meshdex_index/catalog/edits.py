"""What users change by hand: a shape's metadata, and which shapes there are."""

import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import jobs, shapes
from meshdex_index.catalog.connection import writes
from meshdex_index.values import Shape
from meshdex_shapes.errors import InputError


@writes
def set_metadata(
    writer: sa.Connection, collection: int, shape_id: str, patch: str, replace: bool
) -> Shape:
    """Merge a JSON patch into a shape's metadata, and into its bodies' if it is a file."""
    named = shapes.by_id(writer, collection, shape_id)
    for row in [named] if named.body else shapes.bodies_of(writer, named):
        kept = metadata.EMPTY if replace else row.metadata
        shapes.update(writer, row, metadata=metadata.merge(kept, patch))
    return shapes.as_shape(shapes.by_id(writer, collection, shape_id))


@writes
def fill_in(writer: sa.Connection, collection: int, values: Sequence[tuple[str, str, Any]]) -> int:
    """Set each (id, key, value) whose shape lacks the key, and say how many that was."""
    rows = shapes.find(writer, collection, "id", {shape_id for shape_id, *_ in values})
    held, written = {row.id: json.loads(row.metadata) for row in rows}, 0
    for shape_id, key, value in values:
        if shape_id in held and held[shape_id].get(key) in (None, "") and value is not None:
            held[shape_id][key], written = value, written + 1
    for row in rows:
        shapes.update(writer, row, metadata=metadata.encode(held[row.id]))
    return written


@writes
def remove(writer: sa.Connection, collection: int, ids: list[str], missing_ok: bool) -> int:
    """Remove stored and queued files with their bodies, and say how many shapes that was."""
    wanted = {metadata.normal_id(shape_id) for shape_id in ids}
    rows = {r.id: r for by in ("id", "file") for r in shapes.find(writer, collection, by, wanted)}
    for row in rows.values():
        if row.file not in rows:
            raise InputError(f"{row.id} is a body, and goes with its file: remove {row.file}")
    known = rows.keys() | jobs.withdraw(writer, collection, wanted)
    if not missing_ok and not wanted <= known:
        raise shapes.no_such_shape(min(wanted - known))
    shapes.delete(writer, collection, list(rows.values()))
    return len(known)
