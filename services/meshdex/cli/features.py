"""`meshdex features`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

import meshdex
from meshdex.cli.common import Target, target_options
from meshdex.cli.finding import full_id
from meshdex.cli.output import print_json, print_table
from meshdex.cli.progress import progress_bar
from meshdex.client.inputs import names_a_file
from meshdex_shapes.features.values import WHOLE, Features, Hole, Pattern, Shaft


@click.command()
@click.argument("shape")
@click.option("--units", help="Of a file that declares none.")
@target_options
def features(target: Target, as_json: bool, shape: str, units: str | None) -> None:
    """List the holes, shafts and patterns of a file or a stored shape."""
    with progress_bar("Recognising"):
        found = _features(target, shape, units)
    if as_json:
        print_json(found)
    elif found.holes or found.shafts:
        _print_features(found)
    else:
        click.echo("No holes or shafts found.")


def _features(target: Target, shape: str, units: str | None) -> Features:
    if not target.server and Path(shape).is_file():
        return meshdex.features(shape, units)
    with target.open() as shapes:
        if names_a_file(shape):
            return shapes.features(model=shape, units=units)
        return shapes.features(full_id(shapes, shape))


def _print_features(found: Features) -> None:
    place = "position", "axis", "notes"
    for headings, rows in (
        (("hole", "kind", "diameter", "depth", "through", *place), map(_hole_row, found.holes)),
        (("shaft", "kind", "diameter", "length", *place), map(_shaft_row, found.shafts)),
        (("pattern", "kind", "spacing", "position", "holes"), map(_pattern_row, found.patterns)),
    ):
        if numbered := [(number, *row) for number, row in enumerate(rows)]:
            print_table(headings, numbered)
            click.echo()
    click.echo(f"Lengths are {'millimetres' if found.units else 'the numbers in the file'}.")


def _hole_row(hole: Hole) -> Sequence[str]:
    sunk = f"countersink {_numbers([hole.countersink])} × {hole.countersink_angle:.0f}°"
    notes = (
        hole.counterbore and "counterbore",
        hole.countersink and sunk,
        hole.length and f"{_numbers([hole.length])} long",
        hole.outline != WHOLE and hole.outline,
    )
    sizes = _numbers([hole.diameter]), _numbers([hole.depth]), "yes" if hole.through else "no"
    return hole.kind, *sizes, *_place(hole), ", ".join(note for note in notes if note)


def _shaft_row(shaft: Shaft) -> Sequence[str]:
    notes = shaft.boss and "boss", shaft.outline != WHOLE and shaft.outline
    sizes = _numbers([shaft.diameter]), _numbers([shaft.length])
    return shaft.kind, *sizes, *_place(shaft), ", ".join(note for note in notes if note)


def _pattern_row(pattern: Pattern) -> Sequence[str]:
    holes = ",".join(map(str, pattern.holes))  # as --holes takes them
    return pattern.kind, _numbers(pattern.spacing, " × "), _numbers(pattern.position), holes


def _place(feature: Hole | Shaft) -> tuple[str, str]:
    return _numbers(feature.position), _numbers(feature.axis)


def _numbers(values: Iterable[float], between: str = ", ") -> str:
    return between.join(f"{round(value, 4):z.6g}" for value in values)
