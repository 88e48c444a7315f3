"""From the shapes that OpenCASCADE makes of a CAD file to a scene."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from OCP.collections import IndexedMap_TopoDS_Shape_TopTools_ShapeMapHasher as ShapeNumbers
from OCP.Message import Message
from OCP.Standard import Standard_Transient
from OCP.TCollection import TCollection_ExtendedString, TCollection_HAsciiString
from OCP.TopAbs import TopAbs_ShapeEnum as Kind
from OCP.TopExp import TopExp_Explorer
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS_Iterator, TopoDS_Shape
from OCP.XSControl import XSControl_Reader

from meshdex_shapes.readers.brep_meshing import matrix_of, sew, tessellate
from meshdex_shapes.readers.scene import Node, Scene, Surface, from_graph

# What exporters call a part that has no name. They call only a surface SHELL or FACE.
_NO_NAME = re.compile(r"Open CASCADE .*|COMPOUND|COMPSOLID|SOLID|ASSEMBLY|NONE|=>.*")
_NO_SURFACE_NAMES = ("SHELL", "FACE")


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


class Translation:
    """The shapes into which a STEP or IGES reader turns the entities of its file.

    Attributes:
        roots: the shapes that are part of no other.
        succeeded: the entities that have a shape, each with its number in the file.
        failed: those that should have one, and do not.
    """

    def __init__(self, reader: XSControl_Reader) -> None:
        self._reader = reader
        reader.TransferRoots()
        shapes = (reader.Shape(number + 1) for number in range(reader.NbShapes()))
        self.roots = [shape for shape in shapes if not shape.IsNull()]
        process, model = reader.WS().TransferReader().TransientProcess(), reader.Model()
        has_shape = {
            process.Mapped(number): process.MapItem(number).HasResult()
            for number in range(1, process.NbMapped() + 1)
        }
        self.failed = [entity for entity in has_shape if not has_shape[entity]]
        self.succeeded = {
            entity: number
            for number in range(1, model.NbEntities() + 1)
            if has_shape.get(entity := model.Value(number))
        }

    def shape(self, entity: Standard_Transient | None) -> TopoDS_Shape:
        """The entity's shape, which is null if it has none."""
        # The binding loses an entity that is passed to it. Asked by number for one that it has
        # translated, the reader gives the same shape again.
        if entity in self.succeeded and self._reader.TransferOne(self.succeeded[entity]):
            return self._reader.Shape(self._reader.NbShapes())
        return TopoDS_Shape()


def text_of(string: TCollection_HAsciiString | None) -> str:
    return "" if string is None else TCollection_ExtendedString(string.String()).ToExtString()


def holds(shape: TopoDS_Shape, kind: Kind) -> bool:
    return not shape.IsNull() and TopExp_Explorer(shape, kind).More()


class Assembly:
    """A scene graph whose keys number the shapes, whatever their places. 0 is the root.

    Each solid is tessellated once, however often it is placed. With `is_all_solid`, the file says
    that every shell is closed, and an open one is a fault.
    """

    def __init__(self, roots: Sequence[TopoDS_Shape] = (), is_all_solid: bool = False) -> None:
        self._roots, self._is_all_solid = roots, is_all_solid
        self._numbers = ShapeNumbers()
        self._names: dict[int, str] = {}
        self._body_names: dict[int, str] = {}
        self._hidden: set[int] = set()
        self._hidden_copies: dict[int, ShapeNumbers] = defaultdict(ShapeNumbers)

    def name(self, shape: TopoDS_Shape, name: str, is_body: bool = False) -> None:
        """Name a part, or with `is_body` one of its solids, which counts if it has several."""
        name = name.strip()
        if shape.IsNull() or not name or _NO_NAME.fullmatch(name):
            return
        if name not in _NO_SURFACE_NAMES or holds(shape, Kind.TopAbs_SOLID):
            (self._body_names if is_body else self._names).setdefault(self.number(shape), name)

    def hide(self, shape: TopoDS_Shape, within: TopoDS_Shape | None = None) -> None:
        """Hide a shape everywhere, or only the copy that has its location `within` an assembly."""
        if shape.IsNull():
            return
        if within is None:
            self._hidden.add(self.number(shape))
        elif not within.IsNull():
            self._hidden_copies[self.number(within)].Add(shape)

    def scene(self, millimetres: float | None) -> Scene:
        """What is shown or, if that has no faces, what is hidden."""
        scene = from_graph(0, self.describe, millimetres)
        is_empty = not any(len(surface.faces) for surface, _ in scene.placements)
        if is_empty and (self._hidden or self._hidden_copies):
            self._hidden.clear()
            self._hidden_copies.clear()
            return self.scene(millimetres)
        return scene

    def number(self, shape: TopoDS_Shape) -> int:
        return self._numbers.Add(shape.Located(TopLoc_Location()))

    def describe(self, number: int) -> Node[int]:
        name = self._names.get(number, "")
        if number:
            shape = self._numbers.FindKey(number)
            if shape.ShapeType() not in (Kind.TopAbs_COMPOUND, Kind.TopAbs_COMPSOLID):
                is_solid = self._is_all_solid or shape.ShapeType() == Kind.TopAbs_SOLID
                return Node(tessellate(shape, name, is_solid))
        every_part = _children(shape) if number else self._roots
        parts = [part for part in every_part if self._is_shown(part, number)]
        faces = [part for part in parts if part.ShapeType() == Kind.TopAbs_FACE]
        bodies = [part for part in parts if part.ShapeType().value < Kind.TopAbs_FACE.value]
        children = [(self.number(body), matrix_of(body.Location())) for body in bodies]
        has_several = sum(part.ShapeType() == Kind.TopAbs_SOLID for part in every_part) > 1
        for child, _ in children:
            if inherited := (has_several and self._body_names.get(child)) or name:
                self._names.setdefault(child, inherited)
        if faces:
            return Node(tessellate(sew(faces), name, False), children)
        # A lone point stands for curves, so that a file of nothing else is refused as such.
        curves = Surface(np.zeros((1, 3)), np.empty((0, 3), np.int32))
        return Node(curves if len(parts) > len(bodies) else None, children)

    def _is_shown(self, part: TopoDS_Shape, parent: int) -> bool:
        if parent in self._hidden_copies and self._hidden_copies[parent].Contains(part):
            return False
        return self.number(part) not in self._hidden


def _children(shape: TopoDS_Shape) -> list[TopoDS_Shape]:
    children, iterator = [], TopoDS_Iterator(shape)
    while iterator.More():
        children.append(iterator.Value())
        iterator.Next()
    return children
