"""What a newly stored version of a file inherits from the one before, and what is kept of that."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import bodies, jobs, removed, shapes
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.catalog.records import Body, ItemRecord, RemovedRecord, ShapeRecord
from meshdex_index.catalog.schema import items
from meshdex_shapes.units import millimetres_per

_MOST_NAMED = 5


def returning(returns: removed.Returns, item: ItemRecord, whole: Geometry) -> RemovedRecord | None:
    """The removed file that a new one at its path is: the same bytes, or the same shape."""
    chosen_id = item.id if item.explicit_id else ""
    if same := returns.same_file(item.source, item.stamp, item.sha256, chosen_id):
        return same
    for record in returns.at(item.source, chosen_id):
        from meshdex_index.recognition import is_same_part

        now, then = (millimetres_per(file.given_units) or 1 for file in (item, record))
        old, new = record.kept_bodies()[0], bodies.as_body(whole)
        if any(is_same_part(old, new, scale) for scale in {1, now / then}):
            return record
    return None


def adopt_settings(writer: sa.Connection, item: ItemRecord, back: RemovedRecord) -> bool:
    """Give an item the id, units and `parts` of the file that it turned out to be.

    Returns whether that changed it, in which case it has to be done again.
    """
    settings = {
        "given_units": item.given_units or back.given_units,
        "parts": item.parts or back.parts,
    }
    asked = writer, item.collection, "id", [back.id]
    if not (item.explicit_id or shapes.find(*asked) or jobs.pending_items(*asked)):
        settings |= {"id": back.id, "explicit_id": back.explicit_id}
    if replace(item, **settings) == item:  # type: ignore[arg-type]
        return False
    writer.execute(items.update().where(items.c.key == item.key).values(**settings))
    return True


def inherit(
    writer: sa.Connection,
    rows: Sequence[ShapeRecord],
    predecessor: ShapeRecord | RemovedRecord,
    old_bodies: Sequence[Body],
) -> list[str]:
    """Have the bodies of a stored file, its `rows`, take over their predecessors' metadata.

    A body that has none takes what an even earlier version left. Metadata that finds no body is
    kept, and the result is then a warning that says so.
    """
    kept = removed.find(writer, rows[0].collection, "lineage", [rows[0].lineage], removed.BODIES)
    if not kept and not bodies.have_metadata(old_bodies):
        return []
    left, taken = bodies.hand_over(writer, old_bodies, predecessor.sha256, rows)
    for record in kept:
        rest, found = bodies.hand_over(writer, record.kept_bodies(), record.sha256, rows, taken)
        taken |= found
        removed.set_bodies(writer, record, rest)
    if not bodies.have_metadata(left):
        return []
    former = replace(predecessor, id=rows[0].id, lineage=rows[0].lineage)
    removed.keep(writer, removed.BODIES, [(former, left)])
    return [_explain(left)]


def keep_versions(writer: sa.Connection, changed: Sequence[tuple[ShapeRecord, str]]) -> None:
    """Keep the content of these files, each of which now has the one whose SHA-256 follows it."""
    if not changed:
        return
    current = {(file.lineage, sha256) for file, sha256 in changed}
    lineages = (file.lineage for file, _ in changed)
    kept = removed.find(writer, changed[0][0].collection, "lineage", lineages, removed.VERSION)
    removed.forget(writer, [each for each in kept if (each.lineage, each.sha256) in current])
    removed.keep(writer, removed.VERSION, [(file, ()) for file, _ in changed])


def _explain(left: Sequence[Body]) -> str:
    names = [body.name or f"#{n}" for n, body in enumerate(left) if body.own != metadata.EMPTY]
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return (
        f"no body was found for the metadata of {', '.join(names[:_MOST_NAMED])}{more}. It is kept "
        "among the removed shapes for 30 days, and returns if the body does"
    )
