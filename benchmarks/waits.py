"""The waits that users feel, beside release 0.1.0 or another peer, in one run.

python -m benchmarks.waits [ROW ...] [--small]

The release is taken from git, and runs on packages that `make bench` installs. Both sides run the
same program, `waits_probe.py`. `--small` only checks that the benchmark works.
"""

import argparse
import io
import json
import os
import pickle
import subprocess
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import trimesh

from benchmarks import ingestion, search
from benchmarks.datasets import dataset
from benchmarks.workspace import load, mesh_files
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh

RELEASE = "f497686"
ROOT = Path(__file__).parents[1]
_PACKAGES = ("shapes", "index", "workers", "services")
# Those of pieces, and of real measurements and specks.
_MEASURING = ("adjacency", "calipers", "facets", "rounding", "specks", "volume")
NEW_KERNELS = ("partial.", "comparison.bounds", *(f"geometry.{name}" for name in _MEASURING))

Row = tuple[str, float, str, float]  # the wait and its ms, and the peer and its ms


@dataclass
class Run:
    scratch: Path
    is_small: bool

    @cached_property
    def release(self) -> Path:
        archive = subprocess.check_output(["git", "archive", RELEASE, *_PACKAGES], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(self.scratch / "release", filter="data")
        return self.scratch / "release"

    @cached_property
    def parts(self) -> Path:
        """A dozen Thor parts, one as STEP, a turned copy of one, and a large one with its copy."""
        (folder := self.scratch / "parts").mkdir()
        rng, files = np.random.default_rng(0), mesh_files("thor-parts")
        for number, path in enumerate(files[::6]):
            (folder / f"{number}.stl").write_bytes(path.read_bytes())
        (folder / "copy.stl").write_bytes(stl_bytes(perturb.random_motion(load(files[0]), rng)))
        steps = sorted(dataset("thor-parts").rglob("*.step"), key=lambda path: path.stat().st_size)
        (folder / "part.step").write_bytes(steps[len(steps) // 2].read_bytes())
        tube = 20 if self.is_small else 1000
        torus = trimesh.creation.torus(40, 12, major_sections=tube * 6 // 5, minor_sections=tube)
        points = np.array(torus.vertices)
        points[:, 2] *= 1 + points[:, 0] / 120 + np.sin(points[:, 1] / 9) / 5  # no symmetry is left
        large = Mesh(points, np.array(torus.faces, np.int32))
        copy = perturb.random_motion(Mesh(points, rng.permutation(large.faces)), rng)
        for name, mesh in (("large.stl", large), ("large-copy.stl", copy)):
            (folder / name).write_bytes(stl_bytes(mesh))
        return folder

    def probe(self, name: str, tree: Path, models: Path | None = None) -> dict[str, float]:
        """Milliseconds by title, as measured by the code of `tree`."""
        db = self.scratch / f"{name}-{'now' if tree == ROOT else 'then'}" / "db"
        path = os.pathsep.join(str(tree / package) for package in _PACKAGES)
        program = [sys.executable, "-P", ROOT / "benchmarks/waits_probe.py", name]
        program += [models or self.parts, db]
        return json.loads(subprocess.check_output(program, env={**os.environ, "PYTHONPATH": path}))


def thumbnails(run: Run) -> Iterator[Row]:
    now, then = run.probe("thumbnails", ROOT), run.probe("thumbnails", run.release)
    for title in (title for title in now if title.startswith("Thumbnail")):
        yield title, now[title], "0.1.0", then[title]
        if "first" not in title:
            interface = title.rpartition(", ")[2]
            yield title, now[title], "Two searches by id", 2 * now[f"Search, {interface}"]


def search_by_id(run: Run) -> Iterator[Row]:
    """On the Princeton half. The two sides take turns, since the machine's speed drifts."""
    models, rounds = (run.parts, 1) if run.is_small else (dataset("psb-train") / "db", 5)
    trees = ROOT, run.release
    taken = [[run.probe("search_by_id", tree, models) for tree in trees] for _ in range(rounds)]
    for title in taken[0][0]:
        now, then = np.median([[side[title] for side in pair] for pair in taken], axis=0)
        yield title, now, "0.1.0", then


def compare(run: Run) -> Iterator[Row]:
    now, then = run.probe("compare", ROOT), run.probe("compare", run.release)
    return ((title, now[title], "0.1.0", then[title]) for title in now)


def first_use(run: Run) -> Iterator[Row]:
    """With no kernel compiled, and then with only those of features that the release lacks."""
    now, then = run.probe("first_use", ROOT), run.probe("first_use", run.release)
    yield from ((title, now[title], "0.1.0", then[title]) for title in now)
    for path in (run.scratch / "first_use-now" / "kernels").iterdir():
        _, function, *_ = pickle.loads(zlib.decompress(path.read_bytes()))
        if not function.modname.removeprefix("meshdex_shapes.").startswith(NEW_KERNELS):
            path.unlink()
    *_, (title, taken) = run.probe("first_use", ROOT).items()
    yield f"{title}, new kernels aside", taken, "0.1.0", then[title]


def ingestion_speed(run: Run) -> Iterator[Row]:
    for name in ["thor-parts"] if run.is_small else ["thor-tenfold", "psb-train"]:
        count = len(ingestion.distinct_files(name))
        ours, peer = (1000 * ingestion.measured(s, name, 1) / count for s in ("pool", "baseline"))
        yield f"Ingestion on one core, a file of {name}", ours, "trimesh and pyrender", peer


def short_page_cache(run: Run) -> Iterator[Row]:
    """A search reads as many records from any large collection, so this one stands for a million.

    `benchmarks.search` has the million itself.
    """
    scan = search.flat_scan_milliseconds()
    for share, taken, faults in search.short_page_cache(1000 if run.is_small else 10_000):
        title = f"Search, gRPC, with {share} of the rerank data on disk ({faults:.0f} major faults)"
        yield title, taken, "A flat scan of a million", scan


ROWS: dict[str, Callable[[Run], Iterator[Row]]] = {
    "thumbnails": thumbnails,
    "search-by-id": search_by_id,
    "compare": compare,
    "first-use": first_use,
    "ingestion": ingestion_speed,
    "page-cache": short_page_cache,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(ROWS))
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()
    if not set(options.rows) <= set(ROWS):
        parser.error(f"choose from: {', '.join(ROWS)}")
    print("| Wait | ms | Peer | Its ms | Times as fast |\n|---|---:|---|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(Path(scratch), options.small)
        for name in options.rows or ROWS:
            for title, ours, peer, theirs in ROWS[name](run):
                cells = title, f"{ours:,.2f}", peer, f"{theirs:,.2f}", f"{theirs / ours:.1f}"
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
