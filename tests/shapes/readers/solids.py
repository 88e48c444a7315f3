"""CAD files that OpenCASCADE writes."""

import io

from OCP.BinTools import BinTools
from OCP.BRepTools import BRepTools
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDocStd import TDocStd_Document
from OCP.XCAFDoc import XCAFDoc_DocumentTool


def new_document():
    """An empty document, in millimetres."""
    document = TDocStd_Document(TCollection_ExtendedString("BinXCAF"))
    XCAFDoc_DocumentTool.SetLengthUnit_s(document, 0.001)
    return document


def brep(shape, is_binary=False):
    (BinTools if is_binary else BRepTools).Write_s(shape, stream := io.BytesIO())
    return stream.getvalue()
