"""From a user's model or cloud to the surfels that a search starts from."""

from typing import Protocol

import numpy as np

from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.geometry.topology import (
    compact,
    components,
    face_areas,
    vertex_components,
    weld,
)
from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.clouds import cloud_surfels
from meshdex_shapes.partial.surfels import STORED_COUNT, Surfels, mesh_surfels
from meshdex_shapes.posed_mesh import SAMPLE_COUNT, PosedMesh
from meshdex_shapes.readers import refusals_naming
from meshdex_shapes.readers.clouds import Cloud

MOST_BODIES = 32
_MOST_GROUPED = 1000
_LEAST_BODY = 0.005  # of the area


class Scannable(Protocol):
    """A file or arrays that have not been parsed yet, and that may hold bare points."""

    @property
    def name(self) -> str: ...
    def load_surface(self) -> Mesh | Cloud: ...


def surfels_of(surface: Mesh | Surface | Cloud, is_outer: bool) -> Surfels:
    """An outer surface gets more of them, since the inner one may lie on little of it."""
    if isinstance(surface, Cloud):
        return cloud_surfels(surface.points, is_outer)
    return mesh_surfels(PosedMesh(surface), SAMPLE_COUNT if is_outer else STORED_COUNT)


def describe_query(model: Scannable, is_outer: bool) -> list[Surfels]:
    surface = model.load_surface()
    with refusals_naming(model.name):
        return describe_surface(surface, is_outer)


def describe_surface(surface: Mesh | Cloud, is_outer: bool) -> list[Surfels]:
    """The whole query. An outer mesh's largest bodies follow, as on a plate each is a shape."""
    bodies = _large_bodies(surface) if is_outer and isinstance(surface, Mesh) else []
    return [surfels_of(surface, is_outer), *(surfels_of(body, False) for body in bodies)]


def _large_bodies(mesh: Mesh) -> list[Mesh]:
    """Connected pieces, and groups of them that touch: a model is often several loose shells."""
    mesh = weld(mesh)
    of_vertex = vertex_components(mesh)
    pieces, areas = of_vertex[mesh.faces[:, 0]], face_areas(mesh)
    groups = _touching(mesh.vertices, of_vertex, np.bincount(pieces, areas))[pieces]
    found = {}
    for labels in (groups, pieces):
        shares = np.bincount(labels, areas) / areas.sum()
        for label in np.flatnonzero((shares > _LEAST_BODY) & (shares < 1 - _LEAST_BODY)):
            members = np.flatnonzero(labels == label)
            found[members[0], len(members)] = shares[label], members  # a lone piece comes twice
    # Bodies of one area are copies, but for a mirrored pair: so those that repeat one come last.
    bodies = sorted(found.values(), key=lambda body: -body[0])
    is_repeat = np.diff(np.log([share for share, _ in bodies]), prepend=1.0) > -1e-4
    chosen = np.argsort(is_repeat, kind="stable")[:MOST_BODIES]
    return [compact(mesh.vertices, mesh.faces[bodies[place][1]], mesh.units) for place in chosen]


def _touching(vertices: Floats, labels: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """A group's number for each piece. The largest pieces join where their bounding boxes meet."""
    count = labels.max() + 1
    low, high = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    np.minimum.at(low, labels, vertices)
    np.maximum.at(high, labels, vertices)
    largest = np.argsort(-areas, kind="stable")[:_MOST_GROUPED]
    reaches = (low[largest, None] <= high[largest]).all(axis=2)
    return components(count, largest[np.argwhere(reaches & reaches.T)])
