"""Meshes whose descriptors can be worked out on paper, and changes that must not matter."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from meshdex_shapes.mesh import Mesh


def mesh_of(vertices, faces):
    return Mesh(np.array(vertices, np.float64, order="C"), np.array(faces, np.int32, order="C"))


def box(*sides, centre=(0, 0, 0)):
    solid = trimesh.creation.box(sides)
    return mesh_of(solid.vertices + centre, solid.faces)


def ball(*radii, subdivisions=4):
    solid = trimesh.creation.icosphere(subdivisions)
    return mesh_of(solid.vertices * (radii or 1), solid.faces)


def rectangle(length, width):
    corners = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]) * (length, width, 0)
    return mesh_of(corners, [(0, 1, 2), (0, 2, 3)])


def revolved(profile):
    """The surface that (radius, height) points sweep about z."""
    solid = trimesh.creation.revolve(profile, sections=96)
    return mesh_of(solid.vertices, solid.faces)


def joined(*meshes):
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    return mesh_of(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


def lopsided():
    """Overlapping parts with no symmetry, of both long and small triangles."""
    head = ball(0.9, 0.7, 0.6, subdivisions=3)
    return joined(
        box(5, 1.2, 0.8),
        box(0.7, 2.6, 0.5, centre=(-1.8, 1.2, 0.1)),
        box(0.6, 0.5, 1.4, centre=(0.4, -0.3, 0.9)),
        mesh_of(head.vertices + np.array([2.2, 0.3, 0.2]), head.faces),
    )


def triangle_soup(seed, count):
    """Loose triangles at random, in a cloud of three different widths."""
    random = np.random.default_rng(seed)
    corners = random.normal(size=(count, 1, 3)) * (3, 2, 1) + random.normal(size=(count, 3, 3))
    return mesh_of(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))


def stretched(mesh, factors):
    return mesh_of(mesh.vertices * factors, mesh.faces)


def moved(mesh, seed, scale=1.0, shift=0.0):
    turned = Rotation.random(random_state=seed).apply(mesh.vertices)
    return mesh_of(turned * scale + shift, mesh.faces)


def shuffled(mesh, seed):
    """The faces in another order, each with its corners in any order: so badly wound too."""
    random = np.random.default_rng(seed)
    return mesh_of(mesh.vertices, random.permuted(random.permutation(mesh.faces), axis=1))


def subdivided(mesh, times=1):
    for _ in range(times):
        mesh = mesh_of(*trimesh.remesh.subdivide(mesh.vertices, mesh.faces))
    return mesh


def unwelded(mesh):
    return mesh_of(mesh.vertices[mesh.faces.ravel()], np.arange(mesh.faces.size).reshape(-1, 3))
