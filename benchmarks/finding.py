"""`find` for words that few shapes have, beside a search by id, on both catalogs.

python -m benchmarks.finding [SHAPES]

The shapes are blends of McGill's. Their ids are the paths of a real parts library, each with a
serial number, so that the letters of a rare word are as common as in real names.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

import meshdex
from benchmarks.blending import BLENDED, Blender
from benchmarks.datasets import dataset
from meshdex_index.catalog import shapes
from meshdex_index.database import open_database
from meshdex_index.settings import Settings
from tests.servers import Postgres, postgres_location

QUERIES = 200
_RUN = 5000
_SYLLABLES = [first + second for first in "bcdfglmnprst" for second in "aeiou"]


def maker(number: int) -> str:
    """A word that ten shapes have."""
    return "".join(_SYLLABLES[number // 10 * 7919 // 60**place % 60] for place in range(4))


def fill(location: dict[str, str], count: int) -> list[str]:
    folder, blender = dataset("part-library") / "stl", Blender("mcgill", BLENDED)
    paths = [path.relative_to(folder).with_suffix("") for path in sorted(folder.rglob("*.stl"))]
    ids = [f"{paths[number % len(paths)]}-{number:07}.stl" for number in range(count)]

    def named(number: int, file: shapes.IndexedFile) -> shapes.IndexedFile:
        values = json.dumps({"maker": maker(number).title(), "material": "PLA"})
        names = {"id": ids[number], "name": Path(ids[number]).name, "metadata": values}
        return replace(file, columns={**file.columns, **names})

    with closing(open_database(Settings(**location))) as database:
        for start in range(0, count, _RUN):
            numbers = range(start, min(count, start + _RUN))
            shapes.insert(
                database.catalog, 1, list(map(named, numbers, blender.files(numbers), strict=True))
            )
        database.prepare_indexes(1, count)
    return ids


def measure(location: dict[str, str], count: int) -> dict[str, float]:
    """Median milliseconds. The calls take turns, since the machine's speed drifts."""
    ids = fill(location, count)
    with meshdex.open(**location) as collection:

        def find(words: str, where: str | None = None) -> None:
            assert list(collection.find(words, where=where))

        calls: dict[str, Callable[[int], object]] = {
            "Search by id": lambda n: collection.search(id=ids[n]),
            "A word that ten shapes have": lambda n: find(maker(n)),
            "The middle of that word": lambda n: find(maker(n)[1:-1]),
            "A serial number": lambda n: find(f"{n:07}"),
            "A whole file name": lambda n: find(Path(ids[n]).name),
            "A rare word, a common one and a filter": lambda n: find(
                f"{maker(n)} stl", "material=pla"
            ),
        }
        numbers = np.random.default_rng(0).integers(count, size=QUERIES).tolist()
        for number in numbers:  # as a server that has been up for a while
            collection.search(id=ids[number])
        taken: dict[str, list[float]] = {title: [] for title in calls}
        for number in numbers:
            for title, call in calls.items():
                began = time.perf_counter()
                call(number)
                taken[title].append(time.perf_counter() - began)
    return {title: 1000 * float(np.median(seconds)) for title, seconds in taken.items()}


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        locations = {"db": f"{scratch}/sqlite"}, postgres_location(postgres, Path(scratch))
        columns = [measure(location, count) for location in locations]
    print(f"| {count:,} shapes: ms, and in searches | SQLite | PostgreSQL |\n|---|---:|---:|")
    for title in columns[0]:
        cells = (f"{each[title]:.2f}, {each[title] / each['Search by id']:.1f}" for each in columns)
        print(f"| {title} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
