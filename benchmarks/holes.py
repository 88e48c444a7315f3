"""Searches by holes among generated parts, in turn with plain searches by id.

python -m benchmarks.holes [SIZE] [--cpu]

The collection is built by the first run, and kept. `--cpu` counts processor time.
"""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random
from unittest import mock

import numpy as np

import meshdex
from benchmarks.blending import Blender, generated_id
from benchmarks.drilling import hole_table
from benchmarks.search import some_ids
from benchmarks.workspace import DATABASES, built
from meshdex_index.catalog import shapes, words
from meshdex_index.chunking import chunks
from meshdex_index.database import open_database
from meshdex_index.search.hole_match import MAX_SITES
from meshdex_index.settings import Settings
from meshdex_shapes.descriptors.features import DESCRIPTOR as FEATURES

ROUNDS = 100
TYPED = (
    "NEMA 17",
    "NEMA 17 + 22 in the middle",
    "4 M3 on a 20 square",
    "2 M3 20 apart",
    "6 M3 on a 40 circle",
    "4 M3 on 37.3 x 21.7",
    "M3 at (0,0) (20,0) (40,0) (0,10) (33,27) (10,50)",
)
BY_COUNT = {
    "any count of": range(2, MAX_SITES),
    "2 to 5": range(2, 6),
    "6 to 10": range(6, 11),
    "11 to 20": range(11, 21),
    "21 or more": range(21, MAX_SITES),
}


def drilled(count: int) -> Path:
    """Generated shapes with the descriptors of `best`, and each with its own made-up holes."""

    def with_holes(file: shapes.IndexedFile, number: int) -> shapes.IndexedFile:
        stored = {FEATURES.name: (FEATURES.version, hole_table(Random(number)).tobytes())}
        body = replace(file.bodies[0], descriptors={**file.bodies[0].descriptors, **stored})
        return replace(file, bodies=[body])

    def fill(db: Path) -> None:
        blender = Blender("psb-train")
        with closing(open_database(Settings(db=str(db)))) as database:
            for run in chunks(range(count), 1000):
                files = blender.files(range(run[0], run[-1] + 1))
                with mock.patch.object(words, "enter", lambda *_: None):
                    shapes.insert(
                        database.catalog, 1, list(map(with_holes, files, run, strict=True))
                    )
            database.prepare_indexes(1, count)

    return built(DATABASES / f"drilled-{count}", fill)


def stored_queries(count: int) -> dict[str, list[dict]]:
    """Parts drawn at random from those that can be a query: all together, and by their holes."""
    sizes = {number: len(hole_table(Random(number))) for number in range(min(count, 5000))}
    return {
        f"A stored part with {title} holes": [
            {"id": generated_id(number)} for number, size in sizes.items() if size in wanted
        ][:ROUNDS]
        for title, wanted in BY_COUNT.items()
    }


def main(count: int, clock: Callable[[], float]) -> None:
    ids = iter(some_ids(count, 0))
    queries = {f"`{text}`": [{"text": text}] * ROUNDS for text in TYPED}
    queries["`NEMA 17`, among 1%"] = [{"text": "NEMA 17", "where": "hundredth=0"}] * ROUNDS
    with meshdex.open(drilled(count)) as parts:

        def milliseconds(**query: object) -> float:
            began = clock()
            parts.search(**query)
            return 1000 * (clock() - began)

        for _ in range(ROUNDS):
            parts.search(id=next(ids))
        first = milliseconds(text="NEMA 17", match="holes") / 1000
        motors = len(parts.search(text="NEMA 17", match="holes", k=count, min_similarity=1))
        print(f"Of {count:,} parts, {motors:,} take a NEMA 17. The first search: {first:.1f} s.\n")
        print("| Query | Median, ms | Times a search by id | The same at the 90th percentile |")
        print("|---|---:|---:|---:|")
        for title, asked in (queries | stored_queries(count)).items():
            plain, holes = np.transpose(
                [(milliseconds(id=next(ids)), milliseconds(**q, match="holes")) for q in asked]
            )
            middle, slow = np.percentile(holes, (50, 90))
            ratios = f"{middle / np.median(plain):.1f} | {slow / np.median(plain):.1f}"
            print(f"| {title} | {middle:.1f} | {ratios} |")


if __name__ == "__main__":
    sizes = [int(each) for each in sys.argv[1:] if each != "--cpu"] or [100_000]
    main(sizes[0], time.process_time if "--cpu" in sys.argv else time.perf_counter)
