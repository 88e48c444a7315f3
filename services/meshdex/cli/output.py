"""Tables and JSON on standard output; warnings on standard error."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import click

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?[\d,.]+(e[-+]\d+)?[%×]?( ±.*)?|-?")


def clean(text: str) -> str:
    """Users' text, without the characters that would drive a terminal."""
    return _CONTROLS.sub("\ufffd", text)


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(clean(f"warning: {warning}"), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, default=asdict))


def rounded(value: float, digits: int) -> str:
    """To so many significant digits. A large number is written out: 60,000 and not 6e+04."""
    return f"{float(f'{value:.{digits}g}'):,.15g}"


def compact(metadata: dict[str, Any]) -> str:
    return " ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in metadata.items()
    )


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that are empty throughout are left out. No cell is ever cut short."""
    cells = [[clean(str(cell)) for cell in row] for row in rows]
    columns = []
    for heading, *column in zip(headings, *cells, strict=True):
        if any(column):
            width = max(map(len, (heading, *column)))
            align = str.rjust if all(map(_NUMBER.fullmatch, column)) else str.ljust
            columns.append([align(cell, width) for cell in (heading, *column)])
    for number, line in enumerate(zip(*columns, strict=True)):
        text = "  ".join(line).rstrip()
        click.echo(text if number else click.style(text, bold=True))
