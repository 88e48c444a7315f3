"""Jobs, their counters and their failures."""

import json
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from meshdex_index import metadata
from meshdex_index.catalog import loose_files
from meshdex_index.catalog.connection import now
from meshdex_index.catalog.lookups import among, in_collection, look_up
from meshdex_index.catalog.schema import collections, items, jobs
from meshdex_index.chunking import chunks
from meshdex_index.values import Failure, Job, Json, sequel_id
from meshdex_shapes.errors import NotFoundError

SILENCE_SECONDS = 60  # after this long without files, a job shows as interrupted
KEEP_SECONDS = 30 * 86_400

_BLANK_ITEM = {
    "name": "",
    "source": "",
    "stamp": "",
    "content": "",
    "given_units": "",
    "parts": False,
    "metadata": metadata.EMPTY,
    "slot": None,
    "state": "pending",
    "reason": "",
}
_JOBS = sa.select(jobs, collections.c.name.label("collection_name")).join(
    collections, collections.c.key == jobs.c.collection
)
# Each batch runs these. Building a statement takes SQLAlchemy longer than running it.
_JOB = _JOBS.where(jobs.c.id == sa.bindparam("job"))
_WITH_WORK = _JOBS.where(jobs.c.pending > 0).order_by(jobs.c.pending)
_COUNTERS = ("added", "replaced", "unchanged", "failed", "unsupported", "skipped", "pending")
_TALLY = (
    jobs.update()
    .where(jobs.c.id == sa.bindparam("job"))
    .values({name: jobs.c[name] + sa.bindparam(f"more_{name}") for name in _COUNTERS})
    .values(touched=sa.bindparam("now"))
)
_ADDING_TO = sa.select(jobs.c.collection).where(
    jobs.c.id == sa.bindparam("job"), jobs.c.kind == "add"
)
_TALLY_COLLECTION = (
    collections.update()
    .where(collections.c.key == _ADDING_TO.scalar_subquery())
    .values({n: collections.c[n] + sa.bindparam(f"more_{n}") for n in ("added", "failed")})
)
_DELETE_PENDING = (
    items.delete().where(among(items.c.key), items.c.state == "pending").returning(items.c.key)
)


def create(
    writer: sa.Connection, collection: int, kind: str, options: Json, job_id: str = ""
) -> sa.Row:
    job_id = job_id or secrets.token_hex(6)
    writer.execute(
        jobs.insert().values(
            id=job_id,
            collection=collection,
            kind=kind,
            state="receiving",
            options=json.dumps(options),
            created=now(writer),
            touched=now(writer),
        )
    )
    return row_of(writer, job_id)


def row_of(reader: sa.Connection, job_id: str) -> sa.Row:
    row = reader.execute(_JOB, {"job": metadata.storable(job_id)}).first()
    if row is None:
        raise NotFoundError(f"there is no job {job_id[:100]!r}")
    return row


def as_job(row: sa.Row) -> Job:
    if row.state == "closed":
        state = "running" if row.pending else "done"
    elif row.state == "receiving" and time.time() - row.touched > SILENCE_SECONDS:
        state = "interrupted"
    else:
        state = row.state
    return Job(
        row.id,
        row.collection_name,
        row.kind,
        state,
        datetime.fromtimestamp(row.created, UTC).isoformat(timespec="seconds"),
        *(row.added, row.replaced, row.unchanged, row.failed, row.unsupported, row.skipped),
        row.pending,
    )


def recent(reader: sa.Connection, collection: int, before: str, limit: int) -> list[Job]:
    """A page of jobs, newest first, older than the job `before` if one is named."""
    wanted = _JOBS.where(jobs.c.collection == collection)
    if before:
        wanted = wanted.where(jobs.c.created < row_of(reader, before).created)
    return [
        as_job(row) for row in reader.execute(wanted.order_by(jobs.c.created.desc()).limit(limit))
    ]


def with_work(reader: sa.Connection) -> Sequence[sa.Row]:
    """Jobs with pending items, the shortest first, so that one file never waits for a million."""
    return reader.execute(_WITH_WORK).all()


def tally(writer: sa.Connection, job_id: str, counts: Mapping[str, int]) -> None:
    steps = {f"more_{name}": counts.get(name, 0) for name in _COUNTERS}
    writer.execute(_TALLY, {"job": job_id, "now": now(writer), **steps})
    if steps["more_added"] > 0 or steps["more_failed"] > 0:
        writer.execute(_TALLY_COLLECTION, {"job": job_id, **steps})


def enqueue(writer: sa.Connection, job: sa.Row, rows: Sequence[Mapping[str, Any]]) -> None:
    """Add items to a job: pending ones, unless a row has a `state` of its own."""
    full = [{**_BLANK_ITEM, **row, "job": job.id, "collection": job.collection} for row in rows]
    if full:
        writer.execute(items.insert(), full)
    tally(writer, job.id, Counter(str(row["state"]) for row in full))


