"""Reads manifests: tables or JSON Lines that list files, with their ids, units and metadata."""

import json
import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

from meshdex_shapes.errors import InputError
from meshdex_shapes.readers.formats import suffix_of
from meshdex_shapes.tabular.column_types import column_types
from meshdex_shapes.tabular.tables import HEADER_SEARCH_LINES, find_table, open_text, read_lines
from meshdex_shapes.units import millimetres_per

_OWN_FIELDS = ("path", "id", "units")


@dataclass(frozen=True)
class Listed:
    """One row of a manifest. With a `problem`, only `line` is sure.

    `is_totals` marks what is a row of totals, unless a file or a folder has its `path`.
    """

    line: int
    path: str = ""
    id: str | None = None
    units: str | None = None
    metadata: dict[str, Any] | None = None
    problem: str | None = None
    is_totals: bool = False


def read_manifest(name: str, stream: IO[bytes]) -> Iterator[Listed]:
    """Streams the rows, or raises `InputError` where the file as a whole is at fault."""
    read = _table_rows if suffix_of(name) in (".csv", ".tsv") else _json_rows
    listed = None
    with open_text(stream) as text:
        for listed in read(text):
            yield listed
    if listed is None:
        raise InputError("the manifest lists no files")


def _table_rows(text: IO[str]) -> Iterator[Listed]:
    table = find_table(text, {"path"})
    if table is None:
        raise InputError(
            f"a manifest needs a column named 'path' within its first {HEADER_SEARCH_LINES} lines"
            " (a point cloud can only be a query)"
        )
    types = column_types(table, [name for name in table.columns if name not in _OWN_FIELDS])
    for row in table.rows():
        if row.problem:
            yield Listed(row.line, problem=row.problem)
            continue
        fields = {name: types.value(name, cell) for name, cell in row.cells.items()}
        # A file's name may really hold a no-break space.
        listed = _manifest_row(row.line, fields | {"path": row.cells.get("path")})
        if not (row.is_totals and listed.problem):
            yield replace(listed, is_totals=row.is_totals)


def _json_rows(text: IO[str]) -> Iterator[Listed]:
    for number, line in enumerate(read_lines(text), 1):
        if line.strip() == "[":
            raise InputError(f"line {number} opens a JSON array: write one object on each line")
        if not line.strip():
            continue
        try:
            fields = json.loads(
                line.strip(), object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite
            )
            json.dumps(fields, ensure_ascii=False).encode()  # Refuses a lone surrogate.
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            yield Listed(number, problem=f"line {number} is not valid JSON ({cause})")
            continue
        if isinstance(fields, dict):
            yield _manifest_row(number, fields)
        else:
            yield Listed(number, problem=f"line {number} is not a JSON object")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {_nfc(key): _nfc(value) for key, value in pairs}
    if len(fields) < len(pairs):
        raise ValueError("a key is given twice")
    return fields


def _nfc(value: Any) -> Any:
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is no finite number")
    return number


def _manifest_row(line: int, fields: dict[str, Any]) -> Listed:
    own: dict[str, str] = {}
    metadata = {}
    for key, value in fields.items():
        if (name := key.strip().lower()) not in _OWN_FIELDS:
            metadata[key] = value
        elif isinstance(value, str) or type(value) is int:
            own[name] = str(value).strip()
        elif value is not None:
            return Listed(line, problem=f"line {line}: {key!r} must be text")
    if not own.get("path"):
        return Listed(line, problem=f"line {line} has no 'path'")
    units = own.get("units", "").lower()
    try:
        millimetres_per(units)
    except InputError as error:
        return Listed(line, problem=f"line {line}: {error}")
    return Listed(line, own["path"], own.get("id") or None, units or None, metadata or None)
