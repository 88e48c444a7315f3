"""Generates large collections from the descriptors of really ingested shapes.

Each generated shape lies between one real shape and one of its hundred nearest, is drawn a little
towards a third from anywhere, and has some noise. It has the first one's proportions, at a half to
twice its size. It has no mesh file, and of the descriptors only those that `best` reads: the others
would quadruple the catalog, and a search never touches their pages.
"""

import json
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from unittest import mock

import faiss
import numpy as np

from benchmarks.workspace import DATABASES, built, ingested
from meshdex_index.catalog import collections, shapes, words
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.database import Database, open_database
from meshdex_index.settings import Settings
from meshdex_index.versions import release, version_for
from meshdex_shapes.deep import whitening
from meshdex_shapes.descriptors.registry import DESCRIPTORS
from meshdex_shapes.descriptors.shortlist import RADIUS

_RUN = 1000
BLENDED = ("signature", "shortlist")
BLENDED_LOOKS = ("deep", "deep-views")
_LENGTHS = {"shortlist": RADIUS, "deep": whitening.RADIUS}


def metadata_of(number: int) -> dict[str, int]:
    """For filters that pass a half, a hundredth and a ten-thousandth."""
    lot = number * 2_654_435_761 % 2**32 >> 8
    return {"half": lot % 2, "hundredth": lot // 2 % 100, "rare": lot % 10_000}


class Blender:
    """From a data set or a database, with the named descriptors.

    Attributes:
        origins: For each shape made so far, the id of the real one that it is nearest to.
    """

    def __init__(
        self, source: str | Path = "library", names: Iterable[str] = (*BLENDED, "gauges")
    ) -> None:
        db = source if isinstance(source, Path) else ingested(source)
        self.origins: list[str] = []
        with closing(open_database(Settings(db=str(db)))) as real:
            replica = real.replica(1)
            replica.follow()
            slots = np.flatnonzero(replica.table.alive)
            slots = slots[np.argsort(replica.table.ids[slots])]
            self._real = {name: replica.records(DESCRIPTORS[name], slots)[0] for name in names}
            self._ids, self._sizes = replica.table.ids[slots], replica.table.sizes[slots]
        vectors = self._real["shortlist"].astype(np.float32)
        self._nearest = faiss.knn(vectors, vectors, 100)[1]

    def files(self, numbers: range) -> list[shapes.IndexedFile]:
        rng, count = np.random.default_rng(numbers.start), len(numbers)
        first, third = rng.integers(len(self._nearest), size=(2, count))
        second = self._nearest[first, rng.integers(100, size=count)]
        near, far = rng.random((2, count, 1), np.float32) * np.float32([[[0.5]], [[0.3]]])
        arrays = {name: real[first] for name, real in self._real.items()}
        self.origins += self._ids[first].tolist()
        for name in filter(arrays.__contains__, BLENDED + BLENDED_LOOKS):
            real = self._real[name]
            mixed = (1 - near - far) * real[first] + near * real[second] + far * real[third]
            mixed *= 0.9 + 0.2 * rng.random(mixed.shape, np.float32)
            if name in _LENGTHS:
                mixed *= _LENGTHS[name] / np.linalg.norm(mixed, axis=1, keepdims=True)
            arrays[name] = np.rint(mixed).clip(-127, 127).astype(np.int8)
        scales = 2 ** rng.uniform(-1, 1, count)
        sizes = (self._sizes[first] * scales).tolist()
        if "gauges" in arrays:
            arrays["gauges"] *= scales[:, None]
        return [
            indexed_file(number, {name: array[row] for name, array in arrays.items()}, sizes[row])
            for row, number in enumerate(numbers)
        ]

    def insert(self, database: Database, numbers: range) -> None:
        shapes.insert(database.catalog, 1, self.files(numbers))

    def fill(self, database: Database, count: int) -> None:
        for start in range(0, count, _RUN):
            self.insert(database, range(start, min(count, start + _RUN)))


def generated_id(number: int) -> str:
    return f"library/shelf-{number // 1000:04}/part-{number:07}.stl"


def indexed_file(number: int, arrays: dict[str, np.ndarray], size: float) -> shapes.IndexedFile:
    shape_id = generated_id(number)
    columns = {
        "id": shape_id,
        "name": shape_id.rpartition("/")[2],
        "source": f"/models/{shape_id}",
        "stamp": "123456:1700000000000000000:1700000000000000000",
        "sha256": f"{number:064x}",
        "given_units": "",
        "parts": False,
        "metadata": json.dumps(metadata_of(number)),
        "item": 0,
        "version": version_for(shape_id, "builtin"),
    }
    stored = {name: (DESCRIPTORS[name].version, array.tobytes()) for name, array in arrays.items()}
    return shapes.IndexedFile(
        columns, [Geometry(None, size, 1e4, (90.0, 50.0, 20.0), 2000, stored)]
    )


def generated(count: int) -> Path:
    """A database of `count` generated shapes, with its index built as `meshdex add` leaves it.

    It lacks the words that `find` looks through, which would double the time to build it.
    """

    def fill(db: Path) -> None:
        with closing(open_database(Settings(db=str(db)))) as database:
            with mock.patch.object(words, "enter", lambda *_: None):
                Blender().fill(database, count)
            database.prepare_indexes(1, count)

    db = built(DATABASES / f"generated-{count}", fill)
    with closing(open_database(Settings(db=str(db)))) as database:
        collections.update(database.catalog, 1, reindexed_to=release())  # or a server would
    return db
