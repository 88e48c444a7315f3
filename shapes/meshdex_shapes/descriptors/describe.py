"""From a mesh to its descriptors and measurements."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from meshdex_shapes.descriptors import DESCRIPTORS
from meshdex_shapes.descriptors.posed_mesh import PosedMesh
from meshdex_shapes.errors import InputError
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering.renderers import RENDERERS


@dataclass(frozen=True, eq=False)
class Description:
    """What is stored of a shape. Lengths and areas are in the mesh's units.

    Attributes:
        arrays: each descriptor by name, of its declared dtype and length.
        size: twice the mean distance of the surface from its centroid; a ball's diameter.
        extents: the sides of the bounding box in the principal frame.
    """

    arrays: dict[str, np.ndarray]
    size: float
    area: float
    extents: tuple[float, float, float]
    triangles: int


def describe(
    mesh: Mesh, names: Iterable[str] | None = None, renderer: str = "builtin"
) -> Description:
    """Compute the named descriptors, or all of them, over one pose, sampling and rendering."""
    if renderer not in RENDERERS:
        raise InputError(f"unknown renderer {renderer!r}: choose from {', '.join(RENDERERS)}")
    posed = PosedMesh(mesh, RENDERERS[renderer])
    arrays = {}
    for name in DESCRIPTORS if names is None else names:
        if name not in DESCRIPTORS:
            raise InputError(f"unknown descriptor {name!r}: choose from {', '.join(DESCRIPTORS)}")
        descriptor = DESCRIPTORS[name]
        arrays[name] = np.asarray(descriptor.compute(posed), descriptor.dtype)
    pose = posed.pose
    x, y, z = ((pose.high - pose.low) * pose.scale).tolist()
    return Description(arrays, 2 * pose.scale, pose.area, (x, y, z), len(mesh.faces))
