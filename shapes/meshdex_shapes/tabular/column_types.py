"""Decides which columns of a table hold numbers, dates or truth values, without damaging codes."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from meshdex_shapes.tabular.dates import ORDERS, read_date
from meshdex_shapes.tabular.numbers import MARKS, read_number
from meshdex_shapes.tabular.tables import Table, plain_spaces

Value = str | int | float | bool

_TRUTH = {"true": True, "false": False}
NO_VALUE = re.compile(r"n/?a|nan|null|none|[-–?]|#[a-z/0]+[!?]?", re.IGNORECASE)
_PADDED = re.compile(r"\d+\.\d+0")  # Revision 1.10 is not revision 1.1.


@dataclass(frozen=True)
class ColumnTypes:
    """The decimal mark of each column of numbers, the order of each of dates, and the rest."""

    decimal_marks: dict[str, str]
    date_orders: dict[str, str]
    truths: frozenset[str]

    def value(self, column: str, cell: str) -> Value:
        if column in self.truths:
            return _TRUTH.get(cell.lower(), cell)
        if column in self.date_orders:
            date = read_date(plain_spaces(cell)).get(self.date_orders[column])
            return date.iso if date else plain_spaces(cell)
        mark = self.decimal_marks.get(column)
        number = read_number(cell, mark) if mark else None
        return plain_spaces(cell) if number is None else number


def column_types(table: Table, columns: Collection[str]) -> ColumnTypes:
    """Reads the table once. A column is converted only if no cell in it would be damaged."""
    # Where commas separate the cells, "1,2" may as well be a list.
    marks = {column: set(MARKS) - {table.separator} for column in columns}
    ambiguous: set[str] = set()
    padded: set[str] = set()
    truths = set(columns)
    orders = {column: set(ORDERS) for column in columns}
    two_dates: set[str] = set()  # 01/02/2024
    for row in table.rows():
        for column, cell in row.cells.items():
            still_open = marks.get(column) or orders.get(column) or column in truths
            if row.problem or row.is_totals or not still_open or NO_VALUE.fullmatch(cell):
                continue
            if cell.lower() not in _TRUTH:
                truths.discard(column)
            readings = {mark: read_number(cell, mark) for mark in marks[column]}
            marks[column] = {mark for mark, number in readings.items() if number is not None}
            if len(set(readings.values())) > 1:
                ambiguous.add(column)
            if _PADDED.fullmatch(cell):
                padded.add(column)
            dates = read_date(plain_spaces(cell)) if orders[column] else {}
            orders[column] &= {order for order, date in dates.items() if date.iso}
            if len(set(dates.values())) > 1:
                two_dates.add(column)

    # 1.234 reads both ways, but the other columns may settle it.
    evident = {mark for found in marks.values() if len(found) == 1 for mark in found}
    decimal_marks = {}
    for column, found in marks.items():
        if len(found) > 1:
            found = evident if column in ambiguous else {"."}
        if found == {","} or (found == {"."} and column not in padded):
            (decimal_marks[column],) = found
    date_orders = {
        column: min(found)
        for column, found in orders.items()
        if len(found) == 1 or (found and column not in two_dates)
    }
    return ColumnTypes(decimal_marks, date_orders, frozenset(truths))
