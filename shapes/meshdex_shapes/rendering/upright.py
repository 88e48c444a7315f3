"""Stands models up for pictures, which are drawn with z up."""

from dataclasses import replace

import numpy as np

from meshdex_shapes.comparison.result import Comparison
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers.formats import suffix_of

# glTF fixes y as up. Other formats leave it open, or their exporters do not keep to it.
_Y_UP_SUFFIXES = (".gltf", ".glb")
_Y_TO_Z = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def stand_up(mesh: Mesh, file_name: str) -> Mesh:
    """The mesh of a file of this name, turned so that its up is z."""
    if suffix_of(file_name) not in _Y_UP_SUFFIXES:
        return mesh
    return replace(mesh, vertices=mesh.vertices @ _Y_TO_Z[:3, :3].T)


def stand_up_first(first: Mesh, file_name: str, comparison: Comparison) -> tuple[Mesh, Comparison]:
    """`stand_up` for a comparison's first mesh, with a transform that still leads onto it."""
    if (upright := stand_up(first, file_name)) is first:
        return first, comparison
    transform = _Y_TO_Z @ np.reshape(comparison.transform, (4, 4))
    return upright, replace(comparison, transform=tuple(transform.ravel().tolist()))
