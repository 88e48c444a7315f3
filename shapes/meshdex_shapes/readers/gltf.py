"""glTF 2.0 and GLB: the default scene, in metres, with skinned meshes in their bind pose."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.gltf_data import GltfData, Json, normalise_integers
from meshdex_shapes.readers.gltf_skins import Skeletons
from meshdex_shapes.readers.polygons import from_fans, from_strips
from meshdex_shapes.readers.scene import (
    IDENTITY,
    Node,
    Scene,
    Surface,
    Transforms,
    from_graph,
    merge_surfaces,
    surface_of,
)
from meshdex_shapes.readers.transforms import compose
from meshdex_shapes.units import UNITS


class _Key(NamedTuple):
    """A place in a top-level list. A mesh has the morph weights that its node gives it."""

    kind: str
    place: int
    weights: tuple[float, ...] = ()


_ROOT = _Key("scenes", -1)
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_DRACO = "KHR_draco_mesh_compression"
_INSTANCING = "EXT_mesh_gpu_instancing"
_VISIBILITY = "KHR_node_visibility"
_AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
# Extensions that are read, or that leave the shape as it is.
_UNDERSTOOD = re.compile(
    rf"{_DRACO}|{_INSTANCING}|{_VISIBILITY}|meshopt_compression|mesh_quantization|CESIUM_RTC"
    r"|_(materials?|texture|lights|techniques?|animation|audio|physics|xmp)"
)


def read(content: bytes) -> Scene:
    data = GltfData(content)
    for extension in data.json.get("extensionsRequired", ()):
        if not _UNDERSTOOD.search(extension):
            raise MeshError(f"needs the glTF extension {extension[:80]}, which is not supported")
    return from_graph(_ROOT, _Graph(data).describe, UNITS["m"])


def _name(entry: Json) -> str:
    return str(entry.get("name") or "")


class _Graph:
    def __init__(self, data: GltfData) -> None:
        self._data = data
        self._firsts: dict[str, int] = {}
        self._alike: dict[int, int] = {}

    def describe(self, key: _Key) -> Node[_Key]:
        if key == _ROOT:
            return Node(children=[(root, IDENTITY) for root in self._roots()])
        kind, index, weights = key
        entry = self._data.item(kind, index)
        if kind == "meshes":
            surface = self._surface(entry, weights or entry.get("weights", ()))
            return Node(replace(surface, name=_name(entry)))
        if not entry.get("extensions", {}).get(_VISIBILITY, {}).get("visible", True):
            return Node()
        local = self._local_transforms[index]
        children = [(_Key("nodes", child), local) for child in entry.get("children", ())]
        if "mesh" in entry:
            mesh = _Key("meshes", self._first_alike(entry["mesh"]), tuple(entry.get("weights", ())))
            children.insert(0, (mesh, self._mesh_transforms(index, local)))
        return Node(children=children, name=_name(entry))

    def _roots(self) -> list[_Key]:
        document = self._data.json
        if document.get("scenes"):
            scene = self._data.item("scenes", document.get("scene", 0))
            return [_Key("nodes", node) for node in scene.get("nodes", ())]
        if nodes := document.get("nodes"):
            return [_Key("nodes", node) for node in range(len(nodes)) if node not in self._parents]
        return [_Key("meshes", mesh) for mesh in range(len(document.get("meshes", ())))]

    @cached_property
    def _parents(self) -> dict[int, int]:
        nodes = enumerate(self._data.json["nodes"])
        return {child: index for index, node in nodes for child in node.get("children", ())}

    @cached_property
    def _local_transforms(self) -> Transforms:
        nodes = self._data.json["nodes"]
        columns = ([node.get(name, rest) for node in nodes] for name, rest in _AT_REST.items())
        transforms = compose(*columns)
        for index, node in enumerate(nodes):
            if "matrix" in node:
                transforms[index] = np.reshape(node["matrix"], (4, 4)).T
        return transforms

    def _first_alike(self, index: int) -> int:
        """Exporters repeat a mesh's entry, with the same accessors, for each use or material."""
        mesh = self._data.item("meshes", index)
        if index not in self._alike:
            shape = [
                {name: value for name, value in primitive.items() if name != "material"}
                for primitive in mesh.get("primitives", ())
            ]
            self._alike[index] = self._firsts.setdefault(repr((shape, mesh.get("weights"))), index)
        return self._alike[index]

    @cached_property
    def _skeletons(self) -> Skeletons:
        return Skeletons(self._data, self._parents, self._local_transforms)

    def _mesh_transforms(self, index: int, local: Transforms) -> Transforms:
        node = self._data.item("nodes", index)
        if "skin" in node:
            return self._skeletons.local_transform(index)
        if attributes := node.get("extensions", {}).get(_INSTANCING, {}).get("attributes"):
            for accessor in attributes.values():
                count = self._data.item("accessors", accessor)["count"]
                limits.check_count(count, limits.MAX_INSTANCES, "instances")
            parts = [
                self._data.accessor(attributes[name.upper()])
                if name.upper() in attributes
                else default
                for name, default in _AT_REST.items()
            ]
            return local @ compose(*parts)
        return local

    def _surface(self, mesh: Json, weights: Sequence[float]) -> Surface:
        primitives = [
            primitive
            for primitive in mesh.get("primitives", ())
            if "POSITION" in primitive.get("attributes", ())
        ]
        triangles = sum(map(self._declared_triangles, primitives))
        limits.check_count(triangles, limits.MAX_TRIANGLES, "triangles")
        return merge_surfaces([self._primitive(primitive, weights) for primitive in primitives])

    def _declared_triangles(self, primitive: Json) -> int:
        accessor = primitive.get("indices", primitive["attributes"]["POSITION"])
        corners = max(0, self._data.item("accessors", accessor)["count"])
        mode = primitive.get("mode", _TRIANGLES)
        return corners // 3 if mode == _TRIANGLES else corners if mode in (_STRIP, _FAN) else 0

    def _primitive(self, primitive: Json, weights: Sequence[float]) -> Surface:
        mode = primitive.get("mode", _TRIANGLES)
        position = primitive["attributes"]["POSITION"]
        corners: NDArray
        if packed := primitive.get("extensions", {}).get(_DRACO):
            vertices, corners = self._draco(packed)
            vertices, mode = (
                normalise_integers(vertices, self._data.item("accessors", position)),
                _TRIANGLES,
            )
        else:
            vertices = self._data.accessor(position)
            if mode not in (_TRIANGLES, _STRIP, _FAN):
                corners, mode = np.empty(0, np.int32), _TRIANGLES
            elif "indices" in primitive:
                corners = self._data.accessor(primitive["indices"]).reshape(-1)
            else:
                corners = np.arange(len(vertices), dtype=np.int32)
        if vertices.shape[1:] != (3,):
            raise MeshError("is damaged: its positions do not have three coordinates")
        for weight, target in zip(weights, primitive.get("targets", ()), strict=False):
            if weight and "POSITION" in target:
                vertices = vertices + float(weight) * self._data.accessor(target["POSITION"])
        if mode != _TRIANGLES:
            corners = (from_strips if mode == _STRIP else from_fans)(
                corners, np.array([len(corners)])
            )
        return surface_of(vertices, corners)

    def _draco(self, packed: Json) -> tuple[NDArray, NDArray]:
        import DracoPy

        try:
            decoded = DracoPy.decode(bytes(self._data.view(packed["bufferView"])))
        except (DracoPy.FileTypeException, ValueError) as error:
            raise MeshError(f"is damaged: its Draco data cannot be decoded ({error})") from error
        return np.asarray(decoded.points), np.asarray(getattr(decoded, "faces", ()))
