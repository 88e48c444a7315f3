"""Finds the shapes whose descriptors are missing or from another release, and queues them."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from meshdex_index.catalog import collections, jobs
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.schema import descriptors, shapes
from meshdex_index.versions import VERSIONS, current_versions
from meshdex_shapes.deep.descriptors import DEEP
from meshdex_shapes.readers.formats import FORMATS

# Changes with whatever makes a stored shape stale. Replicas read its first word.
RELEASE = f"{VERSIONS} deep{DEEP.version} " + ",".join(
    f"{suffix}{each.version}" for suffix, each in FORMATS.items()
)
_COPIED = ("id", "name", "content", "given_units", "parts", "slot")


def is_stale(collection: CollectionRecord) -> sa.ColumnElement[bool]:
    return _is_outdated(collection) | _is_unlearned(collection)


def queue_stale(catalog: Catalog, collection: CollectionRecord) -> str:
    """Start a job that recomputes each stale file from its stored copy; return its id."""
    with catalog.write() as writer:
        job = jobs.create(writer, collection.key, "reindex", {})
        collections.configure(writer, collection.key, reindexed_to=RELEASE)
    queue_unlearned(catalog, collection, job)
    for rows in _runs(catalog, collection, _is_outdated(collection) & (shapes.c.body == 0)):
        with catalog.write() as writer:
            jobs.enqueue(writer, job, [row._asdict() for row in rows])
    with catalog.write() as writer:
        jobs.close(writer, job.id)
    return str(job.id)


def queue_unlearned(catalog: Catalog, collection: CollectionRecord, job: sa.Row) -> None:
    """Outdated shapes are left out: they are queued when they have been recomputed."""
    for rows in _runs(catalog, collection, _is_unlearned(collection) & ~_is_outdated(collection)):
        with catalog.write() as writer:
            jobs.enqueue_learning(writer, job, rows)


def _is_outdated(collection: CollectionRecord) -> sa.ColumnElement[bool]:
    return shapes.c.version.not_in(current_versions(collection.renderer))


def _is_unlearned(collection: CollectionRecord) -> sa.ColumnElement[bool]:
    if not collection.deep_model:
        return sa.false()
    return ~sa.exists().where(
        descriptors.c.collection == shapes.c.collection,
        descriptors.c.name == DEEP.name,
        descriptors.c.slot == shapes.c.slot,
        descriptors.c.version == DEEP.version,
    )


def _runs(
    catalog: Catalog, collection: CollectionRecord, condition: sa.ColumnElement[bool]
) -> Iterator[Sequence[sa.Row]]:
    wanted = sa.select(*(shapes.c[name] for name in _COPIED))
    wanted = wanted.where(shapes.c.collection == collection.key, condition).order_by("slot")
    last = -1
    while True:
        with catalog.read() as reader:
            rows = reader.execute(wanted.where(shapes.c.slot > last).limit(2000)).all()
        if not rows:
            return
        yield rows
        last = rows[-1].slot
