"""3MF, with the production extension and the projects of Bambu Studio, Orca and PrusaSlicer."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.negative_volumes import subtract
from meshdex_shapes.readers.packing import BoundedZip
from meshdex_shapes.readers.scene import (
    IDENTITY,
    Node,
    Scene,
    Surface,
    Transforms,
    from_graph,
    place_copies,
    surface_of,
)
from meshdex_shapes.readers.text import as_utf8, numbers
from meshdex_shapes.readers.three_mf_lists import ModelPart, parse_model_part
from meshdex_shapes.readers.xml_tree import parse_xml
from meshdex_shapes.units import UNITS

_Key = tuple[str, str | None]  # a model part, and an object's id in it (None: the build)
_Components = list[tuple[_Key, Transforms]]
_USUAL_ROOT = "3d/3dmodel.model"
_BAMBU_SETTINGS = "metadata/model_settings.config"
_PRUSA_SETTINGS = "metadata/slic3r_pe_model.config"
_SUPPORTS = ("support", "solidsupport")
_UNREAD_GEOMETRY = {
    "mesh/beamlattice/beams/beam": "a beam lattice",
    "booleanshape": "a boolean shape",
    "displacementmesh": "a displacement mesh",
    "levelset": "a level set",
}
_UTF8_NAME = 0x800  # a flag of a zip entry


def read(content: bytes) -> Scene:
    package = _Package(content)
    graph = _Graph(package)
    unit = graph.part(graph.root).root.get("unit", "millimeter").strip().lower()
    if unit not in UNITS:
        raise MeshError(f"declares an unknown unit, {unit[:40]!r}")
    build: _Key = graph.root, None
    scene = from_graph(build, graph.describe, UNITS[unit])
    if not scene.placements and any(name.endswith(".gcode") for name in package.entries):
        raise MeshError("holds sliced G-code and no mesh: save the slicer's project instead")
    return scene


class _Package:
    """The zip archive. Names are compared without letter case or percent escapes."""

    def __init__(self, content: bytes) -> None:
        if not content.startswith(b"PK") and b"PK\5\6" not in content:
            raise MeshError("is not a 3MF file: it is no zip archive")
        self._zip = BoundedZip(content)
        self.entries = {_part_name(_spelling(entry)): entry for entry in self._zip.entries}

    def read(self, name: str) -> bytes:
        if name not in self.entries:
            raise MeshError(f"is not a complete 3MF file: its part {name[:200]!r} is missing")
        return self._zip.read(self.entries[name])

    def tree(self, name: str) -> Element:
        """An optional XML part; an empty element where it is absent."""
        content = self.read(name) if name in self.entries else b""
        return parse_xml(as_utf8(content)) if content.strip() else Element("absent")


class _Graph:
    def __init__(self, package: _Package) -> None:
        self._package = package
        self._parts: dict[str, ModelPart] = {}
        self._objects: dict[_Key, Element] = {}
        self._part_names: dict[_Key, str] = {}
        self._carved_triangles = 0
        self._bambu = _objects_by_id(package.tree(_BAMBU_SETTINGS))
        self._prusa = _objects_by_id(package.tree(_PRUSA_SETTINGS))
        targets = [
            _part_name(link.get("Target", ""))
            for link in package.tree("_rels/.rels")
            if link.get("Type", "").endswith("/3dmodel")
        ]
        self.root = targets[0] if targets else _USUAL_ROOT

    def part(self, name: str) -> ModelPart:
        if name not in self._parts:
            part = self._parts[name] = parse_model_part(self._package.read(name))
            for element in part.root.iterfind("resources/object"):
                self._objects[name, element.get("id", "")] = element
        return self._parts[name]

    def describe(self, key: _Key) -> Node[_Key]:
        if key[1] is None:
            return Node(children=self._build())
        element = self._object(key)
        for path, feature in _UNREAD_GEOMETRY.items():
            if element.find(path) is not None:
                raise MeshError(f"has {feature}, which is not supported: export it as a mesh")
        mesh = element.find("mesh")
        own = None if mesh is None else self._surface(key, mesh)
        parts, negatives = self._components(key, element)
        if negatives:
            return Node(self._carve(parts, negatives), name=self._name(key))
        return Node(own, parts, self._name(key) if len(parts) == 1 and not own else "")

    def _components(self, key: _Key, element: Element) -> tuple[_Components, _Components]:
        """The components that are printed, and those that are cut away."""
        # Bambu's settings name each component's role, in order; one mesh can serve twice.
        roles = defaultdict(list)
        for volume in self._settings(self._bambu, key).iterfind("part"):
            roles[volume.get("id")].append(volume)
        components = element.findall("components/component")
        limits.check_count(len(components), limits.MAX_INSTANCES, "instances")
        placed: dict[str, _Components] = defaultdict(list)
        for component in components:
            child = _reference(component, key[0])
            is_model = self._object(child).get("type") not in (*_SUPPORTS, "other")
            role = "normal_part" if is_model else "other"
            if roles[child[1]]:
                volume = roles[child[1]].pop(0)
                role = volume.get("subtype", "normal_part")
                self._part_names.setdefault(child, _notes(volume).get("name", ""))
            placed[role].append((child, _transform(component)))
        return placed["normal_part"], placed["negative_part"]

    def _carve(self, parts: _Components, negatives: _Components) -> Surface:
        """Bambu Studio and Orca put negative volumes last when they load, whatever their order."""

        def surfaces(components: _Components) -> Iterator[Surface]:
            for child, transform in components:
                if (mesh := self._object(child).find("mesh")) is None:
                    raise MeshError("has a negative volume in nested groups: export it as STL")
                surface = self._surface(child, mesh)
                self._carved_triangles += len(surface.faces)
                limits.check_count(self._carved_triangles, limits.MAX_TRIANGLES, "triangles")
                yield place_copies(surface, transform.reshape(1, 4, 4))

        return subtract(
            [(part, False) for part in surfaces(parts)]
            + [(negative, True) for negative in surfaces(negatives)]
        )

    def _settings(self, slicer: dict[str | None, Element], key: _Key) -> Element:
        absent = Element("absent")
        return slicer.get(key[1], absent) if key[0] == self.root else absent

    def _name(self, key: _Key) -> str:
        """Slicers keep names in their settings, and other programs in the model."""
        names = [
            _notes(self._settings(slicer, key)).get("name") for slicer in (self._bambu, self._prusa)
        ]
        names += [self._part_names.get(key), self._object(key).get("name")]
        return next(filter(None, names), "")

    def _object(self, key: _Key) -> Element:
        self.part(key[0])
        if key not in self._objects:
            raise MeshError(f"is damaged: it refers to a missing object, {key[1]!r:.40}")
        return self._objects[key]

    def _build(self) -> _Components:
        model = self.part(self.root).root
        build = model.findall("build/item")
        limits.check_count(len(build), limits.MAX_INSTANCES, "instances")
        items = [(_reference(item, self.root), _transform(item)) for item in build]
        if not items:  # a library of objects, with no plate
            inner = {_reference(component, self.root) for component in model.iter("component")}
            items = [(key, IDENTITY) for key in self._objects if key not in inner]
        return [item for item in items if self._object(item[0]).get("type") not in _SUPPORTS]

    def _surface(self, key: _Key, mesh: Element) -> Surface:
        part = self.part(key[0])
        vertices, triangles = part.table(mesh, "vertices"), part.table(mesh, "triangles")
        # PrusaSlicer keeps all of an object's volumes in one mesh, as ranges of triangles.
        keep = np.ones(len(triangles), np.bool_)
        ranges = []
        for volume in self._settings(self._prusa, key).iterfind("volume"):
            notes = _notes(volume)
            usual = "ParameterModifier" if notes.get("modifier") == "1" else "ModelPart"
            role = notes.get("volume_type", usual)
            rows = slice(int(volume.attrib["firstid"]), int(volume.attrib["lastid"]) + 1)
            keep[rows] &= role == "ModelPart"
            if role in ("ModelPart", "NegativeVolume"):
                ranges.append((triangles[rows], role == "NegativeVolume"))
        if any(is_negative for _, is_negative in ranges):
            if all(is_negative for _, is_negative in ranges):
                ranges.insert(0, (triangles[keep], False))
            volumes = [(surface_of(vertices, faces), is_negative) for faces, is_negative in ranges]
            return replace(subtract(volumes), name=self._name(key))
        return surface_of(vertices, triangles if keep.all() else triangles[keep], self._name(key))


def _notes(settings: Element) -> dict[str | None, str]:
    return {note.get("key"): note.get("value", "") for note in settings.iterfind("metadata")}


def _objects_by_id(settings: Element) -> dict[str | None, Element]:
    return {element.get("id"): element for element in settings.iterfind("object")}


def _spelling(entry: zipfile.ZipInfo) -> str:
    """Slicers write UTF-8 names without the flag that says so, and zipfile then reads CP437."""
    if entry.flag_bits & _UTF8_NAME:
        return entry.filename
    return entry.filename.encode("cp437", "replace").decode(errors="replace")


def _part_name(path: str) -> str:
    return unquote(path).replace("\\", "/").removeprefix("./").lstrip("/").lower()


def _reference(element: Element, own_part: str) -> _Key:
    paths = [value for name, value in element.items() if name.endswith(":path")]
    return _part_name(paths[0]) if paths else own_part, element.get("objectid", "")


def _transform(element: Element) -> Transforms:
    values = numbers(element.get("transform", "").encode())
    if len(values) == 0:
        return IDENTITY
    matrix = np.eye(4)
    matrix[:3] = values.reshape(4, 3).T  # 3MF multiplies row vectors
    return matrix
