"""Reads and writes descriptors. Each is stored with its own version, and is redone on its own."""

from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sa

from meshdex_index.catalog import changes, tallies
from meshdex_index.catalog.connection import reads
from meshdex_index.catalog.geometry import Arrays
from meshdex_index.catalog.lookups import among, in_collection
from meshdex_index.catalog.schema import descriptors

_AT_SLOTS = (
    sa.select(descriptors.c.slot, descriptors.c.data)
    .where(in_collection(descriptors, sa.bindparam("collection")))
    .where(*(descriptors.c[key] == sa.bindparam(key) for key in ("name", "version")))
    .where(among(descriptors.c.slot))
    .order_by(descriptors.c.slot)
)


@reads
def at_slots(
    reader: sa.Connection, collection: int, name: str, version: int, slots: Sequence[int]
) -> Sequence[Sequence]:
    """One descriptor's (slot, data) rows in slot order, for those `slots` with this version."""
    wanted = {"collection": collection, "name": name, "version": version, "values": slots}
    return reader.execute(_AT_SLOTS, wanted).all()


def of_shape(reader: sa.Connection, collection: int, slot: int, names: Iterable[str]) -> Arrays:
    found = reader.execute(descriptors.select().where(*_among(collection, names, [slot])))
    return {each.name: (each.version, each.data) for each in found}


def insert(writer: sa.Connection, collection: int, by_slot: Mapping[int, Arrays]) -> None:
    rows = [
        {"collection": collection, "name": name, "slot": slot, "version": version, "data": data}
        for slot, arrays in by_slot.items()
        for name, (version, data) in arrays.items()
    ]
    rows.sort(key=lambda row: str(row["name"]))  # an index then loads from few pages
    if rows:
        writer.execute(descriptors.insert(), rows)
    versions = ((name, each[0]) for arrays in by_slot.values() for name, each in arrays.items())
    tallies.add(writer, collection, versions)
    changes.log(writer, collection, by_slot)


def refresh(writer: sa.Connection, collection: int, slot: int, arrays: Arrays) -> None:
    """Give a stored shape those of `arrays` that it lacks, or has in another version."""
    held = of_shape(writer, collection, slot, arrays)
    new = {name: array for name, array in arrays.items() if held.get(name) != array}
    delete(writer, collection, new, [slot])
    insert(writer, collection, {slot: new})


def delete(
    writer: sa.Connection, collection: int, names: Iterable[str], slots: Iterable[int]
) -> None:
    deletion = descriptors.delete().where(*_among(collection, names, slots))
    deleted = writer.execute(deletion.returning(descriptors.c.name, descriptors.c.version))
    tallies.subtract(writer, collection, [(each.name, each.version) for each in deleted])


def _among(collection: int, names: Iterable[str], slots: Iterable[int]) -> list[sa.ColumnElement]:
    named, placed = descriptors.c.name.in_(list(names)), descriptors.c.slot.in_(list(slots))
    return [in_collection(descriptors, collection), named, placed]
