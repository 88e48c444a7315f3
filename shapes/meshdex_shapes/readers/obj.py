"""Wavefront OBJ. Materials, normals, texture coordinates, lines and groups are skipped."""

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
    LOWER_CASE,
    SPACE,
    Text,
    as_array,
    as_utf8,
    ends_line,
    fault_at,
    integer,
    line_end,
    number,
    peek,
    skip_blanks,
    skip_space,
)

_V, _F, _S, _SLASH = b"vfs/"
_FIRST_NON_ASCII = 128
# Only numbers are continued: a comment or a material may end in a Windows folder's backslash.
_CONTINUED = re.compile(rb"\\[ \t]*(?:\r\n?|\n)(?=[ \t]*[-+.\d\\])")
_COMPLETE, _BAD_VERTEX, _BAD_FACE, _FREE_FORM = range(4)
_EXPECTED = {
    _BAD_VERTEX: "a vertex of three numbers",
    _BAD_FACE: "a face of three or more vertex numbers, counted from 1",
}


def read(content: bytes) -> Scene:
    content = as_utf8(content)
    if b"\\" in content:
        content = _CONTINUED.sub(b" ", content)
    text = as_array(content)
    # Room for most files. The scan counts what does not fit, for a second and exact one.
    room = len(content) // 48, len(content) // 20, len(content) // 6
    while True:
        vertices = np.empty((room[0], 3))
        sizes, corners = np.empty(room[1], np.int32), np.empty(room[2], np.int32)
        outcome, at, counts = _scan(text, vertices.reshape(-1), sizes, corners)
        if outcome == _FREE_FORM:
            raise MeshError("has free-form (NURBS) surfaces: export it as a polygon mesh")
        if outcome != _COMPLETE:
            raise fault_at(content, at, _EXPECTED[outcome])
        limits.check_count(counts[0], limits.MAX_VERTICES, "vertices")
        limits.check_count(counts[2] - 2 * counts[1], limits.MAX_TRIANGLES, "triangles")
        if all(count <= space for count, space in zip(counts, room, strict=True)):
            break
        room = counts
    if counts[0] == 0:
        raise MeshError("is not a Wavefront OBJ model, or an empty one: it has no vertices")
    vertices = vertices[: counts[0]]
    return single(vertices, triangulate(vertices, corners[: counts[2]], sizes[: counts[1]]))


@scan_kernel
def _scan(
    text: Text, xyz: NDArray[np.float64], sizes: NDArray[np.int32], corners: NDArray[np.int32]
) -> tuple[int, int, tuple[int, int, int]]:
    """Returns the outcome, the position reached and the counts of vertices, faces and corners."""
    at = vertex_count = face_count = corner_count = 0
    outcome = _COMPLETE
    while at < len(text) and outcome == _COMPLETE:
        at = skip_space(text, line_end(text, at) if at else 0)
        while peek(text, at) >= _FIRST_NON_ASCII:  # an unusual space must not hide a vertex
            at = skip_blanks(text, at + 1)
        keyword = peek(text, at) | LOWER_CASE
        at += 1
        if peek(text, at) > SPACE:
            if keyword == _S and _spells_urf(text, at):
                outcome = _FREE_FORM
        elif keyword == _V:
            for slot in range(3 * vertex_count, 3 * vertex_count + 3):
                at = skip_blanks(text, at)
                value, end = number(text, at)
                if end == at:
                    outcome = _BAD_VERTEX
                if slot < len(xyz):
                    xyz[np.uint64(slot)] = value
                at = end
            vertex_count += 1
        elif keyword == _F:
            first_corner = corner_count
            at = skip_blanks(text, at)
            while not (ends_line(peek(text, at)) or peek(text, at) == HASH):
                index, at = integer(text, at)
                if peek(text, at) == _SLASH:
                    while peek(text, at) > SPACE and peek(text, at) != HASH:
                        at += 1
                after = peek(text, at)
                if not 0 < abs(index) < 2**31 or (after > SPACE and after != HASH):
                    outcome = _BAD_FACE
                    break
                if corner_count < len(corners):
                    position = index - 1 if index > 0 else vertex_count + index
                    corners[np.uint64(corner_count)] = position
                corner_count += 1
                at = skip_blanks(text, at)
            # Elsewhere a short face is a harmless line; at the very end it is half a face.
            if corner_count - first_corner < 3 and at >= len(text):
                outcome = _BAD_FACE
            if face_count < len(sizes):
                sizes[face_count] = corner_count - first_corner
            face_count += 1
    return outcome, at, (vertex_count, face_count, corner_count)


@scan_kernel
def _spells_urf(text: Text, at: int) -> bool:
    """Whether the rest of the keyword `surf` follows."""
    word = peek(text, at) << 16 | peek(text, at + 1) << 8 | peek(text, at + 2)
    return word == 0x757266 and peek(text, at + 3) <= SPACE
