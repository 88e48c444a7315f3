"""Families, suggestions and exported vectors against published classes, and what families cost.

python -m benchmarks.families quality
python -m benchmarks.families speed [--shapes 20000]
python -m benchmarks.families crowds [--shapes 5000]
"""

import argparse
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

import meshdex
from benchmarks.datasets import dataset
from benchmarks.workspace import LIBRARY_SIZE, ingested, library
from meshdex_index.catalog import collections
from meshdex_index.database import open_database
from meshdex_index.families.suggesting import suggest
from meshdex_index.frozen import FrozenCollection
from meshdex_index.quality.labels import folder_labels, match_labels, read_labels
from meshdex_index.search.embeddings import graph_method
from meshdex_index.settings import Settings
from meshdex_shapes.generate import generate_shapes
from meshdex_shapes.geometry.writing import stl_bytes

DRAWS = 10
BANDS = 0, 0.5, 0.7, 0.9, 1


def adjusted_rand_index(first: list, second: list) -> float:
    """Hubert and Arabie's: 1 for equal partitions, and 0 on average for unrelated ones."""

    def pairs(labels: object) -> float:
        sizes = np.unique(labels, axis=0, return_counts=True)[1]
        return float((sizes * (sizes - 1)).sum() / 2)

    a, b = (np.unique(labels, return_inverse=True)[1] for labels in (first, second))
    by_chance = pairs(a) * pairs(b) / (len(a) * (len(a) - 1) / 2)
    return (pairs(np.c_[a, b]) - by_chance) / ((pairs(a) + pairs(b)) / 2 - by_chance)


def suggestions(db: Path, classes: dict[str, str], method: str) -> np.ndarray:
    """Rows of (draw, confidence, right), with a random fifth labelled in each draw."""
    rows = []
    with closing(open_database(Settings(db=str(db)))) as database:
        collection = collections.find(database.catalog, "")
        frozen = FrozenCollection(database, collection)
        frozen.use(graph_method(method, collection))
        slots, ids = frozen.slots, frozen.view.table.ids
        for draw in range(DRAWS):
            fifth = np.random.default_rng(draw).permutation(slots)[: len(slots) // 5]
            found = suggest(frozen, "class", {s: classes[ids[s]] for s in fifth.tolist()})
            rows += [(draw, each.confidence, each.value == classes[each.id]) for each in found]
    return np.array(rows)


def calibration_error(rows: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bands of confidence."""
    gaps = np.bincount((10 * rows[:, 1]).astype(int), rows[:, 1] - rows[:, 2])
    return float(np.abs(gaps).sum() / len(rows))


def measure(db: Path, labels: dict[str, str] | None, method: str) -> dict[str, str]:
    with meshdex.open(db) as shapes:
        if method == "deep":
            shapes.reindex(deep=True)
        families, (ids, vectors) = shapes.families(method=method), shapes.vectors(method=method)
    classes = match_labels(labels or folder_labels(ids), ids).classes
    truth = np.array([classes[shape_id] for shape_id in ids])
    family_of = {shape_id: family.typical for family in families for shape_id in family.ids}
    nearest = (vectors @ vectors.T - 2 * np.eye(len(ids))).argmax(axis=1)
    rows = suggestions(db, classes, method)
    draws = [rows[rows[:, 0] == draw] for draw in range(DRAWS)]
    figures = {
        "Classes, and families found": f"{len(set(truth))}, {len(families)}",
        "Adjusted Rand index": f"{adjusted_rand_index(truth, [family_of[i] for i in ids]):.3f}",
        "Nearest vector is of the same class": f"{(truth[nearest] == truth).mean():.1%}",
        "Suggestions right: mean, worst draw": (
            f"{rows[:, 2].mean():.1%}, {min(each[:, 2].mean() for each in draws):.1%}"
        ),
        "Calibration error: all draws, mean of each": (
            f"{calibration_error(rows):.3f}, {np.mean(list(map(calibration_error, draws))):.3f}"
        ),
    }
    for low, high in pairwise(BANDS):
        band = rows[(rows[:, 1] >= low) & (rows[:, 1] < high)]
        figures[f"Confidence {low} to {high}: share, mean, right"] = (
            f"{len(band) / len(rows):.0%}, {band[:, 1].mean():.0%}, {band[:, 2].mean():.0%}"
        )
    return figures


def quality(method: str) -> None:
    princeton = read_labels(dataset("psb-train") / "classification" / "train.cla")
    columns = [
        measure(ingested("mcgill"), None, method),
        measure(ingested("psb-train"), princeton, method),
    ]
    print("| | McGill | Princeton training half |\n|---|---:|---:|")
    for title in columns[0]:
        print(f"| {title} | {' | '.join(column[title] for column in columns)} |")


def speed(count: int) -> None:
    files = sorted(library().iterdir())[:count]
    with tempfile.TemporaryDirectory() as db, meshdex.open(db) as shapes:
        began = time.perf_counter()
        added = shapes.add(files).added
        stored = time.perf_counter()
        families = shapes.families()
        print(f"Ingesting {added:,} shapes: {stored - began:.1f} s")
        print(f"Sorting them into {len(families):,} families: {time.perf_counter() - stored:.1f} s")


def crowds(count: int) -> None:
    """One small mesh, stored again and again: as it is, stretched by up to 15%, and with noise."""
    rng = np.random.default_rng(0)
    mesh = sorted((shape.mesh for shape in generate_shapes(16)), key=lambda m: len(m.faces))[2]
    points, noise = mesh.vertices, 0.008 * np.ptp(mesh.vertices, axis=0).max()
    kinds = {
        "copies": lambda: points,
        "stretched": lambda: points * rng.uniform(0.85, 1.15, 3),
        "noisy": lambda: points + rng.normal(0, noise, points.shape),
    }
    for kind, vary in kinds.items():
        files = [
            meshdex.ModelFile(f"{number}.stl", stl_bytes(replace(mesh, vertices=vary())))
            for number in range(count)
        ]
        with tempfile.TemporaryDirectory() as db, meshdex.open(db) as shapes:
            for more in (files[: count // 4], files[count // 4 :]):
                shapes.add(more)
                began = time.perf_counter()
                found = len(shapes.families())
                seconds = time.perf_counter() - began
                print(f"{len(shapes):,} {kind}: {found} families in {seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["quality", "speed", "crowds"])
    parser.add_argument("--method", default="best")
    parser.add_argument("--shapes", type=int)
    options = parser.parse_args()
    if options.what == "quality":
        quality(options.method)
    elif options.what == "speed":
        speed(options.shapes or LIBRARY_SIZE)
    else:
        crowds(options.shapes or 5000)


if __name__ == "__main__":
    main()
