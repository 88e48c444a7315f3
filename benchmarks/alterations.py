"""What people do to a model before they upload it, and what an accident does to a print.

Cuts, breaks and bases are true Boolean operations, so they leave closed solids.
"""

from collections.abc import Callable, Sequence

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64
from numpy.random import Generator

from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.topology import compact, edges, face_areas, merge_meshes, weld
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.surfels import mesh_surfels
from meshdex_shapes.posed_mesh import PosedMesh

_BREAK_SIDE = 48  # nodes across a broken face


def as_solid(mesh: Mesh) -> Manifold:
    mesh = weld(mesh)
    return Manifold(Mesh64(mesh.vertices, mesh.faces.astype(np.uint64)))


def as_mesh(solid: Manifold) -> Mesh:
    mesh = solid.to_mesh64()
    return Mesh(np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, np.int32))


def is_solid(mesh: Mesh) -> bool:
    try:
        return as_solid(mesh).volume() > 0
    except ManifoldError:
        return False


def _level(solid: Manifold, up: np.ndarray, share: float) -> float:
    """The height along `up` above which this share of the volume lies."""
    heights = as_mesh(solid).vertices @ up
    low, high = heights.min(), heights.max()
    for _ in range(7):
        level = (low + high) / 2
        is_too_much = solid.trim_by_plane(up, level).volume() > share * solid.volume()
        low, high = (level, high) if is_too_much else (low, level)
    return level


def broken(mesh: Mesh, rng: Generator) -> Mesh:
    """The top third to half of the volume. The break rises and falls by 1 to 3% of the diagonal."""
    solid, diagonal = as_solid(mesh), perturb.diagonal_of(mesh.vertices)
    level = _level(solid, np.array([0.0, 0, 1]), rng.uniform(1 / 3, 1 / 2))
    waves = rng.normal(size=(2, 24)) * np.geomspace(5, 60, 24) / diagonal
    phases, heights = rng.uniform(0, 7, 24), np.geomspace(1, 0.15, 24)
    heights *= rng.uniform(0.005, 0.015) * diagonal / np.sqrt(heights @ heights / 2)
    corner = [*(mesh.vertices.mean(axis=0)[:2] - diagonal), level]
    block = Manifold.cube((2 * diagonal,) * 3).refine(2 * _BREAK_SIDE).translate(corner)

    def roughen(points: np.ndarray) -> np.ndarray:
        return points + np.outer(np.sin(points[:, :2] @ waves + phases) @ heights, (0, 0, 1))

    return as_mesh(solid ^ block.warp_batch(roughen))


def decimated(mesh: Mesh, rng: Generator) -> Mesh:
    """Down to between a half and a fifth of the triangles, as far as an error of 1% allows."""
    return perturb.decimate(mesh, rng.uniform(0.2, 0.5), max_error=0.01)


def smoothed(mesh: Mesh, rng: Generator) -> Mesh:
    """Meshed with edges of 2% of the diagonal, and given 2 to 5 rounds of Laplacian smoothing."""
    if is_solid(mesh):
        mesh = as_mesh(as_solid(mesh).refine_to_length(0.02 * perturb.diagonal_of(mesh.vertices)))
    ends = edges(mesh.faces)[0]
    own, other = np.vstack([ends, ends[:, ::-1]]).T
    points, counts = mesh.vertices, np.bincount(own)[:, None]
    for _ in range(rng.integers(2, 6)):
        sums = np.column_stack([np.bincount(own, axis[other]) for axis in points.T])
        points = (points + sums / counts) / 2
    return Mesh(points, mesh.faces)


def based(mesh: Mesh, rng: Generator) -> Mesh:
    """Sunk a little into a round or square base, up to half as wide again as the model."""
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    sides = (high - low)[:2] * rng.uniform(1.05, 1.5)
    height = rng.uniform(0.04, 0.12) * sides.max()
    is_round = rng.random() < 1 / 2
    base = (
        Manifold.cylinder(height, sides.max() / 2, quality=64, center=True)
        if is_round
        else Manifold.cube((*sides, height), center=True)
    )
    top = low[2] + rng.uniform(0.005, 0.03) * (high - low)[2]
    base = base.translate((*(low + high)[:2] / 2, top - height / 2))
    if not is_solid(mesh):  # decimation can pinch a solid
        return merge_meshes([mesh, as_mesh(base)])
    return as_mesh(as_solid(mesh) + base)


