"""A server with many users: many small collections, and one key's searches while another ingests.

python -m benchmarks.tenants [collections] [fairness]
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

import meshdex
from benchmarks.blending import Blender, generated_id
from benchmarks.memory import anonymous_megabytes
from benchmarks.search import milliseconds, wait_until_idle
from benchmarks.workspace import DATABASES, built, ingested, library, real_meshes, variant
from meshdex_index.catalog import collections, shapes, words
from meshdex_index.database import open_database
from meshdex_index.settings import Settings
from meshdex_index.versions import release
from meshdex_shapes.geometry.writing import stl_bytes
from tests.servers import free_port, meshdex_process

SHAPES, QUERIES = 100_000, 1000


def divided(count: int) -> Path:
    """A database of the same generated shapes, in so many collections."""

    def fill(db: Path) -> None:
        blender = Blender("psb-train")
        with (
            closing(open_database(Settings(db=str(db)))) as database,
            mock.patch.object(words, "enter", lambda *_: None),
        ):
            for start in range(0, SHAPES, 100):
                key = collections.ensure(database.catalog, shop_of(start, count)).key
                shapes.insert(database.catalog, key, blender.files(range(start, start + 100)))
            database.prepare_indexes(key, SHAPES // count)

    db = built(DATABASES / f"divided-{count}", fill)
    with closing(open_database(Settings(db=str(db)))) as database:
        for each in collections.every(database.catalog):  # or a server would reindex them
            collections.update(database.catalog, each.key, reindexed_to=release())
    return db


def shop_of(number: int, count: int) -> str:
    return f"shop-{number * count // SHAPES}"


@contextmanager
def serving(db: Path) -> Iterator[tuple[str, int]]:
    """The address and the process id of a server."""
    port = free_port()
    with (
        tempfile.TemporaryDirectory() as logs,
        meshdex_process(logs, "serve", "--db", db, "--port", port) as server,
    ):
        server.wait_for("Serving")
        yield f"127.0.0.1:{port}", server.popen.pid


def many_collections() -> None:
    print(
        "| Collections | In one, ms | Across all, ms | The first, s | Own MB | With mapped files |"
    )
    print("|---:|---:|---:|---:|---:|---:|")
    for count in (1, 1000):
        with serving(divided(count)) as (address, pid), meshdex.connect(address) as shop:

            def search(number: int, count: int = count, **options: object) -> None:
                shop.name = shop_of(number, count)
                assert len(shop.search(id=generated_id(number), **options)) == 10

            def across(number: int, count: int = count) -> None:
                search(number, **({"collections": "*"} if count > 1 else {}))

            numbers = np.random.default_rng(0).integers(SHAPES, size=QUERIES).tolist()
            first = milliseconds(across, numbers[:1])[0] / 1000
            wait_until_idle(pid)
            in_one = np.median(milliseconds(search, list(range(0, SHAPES, SHAPES // QUERIES))))
            wait_until_idle(pid)
            in_all = np.median(milliseconds(across, numbers))
            own, rss = anonymous_megabytes(pid), psutil.Process(pid).memory_info().rss / 1e6
            print(
                f"| {count:,} | {in_one:.1f} | {in_all:.1f} | {first:.1f} | {own:.0f} | {rss:.0f} |"
            )


def fairness() -> None:
    files, rng = library(), np.random.default_rng(1)
    meshes = real_meshes(10_000)
    with tempfile.TemporaryDirectory() as scratch:
        db = shutil.copytree(ingested("psb-train"), Path(scratch, "db"))
        with meshdex.open(db) as operator:
            quiet, bulk = operator.keys.add("quiet", "default"), operator.keys.add("bulk", "bulk")
            ids = operator.ids()
        with serving(db) as (address, pid), meshdex.connect(address, api_key=quiet.secret) as ours:

            def searches(count: int) -> np.ndarray:
                """Each after a pause, as users' come, and as leaves the other key some time."""
                taken = []
                for shape_id in rng.choice(ids, count).tolist():
                    time.sleep(0.01)
                    taken += [*milliseconds(lambda each: ours.search(id=each), [shape_id])]
                return np.array(taken)

            wait_until_idle(pid)
            idle, busy, waits = np.median(searches(QUERIES)), [], []
            adding = "add", files, "--server", address, "--collection", "bulk"
            began = time.perf_counter()
            with meshdex_process(scratch, *adding, MESHDEX_API_KEY=bulk.secret) as uploader:
                while uploader.popen.poll() is None:
                    busy += [*searches(200)]
                    mesh = variant(meshes[len(waits)], rng)
                    file = meshdex.ModelFile(f"new-{len(waits)}.stl", stl_bytes(mesh))
                    started = time.perf_counter()
                    assert ours.add(file).added == 1 and ours.search(id=file.name)
                    waits.append(time.perf_counter() - started)
                assert uploader.popen.returncode == 0
            middle, slow = np.percentile(busy, (50, 99))
            print(f"20,000 files took {time.perf_counter() - began:.0f} s")
            print(f"Idle median {idle:.2f} ms; meanwhile {middle:.2f}, and p99 {slow:.2f}")
            print(f"p99 over the idle median: {slow / idle:.1f}")
            print(f"A new file: median {np.median(waits):.2f} s, at most {max(waits):.2f} s")


if __name__ == "__main__":
    for name, run in {"collections": many_collections, "fairness": fairness}.items():
        if name in (sys.argv[1:] or [name]):
            run()
