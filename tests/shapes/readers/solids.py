"""CAD files that OpenCASCADE writes."""

import io

from OCP.BinTools import BinTools
from OCP.BRepTools import BRepTools
from OCP.gp import gp_Trsf, gp_Vec
from OCP.IGESControl import IGESControl_Writer
from OCP.Quantity import Quantity_Color
from OCP.STEPCAFControl import STEPCAFControl_Writer
from OCP.STEPControl import STEPControl_AsIs
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDocStd import TDocStd_Document
from OCP.TopLoc import TopLoc_Location
from OCP.XCAFDoc import XCAFDoc_ColorSurf, XCAFDoc_DocumentTool

from tests.shapes.readers.bracket import zipped


def new_document():
    """An empty document, in millimetres."""
    document = TDocStd_Document(TCollection_ExtendedString("BinXCAF"))
    XCAFDoc_DocumentTool.SetLengthUnit_s(document, 0.001)
    return document


def brep(shape, is_binary=False):
    (BinTools if is_binary else BRepTools).Write_s(shape, stream := io.BytesIO())
    return stream.getvalue()


def step_assembly(path, parts, hides_last=False, in_files=False):
    """`parts` maps each name to a solid and its quantity."""
    document = new_document()
    tool = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())
    assembly = tool.NewShape()
    for row, (name, (solid, quantity)) in enumerate(parts.items()):
        label = tool.AddShape(solid, False)
        TDataStd_Name.Set_s(label, TCollection_ExtendedString(name, True))
        for column in range(quantity):
            motion = gp_Trsf()
            motion.SetTranslation(gp_Vec(100 * column, 100 * row, 0))
            copy = tool.AddComponent(assembly, label, TopLoc_Location(motion))
    if hides_last:
        colours = XCAFDoc_DocumentTool.ColorTool_s(document.Main())
        for each in (label, copy):  # the writer hides only what has a colour
            colours.SetColor(each, Quantity_Color(), XCAFDoc_ColorSurf)
        colours.SetVisibility(copy, False)
    tool.UpdateAssemblies()
    writer = STEPCAFControl_Writer()
    writer.Transfer(document, STEPControl_AsIs, *(["part-"] if in_files else []))
    writer.Write(str(path))
    return path.read_bytes()


def iges(path, solid, unit="MM", as_solid=False):
    writer = IGESControl_Writer(unit, int(as_solid))
    writer.AddShape(solid)
    writer.Write(str(path))
    return path.read_bytes()


def freecad(objects, files, views=()):
    """`objects` maps names to a type and properties. `views` is None for a script's document."""

    def listed(tag, name, properties):
        inner = "".join(f'<Property name="{k}">{v}</Property>' for k, v in properties.items())
        return f'<{tag} name="{name}"><Properties>{inner}</Properties></{tag}>'

    kinds = "".join(f'<Object type="{kind}" name="{name}"/>' for name, (kind, _) in objects.items())
    data = "".join(
        listed("Object", name, {"Label": f'<String value="my {name}"/>'} | properties)
        for name, (_, properties) in objects.items()
    )
    files = dict(files)
    files["Document.xml"] = f"<D><Objects>{kinds}</Objects><ObjectData>{data}</ObjectData></D>"
    if views is not None:
        shown = "".join(listed("ViewProvider", *view) for view in dict(views).items())
        files["GuiDocument.xml"] = f"<D><ViewProviderData>{shown}</ViewProviderData></D>"
    return zipped("", files)
