"""Finds the shapes that lack a current reading or a current descriptor, and queues them."""

import sqlalchemy as sa

from meshdex_index.catalog import collections, jobs, schema, shapes, tallies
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
        total, stale = shapes.count(reader, collection.key), _count_stale(reader, collection)
        waiting = [job for job in jobs.with_work(reader) if job.collection == collection.key]
    pending = sum(job.pending for job in waiting)
    return Status(
        collection.name, total, stale, pending, collection.renderer, collection.deep_model
    )


def _count_stale(reader: sa.Connection, collection: CollectionRecord) -> int:
    """Only between an upgrade and its reindex does this look at each shape."""
    held, key = tallies.of(reader, collection.key), collection.key
    well_read = sum(held[tallies.READING, each] for each in _current_readings(collection))
    if well_read == shapes.count(reader, key) and not _most_lacking(reader, key, "ingest"):
        return _most_lacking(reader, key, "deep") if collection.deep_model else 0
    is_stale = _needs_ingesting(reader, collection) | _needs_network(reader, collection)
    stale = sa.select(sa.func.count()).where(schema.shapes.c.collection == key, is_stale)
    return reader.execute(stale).scalar_one()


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
    is_misread = schema.shapes.c.version.not_in(_current_readings(collection))
    return is_misread | _lacks_descriptors(reader, collection.key, "ingest")


@reads
def _needs_network(reader: sa.Connection, collection: CollectionRecord) -> sa.ColumnElement[bool]:
    return (
        _lacks_descriptors(reader, collection.key, "deep") if collection.deep_model else sa.false()
    )


def _current_readings(collection: CollectionRecord) -> set[str]:
    return {version_for(suffix, collection.renderer) for suffix in FORMATS}


def _most_lacking(reader: sa.Connection, key: int, queue: str) -> int:
    """How many shapes lack that descriptor of a queue which the most lack."""
    held = tallies.of(reader, key)
    fewest = min(held[each.name, str(each.version)] for each in descriptors_on(queue))
    return shapes.count(reader, key) - fewest


def _lacks_descriptors(reader: sa.Connection, key: int, queue: str) -> sa.ColumnElement[bool]:
    if not _most_lacking(reader, key, queue):
        return sa.false()
    stored, shape = schema.descriptors.c, schema.shapes.c
    own = sa.exists().where(stored.collection == shape.collection, stored.slot == shape.slot)
    current = (
        own.where(stored.name == d.name, stored.version == d.version) for d in descriptors_on(queue)
    )
    return ~sa.and_(*current)
