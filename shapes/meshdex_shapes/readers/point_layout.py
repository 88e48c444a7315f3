"""Tells from its first lines how a table of points is laid out, or says what is ambiguous."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.point_rows import COMMENT_SIGNS, RowStyle
from meshdex_shapes.tabular.numbers import decimal_marks, looks_like_number
from meshdex_shapes.tabular.tables import BLANKS, HEADER_SEARCH_LINES, opening_rows, split_cells
from meshdex_shapes.units import UNITS

NAME_THE_COLUMNS = "add a heading that names every column, with x, y and z among them"

_SEPARATORS = f"\t;|{BLANKS},"  # of two that fit alike the earlier wins, as in "1,5 2,5 3,5"
_MOST_NAMES, _LONGEST_NAME = 1000, 100
_THREE_NUMBERS = re.compile(r"(?:\D*+\d++){3}")
_UNIT = re.compile(r"(.*?)(?:^|[\s_/(\[]++)(?:in )?([^\W\d_]++)[)\]]?")
_SYNONYMS = {
    **{"easting": "x", "northing": "y", "elevation": "z", "height": "z"},
    **{f"points{sign}{n}": axis for n, axis in enumerate("xyz") for sign in ":_"},  # ParaView's
}
_NORMAL = re.compile(r"^n\W?.$|^.n$|norm")

Rows = dict[int, list[str]]  # cells by the line's place, from 0


@dataclass(frozen=True)
class Layout:
    """Where the points are in a text.

    Attributes:
        first_line: of the points, from 0.
        columns: those of x, y and z. Where no heading tells, there may be four, of which the
            first is either x or the point's number.
        millimetres: to the unit of each of x, y and z, if the heading gives one.
    """

    first_line: int
    columns: list[int]
    style: RowStyle
    millimetres: list[float] | None


def find_layout(lines: Sequence[str]) -> Layout:
    """The layout of the table that starts somewhere within these lines."""
    separator, rows = _rows_of_points(lines)
    first, width = min(rows), max(map(len, rows.values()))
    # A first row that is damaged must not pass for a title.
    while first and _is_like(lines[first - 1], rows[min(rows)], separator):
        first -= 1
    above = [_heading_cells(line, separator) for line in lines[:first]]
    named = [place for place, cells in enumerate(above) if _axes(cells)]
    if named:
        heading, units = above[named[-1]], _units(above[named[-1] :])
        columns = _named_columns(heading, rows, separator)
    else:
        heading, units = next(filter(None, reversed(above)), []), None
        _check_unknown_heading(heading, rows, separator)
        columns = _leading_columns(rows)

    cells = [cell for row in rows.values() for cell in row]
    is_named_throughout = named and len(heading) >= width
    if separator == "," and width >= 6 and not is_named_throughout and "." not in "".join(cells):
        raise MeshError(
            f"line {first + 1} has only whole numbers, so its commas may be decimal commas: part "
            f"the cells with semicolons, or {NAME_THE_COLUMNS}"
        )
    style = RowStyle(separator, _grouping(rows, columns, separator), tuple(heading))
    return Layout(first, columns, style, units)


def _rows_of_points(lines: Sequence[str]) -> tuple[str, Rows]:
    """The separator that gives the most rows their first three numbers in the same columns."""
    lines = ["" if line.lstrip().startswith(COMMENT_SIGNS) else line for line in lines]
    likely = [place for place, line in enumerate(lines) if _THREE_NUMBERS.match(line)]
    end = likely[HEADER_SEARCH_LINES] if len(likely) > HEADER_SEARCH_LINES else len(lines)
    tables: dict[tuple[str, tuple[int, ...]], Rows] = {}
    for number, separator, cells in opening_rows(lines[:end], _SEPARATORS):
        if len(numeric := _numeric(cells)) >= 3:
            tables.setdefault((separator, tuple(numeric[:3])), {})[number - 1] = cells
    if not tables:
        raise MeshError("holds no points: each line must have the numbers x, y and z")

    def merit(table: tuple[str, tuple[int, ...]]) -> tuple[int, int, int]:
        words = sum(len(list(filter(None, c))) - len(_numeric(c)) for c in tables[table].values())
        return len(tables[table]), -words, -_SEPARATORS.find(table[0])

    best = max(tables, key=merit)
    return best[0], tables[best]


def _numeric(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if looks_like_number(cell)]


def _is_like(line: str, row: list[str], separator: str) -> bool:
    cells = [] if line.lstrip().startswith(COMMENT_SIGNS) else split_cells(line, separator)
    return len(cells) == len(row) and len(_numeric(cells)) >= 2


def _heading_cells(line: str, separator: str) -> list[str]:
    """In lower case. A heading may be a comment, and a unit in brackets belongs to its name."""
    line = unicodedata.normalize("NFKC", line).lower().lstrip("#/ ").replace("\u03bc", "µ")
    cells = split_cells(re.sub(r"(?<=\w) +(?=[(\[])", "", line), separator)
    cells = split_cells(line, ",") if len(cells) == 1 else cells
    return [cell[:_LONGEST_NAME] for cell in cells[:_MOST_NAMES]]


def _name_and_unit(cell: str) -> tuple[str, float | None]:
    """The parts of a heading such as "x (mm)", "x_mm" or "[mm]"."""
    parts = _UNIT.fullmatch(cell)
    name, unit = (parts[1], UNITS[parts[2]]) if parts and parts[2] in UNITS else (cell, None)
    return _SYNONYMS.get(name, name), unit


def _axes(heading: list[str]) -> list[int]:
    """The columns of three names that differ only in x, y and z, such as "pos x", if any do."""
    names = [_name_and_unit(cell)[0] for cell in heading]
    triples = [
        [name[:at] + axis + name[at + 1 :] for axis in "xyz"]
        for name in names
        for at, letter in enumerate(name)
        if letter == "x" and not _NORMAL.search(name)
    ]
    triples = list(filter(set(names).issuperset, triples))
    triples = [triple for triple in triples if triple[0] == "x"] or triples
    if len(triples) > 1:
        raise MeshError(
            f"both of its columns {triples[0][0]!r} and {triples[1][0]!r} may be x: name only one "
            "set of columns x, y and z"
        )
    return [names.index(name) for name in triples[0]] if triples else []


def _units(headings: list[list[str]]) -> list[float] | None:
    """The units of x, y and z, from their heading or from a row of units below it."""
    for cells in headings:
        units = [_name_and_unit("".join(cells[at : at + 1]))[1] for at in _axes(headings[0])]
        if given := next(filter(None, units), None):
            return [unit or given for unit in units]
    return None


def _named_columns(heading: list[str], rows: Rows, separator: str) -> list[int]:
    axes, width = _axes(heading), Counter(map(len, rows.values())).most_common(1)[0][0]
    if len(heading) == width + 1 and not heading[0]:  # a comment sign in a cell of its own
        return [column - 1 for column in axes]
    if len(heading) == width or (separator != BLANKS and (len(heading) > width or min(axes))):
        return axes
    # A remark, names of several words, or a heading that leaves out the points' numbers.
    if axes == sorted(axes):
        return _leading_columns(rows)
    raise MeshError(
        f"its heading has {len(heading)} names for {width} columns: give each column one name"
    )


def _check_unknown_heading(heading: list[str], rows: Rows, separator: str) -> None:
    """A line above the points may be a title. If it names their columns, they may be others."""
    row = next(iter(rows.values()))
    if "path" in heading:
        raise MeshError("holds no points: its column 'path' makes it a manifest, which `add` takes")
    names = {_name_and_unit(cell)[0] for cell in heading}
    has_others = separator != BLANKS and len(list(filter(None, row))) > 3
    if len(heading) == len(row) and (has_others or 0 < len(names & {"x", "y", "z"}) < 3):
        listed = ", ".join(heading)[:200]
        raise MeshError(f"its heading does not name each of x, y and z, but only these: {listed}")


def _leading_columns(rows: Rows) -> list[int]:
    """The first three columns of numbers, or four. A column of the points' names may come first."""
    numeric = min(map(_numeric, rows.values()), key=len)
    names = [tuple(filter(None, row[: numeric[0]])) for row in rows.values()]
    if any(names) and (len(names[0]) > 1 or len(set(names)) < len(names)):
        raise MeshError(
            f"holds no points, or has other columns first: line {min(rows) + 1} starts with "
            f"{names[0][0][:40]!r}. Start each line with x, or {NAME_THE_COLUMNS}"
        )
    if len(numeric) > 3 and numeric[3] == numeric[1] + 2:
        return numeric[:4]
    if numeric[2] != numeric[0] + 2:
        raise MeshError(
            f"line {min(rows) + 1} has other cells among its numbers: {NAME_THE_COLUMNS}"
        )
    return numeric[:3]


def _grouping(rows: Rows, columns: list[int], separator: str) -> str:
    """The sign between thousands, or "" if a point and a comma are both decimal marks."""
    table = [[row[at] for row in rows.values() if at < len(row)] for at in columns]
    marks = decimal_marks(cell for column in table for cell in column)
    if len(marks) == 1:
        return "," if marks == {"."} else "."
    # Every number reads both ways, as 1,234 does. Fixed decimals leave no number without them.
    for column in table if marks else []:
        if marked := next((cell for cell in column if re.fullmatch(r"-?\d+[.,]\d+", cell)), None):
            has_bare = any(re.fullmatch(r"-?[1-9]\d*", cell) for cell in column)
            if ("," in marked and (has_bare or separator == ",")) or (
                has_bare and separator in ";\t"
            ):
                raise MeshError(
                    f"in numbers such as {marked!r}, the mark may be a decimal one or may part "
                    "thousands: save them with a decimal point, and with nothing between thousands"
                )
    return ""
