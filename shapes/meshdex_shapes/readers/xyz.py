"""Points as lines of text: XYZ, PTS, ASC, CSV and the like."""

import re

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.point_layout import NAME_THE_COLUMNS, find_layout
from meshdex_shapes.readers.point_rows import read_rows
from meshdex_shapes.readers.text import as_utf8

_OPENING_BYTES = 100_000
_LEAST_RISING = 100  # so many rising whole numbers are no coordinates

_BETWEEN_THOUSANDS = re.compile(rb"(?<=\d)(?:\xc2\xa0|\xe2\x80\xaf)(?=\d{3}(?!\d))")
_BETWEEN_CELLS = re.compile(rb"\d[ \t;]++[-\d]")


def read_points(content: bytes) -> tuple[NDArray[np.float64], float | None]:
    """The points, in millimetres if the heading gives their unit."""
    content = _plain_text(content)
    lines = content[:_OPENING_BYTES].splitlines(keepends=True)
    if len(content) > _OPENING_BYTES:
        lines.pop()  # it may be cut
    layout = find_layout([line.decode(errors="replace") for line in lines])
    start = sum(map(len, lines[: layout.first_line]))
    table = read_rows(content, start, layout.columns, layout.style)
    if len(layout.columns) > 3:
        table = table[:, 1:] if _is_numbered(table, layout.columns[0]) else table[:, :3]
    if layout.millimetres is None:
        return np.ascontiguousarray(table), None
    return table * layout.millimetres, 1.0


def _plain_text(content: bytes) -> bytes:
    """As UTF-8, without the typography that spreadsheets give to numbers."""
    # A no-break space parts thousands, unless nothing else parts the cells.
    if not content.isascii() and _BETWEEN_CELLS.search(content, 0, _OPENING_BYTES):
        content = _BETWEEN_THOUSANDS.sub(b"", content)
    content = as_utf8(content)
    if content.isascii():
        return content
    return content.replace("−".encode(), b"-").replace("\u202f".encode(), b" ")


def _is_numbered(table: NDArray[np.float64], column: int) -> bool:
    """Whether the first of four columns without a heading holds the points' numbers, and not x."""
    first, second = table[np.isfinite(table[:, 0]), :2].T
    if len(first) < 2 or (first % 1).any():
        return False
    is_distinct = len(np.unique(first)) == len(first)
    if not (second % 1 > 0).any():  # x may be whole as well, on a grid
        is_rising = len(first) > _LEAST_RISING and (np.diff(first) > 0).all()
        return bool(is_distinct and (is_rising or np.ptp(first) < 2 * len(first)))
    if not is_distinct:
        raise MeshError(
            f"column {column + 1} holds whole numbers, which may be x or may number the points: "
            f"{NAME_THE_COLUMNS}"
        )
    return True
