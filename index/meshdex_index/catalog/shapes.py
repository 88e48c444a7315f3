"""Reads and writes shapes and their descriptors. Every write is entered in the change log."""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import changes, loose_files
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.catalog.lookups import among, in_collection, look_up
from meshdex_index.catalog.schema import collections, descriptors, shapes
from meshdex_index.chunking import chunks
from meshdex_index.values import Json, Shape
from meshdex_shapes.errors import NotFoundError

FILE_COLUMNS = ("id", "name", "source", "stamp", "content", "given_units", "parts", "metadata")

_CONTENTS = sa.select(shapes.c.content).where(among(shapes.c.content)).distinct()
_TAKE_SLOTS = (
    collections.update()
    .where(collections.c.key == sa.bindparam("collection"))
    .values(next_slot=collections.c.next_slot + sa.bindparam("count"))
    .returning(collections.c.next_slot)
)
_DESCRIPTORS_AT = (
    sa.select(descriptors.c.slot, descriptors.c.data)
    .where(in_collection(descriptors, sa.bindparam("collection")))
    .where(*(descriptors.c[key] == sa.bindparam(key) for key in ("name", "version")))
    .where(among(descriptors.c.slot))
    .order_by(descriptors.c.slot)
)


@dataclass(frozen=True)
class IndexedFile:
    """A file ready to be stored: FILE_COLUMNS with `item` and `version`, and its geometry.

    The whole file comes first in `bodies`, so that a body's number is its place there.
    """

    columns: Mapping[str, Any]
    bodies: Sequence[Geometry]


def as_shape(row: sa.Row) -> Shape:
    return Shape(
        id=row.id,
        name=row.name,
        metadata=json.loads(row.metadata),
        source=row.source,
        stamp=row.stamp,
        sha256=row.content,
        units=row.units,
        size=row.size,
        area=row.area,
        extents=tuple(json.loads(row.extents)),
        triangles=row.triangles,
        file=row.file,
        body=row.body,
        parts=row.parts,
        given_units=row.given_units,
    )


def rows_with(
    reader: sa.Connection, collection: int, column: str, values: Iterable[Any]
) -> list[sa.Row]:
    """The shapes whose `column` holds one of `values`."""
    return look_up(reader, shapes, collection, column, values)


def contents_among(reader: sa.Connection, contents: Iterable[str]) -> list[str]:
    """Those of `contents` that a shape of any collection has."""
    return list(reader.scalars(_CONTENTS, {"values": list(contents)}))


def some_files_with(reader: sa.Connection, content: str) -> Sequence[sa.Row]:
    twins = shapes.select().where(shapes.c.content == content, shapes.c.body == 0)
    return reader.execute(twins.limit(8)).all()


def row_of(reader: sa.Connection, collection: int, shape_id: str) -> sa.Row:
    found = rows_with(reader, collection, "id", [metadata.normal_id(shape_id)])
    if not found:
        raise no_such_shape(shape_id)
    return found[0]


def no_such_shape(shape_id: str) -> NotFoundError:
    return NotFoundError(f"there is no shape {shape_id[:300]!r} in this collection")


def page(
    reader: sa.Connection, collection: int, after: str, limit: int, *columns: str
) -> Sequence[sa.Row]:
    """`columns`, or all, of the shapes that follow an id."""
    following = sa.select(*(shapes.c[name] for name in columns or shapes.c.keys())).where(
        shapes.c.collection == collection, shapes.c.id > metadata.normal_id(after)
    )
    return reader.execute(following.order_by(shapes.c.id).limit(limit)).all()


def scan(reader: sa.Connection, collection: int, *columns: str) -> Iterator[Sequence[sa.Row]]:
    """Every shape's slot and `columns`, a run at a time."""
    wanted = sa.select(shapes.c.slot, *(shapes.c[name] for name in columns))
    wanted = wanted.where(shapes.c.collection == collection).order_by(shapes.c.slot).limit(20_000)
    last = -1
    while rows := reader.execute(wanted.where(shapes.c.slot > last)).all():
        yield rows
        last = rows[-1][0]


def count(reader: sa.Connection, collection: int, *conditions: sa.ColumnElement[bool]) -> int:
    counted = sa.select(sa.func.count()).where(shapes.c.collection == collection, *conditions)
    return reader.execute(counted).scalar_one()


def columns_at(
    reader: sa.Connection, collection: int, slots: Sequence[int], *columns: str
) -> Sequence[sa.Row]:
    """The slot and `columns` of those of `slots` that hold a shape, in slot order."""
    return reader.execute(_columns_at(columns), {"collection": collection, "values": slots}).all()


@cache
def _columns_at(columns: tuple[str, ...]) -> sa.Select:
    wanted = sa.select(shapes.c.slot, *(shapes.c[name] for name in columns))
    return wanted.where(
        in_collection(shapes, sa.bindparam("collection")),
        among(shapes.c.slot),
    ).order_by(shapes.c.slot)


