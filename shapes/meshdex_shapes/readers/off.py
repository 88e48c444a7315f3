"""OFF, with its COFF, NOFF and STOFF variants."""

import re

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.kernels.jit import scan_kernel
from meshdex_shapes.readers.polygons import triangulate
from meshdex_shapes.readers.scene import Scene, single
from meshdex_shapes.readers.text import (
    HASH,
    SPACE,
    Text,
    as_array,
    as_utf8,
    fault_at,
    integer,
    line_end,
    number,
    peek,
    skip_blanks,
    skip_comments,
)

_GAP = rb"(?:\s|#[^\r\n]*+)*+"
_KEYWORD = re.compile(_GAP + rb"(?:(?:ST)?[CN]{0,2}(4?n?)OFF[ \t]*(BINARY)?)?" + _GAP, re.I)
# The count of edges is unused. Some writers omit it, and some give each count a line.
_COUNTS = re.compile(
    rb"(\d{1,18})(?:[ \t]+(\d{1,18})(?:[ \t]+\d+)?|\s+(\d{1,18})\s+\d+)[ \t]*(?=[\r\n#]|\Z)"
)
_FACE = re.compile(rb"[3-9](?:[ \t]+\d+){3}")
_FEWEST_VERTEX_BYTES = len("0 0 0\n")
_FEWEST_FACE_BYTES = len("0\n")


def read(content: bytes) -> Scene:
    content = as_utf8(content)
    start, vertex_count, face_count = _header(content)
    vertices = np.empty((vertex_count, 3))
    sizes = np.empty(face_count, np.int32)
    corners = np.empty(3 * face_count, np.int32)
    text = as_array(content)
    at, rows, corner_count = _scan(text, start, vertices.reshape(-1), sizes, corners)
    if rows < vertex_count:
        raise fault_at(content, at, f"vertex {rows + 1:,} of {vertex_count:,}")
    if rows < vertex_count + face_count:
        raise fault_at(content, at, f"face {rows - vertex_count + 1:,} of {face_count:,}")
    if _FACE.match(content, at):
        raise MeshError(f"has more faces than the {face_count:,} that its header declares")
    if corner_count > len(corners):
        limits.check_count(corner_count - 2 * face_count, limits.MAX_TRIANGLES, "triangles")
        corners = np.empty(corner_count, np.int32)
        _scan(text, start, vertices.reshape(-1), sizes, corners)
    return single(vertices, triangulate(vertices, corners[:corner_count], sizes))


def _header(content: bytes) -> tuple[int, int, int]:
    """Where the vertices start, their number and the number of faces."""
    keyword = _KEYWORD.match(content)
    assert keyword  # every part of the pattern is optional
    if keyword[1] or keyword[2]:
        raise MeshError("binary, 4OFF and nOFF files are not supported: export plain OFF or PLY")
    counts = _COUNTS.match(content, keyword.end())
    if not counts:
        raise fault_at(content, keyword.end(), "the OFF header's counts")
    vertex_count, face_count = int(counts[1]), int(counts[2] or counts[3])
    if vertex_count * _FEWEST_VERTEX_BYTES + face_count * _FEWEST_FACE_BYTES > len(content):
        raise MeshError(
            f"is cut short (truncated): {len(content):,} bytes cannot hold the {vertex_count:,} "
            f"vertices and {face_count:,} faces that it declares"
        )
    limits.check_count(vertex_count, limits.MAX_VERTICES, "vertices")
    limits.check_count(face_count, limits.MAX_TRIANGLES, "faces")
    return counts.end(), vertex_count, face_count


@scan_kernel
def _scan(
    text: Text,
    at: int,
    xyz: NDArray[np.float64],
    sizes: NDArray[np.int32],
    corners: NDArray[np.int32],
) -> tuple[int, int, int]:
    """Fill the arrays. Returns the position reached, the whole rows read and their corners.

    Corners that do not fit are counted only. Normals and colours end a line, and are skipped.
    """
    vertex_count = len(xyz) // 3
    for vertex in range(vertex_count):
        at = skip_comments(text, at)
        for axis in range(3):
            at = skip_blanks(text, at)
            value, end = number(text, at)
            if end == at:
                return at, vertex, 0
            xyz[3 * vertex + axis] = value
            at = end
        at = line_end(text, at)
    count = 0
    for face in range(len(sizes)):
        size = corner = -1
        while corner < size or corner < 0:  # the first number is the size
            at = skip_comments(text, at)
            index, end = integer(text, at)
            after = peek(text, end)
            if end == at or (after > SPACE and after != HASH) or not 0 <= index < 2**31:
                return at, vertex_count + face, count
            at = end
            if corner < 0:
                size = sizes[face] = index
            else:
                if count < len(corners):
                    corners[np.uint64(count)] = index
                count += 1
            corner += 1
        at = line_end(text, at)
    return skip_comments(text, at), vertex_count + len(sizes), count
