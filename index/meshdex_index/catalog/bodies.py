"""What users typed about single bodies, and how it reaches the next version of their file."""

import json
import struct
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import descriptors, shapes
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.catalog.records import Body, ShapeRecord
from meshdex_index.chunking import chunks

_IDENTITY = "identity", 1


def describe(reader: sa.Connection, files: Sequence[Sequence[ShapeRecord]]) -> list[list[Body]]:
    """For each stored file, which is given with its bodies after it, the same as `Body` values."""
    stored: dict[int, bytes] = {}
    for rows in chunks(row for file in files for row in file):
        slots = [row.slot for row in rows]
        stored.update(descriptors.at_slots(reader, rows[0].collection, *_IDENTITY, slots))  # type: ignore[arg-type]
    return [
        [
            Body(row.body_name, _identity(row, stored.get(row.slot)), own)
            for row, own in zip(file, own_metadata(file), strict=True)
        ]
        for file in files
    ]


def as_body(geometry: Geometry) -> Body:
    return Body(geometry.body_name, _identity(geometry, geometry.descriptors[_IDENTITY[0]][1]))


def _identity(shape: ShapeRecord | Geometry, stored: bytes | None) -> Sequence[float]:
    """A shape that has not been reindexed has only the first two of its numbers."""
    if stored is None:
        return shape.area**0.5, shape.size
    return struct.unpack(f"{len(stored) // 8}d", stored)


def own_metadata(file: Sequence[ShapeRecord]) -> list[str]:
    """For a file and each of its bodies, the patch that makes its metadata from the file's."""
    return [metadata.difference(file[0].metadata, row.metadata) for row in file]


def have_metadata(some: Sequence[Body]) -> bool:
    return any(body.own != metadata.EMPTY for body in some)


def set_file_metadata(writer: sa.Connection, file: Sequence[ShapeRecord], values: str) -> None:
    """Make `values` a file's metadata. Its bodies follow in the keys that change, and no others."""
    patch = metadata.difference(file[0].metadata, values)
    for row in file if patch != metadata.EMPTY else ():
        shapes.update(writer, row, metadata=metadata.merge(row.metadata, patch))


def hand_over(
    writer: sa.Connection,
    old: Sequence[Body],
    old_sha256: str,
    file: Sequence[ShapeRecord],
    taken: Collection[int] = (),
) -> tuple[list[Body], set[int]]:
    """Give the bodies of a stored file what was typed about those of an `old` version.

    The bodies numbered in `taken` get nothing. Returns `old` with only the metadata that found no
    place, and the numbers of the bodies that were recognised.
    """
    from meshdex_index.recognition import pair_bodies

    (new,), left = describe(writer, [file]), list(old)
    pairs = pair_bodies(old, new, old_sha256 == file[0].sha256)
    for before, after in pairs.items():
        patch, row = old[before].own, file[after]
        if patch != metadata.EMPTY and after not in taken and not overrides(new[after].own, patch):
            shapes.update(writer, row, metadata=metadata.merge(row.metadata, patch))
            left[before] = old[before]._replace(own=metadata.EMPTY)
    return left, set(pairs.values())


def overrides(first: str, second: str) -> bool:
    """Whether two sets of metadata give one key different values."""
    values = json.loads(first)
    return any(values.get(key, value) != value for key, value in json.loads(second).items())
