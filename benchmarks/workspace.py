"""Collections that several benchmarks share. Each is built once, outside the repository."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

import meshdex
from benchmarks.datasets import UNPACKED, dataset
from meshdex_index.versions import release
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers import read_model

FILES = UNPACKED.with_name("meshdex-benchmarks")
DATABASES = FILES / hashlib.sha256(release().encode()).hexdigest()[:8]
LIBRARY_SIZE, PLANTED_COPIES = 20_000, 2_000


def built(path: Path, build: Callable[[Path], object]) -> Path:
    done = path.with_name(f"{path.name}.done")
    if not done.exists():
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        build(path)
        done.touch()
    return path


def mesh_files(name: str) -> list[Path]:
    """A data set's meshes; for Thor, the STL files."""
    suffixes = {".off", ".ply", ".obj", ".stl"}
    return sorted(path for path in dataset(name).rglob("*") if path.suffix.lower() in suffixes)


def load(path: Path) -> Mesh:
    return read_model(path.name, path.read_bytes())


def real_meshes(most_triangles: int) -> list[Mesh]:
    files = (path for name in ("psb-train", "mcgill", "thor-parts") for path in mesh_files(name))
    return [mesh for mesh in map(load, files) if len(mesh.faces) <= most_triangles]


def variant(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """Stretched by up to a half along each of three random axes, tapered, and resized."""
    points = perturb.random_motion(mesh, rng).vertices
    points = (points - points.mean(axis=0)) / np.ptp(points, axis=0).max()
    points *= 1.5 ** rng.uniform(-1, 1, 3) * (1 + rng.uniform(-0.6, 0.6) * points[:, :1])
    return Mesh(np.ascontiguousarray(points * rng.uniform(20, 200)), mesh.faces)


def library() -> Path:
    """20,000 STL files: variants of the real meshes, and a moved or remeshed copy of some."""

    def write(folder: Path) -> None:
        rng, meshes = np.random.default_rng(0), real_meshes(10_000)
        for number in range(LIBRARY_SIZE - PLANTED_COPIES):
            mesh = variant(meshes[number % len(meshes)], rng)
            (folder / f"{number:05}.stl").write_bytes(stl_bytes(mesh))
            if number < PLANTED_COPIES:
                copy = perturb.random_motion(
                    perturb.subdivide(mesh) if number % 4 == 0 else mesh, rng
                )
                (folder / f"copy-{number:05}.stl").write_bytes(stl_bytes(copy))

    return built(FILES / "library", write)


def ingested(name: str) -> Path:
    """A database of a data set's meshes, or of the `library`."""

    def add(db: Path) -> None:
        with meshdex.open(db) as shapes:
            report = shapes.add(library() if name == "library" else dataset(name) / _inner(name))
            assert not report.failed, report.failed[:3]

    return built(DATABASES / name, add)


def _inner(name: str) -> str:
    return "db" if name == "psb-train" else ""
