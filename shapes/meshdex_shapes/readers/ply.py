"""PLY: ASCII and both byte orders, with polygons or triangle strips."""

import contextlib
import itertools
import re
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.validation import checked_indices
from meshdex_shapes.kernels.jit import scan_kernel
from meshdex_shapes.readers.polygons import from_strips, triangulate
from meshdex_shapes.readers.scene import Scene, single
from meshdex_shapes.readers.text import (
    CARRIAGE_RETURN,
    LINE_FEED,
    SPACE,
    as_array,
    as_utf8,
    fault_at,
    leading_numbers,
)

_MAX_HEADER_BYTES = 1_000_000
_BINARY = re.compile(rb"(?:\xef\xbb\xbf)?\s*ply(\s+?)(?:[^\0]*?[\r\n])??\s*format\s+binary_", re.I)
_HEADER_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r*\n|\r|\Z)", re.I)
_COMMENT = re.compile(rb"(?:comment|obj_info|#)[^\r\n]*+", re.I)
_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    name: np.dtype(code)
    for code, names in {
        "i1": "char int8",
        "u1": "uchar uint8",
        "i2": "short int16",
        "u2": "ushort uint16",
        "i4": "int int32",
        "u4": "uint uint32",
        "i8": "int64",
        "u8": "uint64",
        "f2": "half float16",
        "f4": "float float32",
        "f8": "double float64",
    }.items()
    for name in names.split()
}
_ASCII_WIDTH = 4  # ASCII numbers are laid out as int32, so that one kernel walks every encoding
_INDEX_LISTS = ("vertex_indices", "vertex_index")

_Lists = dict[str, tuple[NDArray, NDArray]]  # the items and lengths, by the element's name


@dataclass(frozen=True)
class _Property:
    name: str
    width: int  # bytes in one value
    dtype: np.dtype
    length_width: int  # bytes in a list's length; 0 for a single value


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read(content: bytes) -> Scene:
    order, elements, start, content = _header(content)
    if order:
        vertices, lists, _ = _elements(elements, as_array(content)[start:], order)
    else:
        vertices, lists = _ascii_elements(elements, content, start)
    if "face" not in lists and "tristrips" in lists:
        return single(vertices, checked_indices(_strips(*lists["tristrips"]), len(vertices)))
    nothing = np.empty(0, np.int32)
    return single(vertices, triangulate(vertices, *lists.get("face", (nothing, nothing))))


def _ascii_elements(elements: list[_Element], content: bytes, start: int) -> tuple[NDArray, _Lists]:
    values, numbers_end = leading_numbers(content, start)
    if _COMMENT.match(content, numbers_end):
        content = content[:start] + _COMMENT.sub(b"", content[start:])
        values, numbers_end = leading_numbers(content, start)
    data = values.astype("<i4").view(np.uint8)
    data.flags.writeable = False
    try:
        vertices, lists, end = _elements(elements, data, "", values)
        if end < len(data):
            raise MeshError("has more numbers than its header declares")
    except MeshError:
        # Some writers put more in a row than they declare. Lines then tell where rows start.
        starts = _ASCII_WIDTH * _first_words(content[start:numbers_end])
        if len(starts) == sum(element.count for element in elements):
            with contextlib.suppress(MeshError):
                return _elements(elements, data, "", values, starts)[:2]
        if numbers_end < len(content):
            raise fault_at(content, numbers_end, "a number") from None
        raise
    return vertices, lists


def _first_words(text: bytes) -> NDArray[np.int64]:
    """For each line that has any, the number of words before it."""
    codes = as_array(text)
    words = np.flatnonzero(np.diff(codes > SPACE, prepend=False))[::2]
    breaks = np.flatnonzero((codes == LINE_FEED) | (codes == CARRIAGE_RETURN))
    return np.flatnonzero(np.diff(np.searchsorted(breaks, words), prepend=-1))


def _elements(
    elements: list[_Element],
    data: NDArray[np.uint8],
    order: str,
    values: NDArray | None = None,
    line_starts: NDArray[np.int64] | None = None,
) -> tuple[NDArray, _Lists, int]:
    """The vertices, each element's lists of indices, and the position where the last one ends."""
    vertices, lists, at, row = np.empty((0, 3)), {}, 0, 0
    for element in elements:
        starts = np.empty(0, np.int64)
        if line_starts is not None:
            starts = line_starts[row : row + element.count]
        elif element.name == "vertex" and any(each.length_width for each in element.properties):
            starts = np.full(min(element.count, len(data)), -1)
        end, corners, sizes = _rows(data, at, element, order == ">", starts)
        if end > len(data):
            raise MeshError(
                f"is cut short (truncated): it ends within its {element.count:,} "
                f"{element.name!r} elements"
            )
        if element.name == "vertex":
            vertices = _positions(element, order, data if values is None else values, at, starts)
        elif len(sizes):
            lists[element.name] = corners, sizes
        at, row = end, row + element.count
    return vertices, lists, at


def _header(content: bytes) -> tuple[str, list[_Element], int, bytes]:
    """The byte order ("" for ASCII), the elements, the data's start, and the bytes to read."""
    binary = _BINARY.match(content, 0, _MAX_HEADER_BYTES)
    if not binary:
        content = as_utf8(content)
    end = _HEADER_END.search(content, 0, _MAX_HEADER_BYTES)
    header = as_utf8(content[: end.start() if end else 100]).lower()
    if not header.lstrip().startswith(b"ply"):
        raise MeshError("is not a PLY file: it does not start with 'ply'")
    if not end:
        raise MeshError("is cut short (truncated): its header has no 'end_header'")
    order = ""
    elements: list[_Element] = []
    for line in header.splitlines():
        words = line.decode(errors="replace").split()
        try:
            match words:
                case ["format", encoding, *_]:
                    order = _BYTE_ORDERS[encoding]
                case ["element", name, count, *_] if count.isdecimal():
                    elements.append(_Element(name, int(count)))
                case ["property", "list", length, kind, name, *_]:
                    elements[-1].properties.append(_property(name, kind, length, order))
                case ["property", kind, name, *_]:
                    elements[-1].properties.append(_property(name, kind, None, order))
                case ["element" | "property", *_]:
                    raise LookupError
        except LookupError:
            raise MeshError(f"its header has an invalid line: {' '.join(words)[:80]!r}") from None
    # Where lines end in CR alone, a line feed is already the first byte of the data.
    lone_returns = binary and b"\n" not in header
    return order, elements, end.start(1) + 1 if lone_returns else end.end(), content


