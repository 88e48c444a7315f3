"""Jobs, their counters and their failures."""

import json
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import filterfalse, islice
from typing import Any

import sqlalchemy as sa

from meshdex_index import callers, metadata
from meshdex_index.catalog import history, loose_files
from meshdex_index.catalog.connection import Catalog, as_iso, now, reads, writes
from meshdex_index.catalog.lookups import among, in_collection, look_up, select
from meshdex_index.catalog.records import NO_FILE, ItemRecord, JobRecord, ShapeRecord
from meshdex_index.catalog.schema import collections, findings, items, jobs
from meshdex_index.chunking import chunks
from meshdex_index.values import FILE_JOBS, Failure, FileWarning, Job, Json
from meshdex_shapes.errors import ConflictError, NotFoundError

SILENCE_SECONDS = 60  # after this long without files, a job shows as interrupted
KEEP_SECONDS = 30 * 86_400

_BLANK_ITEM = {**NO_FILE.file_columns(), "slot": None, "state": "pending", "reason": ""}
_JOBS = select(JobRecord, jobs)
# Each batch runs these. Building a statement takes SQLAlchemy longer than running it.
_JOB = _JOBS.where(jobs.c.id == sa.bindparam("job"))
_WITH_WORK = _JOBS.where(jobs.c.pending > 0).order_by(jobs.c.pending)
_COLLECTION_NAME = sa.select(collections.c.name).where(collections.c.key == sa.bindparam("key"))
_COUNTERS = (
    *("added", "replaced", "unchanged", "failed", "unsupported"),
    *("skipped", "pending", "cancelled", "unsent", "warnings"),
)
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


def create(writer: sa.Connection, collection: int, kind: str, options: Json) -> JobRecord:
    job_id, author = secrets.token_hex(6), callers.current()
    if kind not in ("add", "deep"):  # those are recorded by the shapes that they store
        history.note(writer, collection, f"started {kind}", [job_id])
    writer.execute(
        jobs.insert().values(
            id=job_id,
            collection=collection,
            kind=kind,
            state="receiving",
            options=json.dumps(options),
            created=now(writer),
            touched=now(writer),
            author=author.name,
            is_private=author.is_limited,
        )
    )
    return by_id(writer, job_id)


def by_id(reader: sa.Connection, job_id: str) -> JobRecord:
    row = reader.execute(_JOB, {"job": metadata.storable(job_id)}).first()
    if row is None:
        raise _no_such_job(job_id)
    return JobRecord(*row)


def _no_such_job(job_id: str) -> NotFoundError:
    return NotFoundError(f"there is no job {job_id[:100]!r}")


@reads
def check_visible(reader: sa.Connection, job_id: str) -> None:
    """To a key that does not reach it, a job does not exist."""
    job = by_id(reader, job_id)
    name = reader.execute(_COLLECTION_NAME, {"key": job.collection}).scalar_one()
    if not callers.current().reaches(name) or looks_past_caller(job):
        raise _no_such_job(job_id)


def looks_past_caller(job: JobRecord) -> bool:
    """Whether it compares its collection with one that the caller's key does not reach."""
    against = json.loads(job.options).get("against")
    return bool(against) and not callers.current().reaches(against)


@reads
def get(reader: sa.Connection, job_id: str) -> Job:
    return as_job(reader, by_id(reader, job_id))


def state_of(job: JobRecord) -> str:
    if job.state == "receiving" and time.time() - job.touched > SILENCE_SECONDS:
        return "interrupted"
    if job.state != "closed":
        return job.state
    if job.pending:
        return "running"
    if job.cut_short:
        return "interrupted"
    return "failed" if job.failed + job.unsupported and not job.added + job.unchanged else "done"


def as_job(reader: sa.Connection, job: JobRecord) -> Job:
    name = reader.execute(_COLLECTION_NAME, {"key": job.collection}).scalar() or ""
    created = as_iso(job.created)
    counts = {counter: getattr(job, counter) for counter in (*_COUNTERS, "percent")}
    return Job(job.id, name, job.kind, state_of(job), created, follow_up=job.follow_up, **counts)


