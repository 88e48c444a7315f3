"""`meshdex duplicates`."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from meshdex import DuplicateGroup
from meshdex.cli.common import OUTPUT_FILE, Target, target_options
from meshdex.cli.output import print_json, print_table, progress_bar

_HEADINGS = ("group", "id", "relation to the first")


@click.command()
@click.option("--rescaled", is_flag=True, help="Also group copies of another size.")
@click.option("--mirrored", is_flag=True, help="Also group mirror images.")
@click.option("--near-variants", is_flag=True, help="Also group parts with small differences.")
@click.option("--csv", "csv_path", type=OUTPUT_FILE, help="Write the groups as CSV.")
@click.option("--html", type=OUTPUT_FILE, help="Write one page with pictures.")
@target_options
def duplicates(
    target: Target, as_json: bool, csv_path: Path | None, html: Path | None, **kinds: bool
) -> None:
    """Group identical files and copies of one shape. Nothing is deleted."""
    target.start_parsers()
    with target.open() as shapes, progress_bar("Comparing"):
        groups = shapes.duplicates(**kinds)
        if html:
            from meshdex.reports import duplicates_report

            page = duplicates_report(groups, lambda shape_id: shapes.thumbnail(shape_id, 160))
            html.write_text(page, encoding="utf-8")
    if csv_path:
        with csv_path.open("w", newline="", encoding="utf-8-sig") as file:
            rows = ((n, _as_text(shape_id), verdict) for n, shape_id, verdict in _rows(groups))
            csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([_HEADINGS, *rows])
    if as_json:
        print_json({"groups": groups})
    else:
        print_table(_HEADINGS, _rows(groups))
        spare = sum(len(group.ids) - 1 for group in groups)
        click.echo(f"{len(groups):,} groups, with {spare:,} shapes besides the first of each")
        if not any(kinds.values()):
            click.echo("--rescaled, --mirrored and --near-variants find more.", err=True)


def _rows(groups: Sequence[DuplicateGroup]) -> Iterator[tuple[int, str, str]]:
    for number, group in enumerate(groups, 1):
        for shape_id, verdict in zip(group.ids, group.verdicts, strict=True):
            yield number, shape_id, verdict


def _as_text(cell: str) -> str:
    """Spreadsheets run a cell that starts like a formula, even in quotes."""
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else cell
