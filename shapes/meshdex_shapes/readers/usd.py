"""USD, USDA, USDC and USDZ, composed by OpenUSD: what is rendered at the first time sample."""

from dataclasses import replace
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdLux, UsdShade

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError, OnlyLooksError
from meshdex_shapes.readers import primitives
from meshdex_shapes.readers.formats import suffix_of
from meshdex_shapes.readers.polygons import triangulate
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
from meshdex_shapes.readers.transforms import compose, euler
from meshdex_shapes.readers.usd_stage import missing_file, open_stage, refusal_for
from meshdex_shapes.units import UNITS

_TIME = Usd.TimeCode.EarliestTime()
_FROM_Y = {"X": (0, 0, -90), "Y": (0, 0, 0), "Z": (90, 0, 0)}  # degrees

_LOOKS = (UsdShade.NodeGraph, UsdShade.Shader, UsdGeom.Camera)  # a material is a node graph
_MATERIAL_SCOPES = ("looks", "materials", "_materials", "mtl")

_Key = tuple[Usd.Prim, bool]  # a prim, and whether the purpose that it inherits is drawn
_Children = list[tuple[Usd.Prim, Transforms]]


def read(content: bytes) -> Scene:
    with open_stage(content) as stage:
        # Blender stores the unit as a float, which OpenUSD's own call for it refuses.
        unit = float(f"{stage.GetMetadata('metersPerUnit'):.7g}") * UNITS["m"]
        root: _Key = stage.GetPseudoRoot(), True
        scene = from_graph(root, _Graph("render").describe, unit)
        # A proxy is a light stand-in, and counts only where there is nothing else.
        if not scene.placements:
            scene = from_graph(root, _Graph("proxy").describe, unit)
        if not scene.placements and _has_only_looks(stage):
            raise OnlyLooksError("has no surface, only materials, lights or cameras")
        broken = len(stage.GetCompositionErrors())
    warning = f"{broken:,} of the file's references lead nowhere, or round in a circle"
    return replace(scene, warnings=(warning,)) if broken else scene


class _Graph:
    def __init__(self, purpose: str) -> None:
        self._purposes = ("default", purpose)
        self._transforms = UsdGeom.XformCache(_TIME)

    def describe(self, key: _Key) -> Node[_Key]:
        prim, is_wanted = key
        if (purpose := prim.GetAttribute("purpose")) and purpose.HasAuthoredValue():
            is_wanted = _value(prim, "purpose") in self._purposes
        if is_wanted and (path := missing_file(prim)) and not _is_look(prim, path):
            raise refusal_for(path)
        if prim.IsA(UsdGeom.PointInstancer):
            children = self._instances(UsdGeom.PointInstancer(prim))
        elif prim.IsInstance():
            children = [(prim.GetPrototype(), IDENTITY)]
        else:
            # An instancer's prototypes are often kept below an "over", where nothing is defined.
            inner = prim.GetChildren() or ([] if _is_drawn(prim) else prim.GetAllChildren())
            children = [(child, self._local(child)) for child in inner if _is_shown(child)]
        surface = _surface(prim) if is_wanted else None
        is_named = surface is None and not (prim.IsPseudoRoot() or prim.IsPrototype())
        keyed = [((child, is_wanted), local) for child, local in children]
        return Node(surface, keyed, _name(prim) if is_named else "")

    def _local(self, prim: Usd.Prim) -> Transforms:
        local, is_absolute = self._transforms.GetLocalTransformation(prim)
        if is_absolute:
            local = local * self._transforms.GetParentToWorldTransform(prim).GetInverse()
        return np.array(local).T  # USD multiplies row vectors

    def _instances(self, instancer: UsdGeom.PointInstancer) -> _Children:
        prim = instancer.GetPrim()
        kinds = np.array(_value(prim, "protoIndices") or ())
        limits.check_count(len(kinds), limits.MAX_INSTANCES, "instances")
        if not len(kinds):
            return []
        turns = _value(prim, "orientationsf") or _value(prim, "orientations") or (0, 0, 0, 1)
        places = compose(_value(prim, "positions"), turns, _value(prim, "scales") or (1, 1, 1))
        is_shown = np.array(instancer.ComputeMaskAtTime(_TIME) or [True] * len(kinds))
        paths = instancer.GetPrototypesRel().GetForwardedTargets()
        return [
            (prototype, places[chosen] @ self._local(prototype))
            for kind, prototype in enumerate(map(prim.GetStage().GetPrimAtPath, paths))
            if (chosen := is_shown & (kinds == kind)).any()
        ]


