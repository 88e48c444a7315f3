"""`meshdex parts`."""

import click

from meshdex.cli.common import Target, target_options
from meshdex.cli.finding import full_id, where_option
from meshdex.cli.output import print_json, print_table
from meshdex.cli.progress import progress_bar
from meshdex.client.inputs import names_a_file
from meshdex.messages import Part


@click.command()
@click.argument("assembly")
@where_option
@click.option("--units", help="Of a file that declares none.")
@target_options
def parts(
    target: Target, as_json: bool, assembly: str, where: tuple[str, ...], units: str | None
) -> None:
    """Say which parts of an assembly, a file or an id, the collection has already."""
    target.start_parsers()
    with target.open() as shapes, progress_bar("Comparing"):
        if names_a_file(assembly):
            found = shapes.find_parts(assembly, units=units, where=where)
        else:
            found = shapes.find_parts(id=full_id(shapes, assembly), where=where)
    if as_json:
        print_json({"parts": found})
        return
    print_table(("body", "name", "quantity", "verdict", "stored as"), map(_row, found))
    click.echo(f"{sum(part.known for part in found):,} of {len(found):,} parts are stored already")


def _row(part: Part) -> tuple[object, ...]:
    best = (part.hits[0].verdict, part.hits[0].id) if part.hits else ("new", "")
    return part.body or "", part.name, part.quantity, *best
