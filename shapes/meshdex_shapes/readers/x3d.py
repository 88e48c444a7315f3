"""X3D in its XML encoding, plain or gzipped. Its nodes are VRML's, and are drawn as those are."""

from xml.etree.ElementTree import Element

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers import vrml
from meshdex_shapes.readers.packing import decompress
from meshdex_shapes.readers.scene import Scene
from meshdex_shapes.readers.text import as_utf8
from meshdex_shapes.readers.vrml_syntax import VrmlNode
from meshdex_shapes.readers.xml_tree import parse_xml
from meshdex_shapes.units import UNITS

_NOT_DRAWN = ("Appearance", "Metadata", "ProtoDeclare", "ExternProtoDeclare", "ROUTE", "Script")


def read(content: bytes) -> Scene:
    root = parse_xml(as_utf8(decompress(content)))
    if root.tag != "X3D":
        raise MeshError(f"is not an X3D file: its root element is <{root.tag[:40]}>")
    factors = {
        unit.get("category"): float(unit.attrib["conversionFactor"])
        for unit in root.iterfind("head/unit")
    }
    top = _Nodes(factors.get("angle", 1.0)).convert(root)
    # As in VRML, most writers ignore that lengths are metres unless the file says otherwise.
    millimetres = factors["length"] * UNITS["m"] if "length" in factors else None
    return vrml.scene_of(top, millimetres=millimetres)


class _Nodes:
    def __init__(self, radians: float) -> None:
        self._radians = radians
        self._named: dict[str, VrmlNode] = {}

    def convert(self, element: Element) -> VrmlNode:
        if name := element.get("USE"):
            if name not in self._named:
                raise MeshError(f"is damaged: it uses {name[:40]!r}, which it does not define")
            return self._named[name]
        node = VrmlNode(element.tag, name=element.get("DEF", ""))
        self._named[node.name] = node
        for field, value in element.items():
            words = value.replace(",", " ").upper()
            if field in ("rotation", "scaleOrientation"):
                *axis, angle = words.split()
                words = " ".join([*axis, repr(float(angle) * self._radians)])
            node.fields[field] = [words.encode()]
        for child in element:
            if not child.tag.startswith(_NOT_DRAWN):
                node.fields.setdefault(_field_of(child), []).append(self.convert(child))
        return node


def _field_of(element: Element) -> str:
    """The field of its parent that the element fills."""
    if element.tag in ("Coordinate", "CoordinateDouble", "GeoCoordinate"):
        return "coord"
    field = element.get("containerField", "children")
    return "children" if field in ("shape", "skin") else field
