"""Random assemblies of solids, which give the fit more variety than the named families have."""

import numpy as np
from numpy.random import Generator

from meshdex_shapes.generate import solids
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.mesh import Mesh


def assembly(rng: Generator) -> Mesh:
    """A body with parts that grow from it and from each other, often mirrored or in a ring."""
    parts = [_solid(rng, 1.0)]
    kinds = rng.dirichlet(np.full(4, 0.6))
    slant = rng.choice([0, 0, 15, 60])
    for _ in range(rng.integers(0, 10)):
        host = parts[0 if rng.random() < 0.5 else rng.integers(len(parts))]
        root = host.vertices[rng.choice(host.faces.ravel(), 2)].mean(axis=0)
        part = _solid(rng, rng.uniform(0.25, 1.1), kinds)
        part = solids.translate(
            part, -part.vertices[rng.integers(len(part.vertices))] * rng.random()
        )
        for axis in "xyz":
            part = solids.rotate(part, axis, 90 * rng.integers(4) + slant * rng.normal())
        parts.append(solids.translate(part, root))
    body, limbs = parts[0], parts[1:]
    symmetry = rng.choice(["none", "mirror", "two mirrors", "ring"], p=[0.2, 0.5, 0.15, 0.15])
    if symmetry == "ring":
        turns = np.linspace(0, 360, rng.integers(3, 9), endpoint=False)
        limbs = [solids.rotate(limb, "z", turn) for limb in limbs[:3] for turn in turns]
    if "mirror" in symmetry:
        limbs = [half for limb in limbs for half in solids.pair(limb)]
    if symmetry == "two mirrors":
        limbs += [solids.rotate(limb, "z", 180) for limb in limbs]
    return stretched(merge_meshes([body, *limbs]), rng)


def stretched(mesh: Mesh, rng: Generator) -> Mesh:
    """The mesh with each axis scaled by its own random factor."""
    return Mesh(mesh.vertices * np.exp(rng.normal(0, 0.25, 3)), mesh.faces)


def _solid(rng: Generator, size: float, kinds: np.ndarray | None = None) -> Mesh:
    sides = size * np.exp(-rng.exponential(0.8, 3).clip(max=3.5))
    kind = rng.choice(4, p=kinds)
    if kind == 0:
        return solids.box(2 * sides)
    if kind == 1:
        return solids.ellipsoid(sides)
    if kind == 2:
        count = rng.integers(2, 7)
        heights = np.sort(rng.uniform(-1, 1, count)) * sides[1] * 2
        return solids.lathe(np.column_stack([rng.uniform(0.1, 1, count) * sides[0], heights]), 16)
    bends = np.cumsum(rng.normal(0, rng.choice([0.01, 0.3, 0.7]), 6))
    path = np.cumsum(np.column_stack([np.cos(bends), 0 * bends, np.sin(bends)]), axis=0) * size / 2
    radii = size * rng.uniform(0.02, 0.2) * np.linspace(1, rng.uniform(0.2, 1), 6)
    return solids.tube(path - path.mean(axis=0), radii, 8)
