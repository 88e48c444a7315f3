"""`meshdex compare`."""

from pathlib import Path

import click

import meshdex
from meshdex.cli.common import OUTPUT_FILE, Target, target_options
from meshdex.cli.finding import full_id
from meshdex.cli.output import print_json, rounded, show_warnings
from meshdex.cli.progress import progress_bar
from meshdex.client.inputs import model_file, names_a_file
from meshdex_shapes.comparison.result import (
    DIFFERENT,
    NEAR_VARIANT,
    overlap_in_words,
    with_liberties,
)
from meshdex_workers import sandbox
from meshdex_workers.sandbox import comparing


@click.command()
@click.argument("first")
@click.argument("second")
@click.option(
    "--tolerance",
    type=float,
    default=0.0,
    metavar="MM",
    help="Differences up to this size do not count.",
)
@click.option("--units", help="Of the files that declare none.")
@click.option(
    "--picture",
    type=OUTPUT_FILE,
    help="Draw both surfaces, coloured by deviation and with the changes numbered, to a PNG.",
)
@target_options
def compare(
    target: Target,
    as_json: bool,
    first: str,
    second: str,
    tolerance: float,
    units: str | None,
    picture: Path | None,
) -> None:
    """Align two shapes, each a file or an id, and say how they differ."""
    with progress_bar("Comparing"):
        result = _compare(target, first, second, tolerance, units, picture)
    if as_json:
        print_json(result)
        return
    show_warnings(result.warnings)
    click.secho(result.verdict, bold=True)
    if result.verdict in (NEAR_VARIANT, DIFFERENT):
        click.echo(with_liberties(overlap_in_words(result), result.scale, result.mirrored))
        if not result.changes:
            click.echo("no changes can be named")
    for number, change in enumerate(result.changes, 1):
        place = ", ".join(f"{round(value, 3):z.4g}" for value in change.position)
        click.echo(f"{number:3}. {change.text}" + click.style(f"  at ({place})", dim=True))
    shares = f"{result.first_share:.1%} of the first, {result.second_share:.1%} of the second"
    click.echo(f"on the other       {shares}")
    click.echo(f"scale              {result.scale:.6g}")
    click.echo(f"mirrored           {'yes' if result.mirrored else 'no'}")
    unit = "mm" if result.units else "in the first file's own numbers"
    click.echo(f"mean deviation     {rounded(result.mean_deviation, 4)} {unit}")
    click.echo(f"largest deviation  {rounded(result.max_deviation, 4)} {unit}")
    click.echo("transform, from the second onto the first:")
    for row in range(0, 16, 4):
        click.echo("".join(f"{value:z14.5f}" for value in result.transform[row : row + 4]))


def _compare(
    target: Target,
    first: str,
    second: str,
    tolerance: float,
    units: str | None,
    picture: Path | None,
) -> meshdex.Comparison:
    if not target.server and Path(first).is_file() and Path(second).is_file():
        files = model_file(first, units), model_file(second, units)
        if picture:
            result, png = sandbox.run(files[0].name, comparing.compare_and_draw, *files, tolerance)
            picture.write_bytes(png)
        else:
            result = meshdex.compare(*files, tolerance=tolerance)
    else:
        with target.open() as shapes:
            pair = [
                model_file(each, units) if names_a_file(each) else full_id(shapes, each)
                for each in (first, second)
            ]
            result = shapes.compare(*pair, tolerance=tolerance)
            if picture:
                picture.write_bytes(shapes.comparison_picture(*pair, tolerance=tolerance))
    return result
