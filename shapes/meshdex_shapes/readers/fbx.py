"""FBX 6 and 7, binary and ASCII: the models that a game or a viewer would draw."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.validation import checked_indices
from meshdex_shapes.readers.fbx_records import Record, parse_fbx
from meshdex_shapes.readers.fbx_visibility import unseen_models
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
from meshdex_shapes.readers.transforms import euler, scaling, translation
from meshdex_shapes.units import UNITS

_Properties = dict[bytes, list[Any]]
_UNSCALED = (1.0, 1.0, 1.0)
_ROTATION_ORDERS = ("xyz", "xzy", "yzx", "yxz", "zxy", "zyx", "xyz")  # first turn first
# Values of InheritType: how a parent's scale reaches its child.
_ALONG_OWN_AXES, _AS_A_MATRIX, _NOT_AT_ALL = range(3)


@dataclass(frozen=True)
class _Instance:
    """A model in its parent's unscaled frame, with the scales that it may inherit."""

    model: Record
    parent_scale: tuple[float, ...] = _UNSCALED
    scale_above_parent: tuple[float, ...] = _UNSCALED


_Key = _Instance | Record | None  # a model, a record that has vertices, or the whole scene


def read(content: bytes) -> Scene:
    root = parse_fbx(content)
    if not root.below(b"Objects"):
        raise MeshError("is cut short, or is not an FBX file of version 6 or 7: it has no objects")
    if root.below(b"Objects", b"*") and not root.below(b"Connections", b"*"):
        raise MeshError("is cut short (truncated): it ends before its list of connections")
    return from_graph(None, _Graph(root).describe, _millimetres(root))


def _millimetres(root: Record) -> float | None:
    """UnitScaleFactor is the length of the file's unit in centimetres."""
    for settings in root.below(b"GlobalSettings") + root.below(b"Objects", b"GlobalSettings"):
        factor = settings.properties().get(b"UnitScaleFactor", [0])[-1]
        if 0 < factor < np.inf:
            return factor * UNITS["cm"]
    return None


class _Graph:
    def __init__(self, root: Record) -> None:
        self._defaults: _Properties = {}
        for template in root.below(b"Definitions", b"ObjectType", b"PropertyTemplate"):
            if template.values in ([b"FbxNode"], [b"KFbxNode"]):
                self._defaults = template.properties()
        # Version 7 connects objects by number and version 6 by name. Either is the first value.
        objects = {each.values[0]: each for each in root.below(b"Objects", b"*") if each.values}
        self._attached: dict[Record, list[Record]] = defaultdict(list)  # geometries, deformers
        parents = {}
        for connection in root.below(b"Connections", b"*"):
            kind, child, parent, *_ = connection.values
            if kind == b"OO" and child in objects and parent in objects:
                if objects[child].name != b"Model":
                    self._attached[objects[parent]].append(objects[child])
                elif objects[parent].name == b"Model":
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
        with_mesh = {model for model in models if self._holders(model)}
        self._unseen = unseen_models(reached, parents, with_mesh)

    def _holders(self, model: Record) -> list[Record]:
        """The records with the model's vertices. Version 6 keeps them in the model itself."""
        geometries = [each for each in self._attached[model] if each.name == b"Geometry"]
        return [model, *geometries] if model.below(b"Vertices") else geometries

    def describe(self, key: _Key) -> Node[_Key]:
        if key is None:
            return Node(children=[(_Instance(model), IDENTITY) for model in self._children[None]])
        if isinstance(key, Record):
            return Node(_surface(key, self._attached))
        properties = self._defaults | key.model.properties()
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
            @ euler(_vector(properties, b"GeometricRotation"))
            @ scaling(_vector(properties, b"GeometricScaling", 1))
        )
        holders = [] if key.model in self._unseen else self._holders(key.model)
        children: list[tuple[_Key, Transforms]] = [
            (holder, frame @ scaling(scale) @ geometric) for holder in holders
        ]
        shown = self._children[key.model][: 1 if key.model.values[-1] == b"LodGroup" else None]
        children += [(_Instance(model, scale, inherited), frame) for model in shown]
        return Node(children=children, name=key.model.label())


def _surface(holder: Record, attached: dict[Record, list[Record]]) -> Surface:
    if holder.values[-1] in (b"Nurb", b"NurbsSurface", b"TrimNurbsSurface", b"Patch"):
        raise MeshError("has NURBS surfaces: convert them to polygons before exporting")
    coordinates, indices = holder.array(b"Vertices"), holder.array(b"PolygonVertexIndex")
    if len(coordinates) % 3:
        raise MeshError("is damaged: a list of vertices ends in the middle of one")
    vertices = np.array(coordinates, np.float64).reshape(-1, 3)
    for shape, weight in _blend_shapes(holder, attached):
        if weight:
            moved = checked_indices(shape.array(b"Indexes"), len(vertices))
            vertices[moved] += weight * shape.array(b"Vertices").reshape(-1, 3)
    is_last = indices < 0  # a polygon's last corner is stored as -index - 1
    corners = np.where(is_last, -1 - indices, indices)
    is_last[-1:] = True
    sizes = np.diff(np.flatnonzero(is_last), prepend=-1)
    return surface_of(vertices, triangulate(vertices, corners, sizes), holder.label())


def _blend_shapes(
    holder: Record, attached: dict[Record, list[Record]]
) -> Iterator[tuple[Record, float]]:
    """Each list of offsets from the mesh's vertices, with the share of it that the file saved."""
    properties = holder.properties()
    for shape in holder.below(b"Shape"):  # version 6
        yield shape, properties.get(shape.values[0], [0])[-1] / 100
    for deformer in attached[holder]:
        for channel in attached[deformer] if deformer.values[-1] == b"BlendShape" else ():
            own = channel.array(b"DeformPercent").tolist()
            percent = channel.properties().get(b"DeformPercent", own or [0])[-1]
            shapes = attached[channel]
            # A channel may pass through several shapes, each of them whole at its own percentage.
            stops = channel.array(b"FullWeights")
            if len(shapes) == 1:
                yield shapes[0], percent / (stops[0] if len(stops) == 1 and stops[0] else 100)
            elif percent and len(stops) == len(shapes):
                for stop, shape in zip(stops, shapes, strict=True):
                    yield shape, np.interp(percent, [0, *stops], [0, *(stops == stop)])


def _vector(properties: _Properties, name: bytes, default: float = 0) -> NDArray[np.float64]:
    return np.array(properties.get(name, [default] * 3)[-3:], np.float64)


def _unscaled_frame(properties: _Properties, scale: NDArray[np.float64]) -> Transforms:
    """The local transform T Roff Rp Rpre R Rpost⁻¹ Rp⁻¹ Soff Sp S Sp⁻¹, without its factor S."""
    angles = _vector(properties, b"Lcl Rotation")
    if properties.get(b"RotationActive", [0])[-1]:
        order = _ROTATION_ORDERS[int(properties.get(b"RotationOrder", [0])[-1])]
        before, after = _vector(properties, b"PreRotation"), _vector(properties, b"PostRotation")
        turn = euler(before) @ euler(angles, order) @ euler(after).T
    else:
        turn = euler(angles)
    pivot = _vector(properties, b"RotationPivot")
    outer = _vector(properties, b"Lcl Translation") + _vector(properties, b"RotationOffset") + pivot
    inner = (
        _vector(properties, b"ScalingOffset")
        + _vector(properties, b"ScalingPivot") * (1 - scale)
        - pivot
    )
    return translation(outer) @ turn @ translation(inner)
