"""Signatures of generated shapes, and parts whose axes are ambiguous."""

from functools import cache

import numpy as np
import trimesh

from meshdex_shapes.descriptors.describe import describe
from meshdex_shapes.generate import generate_shapes
from meshdex_shapes.generate.solids import box, circle, extrude, lathe, rotate
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.signature import layout
from tests.shapes.known_solids import mesh_of, moved, shuffled


def signed(mesh):
    return describe(mesh, ["signature"]).arrays["signature"]


@cache
def collection():
    """320 shapes that the fit never saw: their families, signatures and shortlist vectors."""
    shapes = list(generate_shapes(320, seed=77))
    arrays = [describe(shape.mesh, ["signature", "shortlist"]).arrays for shape in shapes]
    stacks = (np.array([each[name] for each in arrays]) for name in ("signature", "shortlist"))
    return np.array([shape.family for shape in shapes]), *stacks


def random_signatures(seed, count):
    signatures = np.random.default_rng(seed).integers(-127, 128, (count, layout.LENGTH), np.int8)
    signatures[:, layout.OCTREE_START :] &= 127
    return signatures


def realigned(signature, alignment):
    signs = np.repeat(layout.KIND_SIGNS[alignment], layout.KIND_WIDTHS, axis=1)
    posed = layout.posed_part(signature[None])[0][:, layout.ORDERS[alignment]] * signs
    trees = signature[layout.OCTREE_START :].reshape(2, -1)[:, layout.OCTREE_SOURCES[alignment]]
    return np.concatenate([posed, layout.free_part(signature[None]), trees], None).astype(np.int8)


def remeshed(mesh, seed):
    finer = perturb.subdivide(mesh)
    return moved(shuffled(perturb.decimate(finer, 0.4, 0.002), seed), seed, scale=3.7, shift=50)


def gear(teeth, holes):
    bores = [circle(0.15, 16, centre) for centre in [(0, 0), *circle(0.52, holes)]]
    return extrude(circle(np.tile([1, 1, 0.85, 0.85], teeth), 4 * teeth), 0.4, bores)


_DIE = trimesh.creation.icosahedron()
SYMMETRIC = {
    "cube with a pip": merge_meshes([box(1), box(0.1, (0.5, 0.2, 0))]),
    "squat cylinder": lathe([(1, 0), (1, 1.75)], 48),
    "cylinder with a pin": merge_meshes([lathe([(1, 0), (1, 1.7)], 48), box(0.2, (1, 0, 1.2))]),
    "thin nut": extrude(circle(1, 6), 0.5, [circle(0.5)]),
    "tall nut": extrude(circle(1, 6), 1.5, [circle(0.3)]),
    "square nut": extrude(circle(1, 4), 0.5, [circle(0.3)]),
    "gear with four holes": gear(20, 4),
    "gear with three holes": gear(23, 3),
    "die": mesh_of(_DIE.vertices, _DIE.faces),
    "vee": merge_meshes([rotate(box((2, 0.1, 1), (1, 0, 0)), "z", angle) for angle in (0, 115)]),
}
_BLADES = [rotate(box((1, 0.15, 0.3), (0.5, 0.25, 0)), "z", 72 * turn) for turn in range(5)]
_PIPS = [box(0.15, centre) for centre in ((0.5, 0.3, 0), (0, 0.5, -0.3), (0.3, 0.1, 0.5))]
HANDED = {
    "pinwheel": merge_meshes([*_BLADES, box((0.1, 0.1, 1), (0, 0, 0.5))]),
    "cube with three pips": merge_meshes([box(1), *_PIPS]),
}
