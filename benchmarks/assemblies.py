"""On the Thor parts: does a STEP file find its STL, and does a part find a plate that holds it?"""

import tempfile
from pathlib import Path

import numpy as np
import trimesh

import meshdex
from benchmarks.datasets import dataset
from benchmarks.workspace import load, mesh_files
from meshdex_shapes.geometry import perturb

PLATES = 50


def step_files(scratch: Path) -> None:
    steps = sorted(dataset("thor-parts").rglob("*.step"))
    with meshdex.open(scratch / "stl") as shapes, meshdex.open(scratch / "step") as exact:
        shapes.add(mesh_files("thor-parts"))
        report = exact.add(steps)
        print(f"{report.added} of {len(steps)} STEP files load.")
        stls = {Path(shape.id).stem: shape for shape in shapes}
        pairs = [(path, stls[path.stem]) for path in steps if path.stem in stls]
        pairs = [(p, stl) for p, stl in pairs if abs(exact.get(p.name).area / stl.area - 1) <= 0.01]
        missed = 0
        for path, stl in pairs:
            if (first := shapes.search(path, k=1)[0].id) != stl.id:
                missed += 1
                print(f"- {path.name} finds {first}: {shapes.compare(first, stl.id).verdict}")
        print(f"Of {len(pairs)} with an STL of their area, {len(pairs) - missed} find it first.")


def plates(scratch: Path) -> None:
    """Three to six parts a plate, each turned at random, as one STL file or one glTF scene."""
    rng, files = np.random.default_rng(0), mesh_files("thor-parts")
    queries = {}
    (scratch / "plates").mkdir()
    for number in range(PLATES):
        chosen = rng.choice(files, rng.integers(3, 7), replace=False)
        scene, edge = trimesh.Scene(), 0.0
        for path in chosen:
            part = perturb.random_motion(load(path), rng)
            points = part.vertices - part.vertices.min(axis=0) + (edge, 0, 0)
            edge = points[:, 0].max() + 5
            scene.add_geometry(trimesh.Trimesh(points, part.faces, process=False))
        name = f"plates/{number}.{'glb' if number % 2 else 'stl'}"
        scene.export(scratch / name)
        queries[name] = chosen[0]
    with meshdex.open(scratch / "db") as shapes:
        assert not shapes.add(scratch / "plates", parts=True).failed
        missed = [
            (name, path.name)
            for name, path in queries.items()
            if name not in [hit.file for hit in shapes.search(path, k=10)]
        ]
        print(
            f"{PLATES - len(missed)} of {PLATES} plates are among the first ten hits of one part."
        )
        for name, part in missed:
            print(f"- {name} is not found from {part}")


if __name__ == "__main__":
    for measure in (step_files, plates):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))
