"""What `compare` says of real revisions, and which parts of a real library it groups.

    python -m benchmarks.revisions [thor] [nist] [threads] [--pictures FOLDER]

`thor` compares each version of a part with the next, and checks with libigl that every spot where
the meshes differ lies in a listed change. `nist` prints the changes between two exports of one
part. `threads` counts the groups of near variants that mix thread sizes.
"""

import argparse
import itertools
import re
import tempfile
from collections import Counter
from pathlib import Path

import igl
import numpy as np
import trimesh

import meshdex
from benchmarks.datasets import dataset
from benchmarks.workspace import load, mesh_files
from meshdex_shapes.comparison.compare import compare
from meshdex_shapes.comparison.deviation import place_second
from meshdex_shapes.comparison.picture import deviation_picture
from meshdex_shapes.comparison.result import Comparison
from meshdex_shapes.mesh import Mesh

SPOT = 0.1  # millimetres: more than the facets of these parts stray
THREAD = re.compile(r"(?<![A-Za-z])M(\d+(?:[.,]\d+)?)")


def unlisted_spots(first: Mesh, second: Mesh, comparison: Comparison) -> tuple[int, int]:
    """Of vertices and samples over `SPOT` from the other mesh: those in no box, and all."""
    meshes, spots = (first, place_second(second, comparison)), []
    for own, other in (meshes, meshes[::-1]):
        surface = trimesh.Trimesh(own.vertices, own.faces, process=False)
        points = np.vstack(
            [own.vertices, trimesh.sample.sample_surface(surface, 20_000, seed=0)[0]]
        )
        squares = igl.point_mesh_squared_distance(points, other.vertices, other.faces.astype(int))[
            0
        ]
        spots.append(points[squares > SPOT**2])
    left = every = np.vstack(spots)
    for box in (box for change in comparison.changes for box in change.places):
        left = left[(np.maximum(box.low - left, left - box.high) > SPOT).any(axis=1)]
    return len(left), len(every)


def show(name: str, first: Mesh, second: Mesh, pictures: Path | None) -> Comparison:
    comparison = compare(first, second)
    print(f"{name}: {comparison.verdict}", flush=True)
    for change in comparison.changes:
        print(f"    {change.text}")
    if pictures and comparison.changes:
        (pictures / f"{name}.png").write_bytes(deviation_picture(first, second, comparison))
    return comparison


def thor(pictures: Path | None) -> None:
    counts = Counter[str]()
    for folder in sorted((dataset("revisions") / "thor").iterdir()):
        for older, newer in itertools.pairwise(sorted(folder.iterdir())):
            first, second = load(older), load(newer)
            comparison = show(f"{folder.name} {newer.name[:2]}", first, second, pictures)
            outcome = comparison.verdict
            if comparison.changes or outcome in ("same shape", "near variant"):
                unlisted, spots = unlisted_spots(first, second, comparison)
                outcome += f", {'some spots' if unlisted else 'no spot'} unlisted"
                print(f"    {unlisted} of {spots} spots lie in no listed change" * bool(unlisted))
            counts[outcome] += 1
    print(*(f"{count} {outcome}" for outcome, count in sorted(counts.items())), sep="\n")


def nist(pictures: Path | None) -> None:
    files = sorted((dataset("revisions") / "nist").iterdir())
    for older, newer in zip(files[::2], files[1::2], strict=True):
        show(older.stem, load(older), load(newer), pictures)


def threads(pictures: Path | None) -> None:
    with tempfile.TemporaryDirectory() as db, meshdex.open(db) as shapes:
        shapes.add(mesh_files("part-library"))
        groups = [g for g in shapes.duplicates(near_variants=True) if "near variant" in g.verdicts]
    mixed = 0
    for group in groups:
        sizes = {found[1] for each in group.ids if (found := THREAD.search(Path(each).name))}
        if len({float(size.replace(",", ".")) for size in sizes}) > 1:
            mixed += 1
            print(*zip(group.ids, group.verdicts, strict=True))
    shapes_in = sum(len(group.ids) for group in groups)
    print(f"{mixed} of {len(groups)} groups of near variants ({shapes_in} parts) mix thread sizes.")


def main() -> None:
    parts = {each.__name__: each for each in (thor, nist, threads)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--pictures", type=Path, help="draw each pair that has changes there")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options.pictures)


if __name__ == "__main__":
    main()
