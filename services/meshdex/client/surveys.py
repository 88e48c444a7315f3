"""Waits for a survey, such as families, and gathers what it found."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Any

from meshdex import submission
from meshdex.pages import every_page
from meshdex.service import Service
from meshdex.submission import Progress
from meshdex_index.values import Job
from meshdex_shapes.errors import ConflictError, InputError, MeshdexError


def finish(service: Service, job: Job, progress: Progress | None) -> None:
    """Wait for a survey or an evaluation, and raise if it has no result. Ctrl-C cancels it."""
    try:
        report = submission.wait(service, job.id, progress)
    except KeyboardInterrupt:
        with contextlib.suppress(MeshdexError):
            service.cancel_job(job.id)
        raise
    for failure in report.failed:
        raise InputError(failure.reason)
    if report.state != "done":
        raise ConflictError(f"job {job.id} was {report.state}")


def findings(
    service: Service, job: Job, list_page: Callable[..., Any], progress: Progress | None
) -> list[Any]:
    """Wait for a survey's job to end, and fetch all that it found with the call `list_page`."""
    finish(service, job, progress)
    pages = every_page(partial(list_page, job.collection, job.id), start=0)
    return [finding for page in pages for finding in getattr(page, job.kind)]