def _is_drawn(prim: Usd.Prim) -> bool:
    return prim.IsDefined() and not prim.IsAbstract()


def _is_shown(prim: Usd.Prim) -> bool:
    return prim.IsActive() and _value(prim, "visibility") != "invisible"


def _is_look(prim: Usd.Prim, file: str) -> bool:
    """Whether a prim that takes its content from `file` is a material, a light or a camera."""
    return (
        any(map(prim.IsA, _LOOKS))
        or prim.HasAPI(UsdLux.LightAPI)
        or prim.GetName().lower() in _MATERIAL_SCOPES
        or suffix_of(file) == ".mtlx"
    )


def _has_only_looks(stage: Usd.Stage) -> bool:
    prims = list(Usd.PrimRange.Stage(stage, Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)))
    has_geometry = any(prim.IsA(UsdGeom.Gprim) for prim in prims)
    return not has_geometry and any(_is_look(prim, "") for prim in prims)


def _value(prim: Usd.Prim, name: str) -> Any:
    attribute = prim.GetAttribute(name)
    value = attribute.Get(_TIME) if attribute else None
    # OpenUSD looks an asset up, so a message that quoted it would tell whether that file exists.
    return None if isinstance(value, Sdf.AssetPath | Sdf.AssetPathArray) else value


def _name(prim: Usd.Prim) -> str:
    return prim.GetMetadata("displayName") or prim.GetName()


def _surface(prim: Usd.Prim) -> Surface | None:
    kind = prim.GetTypeName().removesuffix("_1")
    if kind in ("NurbsPatch", "TetMesh"):
        raise MeshError(f"has a USD {kind}: convert it to a mesh before exporting")
    if kind == "Mesh":
        return _mesh(prim)
    solid = _solid(prim, kind)
    if solid is None:
        return None
    turned = place_copies(solid, euler(_FROM_Y[_value(prim, "axis") or "Y"])[None])
    return Surface(turned.vertices, turned.faces, _name(prim))


def _mesh(prim: Usd.Prim) -> Surface:
    """A subdivision surface is read as its control mesh."""
    points, corners, sizes, holes = (
        np.array(_value(prim, name) or np.empty(0, np.int32))
        for name in ("points", "faceVertexIndices", "faceVertexCounts", "holeIndices")
    )
    if len(holes):
        is_kept = ~np.isin(np.arange(len(sizes)), holes)
        corners, sizes = corners[np.repeat(is_kept, sizes)], sizes[is_kept]
    vertices = points.astype(np.float64).reshape(-1, 3)
    faces = triangulate(vertices, corners, sizes)
    is_clockwise = _value(prim, "orientation") == "leftHanded"
    return surface_of(vertices, faces[:, ::-1] if is_clockwise else faces, _name(prim))


def _solid(prim: Usd.Prim, kind: str) -> Surface | None:
    """A primitive, standing on the y axis."""
    if kind == "Cube":
        return primitives.box(_value(prim, "size"))
    if kind == "Plane":
        x, z = np.meshgrid([-0.5, 0.5], [0.5, -0.5])
        sides = (_value(prim, "width"), 0, _value(prim, "length"))
        order = -1 if _value(prim, "axis") == "X" else 1  # there, the width runs along z
        return primitives.sheet(np.stack([x, 0 * x, z], axis=-1) * sides[::order])
    if kind not in ("Sphere", "Capsule", "Cylinder", "Cone"):
        return None
    height = _value(prim, "height") or 0
    bottom, top = (
        _value(prim, "radius") or _value(prim, f"radius{end}") for end in ("Bottom", "Top")
    )
    if kind in ("Sphere", "Capsule"):
        if bottom != top:
            raise MeshError("has a tapered USD Capsule: convert it to a mesh before exporting")
        return primitives.capsule(bottom, height)
    radii = [0, bottom, 0 if kind == "Cone" else top, 0]
    return primitives.lathe(radii, np.array([-1, -1, 1, 1]) * height / 2)
