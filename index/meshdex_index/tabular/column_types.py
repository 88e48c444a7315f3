"""Decides which columns of a table hold numbers or truth values, without damaging codes."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

from meshdex_index.tabular.tables import Table

Value = str | int | float | bool

_TRUTH = {"true": True, "false": False}
_NO_VALUE = re.compile(r"n/?a|nan|null|none|[-–?]|#[a-z/0]+[!?]?", re.IGNORECASE)
_PADDED = re.compile(r"\d+\.\d+0")  # Revision 1.10 is not revision 1.1.
_EXACT_DIGITS = 15
# East Asian keyboards type full-width digits and signs.
_NARROW = {code + 0xFEE0: code for code in range(ord("+"), ord("9") + 1)}
# By decimal mark. No leading zero, and an exponent needs its sign: 007 and 12E3 are codes.
_NUMBER = {
    mark: re.compile(
        rf"(?P<sign>-?)(?P<whole>0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{grouping}\xa0\u202f]\d{{3}})+)"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<exponent>[eE][-+]\d{{1,3}})?",
        re.ASCII,
    )
    for mark, grouping in ((".", ","), (",", "."))
}


@dataclass(frozen=True)
class ColumnTypes:
    """The decimal mark of each column of numbers, and the columns of truth values."""

    decimal_marks: dict[str, str]
    truths: frozenset[str]

    def value(self, column: str, cell: str) -> Value:
        if column in self.truths:
            return _TRUTH.get(cell.lower(), cell)
        mark = self.decimal_marks.get(column)
        number = _number(cell, mark) if mark else None
        return cell if number is None else number


def column_types(table: Table, columns: Collection[str]) -> ColumnTypes:
    """Reads the table once. A column is converted only if no cell in it would be damaged."""
    # Where commas separate the cells, "1,2" may as well be a list.
    marks = {column: {".", ","} - {table.separator} for column in columns}
    ambiguous: set[str] = set()
    padded: set[str] = set()
    truths = set(columns)
    for row in table.rows():
        for column, cell in row.cells.items():
            still_open = marks.get(column) or column in truths
            if row.problem or not still_open or _NO_VALUE.fullmatch(cell):
                continue
            if cell.lower() not in _TRUTH:
                truths.discard(column)
            readings = {mark: _number(cell, mark) for mark in marks[column]}
            marks[column] = {mark for mark, number in readings.items() if number is not None}
            if len(set(readings.values())) > 1:
                ambiguous.add(column)
            if _PADDED.fullmatch(cell):
                padded.add(column)

    # 1.234 reads both ways, but the other columns may settle it.
    evident = {mark for found in marks.values() if len(found) == 1 for mark in found}
    decimal_marks = {}
    for column, found in marks.items():
        if len(found) > 1:
            found = evident if column in ambiguous else {"."}
        if found == {","} or (found == {"."} and column not in padded):
            (decimal_marks[column],) = found
    return ColumnTypes(decimal_marks, frozenset(truths))


def _number(cell: str, mark: str) -> int | float | None:
    parts = _NUMBER[mark].fullmatch(cell if cell.isascii() else cell.translate(_NARROW))
    if parts is None:
        return None
    whole = re.sub(r"\D", "", parts["whole"])
    fraction, exponent = parts["fraction"] or "", parts["exponent"] or ""
    if len(whole) > _EXACT_DIGITS:
        return None
    if not fraction and not exponent:
        return int(parts["sign"] + whole)
    number = float(f"{parts['sign']}{whole}.{fraction}{exponent}")
    return number if math.isfinite(number) else None
