"""`meshdex duplicates` and `meshdex tidy`."""

import shlex
from pathlib import Path
from typing import Any

import click

from meshdex.cli.common import OUTPUT_FILE, Target, as_typed, broker_option, target_options
from meshdex.cli.finding import where_option
from meshdex.cli.output import clean, print_json, print_table, show_warnings
from meshdex.cli.progress import progress_bar
from meshdex.statuses import EXIT_SOME_FAILED
from meshdex.tidying.values import TidyPlan, in_bytes


@click.command()
@click.option("--rescaled", is_flag=True, help="Also group copies of another size.")
@click.option("--mirrored", is_flag=True, help="Also group mirror images.")
@click.option("--near-variants", is_flag=True, help="Also group parts with small differences.")
@click.option("--contained", is_flag=True, help="Also pair files with the shapes that lie in them.")
@click.option(
    "--tolerance",
    type=float,
    default=0.0,
    metavar="MM",
    help="Also group parts that lie within this distance of each other.",
)
@where_option
@click.option("--against", default="", metavar="NAME", help="Look for copies in this collection.")
@click.option("--last", is_flag=True, help="Show the latest result, and compare nothing.")
@click.option(
    "--plan", "plan_file", type=OUTPUT_FILE, help="Write what can go, for `meshdex tidy`."
)
@click.option("--csv", type=OUTPUT_FILE, help="Write the groups as CSV.")
@click.option("--html", type=OUTPUT_FILE, help="Write one page with pictures.")
@broker_option
@target_options
def duplicates(
    target: Target,
    as_json: bool,
    last: bool,
    plan_file: Path | None,
    csv: Path | None,
    html: Path | None,
    broker: str,
    **asked: Any,
) -> None:
    """Group identical files and copies of one shape. Nothing is deleted."""
    from meshdex.reports.duplicates import HEADINGS, table_rows

    if last and any(asked.values()):
        raise click.UsageError("--last shows the groups as they were asked for: give it alone")
    if plan_file and asked["against"]:
        raise click.UsageError(
            "--plan is for the copies within one collection: leave out --against"
        )
    with target.open(broker=broker) as shapes:
        if last:
            groups = shapes.last_duplicates()
            click.echo(
                "Left out: shapes changed or removed since, and groups that they led.", err=True
            )
        else:
            with progress_bar("Comparing") as bar:
                groups = shapes.duplicates(progress=bar.follow, **asked)
        plan = None
        if plan_file:
            with progress_bar("Planning"):
                plan = shapes.plan_tidy(groups)
            plan.save(plan_file)
        if html:
            with progress_bar("Drawing"):
                html.write_text(shapes.duplicates_report(groups, plan), encoding="utf-8")
    if csv:
        from meshdex.reports.tables import csv_bytes

        csv.write_bytes(csv_bytes([HEADINGS, *table_rows(groups)]))
    if as_json:
        print_json({"groups": groups} | ({"plan": plan} if plan else {}))
        return
    if plan:
        _print_plan(plan, plan_file)
        return
    print_table(HEADINGS, table_rows(groups))
    if against := groups[0].against if groups else asked["against"]:
        click.echo(f"{_counted(len(groups), 'shape')} with a copy in {against}")
    else:
        spare = sum(len(group.ids) - 1 for group in groups)
        counts = f"{_counted(len(groups), 'group')}, with {_counted(spare, 'shape')}"
        click.echo(f"{counts} besides the first of each")
    if not last and not any(asked.values()):
        click.echo("--rescaled, --mirrored, --near-variants and --contained find more.", err=True)
        if groups:
            click.echo("--plan plan.csv tells which files, archives and folders can go.", err=True)


def _print_plan(plan: TidyPlan, saved_as: Path | None) -> None:
    if plan.moves and plan.folder:
        click.echo(clean(f"In {plan.folder}"))
    print_table(
        ("size", "verdict", "can go", "keeper"),
        (
            (
                f"{in_bytes(step.bytes):>9}",
                step.verdict,
                plan.shortened(step.path) + "/" * (step.kind == "folder"),
                plan.shortened(step.keeper),
            )
            for step in plan.moves
        ),
    )
    click.echo(f"{plan.summary}. {clean(str(saved_as))} also tells what stays, and why.")
    if plan.unseen:
        show_warnings(
            [f"{plan.unseen:,} of the files cannot be moved: they are not on this machine"]
        )
    if plan.moves:
        advice = f"`meshdex tidy {shlex.quote(str(saved_as))} --to aside` moves them aside."
        click.echo(clean(as_typed(advice)), err=True)


@click.command()
@click.argument("plan", type=click.Path(path_type=Path), required=False)
@click.option("--to", metavar="FOLDER", help="A new folder on the same drive, for what can go.")
@click.option("--undo", metavar="FOLDER", help="Move back all that was moved to this folder.")
@target_options
def tidy(target: Target, as_json: bool, plan: Path | None, to: str, undo: str) -> None:
    """Move aside the copies that a plan from `duplicates --plan` lets go. Nothing is deleted."""
    if (plan or to) if undo else not (plan and to):
        raise click.UsageError("give a plan and --to FOLDER, or else --undo FOLDER alone")
    with target.open() as shapes, progress_bar("Moving") as bar:
        if plan:
            report = shapes.tidy(plan, to, progress=bar.count)
        else:
            report = shapes.undo_tidy(undo, progress=bar.count)
    if as_json:
        print_json(report)
    else:
        show_warnings(report.notes)
        for path, reason in report.refused.items():
            click.echo(clean(f"refused: {path} {reason}"), err=True)
        moved = f"Moved {_counted(len(report.moved), 'item')} ({in_bytes(report.bytes)})"
        click.echo(clean(f"{moved} {f'back from {undo}' if undo else f'to {to}'}."))
        if plan and report.moved:
            advice = f"`meshdex tidy --undo {shlex.quote(to)}` brings them back."
            click.echo(clean(as_typed(advice)), err=True)
    if report.refused:
        raise SystemExit(EXIT_SOME_FAILED)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
