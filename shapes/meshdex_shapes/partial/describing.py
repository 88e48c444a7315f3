"""From a user's model or cloud to the surfels that a search starts from."""

from typing import NamedTuple, Protocol

import numpy as np

from meshdex_shapes.geometry.bases import without_base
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
from meshdex_shapes.partial.surfels import Surfels, mesh_surfels
from meshdex_shapes.partial.tuning import TUNING
from meshdex_shapes.posed_mesh import SAMPLE_COUNT, PosedMesh
from meshdex_shapes.readers import refusals_naming
from meshdex_shapes.readers.clouds import Cloud

_MOST_GROUPED = 1000  # shells, as each is checked against every other


class Scannable(Protocol):
    """A file or arrays that have not been parsed yet, and that may hold bare points."""

    @property
    def name(self) -> str: ...
    def load(self) -> Mesh: ...
    def load_surface(self) -> Mesh | Cloud: ...


class Reading(NamedTuple):
    """Some of an upload, and the smaller things to look for if that is not found as it is."""

    surfels: Surfels
    parts: list[Reading]


def surfels_of(surface: Mesh | Surface | Cloud, is_outer: bool) -> Surfels:
    """A query's surfels. A mesh gets many, so that they show its holes and its narrow faces."""
    if isinstance(surface, Cloud):
        return cloud_surfels(surface.points, is_outer)
    return mesh_surfels(PosedMesh(surface), SAMPLE_COUNT)


def describe_query(model: Scannable, is_outer: bool) -> list[Surfels]:
    surface = model.load_surface()
    with refusals_naming(model.name):
        return describe_surface(surface, is_outer)


def describe_surface(surface: Mesh | Cloud, is_outer: bool) -> list[Surfels]:
    """The surfels of the whole query, and after them those of an outer mesh's largest bodies.

    On a build plate each body is a shape, and it is easier to find on its own.
    """
    bodies = _large_bodies(surface) if is_outer and isinstance(surface, Mesh) else []
    return [surfels_of(surface, is_outer), *(surfels_of(body, False) for body in bodies)]


def read_upload(model: Scannable) -> Reading:
    mesh = model.load()
    with refusals_naming(model.name):
        return _read(mesh, may_split=True, may_have_base=True)


def _read(mesh: Mesh, may_split: bool, may_have_base: bool) -> Reading:
    """The parts of a mesh are its bodies, and the part of one body is what stands on its base."""
    surface = Surface(mesh)
    bodies = _large_bodies(surface.mesh) if may_split else []
    parts = [_read(body, False, may_have_base) for body in bodies]
    if may_have_base and not bodies and (model := without_base(surface)):
        parts = [_read(model, True, False)]
    return Reading(surfels_of(surface, is_outer=False), parts)


def _large_bodies(mesh: Mesh) -> list[Mesh]:
    """The largest shells, and groups of shells that touch: a model is often several of them."""
    mesh = weld(mesh)
    of_vertex = vertex_components(mesh)
    shells, areas = of_vertex[mesh.faces[:, 0]], face_areas(mesh)
    groups = _touching(mesh.vertices, of_vertex, np.bincount(shells, areas))[shells]
    found = {}
    for labels in (groups, shells):
        shares = np.bincount(labels, areas) / areas.sum()
        for label in np.flatnonzero(np.minimum(shares, 1 - shares) > TUNING.least_body):
            members = np.flatnonzero(labels == label)
            found[members[0], len(members)] = shares[label], members  # a lone shell comes twice
    # Bodies of one area are copies, but for a mirrored pair: so those that repeat one come last.
    bodies = sorted(found.values(), key=lambda body: -body[0])
    is_repeat = np.diff(np.log([share for share, _ in bodies]), prepend=1.0) > -1e-4
    chosen = np.argsort(is_repeat, kind="stable")[: TUNING.most_bodies]
    return [compact(mesh.vertices, mesh.faces[bodies[place][1]], mesh.units) for place in chosen]


def _touching(vertices: Floats, labels: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """A group's number for each shell. The largest shells join where their bounding boxes meet."""
    count = labels.max() + 1
    low, high = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    np.minimum.at(low, labels, vertices)
    np.maximum.at(high, labels, vertices)
    largest = np.argsort(-areas, kind="stable")[:_MOST_GROUPED]
    reaches = (low[largest, None] <= high[largest]).all(axis=2)
    return components(count, largest[np.argwhere(reaches & reaches.T)])
