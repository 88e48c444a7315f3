"""`meshdex jobs`."""

from typing import Any

import click

from meshdex.cli.adding import check_detach, detach_option, exit_for, show_report
from meshdex.cli.common import Target, broker_option, target_options, workers_option
from meshdex.cli.output import print_json, print_table
from meshdex.cli.progress import progress_bar
from meshdex_index.values import FILE_JOBS, Job

_ACTIONS = ("list", "watch", "failures", "retry", "cancel")
_COUNTS = ("added", "unchanged", "failed", "unsupported", "cancelled", "unsent", "pending")


@click.command()
@click.argument("action", type=click.Choice(_ACTIONS), default="list")
@click.argument("job", default="")
@detach_option
@broker_option
@workers_option
@target_options
def jobs(
    target: Target, as_json: bool, action: str, job: str, detach: bool, **settings: Any
) -> None:
    """List jobs; or watch one, list its failures, retry or cancel it.

    Retrying also resumes a job that was cancelled or interrupted.
    """
    if action != "list" and not job:
        raise click.UsageError(f"which job? `meshdex jobs {action} ID`")
    check_detach(target, detach, settings["broker"])
    with target.open(**settings) as shapes:
        if action == "list":
            _show(shapes.jobs.list(before=job), as_json)
        elif action == "cancel":
            _show([shapes.jobs.cancel(job)], as_json)
        elif action == "failures":
            failures = list(shapes.jobs.failures(job))
            if as_json:
                print_json({"failures": failures})
            else:
                print_table(("id", "reason"), ((each.id, each.reason) for each in failures))
        elif action == "retry" and detach:
            _show([shapes.jobs.retry(job)], as_json)
        else:
            if action == "retry":
                shapes.jobs.retry(job)
            with progress_bar(job) as bar:
                report = shapes.jobs.wait(job, bar.follow)
            show_report(report, as_json)
            exit_for(report)


def _show(found: list[Job], as_json: bool) -> None:
    if as_json:
        print_json({"jobs": found})
        return
    print_table(("job", "kind", "state", "created", *_COUNTS), map(_row, found))


def _row(job: Job) -> tuple[str, ...]:
    """A job is "done" once it has dealt with every file, even if it could not take them all."""
    is_partial = job.state == "done" and job.failed + job.unsupported > 0
    counts = (f"{getattr(job, name):,}" if job.kind in FILE_JOBS else "" for name in _COUNTS)
    return job.id, job.kind, "done in part" if is_partial else job.state, job.created, *counts
