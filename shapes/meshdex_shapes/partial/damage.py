"""Pieces, scans and supported prints made from a mesh, for measuring partial matching."""

from copy import deepcopy

import numpy as np
from numpy.random import Generator

from meshdex_shapes.generate.solids import box, tube
from meshdex_shapes.geometry.perturb import cut_off, diagonal_of, random_motion
from meshdex_shapes.geometry.topology import compact, face_areas, merge_meshes
from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.rendering import raster
from meshdex_shapes.rendering.views import Grid

NOISE, STRAYS = 0.002, 0.01
_BREAK_SIDE = 40


def piece(mesh: Mesh, rng: Generator, share: float = 1 / 3) -> Mesh:
    """`share` of the area, cut off by a random plane and moved. No triangle stays as it was."""
    return random_motion(_split_faces(cut_off(mesh, rng, share), rng), rng)


def broken_piece(mesh: Mesh, rng: Generator, share: float = 1 / 3) -> Mesh:
    """A piece that is closed by a rough face, wherever the cut passed through the solid."""
    # `cut_off` cuts across the first direction that it draws. Turning both shapes makes that z.
    axes = np.linalg.qr(np.column_stack([up := deepcopy(rng).normal(size=3), np.eye(3)[:, :2]]))[0]
    turn = axes[:, ::-1] * np.sign(axes[:, 0] @ up)
    turn[:, 0] *= np.sign(np.linalg.det(turn))
    kept = _split_faces(cut_off(mesh, rng, share), rng)
    mesh, kept = (Mesh(each.vertices @ turn, each.faces, each.units) for each in (mesh, kept))
    level, diagonal = kept.vertices[:, 2].max(), diagonal_of(kept.vertices)
    low, high = kept.vertices[:, :2].min(axis=0), kept.vertices[:, :2].max(axis=0)
    nodes = np.stack(np.meshgrid(*np.linspace(low, high, _BREAK_SIDE).T), axis=-1).reshape(-1, 2)
    waves = rng.normal(size=(2, 12)) * np.geomspace(8, 60, 12) / diagonal
    heights = np.sin(nodes @ waves + rng.uniform(0, 7, 12)) @ np.geomspace(0.008, 0.002, 12)
    corner = np.arange(_BREAK_SIDE**2).reshape(_BREAK_SIDE, -1)[:-1, :-1].reshape(-1, 1)
    quads = corner + np.array([0, 1, _BREAK_SIDE + 1, _BREAK_SIDE])
    quads = quads[_inside_section(mesh, level, nodes[quads].mean(axis=1))]
    faces = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.int32)
    face = compact(np.column_stack([nodes, level + heights * diagonal]), faces, mesh.units)
    return random_motion(merge_meshes([kept, face]), rng)


