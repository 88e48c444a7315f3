"""The same few solid operations in OpenCASCADE and in manifold, which mesh in different ways.

OpenCASCADE cuts exact solids and then meshes them. Manifold cuts meshes, as OpenSCAD does, so
where two faces meet its vertices lie on a cylinder's facets and not on the cylinder.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from manifold3d import CrossSection, Manifold, OpType
from OCP.BRepAlgoAPI import BRepAlgoAPI_Cut, BRepAlgoAPI_Fuse
from OCP.BRepBuilderAPI import (
    BRepBuilderAPI_MakeEdge,
    BRepBuilderAPI_MakeFace,
    BRepBuilderAPI_MakeWire,
    BRepBuilderAPI_Transform,
)
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.BRepPrimAPI import BRepPrimAPI_MakePrism, BRepPrimAPI_MakeRevol
from OCP.GC import GC_MakeArcOfCircle
from OCP.gp import gp, gp_Pnt, gp_Trsf, gp_Vec
from OCP.IMeshTools import IMeshTools_Parameters
from OCP.ShapeUpgrade import ShapeUpgrade_UnifySameDomain

from benchmarks.machined import as_mesh
from benchmarks.surfaces_truth import faces_of
from meshdex_shapes.geometry.topology import weld
from meshdex_shapes.mesh import Mesh

Solid = Any
Outline = Sequence[tuple[float, float]]


class Modeller:
    """Solids stand along z. `sides` is how many facets a whole turn gets."""

    def __init__(self, sides: int) -> None:
        self.sides = sides

    def revolve(self, profile: Outline, fillet: int = -1) -> Solid:
        """Of (radius, z) points. The edge that ends at point `fillet` is a quarter circle."""
        raise NotImplementedError

    def extrude(self, outline: Outline, low: float, high: float) -> Solid:
        raise NotImplementedError

    def obround(self, diameter: float, travel: float, low: float, high: float) -> Solid:
        """What a cutter sweeps as it travels along x, about the origin."""
        raise NotImplementedError

    def moved(self, solid: Solid, matrix: np.ndarray) -> Solid:
        raise NotImplementedError

    def union(self, *solids: Solid) -> Solid:
        raise NotImplementedError

    def cut(self, solid: Solid, *tools: Solid) -> Solid:
        raise NotImplementedError

    def mesh(self, solid: Solid) -> Mesh:
        raise NotImplementedError

    def rod(self, diameter: float, low: float, high: float) -> Solid:
        return self.revolve([(0, low), (diameter / 2, low), (diameter / 2, high), (0, high)])

    def prism(self, diameter: float, sides: int, low: float, high: float) -> Solid:
        turns = np.arange(sides) * 2 * math.pi / sides
        corners = diameter / 2 * np.column_stack([np.cos(turns), np.sin(turns)])
        return self.extrude(corners.tolist(), low, high)

    def box(self, x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> Solid:
        return self.extrude([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])], *z)


def _quarter_circle(start: Sequence[float], end: Sequence[float], steps: int) -> Outline:
    """The points after `start` on an arc that leaves it along z and reaches `end` across z."""
    turns = np.linspace(0, math.pi / 2, steps + 1)[1:]
    radii = end[0] + (start[0] - end[0]) * np.cos(turns)
    return list(zip(radii, start[1] + (end[1] - start[1]) * np.sin(turns), strict=True))


class ManifoldModeller(Modeller):
    def revolve(self, profile: Outline, fillet: int = -1) -> Solid:
        if fillet > 0:
            arc = _quarter_circle(profile[fillet - 1], profile[fillet], max(2, self.sides // 4))
            profile = [*profile[:fillet], *arc, *profile[fillet + 1 :]]
        return CrossSection([profile]).revolve(self.sides)

    def extrude(self, outline: Outline, low: float, high: float) -> Solid:
        return CrossSection([outline]).extrude(high - low).translate((0, 0, low))

    def obround(self, diameter: float, travel: float, low: float, high: float) -> Solid:
        rod = self.rod(diameter, low, high)
        return Manifold.batch_hull([rod.translate((x, 0, 0)) for x in (-travel / 2, travel / 2)])

    def moved(self, solid: Solid, matrix: np.ndarray) -> Solid:
        return solid.transform(matrix[:3])

    def union(self, *solids: Solid) -> Solid:
        return Manifold.batch_boolean(solids, OpType.Add)

    def cut(self, solid: Solid, *tools: Solid) -> Solid:
        return Manifold.batch_boolean([solid, *tools], OpType.Subtract)

    def mesh(self, solid: Solid) -> Mesh:
        return as_mesh(solid)


class CascadeModeller(Modeller):
    def revolve(self, profile: Outline, fillet: int = -1) -> Solid:
        points = [gp_Pnt(radius, 0, z) for radius, z in profile]
        middles = {}
        if fillet > 0:
            radius, z = _quarter_circle(profile[fillet - 1], profile[fillet], 2)[0]
            middles[fillet] = gp_Pnt(radius, 0, z)
        return BRepPrimAPI_MakeRevol(_face(points, middles), gp.OZ_s()).Shape()

    def extrude(self, outline: Outline, low: float, high: float) -> Solid:
        face = _face([gp_Pnt(x, y, low) for x, y in outline], {})
        return BRepPrimAPI_MakePrism(face, gp_Vec(0, 0, high - low)).Shape()

    def obround(self, diameter: float, travel: float, low: float, high: float) -> Solid:
        x, y = travel / 2, diameter / 2
        points = [gp_Pnt(*each, low) for each in ((-x, -y), (x, -y), (x, y), (-x, y))]
        face = _face(points, {2: gp_Pnt(x + y, 0, low), 4: gp_Pnt(-x - y, 0, low)})
        return BRepPrimAPI_MakePrism(face, gp_Vec(0, 0, high - low)).Shape()

    def moved(self, solid: Solid, matrix: np.ndarray) -> Solid:
        motion = gp_Trsf()
        motion.SetValues(*matrix[:3].ravel().tolist())
        return BRepBuilderAPI_Transform(solid, motion, True).Shape()

    def union(self, *solids: Solid) -> Solid:
        whole = reduce(lambda first, second: BRepAlgoAPI_Fuse(first, second).Shape(), solids)
        merging = ShapeUpgrade_UnifySameDomain(whole)
        merging.Build()
        return merging.Shape()

    def cut(self, solid: Solid, *tools: Solid) -> Solid:
        return reduce(lambda rest, tool: BRepAlgoAPI_Cut(rest, tool).Shape(), tools, solid)

    def mesh(self, solid: Solid) -> Mesh:
        # The mesher halves the angle that it is given. No distance is to limit it.
        limits = IMeshTools_Parameters()
        limits.Angle, limits.Deflection, limits.MinSize = 4.001 * math.pi / self.sides, 1e3, 1e-4
        BRepMesh_IncrementalMesh(solid, limits)
        return weld(faces_of(solid, limits.Deflection, limits.Angle).mesh)


def _face(points: list[gp_Pnt], middles: dict[int, gp_Pnt]) -> Solid:
    """A flat face. The edge that ends at a point whose number is in `middles` is an arc."""
    wire = BRepBuilderAPI_MakeWire()
    for number, (start, end) in enumerate(pairwise([*points, points[0]]), 1):
        if number in middles:
            edge = BRepBuilderAPI_MakeEdge(GC_MakeArcOfCircle(start, middles[number], end).Value())
        else:
            edge = BRepBuilderAPI_MakeEdge(start, end)
        wire.Add(edge.Edge())
    return BRepBuilderAPI_MakeFace(wire.Wire()).Face()


MODELLERS = {"OpenCASCADE": CascadeModeller, "manifold": ManifoldModeller}
