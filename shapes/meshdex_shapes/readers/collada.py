"""COLLADA 1.4 and 1.5: the visual scene, with skinned meshes in their bind pose."""

from collections import defaultdict
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.validation import checked_indices
from meshdex_shapes.readers.polygons import ear_clipped, from_fans, from_strips, triangulate
from meshdex_shapes.readers.scene import (
    IDENTITY,
    Node,
    Scene,
    Surface,
    Transforms,
    from_graph,
    surface_of,
)
from meshdex_shapes.readers.text import as_utf8, numbers
from meshdex_shapes.readers.transforms import rotation, scaling, translation
from meshdex_shapes.readers.xml_tree import parse_xml
from meshdex_shapes.units import UNITS

_Key = tuple[Element, float]  # with the length in metres of the unit that it inherits
_INSTANCES = {f"instance_{tag}": tag for tag in ("geometry", "controller", "node")}
_PRIMITIVES = ("triangles", "polylist", "polygons", "tristrips", "trifans")


def read(content: bytes) -> Scene:
    root = parse_xml(as_utf8(content))
    if root.tag != "COLLADA":
        raise MeshError(f"is not a COLLADA file: its root element is <{root.tag[:40]}>")
    metres = _metres(root, 1.0)
    return from_graph((root, metres), _Graph(root).describe, metres * UNITS["m"])


def _metres(element: Element, inherited: float) -> float:
    """The length of the unit that holds in an element. Any node or geometry may have its own."""
    unit = element.find("asset/unit")
    if unit is None:
        return inherited
    metres = _numbers(unit.get("meter", "1"))
    if metres.shape != (1,) or not 0 < metres[0] < np.inf:
        raise MeshError("is damaged: its unit is not a positive length")
    return float(metres[0])


