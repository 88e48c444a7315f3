"""Do turned parts report their designer's box, and does a speck leave a part as it was?

    python -m benchmarks.dimensions

A part is drawn square to its axes if a twentieth of its area lies flat to them.
"""

import numpy as np

from benchmarks.machined import reexported
from benchmarks.workspace import load, mesh_files
from meshdex_shapes.descriptors.describe import describe
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.signature.matching import match

SPECKED = 60  # parts of each set


def is_square(mesh: Mesh) -> bool:
    planes = Surface(mesh).facets.planes
    return planes[np.abs(planes[:, :3]).max(axis=1) > 0.99999, 3].sum() >= planes[:, 3].sum() / 20


def similarity_with_speck(mesh: Mesh, rng: np.random.Generator) -> float:
    """The speck is a triangle of 0.1 mm, five lengths away."""
    away = rng.normal(size=3)
    away *= 5 * np.ptp(mesh.vertices, axis=0).max() / np.linalg.norm(away)
    speck = Mesh(mesh.vertices[0] + away + 0.1 * np.eye(3, k=-1), np.array([[0, 1, 2]], np.int32))
    clean, dirty = (
        describe(each, ["signature"]).arrays["signature"]
        for each in (mesh, merge_meshes([mesh, speck]))
    )
    return float(match(clean, dirty[None]).similarity[0])


def main() -> None:
    print("| Set | Square parts | Box within 1% | Least similarity with a speck |")
    print("|---|---:|---:|---:|")
    for name in ("thor-parts", "part-library"):
        rng, meshes = np.random.default_rng(0), list(map(load, mesh_files(name)))
        square, right = list(filter(is_square, meshes)), 0
        for mesh in square:
            box = np.sort(np.ptp(mesh.vertices, axis=0))[::-1]
            right += np.allclose(Surface(reexported(mesh, rng)).extents, box, rtol=0.01, atol=0)
        some = rng.permutation(len(meshes))[:SPECKED]
        least = min(similarity_with_speck(meshes[number], rng) for number in some)
        print(f"| {name} | {len(square)} | {right} ({right / len(square):.1%}) | {least:.3f} |")


if __name__ == "__main__":
    main()
