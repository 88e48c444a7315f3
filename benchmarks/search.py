"""Whole gRPC searches by id, beside one single-threaded flat FAISS scan of a million vectors.

python -m benchmarks.search [SIZE ...]

Each collection is built by its first run, and kept. A million take 8 GB and five minutes.
"""

import contextlib
import itertools
import mmap
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import faiss
import numpy as np
import psutil

import meshdex
from benchmarks.blending import Blender, generated, generated_id, metadata_of
from benchmarks.memory import anonymous_megabytes
from benchmarks.workspace import ingested
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.replica import upkeep
from meshdex_index.replica.replica import Replica
from meshdex_index.settings import Settings
from tests.servers import free_port, meshdex_process

SIZES = (1000, 10_000, 100_000, 1_000_000)
QUERIES = 2000
FILTERS = {"none": None, "50%": {"half": 0}, "1%": {"hundredth": 0}, "0.01%": {"rare": 0}}
EVICTED = {0.0: "none", 0.1: "a tenth", 0.5: "half", 1.0: "all"}
_SPAWN = multiprocessing.get_context("spawn")


def milliseconds(call: Callable[[object], object], arguments: list) -> np.ndarray:
    taken = []
    for argument in arguments:
        began = time.perf_counter()
        call(argument)
        taken.append(time.perf_counter() - began)
    return 1000 * np.array(taken)


def flat_scan_milliseconds() -> float:
    faiss.omp_set_num_threads(1)
    vectors = np.random.default_rng(0).random((1_000_000, 128), np.float32)
    index = faiss.IndexFlatL2(128)
    index.add(vectors)
    return float(np.median(milliseconds(lambda q: index.search(q[None], 10), list(vectors[:50]))))


def recall(shapes: meshdex.Collection, ids: list[str], where: dict | None) -> float:
    """The share of the top 10 of `exact=True` that the default search returns."""
    kept = total = 0
    for shape_id in ids:
        found, exact = (
            {hit.id for hit in shapes.search(id=shape_id, where=where, exact=exact)}
            for exact in (False, True)
        )
        kept, total = kept + len(found & exact), total + len(exact)
    return kept / total if total else float("nan")


def some_ids(count: int, seed: int, queries: int = QUERIES) -> list[str]:
    return [generated_id(n) for n in np.random.default_rng(seed).integers(count, size=queries)]


def searches_a_second(address: str, count: int, seed: int, start: object) -> float:
    with meshdex.connect(address) as shapes:
        ids = some_ids(count, seed, QUERIES // 4)
        start.wait()
        return 1000 / milliseconds(lambda shape_id: shapes.search(id=shape_id), ids).mean()


def throughputs(address: str, count: int) -> np.ndarray:
    """Of one client process and of two. They take turns, since the machine's speed drifts."""
    seeds = itertools.count(10)
    with _SPAWN.Manager() as manager, _SPAWN.Pool(2) as pool:

        def together(clients: int) -> float:
            start = manager.Barrier(clients)
            arguments = [(address, count, next(seeds), start) for _ in range(clients)]
            return sum(pool.starmap(searches_a_second, arguments))

        return np.median([(together(1), together(2)) for _ in range(5)], axis=0)


def batch_gain(shapes: meshdex.Collection, count: int) -> float:
    """How many times as fast `search_batch` answers. The two take turns, on different queries."""
    gains = []
    for seed in range(30, 40, 2):
        single = milliseconds(lambda each: shapes.search(id=each), some_ids(count, seed, 256))
        batch = milliseconds(
            lambda ids: shapes.search_batch(ids=ids), [some_ids(count, seed + 1, 256)]
        )
        gains.append(single.sum() / batch.sum())
    return float(np.median(gains))


def churn(db: Path, count: int, started: object, stop: object, changes: object) -> None:
    """Another process adds ten shapes and removes them again, ten times a second."""
    from meshdex_index.catalog import shapes

    files = Blender().files(range(count, count + 10))
    with meshdex.open(db) as collection:
        started.set()
        while not stop.wait(0.05):
            with collection._service.catalog.write() as writer:
                shapes.insert(writer, 1, files)
            time.sleep(0.05)
            collection.remove([file.columns["id"] for file in files])
            changes.value += 2 * len(files)


@contextlib.contextmanager
def churning(db: Path, count: int) -> Iterator[object]:
    started, stop, changes = _SPAWN.Event(), _SPAWN.Event(), _SPAWN.Value("i", 0)
    process = _SPAWN.Process(target=churn, args=(db, count, started, stop, changes))
    process.start()
    started.wait()
    try:
        yield changes
    finally:
        stop.set()
        process.join()


def wait_until_idle(pid: int) -> None:
    """A new server reads its rerank data into memory in the background."""
    process, read = psutil.Process(pid), -1
    while process.cpu_percent(1) > 5 or read != (read := process.io_counters().read_bytes):
        pass


def evict(replica: Replica, share: float) -> None:
    """Drop the first `share` of each file of rerank data from memory."""
    for cache in replica._records.values():
        if length := int(share * (mapped := cache._map()).nbytes):
            mapped.base.obj.madvise(mmap.MADV_DONTNEED, 0, length)
            with cache._path.open("rb") as file:
                os.fdatasync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, length, os.POSIX_FADV_DONTNEED)


