"""FBX's tree of records, from its binary or its ASCII form."""

import re
import struct
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.text import as_utf8, numbers

# Normals, textures, animation and all else are stepped over without being decoded.
_ARRAYS = (b"Vertices", b"PolygonVertexIndex", b"Indexes", b"FullWeights", b"a")
_WANTED = frozenset(
    b"Definitions ObjectType PropertyTemplate Objects Model Geometry Properties60 Properties70 "
    b"Property P Connections Connect C GlobalSettings Deformer DeformPercent Shape".split()
).union(_ARRAYS)

_BINARY_MAGIC = b"Kaydara FBX Binary"
_FIRST_RECORD = 27
_OLDEST_VERSION = 6000
_WIDE_VERSION = 7500  # from here on, offsets have 64 bits
_SCALARS = {b"C": "b", b"Z": "b", b"B": "b", b"Y": "h", b"I": "i", b"L": "q", b"F": "f", b"D": "d"}
_ITEMS = {b"b": "i1", b"c": "i1", b"i": "i4", b"l": "i8", b"f": "f4", b"d": "f8"}

_TEXT_VERSION = re.compile(rb"(?:; FBX |FBXVersion:\s*+)(\d)(?:\.\d|\d{3})")
_TOKEN = re.compile(
    rb""";[^\r\n]*+ | \*\d*+
    | (?P<name>[A-Za-z_][\w|]*+)[ \t]*+:
    | "(?P<string>[^"]*+)"
    | (?P<numbers>[-+.\d][-+.\d,\s]*+(?:(?<=[\d.])(?:[eE]|\#[A-Z]++)[-+.\d,\s]++)*+)
    | (?P<word>[A-Za-z_][\w|()]*+)
    | (?P<bracket>[{}])""",
    re.VERBOSE,
)
_CUT_SHORT = "is cut short (truncated): it ends inside a record"


@dataclass(frozen=True, eq=False)
class Record:
    """A name, its values (numbers, bytes and arrays) and the records nested in it."""

    name: bytes
    values: list[Any] = field(default_factory=list)
    children: list[Record] = field(default_factory=list)

    def below(self, *names: bytes) -> list[Record]:
        """The records at a path of names, where * stands for any name."""
        found = [self]
        for name in names:
            found = [child for one in found for child in one.children if name in (child.name, b"*")]
        return found

    def array(self, name: bytes) -> NDArray:
        """Version 7 stores an array as one value, in ASCII below "a"; version 6 as many values."""
        records = self.below(name, b"a") or self.below(name)
        values = records[0].values if records else []
        is_pieces = values and isinstance(values[0], np.ndarray)
        return np.concatenate(values) if is_pieces else np.array(values, np.float64)

    def properties(self) -> dict[bytes, list[Any]]:
        """The values of each entry in the record's list of properties, by its name."""
        entries = self.below(b"Properties70", b"P") + self.below(b"Properties60", b"Property")
        return {entry.values[0]: entry.values for entry in entries if entry.values}

    def label(self) -> str:
        """An object's own name. ASCII files put its class before it, and binary files after."""
        full = next((value for value in self.values if isinstance(value, bytes)), b"")
        own = full.partition(b"\0\1")[0] if b"\0\1" in full else full.split(b"::", 1)[-1]
        return own.decode(errors="replace")


def parse_fbx(content: bytes) -> Record:
    """A record that holds the file's top-level records."""
    root = Record(b"")
    if content.startswith(_BINARY_MAGIC):
        try:
            _BinaryParser(content).fill(root, _FIRST_RECORD, None, 0)
        except struct.error:
            raise MeshError(_CUT_SHORT) from None
    else:
        text = as_utf8(content)
        if version := _TEXT_VERSION.search(text, 0, 4096):
            _check_version(1000 * int(version[1]))
        _fill_from_text(root, text)
    return root


def _check_version(version: int) -> None:
    if version < _OLDEST_VERSION:
        raise MeshError(
            f"FBX version {version // 1000} is not supported: export it as FBX 7 (2011 or later)"
        )


