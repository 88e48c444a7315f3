"""Centroids fitted to a collection. A fit is announced first and takes effect later, each at a
position in the change log, so that all servers can prepare and then switch together."""

from dataclasses import dataclass

import sqlalchemy as sa

from meshdex_index.catalog import changes
from meshdex_index.catalog.connection import reads, writes
from meshdex_index.catalog.lookups import select
from meshdex_index.catalog.schema import fits


@dataclass(frozen=True)
class Fit:
    key: int
    descriptor: str
    version: int
    shapes: int
    active: bool
    centroids: bytes


@reads
def every(reader: sa.Connection, collection: int) -> list[Fit]:
    found = reader.execute(select(Fit, fits).where(fits.c.collection == collection))
    return [Fit(*row) for row in sorted(found)]


@writes
def announce(
    writer: sa.Connection, collection: int, descriptor: str, version: int, size: int, data: bytes
) -> None:
    """Record a fit, unless another process has just done so for about as many shapes."""
    for fit in every(writer, collection):
        if (fit.descriptor, fit.version) == (descriptor, version) and 2 * fit.shapes > size:
            return
    row = {"descriptor": descriptor, "version": version, "shapes": size, "centroids": data}
    writer.execute(fits.insert().values(collection=collection, active=False, **row))
    changes.log(writer, collection, [None])


@writes
def activate(writer: sa.Connection, collection: int, fit: Fit) -> None:
    waiting = fits.update().where(fits.c.key == fit.key, ~fits.c.active)
    if writer.execute(waiting.values(active=True)).rowcount:
        writer.execute(
            fits.delete().where(
                fits.c.collection == collection,
                fits.c.descriptor == fit.descriptor,
                fits.c.key < fit.key,
            )
        )
        changes.log(writer, collection, [None])
