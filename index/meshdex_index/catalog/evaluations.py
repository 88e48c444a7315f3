"""Stored evaluation runs, and the schedules that start them."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import msgspec
import sqlalchemy as sa

from meshdex_index.catalog import jobs
from meshdex_index.catalog.connection import now
from meshdex_index.catalog.schema import evaluations, schedules
from meshdex_index.quality.results import Evaluation
from meshdex_index.values import EvaluationPlan, Schedule
from meshdex_shapes.errors import NotFoundError

_NEWEST_FIRST = evaluations.c.number.desc()


def start(writer: sa.Connection, collection: int, plan: EvaluationPlan) -> str:
    """Queue a run as a job of one item, and return the job's id."""
    job = jobs.create(writer, collection, "evaluate", asdict(plan))
    jobs.enqueue(writer, job, [{"id": ""}])
    jobs.close(writer, job.id)
    return str(job.id)


def store(writer: sa.Connection, job: sa.Row, run: Evaluation) -> None:
    brief = {name: replace(result, classes={}, queries=()) for name, result in run.methods.items()}
    writer.execute(
        evaluations.insert().values(
            collection=job.collection,
            job=job.id,
            basis=run.basis,
            summary=msgspec.json.encode(replace(run, methods=brief)).decode(),
            detail=msgspec.json.encode(run).decode(),
        )
    )


def recent(
    reader: sa.Connection, collection: int, limit: int, before: int = 0, basis: str = ""
) -> list[Evaluation]:
    """Summaries, newest first."""
    wanted = sa.select(evaluations.c.number, evaluations.c.summary)
    wanted = wanted.where(evaluations.c.collection == collection)
    if before:
        wanted = wanted.where(evaluations.c.number < before)
    if basis:
        wanted = wanted.where(evaluations.c.basis == basis)
    return [
        _decode_run(*row) for row in reader.execute(wanted.order_by(_NEWEST_FIRST).limit(limit))
    ]


def whole(reader: sa.Connection, collection: int, number: int, job: str) -> Evaluation:
    wanted = sa.select(evaluations.c.number, evaluations.c.detail)
    wanted = wanted.where(evaluations.c.collection == collection)
    if number:
        wanted = wanted.where(evaluations.c.number == number)
    if job:
        wanted = wanted.where(evaluations.c.job == jobs.row_of(reader, job).id)
    row = reader.execute(wanted.order_by(_NEWEST_FIRST).limit(1)).first()
    if row is None:
        raise NotFoundError("this collection has no such evaluation")
    return _decode_run(*row)


def _decode_run(number: int, text: str) -> Evaluation:
    return replace(msgspec.json.decode(text, type=Evaluation), number=number)


def set_schedule(writer: sa.Connection, collection: int, schedule: Schedule) -> None:
    remove_schedule(writer, collection, schedule.name)
    writer.execute(
        schedules.insert().values(
            collection=collection,
            name=schedule.name,
            timing=schedule.when,
            plan=msgspec.json.encode(schedule.plan).decode(),
            last_run=now(writer),
        )
    )


def remove_schedule(writer: sa.Connection, collection: int, name: str) -> bool:
    named = schedules.delete().where(schedules.c.collection == collection, schedules.c.name == name)
    return bool(writer.execute(named).rowcount)


def schedule_rows(reader: sa.Connection) -> Sequence[sa.Row]:
    return reader.execute(schedules.select().order_by(schedules.c.name)).all()


def as_schedule(row: sa.Row) -> Schedule:
    return Schedule(row.name, row.timing, msgspec.json.decode(row.plan, type=EvaluationPlan))


def start_scheduled(writer: sa.Connection, row: sa.Row) -> str | None:
    """Start a schedule's run, unless another beat just has, or its last one is still waiting."""
    unchanged = schedules.update().where(
        schedules.c.collection == row.collection,
        schedules.c.name == row.name,
        schedules.c.last_run == row.last_run,
    )
    waiting = any(job.id == row.last_job for job in jobs.with_work(writer))
    if waiting or not writer.execute(unchanged.values(last_job="")).rowcount:
        return None
    job_id = start(writer, row.collection, as_schedule(row).plan)
    writer.execute(unchanged.values(last_run=now(writer), last_job=job_id))
    return job_id
