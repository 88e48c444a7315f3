"""Surveys: jobs that look at a whole collection, change nothing, and keep what they find."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from itertools import filterfalse
from typing import Any

import msgspec
import sqlalchemy as sa

from meshdex_index.catalog import findings, jobs, leases
from meshdex_index.catalog.connection import reads, writes
from meshdex_index.catalog.records import JobRecord
from meshdex_index.catalog.schema import findings as finding_rows
from meshdex_index.catalog.schema import jobs as job_rows
from meshdex_shapes.errors import ConflictError, NotFoundError

KEPT = 10  # of each kind, for each collection


@writes
def start(
    writer: sa.Connection, collection: int, kind: str, plan: Any, metadata: str = "{}"
) -> str:
    """Queue a dataclass as a job of one item, and return the job's id."""
    job = jobs.create(writer, collection, kind, asdict(plan))
    jobs.enqueue(writer, job, [{"id": "", "metadata": metadata}])
    jobs.close(writer, job.id)
    return job.id


def plan_of[Plan](claim: leases.Claim, kind: type[Plan]) -> Plan:
    """What `start` was given: the plan, with the fields that its item's `metadata` holds."""
    plan, more = json.loads(claim.job.options), json.loads(claim.items[0].metadata)
    return msgspec.convert(plan | more, kind)


@writes
def record_progress(writer: sa.Connection, claim: leases.Claim, percent: int) -> None:
    writer.execute(job_rows.update().where(job_rows.c.id == claim.job.id).values(percent=percent))


@writes
def store(
    writer: sa.Connection, claim: leases.Claim, found: Sequence[Any], contents: findings.Contents
) -> None:
    """Finish a job with its findings, which were made for shapes with these `contents`."""
    for item in leases.still_pending(writer, claim):
        findings.insert(writer, claim.job, found, contents)
        record_progress(writer, claim, 100)
        jobs.settle(writer, [(item, "added")])
        older = writer.scalars(_finished_jobs(item.collection, claim.job.kind).offset(KEPT)).all()
        older = [job_id for job_id in older if job_id != item.job]
        writer.execute(finding_rows.delete().where(finding_rows.c.job.in_(older)))
        writer.execute(job_rows.delete().where(job_rows.c.id.in_(older)))


@reads
def finished_job(reader: sa.Connection, collection: int, kind: str, job_id: str) -> JobRecord:
    """The job of that id, or with none the latest of its kind."""
    ids = [job_id] if job_id else reader.scalars(_finished_jobs(collection, kind)).all()
    found = (jobs.by_id(reader, each) for each in ids)
    if (job := next(filterfalse(jobs.looks_past_caller, found), None)) is None:
        raise NotFoundError(f"no {kind} job has finished in this collection")
    if (job.collection, job.kind) != (collection, kind):
        raise NotFoundError(f"{job.id} is no {kind} job of this collection")
    if not job.added:
        raise ConflictError(f"job {job.id} has no result: it is {jobs.state_of(job)}")
    return job


def _finished_jobs(collection: int, kind: str) -> sa.Select:
    alike = (job_rows.c.collection == collection) & (job_rows.c.kind == kind)
    done = sa.select(job_rows.c.id).where(alike, job_rows.c.added > 0)
    return done.order_by(job_rows.c.created.desc())
