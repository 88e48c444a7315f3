"""How long a plain search takes on a server that is busy with every kind of expensive call.

python -m benchmarks.contention [--seconds 60] [--workers 2]

A step is one call of a child process, or one ranking in the server itself. The search should take
at most twice the longest step.
"""

import argparse
import itertools
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import psutil

import meshdex
from benchmarks.workspace import load, mesh_files
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.search import hits
from meshdex_index.settings import Settings
from meshdex_shapes.geometry.perturb import random_motion
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_workers import cores
from meshdex_workers.sandbox import children

WRITE_KEY, READ_KEY = "w" * 16, "r" * 16
CALLERS = {"compare": 16, "read-only duplicates": 16}  # at once; the other calls have one each


def as_file(mesh: Mesh, name: str = "query") -> meshdex.ModelFile:
    return meshdex.ModelFile(f"{name}.stl", stl_bytes(mesh))


@contextmanager
def stocked_server(
    meshes: Sequence[Mesh], workers: int, **options: Any
) -> Iterator[tuple[meshdex.Collection, meshdex.Collection]]:
    """A client that may write, and one that may only read. Each mesh has a moved copy."""
    serving = ServeOptions(port=0, write_keys=[WRITE_KEY], read_keys=[READ_KEY], **options)
    with (
        tempfile.TemporaryDirectory() as db,
        Server(Settings(db=db, workers=workers), serving) as server,
        meshdex.connect(server.address, api_key=WRITE_KEY) as writer,
        meshdex.connect(server.address, api_key=READ_KEY) as reader,
    ):
        rng = np.random.default_rng(0)
        for number, mesh in enumerate(meshes):
            writer.add(as_file(mesh), id=f"{number}", metadata={"kind": number % 2})
            writer.add(as_file(random_motion(mesh, rng)), id=f"{number} moved")
        yield writer, reader


def expensive_calls(
    writer: meshdex.Collection, reader: meshdex.Collection, meshes: Sequence[Mesh]
) -> dict[str, Callable[[], object]]:
    rng, numbers = np.random.default_rng(1), itertools.count()

    def add() -> None:
        """Each time it replaces the same shapes, so that the other calls do not grow."""
        files = [as_file(random_motion(mesh, rng), f"new {n}") for n, mesh in enumerate(meshes)]
        writer.add(files, replace=True)

    def compare() -> None:
        number = next(numbers)
        reader.compare(f"{number % len(meshes)}", f"{(number + 1) % len(meshes)}")

    return {
        "compare": compare,
        "read-only duplicates": reader.duplicates,
        "duplicates": lambda: writer.duplicates(contained=True),
        "verify": lambda: reader.search(id="0", verify=True),
        "distinct": lambda: reader.search(id="0", distinct=True),
        "batch": lambda: reader.search_batch([as_file(mesh) for mesh in meshes]),
        "piece": lambda: reader.search(as_file(meshes[0]), match="part"),
        "families": writer.families,
        "suggestions": lambda: writer.suggest("kind"),
        "evaluation": lambda: writer.evaluate(methods="best", sample=len(meshes) // 2),
        "add": add,
    }


def add_archive(writer: meshdex.Collection, files: Sequence[Path]) -> None:
    """The client unpacks it, and here shares its process and its cores with the server."""
    import libarchive

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "parts.7z")
        with libarchive.file_writer(str(path), "7zip", options="compression=deflate") as archive:
            for file in files:
                archive.add_files(str(file), pathname=file.name)
        writer.add(path, replace=True)


@contextmanager
def counted_children() -> Iterator[list[int]]:
    """Notes how many children the system lists, each time that one has been started."""
    counts, start = [], children._Child

    def start_and_count(*preload: str) -> object:
        child = start(*preload)
        counts.append(sum(map(_is_sandbox_child, psutil.Process().children())))
        return child

    with mock.patch.object(children, "_Child", start_and_count):
        yield counts


def _is_sandbox_child(process: psutil.Process) -> bool:
    try:
        return "meshdex_workers.sandbox.child_main" in process.cmdline()
    except psutil.Error:
        return False


@contextmanager
def timed_steps() -> Iterator[list[float]]:
    """Batches of files and plain searches are left out, which can only shorten the longest."""
    seconds = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            began, result = time.perf_counter(), function(*arguments, **named)
            is_batch = function is run_some and len(arguments[1]) > 1
            if (turn := cores._thread.turn) and turn.urgency == turn.urgency.LONG and not is_batch:
                seconds.append(time.perf_counter() - began)
            return result

        return call

    run_some = children._run_some
    with (
        mock.patch.object(children, "_run_some", timed(run_some)),
        mock.patch.object(hits, "search", timed(hits.search)),
    ):
        yield seconds


def measure(files: Sequence[Path], workers: int, seconds: float) -> None:
    meshes, stop = [load(path) for path in files], threading.Event()

    def repeat(call: Callable[[], object]) -> None:
        while not stop.is_set():
            call()

    def search() -> float:
        time.sleep(0.1)
        began = time.perf_counter()
        reader.search(query)
        return time.perf_counter() - began

    query = as_file(meshes[0])
    with (
        counted_children() as counts,
        ThreadPoolExecutor(64) as threads,
        stocked_server(meshes, workers) as (writer, reader),
    ):
        alone = [search() for _ in range(10)]
        calls = expensive_calls(writer, reader, meshes)
        calls["archive"] = lambda: add_archive(writer, files[:4])
        with timed_steps() as steps:
            callers = [
                threads.submit(repeat, call)
                for name, call in calls.items()
                for _ in range(CALLERS.get(name, 1))
            ]
            busy, until = [], time.monotonic() + seconds
            while time.monotonic() < until:
                busy.append(search())
        stop.set()
        for caller in filter(lambda each: each.done(), callers):
            caller.result()  # the others are cut off
    print(f"Search on an idle server, median: {np.median(alone):.3f} s")
    print(f"{len(busy)} searches on the busy one: median {np.median(busy):.3f} s")
    print(f"The slowest: {max(busy):.3f} s, {max(busy) / max(steps):.2f} times the longest step")
    print(f"The longest of {len(steps):,} steps: {max(steps):.3f} s")
    print(f"Most children at once: {max(counts)}, with {workers} workers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--parts", type=int, default=24, help="how many of Thor's parts to store")
    options = parser.parse_args()
    measure(mesh_files("thor-parts")[: options.parts], options.workers, options.seconds)


if __name__ == "__main__":
    main()
