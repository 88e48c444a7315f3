"""Ingestion, from file to durably stored and searchable, beside the baseline on the same files.

Each side runs in a process of its own, held with its children to the stated cores, and is warmed
on a few other files first. The figures are medians of rounds that take the sides in turn.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.workspace import FILES, built, load, mesh_files

ROUNDS = 3


def seconds_of(side: str, files: list[Path], scratch: Path) -> float:
    warm_up = mesh_files("mcgill")[:48]
    if side in ("baseline", "describe"):
        from benchmarks.baseline import Baseline
        from meshdex_shapes.descriptors.describe import describe

        step = Baseline().views if side == "baseline" else lambda path: describe(load(path))
        for path in (*warm_up, files[0]):
            step(path)
        began = time.perf_counter()
        for path in files:
            step(path)
        return time.perf_counter() - began

    import meshdex
    from tests.models import generated, write_model
    from tests.servers import Redis, meshdex_process

    warm_up += [write_model(scratch / f"{shape.name}.stl", shape.mesh) for shape in generated(48)]
    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(Redis(scratch)).url if side == "celery" else None
        shapes = stack.enter_context(meshdex.open(scratch / "db", broker=broker))
        for _ in range(2 if broker else 0):
            flags = ("--db", scratch / "db", "--broker", broker, "--workers", 1)
            stack.enter_context(meshdex_process(scratch, "worker", *flags)).wait_for("ready")
        for number in range(3):  # until every process has had work
            shapes.add(warm_up[number::3], prefix="warm/")
            time.sleep(1)
        shapes.search(id=shapes.ids()[0])
        began = time.perf_counter()
        report = shapes.add(files)
        shapes.search(id=files[-1].name)
        assert report.added == len(files), report
        return time.perf_counter() - began


def measured(side: str, name: str, cores: int) -> float:
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    output = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.ingestion", side, name],
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    return float(output)


def distinct_files(name: str) -> list[Path]:
    if name == "thor-tenfold":
        return sorted(built(FILES / name, write_thor_tenfold).iterdir())
    return list({path.name: path for path in mesh_files(name)}.values())


def write_thor_tenfold(folder: Path) -> None:
    """A longer job of the same files. Their headers differ, so each is stored and described."""
    for copy in range(10):
        for path in distinct_files("thor-parts"):
            (folder / f"{copy}-{path.name}").write_bytes(b"%80d" % copy + path.read_bytes()[80:])


def main() -> None:
    for name in ("psb-train", "thor-parts", "thor-tenfold"):
        sides = {
            "baseline, one core": ("baseline", 1),
            "reading and describing, one core": ("describe", 1),
            "ingestion, one core": ("pool", 1),
            "ingestion, two cores": ("pool", 2),
            "ingestion, two Celery workers": ("celery", 2),
        }
        rounds = [
            [measured(side, name, cores) for side, cores in sides.values()] for _ in range(ROUNDS)
        ]
        medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
        count = len(distinct_files(name))
        print(
            f"\n| {name}, {count} files | ms a file | Times the baseline's speed |\n|---|---:|---:|"
        )
        for title, seconds in zip(sides, medians, strict=True):
            print(f"| {title} | {1000 * seconds / count:.2f} | {medians[0] / seconds:.1f} |")
        *_, one, two, celery = medians
        print(f"\nTwo cores: {one / two:.2f} times one. Celery: {two / celery:.0%} of the pool.")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        with tempfile.TemporaryDirectory() as folder:
            print(seconds_of(sys.argv[1], distinct_files(sys.argv[2]), Path(folder)))
    else:
        main()