def scan(mesh: Mesh, rng: Generator, side: int = 128, noise: float = NOISE) -> Floats:
    """(n, 3) from one depth image, with noise and with strays throughout the bounding box."""
    vertices = random_motion(mesh, rng).vertices
    vertices = vertices - (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    diagonal = diagonal_of(mesh.vertices)
    # The image spans the diagonal, so that it would hold the shape from any side.
    grid = Grid.cube(0.5, side)
    views = raster.render((vertices / diagonal).astype(np.float32), mesh.faces, grid)
    rows, columns = np.nonzero(views.near[2] <= views.far[2])
    across = (np.column_stack([columns, rows]) + 0.5) / side - 0.5
    points = np.column_stack([across, views.near[2][rows, columns]]) * diagonal
    points += rng.normal(scale=noise * diagonal, size=points.shape)
    strays = rng.uniform(vertices.min(axis=0), vertices.max(axis=0), (int(STRAYS * len(rows)), 3))
    return _move_at_random(np.vstack([points, strays]), rng)


def whole_cloud(mesh: Mesh, rng: Generator, count: int = 2048) -> Floats:
    """(count, 3) noisy points from all over the surface."""
    noise = rng.normal(scale=NOISE * diagonal_of(mesh.vertices), size=(count, 3))
    return _move_at_random(random_points(mesh, rng, count) + noise, rng)


def on_supports(mesh: Mesh, rng: Generator, share: float = 1 / 3, pillars: int = 40) -> Mesh:
    """Tilted, on pillars over a raft, as for resin printing. They are `share` of the area."""
    model = _split_faces(random_motion(mesh, rng), rng)
    wanted = face_areas(model).sum() * share / (1 - share)
    low, high = model.vertices.min(axis=0), model.vertices.max(axis=0)
    floor = low[2] - 0.08 * diagonal_of(model.vertices)
    # Each pillar ends in a vertex of the model, so that the two are one body.
    areas = face_areas(model)
    tips = model.vertices[
        model.faces[rng.choice(len(areas), 3 * pillars, p=areas / areas.sum()), 2]
    ]
    tips = tips[np.argsort(tips[:, 2])[: 2 * pillars : 2]]
    # The raft takes half of the area, or less where that would reach beyond the model.
    sides = (high - low)[:2] * min(1.0, np.sqrt(wanted / 4 / np.prod((high - low)[:2])))
    raft = box((*sides, 0.02 * sides.min()), (*tips[:, :2].mean(axis=0), floor))
    radius = (wanted - face_areas(raft).sum()) / (2 * np.pi * (tips[:, 2] - floor).sum())
    rods = [
        tube([(x, y, floor), (x, y, 0.95 * z + 0.05 * floor), (x, y, z)], [radius, radius, 0], 8)
        for x, y, z in tips
    ]
    return random_motion(merge_meshes([model, raft, *rods]), rng)


def random_points(mesh: Mesh, rng: Generator, count: int) -> Floats:
    """(count, 3), uniform over the surface."""
    areas = face_areas(mesh)
    corners = mesh.vertices[mesh.faces[rng.choice(len(areas), count, p=areas / areas.sum())]]
    return np.einsum("nc,ncx->nx", rng.dirichlet(np.ones(3), count), corners)


def _split_faces(mesh: Mesh, rng: Generator) -> Mesh:
    """The same surface in new triangles and in a new order: each is split at a random point."""
    faces = mesh.faces[rng.permutation(len(mesh.faces))]
    inner = np.einsum("nc,ncx->nx", rng.dirichlet([3, 3, 3], len(faces)), mesh.vertices[faces])
    nodes = np.column_stack([faces, len(mesh.vertices) + np.arange(len(faces))])
    split = nodes[:, [0, 1, 3, 1, 2, 3, 2, 0, 3]].reshape(-1, 3).astype(np.int32, order="C")
    return Mesh(np.vstack([mesh.vertices, inner]), split, mesh.units)


def _inside_section(mesh: Mesh, level: float, points: Floats) -> np.ndarray:
    """Which (n, 2) points at the height `level` have an odd number of walls on each side."""
    corners = mesh.vertices[mesh.faces]
    following = np.roll(corners, 1, axis=1)
    crossed = (corners[..., 2] > level) != (following[..., 2] > level)
    start, end = corners[crossed], following[crossed]
    along = (level - start[:, 2:]) / (end - start)[:, 2:]
    (x0, y0, _), (x1, y1, _) = (start + along * (end - start)).reshape(-1, 2, 3).transpose(1, 2, 0)
    x, y = points[:, :1], points[:, 1:]
    spans = (y0 > y) != (y1 > y)
    left = ((x - x0) * (y1 - y0) > (x1 - x0) * (y - y0)) == (y1 > y0)
    return ((spans & left).sum(axis=1) % 2 == 1) & ((spans & ~left).sum(axis=1) % 2 == 1)


def _move_at_random(points: Floats, rng: Generator) -> Floats:
    if not len(points):
        return points
    return random_motion(Mesh(points, np.zeros((0, 3), np.int32)), rng).vertices
