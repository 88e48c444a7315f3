"""The triangles of one B-rep solid, checked against its exact faces."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from OCP.Bnd import Bnd_Box
from OCP.BRep import BRep_Tool
from OCP.BRepBndLib import BRepBndLib
from OCP.BRepBuilderAPI import (
    BRepBuilderAPI_Copy,
    BRepBuilderAPI_NurbsConvert,
    BRepBuilderAPI_Sewing,
)
from OCP.BRepCheck import BRepCheck_Analyzer
from OCP.BRepGProp import BRepGProp
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.BRepTools import BRepTools
from OCP.collections import IndexedMap_TopoDS_Shape_TopTools_ShapeMapHasher as ShapeNumbers
from OCP.gp import gp_Pnt
from OCP.GProp import GProp_GProps
from OCP.Poly import Poly_Triangle
from OCP.ShapeAnalysis import ShapeAnalysis_Shell
from OCP.ShapeBuild import ShapeBuild_Edge
from OCP.ShapeFix import ShapeFix_Shape, ShapeFix_ShapeTolerance
from OCP.ShapeUpgrade import ShapeUpgrade_ShapeDivideClosed
from OCP.TopAbs import TopAbs_EDGE, TopAbs_FACE, TopAbs_REVERSED, TopAbs_ShapeEnum
from OCP.TopExp import TopExp
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS, TopoDS_Face, TopoDS_Shape

from meshdex_shapes import limits
from meshdex_shapes.geometry.topology import components, edges, face_areas, weld
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers.scene import IDENTITY, Surface, Transforms, merge_surfaces

# A share of the solid's diagonal, so that a part and its scaled copy get the same triangles. A
# tolerance relative to each edge leaves wide faces coarse, and runs away on tiny edges.
_LINEAR_TOLERANCE = 2e-4
_ANGULAR_TOLERANCE = 0.2  # radians
_AREA_TOLERANCE = 0.004
_CRACK_AREA = 1e-4  # of the whole area
_SEWING_TOLERANCE = 1e-3  # millimetres
_FRESH_TOLERANCE = 1e-6  # millimetres; mending widens it where it must


@dataclass(frozen=True)
class _Tessellation:
    mesh: Mesh
    area: float
    face_count: int
    lost_faces: int
    gap_area: float

    def is_off(self, exact: float) -> bool:
        return self.lost_faces > 0 or abs(self.area - exact) > _AREA_TOLERANCE * exact

    def faults(self, exact: float, is_solid: bool) -> list[str]:
        """What is amiss, the most telling first. `exact` is the faces' own area."""
        faults = []
        if self.lost_faces:
            faults.append(f"lacks {self.lost_faces:,} of its {self.face_count:,} faces")
        if is_solid and self.gap_area:
            faults.append(f"is open, with gaps of about {_figure(self.gap_area, 2)} mm²")
        if self.is_off(exact):
            found, wanted = _figure(self.area, 4), _figure(exact, 4)
            faults.append(f"has an area of {found} mm² where its faces have {wanted}")
        return faults


def _figure(value: float, digits: int) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def tessellate(shape: TopoDS_Shape, name: str, is_solid: bool) -> Surface | None:
    """The shape's welded surface, with warnings where it is not all that the file describes."""
    box = Bnd_Box()
    BRepBndLib.Add_s(shape, box)
    if box.IsVoid():
        return None
    size = box.SquareExtent() ** 0.5
    found, faults = _best_mesh(shape, size, is_solid)
    if faults and (mended := _with_new_outlines(shape)):
        other, its_faults = _best_mesh(mended, size, is_solid)
        if len(its_faults) < len(faults) and other.face_count >= len(_faces(shape)):
            found, faults = other, its_faults
    subject = ("the solid" if is_solid else "the surface") + (f" {name[:80]!r}" if name else "")
    warnings = (f"{subject} {faults[0]}",) if faults else ()
    return Surface(found.mesh.vertices, found.mesh.faces, name, warnings)


def _best_mesh(shape: TopoDS_Shape, size: float, is_solid: bool) -> tuple[_Tessellation, list[str]]:
    """The tessellation that has the fewest faults, and those faults."""
    found = _mesh(shape, size * _LINEAR_TOLERANCE, _ANGULAR_TOLERANCE)
    faults = found.faults(exact_area(shape), is_solid)
    if faults:
        exact = exact_area(shape, adaptive=True)
        for version in _versions(shape):
            finer = _mesh(version, size * _LINEAR_TOLERANCE / 3, _ANGULAR_TOLERANCE / 2)
            found = min(found, finer, key=lambda each: len(each.faults(exact, is_solid)))
            faults = found.faults(exact, is_solid)
            # No version can close what the file leaves open.
            if not faults or (not found.is_off(exact) and _has_free_edges(shape)):
                break
    return found, faults


def _with_new_outlines(shape: TopoDS_Shape) -> TopoDS_Shape | None:
    """A copy in which each invalid face's edges are projected onto its surface anew.

    On a closed surface, OpenCASCADE can put two edges of one outline a full turn apart. It then
    widens their tolerance until it swallows the small faces nearby. None if no face is invalid.
    """
    with contextlib.suppress(Exception):
        copy = BRepBuilderAPI_Copy(shape).Shape()
        if invalid := [face for face in _faces(copy) if not BRepCheck_Analyzer(face).IsValid()]:
            for face in invalid:
                for edge in _subshapes(face, TopAbs_EDGE):
                    ShapeBuild_Edge().RemovePCurve(TopoDS.Edge(edge), face)
            ShapeFix_ShapeTolerance().SetTolerance(copy, _FRESH_TOLERANCE)
            mending = ShapeFix_Shape(copy)
            mending.Perform()
            return mending.Shape()
    return None


