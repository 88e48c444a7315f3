"""Starting, scheduling and reading evaluations."""

import time
from dataclasses import replace

from meshdex.engine.core import Core, page_size
from meshdex_index import metadata
from meshdex_index.catalog import collections, evaluations
from meshdex_index.quality.results import Evaluation
from meshdex_index.values import EvaluationPlan, Job, Schedule
from meshdex_shapes.errors import InputError, NotFoundError


class EvaluationCalls(Core):
    def start_evaluation(self, collection: str, plan: EvaluationPlan) -> Job:
        from meshdex_workers.steps.evaluation.job import checked_plan

        plan = checked_plan(plan)
        self.runner.check()
        with self.catalog.write() as writer:
            job_id = evaluations.start(writer, collections.by_name(writer, collection).key, plan)
        return self._announce(job_id)

    def get_evaluation(self, collection: str, number: int, job: str) -> Evaluation:
        key = self.collection(collection).key
        with self.catalog.read() as reader:
            return evaluations.whole(reader, key, number, job)

    def list_evaluations(self, collection: str, before: int, limit: int) -> list[Evaluation]:
        key = self.collection(collection).key
        with self.catalog.read() as reader:
            return evaluations.recent(reader, key, page_size(limit), before)

    def set_schedule(self, collection: str, schedule: Schedule) -> None:
        from meshdex_workers.runners.beat import next_run
        from meshdex_workers.steps.evaluation.job import checked_plan

        if not 0 < len(schedule.name) <= 100 or not schedule.name.isprintable():
            raise InputError("a schedule needs a name of up to 100 printable characters")
        schedule = replace(schedule, plan=checked_plan(schedule.plan))
        next_run(schedule.when, time.time())
        with self.catalog.write() as writer:
            evaluations.set_schedule(writer, collections.by_name(writer, collection).key, schedule)

    def list_schedules(self, collection: str) -> list[Schedule]:
        key = self.collection(collection).key
        with self.catalog.read() as reader:
            rows = evaluations.schedule_rows(reader)
        return [evaluations.as_schedule(row) for row in rows if row.collection == key]

    def remove_schedule(self, collection: str, name: str) -> None:
        with self.catalog.write() as writer:
            key = collections.by_name(writer, collection).key
            if not evaluations.remove_schedule(writer, key, metadata.storable(name)):
                raise NotFoundError(f"there is no schedule {name[:100]!r}")
