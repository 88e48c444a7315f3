"""A glTF or GLB container: its JSON, and its accessors as arrays."""

import base64
import json
import struct
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError, needs_extra
from meshdex_shapes.readers.side_files import packed_suffix, path_below, unpack
from meshdex_shapes.readers.text import as_utf8

Json = dict[str, Any]

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_COLUMNS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_CUT_SHORT = "is cut short (truncated)"


class GltfData:
    """Decodes each buffer, view and accessor once, when it is first asked for."""

    def __init__(self, content: bytes) -> None:
        text, self._siblings = unpack(content) if packed_suffix(content) else (content, {})
        text, self._binary_chunk = _chunks(text) if text[:4] == b"glTF" else (text, None)
        self.json = _parse_container(text)
        self._budget = limits.ExpansionBudget(len(content))
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}
        self._accessors: dict[int, NDArray] = {}

    def item(self, kind: str, index: int) -> Json:
        """One entry of a top-level list such as "nodes"."""
        entries = self.json.get(kind, ())
        if not isinstance(index, int) or not 0 <= index < len(entries):
            raise MeshError(f"is damaged: it refers to {kind}[{index}], which does not exist")
        return entries[index]

    def accessor(self, index: int) -> NDArray:
        """(count, columns), with sparse values and normalisation applied."""
        if index not in self._accessors:
            accessor = self.item("accessors", index)
            count, columns = accessor["count"], _COLUMNS[accessor["type"]]
            dtype = np.dtype(_COMPONENTS[accessor["componentType"]])
            self._budget.spend(count * columns * dtype.itemsize)
            if "bufferView" in accessor:
                values = self._table(accessor, count, columns, dtype)
            else:
                values = np.zeros((count, columns), dtype)
            if sparse := accessor.get("sparse"):
                index_type = np.dtype(_COMPONENTS[sparse["indices"]["componentType"]])
                rows = self._table(sparse["indices"], sparse["count"], 1, index_type)[:, 0]
                values = values.copy()
                values[rows] = self._table(sparse["values"], sparse["count"], columns, dtype)
            self._accessors[index] = normalise_integers(values, accessor)
        return self._accessors[index]

    def view(self, index: int) -> memoryview:
        """The bytes of a buffer view, decompressed if need be."""
        if index not in self._views:
            view = self.item("bufferViews", index)
            extensions = view.get("extensions", {})
            packed = next((extensions[name] for name in _MESHOPT if name in extensions), None)
            self._views[index] = self._decode_meshopt(packed) if packed else self._slice(view)
        return self._views[index]

    def _table(self, source: Json, count: int, columns: int, dtype: np.dtype) -> NDArray:
        data = self.view(source["bufferView"])
        row = columns * dtype.itemsize
        stride = self.item("bufferViews", source["bufferView"]).get("byteStride") or row
        offset = source.get("byteOffset", 0)
        if offset < 0 or stride < row or offset + stride * (count - 1) + row > len(data):
            raise MeshError(f"{_CUT_SHORT} or damaged: an accessor reaches outside its buffer view")
        return np.ndarray((count, columns), dtype, data, offset, (stride, dtype.itemsize))

    def _slice(self, view: Json) -> memoryview:
        if view["buffer"] not in self._buffers:
            self._buffers[view["buffer"]] = self._buffer(self.item("buffers", view["buffer"]))
        data = self._buffers[view["buffer"]]
        offset, length = view.get("byteOffset", 0), view["byteLength"]
        if not 0 <= offset <= offset + length <= len(data):
            raise MeshError(f"{_CUT_SHORT}: a buffer is shorter than the views into it")
        return data[offset : offset + length]

    def _buffer(self, buffer: Json) -> memoryview:
        uri = buffer.get("uri")
        if uri is None:
            if self._binary_chunk is None:
                raise MeshError(f"{_CUT_SHORT} or damaged: its binary buffer is missing")
            return self._binary_chunk
        if not uri.startswith("data:"):
            if (sibling := self._siblings.get(path_below(unquote(uri)) or "")) is not None:
                return memoryview(sibling)
            raise MeshError(
                f"its buffer {uri[:200]!r} is a separate file that is missing here: "
                "keep the two together, or export one .glb"
            )
        kind, _, data = uri.partition(",")
        is_base64 = kind.endswith(";base64")
        return memoryview(base64.b64decode(data + "==") if is_base64 else unquote_to_bytes(data))

    def _decode_meshopt(self, packed: Json) -> memoryview:
        try:
            import meshopt
        except ModuleNotFoundError:
            raise MeshError(needs_extra("its EXT_meshopt_compression", "meshopt")) from None
        count, stride = packed["count"], packed["byteStride"]
        self._budget.spend(count * stride)
        rows = meshopt.decode_gltf_buffer(
            bytes(self._slice(packed)), count, stride, packed["mode"], packed.get("filter", "NONE")
        )
        return memoryview(rows.tobytes())


def normalise_integers(values: NDArray, accessor: Json) -> NDArray:
    """Integers as fractions of their type's range, where the accessor asks for that."""
    if accessor.get("normalized") and values.dtype.kind in "iu":
        return np.maximum(values / np.iinfo(_COMPONENTS[accessor["componentType"]]).max, -1.0)
    return values


def _chunks(content: bytes) -> tuple[bytes, memoryview | None]:
    if len(content) < 20:
        raise MeshError(f"{_CUT_SHORT}: it ends within the GLB header")
    version, length, json_length = struct.unpack_from("<III", content, 4)
    if version != 2:
        raise MeshError(f"glTF version {version} is not supported: export glTF 2.0")
    json_end = 20 + json_length
    if max(length, json_end) > len(content):
        raise MeshError(
            f"{_CUT_SHORT}: it has {len(content):,} of {max(length, json_end):,} declared bytes"
        )
    has_binary = content[json_end + 4 : json_end + 8] == b"BIN\0"
    return content[20:json_end], memoryview(content)[json_end + 8 :] if has_binary else None


def _whole_as_int(word: str) -> float:
    """glTF lets an index be written as 2.0."""
    value = float(word)
    return int(value) if value.is_integer() and abs(value) < 2**32 else value


def _parse_container(content: bytes) -> Json:
    text = as_utf8(content).decode(errors="replace").lstrip()
    if not text.startswith("{"):
        raise MeshError("is not a glTF file: it starts with neither JSON nor a GLB header")
    limits.check_count(text.count("{"), limits.MAX_ELEMENTS, "JSON objects")
    try:
        decoder = json.JSONDecoder(strict=False, parse_float=_whole_as_int)
        document = decoder.raw_decode(text)[0]  # padding may follow
    except json.JSONDecodeError as error:
        raise MeshError(f"{_CUT_SHORT} or damaged: its JSON is invalid ({error})") from error
    except RecursionError:
        raise MeshError("too large: its JSON has too many levels of nesting") from None
    version = str(document.get("asset", {}).get("version", "2"))
    if version.startswith("1") or isinstance(document.get("meshes"), dict):
        raise MeshError("glTF version 1 is not supported: export glTF 2.0")
    return document
