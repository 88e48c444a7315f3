"""Where the skinned meshes of a glTF file lie when their skeletons are in the bind pose.

Joints place a skinned mesh, and its own node does not. At rest, any joint's transform times its
inverse bind matrix gives that place. In another pose each joint gives a different one, so one joint
must speak for all the meshes of its skeleton.
"""

from dataclasses import dataclass

import numpy as np

from meshdex_shapes import limits
from meshdex_shapes.readers.gltf_data import GltfData
from meshdex_shapes.readers.scene import IDENTITY, Transforms


@dataclass(frozen=True)
class _Skin:
    """`place` is where its topmost joint puts it, and `skeleton` the node above all joints."""

    number: int
    inverse_binds: dict[int, Transforms]
    place: Transforms
    is_at_rest: bool
    depth: int
    skeleton: int | None


class Skeletons:
    def __init__(self, data: GltfData, parents: dict[int, int], transforms: Transforms) -> None:
        self._data, self._parents, self._transforms = data, parents, transforms
        self._joints = {joint for skin in data.json["skins"] for joint in skin["joints"]}
        nodes = enumerate(data.json["nodes"])
        users = {node["skin"]: index for index, node in nodes if "skin" in node}
        self._places = _bind_places([self._skin(*use) for use in users.items()])

    def local_transform(self, node: int) -> Transforms:
        """What takes the place of a skinned node's own transform."""
        above = self._world_transform(self._lineage(node)[1:])
        place = self._places[self._data.item("nodes", node)["skin"]]
        return np.asarray(np.linalg.solve(above, place), np.float64)

    def _skin(self, number: int, user: int) -> _Skin:
        entry = self._data.item("skins", number)
        inverse_binds = dict.fromkeys(entry["joints"], IDENTITY)
        if "inverseBindMatrices" in entry:
            matrices = self._data.accessor(entry["inverseBindMatrices"]).reshape(-1, 4, 4)
            inverse_binds.update(zip(entry["joints"], matrices.transpose(0, 2, 1), strict=False))
        top = min(map(self._lineage, inverse_binds), key=len)
        place = self._world_transform(top) @ inverse_binds[top[0]]
        # Exporters bind a mesh where its node is.
        is_at_rest = np.allclose(place, self._world_transform(self._lineage(user)), atol=1e-4)
        root = [node for node in top if node in self._joints][-1]
        return _Skin(number, inverse_binds, place, is_at_rest, len(top), self._parents.get(root))

    def _lineage(self, node: int) -> list[int]:
        """The node, its parent, and so on."""
        nodes = [node]
        while nodes[-1] in self._parents and len(nodes) <= limits.MAX_NESTING:
            nodes.append(self._parents[nodes[-1]])
        return nodes

    def _world_transform(self, lineage: list[int]) -> Transforms:
        world = IDENTITY
        for node in lineage:
            world = self._transforms[node] @ world
        return world


def _bind_places(skins: list[_Skin]) -> dict[int, Transforms]:
    """Each skin follows a joint that it shares with an earlier one, or its skeleton's first."""
    places: dict[int, Transforms] = {}
    bound_joints: dict[int, Transforms] = {}
    firsts: dict[int | None, Transforms] = {}
    for skin in sorted(skins, key=lambda skin: (not skin.is_at_rest, skin.depth)):
        place, first = skin.place, firsts.setdefault(skin.skeleton, skin.place)
        if shared := [joint for joint in skin.inverse_binds if joint in bound_joints]:
            place = bound_joints[shared[0]] @ skin.inverse_binds[shared[0]]
        # Another scale is no pose: quantised meshes keep theirs in their inverse bind matrices.
        elif not skin.is_at_rest and np.isclose(
            np.linalg.det(place) / np.linalg.det(first), 1, 0.01
        ):
            place = first
        places[skin.number] = place
        binds = place @ np.linalg.pinv(np.array(list(skin.inverse_binds.values()), np.float64))
        for joint, bind in zip(skin.inverse_binds, binds, strict=True):
            bound_joints.setdefault(joint, bind)
    return places
