"""`Collection.jobs` and `Collection.evaluations`."""

import builtins
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Unpack

from meshdex import submission
from meshdex.client.arguments import EvaluateArguments
from meshdex.client.inputs import PathLike
from meshdex.messages import AddReport, ShapeRef
from meshdex.service import Service
from meshdex.submission import Progress
from meshdex_index.quality.results import Evaluation
from meshdex_index.values import EvaluationPlan, Failure, Job, Schedule
from meshdex_shapes.errors import InputError

Labels = PathLike | Mapping[str, str] | None


class Jobs:
    def __init__(self, service: Service, collection: str) -> None:
        self._service = service
        self._collection = collection

    def list(self, before: str = "", limit: int = 100) -> builtins.list[Job]:
        """Newest first, from the one before the job `before`."""
        return self._service.list_jobs(self._collection, before, limit)

    def get(self, job: str) -> Job:
        return self._service.get_job(job)

    def watch(self, job: str) -> Iterator[Job]:
        """Its progress whenever that changes, until it ends."""
        return self._service.watch_job(job)

    def wait(self, job: str, progress: Progress | None = None) -> AddReport:
        return submission.wait(self._service, job, progress)

    def failures(self, job: str) -> Iterator[Failure]:
        return submission.failures(self._service, job)

    def retry(self, job: str) -> Job:
        """Queue its failed and cancelled files again. Raises ConflictError if none can be."""
        return self._service.retry_job(job)

    def cancel(self, job: str) -> Job:
        """Set aside the files that wait. Those already indexed stay."""
        return self._service.cancel_job(job)


class Evaluations:
    """`labels` and `plan` are as in `Collection.evaluate`."""

    def __init__(self, service: Service, collection: str) -> None:
        self._service = service
        self._collection = collection

    def start(self, labels: Labels = None, **plan: Unpack[EvaluateArguments]) -> Job:
        return self._service.start_evaluation(self._collection, _plan(labels, plan))

    def get(self, number: int = 0, *, job: str = "") -> Evaluation:
        """A run by its number or its job, or else the latest."""
        return self._service.get_evaluation(self._collection, number, job)

    def list(self, before: int = 0, limit: int = 100) -> builtins.list[Evaluation]:
        """Newest first, without the figures of single classes and queries."""
        return self._service.list_evaluations(self._collection, before, limit)

    def report(self, evaluation: Evaluation) -> str:
        """One self-contained HTML page."""
        from meshdex.reports import evaluation_report

        def thumbnail(shape_id: str) -> bytes:
            return self._service.get_thumbnail(self._collection, ShapeRef(shape_id), 160)

        return evaluation_report(evaluation, thumbnail)

    def schedule(
        self, name: str, when: str, labels: Labels = None, **plan: Unpack[EvaluateArguments]
    ) -> None:
        """Have `meshdex beat` start a run every "6h", say, or by a cron line in UTC."""
        self._service.set_schedule(self._collection, Schedule(name, when, _plan(labels, plan)))

    def schedules(self) -> builtins.list[Schedule]:
        return self._service.list_schedules(self._collection)

    def unschedule(self, name: str) -> None:
        self._service.remove_schedule(self._collection, name)


def _plan(labels: Labels, given: Mapping[str, Any]) -> EvaluationPlan:
    plan = {name: value for name, value in given.items() if value is not None}
    methods = plan.get("methods", ())
    plan["methods"] = (methods,) if isinstance(methods, str) else tuple(methods)
    if plan.get("queries") == "classes":
        plan |= {"queries": (), "class_names": True}
    elif "queries" in plan:
        from meshdex_index.quality.labelled_queries import read_queries

        plan["queries"] = read_queries(plan["queries"])
    if labels is None:
        return EvaluationPlan(**plan)
    if not labels:
        raise InputError("the labels are empty")
    if isinstance(labels, Mapping):
        return EvaluationPlan({str(key): str(label) for key, label in labels.items()}, **plan)
    if isinstance(labels, os.PathLike) or Path(labels).is_file():
        from meshdex_index.quality.labels import read_labels

        return EvaluationPlan(read_labels(labels), **plan)
    return EvaluationPlan(label_key=labels, **plan)
