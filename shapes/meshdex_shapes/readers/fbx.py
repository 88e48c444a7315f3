"""FBX 6 and 7, binary and ASCII. Numbers stand as they are: exporters disagree about units."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.fbx_records import Record, parse_fbx
from meshdex_shapes.readers.polygons import triangulate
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

_Properties = dict[bytes, list[Any]]
_UNSCALED = (1.0, 1.0, 1.0)
_ROTATION_ORDERS = ("xyz", "xzy", "yzx", "yxz", "zxy", "zyx", "xyz")  # first turn first
# Values of InheritType: how a parent's scale reaches its child.
_ALONG_OWN_AXES, _AS_A_MATRIX, _NOT_AT_ALL = range(3)


@dataclass(frozen=True)
class _Placed:
    """A model in its parent's unscaled frame, with the scales that it may inherit."""

    model: Record
    parent_scale: tuple[float, ...] = _UNSCALED
    scale_above_parent: tuple[float, ...] = _UNSCALED


_Key = _Placed | Record | None  # a model, a record that has vertices, or the whole scene


def read(content: bytes) -> Scene:
    root = parse_fbx(content)
    if not root.below(b"Objects"):
        raise MeshError("is cut short, or is not an FBX file of version 6 or 7: it has no objects")
    if root.below(b"Objects", b"*") and not root.below(b"Connections", b"*"):
        raise MeshError("is cut short (truncated): it ends before its list of connections")
    return from_graph(None, _Graph(root).describe)


class _Graph:
    def __init__(self, root: Record) -> None:
        self._defaults: _Properties = {}
        for template in root.below(b"Definitions", b"ObjectType", b"PropertyTemplate"):
            if template.values in ([b"FbxNode"], [b"KFbxNode"]):
                self._defaults = _properties(template)
        # Version 7 connects objects by number and version 6 by name. Either is the first value.
        objects = {record.values[0]: record for record in root.below(b"Objects", b"*")}
        self._geometries: dict[Record, list[Record]] = defaultdict(list)
        parents = {}
        for connection in root.below(b"Connections", b"*"):
            kind, child, parent, *_ = connection.values
            if kind == b"OO" and child in objects and parent in objects:
                if objects[child].name == b"Geometry" and objects[parent].name == b"Model":
                    self._geometries[objects[parent]].append(objects[child])
                elif objects[child].name == objects[parent].name == b"Model":
                    parents[objects[child]] = objects[parent]
        self._children: dict[Record | None, list[Record]] = defaultdict(list)
        models = [record for record in objects.values() if record.name == b"Model"]
        for model in models:
            self._children[parents.get(model)].append(model)
        reached = list(self._children[None])
        for model in reached:
            reached += self._children[model]
        if len(reached) < len(models):
            raise MeshError("is damaged: its scene has a cycle (a part contains itself)")

    def describe(self, key: _Key) -> Node[_Key]:
        if key is None:
            return Node(children=[(_Placed(model), IDENTITY) for model in self._children[None]])
        if isinstance(key, Record):
            return Node(_surface(key))
        properties = self._defaults | _properties(key.model)
        own_scale = _vector(properties, b"Lcl Scaling", 1)
        frame = _unscaled_frame(properties, own_scale)
        inheritance = properties.get(b"InheritType", [_AS_A_MATRIX])[-1]
        if inheritance in (_ALONG_OWN_AXES, _NOT_AT_ALL):
            frame[:3, 3] *= key.parent_scale
            inherited = key.scale_above_parent if inheritance == _NOT_AT_ALL else key.parent_scale
        else:
            frame, inherited = scaling(key.parent_scale) @ frame, _UNSCALED
        scale = tuple(own_scale * inherited)

        geometric = (
            translation(_vector(properties, b"GeometricTranslation"))
            @ _euler(_vector(properties, b"GeometricRotation"))
            @ scaling(_vector(properties, b"GeometricScaling", 1))
        )
        holders = [key.model, *self._geometries[key.model]]  # version 6 keeps a mesh in its model
        children: list[tuple[_Key, Transforms]] = [
            (holder, frame @ scaling(scale) @ geometric)
            for holder in holders
            if holder.name == b"Geometry" or holder.below(b"Vertices")
        ]
        shown = self._children[key.model][: 1 if key.model.values[-1] == b"LodGroup" else None]
        children += [(_Placed(model, scale, inherited), frame) for model in shown]
        return Node(children=children)


def _surface(holder: Record) -> Surface:
    if holder.values[-1] in (b"Nurb", b"NurbsSurface", b"TrimNurbsSurface", b"Patch"):
        raise MeshError("has NURBS surfaces: convert them to polygons before exporting")
    coordinates, indices = _array(holder, b"Vertices"), _array(holder, b"PolygonVertexIndex")
    if len(coordinates) % 3:
        raise MeshError("is damaged: a list of vertices ends in the middle of one")
    vertices = np.array(coordinates, np.float64).reshape(-1, 3)
    is_last = indices < 0  # a polygon's last corner is stored as -index - 1
    corners = np.where(is_last, -1 - indices, indices)
    is_last[-1:] = True
    sizes = np.diff(np.flatnonzero(is_last), prepend=-1)
    return surface_of(vertices, triangulate(vertices, corners, sizes))


def _array(holder: Record, name: bytes) -> NDArray:
    """Version 7 stores an array as one value, in ASCII below "a"; version 6 as many values."""
    records = holder.below(name, b"a") or holder.below(name)
    values = records[0].values if records else []
    is_pieces = values and isinstance(values[0], np.ndarray)
    return np.concatenate(values) if is_pieces else np.array(values, np.float64)


def _properties(record: Record) -> _Properties:
    entries = record.below(b"Properties70", b"P") + record.below(b"Properties60", b"Property")
    return {entry.values[0]: entry.values for entry in entries if entry.values}


def _vector(properties: _Properties, name: bytes, default: float = 0) -> NDArray[np.float64]:
    return np.array(properties.get(name, [default] * 3)[-3:], np.float64)


def _euler(degrees: NDArray[np.float64], order: str = "xyz") -> Transforms:
    matrix = IDENTITY
    for axis in map("xyz".index, order):
        if degrees[axis]:
            matrix = rotation(IDENTITY[axis, :3], np.radians(degrees[axis])) @ matrix
    return matrix


def _unscaled_frame(properties: _Properties, scale: NDArray[np.float64]) -> Transforms:
    """The local transform T Roff Rp Rpre R Rpost⁻¹ Rp⁻¹ Soff Sp S Sp⁻¹, without its factor S."""
    angles = _vector(properties, b"Lcl Rotation")
    if properties.get(b"RotationActive", [0])[-1]:
        order = _ROTATION_ORDERS[int(properties.get(b"RotationOrder", [0])[-1])]
        before, after = _vector(properties, b"PreRotation"), _vector(properties, b"PostRotation")
        turn = _euler(before) @ _euler(angles, order) @ _euler(after).T
    else:
        turn = _euler(angles)
    pivot = _vector(properties, b"RotationPivot")
    outer = _vector(properties, b"Lcl Translation") + _vector(properties, b"RotationOffset") + pivot
    inner = (
        _vector(properties, b"ScalingOffset")
        + _vector(properties, b"ScalingPivot") * (1 - scale)
        - pivot
    )
    return translation(outer) @ turn @ translation(inner)
