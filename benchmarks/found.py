"""Whether `found` can be acted on: for broken pieces, small regions and altered uploads.

python -m benchmarks.found broken [QUERIES [SEED]]     with the whole stored, and with it absent
python -m benchmarks.found regions [QUERIES [SEED]]    how many of a region's shapes are listed
python -m benchmarks.found uploads [QUERIES [SEED]]    QUERIES of each alteration and of each pair
python -m benchmarks.found strangers [QUERIES [SEED]]  uploads that are not made from what is stored
python -m benchmarks.found cost [QUERIES [SEED]]       an upload beside Open3D's time for one pair
"""

import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, count, cycle, islice
from pathlib import Path

import numpy as np
from numpy.random import Generator

import meshdex
from benchmarks import alterations
from benchmarks.pieces import Library, printed_parts
from benchmarks.workspace import load, mesh_files
from meshdex_shapes.geometry.perturb import diagonal_of, random_motion, random_rescale
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.kernels.vec3 import transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial.damage import random_points
from meshdex_shapes.registration.bvh_queries import distances_to_mesh

SEED = 7  # the search was tuned on seed 1
_NAMES = [*alterations.ALTERATIONS, "plated"]
RECIPES = [
    each
    for each in (*combinations(_NAMES, 1), *combinations(_NAMES, 2))
    if each != ("halved", "cut in two")
]
REGION_SHARE, HOSTS = 0.05, 4
_TWIN_TOLERANCE, _TWIN_SHARE = 0.005, 0.95  # of the diagonal, and of the surface within that


def printed() -> Library:
    files = mesh_files("printed")
    return Library("printed", files, len(files))


def solids(files: Sequence[Path], seed: int) -> Iterator[tuple[int, Mesh, Generator]]:
    """The closed ones, in random order and without end."""
    order = np.random.default_rng(seed).permutation(len(files)).tolist()
    for turn, number in enumerate(cycle(order)):
        if alterations.is_solid(mesh := load(files[number])):
            yield number, mesh, np.random.default_rng((seed, turn))


def altered(mesh: Mesh, recipe: Sequence[str], rng: Generator) -> Mesh:
    """A plate gets two of Thor's parts beside the model. They are not among the printed models."""
    others = [load(path) for path in rng.choice(mesh_files("thor-parts"), 2)]
    steps = {**alterations.ALTERATIONS, "plated": partial(alterations.plated, others=others)}
    for name in recipe:
        mesh = steps[name](mesh, rng)
    return random_motion(mesh, rng)


def surface_points(query: Mesh, rng: Generator) -> np.ndarray:
    return random_points(query, rng, 1000)


def lies_on(points: np.ndarray, mesh: Mesh, transform: Sequence[float]) -> bool:
    moved = transform_points(np.reshape(transform, (4, 4)), points)
    is_near = distances_to_mesh(mesh, moved) <= _TWIN_TOLERANCE * diagonal_of(moved)
    return bool(is_near.mean() >= _TWIN_SHARE)


def broken_query(whole: Mesh, rng: Generator) -> tuple[Mesh, np.ndarray]:
    """A broken piece at any scale, and points on what it has of the whole's own surface."""
    whole = random_motion(random_rescale(whole, rng), rng)
    piece = alterations.broken(whole, rng)
    points = surface_points(piece, rng)
    return piece, points[distances_to_mesh(whole, points) < 1e-5 * diagonal_of(points)]


def broken(queries: int, seed: int) -> None:
    """A twin is a shape on whose triangles the unbroken surface of the piece truly lies."""
    print("| Set | Queries | Whole found | Called plain | Found, with it and its twins absent |")
    for library in (printed(), printed_parts()):
        rows = []
        with meshdex.open(library.db) as shapes:
            for number, whole, rng in islice(solids(library.files[: library.asked], seed), queries):
                (piece, points), own = broken_query(whole, rng), library.id_of(number)
                hits = [hit for hit in shapes.search(piece, match="part", k=20) if hit.id == own]
                shapes.update(own, {"number": number})
                others = shapes.search(piece, match="part", where=f"number!={number}")
                false = any(
                    hit.found and not lies_on(points, shapes.file(hit.id).load(), hit.transform)
                    for hit in others
                )
                rows.append((any(h.found for h in hits), any(h.plain for h in hits), false))
        shares = " | ".join(f"{share:.1%}" for share in np.mean(rows, axis=0))
        print(f"| {library.name} | {queries} | {shares} |", flush=True)


