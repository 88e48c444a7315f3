"""From a model to its descriptors. These functions run inside the sandbox."""

import faulthandler
import os
from collections.abc import Sequence

import numpy as np

from meshdex_index.catalog.geometry import Geometry
from meshdex_shapes.descriptors.describe import describe, describe_with
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.geometry.validation import validate_mesh
from meshdex_shapes.mesh import Mesh
from meshdex_workers.sandbox.environment import NUMBER_VARIABLE
from meshdex_workers.sandbox.model_inputs import StoredModel

# Every second child takes the descriptors from the far end. On first use, two then compile
# different kernels, and each finds the other's in the cache.
_DIRECTION = -1 if int(os.environ.get(NUMBER_VARIABLE, 0)) % 2 else 1


def check_renderer(renderer: str, names: Sequence[str] | None) -> None:
    """Describe a tiny mesh, to fail once and early rather than for each file."""
    tetrahedron = validate_mesh(np.eye(4, 3), [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]])
    describe(tetrahedron, names, renderer)


def pin_network(name_or_folder: str) -> str:
    from meshdex_shapes.deep.model import pin_model

    faulthandler.cancel_dump_traceback_later()  # a download may outlast the limit on parsing
    return pin_model(name_or_folder)


def describe_file(
    model: StoredModel, parts: bool, descriptors: Sequence[Descriptor], renderer: str, network: str
) -> list[Geometry]:
    """The whole file, followed with `parts` by each of its distinct bodies."""
    meshes = model.load_with_bodies() if parts else [model.load()]
    return [_geometry_of(mesh, descriptors, renderer, network) for mesh in meshes]


def _geometry_of(
    mesh: Mesh, descriptors: Sequence[Descriptor], renderer: str, network: str
) -> Geometry:
    found = describe_with(mesh, descriptors[::_DIRECTION], renderer, network)
    stored = {each.name: (each.version, found.arrays[each.name].tobytes()) for each in descriptors}
    measured = mesh.units, found.size, found.area, found.extents, found.triangles
    told = mesh.name, mesh.quantity, mesh.warnings
    return Geometry(*measured, stored, *told, found.volume, found.volume is not None)
