"""Stored evaluation runs, and the schedules that start them."""

from dataclasses import dataclass, replace

import msgspec
import sqlalchemy as sa

from meshdex_index.catalog import history, jobs, leases, surveys
from meshdex_index.catalog.connection import now, reads, writes
from meshdex_index.catalog.lookups import select
from meshdex_index.catalog.schema import evaluations, schedules
from meshdex_index.quality.results import Evaluation, find_drops
from meshdex_index.values import EvaluationPlan, Schedule
from meshdex_shapes.errors import NotFoundError

_NEWEST_FIRST = evaluations.c.number.desc()


@dataclass(frozen=True)
class ScheduleRecord:
    collection: int
    name: str
    timing: str
    plan: str
    last_run: float
    last_job: str | None

    def as_schedule(self) -> Schedule:
        return Schedule(self.name, self.timing, msgspec.json.decode(self.plan, type=EvaluationPlan))


@writes
def start(writer: sa.Connection, collection: int, plan: EvaluationPlan) -> str:
    """Queue a run as a job of one item, and return the job's id.

    The queries go with the item: they may hold pictures, and a job's row is read all the time.
    """
    queries = msgspec.json.encode({"queries": plan.queries}).decode()
    return surveys.start(writer, collection, "evaluate", replace(plan, queries=()), queries)


@writes
def store(
    writer: sa.Connection, claim: leases.Claim, run: Evaluation, threshold: float
) -> Evaluation:
    """Store a job's run, with the drops since each method's last run on the same basis."""
    for item in leases.still_pending(writer, claim):
        earlier = recent(writer, item.collection, 100, basis=run.basis)
        for name, scores in run.methods.items():
            previous = next((each for each in earlier if name in each.methods), None)
            drops = find_drops(previous, replace(run, methods={name: scores}), threshold)
            run = replace(run, drops=run.drops + drops)
        brief = {name: replace(each, classes={}, queries=()) for name, each in run.methods.items()}
        last = sa.select(sa.func.max(evaluations.c.number)).filter_by(collection=item.collection)
        writer.execute(
            evaluations.insert().values(
                collection=item.collection,
                number=1 + (writer.scalar(last) or 0),
                job=item.job,
                basis=run.basis,
                summary=msgspec.json.encode(replace(run, methods=brief)).decode(),
                detail=msgspec.json.encode(run).decode(),
            )
        )
        jobs.settle(writer, [(item, "added")])
    return run


@reads
def recent(
    reader: sa.Connection, collection: int, limit: int, before: int = 0, basis: str = ""
) -> list[Evaluation]:
    """The latest runs, newest first, without the figures of single classes and queries."""
    wanted = sa.select(evaluations.c.number, evaluations.c.summary)
    wanted = wanted.where(evaluations.c.collection == collection)
    if before:
        wanted = wanted.where(evaluations.c.number < before)
    if basis:
        wanted = wanted.where(evaluations.c.basis == basis)
    return [
        _decode_run(*row) for row in reader.execute(wanted.order_by(_NEWEST_FIRST).limit(limit))
    ]


@reads
def whole(reader: sa.Connection, collection: int, number: int, job: str) -> Evaluation:
    wanted = sa.select(evaluations.c.number, evaluations.c.detail)
    wanted = wanted.where(evaluations.c.collection == collection)
    if number:
        wanted = wanted.where(evaluations.c.number == number)
    if job:
        wanted = wanted.where(evaluations.c.job == jobs.by_id(reader, job).id)
    row = reader.execute(wanted.order_by(_NEWEST_FIRST).limit(1)).first()
    if row is None:
        raise NotFoundError("this collection has no such evaluation")
    return _decode_run(*row)


def _decode_run(number: int, text: str) -> Evaluation:
    return replace(msgspec.json.decode(text, type=Evaluation), number=number)


@writes
def set_schedule(writer: sa.Connection, collection: int, schedule: Schedule) -> None:
    writer.execute(schedules.delete().filter_by(collection=collection, name=schedule.name))
    history.note(writer, collection, "set schedule", [schedule.name])
    writer.execute(
        schedules.insert().values(
            collection=collection,
            name=schedule.name,
            timing=schedule.when,
            plan=msgspec.json.encode(schedule.plan).decode(),
            last_run=now(writer),
        )
    )


@writes
def remove_schedule(writer: sa.Connection, collection: int, name: str) -> bool:
    count = writer.execute(schedules.delete().filter_by(collection=collection, name=name)).rowcount
    history.note(writer, collection, "removed schedule", [name] * count)
    return bool(count)


@reads
def every_schedule(reader: sa.Connection) -> list[ScheduleRecord]:
    found = reader.execute(select(ScheduleRecord, schedules).order_by(schedules.c.name))
    return [ScheduleRecord(*row) for row in found]


@writes
def start_scheduled(writer: sa.Connection, row: ScheduleRecord) -> str | None:
    """Start a schedule's run, unless another beat just has, or its last one is still waiting."""
    unchanged = schedules.update().where(
        schedules.c.collection == row.collection,
        schedules.c.name == row.name,
        schedules.c.last_run == row.last_run,
    )
    waiting = any(job.id == row.last_job for job in jobs.with_work(writer))
    if waiting or not writer.execute(unchanged.values(last_job="")).rowcount:
        return None
    job_id = start(writer, row.collection, row.as_schedule().plan)
    writer.execute(unchanged.values(last_run=now(writer), last_job=job_id))
    return job_id
