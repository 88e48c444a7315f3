"""Counts right verdicts of `compare` on altered copies of real parts.

    python -m benchmarks.verdicts [FOLDER_OF_STL_FILES] [--seed N]

Every copy is moved, has its faces shuffled, and passes through an STL file. libigl decides which
parts are symmetric, and manifold3d drills the holes.
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import igl
import manifold3d
import numpy as np
import trimesh
from numpy.random import Generator

from benchmarks.datasets import dataset
from benchmarks.machined import as_mesh, reexported
from meshdex_shapes.comparison.compare import compare
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.topology import compact
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers import read_model

# How far a part strays from its reflection. Between the two, only its faceting could tell.
SYMMETRIC, HANDED = 2e-5, 0.002
HOLE_DIAMETER = 0.02


def as_solid(mesh: Mesh) -> manifold3d.Manifold:
    """The mesh must be welded, closed and manifold."""
    return manifold3d.Manifold(manifold3d.Mesh64(mesh.vertices, mesh.faces.astype(np.uint64)))


def drilled(mesh: Mesh, depth: float, rng: Generator) -> Mesh:
    """With a hole square to the surface at a random point. `depth` is in diameters."""
    surface = trimesh.Trimesh(mesh.vertices, mesh.faces)
    diameter = HOLE_DIAMETER * surface.extents.max()
    (point,), (face,) = trimesh.sample.sample_surface(surface, 1, seed=int(rng.integers(2**31)))
    frame = trimesh.geometry.align_vectors((0, 0, 1), -surface.face_normals[face])
    frame[:3, 3] = point
    bit = manifold3d.Manifold.cylinder((depth + 1) * diameter, diameter / 2, -1, 24)
    return as_mesh(as_solid(mesh) - bit.translate((0, 0, -diameter)).transform(frame[:3]))


def asymmetry(mesh: Mesh) -> float:
    """The least that the part strays from a reflection of itself, as a share of its length.

    It tries the mirror planes through each axis of the file and of inertia, a degree apart, and
    the reflection through the centre. The best few are refined by point-to-plane least squares.
    """
    surface = trimesh.Trimesh(mesh.vertices - mesh.vertices.mean(axis=0), mesh.faces)
    vertices, faces = np.array(surface.vertices - surface.centroid), np.array(surface.faces)
    even = trimesh.sample.sample_surface(surface, 5000, seed=0)[0] - surface.centroid
    points = np.vstack([even, vertices, vertices[faces].mean(axis=1)])
    probes = points[:: len(points) // 300]
    tree = igl.AABB()
    tree.init(vertices, faces)

    def nearest(queries: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        squares, rows, feet = tree.squared_distance(vertices, faces, np.ascontiguousarray(queries))
        return np.sqrt(squares), rows, feet

    def worst(queries: np.ndarray, matrix: np.ndarray) -> float:
        return nearest(trimesh.transform_points(queries, matrix))[0].max()

    def refined(matrix: np.ndarray) -> np.ndarray:
        for _ in range(15):
            moved = trimesh.transform_points(probes, matrix)
            gaps, rows, feet = nearest(moved)
            normals, weights = surface.face_normals[rows], 1 / (gaps + gaps.mean() + 1e-9)
            system = np.hstack([np.cross(moved, normals), normals]) * weights[:, None]
            wanted = ((feet - moved) * normals).sum(axis=1) * weights
            step = np.linalg.lstsq(system, wanted, rcond=1e-6)[0]
            matrix = trimesh.transformations.compose_matrix(None, None, step[:3], step[3:]) @ matrix
        return matrix

    angles = np.radians(np.arange(180))[:, None]
    planes = [
        np.cos(angles) * axes[axis - 1] + np.sin(angles) * axes[axis - 2]
        for axes in (np.eye(3), surface.principal_inertia_vectors)
        for axis in range(3)
    ]
    mirrors = [np.diag([-1.0, -1, -1, 1])]
    mirrors += [trimesh.transformations.reflection_matrix((0, 0, 0), n) for n in np.vstack(planes)]
    mirrors.sort(key=lambda matrix: nearest(probes[::6] @ matrix[:3, :3])[0].mean())
    tried = mirrors[:8] + [refined(matrix) for matrix in mirrors[:8]]
    stray = np.inf
    for matrix in sorted(tried, key=lambda matrix: worst(probes, matrix)):
        if stray > SYMMETRIC / 2 * surface.scale and worst(probes, matrix) < stray:
            stray = min(stray, worst(points, matrix))
    hull = surface.convex_hull.vertices
    return stray / max(np.linalg.norm(hull - corner, axis=1).max() for corner in hull)


def trials(part: Mesh, stray: float, rng: Generator) -> Iterator[tuple[str, Mesh, str]]:
    """The kind of change, the changed mesh and the right verdict."""
    yield "moved", part, "same shape"
    yield "rescaled", perturb.random_rescale(part, rng), "rescaled"
    if stray <= SYMMETRIC:
        yield "mirrored, symmetric", perturb.mirror(part), "same shape"
    elif stray > HANDED:
        yield "mirrored, handed", perturb.mirror(part), "mirrored"
    yield "subdivided", perturb.subdivide(part), "same shape"
    yield "through hole", drilled(part, 100, rng), "near variant"
    yield "blind hole", drilled(part, 1, rng), "near variant"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    verdicts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    seconds: dict[str, list[float]] = defaultdict(list)
    for path in sorted((options.folder or dataset("thor-parts")).rglob("*.stl")):
        original, loaded = read_model(path.name, path.read_bytes()), trimesh.load_mesh(path)
        part = compact(loaded.vertices, loaded.faces, None)
        stray = asymmetry(part)
        for kind, changed, right in trials(part, stray, rng):
            copy, start = reexported(changed, rng), time.process_time()
            result = compare(original, copy)
            seconds[kind].append(time.process_time() - start)
            verdicts[kind, right][result.verdict] += 1
            if result.verdict != right:
                print(f"{path.name} (asymmetry {stray:.2%}), {kind}: {result.verdict},", end=" ")
                print(f"largest deviation {result.max_deviation:.3g}", flush=True)
    print("| Change | Right verdict | Right | Wrong | Median CPU ms |\n|---|---|---|---|---|")
    for (kind, right), counts in sorted(verdicts.items()):
        wrong = ", ".join(f"{count} {name}" for name, count in counts.items() if name != right)
        print(f"| {kind} | {right} | {counts[right]} of {counts.total()} | {wrong} |", end=" ")
        print(f"{1000 * np.median(seconds[kind]):.0f} |")


if __name__ == "__main__":
    main()
