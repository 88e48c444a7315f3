"""The work that no call can avoid, done in this process with as little around it as possible."""

import json
import os
import sqlite3
from pathlib import Path

from benchmarks.workspace import load
from meshdex_index.catalog import collections, shapes
from meshdex_index.database import open_database
from meshdex_index.search.methods import BEST, METHODS
from meshdex_index.search.partial_match import PARTIAL_METHODS
from meshdex_index.settings import CATALOG_FILE, Settings
from meshdex_index.values import SearchOptions, address
from meshdex_shapes.descriptors.describe import describe
from meshdex_workers.sandbox import comparing
from meshdex_workers.sandbox.model_inputs import ModelFile, StoredModel


class Necessary:
    def __init__(self, db: Path) -> None:
        self._database = open_database(Settings(db=str(db)))
        self._replica = self._database.replica(1)
        self._collection = collections.by_key(self._database.catalog, 1)
        self._replica.follow()
        self._sql = sqlite3.connect(db / CATALOG_FILE)
        self._scratch = db / "necessary"

    def close(self) -> None:
        self._sql.close()
        self._database.close()

    def rows(self, count: int) -> list[dict]:
        """Read so many shapes' rows from SQLite, and decode their JSON."""
        found = self._sql.execute("SELECT * FROM shapes ORDER BY collection, id LIMIT ?", (count,))
        names = [column[0] for column in found.description]
        rows = [dict(zip(names, row, strict=True)) for row in found]
        for row in rows:
            row["metadata"], row["extents"] = map(json.loads, (row["metadata"], row["extents"]))
        return rows

    def sql(self, query: str) -> list:
        return self._sql.execute(query).fetchall()

    def sync(self, content: bytes = b"a commit") -> None:
        """One write that outlasts a power cut."""
        with self._scratch.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    def stored(self, shape_id: str) -> StoredModel:
        row = shapes.by_id(self._database.catalog, 1, shape_id)
        return StoredModel.of(self._database.store, row)

    def search(self, asked: str | Path, **given: object) -> list[str]:
        """Describe a file or read an id's descriptors, shortlist, rerank, and read the hits."""
        options = SearchOptions(**given)
        method = PARTIAL_METHODS.get(options.match) or METHODS[options.method]
        with self._replica.view(method.index, options.where, follow=False) as view:
            if isinstance(asked, Path):
                file = ModelFile(asked.name, asked.read_bytes())
                query = method.describe(
                    file, self._collection, lambda function, *more: function(*more)
                )
            else:
                query = method.stored_query(view, view.table.slot_of[asked])
            found = method.find(view, query, options).slots
        self.rows(len(found))
        return view.table.ids[found].tolist()

    def rank_all(self, shape_id: str) -> None:
        with self._replica.view(BEST.index, follow=False) as view:
            query = BEST.stored_query(view, view.table.slot_of[shape_id])
            BEST.rank(view, query, len(view.table), SearchOptions())

    def verify(self, shape_id: str) -> None:
        hits = [self.stored(hit) for hit in self.search(shape_id)]
        comparing.verify_hits(self.stored(shape_id), hits)

    def ingest(self, path: Path) -> None:
        """Hash and store a file, compute every descriptor, and commit."""
        address(content := path.read_bytes())
        self.sync(content)
        describe(load(path))
        self.sync()
