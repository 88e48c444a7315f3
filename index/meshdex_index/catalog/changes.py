"""The ordered log of which slots changed. Followers look up what each holds now."""

from collections.abc import Iterable

import sqlalchemy as sa

from meshdex_index.catalog.connection import Catalog, reads, writes
from meshdex_index.catalog.schema import changes, collections
from meshdex_shapes.errors import NotFoundError

# In place of a slot: anything may have changed up to here, so read the whole collection again.
EVERYTHING = -1
KEPT = 100_000  # positions

_SINCE = (
    sa.select(changes.c.position, changes.c.slot)
    .where(changes.c.collection == sa.bindparam("collection"))
    .where(changes.c.position > sa.bindparam("position"))
    .order_by(changes.c.position)
    .limit(5000)
)


class DroppedError(NotFoundError):
    """The collection is gone, though another may have taken its name."""


def log(writer: sa.Connection, collection: int, slots: Iterable[int | None]) -> None:
    if rows := [{"collection": collection, "slot": slot} for slot in slots]:
        writer.execute(changes.insert(), rows)


def head(catalog: Catalog, collection: int) -> int:
    found = catalog.on_driver(
        "SELECT (SELECT coalesce(max(position), 0) FROM changes "
        f"WHERE collection = {collection:d}) FROM collections WHERE key = {collection:d}"
    )
    if not found:
        raise DroppedError("the collection has been dropped")
    return int(found[0][0])


@reads
def count_since(reader: sa.Connection, collection: int, position: int) -> int:
    later = sa.and_(changes.c.collection == collection, changes.c.position > position)
    return reader.execute(sa.select(sa.func.count()).where(later)).scalar_one()


@reads
def since(reader: sa.Connection, collection: int, position: int) -> list[tuple[int, int | None]]:
    """Up to 5,000 of the log's entries after `position`, each as (position, slot)."""
    found = reader.execute(_SINCE, {"collection": collection, "position": position})
    return [(position, slot) for position, slot in found]


@writes
def trim(writer: sa.Connection) -> None:
    """Fold each collection's old entries into one that says EVERYTHING."""
    for key in writer.scalars(sa.select(collections.c.key)).all():
        own = changes.c.collection == key
        last = sa.select(sa.func.max(changes.c.position)).where(own)
        first = writer.scalar(sa.select(sa.func.min(changes.c.position)).where(own))
        if first is not None and first < (limit := writer.execute(last).scalar_one() - KEPT):
            cut = writer.scalar(last.where(changes.c.position <= limit))
            if cut != first:
                writer.execute(changes.delete().where(own, changes.c.position < cut))
                writer.execute(
                    changes.update().where(changes.c.position == cut), {"slot": EVERYTHING}
                )
