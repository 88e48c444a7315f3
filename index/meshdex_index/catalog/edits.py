"""What users change by hand: a shape's metadata, and which shapes there are."""

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import bodies, earlier_versions, history, jobs, shapes
from meshdex_index.catalog.connection import writes
from meshdex_index.values import Shape
from meshdex_shapes.errors import InputError


@writes
def set_metadata(
    writer: sa.Connection, collection: int, shape_id: str, patch: str, replace: bool
) -> Shape:
    """Merge a JSON patch into a shape's metadata, and into its bodies' if it is a file."""
    named = shapes.by_id(writer, collection, shape_id)
    file = [named] if named.body else shapes.bodies_of(writer, named)
    if replace:
        bodies.set_file_metadata(writer, file, metadata.merge(metadata.EMPTY, patch))
    else:
        for row in file:
            shapes.update(writer, row, metadata=metadata.merge(row.metadata, patch))
    history.note(writer, collection, "updated", [named.id])
    return shapes.as_shape(shapes.by_id(writer, collection, shape_id))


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
    earlier_versions.forget(writer, collection, [row for row in rows.values() if not row.body])
    history.note(writer, collection, "removed", sorted(known))
    return len(known)
