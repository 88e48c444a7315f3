"""3DS, the format of 3D Studio: meshes, and the nodes that place them at the first key frame.

A mesh's vertices are stored where it stood in the editor, with the frame that it had there. A node
names a mesh and gives it another frame. A mesh that no node names stays where it is.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.scene import (
    IDENTITY,
    Node,
    Scene,
    Surface,
    Transforms,
    from_graph,
    surface_of,
)
from meshdex_shapes.readers.transforms import rotation, scaling, translation

_MAIN_CHUNKS = (b"\x4d\x4d", b"\x3d\xc2")  # of a model and of a project
_HEADER = struct.Struct("<HI")  # a chunk's kind and size
_EDITOR, _OBJECT, _HIDDEN, _MESH = 0x3D3D, 0x4000, 0x4010, 0x4100
_VERTICES, _FACES, _FRAME = 0x4110, 0x4120, 0x4160
_KEYFRAMER, _OBJECT_NODE, _ANY_NODE = 0xB000, 0xB002, range(0xB001, 0xB008)
_NODE_HEADER, _INSTANCE_NAME, _PIVOT, _NODE_ID = 0xB010, 0xB011, 0xB013, 0xB030
_POSITIONS, _ROTATIONS, _SCALES = 0xB020, 0xB021, 0xB022
_HIDDEN_NODE = 0x0800  # a flag in a node's header
_NO_PARENT = 0xFFFF
_LONGEST_NAME = 256


@dataclass(frozen=True, eq=False)
class _Object:
    surface: Surface | None  # None where it is hidden
    to_own_frame: Transforms


@dataclass(frozen=True, eq=False)
class _Node:
    """`mesh_name` is None unless it places a mesh, and `motion` if it has no key frames."""

    name: str
    mesh_name: bytes | None
    parent: int
    is_hidden: bool
    motion: Transforms | None
    pivot: Transforms


_Key = _Node | _Object | None  # None is the root


def read(content: bytes) -> Scene:
    if not content.startswith(_MAIN_CHUNKS):
        raise MeshError("is not a 3DS file: it does not start with a main chunk")
    if (declared := max(6, int.from_bytes(content[2:6], "little"))) > len(content):
        raise MeshError(f"is cut short (truncated): it has {len(content):,} of {declared:,} bytes")
    objects: dict[bytes, list[_Object]] = defaultdict(list)
    nodes: list[tuple[int, _Node]] = []
    for kind, section in _chunks(memoryview(content)[_HEADER.size : declared]):
        for inner_kind, body in _chunks(section) if kind in (_EDITOR, _KEYFRAMER) else ():
            if inner_kind == _OBJECT:
                name, rest = _split_name(body)
                if _MESH in (chunks := dict(_chunks(rest))):
                    objects[name].append(_object(name, chunks))
            elif inner_kind in _ANY_NODE:
                chunks = dict(_chunks(body))
                own = chunks.get(_NODE_ID)
                number = len(nodes) if own is None else int.from_bytes(own[:2], "little")
                nodes.append((number, _node(chunks, inner_kind == _OBJECT_NODE)))
    children = _hierarchy(objects, nodes)

    def describe(key: _Key) -> Node[_Key]:
        if isinstance(key, _Object):
            return Node(key.surface)
        return Node(children=children.pop(key, []), name=key.name if key else "")

    scene = from_graph(None, describe)
    if children:  # these never reach the root
        raise MeshError("is damaged: its scene has a cycle (a part contains itself)")
    return scene


def _hierarchy(
    objects: dict[bytes, list[_Object]], nodes: list[tuple[int, _Node]]
) -> dict[_Key, list[tuple[_Key, Transforms]]]:
    """The children of the root and of each node.

    Names are cut to ten letters, so several meshes can have one. They go to their nodes in order.
    """
    children: dict[_Key, list[tuple[_Key, Transforms]]] = defaultdict(list)
    by_number = {number: node for number, node in nodes if number != _NO_PARENT}
    uses = Counter[bytes | None]()
    for _, node in nodes:
        parent = by_number.get(node.parent)
        motion = IDENTITY if node.motion is None else node.motion
        children[None if parent is node else parent].append((node, motion))
        if node.mesh_name in objects:
            namesakes = objects[node.mesh_name]
            mesh = namesakes[min(uses[node.mesh_name], len(namesakes) - 1)]
            uses[node.mesh_name] += 1
            if not node.is_hidden:
                local = IDENTITY if node.motion is None else node.pivot @ mesh.to_own_frame
                children[node].append((mesh, local))
    for name, namesakes in objects.items():
        children[None] += [(mesh, IDENTITY) for mesh in namesakes[uses[name] :]]
    return children


def _chunks(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = count = 0
    while at + _HEADER.size <= len(data):
        kind, size = _HEADER.unpack_from(data, at)
        limits.check_count(count := count + 1, limits.MAX_ELEMENTS, "chunks")
        yield kind, data[at + _HEADER.size : at + size]
        at += max(size, _HEADER.size)


def _split_name(body: memoryview) -> tuple[bytes, memoryview]:
    name = bytes(body[:_LONGEST_NAME]).partition(b"\0")[0]
    return name, body[len(name) + 1 :]


def _table(chunk: memoryview | None, dtype: str, columns: int) -> np.ndarray:
    """The rows of a chunk that starts with their count."""
    if chunk is None:
        return np.empty((0, columns), dtype)
    (count,) = struct.unpack_from("<H", chunk)
    return np.frombuffer(chunk, dtype, count * columns, offset=2).reshape(-1, columns)


def _object(name: bytes, chunks: dict[int, memoryview]) -> _Object:
    mesh = dict(_chunks(chunks[_MESH]))
    vertices, faces = _table(mesh.get(_VERTICES), "<f4", 3), _table(mesh.get(_FACES), "<u2", 4)
    surface = surface_of(vertices, faces[:, :3], name.decode(errors="replace"))
    frame = np.eye(4)
    if _FRAME in mesh:
        frame[:3] = np.frombuffer(mesh[_FRAME], "<f4", 12).reshape(4, 3).T
    # The node of a mirrored mesh is written as if the frame's x axis were turned round.
    handedness = np.sign(np.linalg.det(frame))
    to_own_frame = scaling((handedness, 1, 1)) @ np.linalg.inv(frame) if handedness else IDENTITY
    return _Object(None if _HIDDEN in chunks else surface, to_own_frame)


def _node(chunks: dict[int, memoryview], places_mesh: bool) -> _Node:
    name, rest = _split_name(chunks[_NODE_HEADER])
    flags, _, parent = struct.unpack_from("<3H", rest)
    own_name = _split_name(chunks[_INSTANCE_NAME])[0] if _INSTANCE_NAME in chunks else name
    position = _first_key(chunks.get(_POSITIONS), 3)
    angle, *axis = _first_key(chunks.get(_ROTATIONS), 4) or (0, 0, 0, 0)
    scale = [factor or 1 for factor in _first_key(chunks.get(_SCALES), 3) or (1, 1, 1)]
    motion = translation(position or 0) @ rotation(axis, -angle) @ scaling(scale)
    pivot = struct.unpack_from("<3f", chunks[_PIVOT]) if _PIVOT in chunks else 0
    return _Node(
        name="" if own_name == b"$$$DUMMY" else own_name.decode(errors="replace"),
        mesh_name=name if places_mesh else None,
        parent=parent,
        is_hidden=bool(flags & _HIDDEN_NODE),
        motion=motion if chunks.keys() & {_POSITIONS, _ROTATIONS, _SCALES} else None,
        pivot=translation(np.negative(pivot)),
    )


def _first_key(track: memoryview | None, count: int) -> tuple[float, ...] | None:
    """The `count` values of a track's first key frame."""
    if track is None or not struct.unpack_from("<I", track, 10)[0]:
        return None
    (spline_flags,) = struct.unpack_from("<H", track, 18)  # a number follows for each that is set
    return struct.unpack_from(f"<{count}f", track, 20 + 4 * (spline_flags & 0x1F).bit_count())
