"""3DS, the format of 3D Studio, read by Assimp."""

import struct
import tempfile
from pathlib import Path
from typing import Any

import assimp_py
import numpy as np

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.scene import (
    IDENTITY,
    Node,
    Scene,
    from_graph,
    merge_surfaces,
    surface_of,
)

_MAIN_CHUNKS = (b"\x4d\x4d", b"\x3d\xc2")  # of a model and of a project
_GROUPS = (0x3D3D, 0xB000, *range(0xB001, 0xB008))  # the editor's, the keyframer's, its nodes'
_NAMED = (0x4000, 0xB010, 0xB011)  # an object, a node, an instance
_MATERIAL = 0xAFFF
_HEADER = struct.Struct("<HI")
_TO_ASCII = bytes(byte % 128 or min(byte, 1) for byte in range(256))

_Key = Any  # one of Assimp's nodes, or the numbers of one object's meshes


def read(content: bytes) -> Scene:
    if not content.startswith(_MAIN_CHUNKS):
        raise MeshError("is not a 3DS file: it does not start with a main chunk")
    if (declared := max(6, int.from_bytes(content[2:6], "little"))) > len(content):
        raise MeshError(f"is cut short (truncated): it has {len(content):,} of {declared:,} bytes")
    plain, names = _with_ascii_names(content[:declared])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.3ds")  # the binding takes no bytes
        path.write_bytes(plain)
        try:
            imported = assimp_py.import_file(str(path), assimp_py.Process_Triangulate)
        except RuntimeError as error:
            cause = str(error).replace(str(path), "the file")
            raise MeshError(f"is damaged, or holds no faces ({cause})") from error

    def describe(key: _Key) -> Node[_Key]:
        if isinstance(key, tuple):
            meshes = (imported.meshes[each] for each in key)
            arrays = (
                (np.reshape(mesh.vertices, (-1, 3)), np.array(mesh.indices)) for mesh in meshes
            )
            return Node(merge_surfaces([surface_of(*each) for each in arrays]))
        # Assimp's root turns z up into y up, and the axes are to stay as they are.
        is_root = key is imported.root_node
        local = IDENTITY if is_root else np.array(key.transformation, np.float64)
        own: list[_Key] = [tuple(key.mesh_indices)] if key.mesh_indices else []
        children = [(child, local) for child in (*own, *key.children)]
        return Node(children=children, name=names.get(key.name, ""))

    return from_graph(imported.root_node, describe)


def _with_ascii_names(content: bytes) -> tuple[bytearray, dict[str, str]]:
    """The file without materials and with names in ASCII, and what each of those stands for.

    Names are in a code page, and the binding fails on any that is not also UTF-8.
    """
    plain, names, at = bytearray(content), {}, _HEADER.size
    while at + _HEADER.size <= len(content):
        kind, size = _HEADER.unpack_from(content, at)
        body = at + _HEADER.size
        if kind == _MATERIAL:
            _HEADER.pack_into(plain, at, 0, size)
        elif kind in _NAMED:
            name = content[body : min(body + 256, at + size)].partition(b"\0")[0]
            plain[body : body + len(name)] = stand_in = name.translate(_TO_ASCII)
            names[stand_in.decode()] = "" if name == b"$$$DUMMY" else name.decode(errors="replace")
        at = body if kind in _GROUPS else max(body, at + size)
    return plain, names
