"""The geometry nodes of VRML 1, VRML 2 and X3D as surfaces."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.polygons import from_fans, from_strips, split_at_negatives, triangulate
from meshdex_shapes.readers.primitives import box, capsule, lathe, sheet
from meshdex_shapes.readers.scene import Surface, merge_surfaces, surface_of
from meshdex_shapes.readers.vrml_syntax import VrmlNode

SOLIDS = ("Box", "Cube", "Sphere", "Cylinder", "Cone", "ElevationGrid")
# X3D's other meshes: how their corners make triangles, and how many a face or a run takes.
_X3D_SETS: dict[str, tuple[Callable[[NDArray, NDArray], NDArray], int | str]] = {
    "TriangleSet": (from_fans, 3),
    "QuadSet": (from_fans, 4),
    "TriangleFanSet": (from_fans, "fanCount"),
    "TriangleStripSet": (from_strips, "stripCount"),
}
MESHES = ("IndexedFaceSet", *_X3D_SETS, *(f"Indexed{kind}" for kind in _X3D_SETS))


def face_set(node: VrmlNode, points: NDArray[np.float64]) -> Surface:
    """One of MESHES, over (n, 3) points."""
    if node.kind == "IndexedFaceSet":
        faces = triangulate(points, *split_at_negatives(node.numbers("coordIndex")))
    else:
        is_indexed = node.kind.startswith("Indexed")
        triangles_of, size = _X3D_SETS[node.kind.removeprefix("Indexed")]
        corners = node.numbers("index") if is_indexed else np.arange(len(points))
        if isinstance(size, int):
            sizes = np.full(len(corners) // size, size)
        elif is_indexed:
            corners, sizes = split_at_negatives(corners)
        else:
            sizes = node.numbers(size)
        faces = triangles_of(corners[: int(sizes.sum())], sizes)
    return surface_of(points, faces if node.flag("ccw") else faces[:, ::-1])


def solid(node: VrmlNode) -> Surface:
    """One of SOLIDS."""
    if node.kind == "ElevationGrid":
        return _terrain(node)
    if node.kind in ("Box", "Cube"):
        sides = [node.numbers(side, 2)[0] for side in ("width", "height", "depth")]
        return box(node.numbers("size", *sides))
    radius = node.numbers("bottomRadius" if node.kind == "Cone" else "radius", 1)[0]
    if node.kind == "Sphere":
        return capsule(radius)
    top = node.numbers("height", 2)[0] / 2
    top_radius = radius if node.kind == "Cylinder" else 0
    profiles = {
        "bottom": ([0, radius], [-top, -top]),
        "side": ([radius, top_radius], [-top, top]),
        "top": ([top_radius, 0], [top, top]),
    }
    parts = node.text("parts").lower().decode(errors="replace") or "all"
    return merge_surfaces(
        [
            lathe(radii, heights)
            for name, (radii, heights) in profiles.items()
            if node.flag(name) and (name in parts or "all" in parts)
        ]
    )


def _terrain(node: VrmlNode) -> Surface:
    shape = int(node.numbers("zDimension", 0)[0]), int(node.numbers("xDimension", 0)[0])
    heights = node.numbers("height")
    if min(shape) < 0 or len(heights) != shape[0] * shape[1]:
        raise MeshError("is damaged: an ElevationGrid's heights do not fill its dimensions")
    if len(heights) == 0:
        return merge_surfaces([])
    rows, columns = np.indices(shape)
    x, z = columns * node.numbers("xSpacing", 1)[0], rows * node.numbers("zSpacing", 1)[0]
    return sheet(np.stack([x, heights.reshape(shape), z], axis=-1).transpose(1, 0, 2))
