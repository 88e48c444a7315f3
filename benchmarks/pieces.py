"""How often a piece, a scan or a supported print finds its whole first.

python -m benchmarks.pieces accuracy [QUERIES [ROW ...]]   on two sets, at real size and any scale
python -m benchmarks.pieces bunny                three real laser scans
python -m benchmarks.pieces absent [QUERIES]     how often a hit is called found with the whole gone
python -m benchmarks.pieces growth [QUERIES]     among 1,000 to 20,000 ingested shapes
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from pathlib import Path

import numpy as np
from numpy.random import Generator

import meshdex
from benchmarks.datasets import dataset
from benchmarks.workspace import DATABASES, built, load, mesh_files
from meshdex_shapes.generate import generate_shapes
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial import damage, judging
from meshdex_shapes.partial.surfels import mesh_surfels
from meshdex_shapes.posed_mesh import PosedMesh
from scripts.assemblies import assembly, stretched

SEED = 2
_FEWER = 1 / 3  # of the queries, for the lesser rows
_REGULAR_FOLDERS = {"Fasteners", "Profiles EN"}  # one part in hundreds of sizes


@dataclass(frozen=True)
class Kind:
    """A row of the table. `scales` says whether to ask at real size, at any scale, or both."""

    make: Callable[[Mesh, Generator], Mesh | np.ndarray]
    scales: tuple[bool, ...] = (False, True)
    match: str = "part"
    share_of_queries: float = 1.0


KINDS = {
    "A third": Kind(damage.piece),
    "One depth view": Kind(damage.scan),
    "2,048 points of the whole": Kind(damage.whole_cloud, (True,)),
    "On supports that are a third of the area": Kind(damage.on_supports, (False,), "contents"),
    "On supports that are two thirds": Kind(
        partial(damage.on_supports, share=2 / 3), (False,), "contents", _FEWER
    ),
    "A half": Kind(partial(damage.piece, share=1 / 2), share_of_queries=_FEWER),
    "A fifth": Kind(partial(damage.piece, share=1 / 5), share_of_queries=_FEWER),
    "A tenth": Kind(partial(damage.piece, share=1 / 10), share_of_queries=_FEWER),
    "A third with a rough broken face": Kind(damage.broken_piece, share_of_queries=_FEWER),
}


class Library:
    """Stored files, each with its number as its id. Queries are made from the first `asked`."""

    def __init__(self, name: str, files: list[Path], asked: int) -> None:
        self.name, self.files, self.asked = name, files, asked
        self.db = built(DATABASES / f"pieces-{name}", self._ingest)

    def _ingest(self, db: Path) -> None:
        with meshdex.open(db) as shapes:
            models = [
                meshdex.ModelFile(f"{number}{path.suffix}", path.read_bytes())
                for number, path in enumerate(self.files)
            ]
            assert not shapes.add(models).failed

    def id_of(self, number: int) -> str:
        return f"{number}{self.files[number].suffix}"

    def sample(self, count: int) -> Iterator[tuple[int, Mesh, Generator]]:
        """Each shape comes once before any comes again."""
        order = np.random.default_rng(SEED).permutation(self.asked)
        for turn, number in enumerate(np.resize(order, count).tolist()):
            yield number, load(self.files[number]), np.random.default_rng((SEED, turn))


def princeton() -> Library:
    files = mesh_files("psb-train")
    return Library("princeton", files, len(files))


def printed_parts() -> Library:
    thor = mesh_files("thor-parts")
    others = sorted((dataset("pictured") / "objects").glob("*.glb"))
    others += [path for path in mesh_files("part-library") if not _REGULAR_FOLDERS & {*path.parts}]
    return Library("thor", thor + others, len(thor))


def make_query(kind: Kind, whole: Mesh, rng: Generator, any_scale: bool) -> tuple:
    """The query, and its source at the query's scale: up to three times larger or smaller."""
    factor = rng.uniform(1.2, 3) ** rng.choice([-1, 1])
    source = Mesh(whole.vertices * (factor if any_scale else 1), whole.faces)
    return kind.make(source, rng), source


def fits_as_well(
    shapes: meshdex.Collection, kind: Kind, query: object, source: Mesh, hit: meshdex.Hit
) -> bool:
    judge = judging.covers_as_much if kind.match == "part" else judging.explains_as_much
    mesh = shapes.file(hit.id).load()
    return judge(query, source, mesh, np.reshape(hit.transform, (4, 4)))


def first_hits(
    shapes: meshdex.Collection, library: Library, kind: Kind, any_scale: bool, count: int
) -> str:
    """The percentage of right first hits; in brackets, of those that are the very file."""
    own = right = 0
    for number, whole, rng in library.sample(count):
        query, source = make_query(kind, whole, rng, any_scale)
        try:
            hit = shapes.search(query, match=kind.match)[0]
        except meshdex.MeshError:  # too thin to show in a scan: a miss
            continue
        is_own = hit.id == library.id_of(number)
        own += is_own
        right += is_own or fits_as_well(shapes, kind, query, source, hit)
    return f"{100 * right / count:.1f} ({100 * own / count:.0f})"