def _subshapes(shape: TopoDS_Shape, kind: TopAbs_ShapeEnum) -> list[TopoDS_Shape]:
    numbers = ShapeNumbers()
    TopExp.MapShapes_s(shape, kind, numbers)
    return [numbers.FindKey(each + 1) for each in range(numbers.Extent())]


def _faces(shape: TopoDS_Shape) -> list[TopoDS_Face]:
    return [TopoDS.Face(face) for face in _subshapes(shape, TopAbs_FACE)]


def _versions(shape: TopoDS_Shape) -> Iterator[TopoDS_Shape]:
    """The same surface put in other ways, since the mesher can stumble on one and not the next.

    It can lose a whole cone, for one, whose seam lies opposite its reference direction.
    """
    BRepTools.Clean_s(shape)
    yield shape
    with contextlib.suppress(Exception):
        BRepTools.Clean_s(shape)
        halves = ShapeUpgrade_ShapeDivideClosed(shape)
        if halves.Perform():
            yield halves.Result()
    with contextlib.suppress(Exception):
        yield BRepBuilderAPI_NurbsConvert(shape, True).Shape()


def _has_free_edges(shape: TopoDS_Shape) -> bool:
    shells = ShapeAnalysis_Shell()
    shells.CheckOrientedShells(shape, True)
    return shells.HasFreeEdges()


def exact_area(shape: TopoDS_Shape, adaptive: bool = False) -> float:
    """By Gauss's rule over the faces' own surfaces. `adaptive` is slower, and safe on splines."""
    properties = GProp_GProps()
    BRepGProp.SurfaceProperties_s(shape, properties, *([1e-4] if adaptive else []))
    return properties.Mass()


def sew(faces: Iterable[TopoDS_Shape]) -> TopoDS_Shape:
    """Join loose faces where their edges meet so that their triangles will meet too."""
    sewing = BRepBuilderAPI_Sewing(_SEWING_TOLERANCE)
    for face in faces:
        sewing.Add(face)
    sewing.Perform()
    return sewing.SewedShape()


def matrix_of(location: TopLoc_Location) -> Transforms:
    if location.IsIdentity():
        return IDENTITY
    motion = location.Transformation()
    rows = [[motion.Value(row, column) for column in range(1, 5)] for row in range(1, 4)]
    return np.array([*rows, [0, 0, 0, 1]])


def _mesh(shape: TopoDS_Shape, deflection: float, angle: float) -> _Tessellation:
    # The defaults stay: checking all surfaces' deflection folds some faces over, and a looser
    # angle inside faces leaves some splines far off.
    BRepMesh_IncrementalMesh(shape, deflection, False, angle, False)
    faces = _faces(shape)
    patches = list(map(_triangles, faces))
    bare = (face for face, patch in zip(faces, patches, strict=True) if patch is None)
    lost = sum(abs(exact_area(face)) > deflection**2 for face in bare)  # slivers aside
    whole = merge_surfaces([patch for patch in patches if patch])
    mesh = weld(Mesh(whole.vertices, whole.faces))
    area, lids = face_areas(mesh).sum(), _lids(mesh)
    gap_area = float(face_areas(Mesh(mesh.vertices, lids)).sum())
    if gap_area <= _CRACK_AREA * area:  # the mesher leaves out slivers
        mesh, gap_area = Mesh(mesh.vertices, np.vstack([mesh.faces, lids])), 0.0
    return _Tessellation(mesh, area, len(faces), lost, gap_area)


def _lids(mesh: Mesh) -> NDArray[np.int32]:
    """A fan of triangles over each hole of a welded mesh."""
    edge_of_corner = edges(mesh.faces)[1]
    is_open = (np.bincount(edge_of_corner.ravel()) % 2 == 1)[edge_of_corner]
    rims = np.column_stack([mesh.faces[:, [1, 2, 0]][is_open], mesh.faces[is_open]])
    holes = components(len(mesh.vertices), rims.astype(np.int64))[rims[:, 0]]
    _, firsts, hole_of_rim = np.unique(holes, return_index=True, return_inverse=True)
    hubs = rims[firsts, :1][hole_of_rim]
    return np.hstack([hubs, rims])[(rims != hubs).all(axis=1)]


def _triangles(face: TopoDS_Face) -> Surface | None:
    location = TopLoc_Location()
    patch = BRep_Tool.Triangulation_s(face, location)
    if patch is None or not patch.NbTriangles():
        return None
    limits.check_count(patch.NbTriangles(), limits.MAX_TRIANGLES, "triangles")
    vertices = _rows(gp_Pnt.Coord, patch.Node, patch.NbNodes(), np.float64)
    triangles = _rows(Poly_Triangle.Get, patch.Triangle, patch.NbTriangles(), np.int32) - 1
    if (matrix := matrix_of(location)) is not IDENTITY:
        vertices = vertices @ matrix[:3, :3].T + matrix[:3, 3]
    return Surface(vertices, triangles[:, :: -1 if face.Orientation() == TopAbs_REVERSED else 1])


def _rows(values: Callable, item: Callable, count: int, dtype: type) -> NDArray:
    """(count, 3) from an array of OpenCASCADE's, which counts from 1 and offers no buffer."""
    flat = chain.from_iterable(map(values, map(item, range(1, count + 1))))
    return np.fromiter(flat, dtype, 3 * count).reshape(-1, 3)
