"""`meshdex families` and `meshdex suggest`."""

from pathlib import Path
from typing import Any

import click

from meshdex.cli.common import OUTPUT_FILE, Target, broker_option, target_options
from meshdex.cli.exporting import method_option
from meshdex.cli.finding import where_option
from meshdex.cli.output import compact, print_json, print_table
from meshdex.cli.progress import progress_bar


@click.command()
@where_option
@method_option
@click.option("--breadth", default=1.0, show_default=True, help="Higher for fewer families.")
@click.option("--csv", type=OUTPUT_FILE, help="Write each shape's family as CSV.")
@click.option("--html", type=OUTPUT_FILE, help="Write one page with pictures.")
@broker_option
@target_options
def families(
    target: Target, as_json: bool, csv: Path | None, html: Path | None, broker: str, **plan: Any
) -> None:
    """Sort shapes into families of like ones, each with a typical member."""
    from meshdex.reports.families import families_report, families_table

    with target.open(broker=broker) as shapes:
        with progress_bar("Sorting") as bar:
            found = shapes.families(progress=bar.follow, **plan)
        if html:
            with progress_bar("Drawing"):
                page = families_report(found, lambda shape_id: shapes.thumbnail(shape_id, 160))
            html.write_text(page, encoding="utf-8")
    if csv:
        csv.write_bytes(families_table(found))
    if as_json:
        print_json({"families": found})
        return
    several = [family for family in found if family.ids[1:]]
    rows = ((n, f"{len(family.ids):,}", family.typical) for n, family in enumerate(several, 1))
    print_table(("family", "shapes", "typical"), rows)
    click.echo(f"{len(several):,} families, and {len(found) - len(several):,} shapes on their own")


@click.command()
@click.argument("key")
@where_option
@method_option
@click.option(
    "--accept",
    type=click.FloatRange(0, 1),
    metavar="0.9",
    help="Write the values that have at least this confidence.",
)
@broker_option
@target_options
def suggest(
    target: Target, as_json: bool, key: str, accept: float | None, broker: str, **plan: Any
) -> None:
    """Suggest a metadata key's value for the shapes that lack it, from those that have it."""
    with target.open(broker=broker) as shapes:
        with progress_bar("Suggesting") as bar:
            found = shapes.suggest(key, progress=bar.follow, **plan)
        sure = [] if accept is None else [each for each in found if each.confidence >= accept]
        with progress_bar("Writing"):
            written = shapes.accept(sure)
    if as_json:
        print_json({"suggestions": found, "written": written})
        return
    print_table(
        ("id", "suggestion", "confidence", "like"),
        ((s.id, compact({key: s.value}), f"{s.confidence:.2f}", s.like) for s in found),
    )
    click.echo(f"{len(found):,} suggested, {written:,} written")
    if found and accept is None:
        click.echo("--accept 0.9 writes those with at least that confidence.", err=True)