def accuracy(queries: int, *rows: str) -> None:
    libraries = princeton(), printed_parts()
    sizes = ", ".join(f"{len(library.files)} {library.name}" for library in libraries)
    print(f"Among {sizes}\n\n| Query | Queries | Princeton | any scale | Thor | any scale |")
    with meshdex.open(libraries[0].db) as first, meshdex.open(libraries[1].db) as second:
        for title, kind in KINDS.items():
            if rows and not title.startswith(rows):
                continue
            count = round(queries * kind.share_of_queries)
            cells = (
                first_hits(shapes, library, kind, free, count) if free in kind.scales else ""
                for shapes, library in zip((first, second), libraries, strict=True)
                for free in (False, True)
            )
            print(f"| {title} | {count} | {' | '.join(cells)} |", flush=True)


def bunny(_: int) -> None:
    folder = dataset("odd-files") / "bunny"
    with tempfile.TemporaryDirectory() as scratch:
        db = shutil.copytree(princeton().db, Path(scratch, "db"))
        with meshdex.open(db) as shapes:
            shapes.add(folder / "bun_zipper_res2.ply")
            for scan in ("bun000", "bun180", "chin"):
                hits = shapes.search(folder / f"{scan}.ply", k=2)
                print(scan, *(f"| {hit.id} {hit.coverage:.3f}" for hit in hits))


def is_irregular(mesh: Mesh) -> bool:
    """No direction has a tenth of the area facing it, or facing away, to within 5°."""
    normals = mesh_surfels(PosedMesh(mesh), 512).normals
    return (np.abs(normals.T @ normals) > np.cos(np.radians(5))).mean(axis=1).max() < 0.1


def absent(queries: int) -> None:
    print("| Query | Set | Shapes | Queries | Called found | And not a twin |")
    for title, library in product(("A third", "One depth view"), (princeton(), printed_parts())):
        outcomes = {True: [], False: []}
        with meshdex.open(library.db) as shapes:
            for number, whole, rng in library.sample(min(queries, library.asked)):
                shapes.update(library.id_of(number), {"number": number})
                query, source = make_query(KINDS[title], whole, rng, False)
                hits = shapes.search(query, match="part", where=f"number!={number}")
                assert hits and all(hit.id != library.id_of(number) for hit in hits)
                found = [hit for hit in hits if hit.found]
                twins = (fits_as_well(shapes, KINDS[title], query, source, hit) for hit in found)
                outcomes[is_irregular(whole)].append((bool(found), bool(found) > any(twins)))
        for irregular, rows in outcomes.items():
            shares = " | ".join(f"{share:.1%}" for share in np.mean(rows or [[0, 0]], 0))
            sort = "irregular" if irregular else "with flat faces"
            print(f"| {title} | {library.name} | {sort} | {len(rows)} | {shares} |", flush=True)


def other_shapes() -> Iterator[Mesh]:
    """Generated shapes, each of about the size of a Princeton mesh, so that size tells nothing."""
    rng = np.random.default_rng(SEED)
    for shape in generate_shapes(10**6, seed=SEED):
        for mesh in (stretched(shape.mesh, rng), assembly(rng)):
            yield Mesh(mesh.vertices / np.ptp(mesh.vertices, axis=0).max(), mesh.faces)


def fill_up(shapes: meshdex.Collection, size: int, others: Iterator[tuple[int, Mesh]]) -> None:
    """Add the next of the numbered `others` until there are `size` shapes."""
    while missing := min(size - len(shapes), 1000):
        run = islice(others, missing)
        shapes.add([meshdex.ModelFile(f"other-{n}.stl", stl_bytes(m)) for n, m in run])


def growth(queries: int) -> None:
    library, others = princeton(), enumerate(other_shapes())
    db = DATABASES / "pieces-growth"
    shutil.rmtree(db, ignore_errors=True)
    shutil.copytree(library.db, db)
    cells = [(title, free) for title in ("A third", "One depth view") for free in (False, True)]
    cells.append(("On supports that are a third of the area", False))
    print("| Shapes |", " | ".join(title + ", any scale" * free for title, free in cells), "|")
    with meshdex.open(db) as shapes:
        for size in (1000, 5000, 20_000):
            fill_up(shapes, size, others)
            row = (first_hits(shapes, library, KINDS[t], free, queries) for t, free in cells)
            print(f"| {size:,} | {' | '.join(row)} |", flush=True)
    shutil.rmtree(db)


if __name__ == "__main__":
    measure = {each.__name__: each for each in (accuracy, bunny, absent, growth)}[sys.argv[1]]
    measure(int(sys.argv[2]) if len(sys.argv) > 2 else 120, *sys.argv[3:])
