"""Stands models up for pictures, which are drawn with z up."""

from dataclasses import replace

import numpy as np

from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers.formats import suffix_of

# glTF fixes y as up. Other formats leave it open, or their exporters do not keep to it.
_Y_UP_SUFFIXES = (".gltf", ".glb")
Y_TO_Z = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def stand_up(mesh: Mesh, file_name: str) -> Mesh:
    """The mesh of a file of this name, turned so that its up is z."""
    if suffix_of(file_name) not in _Y_UP_SUFFIXES:
        return mesh
    return replace(mesh, vertices=mesh.vertices @ Y_TO_Z[:3, :3].T)
