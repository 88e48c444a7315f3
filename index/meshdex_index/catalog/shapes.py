"""Reads and writes shapes. Every write is entered in the change log."""

import json
import secrets
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import changes, descriptors, diameters, loose_files, tallies, words
from meshdex_index.catalog.connection import Catalog, reads, writes
from meshdex_index.catalog.geometry import Arrays, Geometry
from meshdex_index.catalog.lookups import among, in_collection, look_up, select
from meshdex_index.catalog.records import ShapeRecord
from meshdex_index.catalog.schema import collections, shapes
from meshdex_index.chunking import chunks
from meshdex_index.filters.facts import format_of
from meshdex_index.values import Json, Shape
from meshdex_shapes.errors import NotFoundError

_decode_numbers = msgspec.json.Decoder(tuple[float, ...]).decode  # once for each hit


@dataclass(frozen=True)
class IndexedFile:
    """A file ready to be stored: its columns of `shapes`, and its geometry.

    The whole file comes first in `bodies`, so that a body's number is its place there.
    """

    columns: Mapping[str, Any]
    bodies: Sequence[Geometry]


def as_shape(row: ShapeRecord) -> Shape:
    return Shape(
        id=row.id,
        name=row.body_name or row.name,
        metadata=metadata.decode(row.metadata),
        source=row.source,
        other_sources=_texts(row.other_sources),
        stamp=row.stamp,
        sha256=row.sha256,
        bytes=row.bytes,
        units=row.units,
        size=row.size,
        area=row.area,
        extents=_decode_numbers(row.extents),
        volume=row.volume,
        closed=row.closed,
        triangles=row.triangles,
        file=row.file,
        body=row.body,
        parts=row.parts,
        given_units=row.given_units,
        quantity=row.quantity,
        format=format_of(row.name),
        warnings=_texts(row.warnings),
        holes=row.holes,
        hole_diameters=_decode_numbers(row.hole_diameters),
        shaft_diameters=_decode_numbers(row.shaft_diameters),
    )


def _texts(stored: str) -> tuple[str, ...]:
    return () if stored == "[]" else tuple(json.loads(stored))


@reads
def find(
    reader: sa.Connection, collection: int, column: str, values: Iterable[Any]
) -> list[ShapeRecord]:
    """The shapes whose `column` holds one of `values`."""
    return look_up(reader, ShapeRecord, shapes, collection, column, values)


@reads
def by_id(reader: sa.Connection, collection: int, shape_id: str) -> ShapeRecord:
    found = find(reader, collection, "id", [metadata.normal_id(shape_id)])
    if not found:
        raise no_such_shape(shape_id)
    return found[0]


def no_such_shape(shape_id: str) -> NotFoundError:
    return NotFoundError(f"there is no shape {shape_id[:300]!r} in this collection")


@reads
def page(reader: sa.Connection, collection: int, after: str, limit: int) -> list[Shape]:
    wanted = _after_id(select(ShapeRecord, shapes), collection, after).limit(limit)
    return [as_shape(ShapeRecord(*row)) for row in reader.execute(wanted).all()]


@reads
def page_of_ids(reader: sa.Connection, collection: int, after: str, limit: int) -> list[str]:
    wanted = _after_id(sa.select(shapes.c.id), collection, after).limit(limit)
    return list(reader.scalars(wanted).all())


def _after_id(wanted: sa.Select, collection: int, after: str) -> sa.Select:
    later = shapes.c.id > metadata.normal_id(after)
    return wanted.where(shapes.c.collection == collection, later).order_by(shapes.c.id)


@reads
def slots_in_folders(reader: sa.Connection, collection: int, folders: Iterable[str]) -> list[int]:
    """Of the shapes whose source starts with one of `folders`, in order."""
    wanted = sa.select(shapes.c.slot).where(in_collection(shapes, collection))
    slots: set[int] = set()
    for folder in map(metadata.storable, folders):
        inside = shapes.c.source >= folder, shapes.c.source < folder + chr(sys.maxunicode)
        slots.update(reader.scalars(wanted.where(*inside)))
    return sorted(slots)