class _Graph:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._ids = _by_id(root)
        self._points: dict[Element, NDArray[np.float64]] = {}

    def describe(self, key: _Key) -> Node[_Key]:
        element, inherited = key
        if (metres := _metres(element, inherited)) != inherited:
            return Node(children=[((element, metres), scaling(metres / inherited))])
        if element is self._root:
            return Node(children=[((top, metres), IDENTITY) for top in self._tops()])
        if element.tag == "geometry":
            return Node(self._surface(element))
        if element.tag == "controller":
            (deformer,) = element.findall("skin") or element.findall("morph")
            base = self._target(deformer.get("source"), "geometry", "controller")
            bind = _numbers(deformer.findtext("bind_shape_matrix"))
            return Node(children=[((base, metres), bind.reshape(4, 4) if len(bind) else IDENTITY)])
        local = _local_transform(element)
        children = [
            child if child.tag == "node" else self._target(child.get("url"), _INSTANCES[child.tag])
            for child in element
            if child.tag == "node" or child.tag in _INSTANCES
        ]
        name = element.get("name", "") if element.tag == "node" else ""
        return Node(children=[((child, metres), local) for child in children], name=name)

    def _tops(self) -> list[Element]:
        scenes = list(self._root.iter("visual_scene"))
        chosen = self._root.find("scene/instance_visual_scene")
        if chosen is not None and len(scenes) > 1:
            return [self._target(chosen.get("url"), "visual_scene")]
        return scenes[:1] or list(self._root.iter("geometry"))

    def _target(self, url: str | None, *tags: str, near: dict | None = None) -> Element:
        """The element that a URL names, looking first among those `near`: ids often repeat."""
        url = url or ""
        for ids in (near or {}, self._ids):
            for name in (url.removeprefix("#"), unquote(url.removeprefix("#"))):
                for tag in tags:
                    if name in ids.get(tag, ()):
                        return ids[tag][name]
        if not url.startswith("#") and "#" in url:
            raise MeshError(f"refers to another file, {url[:200]!r}: export it as one file")
        raise MeshError(f"is damaged: it refers to a missing {tags[0]}, {url[:200]!r}")

    def _surface(self, geometry: Element) -> Surface | None:
        if geometry.find("brep") is not None:
            raise MeshError("has COLLADA B-rep geometry: export it as a mesh or as STEP")
        mesh = geometry.find("mesh")
        position = geometry.find("mesh/vertices/input[@semantic='POSITION']")
        if mesh is None or position is None:
            return None
        near = _by_id(mesh)
        source = self._target(position.get("source"), "source", near=near)
        if source not in self._points:
            self._points[source] = self._positions(source)
        vertices = self._points[source]
        faces = [_faces(child, vertices) for child in mesh if child.tag in _PRIMITIVES]
        triangles = np.concatenate([np.empty((0, 3), np.int32), *faces])
        return surface_of(vertices, triangles, geometry.get("name", ""))

    def _positions(self, source: Element) -> NDArray[np.float64]:
        accessor = source.find("technique_common/accessor")
        layout = {} if accessor is None else accessor.attrib
        array = source.find("float_array")
        if array is None:
            array = self._target(layout.get("source"), "float_array", "int_array")
        values = _numbers(array.text)[int(layout.get("offset", 0)) :]
        stride = int(layout.get("stride", 3))
        count = int(layout.get("count", len(values) // 3))
        # A param without a name marks a column to step over.
        params = enumerate(source.iterfind("technique_common/accessor/param"))
        named = [column for column, param in params if param.get("name")]
        columns = named[:3] if len(named) >= 3 else [0, 1, 2]
        if stride <= columns[-1]:
            raise MeshError("is damaged: its positions do not have three coordinates")
        present = (len(values) - columns[-1] - 1) // stride + 1
        if count > present and count != len(values):  # some writers count values, not points
            raise MeshError(f"is cut short: it declares {count:,} points and holds fewer")
        rows = [values[column::stride][: min(count, present)] for column in columns]
        return np.column_stack(rows)


def _by_id(root: Element) -> dict[str, dict[str, Element]]:
    ids: dict[str, dict[str, Element]] = defaultdict(dict)
    for element in root.iter():
        if "id" in element.attrib:
            ids[element.tag].setdefault(element.attrib["id"], element)
    return ids


def _numbers(text: str | None) -> NDArray[np.float64]:
    return numbers((text or "").encode())


def _faces(primitive: Element, vertices: NDArray[np.float64]) -> NDArray[np.int32]:
    offsets = [
        (entry.get("semantic"), int(entry.get("offset", 0))) for entry in primitive.iter("input")
    ]
    if not any(element.text for element in primitive.iter("p")):
        return np.empty((0, 3), np.int32)
    stride, offset = 1 + max(offset for _, offset in offsets), dict(offsets)["VERTEX"]

    def corners_of(text: str | None) -> NDArray[np.int32]:
        indices = _numbers(text)
        if len(indices) % stride:
            raise MeshError("is damaged: a list of indices ends in the middle of a corner")
        return checked_indices(indices[offset::stride], len(vertices))

    runs = [element.text or "" for element in primitive.iterfind("p")]
    corners = corners_of(" ".join(runs))
    if primitive.tag == "triangles":
        declared = int(primitive.get("count", 0))
        if len(corners) % 3 or (len(corners) < 3 * declared and len(corners) != declared):
            raise MeshError(f"is cut short: it declares {declared:,} triangles and holds fewer")
        return corners.reshape(-1, 3)
    if primitive.tag == "polylist":
        return triangulate(vertices, corners, _numbers(primitive.findtext("vcount")))
    sizes = np.array([len(run.split()) // stride for run in runs], np.int64)
    if primitive.tag != "polygons":
        return (from_strips if primitive.tag == "tristrips" else from_fans)(corners, sizes)
    with_holes = [
        ear_clipped(vertices, [corners_of(ring.text) for ring in polygon])
        for polygon in primitive.iterfind("ph")
    ]
    return np.concatenate([triangulate(vertices, corners, sizes), *with_holes])


def _local_transform(node: Element) -> Transforms:
    local = IDENTITY
    for step in node:
        match step.tag:
            case "matrix":
                local = local @ _numbers(step.text).reshape(4, 4)
            case "translate":
                local = local @ translation(_numbers(step.text))
            case "scale":
                local = local @ scaling(_numbers(step.text))
            case "rotate":
                *axis, degrees = _numbers(step.text)
                local = local @ rotation(axis, np.radians(degrees))
            case "lookat":
                local = local @ _look_at(*_numbers(step.text).reshape(3, 3))
            case "skew" if _numbers(step.text)[0]:
                raise MeshError("has a COLLADA <skew> transform: export it with baked matrices")
    return local


def _look_at(eye: NDArray, interest: NDArray, up: NDArray) -> Transforms:
    back = eye - interest
    right = np.cross(up, back)
    axes = np.array([right, np.cross(back, right), back])
    matrix = translation(eye)
    matrix[:3, :3] = axes.T / np.linalg.norm(axes, axis=1)
    return matrix
