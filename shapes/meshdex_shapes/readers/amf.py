"""AMF, plain or zipped, with the volumes and instances of Slic3r and PrusaSlicer."""

from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.negative_volumes import subtract
from meshdex_shapes.readers.packing import decompress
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
from meshdex_shapes.readers.transforms import euler, scaling, translation
from meshdex_shapes.readers.xml_tree import parse_xml
from meshdex_shapes.units import UNITS


def read(content: bytes) -> Scene:
    root = parse_xml(as_utf8(decompress(content)))
    if root.tag != "amf":
        raise MeshError(f"is not an AMF file: its root element is <{root.tag[:40]}>")
    unit = root.get("unit", "millimeter").strip().lower()
    if unit not in UNITS:
        raise MeshError(f"declares an unknown unit, {unit[:40]!r}")
    members = [each for each in root if each.tag in ("object", "constellation")]
    # Slic3r gives its constellation the id of one of the objects.
    by_id = {each.get("id"): each for each in sorted(members, key=lambda each: each.tag)}

    def target(instance: Element) -> Element:
        if (wanted := instance.get("objectid")) not in by_id:
            raise MeshError(f"is damaged: it refers to a missing object, {wanted!r:.40}")
        return by_id[wanted]

    def describe(element: Element) -> Node[Element]:
        if element is root:
            placed = set(map(target, root.iter("instance")))
            return Node(children=[(each, IDENTITY) for each in members if each not in placed])
        if element.tag == "object":
            return Node(replace(_surface(element), name=_metadata(element).get("name", "")))
        return Node(children=[(target(each), _place(each)) for each in element.iter("instance")])

    return from_graph(root, describe, UNITS[unit])


def _surface(element: Element) -> Surface:
    vertices = _table(element, "coordinates", ("x", "y", "z"))
    volumes = []
    for volume in element.iter("volume"):
        notes = _metadata(volume)
        usual = "ParameterModifier" if notes.get("slic3r.modifier") == "1" else "ModelPart"
        if (role := notes.get("slic3r.volume_type", usual)) in ("ModelPart", "NegativeVolume"):
            triangles = _table(volume, "triangle", ("v1", "v2", "v3"))
            volumes.append((surface_of(vertices, triangles), role == "NegativeVolume"))
    return subtract(volumes)


def _table(parent: Element, row: str, columns: tuple[str, ...]) -> NDArray[np.float64]:
    words = [each.findtext(column) or "?" for each in parent.iter(row) for column in columns]
    return numbers(" ".join(words).encode()).reshape(len(words) // 3, 3)


def _metadata(element: Element) -> dict[str, str]:
    notes = element.iterfind("metadata")
    return {note.get("type", "").lower(): (note.text or "").strip() for note in notes}


def _place(instance: Element) -> Transforms:
    def vector(stem: str, default: str) -> NDArray[np.float64]:
        words = (instance.findtext(stem + axis) or default for axis in "xyz")
        return numbers(" ".join(words).encode())

    # The standard has degrees. Slic3r's family adds scales and mirrors, and writes radians.
    is_slic3r = instance.find("scalex") is not None or instance.find("scale") is not None
    degrees = np.degrees(vector("r", "0")) if is_slic3r else vector("r", "0")
    factors = vector("scale", instance.findtext("scale") or "1") * vector("mirror", "1")
    return translation(vector("delta", "0")) @ euler(degrees) @ scaling(factors)
