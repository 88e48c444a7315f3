"""One side of `benchmarks.waits`. It uses only what release 0.1.0 has too, and prints JSON."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

import meshdex
from meshdex_index.settings import Settings

try:
    from meshdex.server.lifecycle import ServeOptions, Server
except ModuleNotFoundError:
    from meshdex.serving import ServeOptions, Server  # in release 0.1.0

Timings = Iterator[tuple[str, float]]


def milliseconds(call: Callable[[], object], most_calls: int = 100) -> float:
    """The median of as many calls as begin within a second."""
    taken: list[float] = []
    while len(taken) < most_calls and sum(taken) < 1:
        began = time.perf_counter()
        call()
        taken.append(time.perf_counter() - began)
    return 1000 * statistics.median(taken)


def small_parts(parts: Path) -> list[Path]:
    return sorted(path for path in parts.glob("*.stl") if "large" not in path.name)


def thumbnails(parts: Path, db: Path) -> Timings:
    pictured = {"STEP": "part.step", "2.4 million triangles": "large.stl"}
    with meshdex.open(db) as shapes:
        report = shapes.add([*small_parts(parts), *(parts / name for name in pictured.values())])
        assert not report.failed, report.failed
        shapes.thumbnail("0.stl")
        for title, name in pictured.items():
            yield f"Thumbnail, {title}, first", milliseconds(partial(shapes.thumbnail, name), 1)

    with (
        Server(Settings(db=str(db)), ServeOptions(port=0, web_port=0)) as server,
        meshdex.connect(server.address) as remote,
        meshdex.open(db) as local,
    ):

        def fetch(call: str, body: bytes | None = None) -> bytes:
            headers = {"content-type": "application/json"}
            with urlopen(Request(f"{server.web_url}api/{call}", body, headers)) as response:
                return response.read()

        interfaces = {
            "`open`": (partial(local.search, id="0.stl"), local.thumbnail),
            "gRPC": (partial(remote.search, id="0.stl"), remote.thumbnail),
            "the page": (
                partial(fetch, "search", b'{"id": "0.stl"}'),
                lambda name: fetch(f"thumbnail?id={name}"),
            ),
        }
        for interface, (search, draw) in interfaces.items():
            search()
            yield f"Search, {interface}", milliseconds(search)
            for title, name in pictured.items():
                draw(name)
                yield f"Thumbnail, {title}, {interface}", milliseconds(partial(draw, name))


def search_by_id(models: Path, db: Path) -> Timings:
    """`db` may be left from an earlier run of this side."""
    with meshdex.open(db) as shapes:
        if not len(shapes):
            shapes.add(models)
    with (
        Server(Settings(db=str(db)), ServeOptions(port=0)) as server,
        meshdex.connect(server.address) as remote,
        meshdex.open(db) as local,
    ):
        ids = local.ids()[::2]
        for interface, shapes in (("`open`", local), ("gRPC", remote)):
            for _ in range(2):  # the first round fills the caches
                taken = [milliseconds(partial(shapes.search, id=each), 1) for each in ids]
            yield f"Search by id, {len(local)} shapes, {interface}", statistics.median(taken)


def compare(parts: Path, db: Path) -> Timings:
    with meshdex.open(db) as shapes:
        shapes.add(sorted(parts.glob("*.stl")))
        for other in ("copy.stl", "1.stl"):
            shapes.compare("0.stl", other)
        pair = partial(shapes.compare, "large.stl", "large-copy.stl")
        yield "`compare`, 2.4 million triangles and a turned, shuffled copy", milliseconds(pair, 1)
        pairs = [partial(shapes.compare, f"{n}.stl", f"{n + 1}.stl") for n in range(11)]
        yield "`compare`, two unlike parts", statistics.median(milliseconds(p, 1) for p in pairs)


def first_use(parts: Path, db: Path) -> Timings:
    """With the kernel cache beside `db`, which is empty unless the caller has put some there."""
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(db.with_name("kernels"))}
    shutil.rmtree(db, ignore_errors=True)
    commands = {
        "add": small_parts(parts),
        "search": [parts / "0.stl", "--picture", db.with_name("hits.png")],
        "duplicates": [],
    }
    total = 0.0
    for name, arguments in commands.items():
        command = [sys.executable, "-P", "-m", "meshdex", name, *arguments, "--db", db]
        run = partial(subprocess.run, command, env=environment, capture_output=True, check=True)
        total += (taken := milliseconds(run, 1))
        yield f"First `{name}`", taken
    yield "First use, all three", total


if __name__ == "__main__":
    probe = {each.__name__: each for each in (thumbnails, search_by_id, compare, first_use)}[
        sys.argv[1]
    ]
    print(json.dumps(dict(probe(Path(sys.argv[2]), Path(sys.argv[3])))))