@reads
def recent(reader: sa.Connection, collection: int, before: str, limit: int) -> list[Job]:
    """A page of jobs, newest first, older than the job `before` if one is named."""
    wanted = _JOBS.where(jobs.c.collection == collection)
    if before:
        wanted = wanted.where(jobs.c.created < by_id(reader, before).created)
    newest = wanted.order_by(jobs.c.created.desc())
    if not callers.current().is_limited:
        newest = newest.limit(limit)
    found = (JobRecord(*row) for row in reader.execute(newest).all())
    return [as_job(reader, job) for job in islice(filterfalse(looks_past_caller, found), limit)]


@reads
def with_work(reader: sa.Connection) -> list[JobRecord]:
    """Jobs with pending items, the shortest first, so that one file never waits for a million."""
    return [JobRecord(*row) for row in reader.execute(_WITH_WORK)]


def tally(writer: sa.Connection, job_id: str, counts: Mapping[str, int]) -> None:
    steps = {f"more_{name}": counts.get(name, 0) for name in _COUNTERS}
    writer.execute(_TALLY, {"job": job_id, "now": now(writer), **steps})
    if steps["more_added"] > 0 or steps["more_failed"] > 0:
        writer.execute(_TALLY_COLLECTION, {"job": job_id, **steps})


def enqueue(writer: sa.Connection, job: JobRecord, rows: Sequence[Mapping[str, Any]]) -> None:
    """Add items to a job: pending ones, unless a row has a `state` of its own."""
    full = [{**_BLANK_ITEM, **row, "job": job.id, "collection": job.collection} for row in rows]
    if full:
        writer.execute(items.insert(), full)
    tally(writer, job.id, Counter(str(row["state"]) for row in full))


def enqueue_refresh(writer: sa.Connection, job: JobRecord, files: Iterable[ShapeRecord]) -> None:
    """Queue stored files to have what they lack computed."""
    enqueue(writer, job, [{**file.file_columns(), "slot": file.slot} for file in files])


def enqueue_follow_up(writer: sa.Connection, job_id: str, files: Sequence[ShapeRecord]) -> None:
    """Queue stored files for their slow descriptors, in a job that follows this one."""
    job = by_id(writer, job_id)
    if files and not job.follow_up:
        job = replace(job, follow_up=create(writer, job.collection, "deep", {}).id)
        close(writer, job.follow_up)
        _update(writer, job, follow_up=job.follow_up)
        _update(writer, by_id(writer, job.follow_up), is_private=job.is_private)
    if files:
        enqueue_refresh(writer, follow_up := by_id(writer, job.follow_up), files)
        if follow_up.state == "cancelled":
            _cancel_items(writer, follow_up)


def pending_items(
    reader: sa.Connection, collection: int, column: str, values: Iterable[str]
) -> list[ItemRecord]:
    """The users' pending items whose `column` holds one of `values`, oldest first."""
    rows = look_up(reader, ItemRecord, items, collection, column, values)
    waiting = (row for row in rows if row.state == "pending" and row.slot is None)
    return sorted(waiting, key=lambda item: item.key)


