"""From a mesh to its descriptors and measurements."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.descriptors.registry import DESCRIPTORS, descriptors_on
from meshdex_shapes.errors import InputError
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.rendering.renderers import RENDERERS


class Model(Protocol):
    """A file or arrays that have not been parsed yet."""

    def load(self) -> Mesh: ...


@dataclass(frozen=True, eq=False)
class Description:
    """What is stored of a shape. Lengths and areas are in the mesh's units.

    Attributes:
        arrays: each descriptor by name, of its declared dtype and length.
        size: twice the mean distance of the surface from its centroid; a ball's diameter.
        extents: what calipers would give, longest first.
        volume: None unless the surface is closed.
    """

    arrays: dict[str, np.ndarray]
    size: float
    area: float
    extents: tuple[float, float, float]
    triangles: int
    volume: float | None


def describe(
    mesh: Mesh, names: Iterable[str] | None = None, renderer: str = "builtin"
) -> Description:
    """Compute the named descriptors, or all that need no network."""
    chosen = descriptors_on("ingest") if names is None else [DESCRIPTORS[name] for name in names]
    return describe_with(mesh, chosen, renderer, "")


def describe_model(
    model: Model, descriptors: Iterable[Descriptor], renderer: str, network: str
) -> Description:
    return describe_with(model.load(), descriptors, renderer, network)


def describe_with(
    mesh: Mesh, descriptors: Iterable[Descriptor], renderer: str, network: str
) -> Description:
    """Compute descriptors over one pose, sampling and rendering."""
    if renderer not in RENDERERS:
        raise InputError(f"unknown renderer {renderer!r}: choose from {', '.join(RENDERERS)}")
    posed = PosedMesh(mesh, RENDERERS[renderer], network)
    arrays = {each.name: np.asarray(posed.shared(each.compute), each.dtype) for each in descriptors}
    pose, surface = posed.pose, posed.surface
    measured = 2 * pose.scale, pose.area, surface.extents, len(mesh.faces), surface.volume
    return Description(arrays, *measured)
