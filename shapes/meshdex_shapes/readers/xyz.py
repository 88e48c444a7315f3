"""Points as lines of text: XYZ, PTS and ASC. x, y and z come first, or a heading says where."""

import re

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.kernels.jit import scan_kernel
from meshdex_shapes.readers.clouds import MAX_POINTS
from meshdex_shapes.readers.text import (
    Text,
    as_array,
    as_utf8,
    fault_at,
    line_end,
    number,
    skip_blanks,
    skip_space,
)

_HEADER_BYTES, _MOST_COLUMNS = 100_000, 12
_AXES = (b"x", b"y", b"z")
_NUMBER = rb"[-+]?(?:[.,]?\d[\d.,]*+(?:[eE][-+]?\d++)?|nan)"
# Three numbers apart from each other, so that a comma within one is its decimal point.
_SPACED_ROW = re.compile(rb"%s(?<!,)(?:[ \t]++%s(?<!,)){2}" % (_NUMBER, _NUMBER), re.I)
_FIRST_ROW = re.compile(rb"(?<![^\r\n])[ \t]*+((?:[-+.]*+\d|nan)[^\s,]*+[ \t,]++[-+.\dn].*+)", re.I)
_NOT_POINTS = re.compile(rb"(?:#|//)[^\r\n]*+|\d++[ \t]*+(?=[\r\n]++[ \t]*+[-+.\d])")


def read_points(content: bytes) -> tuple[NDArray[np.float64], None]:
    content = as_utf8(content).replace(b";", b" ").replace(b'"', b" ")
    first = _FIRST_ROW.search(content, 0, _HEADER_BYTES)
    if not first:
        raise MeshError("holds no points: each line must start with the numbers x, y and z")
    heading = content[: first.start(1)].strip().lower().splitlines()[-1:]
    names = re.findall(rb"[^\s,/#]+", b"".join(heading))[:_MOST_COLUMNS]
    if len(names) != len(re.findall(rb"[^\s,]+", first[1])[:_MOST_COLUMNS]):
        names = []  # a remark, or headings of several words
    axes = [names.index(axis) for axis in _AXES] if set(_AXES) <= set(names) else [0, 1, 2]
    if not _SPACED_ROW.match(first[1]):
        content = content.replace(b",", b" ")
    return table_of(content, first.start(1), max(axes) + 1)[:, axes], None


def table_of(content: bytes, start: int, columns: int) -> NDArray[np.float64]:
    """(n, columns) the first numbers of each line from `start` on."""
    lines = max(content.count(b"\n", start), content.count(b"\r", start)) + 1
    room = min(content.count(b"\n", start) + content.count(b"\r", start) + 1, MAX_POINTS + 1)
    limits.check_count(lines - 1, MAX_POINTS, "lines")
    table, text, rows = np.empty((room, columns)), as_array(content), 0
    while True:
        rows, start = _fill(text, start, table, rows)
        if start >= len(content):
            return table[:rows]
        # A comment, or the count with which PTS begins each scan.
        if not (skipped := _NOT_POINTS.match(content, start)):
            raise fault_at(content, start, f"{columns} numbers")
        start = skipped.end()


@scan_kernel
def _fill(text: Text, at: int, table: NDArray[np.float64], rows: int) -> tuple[int, int]:
    """Go on from `rows`. Returns the new count, and the start of the line that stopped it."""
    at = skip_space(text, at)
    while at < len(text) and rows < len(table):
        end = at
        for column in range(table.shape[1]):
            word = skip_blanks(text, end)
            table[rows, column], end = number(text, word)
            if end == word:
                return rows, at
        at, rows = skip_space(text, line_end(text, end)), rows + 1
    return rows, at
