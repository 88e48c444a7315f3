"""Fits the projections of partial matching's shortlist, on generated shapes alone.

    python -m scripts.fit_partial

Each shape is cut, scanned and put on supports. A projection plays down the directions in which
such a query's histogram differs from its shape's, and keeps those in which shapes differ from each
other. It takes about five minutes. Raise the version of the `pairs` descriptor with each new fit.
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from meshdex_shapes.errors import MeshError
from meshdex_shapes.generate import generate_shapes, solids
from meshdex_shapes.geometry.perturb import cut_off, random_motion
from meshdex_shapes.geometry.topology import face_areas, merge_meshes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial import damage, embedding, pairs
from meshdex_shapes.partial.clouds import cloud_surfels
from meshdex_shapes.partial.embedding import Head
from meshdex_shapes.partial.query import HYPOTHESES
from meshdex_shapes.partial.surfels import Surfels, mesh_surfels
from meshdex_shapes.posed_mesh import PosedMesh
from scripts.assemblies import assembly, stretched

NAMED_SHAPES, ASSEMBLIES = 1200, 2400

# Added to each direction's variance before whitening, as a share of their mean.
FLOORS = {"piece": 0.5, "view": 0.3, "whole": 0.3, "holder": 0.1}


@dataclass(frozen=True)
class Training:
    """
    Attributes:
        shapes: (n, 2, distances, cells) histograms.
        queries: by hypothesis, the number of each query's shape, and its histogram at that scale.
    """

    shapes: np.ndarray
    queries: dict[str, list[tuple[int, np.ndarray]]]


def generate_training() -> Training:
    rng = np.random.default_rng(0)
    meshes = [stretched(shape.mesh, rng) for shape in generate_shapes(NAMED_SHAPES, seed=1)]
    meshes += [assembly(rng) for _ in range(ASSEMBLIES)]
    shapes, queries = [], defaultdict(list)
    for number, mesh in enumerate(meshes):
        posed = PosedMesh(mesh)
        shapes.append(pairs.shape_histograms(posed))
        for hypothesis, make in _makers(mesh, meshes, rng):
            with contextlib.suppress(MeshError):  # too thin to show in a scan
                query = make()
                # A search tries scales in steps, so it is never quite right.
                scale = query.size / (2 * posed.pose.scale) * np.exp(rng.normal(0, 0.02))
                [histogram] = pairs.rescale(pairs.query_histogram(query), np.array([scale]))
                queries[hypothesis].append((number, histogram))
    return Training(np.array(shapes), queries)


def fit(training: Training) -> dict[str, np.ndarray]:
    """The arrays that `embedding` reads."""
    typical = embedding.root_shares(training.shapes[:, 0]).mean(axis=0)
    arrays = {"typical": typical}
    for head in embedding.HEADS:
        fitted = _fit_head(head, training, typical)
        arrays |= {f"{head.name} {name}": array for name, array in fitted.items()}
    return arrays


def _fit_head(head: Head, training: Training, typical: np.ndarray) -> dict[str, np.ndarray]:
    shapes = head.features(training.shapes[:, int(head.is_seen)], typical)
    means, errors = {"shape": shapes.mean(axis=0)}, []
    shapes -= means["shape"]
    for name in (each.name for each in HYPOTHESES if each.head is head):
        numbers, histograms = map(np.array, zip(*training.queries[name], strict=True))
        differences = head.features(histograms, typical) - shapes[numbers]
        means[name] = differences.mean(axis=0)
        errors.append(differences - means[name])
    variances, directions = np.linalg.eigh(np.cov(np.vstack(errors).T))
    whitening = directions / np.sqrt(variances + FLOORS[head.name] * variances.mean())
    components = np.linalg.eigh(np.cov((shapes @ whitening).T))[1][:, ::-1]
    basis = (whitening @ components[:, : head.width]).T
    steps = np.abs(basis).max(axis=1) / 127
    whole_steps = np.rint(basis / steps[:, None]).astype(np.int8, order="C")
    return {**means, "basis": whole_steps, "steps": steps.astype(np.float32)}


def _makers(
    mesh: Mesh, others: list[Mesh], rng: Generator
) -> list[tuple[str, Callable[[], Surfels]]]:
    def of_mesh(query: Mesh) -> Surfels:
        return mesh_surfels(PosedMesh(query))

    def cut(least: float = 0.1) -> Mesh:
        return cut_off(mesh, rng, rng.uniform(least, 0.6))

    def view(of: Mesh) -> Surfels:
        return cloud_surfels(damage.scan(of, rng, rng.integers(96, 180), rng.uniform(0, 0.003)))

    def holder() -> Mesh:
        if rng.random() < 0.4:
            return _joined(mesh, others, rng)
        return damage.on_supports(mesh, rng, rng.uniform(0.15, 0.7), rng.integers(8, 50))

    makers = [
        ("piece", lambda: of_mesh(cut())),
        ("piece", lambda: of_mesh(damage.broken_piece(mesh, rng, rng.uniform(0.2, 0.6)))),
        ("view", lambda: view(mesh)),
        ("holder", lambda: of_mesh(holder())),
    ]
    rare = [
        ("view", lambda: view(mesh)),
        ("patch", lambda: view(cut(0.25))),
        ("whole", lambda: cloud_surfels(damage.whole_cloud(mesh, rng, rng.integers(1000, 4000)))),
    ]
    return [*makers, rare[rng.integers(len(rare))]]


def _joined(mesh: Mesh, others: list[Mesh], rng: Generator) -> Mesh:
    """The mesh with a few others of about its area, each touching it somewhere."""
    parts, area = [mesh], face_areas(mesh).sum()
    for pick in rng.integers(len(others), size=rng.integers(1, 4)):
        other = random_motion(others[pick], rng)
        factor = np.sqrt(area * rng.uniform(0.1, 1) / face_areas(other).sum())
        moved = Mesh((other.vertices - rng.choice(other.vertices)) * factor, other.faces)
        parts.append(solids.translate(moved, rng.choice(mesh.vertices)))
    return merge_meshes(parts)


if __name__ == "__main__":
    np.savez_compressed(embedding.FROZEN, allow_pickle=False, **fit(generate_training()))