def scan(
    catalog: Catalog, collection: int, *columns: str, where: Sequence[sa.ColumnElement[bool]] = ()
) -> Iterator[Sequence[Sequence]]:
    """Batches of every shape's slot and `columns`, as tuples, since there may be millions."""
    wanted = sa.select(shapes.c.slot, *(shapes.c[name] for name in columns))
    wanted = wanted.where(shapes.c.collection == collection, *where).order_by(shapes.c.slot)
    last = -1
    while True:
        with catalog.read() as reader:
            rows = reader.execute(wanted.where(shapes.c.slot > last).limit(20_000)).all()
        if not rows:
            return
        yield rows
        last = rows[-1][0]


def metadata_values(catalog: Catalog, collection: int, key: str, by: str) -> dict[Any, Any]:
    """Each shape's value for a metadata key, under its column `by`. Empty text is no value."""
    return {
        name: value
        for rows in scan(catalog, collection, by, "metadata")
        for _, name, text in rows
        if (value := json.loads(text).get(key)) not in (None, "")
    }


def metadata_keys(catalog: Catalog, collection: int) -> list[str]:
    """Every key that some shape has, the most common first."""
    counts = Counter(
        key
        for rows in scan(catalog, collection, "metadata", where=[shapes.c.metadata != "{}"])
        for _, text in rows
        for key in json.loads(text)
    )
    return sorted(counts, key=lambda key: (-counts[key], key))


def every(
    catalog: Catalog, collection: int, *where: sa.ColumnElement[bool]
) -> Iterator[ShapeRecord]:
    """The shapes that meet `where`, in slot order. One replaced meanwhile may come twice."""
    for rows in scan(catalog, collection, *ShapeRecord.__dataclass_fields__, where=where):
        yield from (ShapeRecord(*row[1:]) for row in rows)


@reads
def count(reader: sa.Connection, collection: int) -> int:
    held = tallies.of(reader, collection)
    return sum(number for (name, _), number in held.items() if name == tallies.READING)


@reads
def columns_at(
    reader: sa.Connection, collection: int, slots: Sequence[int], *columns: str
) -> Sequence[Sequence]:
    """The slot and `columns` of those of `slots` that hold a shape, in slot order."""
    return reader.execute(_columns_at(columns), {"collection": collection, "values": slots}).all()


@cache
def _columns_at(columns: tuple[str, ...]) -> sa.Select:
    wanted = sa.select(shapes.c.slot, *(shapes.c[name] for name in columns))
    return wanted.where(
        in_collection(shapes, sa.bindparam("collection")),
        among(shapes.c.slot),
    ).order_by(shapes.c.slot)


def hit_fields(catalog: Catalog, collection: int, slots: Iterable[int]) -> dict[int, Json]:
    """What a `Hit` takes from its shape, for those of `slots` that hold one."""
    return {
        slot: {
            "file": file,
            "body": body,
            "name": body_name or name,
            "extents": _decode_numbers(extents),
            "units": units,
            "source": source,
            "metadata": metadata.decode(values),
        }
        for chunk in chunks(slots, 100)
        for slot, file, body, body_name, name, extents, units, source, values in catalog.on_driver(
            "SELECT slot, file, body, body_name, name, extents, units, source, metadata "
            f"FROM shapes WHERE collection = (SELECT {collection:d}) "
            f"AND slot IN ({','.join('?' * len(chunk))})",
            *chunk,
        )
    }


def bodies_of(reader: sa.Connection, file: ShapeRecord) -> list[ShapeRecord]:
    """The file's own record, and then those of its bodies in order."""
    rows = find(reader, file.collection, "file", [file.id]) if file.parts else [file]
    return sorted(rows, key=lambda row: row.body)


