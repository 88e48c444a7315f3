"""The ordered log of which slots changed. Followers look up what each holds now."""

from collections.abc import Iterable

import sqlalchemy as sa

from meshdex_index.catalog.connection import Catalog, reads
from meshdex_index.catalog.schema import changes
from meshdex_shapes.errors import NotFoundError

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
    """The next run of (position, slot) after `position`."""
    found = reader.execute(_SINCE, {"collection": collection, "position": position})
    return [(position, slot) for position, slot in found]
