"""A long ingestion through Celery, PostgreSQL and an S3 store, with its rate in each tenth.

python -m benchmarks.cluster [FILES]

The files are variants of the real meshes of up to 1,000 triangles, so that what grows with the
collection is not hidden by describing. The store is moto's server, on this machine.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import fsspec
import numpy as np

import meshdex
from benchmarks.workspace import FILES, built, real_meshes, variant
from meshdex_shapes.geometry.writing import stl_bytes
from tests.servers import Postgres, Process, Redis, free_port, meshdex_process

WORKERS = 2


def small_files(count: int) -> Path:
    def write(folder: Path) -> None:
        rng, meshes = np.random.default_rng(0), real_meshes(1000)
        for number in range(count):
            path = folder / f"{number // 1000:03}" / f"{number:06}.stl"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(stl_bytes(variant(meshes[number % len(meshes)], rng)))

    return built(FILES / f"small-{count}", write)


@contextmanager
def bucket(scratch: Path) -> Iterator[str]:
    """The URL of a store. This process, and those that it starts, are set to reach it."""
    port = free_port()
    with Process([sys.executable, "-m", "moto.server", "-p", port], scratch / "s3.log") as server:
        server.wait_for("Running on")
        os.environ.update(
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}",
            AWS_ACCESS_KEY_ID="benchmark",
            AWS_SECRET_ACCESS_KEY="benchmark",
            AWS_EC2_METADATA_DISABLED="true",
        )
        fsspec.filesystem("s3").call_s3("create_bucket", Bucket="shapes")
        yield "s3://shapes/files"


def main(count: int) -> None:
    files = small_files(count)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        db = stack.enter_context(Postgres(fsync=True)).new_database()
        store, broker = (
            stack.enter_context(bucket(scratch)),
            stack.enter_context(Redis(scratch)).url,
        )
        os.environ["MESHDEX_INDEX_FOLDER"] = str(scratch / "indexes")
        shapes = stack.enter_context(meshdex.open(db, store=store, broker=broker))
        flags = "--db", db, "--store", store, "--broker", broker, "--workers", 1
        for _ in range(WORKERS):
            stack.enter_context(meshdex_process(scratch, "worker", *flags)).wait_for("ready")

        progress = [(0, time.perf_counter())]
        report = shapes.add(
            files, progress=lambda job: progress.append((job.added, time.perf_counter()))
        )
        assert report.added == count, report.failed[:3]
        assert len(shapes.search(id=shapes.ids()[-1])) == 10

    tenths = np.linspace(0, count, 11)
    seconds = np.diff(np.interp(tenths, *zip(*progress, strict=True)))
    print("| Files stored | Files a second |\n|---:|---:|")
    for stored, taken in zip(tenths[1:], seconds, strict=True):
        print(f"| {stored:,.0f} | {count / 10 / taken:.0f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200_000)