def geometry_of(reader: sa.Connection, row: ShapeRecord, names: Iterable[str]) -> Geometry:
    arrays = descriptors.of_shape(reader, row.collection, row.slot, names)
    extents = tuple(json.loads(row.extents))
    told = row.body_name, row.quantity, tuple(json.loads(row.warnings))
    measured = row.units, row.size, row.area, extents, row.triangles
    return Geometry(*measured, arrays, *told, row.volume, row.closed)


@writes
def insert(writer: sa.Connection, collection: int, files: Sequence[IndexedFile]) -> None:
    """Store new shapes, whose ids must be free."""
    bodies = [(file, *numbered) for file in files for numbered in enumerate(file.bodies)]
    if not bodies:
        return
    next_slot = collections.c.next_slot
    taken = collections.update().filter_by(key=collection).values(next_slot=next_slot + len(bodies))
    first = writer.execute(taken.returning(next_slot)).scalar_one() - len(bodies)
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
            "volume": geometry.volume,
            "closed": geometry.closed,
            "triangles": geometry.triangles,
            "body_name": geometry.body_name,
            "quantity": geometry.quantity,
            "warnings": json.dumps(geometry.warnings),
            **diameters.columns_of(geometry.descriptors),
        }
        for slot, (file, number, geometry) in enumerate(bodies, first)
    ]
    writer.execute(shapes.insert(), rows)
    tallies.add(writer, collection, ((tallies.READING, row["version"]) for row in rows))
    words.enter(writer, rows)
    described = {slot: body[2].descriptors for slot, body in enumerate(bodies, first)}
    descriptors.insert(writer, collection, described)


def refresh(writer: sa.Connection, row: ShapeRecord, arrays: Arrays) -> None:
    """Give a stored shape those of `arrays` that it lacks, or has in another version."""
    descriptors.refresh(writer, row.collection, row.slot, arrays)
    if (summed_up := diameters.columns_of(arrays))["holes"] is not None:
        update(writer, row, **summed_up)


def body_id(file: str, body: int) -> str:
    return f"{file}#{body}" if body else file


def delete(writer: sa.Connection, collection: int, rows: Sequence[ShapeRecord]) -> None:
    if not rows:
        return
    names = {name for name, _ in tallies.of(writer, collection)}
    for slots in chunks(row.slot for row in rows):
        these = in_collection(shapes, collection), shapes.c.slot.in_(slots)
        versions = writer.scalars(shapes.delete().where(*these).returning(shapes.c.version))
        tallies.subtract(writer, collection, [(tallies.READING, each) for each in versions])
        descriptors.delete(writer, collection, names, slots)
        words.forget(writer, collection, slots)
        changes.log(writer, collection, slots)
    loose_files.mark(writer, (row.sha256 for row in rows))


def update(writer: sa.Connection, row: ShapeRecord, **values: Any) -> None:
    """Change columns that leave the geometry as it is."""
    this = sa.and_(in_collection(shapes, row.collection), shapes.c.slot == row.slot)
    writer.execute(shapes.update().where(this).values(**values))
    if any(
        values.get(name, old) != old
        for name, old in (("metadata", row.metadata), ("name", row.name), ("id", row.id))
    ):
        words.forget(writer, row.collection, [row.slot])
        words.enter(writer, [vars(row) | values])
        changes.log(writer, row.collection, [row.slot])


def mark_seen(writer: sa.Connection, collection: int, files: Iterable[str], when: float) -> None:
    for chunk in chunks(files):
        named = in_collection(shapes, collection), shapes.c.id.in_(chunk)
        writer.execute(shapes.update().where(*named).values(last_seen=when))


def rename(writer: sa.Connection, collection: int, new_ids: Mapping[str, str]) -> None:
    """Give files and their bodies other ids, which they may take from each other."""
    rows = find(writer, collection, "file", new_ids)
    interim = secrets.token_hex(8)
    for row in rows:
        update(writer, row, id=f"{interim}{row.slot}")
    for row in rows:
        update(writer, row, id=body_id(new_ids[row.file], row.body), file=new_ids[row.file])
