"""Starting, scheduling and reading evaluations."""

import time
from dataclasses import replace

from meshdex.engine.core import Core
from meshdex.pages import page_size
from meshdex_index import metadata
from meshdex_index.catalog import evaluations
from meshdex_index.quality.results import Evaluation
from meshdex_index.values import EvaluationPlan, Job, Schedule
from meshdex_shapes.errors import InputError, NotFoundError


class EvaluationCalls(Core):
    def start_evaluation(self, collection: str, plan: EvaluationPlan) -> Job:
        from meshdex_workers.steps.evaluation.job import checked_plan

        plan = checked_plan(plan)
        self.runner.check()
        job_id = evaluations.start(self.catalog, self.collection(collection).key, plan)
        return self._announce(job_id)

    def get_evaluation(self, collection: str, number: int, job: str) -> Evaluation:
        return evaluations.whole(self.catalog, self.collection(collection).key, number, job)

    def list_evaluations(self, collection: str, before: int, limit: int) -> list[Evaluation]:
        return evaluations.recent(
            self.catalog, self.collection(collection).key, page_size(limit), before
        )

    def set_schedule(self, collection: str, schedule: Schedule) -> None:
        from meshdex_workers.runners.beat import next_run
        from meshdex_workers.steps.evaluation.job import checked_plan

        if not 0 < len(schedule.name) <= 100 or not schedule.name.isprintable():
            raise InputError("a schedule needs a name of up to 100 printable characters")
        if any(query.picture for query in schedule.plan.queries):
            raise InputError("a schedule keeps words as queries, but no pictures")
        schedule = replace(schedule, plan=checked_plan(schedule.plan))
        next_run(schedule.when, time.time())
        evaluations.set_schedule(self.catalog, self.collection(collection).key, schedule)

    def list_schedules(self, collection: str) -> list[Schedule]:
        key = self.collection(collection).key
        every = evaluations.every_schedule(self.catalog)
        return [each.as_schedule() for each in every if each.collection == key]

    def remove_schedule(self, collection: str, name: str) -> None:
        key = self.collection(collection).key
        if not evaluations.remove_schedule(self.catalog, key, metadata.storable(name)):
            raise NotFoundError(f"there is no schedule {name[:100]!r}")
