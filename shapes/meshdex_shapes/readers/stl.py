"""STL, binary and ASCII. Equal corners need not share a vertex: nothing downstream relies on it."""

import re

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.topology import edges, weld
from meshdex_shapes.kernels.jit import scan_kernel
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers.polygons import triangulate
from meshdex_shapes.readers.scene import Scene, single
from meshdex_shapes.readers.text import (
    LOWER_CASE,
    Text,
    as_array,
    as_utf8,
    fault_at,
    number,
    peek,
    skip_space,
    word_end,
)

_HEADER_BYTES = 84
_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<u4", 9), ("attribute", "<u2")])
_SAMPLE_BYTES = 1024
_RECENT_BITS = 14
_MIX = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
_ASCII_FACET = re.compile(rb"facet\s+normal|outer\s+loop|end\s*solid", re.I)
_GLUED_END = re.compile(rb"\sendsolid[^\r\n]*+[\0- ]*+\Z", re.I)  # the name follows without a space
_CONTROL_BYTE = re.compile(rb"[\x00-\x08]")

# The scan knows a keyword by its length and its last seven letters, packed into one integer.
_VERTEX, _LOOP, _ENDLOOP, _SOLID, _END, _ENDSOLID, _FACET = (
    len(word) << 56 | int.from_bytes(word[-7:], "big")
    for word in (b"vertex", b"loop", b"endloop", b"solid", b"end", b"endsolid", b"facet")
)


def read(content: bytes) -> Scene:
    declared = int.from_bytes(content[80:_HEADER_BYTES], "little")
    if len(content) != _HEADER_BYTES + declared * _RECORD.itemsize and _is_ascii(content):
        return _read_ascii(as_utf8(content))
    count = _triangle_count(content, declared)
    vertices, faces = _vertices_and_faces(np.frombuffer(content, _RECORD, count, _HEADER_BYTES))
    if count and _is_unset(declared):
        _require_closed(vertices, faces, "it has no count of triangles")
    return single(vertices, faces)


def _vertices_and_faces(records: NDArray) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """Most corners share a vertex, which spares every later step some work."""
    bits, faces = np.empty((3 * len(records), 3), np.uint32), np.empty((len(records), 3), np.int32)
    count = _share_corners(records, np.zeros(1 << _RECENT_BITS, np.uint32), bits, faces)
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return bits[:count].view(np.float32).astype(np.float64), faces


def _is_unset(declared: int) -> bool:
    """Writers that never fill in the count leave zeros, spaces or whatever was in memory."""
    return not 0 < declared <= limits.MAX_TRIANGLES


def _require_closed(vertices: NDArray[np.float64], faces: NDArray[np.int32], lack: str) -> None:
    """Without a count or an end marker, only a closed surface shows that nothing is missing."""
    ends, edge_of_corner = edges(weld(Mesh(vertices, faces)).faces)
    if len(ends) < 3 or (np.bincount(edge_of_corner.ravel()) % 2).any():
        raise MeshError(f"is cut short (truncated): {lack}, and its surface is open")


def _is_ascii(content: bytes) -> bool:
    """Binary files often start with "solid" too, but soon have bytes that no text has."""
    sample = as_utf8(content[:_SAMPLE_BYTES]).rstrip(b"\0")
    if _ASCII_FACET.search(sample, 80):
        return True
    return not _CONTROL_BYTE.search(sample) and (b"solid" in sample.lower() or len(sample) > 84)


def _triangle_count(content: bytes, declared: int) -> int:
    if len(content) < _HEADER_BYTES:
        raise MeshError(f"is cut short (truncated): {len(content)} bytes are too few for an STL")
    present, spare = divmod(len(content) - _HEADER_BYTES, _RECORD.itemsize)
    if declared > present and (spare > 2 or not _is_unset(declared)):
        raise MeshError(
            f"is cut short (truncated), or is no STL: it declares {declared:,} triangles "
            f"and holds {present:,}"
        )
    if declared == 0 and spare > 2:
        raise MeshError("is cut short (truncated), or is no STL: it ends inside a triangle")
    count = present if _is_unset(declared) or _goes_on(content, declared, spare) else declared
    limits.check_count(count, limits.MAX_TRIANGLES, "triangles")
    return count


def _goes_on(content: bytes, declared: int, spare: int) -> bool:
    """Whether more triangles, rather than padding or a note, follow the declared ones."""
    start = _HEADER_BYTES + declared * _RECORD.itemsize
    if spare or start == len(content):
        return False
    rest = np.frombuffer(content, _RECORD, offset=start)[:1000]
    lengths = np.linalg.norm(rest["normal"], axis=1)
    is_unit_or_unset = (abs(lengths - 1) < 1e-3) | (lengths == 0)
    return bool(is_unit_or_unset.all() and rest["corners"].any())


