"""Finds the shapes that an older reader, descriptor or renderer produced, and queues them."""

import sqlalchemy as sa

from meshdex_index.catalog import collections, jobs
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.schema import shapes
from meshdex_index.versions import VERSIONS, current_versions

_COPIED = ("id", "name", "content", "given_units", "parts", "slot")


def is_stale(collection: CollectionRecord) -> sa.ColumnElement[bool]:
    return shapes.c.version.not_in(current_versions(collection.renderer))


def queue_stale(catalog: Catalog, collection: CollectionRecord) -> str:
    """Start a job that recomputes each stale file from its stored copy; return its id."""
    with catalog.write() as writer:
        job = jobs.create(writer, collection.key, "reindex", {})
        collections.configure(writer, collection.key, reindexed_to=VERSIONS)
    files = sa.select(*(shapes.c[name] for name in _COPIED)).where(
        shapes.c.collection == collection.key, shapes.c.body == 0, is_stale(collection)
    )
    last = -1
    while True:
        with catalog.read() as reader:
            rows = reader.execute(
                files.where(shapes.c.slot > last).order_by("slot").limit(2000)
            ).all()
        with catalog.write() as writer:
            if not rows:
                jobs.close(writer, job.id)
                return str(job.id)
            jobs.enqueue(writer, job, [row._asdict() for row in rows])
        last = rows[-1].slot
