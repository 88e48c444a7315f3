"""The table of `benchmarks.interfaces`: each call, its command, and the work that it must do."""

import itertools
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

import meshdex
from benchmarks.necessary import Necessary
from benchmarks.workspace import load, mesh_files
from meshdex_index.search.embeddings import unit_rows
from meshdex_shapes.descriptors.describe import describe
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial import damage
from meshdex_workers.sandbox import comparing, converting
from meshdex_workers.sandbox.model_inputs import ModelFile

SURVEYED = 200  # the surveys' own benchmarks take whole collections
FEW = f"number<{SURVEYED}"


@dataclass(frozen=True)
class Case:
    title: str
    call: Callable[[meshdex.Collection], object] | None
    necessary: Callable[[], object] | None = None
    command: Callable[[], list] | list | None = None


def write_inputs(folder: Path) -> None:
    """Queries that are in neither collection, and a folder to sync."""
    rng, files = np.random.default_rng(0), mesh_files("mcgill")[::9]
    (folder / "synced").mkdir(parents=True)
    for number, path in enumerate(files):
        shutil.copy(path, folder / "synced" / f"{number}{path.suffix}")
    mesh, torus = load(files[0]), trimesh.creation.torus(40, 12, 600, 500)
    apart = [load(path) for path in files[:5]]
    plate = trimesh.util.concatenate(
        [each.to_trimesh().apply_translation((500 * n, 0, 0)) for n, each in enumerate(apart)]
    )
    meshes = {"query": mesh, "piece": damage.piece(mesh, rng), "plate": plate, "large": torus}
    for name, each in meshes.items():
        arrays = np.array(each.vertices), np.array(each.faces, np.int32)
        (folder / f"{name}.stl").write_bytes(stl_bytes(Mesh(*arrays)))
    np.savetxt(folder / "scan.xyz", damage.scan(mesh, rng))


def label(shapes: meshdex.Collection) -> None:
    """Give each shape a `number`, and a third of the first few a `kind`."""
    ids = shapes.ids()
    values = [(each, "number", number) for number, each in enumerate(ids)]
    values += [(each, "kind", f"kind {n % 5}") for n, each in enumerate(ids[:SURVEYED:3])]
    shapes.accept([meshdex.Suggestion(*value, 1.0, "") for value in values])


def searches(ids: list[str], inputs: Path, bare: Necessary) -> list[Case]:
    query, one = inputs / "query.stl", ids[100]

    def case(title: str, asked: str | Path, flags: str | None = None, **options: object) -> Case:
        given = {"query" if isinstance(asked, Path) else "id": asked, **options}
        named = [asked] if isinstance(asked, Path) else ["--id", asked]
        command = None if flags is None else ["search", *named, *flags.split()]
        necessary = partial(bare.search, asked, **options)
        return Case(f"Search {title}", lambda s: s.search(**given), necessary, command)

    return [
        case("by id", one, ""),
        case("by id, `edba`", one, method="edba"),
        case("by id, `octree`", one, method="octree"),
        case("by id, 500 hits", one, k=500),
        case("by id, a filter of 500 values", one, where={"number": list(range(0, 1000, 2))}),
        case("by id, within 10% of its size", one, size_within=0.1),
        case("by a file", query, ""),
        case("by a file of 600,000 triangles", inputs / "large.stl", ""),
        case("by a piece", inputs / "piece.stl", "--match part", match="part"),
        case("by a scan", inputs / "scan.xyz", match="part"),
        case("for a plate's contents", inputs / "plate.stl", match="contents"),
        Case(
            "Search with feedback",
            lambda s: s.search(id=one, good=ids[:3], bad=ids[3:6]),
            partial(bare.search, one),
        ),
        Case(
            "Search, verified",
            lambda s: s.search(id=one, verify=True),
            partial(bare.verify, one),
            ["search", "--id", one, "--verify"],
        ),
        Case("Search, distinct", lambda s: s.search(id=one, distinct=True)),
        Case(
            "100 searches in a batch",
            lambda s: s.search_batch(ids=ids[:100]),
            lambda: list(map(bare.search, ids[:100])),
        ),
        Case(
            "A plate's parts",
            lambda s: s.find_parts(inputs / "plate.stl"),
            command=["parts", inputs / "plate.stl"],
        ),
    ]


