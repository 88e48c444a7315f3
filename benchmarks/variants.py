"""Among close variants: does a remeshed part find itself, and `duplicates` all copies and no more?

    python -m benchmarks.variants [SET ...] [--size N] [--workers N] [--times]

Each set is ingested with planted copies of some of its parts, which are moved and remeshed: a
generated part gets another number of sides, and a real one has its triangles cut anew. The same
copies are the queries, and, as a second collection, the leaks that `against` must find.
`--times` only times `duplicates` beside the ingestion of the same files.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from manifold3d import Manifold
from numpy.random import Generator

import meshdex
from benchmarks.machined import as_mesh, bolt, reexported, washer
from benchmarks.workspace import load, mesh_files
from meshdex_shapes.comparison.compare import judge, prepare
from meshdex_shapes.comparison.result import SAME_SHAPE
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh

FAMILIES: dict[str, Callable[[int, int], Manifold]] = {
    "scaled-washers": lambda n, sides: washer(16, 8.4, 1.6, sides).scale([0.5 + n / 500] * 3),
    "washers": lambda n, sides: washer(
        14 + n % 20 / 10, 6 + n // 20 % 15 / 10, 1 + n // 300 / 10, sides
    ),
    "bolts": lambda n, sides: bolt(8, 10 + n / 5, sides),
}
REAL_SETS = ("thor-parts", "part-library")
STORED_SIDES, PLANTED = 48, 100
PLAUSIBLE = 0.03  # the gap in size within which every pair of real parts is compared

Parts = dict[str, Mesh]


def family(name: str, size: int, rng: Generator) -> tuple[Parts, Parts]:
    """The stored parts, and by the same names the copies of some."""
    stored = {f"{n:04}": as_mesh(FAMILIES[name](n, STORED_SIDES)) for n in range(size)}
    copies = {
        f"{n:04}": reexported(as_mesh(FAMILIES[name](n, int(rng.integers(24, 129)))), rng)
        for n in rng.choice(size, min(PLANTED, size), replace=False)
    }
    return stored, copies


def real_set(name: str, size: int, rng: Generator) -> tuple[Parts, Parts]:
    stored = {f"{n:04} {path.stem}": load(path) for n, path in enumerate(mesh_files(name)[:size])}
    return stored, {key: reexported(perturb.subdivide(mesh), rng) for key, mesh in stored.items()}


def same_pairs(parts: Parts) -> set[frozenset[str]]:
    """`compare`'s answer for every pair of about one size."""
    shapes = sorted(
        ((prepare(mesh), key) for key, mesh in parts.items()), key=lambda s: s[0].spread
    )
    return {
        frozenset((key, other_key))
        for place, (shape, key) in enumerate(shapes)
        for other, other_key in itertools.takewhile(
            lambda each, most=shape.spread * (1 + PLAUSIBLE): each[0].spread < most,  # type: ignore[misc]
            shapes[place + 1 :],
        )
        if judge(shape, other, [SAME_SHAPE])
    }


def write(parts: Parts, folder: Path) -> Path:
    folder.mkdir()
    for key, mesh in parts.items():
        (folder / f"{key}.stl").write_bytes(stl_bytes(mesh))
    return folder


def make_set(name: str, size: int) -> tuple[Parts, Parts, Parts]:
    """The stored parts, their copies, and those of the copies that are planted among them."""
    rng = np.random.default_rng(0)
    stored, copies = (family if name in FAMILIES else real_set)(name, size, rng)
    planted = {key: copies[key] for key in rng.permutation(list(copies))[:PLANTED].tolist()}
    return stored, copies, planted


def take_times(name: str, size: int, folder: Path, settings: dict[str, Any]) -> None:
    """The second of two runs, so that no start of a process or loading of a kernel counts."""
    stored, _, planted = make_set(name, size)
    files = [write(stored, folder / "parts"), write(planted, folder / "copies")]
    for db in ("first", "second"):
        with meshdex.open(folder / db, **settings) as shapes:
            began = time.perf_counter()
            added = shapes.add(files).added
            ingested = time.perf_counter()
            groups = shapes.duplicates()
            grouped = time.perf_counter()
    seconds = f"{ingested - began:.2f} | {grouped - ingested:.2f}"
    print(f"| {name} | {added:,} | {len(groups)} | {seconds} |", flush=True)


def measure(name: str, size: int, folder: Path, settings: dict[str, Any]) -> None:
    stored, copies, planted = make_set(name, size)
    twins = same_pairs(stored) if name in REAL_SETS else set()
    key_of = cache(lambda shape_id: Path(shape_id).stem)

    def is_same(first: str, second: str) -> bool:
        pair = frozenset((key_of(first), key_of(second)))
        return len(pair) == 1 or pair in twins

    originals, leaks = write(stored, folder / "parts"), write(planted, folder / "copies")
    with meshdex.open(folder / "db", **settings) as shapes:
        shapes.add(originals)
        firsts = [(f"{key}.stl", shapes.search(mesh, k=1)[0].id) for key, mesh in copies.items()]
        with meshdex.open(folder / "db", "copies", **settings) as others:
            others.add(leaks)
            found = others.duplicates(against="default")
        shapes.add(leaks)
        groups = shapes.duplicates()
    misses = [pair for pair in firsts if not is_same(*pair)]
    together = {
        frozenset(map(key_of, pair)) for g in groups for pair in itertools.combinations(g.ids, 2)
    }
    wanted = twins | {frozenset([key]) for key in planted}
    mixed = sum(not is_same(g.ids[0], each) for g in groups for each in g.ids)
    caught = sum(key_of(g.ids[0]) in map(key_of, g.ids[1:]) for g in found)
    false_leaks = sum(not is_same(g.ids[0], each) for g in found for each in g.ids)
    print(
        f"| {name} | {len(stored):,} | {len(firsts) - len(misses)} of {len(firsts)} "
        f"| {len(wanted & together)} of {len(wanted)} | {mixed} | {caught} of {len(planted)} "
        f"| {false_leaks} |",
        flush=True,
    )
    for missed in [*misses[:10], *list(wanted - together)[:10]]:
        print("Missed:", *missed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", default=[*FAMILIES, *REAL_SETS])
    parser.add_argument("--size", type=int, default=3000)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--times", action="store_true")
    options = parser.parse_args()
    columns = ["Parts", "Itself first", "Pairs grouped", "Mixed", "Leaks found", "False leaks"]
    if options.times:
        columns = ["Files", "Groups", "Ingesting, s", "Grouping, s"]
    print(f"| Set | {' | '.join(columns)} |\n|---|" + "---:|" * len(columns))
    settings = {"workers": options.workers} if options.workers else {}
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder:
            (take_times if options.times else measure)(name, options.size, Path(folder), settings)


if __name__ == "__main__":
    main()
