"""`meshdex add` and `meshdex reindex`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import click

from meshdex import AddReport, SyncReport
from meshdex.cli.common import (
    Target,
    as_typed,
    broker_option,
    parse_metadata,
    setting,
    store_option,
    target_options,
    workers_option,
)
from meshdex.cli.output import clean, print_json, show_warnings
from meshdex.cli.progress import progress_bar
from meshdex.statuses import EXIT_SOME_FAILED
from meshdex_shapes.deep import DEFAULT_MODEL

_LISTED_REASONS, _LISTED_ALIKE = 50, 5
_UNFINISHED = {
    "cancelled": "`meshdex jobs retry {job}` goes on with it",
    "interrupted": "not all of its files were sent, so add them again",
}

renderer_option = setting(
    "--renderer", default="", metavar="NAME", help="builtin, or pyrender for hosts with GL."
)
deep_option = click.option("--deep", is_flag=True, help="Turn on the learned method `deep`.")
model_option = setting(
    "--deep-model",
    metavar="NAME_OR_FOLDER",
    default=DEFAULT_MODEL,
    show_default=True,
    help="With --deep.",
)
detach_option = click.option(
    "--detach", is_flag=True, help="Return once the work is safely queued."
)


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option("--id", "shape_id", help="The id of a single model.")
@click.option("--prefix", default="", help="Put before each id.")
@click.option("--metadata", multiple=True, metavar="KEY=VALUE", help="Set on every shape.")
@click.option("--units", help="Of files that declare none: mm, cm, m, in, ft or um.")
@click.option("--replace", is_flag=True, help="Let other content take over an existing id.")
@click.option("--parts", is_flag=True, help="Also index each distinct body of a file.")
@click.option("--watch", is_flag=True, help="Go on adding as the folders change.")
@click.option("--sync", is_flag=True, help="Also follow deletions and renames.")
@click.option("--dry-run", is_flag=True, help="With --sync: only say what would change.")
@click.option("--force", is_flag=True, help="With --sync: go on though most files are gone.")
@click.option("--on-server", is_flag=True, help="The paths are the server's, under its roots.")
@detach_option
@renderer_option
@deep_option
@model_option
@broker_option
@workers_option
@store_option
@target_options
def add(target: Target, as_json: bool, paths: tuple[str, ...], **given: Any) -> None:
    """Index files, folders, archives, manifests or URLs."""
    _check_combination(target, given)
    settings = {name: given[name] for name in ("broker", "workers", "store")}
    options = {name: given[name] for name in ("prefix", "replace", "parts", "renderer")}
    options["deep_model"] = given["deep_model"] if given["deep"] else ""
    adding = {**options, "units": given["units"], "metadata": parse_metadata(given["metadata"])}
    wait = not given["detach"]
    if not given["broker"]:
        target.start_parsers()
    with target.open(create=not given["dry_run"], **settings) as shapes:
        if given["watch"]:
            for change in shapes.watch(paths, sync=given["sync"], **adding):
                _show_sync(change, as_json, dry_run=False)
            return
        with _explain_interruption(target, given["broker"]), progress_bar("Adding") as bar:
            adding["progress"] = bar.follow
            if given["sync"]:
                synced = shapes.sync(
                    paths, dry_run=given["dry_run"], force=given["force"], **adding
                )
            elif given["on_server"]:
                synced = SyncReport(adding=shapes.add_on_server(paths, wait=wait, **options))
            else:
                synced = SyncReport(
                    adding=shapes.add(paths, id=given["shape_id"], wait=wait, **adding)
                )
    if given["sync"]:
        _show_sync(synced, as_json, given["dry_run"])
    elif synced.adding:
        show_report(synced.adding, as_json)
    if synced.adding:
        exit_for(synced.adding)


@contextmanager
def _explain_interruption(target: Target, broker: str | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if target.server or broker:
            hint = "`meshdex jobs` lists it, and `meshdex jobs cancel JOB` stops it"
            click.echo(f"The job goes on with the files that it has: {as_typed(hint)}.", err=True)
        raise


def _check_combination(target: Target, given: dict[str, Any]) -> None:
    if (given["dry_run"] or given["force"]) and (given["watch"] or not given["sync"]):
        raise click.UsageError("--dry-run and --force go with --sync, and without --watch")
    following = given["watch"] or given["sync"]
    if following and (given["detach"] or given["shape_id"] or given["on_server"]):
        raise click.UsageError("--watch and --sync do not go with --detach, --id or --on-server")
    if given["on_server"] and (given["shape_id"] or given["metadata"] or given["units"]):
        raise click.UsageError("with --on-server, give ids, metadata and units in a manifest")
    check_detach(target, given["detach"], given["broker"])


def check_detach(target: Target, detach: bool, broker: str | None) -> None:
    if detach and not (broker or target.server):
        raise click.UsageError("--detach needs --broker or --server to go on with the work")


@click.command()
@detach_option
@renderer_option
@deep_option
@model_option
@broker_option
@workers_option
@target_options
def reindex(
    target: Target,
    as_json: bool,
    detach: bool,
    renderer: str,
    deep: bool,
    deep_model: str,
    **settings: Any,
) -> None:
    """Recompute what an older release produced, from the stored files."""
    check_detach(target, detach, settings["broker"])
    explanation = _explain_interruption(target, settings["broker"])
    with target.open(**settings) as shapes, explanation, progress_bar("Reindexing") as bar:
        report = shapes.reindex(
            wait=not detach,
            progress=bar.follow,
            renderer=renderer,
            deep_model=deep_model if deep else "",
        )
    show_report(report, as_json, "reindexed")
    exit_for(report)


def show_report(report: AddReport, as_json: bool, verb: str = "added") -> None:
    if as_json:
        print_json(report)
        return
    problems = [*report.failed, *report.unsupported]
    by_reason: dict[tuple[str, str], list[str]] = {}
    for failure in problems:
        reason = failure.reason.removeprefix(f"{failure.id.rpartition('/')[2]}: ")
        kind = "unsupported" if failure.unsupported else "failed"
        by_reason.setdefault((kind, reason), []).append(failure.id)
    listed = 0
    for (kind, reason), ids in list(by_reason.items())[:_LISTED_REASONS]:
        # One cause that many files share must not hide the others.
        names = ids if len(ids) <= _LISTED_ALIKE else [f"{ids[0]} and {len(ids) - 1:,} more"]
        for name in names:
            click.echo(clean(f"{kind}: {name}: {reason}"), err=True)
        listed += len(names)
    if listed < len(problems):
        click.echo(as_typed(f"`meshdex jobs failures {report.job}` lists them all."), err=True)
    show_warnings(f"{each.id}: {each.reason}" for each in report.warnings[:_LISTED_REASONS])
    if len(report.warnings) > _LISTED_REASONS:
        click.echo(
            as_typed(f"`meshdex jobs watch {report.job} --json` lists all warnings."), err=True
        )
    counts = {
        "unchanged": report.unchanged,
        "described for deep": report.learned,
        "with warnings": len({each.id for each in report.warnings}),
        "failed": len(report.failed),
        "unsupported": len(report.unsupported),
        "cancelled": report.cancelled,
        f"other {'file' if report.skipped == 1 else 'files'} skipped": report.skipped,
        f"queued as job {report.job}": report.pending,
    }
    replaced = f" ({report.replaced:,} replaced)" if report.replaced else ""
    rest = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    click.echo(f"{report.added:,} {verb}{replaced}{rest}")
    if report.state in _UNFINISHED:
        advice = _UNFINISHED[report.state].format(job=report.job)
        click.echo(as_typed(f"The job was {report.state}: {advice}."), err=True)


def exit_for(report: AddReport) -> None:
    if report.failed or report.state in ("failed", *_UNFINISHED):
        raise SystemExit(EXIT_SOME_FAILED)


def _show_sync(change: SyncReport, as_json: bool, dry_run: bool) -> None:
    if as_json:
        plan = asdict(change)
        print_json({**(plan.pop("adding") or {}), **plan})
        return
    lines = [f"rename {old} -> {new}" for old, new in change.renamed.items()]
    lines += [f"follow {len(change.moved):,} files to their new paths"] if change.moved else []
    lines += [f"restore {shape_id}" for shape_id in change.restored]
    lines += [f"remove {shape_id}" for shape_id in change.removed]
    if dry_run:
        lines = [f"add {i}" for i in change.new] + [f"replace {i}" for i in change.changed] + lines
        lines = [f"would {line}" for line in lines] or ["nothing would change"]
    for line in lines:
        click.echo(clean(line))
    for sentence in change.ambiguous:
        click.echo(clean(f"ambiguous: {sentence}"), err=True)
    if change.problem:
        click.echo(clean(f"waiting: {change.problem}"), err=True)
    if change.adding:
        show_report(change.adding, as_json=False)
