"""Small model files for tests."""

import functools
import os

import numpy as np

from meshdex_shapes.generate import generate_shapes
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh


@functools.cache
def generated(count, seed=0):
    return list(generate_shapes(count, seed))


def write_model(path, mesh):
    """Dated in the past, as a file is that has been lying in a library."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(stl_bytes(mesh))
    os.utime(path, (1.6e9, 1.6e9))
    return path


def write_library(folder, count, seed=0):
    """`folder/FAMILY/NAME.stl` for each of `count` generated shapes."""
    for shape in generated(count, seed):
        write_model(folder / shape.family / f"{shape.name}.stl", shape.mesh)
    return folder


def scaled(mesh, factors):
    return Mesh(np.ascontiguousarray(mesh.vertices * factors), mesh.faces)


def ranked(hits):
    return [(hit.id, hit.score, hit.similarity) for hit in hits]