def hit_columns(
    catalog: Catalog, collection: int, slots: Iterable[int]
) -> dict[int, tuple[int, Json]]:
    """By slot: body and metadata. As one text, since sqlite3 gives up the GIL for every cell."""
    joined = "group_concat" if catalog.is_sqlite else "string_agg"
    found = {}
    for chunk in chunks(slots, 100):
        (text,) = catalog.glance(
            f"SELECT {joined}('[' || slot || ',' || body || ',' || metadata || ']', ',') "
            f"FROM shapes WHERE collection = (SELECT {collection:d}) "
            f"AND slot IN ({','.join('?' * len(chunk))})",
            *chunk,
        )
        for slot, body, values in json.loads(f"[{text or ''}]"):
            found[slot] = body, values
    return found


def stored_descriptors(
    reader: sa.Connection, collection: int, name: str, version: int, slots: Sequence[int]
) -> Sequence[sa.Row]:
    """(slot, data) in slot order, for those of `slots` that have this version."""
    wanted = {"collection": collection, "name": name, "version": version, "values": slots}
    return reader.execute(_DESCRIPTORS_AT, wanted).all()


def geometry_of(reader: sa.Connection, row: sa.Row, names: Iterable[str]) -> Geometry:
    found = reader.execute(
        descriptors.select().where(
            in_collection(descriptors, row.collection),
            descriptors.c.name.in_(list(names)),
            descriptors.c.slot == row.slot,
        )
    )
    stored = {each.name: (each.version, each.data) for each in found}
    extents = tuple(json.loads(row.extents))
    return Geometry(row.units, row.size, row.area, extents, row.triangles, stored)


def insert(writer: sa.Connection, collection: int, files: Sequence[IndexedFile]) -> None:
    """Store new shapes, whose ids must be free."""
    bodies = [(file, *numbered) for file in files for numbered in enumerate(file.bodies)]
    if not bodies:
        return
    taken = writer.execute(_TAKE_SLOTS, {"collection": collection, "count": len(bodies)})
    first = taken.scalar_one() - len(bodies)
    rows = [
        {
            **file.columns,
            "collection": collection,
            "slot": slot,
            "fingerprint": secrets.randbits(62) + 1,
            "id": body_id(file.columns["id"], number),
            "file": file.columns["id"],
            "body": number,
            "units": geometry.units,
            "size": geometry.size,
            "area": geometry.area,
            "extents": json.dumps(geometry.extents),
            "triangles": geometry.triangles,
        }
        for slot, (file, number, geometry) in enumerate(bodies, first)
    ]
    writer.execute(shapes.insert(), rows)
    described = {slot: body[2].descriptors for slot, body in enumerate(bodies, first)}
    add_descriptors(writer, collection, described)


def body_id(file: str, body: int) -> str:
    return f"{file}#{body}" if body else file


def file_id(shape_id: str, body: int) -> str:
    return shape_id.removesuffix(f"#{body}") if body else shape_id


def add_descriptors(
    writer: sa.Connection, collection: int, by_slot: Mapping[int, Mapping[str, tuple[int, bytes]]]
) -> None:
    rows = [
        {"collection": collection, "name": name, "slot": slot, "version": version, "data": data}
        for slot, described in by_slot.items()
        for name, (version, data) in described.items()
    ]
    rows.sort(key=lambda row: str(row["name"]))  # an index then loads from few pages
    if rows:
        writer.execute(descriptors.insert(), rows)
    changes.log(writer, collection, by_slot)


def delete(writer: sa.Connection, collection: int, rows: Sequence[sa.Row]) -> None:
    if not rows:
        return
    names = _descriptor_names(writer, collection)
    for slots in chunks(row.slot for row in rows):
        writer.execute(
            shapes.delete().where(in_collection(shapes, collection), shapes.c.slot.in_(slots))
        )
        delete_descriptors(writer, collection, names, slots)
        changes.log(writer, collection, slots)
    loose_files.mark(writer, (row.content for row in rows))


def delete_descriptors(
    writer: sa.Connection, collection: int, names: Iterable[str], slots: Iterable[int]
) -> None:
    writer.execute(
        descriptors.delete().where(
            in_collection(descriptors, collection),
            descriptors.c.name.in_(list(names)),
            descriptors.c.slot.in_(list(slots)),
        )
    )


def _descriptor_names(reader: sa.Connection, collection: int) -> list[str]:
    """Steps along the primary key from name to name, where DISTINCT would read all of it."""
    least = sa.select(sa.func.min(descriptors.c.name)).where(descriptors.c.collection == collection)
    names = [""]
    while name := reader.scalar(least.where(descriptors.c.name > names[-1])):
        names.append(name)
    return names[1:]


def update(writer: sa.Connection, row: sa.Row, **values: Any) -> None:
    """Change columns that leave the geometry as it is."""
    this = sa.and_(in_collection(shapes, row.collection), shapes.c.slot == row.slot)
    writer.execute(shapes.update().where(this).values(**values))
    if values.get("metadata", row.metadata) != row.metadata:
        changes.log(writer, row.collection, [row.slot])
