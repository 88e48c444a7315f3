"""How many of a collection's shapes were read, and described, in each version.

Each write keeps these up to date, so that a count or a status need not read the shapes.
"""

from collections import Counter
from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from meshdex_index.catalog.schema import descriptors, shapes, tallies

READING = ""  # in place of a descriptor's name: the version is then that of the shape itself
_KEY = ("collection", "name", "version")

Versions = Iterable[tuple[str, object]]  # a name and a version, once for each shape that has them


def of(reader: sa.Connection, collection: int) -> Counter[tuple[str, str]]:
    """The number of shapes, by name and version."""
    rows = reader.execute(tallies.select().filter_by(collection=collection))
    return Counter({(row.name, row.version): row.shapes for row in rows})


def add(writer: sa.Connection, collection: int, versions: Versions, sign: int = 1) -> None:
    rows = [
        {"collection": collection, "name": name, "version": str(version), "shapes": sign * count}
        for (name, version), count in Counter(versions).items()
    ]
    insert = (sqlite if writer.dialect.name == "sqlite" else postgresql).insert(tallies)
    summed = {"shapes": tallies.c.shapes + insert.excluded.shapes}
    if rows:
        writer.execute(insert.on_conflict_do_update(index_elements=_KEY, set_=summed), rows)


def subtract(writer: sa.Connection, collection: int, versions: Versions) -> None:
    add(writer, collection, versions, -1)


def recount(writer: sa.Connection) -> None:
    """For a migration, which writes the tables directly."""
    writer.execute(tallies.delete())
    for table, name in ((shapes, sa.literal(READING)), (descriptors, descriptors.c.name)):
        columns = table.c.collection, name, sa.cast(table.c.version, sa.Text), sa.func.count()
        counted = sa.select(*columns).group_by(sa.text("1, 2, 3"))
        writer.execute(tallies.insert().from_select([*_KEY, "shapes"], counted))