def _property(name: str, kind: str, length_kind: str | None, order: str) -> _Property:
    def width(type_name: str) -> int:
        return _TYPES[type_name].itemsize if order else _ASCII_WIDTH

    return _Property(name, width(kind), _TYPES[kind], width(length_kind) if length_kind else 0)


def _rows(
    data: NDArray, at: int, element: _Element, big: bool, starts: NDArray[np.int64]
) -> tuple[int, NDArray, NDArray]:
    """Where the element ends, and the items and lengths of its list of vertex indices."""
    nothing = np.empty(0, np.int32)
    lists = [column for column in element.properties if column.length_width]
    fewest_bytes = sum(column.length_width or column.width for column in element.properties)
    if not (lists or len(starts)) or at + element.count * fewest_bytes > len(data):
        return at + element.count * fewest_bytes, nothing, nothing
    wanted = None
    if lists and element.name in ("face", "tristrips"):
        limits.check_count(element.count, limits.MAX_TRIANGLES, "faces")
        wanted = next((column for column in lists if column.name in _INDEX_LISTS), lists[0])
    layout = np.array(
        [(column.length_width, column.width, column is wanted) for column in element.properties],
        np.int64,
    ).reshape(-1, 3)
    sizes = np.empty(element.count if wanted else 0, np.int32)
    corners = np.empty(min(3 * len(sizes), len(data)), np.int32)
    end, count = _walk(data, at, element.count, layout, big, starts, sizes, corners)
    if end <= len(data) and count > len(corners):
        limits.check_count(count, limits.MAX_VERTICES, "corners of faces")
        corners = np.empty(count, np.int32)
        _walk(data, at, element.count, layout, big, starts, sizes, corners)
    return end, corners[:count], sizes


def _positions(
    element: _Element, order: str, data: NDArray, at: int, starts: NDArray[np.int64]
) -> NDArray[np.float64]:
    """(n, 3) from a binary file's bytes or an ASCII file's numbers.

    The rows lie at `starts`, or where that is empty, side by side from `at` on.
    """
    columns = list(itertools.takewhile(lambda each: not each.length_width, element.properties))
    names = [column.name for column in columns]
    if not {"x", "y", "z"} <= set(names):
        raise MeshError("its vertices must have the properties x, y and z, before any list")
    limits.check_count(element.count, limits.MAX_VERTICES, "vertices")
    item = 1 if order else _ASCII_WIDTH
    width = sum(column.width for column in columns) // item
    if len(starts):
        rows = sliding_window_view(data, width)[starts // item].reshape(-1)
    else:
        rows = data[at // item :][: element.count * width]
    types = [column.dtype.newbyteorder(order) if order else np.float64 for column in columns]  # type: ignore[arg-type]
    table = rows.view([("", each) for each in types])
    vertices = np.empty((element.count, 3))
    for axis, name in enumerate("xyz"):
        vertices[:, axis] = table[f"f{names.index(name)}"]
    return vertices


def _strips(corners: NDArray, sizes: NDArray) -> NDArray:
    """A strip ends with its row, or at -1."""
    marked = np.insert(corners, np.cumsum(sizes), -1)
    ends = marked == -1
    return from_strips(marked[~ends], np.diff(np.flatnonzero(ends), prepend=-1) - 1)


@scan_kernel
def _read_unsigned(data: NDArray[np.uint8], at: int, width: int, big: bool) -> int:
    value = 0
    for byte in range(width):
        value = value << 8 | data[np.uint64(at + (byte if big else width - 1 - byte))]
    return value


@scan_kernel
def _walk(
    data: NDArray[np.uint8],
    at: int,
    rows: int,
    layout: NDArray[np.int64],
    big: bool,
    starts: NDArray[np.int64],
    sizes: NDArray[np.int32],
    corners: NDArray[np.int32],
) -> tuple[int, int]:
    """Step over rows of varying length. Corners that do not fit are counted only.

    `layout` has a row for each property: its length's width, its values' width, and whether it is
    the wanted list. `starts` is empty, or has each row's position, or -1 to have it filled in.
    Returns the end, past the data's if that is cut short, and the corners' count.
    """
    count = 0
    for row in range(rows):
        if len(starts):
            if 0 <= starts[row] < at:  # the row before was too short
                return len(data) + 1, 0
            at = starts[row] = max(at, starts[row])
        for column in range(len(layout)):
            length_width, width = layout[column, 0], layout[column, 1]
            length = 1
            if length_width:
                if at + length_width > len(data):
                    return len(data) + 1, 0
                length = _read_unsigned(data, at, length_width, big)
                at += length_width
            if not 0 <= length <= len(data) or at + length * width > len(data):
                return len(data) + 1, 0
            if layout[column, 2]:
                sizes[row] = length
                if count + length <= len(corners):
                    for item in range(length):
                        index = _read_unsigned(data, at + item * width, width, big)
                        corners[np.uint64(count + item)] = index
                count += length
            at += length * width
    return at, count
