"""A 3MF model part, with its long lists of vertices and triangles read outside the XML tree.

An element in a tree costs some thirty times as much time and memory as its three numbers.
"""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.kernels.jit import scan_kernel
from meshdex_shapes.readers.text import SPACE, Text, as_array, as_utf8, number, peek, skip_space
from meshdex_shapes.readers.xml_tree import parse_xml

_LIST_OR_COMMENT = re.compile(rb"<(?:!--|((?:[\w.-]{1,64}+:)?(vertices|triangles))\s*+>)")
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_OPEN, _CLOSE, _SLASH, _EQUALS, _QUOTE, _APOSTROPHE, _V, _X, _ONE = b"<>/=\"'vx1"


@dataclass(frozen=True)
class ModelPart:
    """The tree, in which each list is an empty element that holds its place in `tables`."""

    root: Element
    tables: list[NDArray[np.float64]]

    def table(self, mesh: Element, name: str) -> NDArray[np.float64]:
        """A mesh's (n, 3) "vertices" or "triangles"."""
        element = mesh.find(name)
        if element is not None and len(element):
            raise MeshError(f"is damaged: its <{name}> element has attributes")
        place = None if element is None else element.get("table")
        return np.empty((0, 3)) if place is None else self.tables[int(place)]


def parse_model_part(content: bytes) -> ModelPart:
    content = as_utf8(content)
    pieces: list[bytes] = []
    tables: list[NDArray[np.float64]] = []
    copied = at = 0
    while match := _LIST_OR_COMMENT.search(content, at):
        tag = match[1]
        at = content.find(b"</" + tag if tag else b"-->", match.end())
        if at < 0:
            raise MeshError("is cut short (truncated): its XML ends within a list or a comment")
        if tag:
            pieces += content[copied : match.start()], b'<%b table="%d">' % (tag, len(tables))
            tables.append(_table(content, match.end(), at, match[2].decode()))
            limits.check_count(len(tables), 2 * limits.MAX_INSTANCES, "lists")
            copied = at
    return ModelPart(parse_xml(b"".join([*pieces, content[copied:]])), tables)


def _table(content: bytes, start: int, end: int, name: str) -> NDArray[np.float64]:
    if content.find(b"!", start, end) >= 0:
        content = _COMMENT.sub(b"", content[start:end])
        start, end = 0, len(content)
    rows = np.empty(((end - start) // len('<vertex x="0"y="0"z="0"/>') + 1, 3))
    count, at = _scan(as_array(content)[start:end], name == "triangles", rows)
    if start + at < end:
        found = content[start + at : start + at + 60].decode(errors="replace")
        raise MeshError(f"is damaged: entry {count + 1:,} of its {name} is invalid: {found!r}")
    limit = limits.MAX_TRIANGLES if name == "triangles" else limits.MAX_VERTICES
    limits.check_count(count, limit, name)
    return rows[:count]


@scan_kernel
def _scan(text: Text, is_triangles: bool, rows: NDArray[np.float64]) -> tuple[int, int]:
    """Read each element's x, y and z, or v1, v2 and v3. Returns the rows and the bytes read."""
    count = 0
    start = skip_space(text, np.int64(0))  # type: ignore[arg-type]
    while peek(text, start) == _OPEN and count < len(rows):
        seen = 0
        at = start + 1
        while at < len(text) and peek(text, at) != _CLOSE:
            if peek(text, at) != _EQUALS:
                at += 1
                continue
            last = at - 1
            while peek(text, last) <= SPACE:
                last -= 1
            # The tag's "<" is neither white space nor a letter, so these stay within the text.
            column = peek(text, last) - (_ONE if is_triangles else _X)
            wanted = 0 <= column < 3
            if wanted and is_triangles:
                last -= 1
                wanted = peek(text, last) == _V
            wanted = wanted and peek(text, last - 1) <= SPACE

            opening = skip_space(text, at + 1)
            quote = peek(text, opening)
            at = opening + 1
            while at < len(text) and peek(text, at) != quote:
                at += 1
            if quote not in (_QUOTE, _APOSTROPHE):
                return count, start
            if wanted:
                first = skip_space(text, opening + 1)
                value, end = number(text[:at], first)
                if end == first or skip_space(text, end) != at:
                    return count, start
                rows[count, column] = value
                seen |= 1 << column
            at += 1
        if seen == 0b111:
            count += 1
        elif peek(text, start + 1) != _SLASH:
            return count, start
        start = skip_space(text, at + 1)
    return count, start
