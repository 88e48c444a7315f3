"""Machined parts with exactly known differences, cut with manifold3d."""

import numpy as np
from manifold3d import Manifold

from meshdex_shapes.geometry import perturb
from tests.shapes.known_solids import mesh_of, shuffled


def mesh(solid):
    result = solid.to_mesh64()
    return mesh_of(result.vert_properties, result.tri_verts)


def rod(height, radius, sides=32, at=(0, 0, 0)):
    return Manifold.cylinder(height, radius, -1, sides, True).translate(at)


def block(*sides, at=(0, 0, 0)):
    return Manifold.cube(sides, True).translate(at)


def bracket(sides=32):
    """Left-handed: its one hole is off to a side."""
    angle = block(60, 35, 4) + block(4, 35, 24, at=(-28, 0, 10))
    return angle - rod(10, 4, sides, at=(15, 8, 0))


def gear(teeth=19):
    """Its keyway is all that tells one tooth from the next."""
    solid = rod(6, 20, 4 * teeth) - rod(10, 4) - block(2, 1.5, 10, at=(4, 0, 0))
    for tooth in range(teeth):
        solid += block(4, 3, 6, at=(21, 0, 0)).rotate((0, 0, 360 * tooth / teeth))
    return solid


def elsewhere(surface, seed=0):
    """Moved, badly wound, and with its faces in another order."""
    return perturb.random_motion(shuffled(surface, seed), np.random.default_rng(seed))


def retriangulated(surface, seed=0):
    """The same surface with no triangle in common: each is cut in three at a random point."""
    corners = surface.vertices[surface.faces]
    weights = np.random.default_rng(seed).dirichlet((4, 4, 4), len(corners))
    inner = len(surface.vertices) + np.arange(len(corners))
    faces = np.column_stack([surface.faces, inner])[:, [0, 1, 3, 1, 2, 3, 2, 0, 3]]
    vertices = np.vstack([surface.vertices, np.einsum("ij,ijk->ik", weights, corners)])
    return mesh_of(vertices, faces.reshape(-1, 3))
