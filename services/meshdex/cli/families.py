"""`meshdex families` and `meshdex suggest`."""

from pathlib import Path
from typing import Any

import click

from meshdex.cli.common import OUTPUT_FILE, Target, broker_option, target_options
from meshdex.cli.exporting import method_option
from meshdex.cli.finding import full_ids, where_option
from meshdex.cli.output import compact, print_json, print_table
from meshdex.cli.progress import progress_bar
from meshdex_shapes.errors import InputError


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
@click.option(
    "--pick", multiple=True, metavar="ID", help="Write this shape's value; may be repeated."
)
@click.option("--skip", multiple=True, metavar="ID", help="Do not write this shape's value.")
@click.option("--undo", is_flag=True, help="Take back the values written last, or those picked.")
@broker_option
@target_options
def suggest(
    target: Target,
    as_json: bool,
    key: str,
    accept: float | None,
    pick: tuple[str, ...],
    skip: tuple[str, ...],
    undo: bool,
    broker: str,
    **plan: Any,
) -> None:
    """Suggest a metadata key's value for the shapes that lack it, from those that have it."""
    if undo:
        if accept is not None or skip or plan["where"]:
            raise click.UsageError("--undo takes only --pick")
        _undo(target, as_json, key, pick)
        return
    with target.open(broker=broker) as shapes:
        picked, skipped = set(full_ids(shapes, pick)), set(full_ids(shapes, skip))
        with progress_bar("Suggesting") as bar:
            found = shapes.suggest(key, progress=bar.follow, **plan)
        if unknown := (picked | skipped) - {each.id for each in found}:
            raise InputError(f"nothing is suggested for {min(unknown)[:300]!r}")
        sure = {each.id for each in found if accept is not None and each.confidence >= accept}
        chosen = (sure | picked) - skipped
        with progress_bar("Writing"):
            written = shapes.accept([each for each in found if each.id in chosen])
    if as_json:
        print_json({"suggestions": found, "written": written})
        return
    print_table(
        ("id", "suggestion", "confidence", "like"),
        ((s.id, compact({key: s.value}), f"{s.confidence:.2f}", s.like) for s in found),
    )
    click.echo(f"{len(found):,} suggested, {written:,} written")
    if written:
        click.echo("--undo takes them back.", err=True)
    elif found and accept is None:
        click.echo("--accept 0.9 writes those with that confidence, and --pick ID one.", err=True)
    elif found and not sure:
        click.echo(
            f"None reaches {accept:g}. Label more shapes, or --pick those that are right.", err=True
        )


def _undo(target: Target, as_json: bool, key: str, pick: tuple[str, ...]) -> None:
    with target.open() as shapes, progress_bar("Undoing"):
        undone = shapes.undo_accept(key, full_ids(shapes, pick) or None)
    if not undone:
        raise InputError(f"there is no value of {key[:100]!r} that a suggestion wrote")
    if as_json:
        print_json({"undone": undone})
    else:
        click.echo(f"{undone:,} taken back")