def short_page_cache(count: int) -> Iterator[tuple[str, float, float]]:
    """The median ms and major faults of searches, with rerank data dropped before each one.

    The server runs in this process, since only its owner can drop a mapping's pages.
    """
    settings, options = (
        Settings(db=str(generated(count))),
        ServeOptions(port=0, compiles_first=False),
    )
    with Server(settings, options) as server, meshdex.connect(server.address) as shapes:
        replica = server.engine.database.replica(1)
        wait_until_idle(os.getpid())
        for seed, (share, title) in enumerate(EVICTED.items(), 20):
            taken, faults = [], -resource.getrusage(resource.RUSAGE_SELF).ru_majflt
            for shape_id in some_ids(count, seed, 200):
                evict(replica, share)
                taken += list(milliseconds(lambda each: shapes.search(id=each), [shape_id]))
            faults += resource.getrusage(resource.RUSAGE_SELF).ru_majflt
            yield title, float(np.median(taken)), faults / len(taken)


def measure(count: int, scratch: Path) -> dict[str, str]:
    db, port = generated(count), free_port()
    address, row = f"127.0.0.1:{port}", {}
    began = time.perf_counter()
    with meshdex_process(scratch, "serve", "--db", db, "--port", port) as server:
        server.wait_for("Serving")
        with meshdex.connect(address) as shapes:

            def timed(seed: int, queries: int = QUERIES, **options: object) -> np.ndarray:
                ids = some_ids(count, seed, queries)
                return milliseconds(lambda shape_id: shapes.search(id=shape_id, **options), ids)

            timed(0, 1)
            row["Start to first answer, s"] = f"{time.perf_counter() - began:.1f}"
            row["Median of the first 500, ms"] = f"{np.median(timed(1, 500)):.2f}"
            wait_until_idle(server.popen.pid)
            flat, median = flat_scan_milliseconds(), np.median(timed(2))
            row["Flat scan of a million, ms"] = f"{flat:.1f}"
            row["Median search, ms"] = f"{median:.2f}"
            row["Times faster than the scan"] = f"{flat / median:.1f}"
            for title, where in FILTERS.items():
                share = recall(shapes, some_ids(count, 3, 300), where)
                taken = np.median(timed(4, 200, where=where))
                row[f"Filter {title}: recall, and ms"] = f"{share:.1%}, {taken:.1f}"
            one, two = throughputs(address, count)
            row["Searches a second: one client, two"] = f"{one:.0f}, {two:.0f} ({two / one:.2f}×)"
            row["A batch's rate over that of single calls"] = f"{batch_gain(shapes, count):.1f}"
            with churning(db, count) as changes:
                taken = timed(5, 2 * QUERIES)
            middle, slow = np.percentile(taken, (50, 99))
            rate = 1000 * changes.value / taken.sum()
            row["While changing: median, p99, ms"] = (
                f"{middle:.2f}, {slow:.2f} ({slow / middle:.1f}×)"
            )
            row["Changes a second meanwhile"] = f"{rate:.0f}"
            row["Anonymous memory, MB"] = f"{anonymous_megabytes(server.popen.pid):.0f}"
    for title, taken, faults in short_page_cache(count):
        name = f"With {title} of the rerank data on disk: ms, times faster, major faults"
        row[name] = f"{taken:.2f}, {flat / taken:.1f}, {faults:.0f}"
    return row


def real_recall(scratch: Path) -> None:
    """The same inverted index on really ingested shapes, scanning the share it would of 100,000."""
    from meshdex_index.replica import vectors

    db = shutil.copytree(
        ingested("library"), scratch / "real", ignore=shutil.ignore_patterns("files")
    )
    upkeep.FIT_FROM = 1
    with meshdex.open(db) as shapes:
        ids = shapes.ids()
        for number, shape_id in enumerate(ids):
            shapes.update(shape_id, metadata_of(number))
        shapes._service.database.prepare_indexes(1, len(ids))
        for title, divisor in (("as shipped", 1), ("a fifth of it", 5)):
            vectors.SCANNED //= divisor
            vectors._LEAST_PROBES //= divisor
            shares = (f"{t} {recall(shapes, ids[::50], where):.1%}" for t, where in FILTERS.items())
            print(f"\nRecall on {len(ids):,} real shapes, scanning {title}: {', '.join(shares)}")


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or SIZES
    with tempfile.TemporaryDirectory() as scratch:
        rows = [measure(count, Path(scratch)) for count in sizes]
        print(f"| Generated shapes | {' | '.join(f'{size:,}' for size in sizes)} |")
        print("|---|" + "---:|" * len(sizes))
        for title in rows[0]:
            print(f"| {title} | {' | '.join(row[title] for row in rows)} |")
        if not sys.argv[1:]:
            real_recall(Path(scratch))


if __name__ == "__main__":
    main()
