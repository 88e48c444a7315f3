"""CPU time of each step of describing a mesh, without reading it.

python -m benchmarks.kernels [FOLDER ...]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.datasets import dataset
from meshdex_shapes.descriptors.registry import descriptors_on
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.readers import read_model

DESCRIPTORS = {each.name: each for each in descriptors_on("ingest")}

# The shared steps come first, so that no descriptor is charged for them.
STEPS: dict[str, Callable[[PosedMesh], object]] = {
    "pose": lambda posed: posed.pose,
    "sampling": lambda posed: posed.samples,
    "rendering": lambda posed: posed.views,
    **{name: descriptor.compute for name, descriptor in DESCRIPTORS.items()},
}


def time_steps(mesh: Mesh) -> dict[str, float]:
    """Seconds of CPU time by step."""
    posed, seconds = PosedMesh(mesh), {}
    for name, step in STEPS.items():
        start = time.process_time()
        step(posed)
        seconds[name] = time.process_time() - start
    return seconds


def report(folder: Path) -> None:
    paths = sorted(path for path in folder.rglob("*") if path.suffix in {".off", ".ply", ".stl"})
    meshes = [read_model(path.name, path.read_bytes()) for path in paths]
    if not meshes:
        raise SystemExit(f"{folder} holds no OFF, PLY or STL file")
    time_steps(meshes[0])  # Compiles or loads the kernels.
    totals: Counter[str] = Counter()
    for mesh in meshes:
        totals.update(time_steps(mesh))
    triangles = sum(len(mesh.faces) for mesh in meshes) / len(meshes)
    print(f"\n{folder.name}: {len(meshes)} meshes, mean {triangles:,.0f} triangles\n")
    print("| Step | ms a mesh | Share |\n|---|---:|---:|")
    for name, seconds in [*totals.items(), ("all", totals.total())]:
        print(f"| {name} | {1000 * seconds / len(meshes):.3f} | {seconds / totals.total():.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="default: Princeton and Thor")
    for folder in parser.parse_args().folders or [dataset("psb-train"), dataset("thor-parts")]:
        report(folder)


if __name__ == "__main__":
    main()
