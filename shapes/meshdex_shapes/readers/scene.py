"""What every reader returns: surfaces, and the transforms that place copies of them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.validation import checked_indices, validate_in_place
from meshdex_shapes.mesh import Mesh

Transforms = NDArray[np.float64]  # (4, 4) or (k, 4, 4), acting on column vectors

_MOST_WARNINGS = 8
_LONGEST_NAME = 200

IDENTITY = np.eye(4)
IDENTITY.flags.writeable = False


@dataclass(frozen=True, eq=False)
class Surface:
    """Writable, C-contiguous (n, 3) vertices and (m, 3) faces, not yet validated.

    `name` and `warnings` become those of its `Mesh`.
    """

    vertices: NDArray[np.float64]
    faces: NDArray[np.int32]
    name: str = ""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Node[Key: Hashable]:
    """A scene graph's node: its own surface, and other nodes with their transforms.

    Its name passes to each surface that it holds directly, or through its only child.
    """

    surface: Surface | None = None
    children: Sequence[tuple[Key, Transforms]] = ()
    name: str = ""


@dataclass(frozen=True, eq=False)
class Scene:
    """A file's content. Validation works in place, so a scene gives its meshes once.

    Attributes:
        placements: each surface with its (k, 4, 4) transforms, or with IDENTITY itself.
        millimetres: the length of the file's unit, where it declares one.
        warnings: those that are about no one surface.
    """

    placements: Sequence[tuple[Surface, Transforms]]
    millimetres: float | None = None
    warnings: tuple[str, ...] = ()

    def copy(self) -> Scene:
        """The same scene with arrays of its own, which can give its meshes once more."""
        placements = [
            (replace(surface, vertices=surface.vertices.copy(), faces=surface.faces.copy()), where)
            for surface, where in self.placements
        ]
        return replace(self, placements=placements)

    def flatten(self, assumed_millimetres: float | None) -> Mesh:
        """Every copy of every surface, as one mesh."""
        whole = merge_surfaces([place_copies(*placement) for placement in self.placements])
        unit = self.millimetres or assumed_millimetres
        mesh = validate_in_place(whole.vertices, whole.faces, unit)
        inner = (warning for surface, _ in self.placements for warning in surface.warnings)
        warnings = list(dict.fromkeys([*self.warnings, *inner]))
        if len(warnings) > _MOST_WARNINGS + 1:
            warnings[_MOST_WARNINGS:] = [f"and {len(warnings) - _MOST_WARNINGS:,} more warnings"]
        return replace(mesh, warnings=tuple(warnings))

    def bodies(self, assumed_millimetres: float | None) -> list[Mesh]:
        """Each surface that has an area, once for each scale at which it is placed."""
        meshes = []
        refusal = MeshError("is empty: it holds no faces or triangles")
        unit = self.millimetres or assumed_millimetres
        for surface, transforms in self.placements:
            for transform, quantity in _one_per_scale(transforms):
                body = place_copies(surface, transform)
                try:
                    mesh = validate_in_place(body.vertices, body.faces, unit)
                except MeshError as error:
                    refusal = error
                    continue
                meshes.append(
                    replace(
                        mesh, warnings=surface.warnings, name=_tidy(surface.name), quantity=quantity
                    )
                )
        if not meshes:
            raise refusal
        return meshes


def single(vertices: NDArray[np.float64], faces: NDArray[np.int32]) -> Scene:
    """The scene of a format that holds one surface."""
    return Scene([(Surface(vertices, faces), IDENTITY)])


def surface_of(vertices: NDArray, faces: NDArray, name: str = "") -> Surface:
    """A surface from arrays of any numeric type, holding only the vertices that it uses.

    Unused vertices would otherwise be copied for each instance, unbounded by any limit.
    """
    if faces.size % 3:
        raise MeshError("is damaged: a list of triangles ends in the middle of one")
    indices = checked_indices(faces, len(vertices)).reshape(-1, 3)
    if indices.size == 0:
        vertices = vertices[:1]  # enough to tell a point cloud from an empty file
    elif indices.size < len(vertices):
        used, inverse = np.unique(indices, return_inverse=True)
        vertices, indices = vertices[used], inverse.astype(np.int32).reshape(-1, 3)
    points = np.require(vertices, np.float64, ["C", "A", "W"])
    return Surface(points, np.require(indices, requirements=["C", "A", "W"]), name)


def merge_surfaces(surfaces: Sequence[Surface]) -> Surface:
    """Several surfaces as one."""
    if len(surfaces) == 1:
        return surfaces[0]
    # Bare points are kept only to explain a refusal.
    surfaces = [surface for surface in surfaces if len(surface.faces)] or surfaces[:1]
    vertices = np.concatenate([np.empty((0, 3)), *(surface.vertices for surface in surfaces)])
    faces = np.empty((sum(len(surface.faces) for surface in surfaces), 3), np.int32)
    first_face = first_vertex = 0
    for surface in surfaces:
        np.add(surface.faces, first_vertex, out=faces[first_face:][: len(surface.faces)])
        first_face += len(surface.faces)
        first_vertex += len(surface.vertices)
    return Surface(vertices, faces)


def from_graph[Key: Hashable](
    root: Key, describe: Callable[[Key], Node[Key]], millimetres: float | None = None
) -> Scene:
    """The scene below `root`. Each node is described once, however often it is used.

    Copies are counted before any is made, since a few lines can ask for billions.
    """
    nodes = _parents_first(root, describe)
    _check_copies(root, nodes)
    arriving = {root: [IDENTITY[None]]}
    offered: dict[Key, str] = {}
    placements = []
    for key, node in nodes.items():
        transforms = np.concatenate(arriving.pop(key))
        name = node.name or offered.get(key, "")
        if (surface := node.surface) is not None:
            # Copies are called "bolt-1" and "bolt-2", and a lone part's mesh "Cylinder.003".
            if name and (len(transforms) == 1 or not surface.name):
                surface = replace(surface, name=name)
            placements.append((surface, transforms))
        for child, local in node.children:
            if name and (len(node.children) == 1 or nodes[child].surface):
                offered.setdefault(child, name)
            product = transforms[:, None] @ local.reshape(-1, 4, 4)
            arriving.setdefault(child, []).append(product.reshape(-1, 4, 4))
    return Scene(placements, millimetres)


def _size(node: Node) -> int:
    return 0 if node.surface is None else len(node.surface.faces)


def _parents_first[Key: Hashable](
    root: Key, describe: Callable[[Key], Node[Key]]
) -> dict[Key, Node[Key]]:
    finished: dict[Key, Node[Key]] = {}
    ancestors: set[Key] = set()
    triangles = uses = 0

    def visit(key: Key) -> None:
        nonlocal triangles, uses
        if key in ancestors:
            raise MeshError("is damaged: its scene has a cycle (a part contains itself)")
        if key in finished:
            return
        limits.check_count(len(ancestors), limits.MAX_NESTING, "levels of nesting")
        node = describe(key)
        triangles += _size(node)
        limits.check_count(triangles, limits.MAX_TRIANGLES, "triangles")
        uses += len(node.children)
        limits.check_count(uses, limits.MAX_INSTANCES, "instances")
        ancestors.add(key)
        for child, _ in reversed(node.children):  # so that the result is in the file's order
            visit(child)
        ancestors.remove(key)
        finished[key] = node

    visit(root)
    return dict(reversed(finished.items()))


def _check_copies[Key: Hashable](root: Key, nodes: dict[Key, Node[Key]]) -> None:
    copies = dict.fromkeys(nodes, 0) | {root: 1}
    for key, node in nodes.items():
        for child, local in node.children:
            copies[child] += copies[key] * (local.size // 16)
        limits.check_count(copies[key], limits.MAX_INSTANCES, "instances")
    limits.check_count(sum(copies.values()), limits.MAX_INSTANCES, "instances")
    triangles = sum(copies[key] * _size(node) for key, node in nodes.items())
    limits.check_count(triangles, limits.MAX_TRIANGLES, "triangles, counting instances")


def place_copies(surface: Surface, transforms: Transforms) -> Surface:
    """One surface with a copy for each of (k, 4, 4) transforms, or with IDENTITY the same one."""
    if transforms is IDENTITY:
        return surface
    linear = transforms[:, :3, :3]
    vertices = surface.vertices @ linear.transpose(0, 2, 1)
    vertices += transforms[:, None, :3, 3]
    mirrored = np.linalg.det(linear) < 0
    offsets = np.arange(len(transforms), dtype=np.int32) * len(surface.vertices)
    faces = surface.faces + offsets[:, None, None]
    faces[mirrored] = faces[mirrored, :, ::-1]  # keeps the outside outside
    return Surface(vertices.reshape(-1, 3), faces.reshape(-1, 3))


def _one_per_scale(transforms: Transforms) -> list[tuple[Transforms, int]]:
    """The first transform at each scale, and how many have that scale."""
    if len(transforms) == 1 or transforms is IDENTITY:
        return [(transforms, 1)]
    linear = transforms[:, :3, :3]
    metrics = (linear.transpose(0, 2, 1) @ linear).reshape(-1, 9)  # blind to turns and mirrors
    size = metrics.max(axis=1, keepdims=True)
    rounded = np.hstack([metrics / size, np.log(size)]).round(3) + 0.0
    _, firsts, counts = np.unique(rounded, axis=0, return_index=True, return_counts=True)
    return [(transforms[firsts[each]][None], int(counts[each])) for each in np.argsort(firsts)]


def _tidy(name: str) -> str:
    """A name from a file, on one line and fit to be stored and shown."""
    printable = "".join(each if each.isprintable() else " " for each in name[:_LONGEST_NAME])
    return " ".join(printable.split())
