"""PCD, the Point Cloud Library's format: ASCII, binary and compressed."""

import re

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.kernels.jit import scan_kernel
from meshdex_shapes.readers.clouds import MAX_POINTS
from meshdex_shapes.readers.point_rows import RowStyle, read_rows
from meshdex_shapes.readers.text import Text, as_array, as_utf8

_HEADER_BYTES = 100_000
_DATA = re.compile(rb"[\r\n][ \t]*DATA[ \t]+(\w+)[ \t]*(?:\r*\n|\r|\Z)", re.I)
_BINARY = re.compile(rb"[\r\n][ \t]*DATA[ \t]+binary", re.I)


def read_points(content: bytes) -> tuple[NDArray[np.float64], None]:
    if not _BINARY.search(content, 0, _HEADER_BYTES):
        content = as_utf8(content)
    if not (data := _DATA.search(content, 0, _HEADER_BYTES)):
        raise MeshError("is not a PCD file, or is cut short: its header has no DATA line")
    lines = content[: data.start()].decode("utf-8-sig", "replace").lower().splitlines()
    header = {words[0]: words[1:] for words in map(str.split, lines) if words}
    names = header.get("fields") or header.get("columns", [])
    if not {"x", "y", "z"} <= set(names):
        raise MeshError("its points must have the fields x, y and z")
    axes = [names.index(axis) for axis in "xyz"]
    counts = np.array(header.get("count", [1] * len(names)), int)
    total = int(header["points"][0] if "points" in header else header["width"][0])
    limits.check_count(total, MAX_POINTS, "points")

    encoding = data[1].decode().lower()
    if encoding == "ascii":
        columns = (np.cumsum(counts) - counts)[axes]
        limits.check_count(columns.max(), 100, "numbers before a point's coordinates")
        points = read_rows(content, data.end(), columns.tolist(), RowStyle())
        if len(points) != total:
            raise MeshError(f"has {len(points):,} points where its header declares {total:,}")
        return points, None
    widths = counts * np.array(header["size"], int)
    starts, row = np.cumsum(widths) - widths, int(widths.sum())
    body = as_array(content)[data.end() :]
    if encoding == "binary_compressed":  # it holds each field of all the points in turn
        limits.ExpansionBudget(len(content)).spend(total * row)
        packed, body = body[8:], np.empty(total * row, np.uint8)
        body = body[: _expand_lzf(packed, body)]
    elif encoding != "binary":
        raise MeshError(f"its data has an unknown encoding, {encoding[:40]!r}")
    if len(body) < total * row:
        raise MeshError(f"is cut short (truncated): it ends within its {total:,} points")
    points = np.empty((total, 3))
    for axis, field in enumerate(axes):
        is_rows = encoding == "binary"
        start, step = (starts[field], row) if is_rows else (starts[field] * total, widths[field])
        kind = f"<{header['type'][field]}{header['size'][field]}"
        points[:, axis] = np.ndarray(total, kind, body.data, int(start) if total else 0, (step,))
    return points, None


@scan_kernel
def _expand_lzf(packed: Text, plain: Text) -> int:
    """Fill `plain` from literal runs and back references, and say how far it got."""
    at = filled = 0
    while at + 1 < len(packed) and filled < len(plain):
        control = int(np.int64(packed[at]))
        if control < 32:
            run = min(control + 1, len(packed) - at - 1, len(plain) - filled)
            for i in range(run):
                plain[filled + i] = packed[at + 1 + i]
            at += run + 1
        else:
            is_long = int(control >> 5 == 7)
            if at + 1 + is_long >= len(packed):
                break
            run = min((control >> 5) + is_long * packed[at + 1] + 2, len(plain) - filled)
            back = ((control & 31) << 8) + packed[at + 1 + is_long] + 1
            if back > filled:
                break
            for i in range(run):
                plain[filled + i] = plain[filled + i - back]
            at += 2 + is_long
        filled += run
    return filled
