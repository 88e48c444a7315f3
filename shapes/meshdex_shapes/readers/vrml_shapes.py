"""The geometry nodes of VRML 1 and 2 as surfaces."""

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.polygons import split_at_negatives, triangulate
from meshdex_shapes.readers.scene import Surface, merge_surfaces, surface_of
from meshdex_shapes.readers.vrml_syntax import VrmlNode

SOLIDS = ("Box", "Cube", "Sphere", "Cylinder", "Cone", "ElevationGrid")
_SEGMENTS = 48  # around a round solid: its area is then within 0.4%


def face_set(node: VrmlNode, points: NDArray[np.float64]) -> Surface:
    """An IndexedFaceSet over (n, 3) points."""
    faces = triangulate(points, *split_at_negatives(node.numbers("coordIndex")))
    return surface_of(points, faces if node.flag("ccw") else faces[:, ::-1])


def solid(node: VrmlNode) -> Surface:
    """One of SOLIDS."""
    if node.kind == "ElevationGrid":
        return _terrain(node)
    if node.kind in ("Box", "Cube"):
        sides = [node.numbers(side, 2)[0] for side in ("width", "height", "depth")]
        corners = np.indices((2, 2, 2)).reshape(3, 8).T - 0.5
        quads = np.array([0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3])
        vertices = corners * node.numbers("size", *sides)
        return surface_of(vertices, triangulate(vertices, quads, np.full(6, 4)))
    radius = node.numbers("bottomRadius" if node.kind == "Cone" else "radius", 1)[0]
    if node.kind == "Sphere":
        latitudes = np.linspace(0, np.pi, _SEGMENTS // 2 + 1)
        return _lathe(radius * np.sin(latitudes), -radius * np.cos(latitudes))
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
            _lathe(np.array(radii), np.array(heights))
            for name, (radii, heights) in profiles.items()
            if node.flag(name) and (name in parts or "all" in parts)
        ]
    )


def _lathe(radii: NDArray, heights: NDArray) -> Surface:
    """A profile turned about the y axis."""
    angles = np.arange(_SEGMENTS + 1) % _SEGMENTS * (2 * np.pi / _SEGMENTS)
    x, z = np.outer(radii, np.sin(angles)), np.outer(radii, np.cos(angles))
    return _sheet(np.stack([x, np.broadcast_to(heights[:, None], x.shape), z], axis=-1))


def _terrain(node: VrmlNode) -> Surface:
    shape = int(node.numbers("zDimension", 0)[0]), int(node.numbers("xDimension", 0)[0])
    heights = node.numbers("height")
    if min(shape) < 0 or len(heights) != shape[0] * shape[1]:
        raise MeshError("is damaged: an ElevationGrid's heights do not fill its dimensions")
    if len(heights) == 0:
        return merge_surfaces([])
    rows, columns = np.indices(shape)
    x, z = columns * node.numbers("xSpacing", 1)[0], rows * node.numbers("zSpacing", 1)[0]
    return _sheet(np.stack([x, heights.reshape(shape), z], axis=-1).transpose(1, 0, 2))


def _sheet(grid: NDArray) -> Surface:
    """Two triangles for each cell of (rows, columns, 3) points."""
    index = np.arange(grid.size // 3).reshape(grid.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return surface_of(grid.reshape(-1, 3), np.stack([a, b, c, a, c, d], axis=-1))
