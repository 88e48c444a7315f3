"""Reads chosen columns of numbers from millions of lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.kernels.jit import scan_kernel
from meshdex_shapes.readers.clouds import MAX_POINTS
from meshdex_shapes.readers.text import (
    HASH,
    MINUS,
    PLUS,
    SPACE,
    ZERO,
    Text,
    as_array,
    ends_line,
    fault_at,
    line_end,
    number,
    peek,
    skip_space,
    word_end,
)
from meshdex_shapes.tabular.numbers import looks_like_number
from meshdex_shapes.tabular.tables import BLANKS, is_totals, split_cells

COMMENT_SIGNS = "#", "//"

_QUOTE, _SLASH, _APOSTROPHE = b"\"/'"
_TAIL_BYTES = 10_000
_LINE = re.compile(rb"[^\r\n]*+")
# A comment, a row of empty cells, or the count with which PTS begins each scan.
_NOT_POINTS = re.compile(
    rb"""(?:\#|//)[^\r\n]*+
       | [\0-\t ,;|"]++(?![^\r\n])
       | [ \t]*+\d++[ \t,;]*+(?=[\r\n]++[ \t]*+[-+.\d])""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class RowStyle:
    """How rows are written. `grouping` may part thousands, and `heading` may come again."""

    separator: str = BLANKS
    grouping: str = ""
    heading: tuple[str, ...] = ()


def read_rows(
    content: bytes, start: int, columns: Sequence[int], style: RowStyle
) -> NDArray[np.float64]:
    """(n, columns) the numbers of each line from `start` on."""
    breaks = content.count(b"\n", start), content.count(b"\r", start)
    limits.check_count(max(breaks), MAX_POINTS, "lines")
    table = np.empty((min(sum(breaks), MAX_POINTS) + 1, len(columns)))
    places = np.full(max(columns) + 1, -1)
    places[list(columns)] = range(len(columns))
    text, rows = as_array(content)[: _end_of_points(content, style)], 0
    signs = ord(style.separator), ord(style.grouping or "'")
    while True:
        rows, start = _fill(text, start, *signs, places, table, rows)
        if start >= len(text):
            return table[:rows]
        start = _pass_over(content, start, columns, style)


def _end_of_points(content: bytes, style: RowStyle) -> int:
    """Where the rows of totals begin. Their label may be in a column that is not read."""
    end = len(content)
    for line in reversed(content[-_TAIL_BYTES:].splitlines(keepends=True)):
        cells = split_cells(line.decode(errors="replace"), style.separator)
        if cells and not is_totals(cells):
            break
        end -= len(line)
    return end


def _pass_over(content: bytes, start: int, columns: Sequence[int], style: RowStyle) -> int:
    """The end of a line that holds no point. Raises MeshError if it should hold one."""
    if skipped := _NOT_POINTS.match(content, start):
        return skipped.end()
    line = _LINE.match(content, start)
    assert line
    cells = split_cells(line[0][:_TAIL_BYTES].decode(errors="replace").lower(), style.separator)
    is_heading = style.heading and cells and style.heading[0].startswith(cells[0].split(" ")[0])
    if is_totals(cells) or (is_heading and not any(map(looks_like_number, cells))):
        return line.end()
    listed = ", ".join(str(column + 1) for column in sorted(columns))
    raise fault_at(content, start, f"plain numbers in the columns {listed}")


@scan_kernel
def _fill(
    text: Text,
    at: int,
    separator: int,
    grouping: int,
    places: NDArray[np.int64],
    table: NDArray[np.float64],
    rows: int,
) -> tuple[int, int]:
    """Go on from `rows`. Returns the new count, and the start of the line that stopped it.

    `places` has for each cell of a line its column in `table`, or -1.
    """
    while True:
        while at < len(text) and ends_line(peek(text, at)):
            at += 1
        first = skip_space(text, at)
        is_comment = (
            peek(text, first) == HASH or peek(text, first) == peek(text, first + 1) == _SLASH
        )
        if is_comment or first >= len(text):
            return rows, first
        if rows == len(table):
            return rows, at
        after = at
        for place in places:
            start, end, after = _cell(text, after, separator)
            if place >= 0:
                table[rows, place], is_number = _value(text[:end], start, grouping)
                if not is_number:
                    return rows, at
        at, rows = line_end(text, after), rows + 1


@scan_kernel
def _cell(text: Text, at: int, separator: int) -> tuple[int, int, int]:
    """Where the next cell's content starts and ends, and where the cell after it begins."""
    byte = peek(text, at)
    while byte <= SPACE and not ends_line(byte) and (byte != separator or byte == SPACE):
        at += 1
        byte = peek(text, at)
    start = end = at
    if byte == _QUOTE:
        start = end = at + 1
        while not ends_line(peek(text, end)):
            if peek(text, end) == _QUOTE and peek(text, end + 1) != _QUOTE:
                break
            end += 1 + (peek(text, end) == _QUOTE)
    after = word_end(text, end) if separator == SPACE else end
    while separator != SPACE and peek(text, after) != separator:
        if ends_line(peek(text, after)):
            break
        after += 1
    return start, end if byte == _QUOTE else after, after + (peek(text, after) == separator)


@scan_kernel
def _value(cell: Text, start: int, grouping: int) -> tuple[float, bool]:
    """The number from `start` to the end of `cell`, and whether that is all that it holds."""
    start = skip_space(cell, start)
    sign = peek(cell, start)
    at = first = start + ((sign == MINUS) | (sign == PLUS))
    leading = 0.0
    while at < first + 3 and _is_digit(cell, at):
        leading, at = 10 * leading + (peek(cell, at) - ZERO), at + 1
    thousands, rest = 0.0, start
    while leading + thousands and _starts_group(cell, at, grouping):
        thousands, rest = 1000 * (thousands + leading), at + 1
        leading = (
            100.0 * peek(cell, at + 1) + 10 * peek(cell, at + 2) + peek(cell, at + 3) - 111 * ZERO
        )
        at += 4
    value, end = number(cell, rest)
    if thousands:
        value = -(thousands + value) if sign == MINUS else thousands + value
    after = skip_space(cell, end)
    return value, end > rest and (after == len(cell) or peek(cell, after) == HASH)


@scan_kernel
def _is_digit(text: Text, at: int) -> bool:
    return 0 <= peek(text, at) - ZERO <= 9


@scan_kernel
def _starts_group(text: Text, at: int, grouping: int) -> bool:
    """Whether a sign between thousands comes here, and then exactly three digits."""
    byte = peek(text, at)
    if byte != grouping and byte != SPACE and byte != _APOSTROPHE:
        return False
    is_full = _is_digit(text, at + 1) and _is_digit(text, at + 2) and _is_digit(text, at + 3)
    return is_full and not _is_digit(text, at + 4)
