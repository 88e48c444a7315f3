"""Memory of `meshdex add`, children included, over 100,000 different files."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import meshdex
from benchmarks.workspace import FILES, built, real_meshes, variant
from meshdex_shapes.geometry.writing import stl_bytes
from tests.servers import meshdex_process

COUNT = 100_000


def anonymous_megabytes(pid: int) -> float:
    """Of a process and its children: what the system cannot drop and read again."""
    process = psutil.Process(pid)
    members = (each.memory_info() for each in (process, *process.children(recursive=True)))
    return sum(info.rss - info.shared for info in members) / 1e6


def write_files(folder: Path) -> None:
    rng, meshes = np.random.default_rng(0), real_meshes(400)
    for number in range(COUNT):
        path = folder / f"{number // 1000}" / f"{number}.stl"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(stl_bytes(variant(meshes[number % len(meshes)], rng)))


def main() -> None:
    files = built(FILES / "small", write_files)
    with tempfile.TemporaryDirectory() as scratch, meshdex.open(Path(scratch) / "db") as shapes:
        peaks: dict[int, float] = {}
        with meshdex_process(scratch, "add", files, "--db", Path(scratch) / "db") as add:
            while add.popen.poll() is None:
                done = sum(job.added for job in shapes.jobs.list())
                step = done // 20_000
                peaks[step] = max(peaks.get(step, 0), anonymous_megabytes(add.popen.pid))
                time.sleep(0.25)
        assert len(shapes) == COUNT, add.output()
    print("| Files indexed | Most anonymous memory, MB |\n|---|---:|")
    for step, megabytes in peaks.items():
        done = f"to {20_000 * (step + 1):,}" if 20_000 * step < COUNT else "all, building the index"
        print(f"| {done} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
