"""The CPU time of `compare`, from two files to the answer, beside that of another version.

    python -m benchmarks.comparing --against CHECKOUT [--pairs N]

Each version runs in a process of its own, and is timed on its second pass over the pairs.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("shapes", "index", "workers", "services")


def write_pairs(folder: Path, count: int) -> None:
    """Two STL files for each pair, in a folder for each kind."""
    import numpy as np

    from benchmarks import changes, tolerances
    from benchmarks.datasets import dataset
    from benchmarks.machined import reexported
    from benchmarks.workspace import load, mesh_files
    from meshdex_shapes.geometry import perturb
    from meshdex_shapes.geometry.writing import stl_bytes
    from meshdex_shapes.mesh import Mesh

    def revisions() -> Iterator[tuple[Mesh, ...]]:
        for part in sorted((dataset("revisions") / "thor").iterdir())[::3]:
            yield tuple(map(load, sorted(part.iterdir())[-2:]))

    rng, parts = np.random.default_rng(0), [*map(load, mesh_files("thor-parts")[::3][: count + 1])]
    machined = (each for each in tolerances.trials(count, 0) if not each.feature)
    kinds = {
        "A Thor part and a moved, shuffled copy": ((p, reexported(p, rng)) for p in parts),
        "The same, subdivided": ((p, reexported(perturb.subdivide(p), rng)) for p in parts),
        "A machined part with another number of sides": (each[2:] for each in machined),
        "A machined part with edits": (each[:2] for each in changes.trials(count, 0)),
        "Two revisions of a Thor part": revisions(),
        "Two unlike Thor parts": itertools.pairwise(parts),
    }
    for kind, pairs in kinds.items():
        (folder / kind).mkdir()
        for number, pair in enumerate(itertools.islice(pairs, count)):
            for side, mesh in enumerate(pair):
                (folder / kind / f"{number:03}-{side}.stl").write_bytes(stl_bytes(mesh))


def milliseconds(folder: Path) -> dict[str, list[float]]:
    """Each pair's time in the version that this process imports."""
    from meshdex_workers.sandbox.comparing import compare_models
    from meshdex_workers.sandbox.model_inputs import ModelFile

    times: dict[str, list[float]] = {}
    for kind in sorted(folder.iterdir()) * 2:
        files = [ModelFile(path.name, path.read_bytes()) for path in sorted(kind.iterdir())]
        times[kind.name] = []
        for first, second in zip(files[::2], files[1::2], strict=True):
            began = time.process_time()
            compare_models(first, second)
            times[kind.name].append(1000 * (time.process_time() - began))
    return times


def in_checkout(root: Path, folder: Path) -> dict[str, list[float]]:
    path = os.pathsep.join(str(root / package) for package in PACKAGES)
    command = [sys.executable, "-P", __file__, "--time", str(folder)]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", type=Path, help="a checkout of another version")
    parser.add_argument("--pairs", type=int, default=20, help="of each kind")
    parser.add_argument("--time", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time:
        print(json.dumps(milliseconds(options.time)))
        return
    with tempfile.TemporaryDirectory() as folder:
        write_pairs(Path(folder), options.pairs)
        roots = [ROOT, options.against.resolve()] if options.against else [ROOT]
        versions = [in_checkout(root, Path(folder)) for root in roots]
    print("| Pair | Median, mean ms" + " | The other version" * bool(options.against) + " |")
    print("|---|" + "---:|" * len(versions))
    for kind in versions[0]:
        times = (version[kind] for version in versions)
        cells = (f"{statistics.median(each):.0f}, {statistics.mean(each):.0f}" for each in times)
        print(f"| {kind} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