def shared_regions(library: Library, seed: int) -> Iterator[tuple[int, Mesh, list[Mesh]]]:
    """A region of a stored model, and unrelated models onto which it has been grafted."""
    for number, whole, rng in solids(library.files, seed):
        region = alterations.region(whole, rng, REGION_SHARE)
        if alterations.is_distinctive(region):
            hosts = (load(path) for path in rng.choice(library.files, HOSTS, replace=False))
            grafts = [alterations.grafted(region, host, rng, REGION_SHARE) for host in hosts]
            yield number, random_motion(region, rng), grafts


def regions(queries: int, seed: int) -> None:
    library, rows = printed(), []
    with (
        tempfile.TemporaryDirectory() as scratch,
        meshdex.open(shutil.copytree(library.db, Path(scratch, "db"))) as shapes,
    ):
        cases = []
        for number, region, grafts in islice(shared_regions(library, seed), queries):
            files = [
                meshdex.ModelFile(f"{number}-{place}.stl", stl_bytes(mesh))
                for place, mesh in enumerate(grafts)
            ]
            assert not shapes.add(files).failed
            cases.append((region, [library.id_of(number), *(file.name for file in files)]))
        for region, ids in cases:
            hits = shapes.search(region, match="part", k=20)
            listed = {hit.id for hit in hits if hit.found or hit.plain}
            rows.append([each in listed for each in ids])
        print(f"Among {len(shapes)} shapes, {np.mean(rows):.1%} of {np.size(rows)} are listed:")
    shares = np.mean(rows, axis=0)
    print(f"{shares[0]:.1%} of the regions' own models, and {shares[1:].mean():.1%} of the hosts")


def uploads(queries: int, seed: int) -> None:
    library, outcomes = printed(), defaultdict(list)
    cases = zip(RECIPES * queries, solids(library.files, seed), strict=False)
    with meshdex.open(library.db) as shapes:
        for recipe, (number, whole, rng) in cases:
            hits = shapes.search(altered(whole, recipe, rng), match="any", k=20)
            is_found = any(hit.found and hit.id == library.id_of(number) for hit in hits)
            for row in (*recipe, "alone" if len(recipe) == 1 else "two together", "all"):
                outcomes[row].append(is_found)
    print("| Alteration | Queries | Source found |")
    for row, found in outcomes.items():
        print(f"| {row} | {len(found)} | {np.mean(found):.1%} |")


def design_of(path: Path) -> str:
    return path.name.partition("__")[0]


def strangers(queries: int, seed: int) -> None:
    """Each upload is searched for without the files of its own design."""
    library, false = printed(), []
    cases = zip(count(), cycle(RECIPES), solids(library.files, seed), strict=False)
    with meshdex.open(library.db) as shapes:
        designs = sorted({design_of(path) for path in library.files})
        for number, path in enumerate(library.files):
            shapes.update(library.id_of(number), {"design": designs.index(design_of(path))})
        for _, recipe, (number, whole, rng) in islice(cases, queries):
            where = f"design!={designs.index(design_of(library.files[number]))}"
            hits = shapes.search(altered(whole, recipe, rng), match="any", where=where)
            if found := [library.files[int(Path(hit.id).stem)].name for hit in hits if hit.found]:
                false.append(number)
                print(library.files[number].name, *recipe, "is found as", *found[:3], sep=" | ")
    print(f"{len(false)} of {queries} are found as something of another design")


def cost(queries: int, seed: int) -> None:
    """Open3D is given the same upload and its source."""
    from benchmarks.pieces_cost import open3d_seconds, print_beside_open3d

    library, rows = printed(), []
    cases = zip(cycle(RECIPES), solids(library.files, seed), strict=False)
    with meshdex.open(library.db) as shapes:
        for recipe, (_, whole, rng) in islice(cases, queries + 1):
            upload = altered(whole, recipe, rng)
            file = meshdex.ModelFile("upload.stl", stl_bytes(upload))
            theirs, began = open3d_seconds(upload, whole), time.perf_counter()
            shapes.search(file, match="any")
            rows.append((theirs, time.perf_counter() - began))
    print_beside_open3d("An upload", rows)


if __name__ == "__main__":
    defaults = {broken: 150, regions: 30, uploads: 8, strangers: 280, cost: 70}
    [measure] = (each for each in defaults if each.__name__ == sys.argv[1])
    given = [*map(int, sys.argv[2:])]
    measure(*given, *(defaults[measure], SEED)[len(given) :])
