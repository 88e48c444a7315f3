"""`meshdex parts`."""

from dataclasses import replace
from pathlib import Path

import click

from meshdex.cli.common import Target, target_options
from meshdex.cli.finding import full_id, where_option
from meshdex.cli.output import print_json, print_table
from meshdex.cli.progress import progress_bar
from meshdex.client.inputs import names_a_file
from meshdex.messages import Part
from meshdex_shapes.durable import write_atomically


@click.command()
@click.argument("assembly")
@where_option
@click.option("--units", help="Of a file that declares none.")
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write each body into this folder, as STL.",
)
@target_options
def parts(
    target: Target,
    as_json: bool,
    assembly: str,
    where: tuple[str, ...],
    units: str | None,
    save: Path | None,
) -> None:
    """Say which parts of an assembly, a file or an id, the collection has already."""
    target.start_parsers()
    format = "stl" if save else ""
    with target.open() as shapes, progress_bar("Comparing"):
        if names_a_file(assembly):
            found = shapes.find_parts(assembly, units=units, where=where, format=format)
        else:
            found = shapes.find_parts(id=full_id(shapes, assembly), where=where, format=format)
    if save:
        save.mkdir(parents=True, exist_ok=True)
        write_atomically([(save / p.file.name, p.file.content) for p in found if p.file])
        found = [replace(part, file=None) for part in found]
    if as_json:
        print_json({"parts": found})
        return
    print_table(("body", "name", "quantity", "verdict", "stored as"), map(_row, found))
    known = sum(part.known for part in found)
    if any(part.id for part in found):
        click.echo(
            f"All {len(found):,} parts are stored as its bodies, and {known:,} elsewhere too"
        )
    else:
        click.echo(f"{known:,} of {len(found):,} parts are stored already")


def _row(part: Part) -> tuple[object, ...]:
    alone = ("only here", part.id) if part.id else ("new", "")
    best = (part.hits[0].verdict, part.hits[0].id) if part.hits else alone
    return part.body or "", part.name, part.quantity, *best
