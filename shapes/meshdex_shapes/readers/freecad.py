"""FreeCAD documents: the visible objects, in the shapes that were saved. Nothing is recomputed.

A document is a zip archive. Document.xml lists each object's properties, GuiDocument.xml says which
objects are shown, and each shape is a BREP file that includes its object's placement.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray
from OCP.TopAbs import TopAbs_FACE
from OCP.TopoDS import TopoDS_Shape

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.brep import parse_shape
from meshdex_shapes.readers.brep_document import Assembly, holds, silence_reports
from meshdex_shapes.readers.brep_meshing import matrix_of
from meshdex_shapes.readers.packing import BoundedZip
from meshdex_shapes.readers.scene import (
    IDENTITY,
    Node,
    Scene,
    Surface,
    Transforms,
    from_graph,
    surface_of,
)
from meshdex_shapes.readers.text import as_utf8
from meshdex_shapes.readers.transforms import compose, scaling
from meshdex_shapes.readers.xml_tree import parse_xml

# These have a shape that is no part of the model: a datum, or a copy of a group's members.
_NO_OWN_SHAPE = ("App::", "PartDesign::Plane", "PartDesign::CoordinateSystem", "Part::Datum")
_INGREDIENTS = ("Base", "Tool", "Shapes", "Links", "Source", "Objects", "BaseFeature")
_MESH_MAGIC = struct.pack("<II", 0xA0B0C0D0, 0x010000)
_MESH_COUNTS_AT = 264
_ABSENT = Element("absent")


@dataclass(frozen=True, eq=False)
class _Object:
    """`properties` holds the element of each property's value, by the property's name."""

    kind: str
    properties: dict[str, Element]

    def __getitem__(self, name: str) -> Element:
        return self.properties.get(name, _ABSENT)

    def linked(self, name: str) -> list[str]:
        """The names of the objects in a list of links."""
        return [link.get("value", "") for link in self[name].iter("Link")]

    @property
    def label(self) -> str:
        return self["Label"].get("value", "")

    @property
    def holds_its_group(self) -> bool:
        """Whether it places and shows its members, as a part does and a plain folder does not."""
        return "Origin" in self.properties or self.kind.startswith("PartDesign::")


_Key = _Object | int | None  # an object, the number of a shape, or the document
_Children = list[tuple[_Key, Transforms]]


def read(content: bytes) -> Scene:
    if not content.startswith(b"PK"):
        raise MeshError("is not a FreeCAD document: it is no zip archive")
    with silence_reports():
        return from_graph(None, _Document(content).describe, millimetres=1.0)


class _Document:
    """A scene graph. An object's node is in its own frame, since a link may place it anywhere."""

    def __init__(self, content: bytes) -> None:
        self._zip = BoundedZip(content)
        self._entries = {entry.filename: entry for entry in self._zip.entries}
        self._assembly = Assembly()
        self._shapes: dict[_Object, TopoDS_Shape | None] = {}
        root = parse_xml(as_utf8(self._read("Document.xml")))
        kinds = {each.get("name"): each.get("type", "") for each in root.iterfind("Objects/Object")}
        self._objects = {
            name: _Object(kinds.get(name, ""), properties)
            for name, properties in _properties(root, "ObjectData/Object").items()
        }
        self._hidden = set(self._named(self._hidden_names()))

    def describe(self, key: _Key) -> Node[_Key]:
        if isinstance(key, int):
            node = self._assembly.describe(key)
            return Node(node.surface, node.children)
        if key is None:
            held = {member for each in self._objects.values() for member in self._members(each)}
            return Node(children=self._shown([o for o in self._objects.values() if o not in held]))
        if (shape := self._shape(key)) is not None:
            if not holds(shape, TopAbs_FACE):  # a sketch, a wire or a point
                return Node()
            self._assembly.name(shape, key.label)
            return Node(children=[(self._assembly.number(shape), IDENTITY)])
        if key.kind.startswith("Mesh::") and (file := key["Mesh"].get("file")):
            return Node(_mesh(self._read(file), key.label))
        if key.kind.startswith("PartDesign::"):
            return Node()
        children = self._shown(self._members(key)) or self._copies(key)
        scale = scaling([float(key["ScaleVector"].get(f"value{axis}", 1)) for axis in "XYZ"])
        return Node(children=[(child, scale @ local) for child, local in children])

    def _hidden_names(self) -> list[str]:
        """A script hides nothing, so in its documents what went into another shape is left out."""
        properties = {name: each.properties for name, each in self._objects.items()}
        ingredients = []
        if "GuiDocument.xml" in self._entries:
            views = parse_xml(as_utf8(self._read("GuiDocument.xml")))
            properties |= _properties(views, "ViewProviderData/ViewProvider")
        else:
            for each in self._objects.values():
                if "Shape" in each.properties:
                    ingredients += [name for key in _INGREDIENTS for name in each.linked(key)]
        return ingredients + [
            name
            for name, values in properties.items()
            if values.get("Visibility", _ABSENT).get("value") == "false"
        ]

    def _named(self, names: list[str]) -> list[_Object]:
        return [self._objects[name] for name in names if name in self._objects]

    def _members(self, holder: _Object) -> list[_Object]:
        """What is drawn within an object's frame, and not on its own."""
        members = self._named(holder.linked("ElementList"))
        if holder.holds_its_group:
            members += self._through_folders(holder, set())
        return members

    def _through_folders(self, group: _Object, seen: set[_Object]) -> Iterator[_Object]:
        for member in self._named(group.linked("Group")):
            if member not in seen:
                seen.add(member)
                yield member
                if not member.holds_its_group:
                    yield from self._through_folders(member, seen)

    def _shown(self, objects: list[_Object]) -> _Children:
        return [(each, self._placement(each)) for each in objects if each not in self._hidden]

    def _copies(self, link: _Object) -> _Children:
        """What a link shows: an object of this document, once or as an array."""
        target = link["LinkedObject"]
        if not target.get("name") or link.linked("ElementList"):
            return []
        if file := target.get("file"):
            raise MeshError(f"refers to another file, {file[:200]!r}: export the assembly as STEP")
        if target.get("sub") or len(target):
            raise MeshError(f"has a link to a piece of an object, {link.label[:80]!r}: export STEP")
        if not (found := self._named([target.attrib["name"]])):
            raise MeshError(f"is damaged: its link {link.label[:80]!r} leads to no object")
        keeps_place = link["LinkTransform"].get("value") == "true"
        local = self._placement(found[0]) if keeps_place else IDENTITY
        if int(link["ElementCount"].get("value", 0)):
            local = self._array(link) @ local
        return [(found[0], local)]

    def _array(self, link: _Object) -> Transforms:
        """The places of the shown copies. The lists of scales and of flags may stop early."""
        places = self._table(link["PlacementList"], 7)
        scales, is_shown = np.ones((len(places), 3)), np.ones(len(places), np.bool_)
        given = self._table(link["ScaleList"], 3)[: len(places)]
        scales[: len(given)] = given
        flags = link["VisibilityList"].get("value", "")[::-1][: len(places)]
        is_shown[: len(flags)] = [flag == "1" for flag in flags]
        return compose(places[:, :3], places[:, 3:], scales)[is_shown]

    def _table(self, value: Element, columns: int) -> NDArray[np.float64]:
        content = self._read(file) if (file := value.get("file")) else b""
        return np.frombuffer(content[4:], "<f8").reshape(-1, columns)  # after the count of rows

    def _placement(self, placed: _Object) -> Transforms:
        if (shape := self._shape(placed)) is not None:
            return matrix_of(shape.Location())
        value = placed["LinkPlacement" if "LinkPlacement" in placed.properties else "Placement"]
        offset = [float(value.get(f"P{axis}", 0)) for axis in "xyz"]
        turn = [float(value.get(f"Q{number}", 0)) for number in range(4)]
        return compose(offset, turn, (1, 1, 1))[0]

    def _shape(self, owner: _Object) -> TopoDS_Shape | None:
        if owner not in self._shapes:
            file = None if owner.kind.startswith(_NO_OWN_SHAPE) else owner["Shape"].get("file")
            content = self._read(file) if file else b""
            shape = parse_shape(content) if content else TopoDS_Shape()
            self._shapes[owner] = None if shape.IsNull() else shape
        return self._shapes[owner]

    def _read(self, name: str) -> bytes:
        if name not in self._entries:
            raise MeshError(f"is not a complete FreeCAD document: {name[:200]!r} is missing")
        return self._zip.read(self._entries[name])


def _properties(root: Element, path: str) -> dict[str, dict[str, Element]]:
    """The value elements of each object at `path`, by the object's name and the property's."""
    return {
        owner.get("name", ""): {
            each.get("name", ""): each[0]
            for each in owner.iterfind("Properties/Property")
            if len(each)
        }
        for owner in root.iterfind(path)
    }


def _mesh(content: bytes, name: str) -> Surface:
    """Each triangle has its three corners, and then its three neighbours."""
    if not content.startswith(_MESH_MAGIC):
        raise MeshError(f"has a mesh, {name[:80]!r}, in a form that is not read: export it as STL")
    vertex_count, face_count = struct.unpack_from("<II", content, _MESH_COUNTS_AT)
    start = _MESH_COUNTS_AT + 8
    vertices = np.frombuffer(content, "<f4", 3 * vertex_count, start)
    faces = np.frombuffer(content, "<u4", 6 * face_count, start + vertices.nbytes)
    return surface_of(vertices.reshape(-1, 3), faces.reshape(-1, 6)[:, :3], name)