def _read_ascii(content: bytes) -> Scene:
    text = as_array(content)
    room = len(content) // 40  # corners, in all but the tersest files
    while True:
        vertices, sizes = np.empty((room, 3)), np.empty(room, np.int32)
        at, corner_count, facet_count, has_end = _scan(text, vertices.reshape(-1), sizes)
        if at < len(content):
            raise fault_at(content, at, "a vertex of three numbers")
        limits.check_count(corner_count // 3, limits.MAX_TRIANGLES, "triangles")
        if corner_count <= room:
            break
        room = corner_count
    has_end = has_end or bool(_GLUED_END.search(content[-_SAMPLE_BYTES:]))
    if corner_count == 0 and (has_end or b"solid" not in content[:_SAMPLE_BYTES].lower()):
        raise MeshError("has no facets: it is an empty solid with no triangles, or no STL at all")
    corners = np.arange(sizes[:facet_count].sum(), dtype=np.int32)
    vertices = vertices[:corner_count]
    faces = triangulate(vertices, corners, sizes[:facet_count])
    if not has_end or len(corners) < corner_count:
        whole = faces if len(corners) == corner_count else faces[:0]
        _require_closed(vertices, whole, "it ends before 'endsolid'")
    return single(vertices, faces)


@scan_kernel
def _share_corners(
    records: NDArray, recent: NDArray[np.uint32], bits: NDArray[np.uint32], faces: NDArray[np.int32]
) -> int:
    """Fill the bits of each vertex's coordinates, and the faces. Returns the number of vertices.

    A corner is compared only with the last vertex that had its hash, in a table that stays in the
    cache. Triangles that touch mostly lie close in the file, so few repeats are missed.
    """
    count = 0
    for triangle in range(len(records)):
        corners = records[triangle].corners
        for turn in range(3):
            x, y, z = corners[3 * turn], corners[3 * turn + 1], corners[3 * turn + 2]
            new = np.uint64(count)
            bits[new, 0], bits[new, 1], bits[new, 2] = x, y, z
            code = np.uint64(x) * _MIX[0] + np.uint64(y) * _MIX[1] + np.uint64(z) * _MIX[2]
            slot = code >> np.uint64(64 - _RECENT_BITS)
            old = recent[slot]
            is_new = (bits[old, 0] ^ x) | (bits[old, 1] ^ y) | (bits[old, 2] ^ z) != 0
            vertex = (
                np.int64(old) + (count - np.int64(old)) * is_new
            )  # with no branch to mispredict
            faces[triangle, turn] = recent[slot] = vertex
            count += vertex == count
    return count


@scan_kernel
def _scan(text: Text, xyz: NDArray[np.float64], sizes: NDArray[np.int32]) -> tuple[int, ...]:
    """Read word by word, since a few writers put a whole facet on one line.

    Returns the position reached, the counts of corners and facets, and whether the last solid
    was closed. Corners that do not fit are counted only.
    """
    corner_count = facet_count = loop_start = closed = 0
    in_loop = False  # elsewhere "vertex" is part of a solid's name
    previous = 0
    at = skip_space(text, np.int64(0))  # type: ignore[arg-type]
    while at < len(text):
        end = word_end(text, at)
        word = 0
        if end - at <= 8 and peek(text, at) > ord("9"):
            for letter in range(max(at, end - 7), end):
                word = word << 8 | peek(text, letter) | LOWER_CASE
            word |= (end - at) << 56
        at = skip_space(text, end)
        if word == _VERTEX and in_loop:
            for slot in range(3 * corner_count, 3 * corner_count + 3):
                value, end = number(text, at)
                if end == at:
                    return min(at, len(text) - 1), corner_count, facet_count, 0
                if slot < len(xyz):
                    xyz[np.uint64(slot)] = value
                at = skip_space(text, end)
            corner_count += 1
            closed = 0
        elif word in (_LOOP, _ENDLOOP, _FACET, _ENDSOLID, _SOLID):
            if corner_count > loop_start:
                if facet_count < len(sizes):
                    sizes[facet_count] = corner_count - loop_start
                facet_count += 1
                loop_start = corner_count
            in_loop = word in (_FACET, _LOOP) and previous != _END
            if word == _ENDSOLID or (word == _SOLID and previous == _END):
                closed = 1
        previous = word
    return at, corner_count, facet_count, closed
