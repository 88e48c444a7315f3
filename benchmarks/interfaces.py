"""Each command, API call and RPC, on 904 shapes and on 20,000."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

import meshdex
from benchmarks.search import milliseconds
from benchmarks.workspace import ingested, load, mesh_files
from meshdex_index.search.methods import METHODS
from meshdex_shapes.descriptors.describe import describe
from tests.servers import command, free_port, meshdex_process

LIBRARIES = "import click, faiss, numba, numpy, sqlalchemy, zstandard"


def median_milliseconds(call: Callable[[int], object], times: int = 9) -> float:
    return float(np.median(milliseconds(call, range(times + 1))[1:]))


def in_turns(calls: Iterable[Callable[[], object]], rounds: int) -> list[float]:
    """The median milliseconds of each call. They take turns, since the machine's speed drifts."""
    calls = list(calls)
    taken = [milliseconds(lambda call: call(), calls) for _ in range(rounds + 1)]
    return np.median(taken[1:], axis=0).tolist()


def call_times(shapes: meshdex.Collection, prefix: str) -> dict[str, float]:
    ids, files = shapes.ids(), mesh_files("mcgill")
    calls = {
        "search by id": lambda n: shapes.search(id=ids[n]),
        "search by id, edba": lambda n: shapes.search(id=ids[n], method="edba"),
        "search by id, octree": lambda n: shapes.search(id=ids[n], method="octree"),
        "search by id, k = 500": lambda n: shapes.search(id=ids[n], k=500),
        "search by file": lambda n: shapes.search(files[n]),
        "100 searches in a batch": lambda _: shapes.search_batch(ids=ids[:100]),
        "add one file": lambda n: shapes.add(files[n], id=f"{prefix}{n}"),
        "update": lambda n: shapes.update(f"{prefix}{n}", {"n": n}),
        "remove": lambda n: shapes.remove(f"{prefix}{n}"),
        "get": lambda n: shapes.get(ids[n]),
        "page of 100": lambda n: shapes.page(ids[n]),
        "all ids": lambda _: shapes.ids(),
        "status": lambda _: shapes.status(),
        "original file": lambda n: shapes.file(ids[n]),
        "thumbnail": lambda n: shapes.thumbnail(ids[n]),
        "compare": lambda n: shapes.compare(ids[n], ids[n + 1]),
    }
    return {title: median_milliseconds(call) for title, call in calls.items()}


def print_upload_overhead(shapes: meshdex.Collection) -> None:
    """A search by upload, over reading and describing that mesh plus a search by id."""
    needed = [descriptor.name for descriptor in METHODS["best"].descriptors]
    files = mesh_files("psb-train")[::3]
    steps = (
        lambda path: describe(load(path)),
        lambda path: describe(load(path), needed),
        lambda path: shapes.search(id=f"db/{path.name}"),
        shapes.search,
    )
    whole, least, by_id, by_upload = in_turns(
        (lambda step=step: [step(path) for path in files] for step in steps), 9
    )
    print(f"Search by upload over gRPC: {by_upload / len(files):.1f} ms, which is")
    for title, describing in (("every descriptor", whole), ("only those of best", least)):
        print(f"- {by_upload / (describing + by_id):.2f} times its parts, describing {title}")


def command_times(db: Path, address: str) -> None:
    query = mesh_files("mcgill")[0]
    lines = {
        f"python -c '{LIBRARIES}'": [sys.executable, "-c", LIBRARIES],
        "meshdex search FILE": command("search", query, "--db", db),
        "meshdex search --id": command("search", "--id", "db/m100.off", "--db", db),
        "meshdex search FILE --server": command("search", query, "--server", address),
        "meshdex add, one unchanged file": command("add", query, "--db", db),
        "meshdex status": command("status", "--db", db),
        "meshdex list": command("list", "--db", db),
        "meshdex compare": command("compare", query, mesh_files("mcgill")[1]),
        "meshdex --help": command("--help"),
    }
    print("\n| Command | ms | Times the bare import |\n|---|---:|---:|")
    run = partial(subprocess.run, capture_output=True, check=True)
    taken = in_turns((partial(run, line) for line in lines.values()), 11)
    for title, median in zip(lines, taken, strict=True):
        print(f"| `{title}` | {median:.0f} | {median / taken[0]:.2f} |")


def main() -> None:
    columns = {}
    for name in ("psb-train", "library"):
        with tempfile.TemporaryDirectory() as scratch:
            db, port = shutil.copytree(ingested(name), Path(scratch) / "db"), free_port()
            with meshdex_process(scratch, "serve", "--db", db, "--port", port) as server:
                server.wait_for("Serving")
                with meshdex.open(db) as local, meshdex.connect(f"127.0.0.1:{port}") as remote:
                    for kind, shapes in (("open", local), ("connect", remote)):
                        columns[f"{kind}, {len(shapes):,}"] = call_times(shapes, kind)
                    if name == "psb-train":
                        print_upload_overhead(remote)
                        command_times(db, f"127.0.0.1:{port}")
    print(f"\n| Call, ms | {' | '.join(columns)} |\n|---|" + "---:|" * len(columns))
    for title in next(iter(columns.values())):
        print(f"| {title} | {' | '.join(f'{column[title]:.1f}' for column in columns.values())} |")


if __name__ == "__main__":
    main()
