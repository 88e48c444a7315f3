"""The STEP reader on the Thor parts and the part library.

    python -m benchmarks.reading_step speed [--against CHECKOUT] [--every 10]
    python -m benchmarks.reading_step accuracy [--every 10]

`speed` gives CPU times, beside those of another checkout of meshdex whose extra `step` is
installed. `accuracy` sets each mesh against its file's exact area, and against its STL twin.
"""

import argparse
import contextlib
import io
import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.datasets import dataset
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers import read_model

FOLDERS = ("thor-parts", "part-library")
AREA_TOLERANCE = 0.005


def files_ending(*suffixes: str) -> list[Path]:
    paths = (path for name in FOLDERS for path in sorted(dataset(name).rglob("*")))
    return [path for path in paths if path.suffix.lower() in suffixes]


def seconds_for(paths: list[Path]) -> list[float]:
    seconds = []
    for path in paths[:1] + paths:  # the first read loads the libraries
        start = time.process_time()
        with contextlib.suppress(MeshError):
            read_model(path.name, path.read_bytes())
        seconds.append(time.process_time() - start)
    return seconds[1:]


def speed(paths: list[Path], against: Path | None, every: int) -> None:
    runaway = dataset("odd-files") / "ROT_EC11N.step"
    *seconds, slow = seconds_for([*paths, runaway])
    *faces, its_faces = (path.read_bytes().count(b"ADVANCED_FACE") for path in (*paths, runaway))
    median = statistics.median(
        each / count for each, count in zip(seconds, faces, strict=True) if count
    )
    print(
        f"{len(paths)} files take {sum(seconds):.1f} s, a median of {1000 * median:.2f} ms a face."
    )
    print(f"{runaway.name} takes {slow:.2f} s: {slow / its_faces / median:.2f} times that a face.")
    if against:
        command = [sys.executable, "-m", "benchmarks.reading_step", "total", f"--every={every}"]
        environment = os.environ | {"PYTHONPATH": str(against / "shapes")}
        other = json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])
        print(f"{against} takes {other:.1f} s, and this {sum(seconds) / other:.2f} times as long.")


def exact_area(path: Path) -> float:
    """Of the whole file as OpenCASCADE's plain reader builds it, once its arcs are mended."""
    from OCP.STEPControl import STEPControl_Reader

    from meshdex_shapes.readers import brep_document, brep_meshing, step, step_arcs

    reader = STEPControl_Reader()
    text = step_arcs.mend_arcs(*step.checked_text(path.read_bytes()))
    with brep_document.silence_reports():
        reader.ReadStream("", io.BytesIO(text))
        reader.TransferRoots()
    return brep_meshing.exact_area(reader.OneShape(), adaptive=True)


def accuracy(paths: list[Path]) -> None:
    from meshdex_shapes.comparison.compare import compare
    from meshdex_shapes.geometry.topology import face_areas

    twins = {_part_of(path): path for path in files_ending(".stl")}
    errors, counts = [], Counter[str]()
    for path in paths:
        try:
            mesh = read_model(path.name, path.read_bytes())
        except MeshError as error:
            print(f"- refused: {error}")
            continue
        area = face_areas(mesh).sum()
        errors.append(abs(area / exact_area(path) - 1))
        if errors[-1] > AREA_TOLERANCE or mesh.warnings:
            print(f"- {path.name} is {errors[-1]:.2%} off; warnings: {list(mesh.warnings)}")
        if twin := twins.get(_part_of(path)):
            stl = read_model(twin.name, twin.read_bytes())
            found = compare(mesh, stl)
            counts[found.verdict] += 1
            if found.verdict != "same shape":
                print(
                    f"- {path.name} and its STL: {found.verdict}, up to {found.max_deviation:.3g} "
                    f"mm apart, with {face_areas(stl).sum() / area:.4f} times its area"
                )
    within = sum(error <= AREA_TOLERANCE for error in errors)
    print(f"{within} of {len(errors)} are within 0.5% of their exact area: ", end="")
    print(f"median {statistics.median(errors):.3%}, worst {max(errors):.3%}.")
    print(f"Against their STL: {dict(counts.most_common())}")


def _part_of(path: Path) -> tuple[str, ...]:
    return tuple(part for part in path.with_suffix("").parts if part not in ("step", "stl"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "accuracy", "total"])
    parser.add_argument("--against", type=Path, help="a checkout of another version")
    parser.add_argument("--every", type=int, default=1, help="take only each nth file")
    arguments = parser.parse_args()
    paths = files_ending(".step", ".stp")[:: arguments.every]
    if arguments.part == "speed":
        speed(paths, arguments.against, arguments.every)
    elif arguments.part == "accuracy":
        accuracy(paths)
    else:
        print(sum(seconds_for(paths)))


if __name__ == "__main__":
    main()
