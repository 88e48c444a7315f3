"""Time and memory of the readers beside trimesh.load_mesh, and the limits under a memory cap.

    python -m benchmarks.reading formats [--triangles 200000 2000000] [--only off obj] [--alone]
    python -m benchmarks.reading datasets [FOLDER ...]
    python -m benchmarks.reading limits

Each file is read in a fresh process, after a small file of its format has loaded the code. Times
are CPU times and include reading from the page cache. Memory is the rise of the peak resident
size, the file's bytes included. Linux only. Needs trimesh, lxml, networkx and pycollada.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import datasets, reading_files
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers import read_model

MEMORY_CAP = 4_000_000_000
RUNS = 3
ENOUGH_SECONDS = 2  # a read that takes this long is not repeated


@dataclass(frozen=True)
class Cost:
    seconds: float
    system_seconds: float  # mostly fresh memory pages, whose price varies on a virtual machine
    peak_bytes: int
    outcome: str


def loader(library: str) -> Callable[[Path], int]:
    """A function from a file to its number of triangles."""
    if library == "meshdex":
        return lambda path: len(read_model(path.name, path.read_bytes()).faces)
    import trimesh

    return lambda path: len(trimesh.load_mesh(path).faces)


def memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure_here(library: str, path: Path, warm_up: Path, cap: int) -> None:
    if cap:
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    load = loader(library)
    load(warm_up)
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
    before, system_start = memory("VmRSS"), resource.getrusage(resource.RUSAGE_SELF).ru_stime
    start = time.process_time()
    try:
        outcome = f"read {load(path):,} triangles"
    except MeshError as error:
        outcome = str(error)
    seconds = time.process_time() - start
    system = resource.getrusage(resource.RUSAGE_SELF).ru_stime - system_start
    print(json.dumps([seconds, system, memory("VmHWM") - before, outcome]))


def measure(library: str, path: Path, warm_up: Path, cap: int = 0) -> Cost:
    """The best of a few processes. A second read in one process would reuse its memory pages."""
    command = [sys.executable, "-m", "benchmarks.reading", "one", library]
    command += [str(path), str(warm_up), str(cap)]
    costs: list[Cost] = []
    while len(costs) < (1 if cap else RUNS) and sum(c.seconds for c in costs) < ENOUGH_SECONDS:
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        costs.append(Cost(*json.loads(output.splitlines()[-1])))
    return min(costs, key=lambda cost: cost.seconds)


def small_file(folder: Path, name: str) -> Path:
    path = folder / f"small-{name}"
    path.write_bytes(reading_files.saved(name, 200))
    return path


def compare_formats(folder: Path, sizes: list[int], only: list[str], alone: bool) -> None:
    print("| File | Triangles | ms (system) | MB | Speed-up | Memory / trimesh's ", end="")
    print("| Time a triangle / first size | Memory a triangle / first size |\n" + "|---" * 8 + "|")
    for name in reading_files.NAMES:
        if only and not any(word in name for word in only):
            continue
        path, warm_up, first = folder / name, small_file(folder, name), None
        for triangles in sizes:
            path.write_bytes(reading_files.saved(name, triangles))
            ours = measure("meshdex", path, warm_up)
            if not ours.outcome.startswith("read"):
                raise SystemExit(ours.outcome)
            versus = "– | –"
            if name in reading_files.TRIMESH_EXPORTS and not alone:
                theirs = measure("trimesh", path, warm_up)
                speed_up, share = theirs.seconds / ours.seconds, ours.peak_bytes / theirs.peak_bytes
                versus = f"{speed_up:.1f} | {share:.2f}"
            first = first or ours
            growth = triangles / sizes[0]
            print(
                f"| {name} | {triangles:,} | {1000 * ours.seconds:.0f} "
                f"({1000 * ours.system_seconds:.0f}) "
                f"| {ours.peak_bytes / 1e6:.0f} | {versus} "
                f"| {ours.seconds / first.seconds / growth:.2f} "
                f"| {ours.peak_bytes / max(first.peak_bytes, 1) / growth:.2f} |",
                flush=True,
            )
        path.unlink()


def compare_datasets(folders: list[Path]) -> None:
    print(
        "| Folder | Files | meshdex, ms a file | trimesh, ms a file | Share |\n" + "|---" * 5 + "|"
    )
    for folder in folders or [datasets.dataset("psb-train"), datasets.dataset("thor-parts")]:
        paths = sorted(path for path in folder.rglob("*") if path.suffix in (".off", ".stl"))
        costs = []
        for load in map(loader, ("meshdex", "trimesh")):
            load(paths[0])
            start = time.process_time()
            for path in paths:
                load(path)
            costs.append(1000 * (time.process_time() - start) / len(paths))
        ours, theirs = costs
        print(f"| {folder.name} | {len(paths)} | {ours:.2f} | {theirs:.1f} | {ours / theirs:.1%} |")


def check_limits(folder: Path) -> None:
    print(f"Address space capped at {MEMORY_CAP:,} bytes.\n")
    print("| Seconds | Peak MB | Outcome |\n|---|---|---|")
    for name, write in reading_files.AT_THE_LIMITS.items():
        path = folder / name
        write(path)
        plain = next(other for other in reading_files.NAMES if other.endswith(path.suffix))
        cost = measure("meshdex", path, small_file(folder, plain), MEMORY_CAP)
        outcome = cost.outcome if name in cost.outcome else f"{name}: {cost.outcome}"
        print(f"| {cost.seconds:.2f} | {cost.peak_bytes / 1e6:,.0f} | {outcome} |", flush=True)
        path.unlink()


def main() -> None:
    if sys.argv[1:2] == ["one"]:
        library, path, warm_up, cap = sys.argv[2:]
        measure_here(library, Path(path), Path(warm_up), int(cap))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["formats", "datasets", "limits"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--triangles", nargs="+", type=int, default=[200_000, 2_000_000])
    parser.add_argument("--only", nargs="+", default=[], help="parts of the files' names")
    parser.add_argument("--alone", action="store_true", help="do not time trimesh")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "formats":
            compare_formats(Path(scratch), arguments.triangles, arguments.only, arguments.alone)
        elif arguments.part == "datasets":
            compare_datasets(arguments.folders)
        else:
            check_limits(Path(scratch))


if __name__ == "__main__":
    main()