def _halves(mesh: Mesh, rng: Generator) -> list[Mesh]:
    """Both sides of a plane, which is square to an axis of the file half of the time."""
    up = np.eye(3)[rng.integers(3)] if rng.random() < 1 / 2 else rng.normal(size=3)
    up, solid = up / np.linalg.norm(up), as_solid(mesh)
    halves = solid.split_by_plane(up, _level(solid, up, rng.uniform(0.4, 0.6)))
    return [as_mesh(half) for half in halves]


def halved(mesh: Mesh, rng: Generator) -> Mesh:
    return _halves(mesh, rng)[rng.integers(2)]


def cut_in_two(mesh: Mesh, rng: Generator) -> Mesh:
    return side_by_side(_halves(mesh, rng), rng)


def side_by_side(meshes: Sequence[Mesh], rng: Generator) -> Mesh:
    """In a row on a build plate, each turned about the vertical."""
    row, start = [], 0.0
    for mesh in meshes:
        angle = rng.uniform(0, 2 * np.pi)
        cosine, sine = np.cos(angle), np.sin(angle)
        points = mesh.vertices @ [[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]]
        row.append(Mesh(points - points.min(axis=0) + (start, 0, 0), mesh.faces))
        start += 1.1 * np.ptp(points[:, 0])
    return merge_meshes(row)


def plated(mesh: Mesh, rng: Generator, others: Sequence[Mesh]) -> Mesh:
    """Beside other models, each resized to between half and twice its area."""
    area = face_areas(mesh).sum()
    factors = [np.sqrt(2 ** rng.uniform(-1, 1) * area / face_areas(each).sum()) for each in others]
    resized = [Mesh(m.vertices * f, m.faces) for m, f in zip(others, factors, strict=True)]
    return side_by_side([mesh, *resized], rng)


# In the order in which two are applied. Plating needs other models, and comes last.
ALTERATIONS: dict[str, Callable[[Mesh, Generator], Mesh]] = {
    "halved": halved,
    "cut in two": cut_in_two,
    "given a base": based,
    "smoothed": smoothed,
    "decimated": decimated,
    "rescaled": perturb.random_rescale,
    "mirrored": lambda mesh, _rng: perturb.mirror(mesh),
}


def region(mesh: Mesh, rng: Generator, share: float) -> Mesh:
    """The triangles in a ball that holds this share of the area, about a point where it bends."""
    mesh = as_mesh(as_solid(mesh).refine_to_length(0.015 * perturb.diagonal_of(mesh.vertices)))
    corners, areas = mesh.vertices[mesh.faces], face_areas(mesh)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    centres, balls = corners.mean(axis=1), []
    for centre in centres[rng.choice(len(areas), 8, p=areas / areas.sum())]:
        order = np.argsort(np.linalg.norm(centres - centre, axis=1))
        balls.append(order[: np.searchsorted(areas[order].cumsum(), share * areas.sum()) + 1])

    def bend(ball: np.ndarray) -> float:
        """The share of the area that faces the way which least of it faces."""
        moments = (normals[ball].T / (areas[ball] + 1e-30)) @ normals[ball]
        return np.linalg.eigvalsh(moments)[0] / np.trace(moments)

    return compact(mesh.vertices, mesh.faces[max(balls, key=bend)], None)


def is_distinctive(mesh: Mesh) -> bool:
    """Whether a surface is more than the corner of a box, and cannot slide along itself.

    Its three largest planes may hold 80% of it. Sliding makes point-to-plane ICP ill-conditioned.
    """
    surfels = mesh_surfels(PosedMesh(mesh), 512)
    points, normals = 2 * surfels.points.T, surfels.normals.T
    pushes = np.hstack([np.cross(points, normals), normals])
    stiffness = np.linalg.eigvalsh(pushes.T @ pushes)
    gaps = normals @ points.T - (normals * points).sum(axis=1, keepdims=True)
    is_coplanar = (np.abs(normals @ normals.T) > 0.99) & (np.abs(gaps) < 0.02)
    left = np.ones(len(points), np.bool_)
    for _ in range(3):
        left &= ~is_coplanar[(is_coplanar & left).sum(axis=1).argmax()]
    return bool(left.mean() > 0.2 and stiffness[0] > 0.05 * stiffness[-1])


def grafted(feature: Mesh, host: Mesh, rng: Generator, share: float) -> Mesh:
    """The host, resized, with the feature standing out of it as this share of the area."""
    factor = np.sqrt(face_areas(feature).sum() * (1 / share - 1) / face_areas(host).sum())
    points, up = host.vertices * factor, rng.normal(size=3)
    own = perturb.random_motion(feature, rng).vertices
    own += points[(points @ up).argmax()] - own[(own @ up).argmin()]
    return merge_meshes([Mesh(points, host.faces), Mesh(own, feature.faces)])
