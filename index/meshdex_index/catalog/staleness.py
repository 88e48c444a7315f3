"""Finds the shapes that lack a current reading or a current descriptor, and queues them."""

import sqlalchemy as sa

from meshdex_index.catalog import collections, jobs, schema, shapes
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.catalog.connection import Catalog, reads
from meshdex_index.chunking import chunks
from meshdex_index.values import AddOptions, Status
from meshdex_index.versions import release, version_for
from meshdex_shapes.descriptors.registry import descriptors_on
from meshdex_shapes.readers.formats import FORMATS

_IS_FILE = schema.shapes.c.body == 0


def status(catalog: Catalog, collection: CollectionRecord) -> Status:
    with catalog.snapshot() as reader:
        is_stale = _needs_ingesting(reader, collection) | _needs_network(reader, collection)
        total, stale = (shapes.count(reader, collection.key, *only) for only in ([], [is_stale]))
        waiting = [job for job in jobs.with_work(reader) if job.collection == collection.key]
    pending = sum(job.pending for job in waiting)
    return Status(
        collection.name, total, stale, pending, collection.renderer, collection.deep_model
    )


def reindex(catalog: Catalog, name: str, options: AddOptions) -> str:
    """Start a job that computes what each stale file lacks, from its stored copy; return its id."""
    with catalog.write() as writer:
        collections.configure(writer, collections.by_name(writer, name), options)
        collection = collections.by_name(writer, name)
        collections.update(writer, collection.key, reindexed_to=release())
        job = jobs.create(writer, collection.key, "reindex", {})
    queue_for_network(catalog, collection, job.id)
    for files in chunks(
        shapes.every(catalog, collection.key, _IS_FILE, _needs_ingesting(catalog, collection))
    ):
        with catalog.write() as writer:
            jobs.enqueue_refresh(writer, job, files)
    jobs.close(catalog, job.id)
    return job.id


def queue_for_network(catalog: Catalog, collection: CollectionRecord, job_id: str) -> None:
    """Queue the files that lack deep descriptors, except those that must be read again first."""
    if not collection.deep_model:
        return
    wanted = _IS_FILE, _needs_network(catalog, collection), ~_needs_ingesting(catalog, collection)
    for files in chunks(shapes.every(catalog, collection.key, *wanted)):
        with catalog.write() as writer:
            jobs.enqueue_follow_up(writer, job_id, files)


@reads
def _needs_ingesting(reader: sa.Connection, collection: CollectionRecord) -> sa.ColumnElement[bool]:
    current = [version_for(suffix, collection.renderer) for suffix in FORMATS]
    return schema.shapes.c.version.not_in(current) | _lacks_descriptors(
        reader, collection.key, "ingest"
    )


@reads
def _needs_network(reader: sa.Connection, collection: CollectionRecord) -> sa.ColumnElement[bool]:
    return (
        _lacks_descriptors(reader, collection.key, "deep") if collection.deep_model else sa.false()
    )


def _lacks_descriptors(reader: sa.Connection, key: int, queue: str) -> sa.ColumnElement[bool]:
    """Mostly no shape does, and counting shows that in a third of the time of asking each."""
    stored, shape = schema.descriptors.c, schema.shapes.c
    current = [
        (stored.name == d.name) & (stored.version == d.version) for d in descriptors_on(queue)
    ]
    count = sa.select(sa.func.count())
    held = count.where(stored.collection == key, sa.or_(*current)).scalar_subquery()
    owners = count.where(shape.collection == key).scalar_subquery()
    if reader.scalar(sa.select(held == owners * len(current))):
        return sa.false()
    own = sa.exists().where(stored.collection == shape.collection, stored.slot == shape.slot)
    return ~sa.and_(*map(own.where, current))
