"""Does an altered copy of a Thor part find its original first?

    python -m benchmarks.copies [--rounds N]

Every copy has its faces shuffled and is rotated and rescaled. `compare`, which measures surfaces
and never sees a signature, decides which parts are variants of each other and which are symmetric.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

import meshdex
from benchmarks.workspace import load, mesh_files
from meshdex_shapes.comparison.compare import compare
from meshdex_shapes.comparison.result import DIFFERENT, SAME_SHAPE
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh


def remeshed(mesh: Mesh, rng: Generator, max_error: float) -> Mesh:
    """Subdivided, then decimated towards 0.5 to 1.5 times the original number of triangles."""
    return perturb.decimate(perturb.subdivide(mesh), rng.uniform(0.125, 0.375), max_error)


CHANGES: dict[str, Callable[[Mesh, Generator], Mesh]] = {
    "subdivided": lambda mesh, _: perturb.subdivide(mesh),
    "subdivided, decimated within 0.2%": lambda mesh, rng: remeshed(mesh, rng, 0.002),
    "subdivided, decimated within 2%": lambda mesh, rng: remeshed(mesh, rng, 0.02),
    "mirrored, subdivided, decimated within 2%": lambda mesh, rng: perturb.mirror(
        remeshed(mesh, rng, 0.02)
    ),
}


def disguised(mesh: Mesh, rng: Generator) -> Mesh:
    shuffled = Mesh(mesh.vertices, rng.permutation(mesh.faces))
    return perturb.random_rescale(perturb.random_motion(shuffled, rng), rng)


def find_originals(parts: dict[str, Mesh], folder: Path, rounds: int) -> None:
    variants = cache(lambda a, b: compare(parts[a], parts[b]).verdict != DIFFERENT)
    print("| Copy | Queries | Original first | A variant first | Another part first ", end="")
    print("| Similarity: least, 5th percentile, median |\n|---|---:|---:|---:|---:|---|")
    with meshdex.open(folder / "parts") as shapes:
        shapes.add(mesh_files("thor-parts"))
        for change, alter in CHANGES.items():
            rng, firsts, similarities = np.random.default_rng(0), Counter[str](), []
            for name in [*parts] * rounds:
                hits = shapes.search(disguised(alter(parts[name], rng), rng), k=len(parts))
                similarities += [hit.similarity for hit in hits if hit.id == name]
                if hits[0].id == name:
                    firsts["original"] += 1
                else:
                    firsts["variant" if variants(name, hits[0].id) else "other"] += 1
            counts = " | ".join(str(firsts[kind]) for kind in ("original", "variant", "other"))
            spread = ", ".join(f"{value:.3f}" for value in np.percentile(similarities, [0, 5, 50]))
            print(f"| {change} | {firsts.total()} | {counts} | {spread} |", flush=True)
        close = defaultdict(list)
        for name in parts:
            for hit in shapes.search(id=name, k=5):
                close["variants" if variants(*sorted((name, hit.id))) else "others"].append(
                    hit.similarity
                )
    for kind, values in close.items():
        print(
            f"\nAmong each part's first five hits, {kind}: {min(values):.3f} to {max(values):.3f}"
        )


def tell_twins_apart(parts: dict[str, Mesh], folder: Path) -> None:
    """Search for a remeshed copy among the parts and their mirror images."""
    rng, counts = np.random.default_rng(0), Counter[tuple[bool, str]]()
    twins = [folder / f"twin-{name}" for name in parts]
    for path, mesh in zip(twins, parts.values(), strict=True):
        path.write_bytes(stl_bytes(disguised(perturb.mirror(mesh), rng)))
    with meshdex.open(folder / "twins") as shapes:
        shapes.add([*mesh_files("thor-parts"), *twins])
        for name, mesh in parts.items():
            symmetric = compare(mesh, perturb.mirror(mesh)).verdict == SAME_SHAPE
            hits = shapes.search(disguised(remeshed(mesh, rng, 0.002), rng), k=20)
            own, twin = (next(h for h in hits if h.id == each) for each in (name, f"twin-{name}"))
            counts[symmetric, "parts"] += 1
            if not symmetric:
                counts[symmetric, "original above twin"] += own.score > twin.score
            counts[symmetric, "twin called mirrored"] += twin.mirrored
            counts[symmetric, "original called mirrored"] += own.mirrored
    print()
    for (symmetric, what), count in sorted(counts.items(), key=lambda item: item[0][0]):
        print(f"{'Symmetric' if symmetric else 'Handed'}, {what}: {count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="copies of each kind, of each part")
    rounds = parser.parse_args().rounds
    parts = {path.name: load(path) for path in mesh_files("thor-parts")}
    with tempfile.TemporaryDirectory() as folder:
        find_originals(parts, Path(folder), rounds)
        tell_twins_apart(parts, Path(folder))


if __name__ == "__main__":
    main()
