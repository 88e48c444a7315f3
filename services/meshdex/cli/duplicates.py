"""`meshdex duplicates`."""

from pathlib import Path
from typing import Any

import click

from meshdex.cli.common import OUTPUT_FILE, Target, broker_option, target_options
from meshdex.cli.finding import where_option
from meshdex.cli.output import print_json, print_table
from meshdex.cli.progress import progress_bar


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
@click.option("--csv", type=OUTPUT_FILE, help="Write the groups as CSV.")
@click.option("--html", type=OUTPUT_FILE, help="Write one page with pictures.")
@broker_option
@target_options
def duplicates(
    target: Target,
    as_json: bool,
    last: bool,
    csv: Path | None,
    html: Path | None,
    broker: str,
    **plan: Any,
) -> None:
    """Group identical files and copies of one shape. Nothing is deleted."""
    from meshdex.reports.duplicates import HEADINGS, table_rows

    if last and any(plan.values()):
        raise click.UsageError("--last shows the groups as they were asked for: give it alone")
    with target.open(broker=broker) as shapes:
        if last:
            groups = shapes.last_duplicates()
            click.echo(
                "Left out: shapes changed or removed since, and groups that they led.", err=True
            )
        else:
            with progress_bar("Comparing") as bar:
                groups = shapes.duplicates(progress=bar.follow, **plan)
        if html:
            from meshdex.reports import duplicates_report

            with progress_bar("Drawing"):
                page = duplicates_report(groups, lambda shape_id: shapes.thumbnail(shape_id, 160))
            html.write_text(page, encoding="utf-8")
    if csv:
        from meshdex.reports.tables import csv_bytes

        csv.write_bytes(csv_bytes([HEADINGS, *table_rows(groups)]))
    if as_json:
        print_json({"groups": groups})
        return
    print_table(HEADINGS, table_rows(groups))
    if against := groups[0].against if groups else plan["against"]:
        click.echo(f"{_counted(len(groups), 'shape')} with a copy in {against}")
    else:
        spare = sum(len(group.ids) - 1 for group in groups)
        counts = f"{_counted(len(groups), 'group')}, with {_counted(spare, 'shape')}"
        click.echo(f"{counts} besides the first of each")
    if not last and not any(plan.values()):
        click.echo("--rescaled, --mirrored, --near-variants and --contained find more.", err=True)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
