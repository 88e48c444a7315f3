"""What `deep` costs on one core: describing a shape, and a warm search by photo and by words.

    python -m benchmarks.deep_cost [--against CHECKOUT]

With a checkout of another version, that is timed first, on the same files. Its libraries must be
installed too.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import meshdex
from benchmarks.datasets import dataset
from benchmarks.workspace import load, mesh_files
from meshdex_shapes.descriptors.describe import describe_with
from meshdex_shapes.descriptors.registry import descriptors_on

_PACKAGES = "shapes", "index", "workers", "services"
_TEXTS = "bell", "bracelet", "chess piece", "gear", "vase", "bracket", "star", "box"


def _show(title: str, call: Callable[[Any], object], inputs: Sequence[Any]) -> None:
    call(inputs[0])
    began = time.perf_counter(), _cpu_seconds()
    for each in inputs:
        call(each)
    wall, cpu = 1000 * np.subtract((time.perf_counter(), _cpu_seconds()), began) / len(inputs)
    print(f"{title}, mean of {len(inputs)}: {wall:.0f} ms, and {cpu:.0f} ms of CPU", flush=True)


def _cpu_seconds() -> float:
    """With the child processes, in which a search describes its query."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children()))


def measure() -> None:
    print(Path(meshdex.__file__).parents[2])
    printed = mesh_files("printed")[::12]
    with tempfile.TemporaryDirectory() as db, meshdex.open(db, workers=1) as shapes:
        shapes.add(printed, deep=True)
        model = shapes.status().deep_model
        _show("A photo", shapes.search, sorted((dataset("printed") / "photos").iterdir()))
        _show("Words", lambda text: shapes.search(text=text), _TEXTS)
    deep = descriptors_on("deep")
    for name, files in ("printed", printed[::3]), ("Princeton", mesh_files("psb-train")[::80]):
        meshes = list(map(load, files))
        _show(f"A {name} shape", lambda m: describe_with(m, deep, "builtin", model), meshes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a checkout of another version")
    if checkout := parser.parse_args().against:
        paths = os.pathsep.join(str(checkout.absolute() / each) for each in _PACKAGES)
        command = [sys.executable, "-m", "benchmarks.deep_cost"]
        subprocess.run(command, env={**os.environ, "PYTHONPATH": paths}, check=True)
    measure()


if __name__ == "__main__":
    main()
