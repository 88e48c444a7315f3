"""From a model to its descriptors. These functions run inside the sandbox."""

from collections.abc import Sequence

import numpy as np

from meshdex_index.catalog.geometry import Geometry
from meshdex_shapes.descriptors import DESCRIPTORS
from meshdex_shapes.descriptors.describe import Description, describe
from meshdex_shapes.geometry.validation import validate_mesh
from meshdex_shapes.mesh import Mesh
from meshdex_workers.sandbox.model_inputs import Model, StoredModel


def check_renderer(renderer: str, names: Sequence[str] | None) -> None:
    """Describe a tiny mesh, to fail once and early rather than for each file."""
    tetrahedron = validate_mesh(np.eye(4, 3), [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]])
    describe(tetrahedron, names, renderer)


def describe_query(model: Model, names: Sequence[str], renderer: str, network: str) -> Description:
    return describe_mesh(model.load(), names, renderer, network)


def describe_mesh(mesh: Mesh, names: Sequence[str], renderer: str, network: str) -> Description:
    """Geometric and learned descriptors alike."""
    geometric = [name for name in names if name in DESCRIPTORS]
    found = describe(mesh, geometric, renderer)
    if len(geometric) < len(names):
        from meshdex_shapes.deep.describe import describe_deep

        found.arrays.update(describe_deep([mesh], network)[0])
    return found


def describe_learned(model: StoredModel, network: str) -> dict[str, np.ndarray]:
    from meshdex_shapes.deep.describe import describe_deep

    return describe_deep([model.load()], network)[0]


def pin_network(name_or_folder: str) -> str:
    from meshdex_shapes.deep.model import pin_model

    return pin_model(name_or_folder)


def describe_file(model: StoredModel, parts: bool, renderer: str) -> list[Geometry]:
    """The whole file, followed with `parts` by each of its distinct bodies."""
    file = model.file()
    whole, bodies = file.load(), file.load_bodies() if parts else []
    del file  # a large scan's bytes are as big as its arrays
    return [geometry_of(mesh, renderer) for mesh in (whole, *bodies)]


def geometry_of(mesh: Mesh, renderer: str) -> Geometry:
    found = describe(mesh, None, renderer)
    stored = {
        name: (DESCRIPTORS[name].version, array.tobytes()) for name, array in found.arrays.items()
    }
    return Geometry(mesh.units, found.size, found.area, found.extents, found.triangles, stored)
