"""The commands on what is kept of removed and replaced shapes."""

from collections.abc import Sequence

import click

from meshdex.cli.adding import exit_for, show_report
from meshdex.cli.common import Target, broker_option, target_options
from meshdex.cli.finding import full_id
from meshdex.cli.output import compact, print_json, print_table
from meshdex.cli.progress import progress_bar


@click.command()
@target_options
def removed(target: Target, as_json: bool) -> None:
    """List the metadata that is kept, for 30 days, of removed files and bodies."""
    with target.open() as shapes:
        found = sorted(shapes.removed(), key=lambda shape: (shape.removed, shape.id))
    if as_json:
        print_json({"removed": found})
    elif not found:
        click.echo("No removed shapes are kept.")
    else:
        rows = ((each.id, each.name, each.removed, compact(each.metadata)) for each in found)
        print_table(("id", "name", "removed", "metadata"), rows)


@click.command()
@click.argument("shape_id", metavar="ID")
@target_options
def versions(target: Target, as_json: bool, shape_id: str) -> None:
    """List the files that a shape had in the last 30 days, the latest first."""
    with target.open() as shapes:
        found = shapes.versions(full_id(shapes, shape_id))
    if as_json:
        print_json({"versions": found})
    elif not found:
        click.echo("No earlier version is kept.")
    else:
        rows = ((each.key, each.removed, each.source or each.name) for each in found)
        print_table(("key", "replaced", "file"), rows)


@click.command()
@click.argument("shape_id", metavar="ID")
@click.option("--key", default="", help="One that `versions` lists.  [default: the latest]")
@broker_option
@target_options
def revert(target: Target, as_json: bool, shape_id: str, key: str, broker: str) -> None:
    """Bring back an earlier version of a shape. Your own files are not touched."""
    with target.open(broker=broker) as shapes, progress_bar("Reverting") as bar:
        shape_id = full_id(shapes, shape_id, will_change=True)
        report = shapes.revert(shape_id, key, progress=bar.follow)
    show_report(report, as_json)
    exit_for(report)


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Purge all that this collection keeps.")
@target_options
def purge(target: Target, as_json: bool, ids: Sequence[str], everything: bool) -> None:
    """Delete earlier versions and removed shapes for good, by whole id or by key."""
    with target.open() as shapes, progress_bar("Purging"):
        purged = shapes.purge(ids, everything=everything)
    if as_json:
        print_json({"purged": purged})
    else:
        click.echo(f"{purged:,} purged")
