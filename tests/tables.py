"""Generated shapes in millimetres, and depth frames of them on a table, in metres."""

from functools import cache

import numpy as np

from benchmarks.depth_camera import table_frame
from meshdex_shapes.geometry.perturb import diagonal_of
from tests.models import generated, scaled


@cache
def things():
    """One of each family by its name, 20 cm across."""
    return {
        each.family: scaled(each.mesh, 200 / diagonal_of(each.mesh.vertices))
        for each in generated(16)
    }


@cache
def frame_of(*families, seed=0):
    meshes = [scaled(things()[family], 1e-3) for family in families]
    return table_frame(meshes, np.random.default_rng(seed))
