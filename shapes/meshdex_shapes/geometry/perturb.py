"""Altered copies of a mesh, for measuring how well search and comparison withstand them."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from meshdex_shapes.geometry.decimation import simplify
from meshdex_shapes.geometry.topology import compact, edges, face_areas, weld
from meshdex_shapes.mesh import Mesh


def random_motion(mesh: Mesh, rng: Generator) -> Mesh:
    """Turned by a uniformly random rotation, and shifted by about its own size."""
    rotation, triangle = np.linalg.qr(rng.normal(size=(3, 3)))
    rotation = rotation * np.sign(np.diag(triangle))
    rotation = rotation * np.sign(np.linalg.det(rotation))
    shift = rng.normal(size=3) * diagonal_of(mesh.vertices)
    return Mesh(mesh.vertices @ rotation + shift, mesh.faces, mesh.units)


def random_rescale(mesh: Mesh, rng: Generator) -> Mesh:
    """Enlarged or shrunk by a factor between 1.25 and 4."""
    factor = rng.uniform(1.25, 4) ** rng.choice([-1, 1])
    return Mesh(mesh.vertices * factor, mesh.faces, mesh.units)


def mirror(mesh: Mesh) -> Mesh:
    """Reflected in the plane x = 0, with its outside still facing out."""
    return Mesh(mesh.vertices * (-1, 1, 1), np.ascontiguousarray(mesh.faces[:, ::-1]), mesh.units)


def add_noise(mesh: Mesh, rng: Generator, level: float = 0.002) -> Mesh:
    """Each vertex moved by Gaussian noise, with σ = `level` × the bounding box's diagonal."""
    mesh = weld(mesh)
    noise = rng.normal(scale=level * diagonal_of(mesh.vertices), size=mesh.vertices.shape)
    return Mesh(mesh.vertices + noise, mesh.faces, mesh.units)


def subdivide(mesh: Mesh) -> Mesh:
    """The same surface, with each triangle cut into four."""
    ends, edge_of_corner = edges(mesh.faces)
    vertices = np.vstack([mesh.vertices, mesh.vertices[ends].mean(axis=1)])
    nodes = np.hstack([mesh.faces, edge_of_corner + np.int32(len(mesh.vertices))])
    faces = nodes[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, 3)
    return Mesh(vertices, np.ascontiguousarray(faces), mesh.units)


def decimate(mesh: Mesh, keep: float = 0.5, max_error: float = 0.02) -> Mesh:
    """`keep` of the triangles, or more where fewer would err by `max_error` of the size."""
    return simplify(mesh, max(1, round(len(mesh.faces) * keep)), max_error)


def cut_off(mesh: Mesh, rng: Generator, keep: float = 0.8) -> Mesh:
    """About `keep` of the surface: what lies behind a random plane. The cut is left open."""
    heights = mesh.vertices @ rng.normal(size=3)
    corner_heights = np.sort(heights[mesh.faces], axis=1)
    level = _level_with_area_below(corner_heights, face_areas(mesh), keep)
    above = heights[mesh.faces] > level
    cut = above.any(axis=1) & ~above.all(axis=1)
    # Turn each cut triangle so that the corner alone on its side of the plane comes first.
    tip_above = above[cut].sum(axis=1) == 1
    start = (above[cut] == tip_above[:, None]).argmax(axis=1)
    corners = np.take_along_axis(mesh.faces[cut], (start[:, None] + np.arange(3)) % 3, axis=1)
    ends = np.sort(corners[:, [0, 1, 0, 2]].reshape(-1, 2), axis=1)
    share = ((level - heights[ends[:, 0]]) / (heights[ends[:, 1]] - heights[ends[:, 0]]))[:, None]
    crossings = mesh.vertices[ends[:, 0]] * (1 - share) + mesh.vertices[ends[:, 1]] * share
    nodes = np.hstack([corners, len(mesh.vertices) + np.arange(len(ends)).reshape(-1, 2)])
    faces = [
        mesh.faces[~above.any(axis=1)],
        nodes[tip_above][:, [3, 1, 2, 3, 2, 4]].reshape(-1, 3),
        nodes[~tip_above][:, [0, 3, 4]],
    ]
    return weld(compact(np.vstack([mesh.vertices, crossings]), np.vstack(faces), mesh.units))


def _level_with_area_below(
    corner_heights: NDArray[np.float64], areas: NDArray[np.float64], share: float
) -> float:
    """Bisect for the height under which `share` of the area lies. Heights: (m, 3), rising."""
    low, middle, high = corner_heights.T
    under, over = float(low.min()), float(high.max())
    for _ in range(12):
        level = (under + over) / 2
        with np.errstate(all="ignore"):
            foot = (level - low) ** 2 / ((middle - low) * (high - low))
            tip = (high - level) ** 2 / ((high - middle) * (high - low))
        below = np.select([level >= high, level <= low, level <= middle], [1, 0, foot], 1 - tip)
        under, over = (level, over) if below @ areas < share * areas.sum() else (under, level)
    return over


def diagonal_of(points: NDArray[np.float64]) -> float:
    """The length across the bounding box of (n, 3) points."""
    return float(np.linalg.norm(np.ptp(points, axis=0)))


PERTURBATIONS: dict[str, Callable[[Mesh, Generator], Mesh]] = {
    "rotated": random_motion,
    "rescaled": random_rescale,
    "noisy": add_noise,
    "decimated": lambda mesh, _rng: decimate(mesh),
    "partial": cut_off,
}
