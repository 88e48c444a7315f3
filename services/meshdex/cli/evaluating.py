"""`meshdex evaluate`, and the commands for its stored runs and schedules."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from meshdex import Collection, Evaluation
from meshdex.cli.common import OUTPUT_FILE, Target, broker_option, target_options
from meshdex.cli.output import clean, print_json, print_table
from meshdex.cli.progress import progress_bar
from meshdex.statuses import EXIT_QUALITY_DROPPED
from meshdex_index.quality.results import MethodResult, summary

_SHOWN = {"nn": "NN", "ft": "FT", "st": "ST", "e": "E", "dcg": "DCG", "map": "mAP"}

report_option = click.option("--report", type=OUTPUT_FILE, help="Write one HTML page.")


@click.command()
@click.option(
    "--labels",
    help="A .cla or CSV file, `folders`, or a metadata key. Without, robustness is measured.",
)
@click.option(
    "--queries",
    help="Search with words and pictures: a CSV file of query and class, a folder of pictures, "
    "or `classes` for the classes' names.",
)
@click.option("--method", "methods", multiple=True, help="May be repeated.  [default: all]")
@click.option("--rerank", is_flag=True, help="Blend the octree into the papers' methods.")
@click.option("--sample", type=int, help="The most queries.  [default: 2,000; no labels, 100]")
@click.option("--seed", type=int, help="For the sample and the altered copies.  [default: 0]")
@click.option("--screen", type=int, help="Results on the first screen.  [default: 32]")
@click.option("--b", type=float, help="The E measure's weight.  [default: 1]")
@click.option("--threshold", type=float, help="The fall that is flagged.  [default: 0.02]")
@click.option("--schedule", metavar="WHEN", help="Not now, but every 6h, say, or by a cron line.")
@click.option("--name", default="default", show_default=True, help="The schedule's name.")
@report_option
@broker_option
@target_options
def evaluate(
    target: Target,
    as_json: bool,
    labels: str | None,
    schedule: str | None,
    name: str,
    report: Path | None,
    broker: str | None,
    **plan: Any,
) -> None:
    """Measure how well each method finds shapes of the same class, or altered copies."""
    if schedule is not None and report:
        raise click.UsageError(
            "--report does not go with --schedule: "
            "after a run, `meshdex evaluations --report FILE` writes its page"
        )
    is_named = click.get_current_context().get_parameter_source("name") != ParameterSource.DEFAULT
    if is_named and schedule is None:
        raise click.UsageError("--name goes with --schedule")
    with target.open(broker=broker) as shapes:
        if schedule is not None:
            shapes.evaluations.schedule(name, schedule, labels, **plan)
            _list(shapes, as_json)
            return
        with progress_bar("Evaluating") as bar:
            run = shapes.evaluate(labels, costs=bool(report), progress=bar.follow, **plan)
        _show(shapes, run, as_json, report)


@click.command()
@click.argument("number", type=int, required=False)
@report_option
@target_options
def evaluations(target: Target, as_json: bool, number: int | None, report: Path | None) -> None:
    """List stored evaluation runs and schedules, or show one run."""
    with target.open() as shapes:
        if number is None and not report:
            _list(shapes, as_json)
        else:
            _show(shapes, shapes.evaluations.get(number or 0), as_json, report)


@click.command()
@click.argument("name", default="default")
@target_options
def unschedule(target: Target, as_json: bool, name: str) -> None:
    """Stop a scheduled evaluation."""
    with target.open() as shapes:
        shapes.evaluations.unschedule(name)
        _list(shapes, as_json)


def _show(shapes: Collection, run: Evaluation, as_json: bool, report: Path | None) -> None:
    if as_json:
        print_json(summary(run))
    else:
        sampled = " (a sample)" if run.sampled else ""
        click.echo(
            f"Run {run.number}: {run.queries:,} queries{sampled} among {run.shapes:,} shapes"
        )
        if run.kind == "labels":
            click.echo(f"{run.unmatched:,} labels matched no shape")
            print_table(("method", *_SHOWN.values()), map(_label_row, run.methods.items()))
        else:
            results = run.methods.values()
            kinds = list(dict.fromkeys(kind for result in results for kind in result.robustness))
            click.echo("Percent of altered copies that found their original first")
            print_table(
                ("method", *kinds),
                (
                    (name, *(_percent(result.robustness.get(kind)) for kind in kinds))
                    for name, result in run.methods.items()
                ),
            )
    if report:
        with progress_bar("Drawing"):
            report.write_text(shapes.evaluations.report(run), encoding="utf-8")
    for drop in run.drops:
        click.echo(f"dropped: {clean(drop)}", err=True)
    if run.drops:
        raise SystemExit(EXIT_QUALITY_DROPPED)


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"


def _label_row(entry: tuple[str, MethodResult]) -> list[str]:
    name, result = entry
    cells = [name]
    for measure in _SHOWN:
        margin = f" ±{100 * getattr(result.intervals, measure):.1f}" if result.intervals else ""
        cells.append(f"{100 * getattr(result.scores, measure):.1f}{margin}")
    return cells


def _list(shapes: Collection, as_json: bool) -> None:
    runs, schedules = shapes.evaluations.list(), shapes.evaluations.schedules()
    if as_json:
        print_json({"evaluations": [summary(run) for run in runs], "schedules": schedules})
        return
    print_table(
        ("run", "created", "kind", "shapes", "queries", "methods", "drops"),
        (
            (r.number, r.created, r.kind, r.shapes, r.queries, len(r.methods), len(r.drops) or "")
            for r in runs
        ),
    )
    print_table(("schedule", "when"), ((each.name, each.when) for each in schedules))
    if not runs and not schedules:
        click.echo("No runs and no schedules.")
