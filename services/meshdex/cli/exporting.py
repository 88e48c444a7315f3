"""`meshdex export`."""

from pathlib import Path

import click

from meshdex.cli.common import OUTPUT_FILE, Target, target_options
from meshdex.cli.finding import where_option
from meshdex.cli.output import print_json
from meshdex.cli.progress import progress_bar

method_option = click.option("--method", default="best", show_default=True, help="best or deep.")


@click.command()
@click.argument("file", type=OUTPUT_FILE)
@where_option
@method_option
@click.option("--vectors/--no-vectors", default=True, help="Whether to write the vectors.")
@target_options
def export(
    target: Target, as_json: bool, file: Path, where: tuple[str, ...], method: str, vectors: bool
) -> None:
    """Write ids, facts, metadata and vectors to a .npz, .parquet or .csv file."""
    with target.open() as shapes, progress_bar("Exporting") as bar:
        bar.total = None if where else len(shapes)
        count = shapes.export(file, where=where, method=method, vectors=vectors, progress=bar.count)
    if as_json:
        print_json({"exported": count})
    else:
        click.echo(f"{count:,} exported")