def enqueue_learning(writer: sa.Connection, job: sa.Row, shapes: Sequence[sa.Row]) -> None:
    """Queue stored shapes for their learned descriptors, in the sequel of `job`."""
    if not shapes:
        return
    try:
        sequel = row_of(writer, sequel_id(job.id))
    except NotFoundError:
        sequel = create(writer, job.collection, "deep", {}, sequel_id(job.id))
        close(writer, sequel.id)
    if sequel.state != "cancelled":
        enqueue(
            writer, sequel, [{"id": s.id, "slot": s.slot, "content": s.content} for s in shapes]
        )


def pending_items(
    reader: sa.Connection, collection: int, column: str, values: Iterable[str]
) -> list[sa.Row]:
    """The users' pending items whose `column` holds one of `values`, oldest first."""
    rows = look_up(reader, items, collection, column, values)
    return sorted(row for row in rows if row.state == "pending" and row.slot is None)


def failure_row(failure: Failure) -> dict[str, Any]:
    return {
        "id": metadata.normal_id(failure.id)[: metadata.MAX_ID_BYTES // 4],
        "state": "unsupported" if failure.unsupported else "failed",
        "reason": metadata.storable(failure.reason)[:2000],
    }


def close(writer: sa.Connection, job_id: str) -> None:
    """No more items will come."""
    receiving = jobs.update().where(jobs.c.id == job_id, jobs.c.state == "receiving")
    writer.execute(receiving.values(state="closed"))


def failures(
    reader: sa.Connection, job_id: str, after: int, limit: int
) -> list[tuple[int, Failure]]:
    failed = items.select().where(
        items.c.job == row_of(reader, job_id).id,
        items.c.state.in_(["failed", "unsupported"]),
        items.c.key > after,
    )
    return [
        (row.key, Failure(row.id, row.reason, row.state == "unsupported"))
        for row in reader.execute(failed.order_by(items.c.key).limit(limit))
    ]


def retry(writer: sa.Connection, job_id: str) -> None:
    """Make failed items pending again, where their files are in the store."""
    job = row_of(writer, job_id)
    failed = items.update().where(items.c.job == job.id, items.c.state == "failed")
    if job.kind != "evaluate":
        failed = failed.where(items.c.content != "")
    again = writer.execute(failed.values(state="pending", attempts=0, lease=0, reason="")).rowcount
    if again:
        tally(writer, job.id, {"pending": again, "failed": -again})
    if as_job(job).state != "receiving":
        writer.execute(jobs.update().where(jobs.c.id == job.id).values(state="closed"))


def cancel(writer: sa.Connection, job_id: str) -> None:
    """Drop what is pending. What is indexed stays."""
    job = row_of(writer, job_id)
    if as_job(job).state == "done":
        return
    _delete_items(writer, items.c.job == job.id, items.c.state == "pending")
    writer.execute(jobs.update().where(jobs.c.id == job.id).values(state="cancelled", pending=0))


def withdraw(writer: sa.Connection, collection: int, ids: Iterable[str]) -> set[str]:
    """Make sure that no queued or retried item brings these ids back; return those queued."""
    queued = set()
    for chunk in chunks(ids):
        named = sa.and_(in_collection(items, collection), items.c.id.in_(chunk))
        rows = writer.execute(items.select().where(named)).all()
        pending = [row for row in rows if row.state == "pending"]
        queued |= {row.id for row in pending}
        settle(writer, [(row, None) for row in pending])
        if rows:
            writer.execute(items.update().where(named).values(content=""))
            loose_files.mark(writer, (row.content for row in rows))
    return queued


def settle(writer: sa.Connection, outcomes: Sequence[tuple[sa.Row, str | None]]) -> None:
    """Delete pending items, counting each as "added", "replaced", "unchanged" or nothing."""
    counts: dict[str, Counter[str]] = {}
    deleted: set[int] = set()
    for keys in chunks(item.key for item, _ in outcomes):
        deleted.update(writer.scalars(_DELETE_PENDING, {"values": keys}))
    for item, outcome in (pair for pair in outcomes if pair[0].key in deleted):
        count = counts.setdefault(item.job, Counter())
        count["pending"] -= 1
        count.update({outcome, "added"} if outcome == "replaced" else [outcome] if outcome else [])
    for job_id, count in counts.items():
        tally(writer, job_id, count)


def fail(writer: sa.Connection, item: sa.Row, reason: str) -> None:
    pending = items.update().where(items.c.key == item.key, items.c.state == "pending")
    failed = pending.values(state="failed", lease=0, reason=metadata.storable(reason)[:2000])
    if writer.execute(failed).rowcount:
        tally(writer, item.job, {"pending": -1, "failed": 1})


def prune(writer: sa.Connection) -> None:
    """Forget long-finished jobs, and with them the stored copies of files that failed."""
    old = sa.and_(jobs.c.pending == 0, jobs.c.touched < now(writer) - KEEP_SECONDS)
    _delete_items(writer, items.c.job.in_(sa.select(jobs.c.id).where(old)))
    writer.execute(jobs.delete().where(old))


def _delete_items(writer: sa.Connection, *conditions: sa.ColumnElement[bool]) -> None:
    deleted = writer.scalars(items.delete().where(*conditions).returning(items.c.content))
    loose_files.mark(writer, deleted.all())