def failure_row(failure: Failure) -> dict[str, Any]:
    return {
        "id": metadata.normal_id(failure.id)[: metadata.MAX_ID_BYTES // 4],
        "state": "unsupported" if failure.unsupported else "failed",
        "reason": metadata.storable(failure.reason)[:2000],
    }


@writes
def pass_over(
    writer: sa.Connection, job_id: str, rejected: Sequence[Failure], skipped: int
) -> None:
    """Record the files that could not be read, and count those that are not models."""
    enqueue(writer, by_id(writer, job_id), [failure_row(failure) for failure in rejected])
    tally(writer, job_id, {"skipped": skipped})


@contextmanager
def only_once(catalog: Catalog, job_id: str, receipt: str) -> Iterator[sa.Connection]:
    """A transaction that leaves a receipt with an open job, or is undone if the job has it."""
    with catalog.write() as writer:
        job = by_id(writer, job_id)
        yield writer
        if look_up(writer, ItemRecord, items, job.collection, "id", [receipt]):
            writer.rollback()
        else:
            row = {"job": job.id, "collection": job.collection, "id": receipt, "state": "receipt"}
            writer.execute(items.insert(), _BLANK_ITEM | row)


def warn(writer: sa.Connection, item: ItemRecord, reasons: Sequence[str]) -> None:
    """Record the warnings about a file that has been indexed, for its job's report."""
    row = {**_BLANK_ITEM, "job": item.job, "collection": item.collection, "id": item.id}
    if reasons:
        writer.execute(items.insert(), [{**row, "state": "warning", "reason": r} for r in reasons])
        tally(writer, item.job, {"warnings": len(reasons)})


@writes
def close(
    writer: sa.Connection,
    job_id: str,
    rejected: Sequence[Failure] = (),
    skipped: int = 0,
    cut_short: bool = False,
) -> None:
    """No more items will come. The sender could not read the `rejected`, and passed over others."""
    if (job := by_id(writer, job_id)).state == "receiving":
        pass_over(writer, job.id, rejected, skipped)
        unsent = max(0, job.unsent - len(rejected)) if cut_short else 0
        _update(writer, job, state="closed", cut_short=cut_short, unsent=unsent)
        writer.execute(items.delete().where(items.c.job == job.id, items.c.state == "receipt"))


def _update(writer: sa.Connection, job: JobRecord, **values: Any) -> None:
    writer.execute(jobs.update().where(jobs.c.id == job.id).values(**values))


@reads
def failures(
    reader: sa.Connection, job_id: str, after: int, limit: int
) -> list[tuple[int, Failure]]:
    rows = _items_in(reader, job_id, ["failed", "unsupported"], after, limit)
    return [(place, Failure(row.id, row.reason, row.state == "unsupported")) for place, row in rows]


@reads
def warnings(
    reader: sa.Connection, job_id: str, after: int, limit: int
) -> list[tuple[int, FileWarning]]:
    rows = _items_in(reader, job_id, ["warning"], after, limit)
    return [(place, FileWarning(row.id, row.reason)) for place, row in rows]


def _items_in(
    reader: sa.Connection, job_id: str, states: list[str], after: int, limit: int
) -> list[tuple[int, sa.Row]]:
    """Each with its place in the job. Its key would tell how many files other collections had."""
    wanted = items.select().where(
        items.c.job == by_id(reader, job_id).id, items.c.state.in_(states)
    )
    rows = reader.execute(wanted.order_by(items.c.key).offset(max(0, after)).limit(limit))
    return list(enumerate(rows, max(0, after) + 1))


@writes
def retry(writer: sa.Connection, job_id: str) -> None:
    """Make failed and cancelled items pending again, where their files are in the store."""
    job, queued = by_id(writer, job_id), 0
    for state in ("failed", "cancelled"):
        left = items.update().where(items.c.job == job.id, items.c.state == state)
        if job.kind in FILE_JOBS:
            left = left.where(items.c.sha256 != "")
        count = writer.execute(
            left.values(state="pending", attempts=0, lease=0, reason="")
        ).rowcount
        tally(writer, job.id, {"pending": count, state: -count})
        queued += count
    history.note(writer, job.collection, "retried job", [job.id])
    if state_of(job) == "receiving":
        return
    cut_short = job.cut_short or job.state == "receiving"
    if not queued + job.pending and (cut_short or job.failed + job.unsupported + job.cancelled):
        cause = "were never sent" if cut_short else "were refused, removed or never uploaded"
        raise ConflictError(
            f"job {job.id} has nothing to retry: its other files {cause}, so add them again"
        )
    _update(writer, job, state="closed", cut_short=cut_short)


@writes
def cancel(writer: sa.Connection, job_id: str) -> None:
    """Set aside what is pending, for a retry. What is indexed stays."""
    job = by_id(writer, job_id)
    if job.pending or job.state == "receiving":
        history.note(writer, job.collection, "cancelled job", [job.id])
        _cancel_items(writer, job)
        _update(writer, job, state="cancelled", cut_short=job.cut_short or job.state == "receiving")


def _cancel_items(writer: sa.Connection, job: JobRecord) -> None:
    waiting = items.update().where(items.c.job == job.id, items.c.state == "pending")
    count = writer.execute(waiting.values(state="cancelled", lease=0)).rowcount
    tally(writer, job.id, {"pending": -count, "cancelled": count})


def withdraw(writer: sa.Connection, collection: int, ids: Iterable[str]) -> set[str]:
    """Make sure that no queued or retried item brings these ids back; return those queued."""
    queued = set()
    for chunk in chunks(ids):
        named = sa.and_(in_collection(items, collection), items.c.id.in_(chunk))
        rows = look_up(writer, ItemRecord, items, collection, "id", chunk)
        pending = [row for row in rows if row.state == "pending"]
        queued |= {row.id for row in pending}
        settle(writer, [(row, "cancelled") for row in pending])
        if rows:
            writer.execute(items.update().where(named).values(sha256=""))
            loose_files.mark(writer, (row.sha256 for row in rows))
    return queued


def give_up_files(writer: sa.Connection, collection: int, at_once: bool) -> list[str]:
    """Stop keeping the files that failed or were cancelled for a retry, and return their ids.

    `at_once` is as in `loose_files.mark`.
    """
    is_left = items.c.state.in_(["failed", "cancelled"]), items.c.slot.is_(None)
    kept = items.c.collection == collection, *is_left, items.c.sha256 != ""
    rows = writer.execute(sa.select(items.c.id, items.c.sha256).where(*kept)).all()
    writer.execute(items.update().where(*kept).values(sha256=""))
    loose_files.mark(writer, (row.sha256 for row in rows), at_once)
    return [row.id for row in rows]


def follow_renames(writer: sa.Connection, collection: int, new_ids: Mapping[str, str]) -> None:
    """Work on stored shapes takes their new ids. Older adds under any of the ids are withdrawn."""
    named = look_up(writer, ItemRecord, items, collection, "id", new_ids)
    refreshing = [item for item in named if item.slot is not None]
    for item in refreshing:
        writer.execute(items.update().where(items.c.key == item.key).values(id=""))
    withdraw(writer, collection, {*new_ids, *new_ids.values()})
    for item in refreshing:
        writer.execute(items.update().where(items.c.key == item.key).values(id=new_ids[item.id]))


def settle(writer: sa.Connection, outcomes: Sequence[tuple[ItemRecord, str]]) -> None:
    """Delete pending items, and count each under the counter of its job that is named with it."""
    counts: dict[str, Counter[str]] = {}
    deleted: set[int] = set()
    for keys in chunks(item.key for item, _ in outcomes):
        deleted.update(writer.scalars(_DELETE_PENDING, {"values": keys}))
    for item, outcome in (pair for pair in outcomes if pair[0].key in deleted):
        count = counts.setdefault(item.job, Counter())
        count["pending"] -= 1
        count.update({outcome, "added"} if outcome == "replaced" else [outcome])
    for job_id, count in counts.items():
        tally(writer, job_id, count)


@writes
def end_earlier_reindexes(writer: sa.Connection, job_id: str) -> None:
    """Once a reindex and its follow-up have ended, those before it have nothing left to do.

    `job_id` is either of the two. What a killed reindex left pending counts as unchanged.
    """
    of_collection = jobs.c.collection == by_id(writer, job_id).collection
    reindexes = _JOBS.where(of_collection, jobs.c.kind == "reindex").order_by(jobs.c.created)
    earlier: list[str] = []
    for job in [JobRecord(*row) for row in writer.execute(reindexes)]:
        own = [job.id, job.follow_up] if job.follow_up else [job.id]
        if job_id in own and all(state_of(by_id(writer, id)) in ("done", "failed") for id in own):
            for other in earlier:
                left = items.delete().where(items.c.job == other, items.c.state == "pending")
                if count := writer.execute(left).rowcount:
                    tally(writer, other, {"pending": -count, "unchanged": count})
        earlier += own


def fail(writer: sa.Connection, item: ItemRecord, reason: str) -> None:
    pending = items.update().where(items.c.key == item.key, items.c.state == "pending")
    failed = pending.values(state="failed", lease=0, reason=metadata.storable(reason)[:2000])
    if writer.execute(failed).rowcount:
        tally(writer, item.job, {"pending": -1, "failed": 1})


@writes
def prune(writer: sa.Connection) -> None:
    """Forget long-finished jobs, and with them the stored copies of files that were not indexed."""
    old = sa.and_(jobs.c.pending == 0, jobs.c.touched < now(writer) - KEEP_SECONDS)
    left = items.delete().where(items.c.job.in_(sa.select(jobs.c.id).where(old)))
    loose_files.mark(writer, writer.scalars(left.returning(items.c.sha256)).all())
    writer.execute(findings.delete().where(findings.c.job.in_(sa.select(jobs.c.id).where(old))))
    writer.execute(jobs.delete().where(old))
