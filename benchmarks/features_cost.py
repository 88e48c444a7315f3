"""What features cost: their share of real ingestion, and how they grow with a plate's holes.

Each ingestion runs in a process of its own, held with its children to one core. The figures are
medians of rounds that take the two sides in turn.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.ingestion import distinct_files, seconds_of
from meshdex_shapes.features.finding import feature_table, features_from
from meshdex_shapes.geometry.topology import compact, weld
from meshdex_shapes.mesh import Mesh
from meshdex_workers.steps import ingestion


def ingest(name: str, side: str) -> float:
    """Seconds for a data set. The side "without" neither computes nor stores the descriptor."""
    wanted = ingestion.descriptors_on("ingest")
    others = [each for each in wanted if each.name != "features"]
    assert len(others) == len(wanted) - 1
    chosen = wanted if side == "with" else others
    with (
        mock.patch.object(ingestion, "descriptors_on", return_value=chosen),
        tempfile.TemporaryDirectory() as folder,
    ):
        return seconds_of("pool", distinct_files(name), Path(folder))


def on_one_core(name: str, side: str) -> float:
    command = [sys.executable, "-m", "benchmarks.features_cost", "--one", name, side]
    core = sorted(os.sched_getaffinity(0))[:1]
    return float(subprocess.check_output(command, preexec_fn=lambda: os.sched_setaffinity(0, core)))


def shares(rounds: int) -> None:
    print("| Ingestion, ms a file | Without | With | Added |\n|---|---:|---:|---:|")
    for name in ("thor-tenfold", "psb-train"):
        pairs = [[on_one_core(name, side) for side in ("without", "with")] for _ in range(rounds)]
        per_file = 1000 / len(distinct_files(name))
        without, full = (statistics.median(side) * per_file for side in zip(*pairs, strict=True))
        print(f"| {name} | {without:.2f} | {full:.2f} | {full / without - 1:.1%} |")


def perforated_plate(across: int, jitter: float) -> Mesh:
    """With `across`² holes, each in a square tile and moved from its middle by up to `jitter`."""
    middles = 8.0 * np.indices((across, across)).reshape(2, -1, 1).transpose(1, 2, 0)
    turns = np.arange(16) * np.pi / 8
    spokes = np.column_stack([np.cos(turns), np.sin(turns)])
    tiles = middles + np.round(4 * spokes / abs(spokes).max(axis=1, keepdims=True), 6)
    holes = (
        middles + np.random.default_rng(0).uniform(-jitter, jitter, middles.shape) + 1.5 * spokes
    )
    # Four loops for each tile, in the order of a walk over the top, down the hole and back.
    levels = (tiles, 2), (holes, 2), (holes, 0), (tiles, 0)
    loops = np.stack([np.insert(places, 2, height, axis=2) for places, height in levels])
    here = np.arange(loops.size // 3).reshape(loops.shape[:3])
    beside = np.roll(here, -1, axis=2)
    quads = np.stack([here, beside, np.roll(beside, -1, axis=0), np.roll(here, -1, axis=0)], axis=3)
    from_centre = (tiles + np.roll(tiles, -1, axis=1)) / 2 - middles.mean(axis=0)
    is_outside = abs(from_centre).max(axis=2) > 4 * across - 1e-3
    quads = np.vstack([quads[:3].reshape(-1, 4), quads[3][is_outside]])
    return weld(compact(loops.reshape(-1, 3), quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), None))


def growth() -> None:
    print("\n| Holes | Placed | Finding, µs a hole | Patterns, µs a hole |\n|---:|---|---:|---:|")
    features_from(feature_table(perforated_plate(3, 0)).records, None)
    for placed, jitter in (("on a grid", 0), ("at random", 1)):
        for across in (10, 32, 100):
            plate, began = perforated_plate(across, jitter), time.process_time()
            records, found = feature_table(plate).records, time.process_time()
            features_from(records, None)
            spent = np.diff([began, found, time.process_time()]) * 1e6 / across**2
            assert len(records) == across**2
            print(f"| {across**2:,} | {placed} | {spent[0]:.0f} | {spent[1]:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        print(ingest(*given.one))
    else:
        shares(given.rounds)
        growth()
