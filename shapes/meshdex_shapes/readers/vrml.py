"""VRML 2 (VRML97) and VRML 1, plain or gzipped."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.packing import decompress
from meshdex_shapes.readers.scene import IDENTITY, Node, Scene, Transforms, from_graph
from meshdex_shapes.readers.text import as_utf8
from meshdex_shapes.readers.transforms import rotation, scaling, translation
from meshdex_shapes.readers.vrml_shapes import MESHES, SOLIDS, face_set, solid
from meshdex_shapes.readers.vrml_syntax import VrmlNode, parse_vrml

_Key = tuple[VrmlNode, VrmlNode | None]  # a node, and the coordinates that VRML 1 hands down to it
_HEADER = re.compile(rb"\s*#\s*VRML\s+V?(\d)", re.I)
_UNREAD = {
    "Inline": "an Inline node, which refers to another file",
    "WWWInline": "a WWWInline node, which refers to another file",
    "EXTERNPROTO": "an EXTERNPROTO, which refers to another file",
    "Extrusion": "an Extrusion node",
    "NurbsSurface": "a NURBS surface",
    "ProtoInstance": "an X3D ProtoInstance",
}
_UNREAD |= {
    kind: f"an X3D {kind} node"
    for kinds in (
        "NurbsPatchSurface NurbsTrimmedSurface NurbsSweptSurface NurbsSwungSurface",
        "Disk2D Rectangle2D TriangleSet2D ArcClose2D HAnimHumanoid",
        "GeoCoordinate GeoElevationGrid GeoLocation GeoLOD GeoTransform",
    )
    for kind in kinds.split()
}
_TRANSFORMS = ("Transform", "CADPart", "EspduTransform")
_VRML1_TRANSFORMS = ("Transform", "MatrixTransform", "Translation", "Rotation", "Scale")
_VRML1_OPEN_GROUPS = ("Group", "Switch")  # what is set inside them lasts beyond them


def read(content: bytes) -> Scene:
    text = as_utf8(decompress(content))
    header = _HEADER.match(text)
    if not header:
        raise MeshError("is not a VRML file: it does not start with #VRML")
    return scene_of(parse_vrml(text), is_vrml1=header[1] == b"1")


def scene_of(top: VrmlNode, is_vrml1: bool = False, millimetres: float | None = None) -> Scene:
    """What a viewer draws of a tree of VRML or X3D nodes."""
    root: _Key = top, None
    return from_graph(root, _Graph(is_vrml1).describe, millimetres)


class _Graph:
    def __init__(self, is_vrml1: bool) -> None:
        self._is_vrml1 = is_vrml1
        self._points = cache(_points)
        self._steps = 0

    def describe(self, key: _Key) -> Node[_Key]:
        node, coordinates = key
        _refuse_unread(node)
        if node.kind in MESHES:
            coordinates = next(iter(node.nodes("coord")), coordinates)
            surface = face_set(node, self._points(coordinates)) if coordinates else None
            return Node(surface, name=node.name)
        if node.kind in SOLIDS:
            return Node(solid(node), name=node.name)
        if self._is_vrml1:
            return Node(children=self._vrml1_children(node, coordinates), name=node.name)
        local = _transform(node) if node.kind in _TRANSFORMS else IDENTITY
        children = [((child, None), local) for child in _visible_children(node)]
        return Node(children=children, name=node.name)

    def _vrml1_children(
        self, group: VrmlNode, coordinates: VrmlNode | None
    ) -> list[tuple[_Key, Transforms]]:
        """In VRML 1 a transform or a list of points applies to the siblings that follow it."""
        local = IDENTITY
        children = []
        for child in self._in_order(group, 0):
            if child.kind == "Coordinate3":
                coordinates = child
            elif child.kind == "MatrixTransform":
                local = local @ child.numbers("matrix", *IDENTITY.flat).reshape(4, 4).T
            elif child.kind in _VRML1_TRANSFORMS:
                local = local @ _transform(child)
            else:
                children.append(((child, coordinates), local))
        return children

    def _in_order(self, group: VrmlNode, depth: int) -> Iterator[VrmlNode]:
        limits.check_count(depth, limits.MAX_NESTING, "levels of nesting")
        for child in _visible_children(group):
            self._steps += 1
            limits.check_count(self._steps, limits.MAX_INSTANCES, "instances")
            if child.kind in _VRML1_OPEN_GROUPS:
                yield from self._in_order(child, depth + 1)
            else:
                yield child


def _refuse_unread(node: VrmlNode) -> None:
    if node.kind in _UNREAD:
        raise MeshError(f"has {_UNREAD[node.kind]}: export it as one plain mesh")


def _visible_children(node: VrmlNode) -> list[VrmlNode]:
    """The nodes below this one that a viewer draws, at the finest level of detail."""
    children = node.nodes("children")
    if not node.flag("visible"):
        return []
    if node.kind == "LOD":
        return (node.nodes("level") or children)[:1]
    if node.kind == "Switch":
        chosen = int(node.numbers("whichChoice", *node.numbers("whichChild", -1))[0])
        choices = node.nodes("choice") or children
        return choices if chosen == -3 else choices[chosen : chosen + 1] if chosen >= 0 else []
    return children + node.nodes("geometry")


def _points(coordinates: VrmlNode) -> NDArray[np.float64]:
    _refuse_unread(coordinates)
    values = coordinates.numbers("point")
    if len(values) % 3:
        raise MeshError("is damaged: a list of points ends in the middle of one")
    return values.reshape(-1, 3)


def _transform(node: VrmlNode) -> Transforms:
    def turn(name: str) -> Transforms:
        if name not in node.fields:
            return IDENTITY
        *axis, radians = node.numbers(name)
        return rotation(axis, radians)

    centre, frame = node.numbers("center", 0, 0, 0), turn("scaleOrientation")
    stretch = scaling(node.numbers("scale", *node.numbers("scaleFactor", 1, 1, 1)))
    moved = translation(node.numbers("translation", 0, 0, 0) + centre)
    return moved @ turn("rotation") @ frame @ stretch @ frame.T @ translation(-centre)