def readings(ids: list[str], inputs: Path, bare: Necessary) -> list[Case]:
    query, (one, other) = inputs / "query.stl", ids[100:102]
    model, pair = bare.stored(one), (bare.stored(one), bare.stored(other))
    every_id, everything = "SELECT id FROM shapes ORDER BY collection, id", len(ids)
    tallies = partial(bare.sql, "SELECT * FROM tallies WHERE collection = 1")

    def rows(count: int) -> Callable[[], object]:
        return partial(bare.rows, count)

    def vectors() -> np.ndarray:
        bare.rows(everything)
        found = bare.sql("SELECT data FROM descriptors WHERE collection = 1 AND name = 'shortlist'")
        return unit_rows(np.array([np.frombuffer(data, np.int8) for (data,) in found]))

    def export(suffix: str, save: Callable, command: bool = False) -> Case:
        path = inputs / f"export.{suffix}"
        line = ["export", path] if command else None
        return Case(
            f"Export to .{suffix}", lambda s: s.export(path), lambda: save(path, vectors()), line
        )

    return [
        Case("Get", lambda s: s.get(one), rows(1), ["get", one]),
        Case("Get 900", lambda s: s.get_many(ids[:900]), rows(900)),
        Case("First page of 100", lambda s: s.page(), rows(100), ["list"]),
        Case("Last page of 100", lambda s: s.page(ids[-101]), rows(100)),
        Case("Last page, filtered", lambda s: s.page(ids[-101], where="number>0"), rows(100)),
        Case("Find a name", lambda s: list(s.find(one)), rows(1), ["find", one]),
        Case("Find by a filter", lambda s: list(s.find(where=FEW)), rows(SURVEYED)),
        Case("Every shape", lambda s: list(s.find()), rows(everything)),
        Case("Every id", lambda s: s.ids(), partial(bare.sql, every_id)),
        Case("Count", len, tallies),
        Case("Status", lambda s: s.status(), tallies, ["status"]),
        Case("Collections", lambda s: s.collections(), rows(1)),
        Case("Jobs", lambda s: s.jobs.list(limit=1), rows(1), ["jobs"]),
        Case("Removed shapes", lambda s: list(s.removed()), rows(1), ["removed"]),
        Case("Original file", lambda s: s.file(one), model.original),
        Case("Extract", lambda s: s.extract(one), partial(converting.convert, model, "stl")),
        Case("Thumbnail, kept", lambda s: s.thumbnail(one), rows(1)),
        Case(
            "Thumbnail of a file",
            lambda s: s.thumbnail(model=query),
            partial(comparing.draw_thumbnail, ModelFile(query.name, query.read_bytes()), 256),
        ),
        Case(
            "Compare",
            lambda s: s.compare(one, other),
            partial(comparing.compare_models, *pair),
            ["compare", one, other],
        ),
        Case(
            "Comparison picture",
            lambda s: s.comparison_picture(one, other),
            partial(comparing.draw_comparison, *pair),
        ),
        Case(
            "Embed a file", lambda s: s.embed(query), lambda: describe(load(query), ["shortlist"])
        ),
        Case("Vectors", lambda s: s.vectors(), vectors),
        export("npz", np.savez_compressed, command=True),
        export("parquet", lambda _, array: bare.sync(array.tobytes())),
        export("csv", partial(np.savetxt, fmt="%.9g")),
    ]


def surveys(ids: list[str], inputs: Path, bare: Necessary) -> list[Case]:
    def search_each() -> None:
        for shape_id in ids[:SURVEYED]:
            bare.search(shape_id, where=FEW)

    def rank_all() -> None:
        for shape_id in ids[:20]:
            bare.rank_all(shape_id)

    where, plan = ["--where", FEW], ["--labels", "kind", "--method", "best", "--sample", 20]
    return [
        Case(
            f"Families of {SURVEYED}",
            lambda s: s.families(where=FEW),
            search_each,
            ["families", *where],
        ),
        Case(
            f"Suggestions for {SURVEYED}",
            lambda s: s.suggest("kind", where=FEW),
            search_each,
            ["suggest", "kind", *where],
        ),
        Case(f"Duplicates of {SURVEYED}", lambda s: s.duplicates(where=FEW)),
        Case("Their stored result", lambda s: s.last_duplicates(), None, ["duplicates", "--last"]),
        Case(
            "Evaluate 20 queries",
            lambda s: s.evaluate("kind", methods="best", sample=20),
            rank_all,
            ["evaluate", *plan],
        ),
        Case("Its stored result", lambda s: s.evaluations.get(), None, ["evaluations"]),
    ]


def changes(ids: list[str], inputs: Path, bare: Necessary) -> list[Case]:
    query, synced, numbers = inputs / "query.stl", inputs / "synced", itertools.count()
    doomed = ids[SURVEYED:]

    def new_file(like: Path = query) -> Path:
        """With another header, so that its descriptors must be computed."""
        name = f"new-{next(numbers)}.stl"
        (inputs / name).write_bytes(name.encode().ljust(80) + like.read_bytes()[80:])
        return inputs / name

    def look_through() -> None:
        bare.rows(len([entry.stat() for entry in os.scandir(synced)]))

    large = inputs / "large.stl"
    return [
        Case(
            "Add a file",
            lambda s: s.add(new_file()),
            partial(bare.ingest, query),
            lambda: ["add", new_file()],
        ),
        Case(
            "Update",
            lambda s: s.update(ids[0], {"note": next(numbers)}),
            bare.sync,
            ["update", ids[0], "note=typed"],
        ),
        Case(
            "Remove", lambda s: s.remove(doomed.pop()), bare.sync, lambda: ["remove", doomed.pop()]
        ),
        Case(
            "Add 600,000 triangles", lambda s: s.add(new_file(large)), partial(bare.ingest, large)
        ),
        Case("Add 51 unchanged files", lambda s: s.add(synced), look_through, ["add", synced]),
        Case("Sync them", lambda s: s.sync(synced), look_through, ["add", synced, "--sync"]),
        Case("Reindex, with nothing stale", lambda s: s.reindex(), None, ["reindex"]),
        Case("Help", None, None, ["--help"]),
    ]


GROUPS = searches, readings, surveys, changes