class _BinaryParser:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._order = ">" if content[22:23] == b"\1" else "<"
        (version,) = struct.unpack_from(self._order + "I", content, 23)
        _check_version(version)
        self._header = struct.Struct(self._order + ("QQQB" if version >= _WIDE_VERSION else "IIIB"))
        self._budget = limits.ExpansionBudget(len(content))
        self._records = 0

    def fill(self, parent: Record, at: int, parent_end: int | None, depth: int) -> None:
        """Read records up to the parent's end or an empty record, which the file must end in."""
        limits.check_count(depth, limits.MAX_NESTING, "levels of nesting")
        while parent_end is None or at < parent_end:
            end, count, value_bytes, name_bytes = self._header.unpack_from(self._content, at)
            if end == 0:
                return
            start = at + self._header.size + name_bytes
            if not start + value_bytes <= end <= (parent_end or len(self._content)):
                raise MeshError(_CUT_SHORT)
            self._records += 1
            limits.check_count(self._records, limits.MAX_ELEMENTS, "FBX records")
            name = self._content[start - name_bytes : start]
            if name in _WANTED:
                record = Record(name, self._values(start, start + value_bytes, count))
                parent.children.append(record)
                self.fill(record, start + value_bytes, end, depth + 1)
            at = end

    def _values(self, at: int, end: int, count: int) -> list[Any]:
        data = memoryview(self._content)[:end]
        values: list[Any] = []
        for _ in range(count):
            (code,) = struct.unpack_from("c", data, at)
            at += 1
            if code in _SCALARS:
                values += struct.unpack_from(self._order + _SCALARS[code], data, at)
                at += struct.calcsize(self._order + _SCALARS[code])
            elif code in _ITEMS:
                length, is_packed, stored = struct.unpack_from(self._order + "III", data, at)
                dtype = np.dtype(self._order + _ITEMS[code])
                raw: bytes | memoryview = data[at + 12 : at + 12 + stored]
                if is_packed and length:
                    self._budget.spend(length * dtype.itemsize)
                    raw = zlib.decompressobj().decompress(raw, length * dtype.itemsize)
                values.append(np.frombuffer(raw, dtype, length))
                at += 12 + stored
            elif code in (b"S", b"R"):
                (length,) = struct.unpack_from(self._order + "I", data, at)
                values.append(bytes(data[at + 4 : at + 4 + length]))
                at += 4 + length
            else:
                raise MeshError(f"is damaged: it has a value of the unknown type {code!r:.12}")
        return values


def _fill_from_text(root: Record, text: bytes) -> None:
    open_records: list[Record | None] = [root]  # None stands for one that is not wanted
    record: Record | None = None
    records = 0
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "name":
            records += 1
            limits.check_count(records, limits.MAX_ELEMENTS, "FBX records")
            parent, record = open_records[-1], None
            if parent and token[kind] in _WANTED:
                record = Record(token[kind])
                parent.children.append(record)
        elif kind == "bracket":
            if token[kind] == b"{":
                open_records.append(record)
                limits.check_count(len(open_records), limits.MAX_NESTING, "levels of nesting")
            elif len(open_records) > 1:
                open_records.pop()
            record = None
        elif record and kind and token.end() < len(text):  # the last token may be half of one
            record.values.extend(_text_values(record.name, kind, token[kind]))
    if len(open_records) > 1:
        raise MeshError(_CUT_SHORT)


def _text_values(name: bytes, kind: str, token: bytes) -> list[Any]:
    if kind == "string":
        return [token]
    spaced = token.replace(b",", b" ")
    if name in _ARRAYS:
        return [numbers(spaced)]
    if kind == "word":
        return [token]
    # Ids have 64 bits, more than a float keeps.
    return [
        int(word) if word.removeprefix(b"-").isdigit() else float(numbers(word)[0])
        for word in spaced.split()
    ]
