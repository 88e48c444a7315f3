"""Writes suggested metadata, and takes it back. A shape's column `accepted` tells what was written.

So a value that someone typed is never taken back, even where it is the one that was suggested.
"""

import json
from collections.abc import Sequence

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import findings, history, schema, shapes
from meshdex_index.catalog.connection import Catalog, as_iso, now, writes
from meshdex_index.catalog.records import ShapeRecord
from meshdex_index.families.values import Accepted, Suggestion


@writes
def write(
    writer: sa.Connection, collection: int, suggestions: Sequence[Suggestion], batch: str
) -> int:
    """Write the suggestions that still apply, and say how many that was.

    One applies while its shape lacks the key, and has the content that it was made for.
    """
    rows = shapes.find(writer, collection, "id", {metadata.normal_id(s.id) for s in suggestions})
    contents = {row.id: findings.content_of(row) for row in rows}
    held = {row.id: json.loads(row.metadata) for row in rows}
    notes = {row.id: json.loads(row.accepted) for row in rows}
    written, time = [], now(writer)
    for each in suggestions:
        shape_id = metadata.normal_id(each.id)
        applies = shape_id in held and each.content in ("", contents[shape_id])
        if applies and held[shape_id].get(each.key) in (None, "") and each.value is not None:
            held[shape_id][each.key] = each.value
            notes[shape_id][each.key] = each.value, batch, time
            written.append(shape_id)
    for row in rows:
        values = metadata.encode(held[row.id])
        shapes.update(writer, row, metadata=values, accepted=json.dumps(notes[row.id]))
    history.note(writer, collection, "accepted suggestions", written)
    return len(written)


def standing(catalog: Catalog, collection: int, key: str) -> list[Accepted]:
    """The values of `key` that were written and have not been changed since, the latest first."""
    rows = shapes.every(catalog, collection, schema.shapes.c.accepted != "{}")
    found = [(row.id, json.loads(row.accepted)[key]) for row in rows if _stands(row, key)]
    found.sort(key=lambda each: (-each[1][-1], each[0]))
    return [Accepted(id, key, value, batch, as_iso(time)) for id, (value, batch, time) in found]


@writes
def undo(writer: sa.Connection, collection: int, key: str, ids: Sequence[str]) -> int:
    """Delete `key` from those of the shapes where a written value stands, and count them."""
    named = shapes.find(writer, collection, "id", set(map(metadata.normal_id, ids)))
    rows = [row for row in named if _stands(row, key)]
    for row in rows:
        values, notes = json.loads(row.metadata), json.loads(row.accepted)
        del values[key], notes[key]
        shapes.update(writer, row, metadata=metadata.encode(values), accepted=json.dumps(notes))
    history.note(writer, collection, "undid suggestions", [row.id for row in rows])
    return len(rows)


def _stands(row: ShapeRecord, key: str) -> bool:
    note = json.loads(row.accepted).get(key)
    return note is not None and note[0] == json.loads(row.metadata).get(key)
