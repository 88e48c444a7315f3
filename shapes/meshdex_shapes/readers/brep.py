"""BREP, OpenCASCADE's own format for one shape, as text or binary. It has no names and no unit."""

import io
import re

from OCP.BinTools import BinTools
from OCP.BRep import BRep_Builder
from OCP.BRepTools import BRepTools
from OCP.TopoDS import TopoDS_Shape

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.brep_document import Assembly, silence_reports
from meshdex_shapes.readers.scene import Scene
from meshdex_shapes.readers.text import as_utf8

_HEAD_BYTES = 100
_BINARY_HEADING = b"Open CASCADE Topology V"
_TEXT_HEADING = b"CASCADE Topology V"
# After the last subshape, a line gives the whole's orientation and location, or * if it is empty.
_LAST_LINE = re.compile(rb"(?:\*|TShapes 0)\s+(?:[-+ie]\d+ \d+|\*)(?:\s+0)*\Z")


def read(content: bytes) -> Scene:
    with silence_reports():
        shape = parse_shape(content)
        return Assembly([] if shape.IsNull() else [shape]).scene(None)


def parse_shape(content: bytes) -> TopoDS_Shape:
    """The shape without the triangles that were saved with it, which may be of any fineness."""
    shape = TopoDS_Shape()
    if _BINARY_HEADING in content[:_HEAD_BYTES]:
        try:
            BinTools.Read_s(shape, io.BytesIO(content))
        except Exception as error:  # the binding's errors share no class of their own
            raise MeshError("is cut short (truncated) or damaged") from error
    else:
        lines = as_utf8(content).strip(b"\0\x1a \t\r\n").splitlines()
        text = b"\n".join(b" ".join(line.split()) for line in lines)
        if _TEXT_HEADING not in text[:_HEAD_BYTES]:
            raise MeshError("is not a BREP file: it does not start with CASCADE Topology")
        if not _LAST_LINE.search(text[-_HEAD_BYTES:]):
            raise MeshError("is cut short (truncated): it ends before its last shape")
        BRepTools.Read_s(shape, io.BytesIO(text + b"\n"), BRep_Builder())
    if not shape.IsNull():
        BRepTools.Clean_s(shape)
    return shape
