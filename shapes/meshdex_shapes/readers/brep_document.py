"""From the document that OpenCASCADE makes of a STEP or IGES file to a scene."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from OCP.collections import IndexedMap_TopoDS_Shape_TopTools_ShapeMapHasher as ShapeNumbers
from OCP.collections import Sequence_TDF_Label
from OCP.Message import Message
from OCP.Standard import Standard_Transient
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDF import TDF_Label
from OCP.TDocStd import TDocStd_Document
from OCP.TopAbs import TopAbs_ShapeEnum as Kind
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS_Iterator, TopoDS_Shape
from OCP.XCAFDoc import XCAFDoc_DocumentTool, XCAFDoc_ShapeTool
from OCP.XSControl import XSControl_Reader

from meshdex_shapes.readers.brep_meshing import matrix_of, sew, tessellate
from meshdex_shapes.readers.scene import Node, Scene, Surface, from_graph

# What OpenCASCADE and exporters call a part that has no name.
_NO_NAME = re.compile(r"Open CASCADE .*|COMPOUND|COMPSOLID|SOLID|SHELL|FACE|ASSEMBLY|NONE|=>.*")


@contextmanager
def silence_reports() -> Iterator[None]:
    """Keep OpenCASCADE's reports off standard output."""
    messenger = Message.DefaultMessenger_s()
    printers = list(messenger.Printers())
    for printer in printers:
        messenger.RemovePrinter(printer)
    try:
        yield
    finally:
        for printer in printers:
            messenger.AddPrinter(printer)


def new_document() -> TDocStd_Document:
    """An empty document, in millimetres."""
    document = TDocStd_Document(TCollection_ExtendedString("BinXCAF"))
    XCAFDoc_DocumentTool.SetLengthUnit_s(document, 0.001)
    return document


def failed_entities(reader: XSControl_Reader) -> Iterator[Standard_Transient]:
    """The entities of a file that the reader tried to turn into shapes, and could not."""
    process = reader.WS().TransferReader().TransientProcess()
    for number in range(1, process.NbMapped() + 1):
        if not process.MapItem(number).HasResult():
            yield process.Mapped(number)


def scene_of(document: TDocStd_Document, is_all_solid: bool) -> Scene:
    """Each solid is tessellated once, however often the assembly places it.

    With `is_all_solid`, the file says that every shell is closed, and an open one is a fault.
    """
    return from_graph(0, _Assembly(document, is_all_solid).describe, millimetres=1.0)


class _Assembly:
    """A scene graph whose keys number the shapes, whatever their places. 0 is the root."""

    def __init__(self, document: TDocStd_Document, is_all_solid: bool) -> None:
        self._is_all_solid = is_all_solid
        self._numbers = ShapeNumbers()
        self._names: dict[int, str] = {}
        tool = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())
        products, tops = Sequence_TDF_Label(), Sequence_TDF_Label()
        tool.GetShapes(products)
        tool.GetFreeShapes(tops)
        self._tops = [XCAFDoc_ShapeTool.GetShape_s(label) for label in tops]
        for product in products:
            self._take_names(product)

    def _take_names(self, product: TDF_Label) -> None:
        """A product's name, and where it has several solids, theirs."""
        parts = Sequence_TDF_Label()
        if len(_children(XCAFDoc_ShapeTool.GetShape_s(product))) > 1:
            XCAFDoc_ShapeTool.GetSubShapes_s(product, parts)
        for label in (product, *parts):
            attribute = TDataStd_Name()
            if label.IsAttribute(TDataStd_Name.GetID_s()):  # looking for an absent one crashes
                label.FindAttribute(TDataStd_Name.GetID_s(), attribute)
                name = attribute.Get().ToExtString().strip()
                if name and not _NO_NAME.fullmatch(name):
                    self._names.setdefault(self._number(XCAFDoc_ShapeTool.GetShape_s(label)), name)

    def _number(self, shape: TopoDS_Shape) -> int:
        return self._numbers.Add(shape.Located(TopLoc_Location()))

    def describe(self, number: int) -> Node[int]:
        name = self._names.get(number, "")
        if number:
            shape = self._numbers.FindKey(number)
            if shape.ShapeType() not in (Kind.TopAbs_COMPOUND, Kind.TopAbs_COMPSOLID):
                is_solid = self._is_all_solid or shape.ShapeType() == Kind.TopAbs_SOLID
                return Node(tessellate(shape, name, is_solid))
        parts = _children(shape) if number else self._tops
        faces = [part for part in parts if part.ShapeType() == Kind.TopAbs_FACE]
        bodies = [part for part in parts if part.ShapeType().value < Kind.TopAbs_FACE.value]
        children = [(self._number(body), matrix_of(body.Location())) for body in bodies]
        if name:
            for child, _ in children:
                self._names.setdefault(child, name)
        if faces:
            return Node(tessellate(sew(faces), name, False), children)
        # A lone point stands for curves, so that a file of nothing else is refused as such.
        curves = Surface(np.zeros((1, 3)), np.empty((0, 3), np.int32))
        return Node(curves if len(parts) > len(bodies) else None, children)


def _children(shape: TopoDS_Shape) -> list[TopoDS_Shape]:
    children, iterator = [], TopoDS_Iterator(shape)
    while iterator.More():
        children.append(iterator.Value())
        iterator.Next()
    return children
