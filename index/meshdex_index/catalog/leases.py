"""Hands pending items to workers, and takes them back from those that fall silent."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import starmap

import sqlalchemy as sa

from meshdex_index.catalog import collections, jobs
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.catalog.connection import Catalog, now, reads, writes
from meshdex_index.catalog.lookups import among, select
from meshdex_index.catalog.records import ItemRecord, JobRecord
from meshdex_index.catalog.schema import Name, items

MAX_ATTEMPTS = 3
BATCH_SIZE = 64
DEEP_BATCH_SIZE = 8

_ITEMS = select(ItemRecord, items).where(among(items.c.key)).order_by(items.c.key)
_LEASE = (
    items.update()
    .where(among(items.c.key))
    .values(lease=sa.bindparam("until"), attempts=items.c.attempts + 1)
)


@dataclass(frozen=True)
class Claim:
    job: JobRecord
    collection: CollectionRecord
    items: Sequence[ItemRecord]


def claim(
    catalog: Catalog, kinds: Collection[str], seconds: float, only_jobs: Collection[str] | None
) -> Claim | None:
    """Lease a batch from the shortest job that has one. It counts as an attempt at once."""

    def candidates(reader: Catalog | sa.Connection) -> list[JobRecord]:
        waiting = [job for job in jobs.with_work(reader) if job.kind in kinds]
        return [job for job in waiting if only_jobs is None or job.id in only_jobs]

    if not candidates(catalog):
        return None
    with catalog.write() as writer:
        for job in candidates(writer):
            if batch := _next_batch(writer, job):
                keys = [item.key for item in batch]
                writer.execute(_LEASE, {"values": keys, "until": now(writer) + seconds})
                return Claim(job, collections.by_key(writer, job.collection), batch)
    return None


def batch_size(job: JobRecord) -> int:
    """How many items to lease: fewer near a job's end, so that the workers finish together."""
    return int(min(DEEP_BATCH_SIZE if job.kind == "deep" else BATCH_SIZE, 1 + job.pending // 6))


@cache
def _free_items(dialect: str) -> sa.Select:
    """Selects a job's oldest items that are not leased, and share no content with one that is."""
    job, moment = sa.bindparam("job", type_=Name), sa.bindparam("now", type_=sa.Double)
    busy = items.alias()
    twin_is_leased = sa.exists().where(
        busy.c.sha256 == items.c.sha256,
        busy.c.lease > moment,
        busy.c.job.concat("") == job,  # an expression, so that the index on content is used
    )
    # As a range, or PostgreSQL walks the primary key past every earlier job's items.
    of_job = (
        items.c.job == job if dialect == "sqlite" else (items.c.job >= job) & (items.c.job <= job)
    )
    free = select(ItemRecord, items).where(
        of_job, items.c.state == "pending", items.c.lease <= moment
    )
    in_order = free.where(~twin_is_leased).order_by(items.c.job, items.c.state, items.c.key)
    return in_order.limit(sa.bindparam("size", type_=sa.Integer))


def _next_batch(writer: sa.Connection, job: JobRecord) -> list[ItemRecord]:
    wanted = {"job": job.id, "now": now(writer), "size": batch_size(job)}
    batch: list[ItemRecord] = []
    for item in starmap(ItemRecord, writer.execute(_free_items(writer.dialect.name), wanted).all()):
        if item.attempts >= MAX_ATTEMPTS:
            jobs.fail(writer, item, f"set aside: its worker died on each of {MAX_ATTEMPTS} tries")
        elif not item.attempts:
            batch.append(item)
        elif not batch:
            return [item]  # alone, so that the file which kills workers takes no other with it
    return batch


@writes
def renew(writer: sa.Connection, held: Claim, seconds: float) -> None:
    keys = [item.key for item in held.items]
    leased = items.update().where(items.c.key.in_(keys), items.c.lease > 0)
    writer.execute(leased.values(lease=now(writer) + seconds))


@writes
def release(writer: sa.Connection, held: Claim, but: Collection[int] = ()) -> None:
    """Give items back, without counting the attempt against them."""
    if keys := [item.key for item in held.items if item.key not in but]:
        leased = items.update().where(items.c.key.in_(keys), items.c.attempts > 0)
        writer.execute(leased.values(lease=0, attempts=items.c.attempts - 1))


@reads
def still_pending(reader: sa.Connection, held: Claim) -> list[ItemRecord]:
    """The claim's items that were not cancelled, withdrawn or finished by another worker."""
    rows = reader.execute(_ITEMS, {"values": [item.key for item in held.items]})
    return [ItemRecord(*row) for row in rows if row.state == "pending"]


@writes
def fail(writer: sa.Connection, held: Claim, reason: str) -> None:
    for item in still_pending(writer, held):
        jobs.fail(writer, item, reason)
