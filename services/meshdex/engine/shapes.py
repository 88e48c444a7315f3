"""Getting, listing, editing and removing shapes and collections."""

from collections.abc import Sequence

import sqlalchemy as sa

from meshdex.engine.core import Core, page_size
from meshdex.messages import IdPage, ShapePage
from meshdex_index import metadata as checks
from meshdex_index.catalog import collections, jobs, shapes
from meshdex_index.values import Json, Shape, Status
from meshdex_shapes.errors import InputError
from meshdex_workers.sandbox.model_inputs import ModelFile, StoredModel


class ShapeCalls(Core):
    def get_shape(self, collection: str, id: str) -> Shape:
        key = self.collection(collection).key
        with self.catalog.read() as reader:
            return shapes.as_shape(shapes.row_of(reader, key, id))

    def list_shapes(self, collection: str, after: str, limit: int) -> ShapePage:
        rows, following = self._page(collection, after, limit)
        return ShapePage([shapes.as_shape(row) for row in rows], following)

    def list_ids(self, collection: str, after: str, limit: int) -> IdPage:
        rows, following = self._page(collection, after, limit, "id")
        return IdPage([row[0] for row in rows], following)

    def _page(
        self, collection: str, after: str, limit: int, *columns: str
    ) -> tuple[Sequence[sa.Row], str]:
        key, size = self.collection(collection).key, page_size(limit)
        with self.catalog.read() as reader:
            rows = shapes.page(reader, key, after, size + 1, *columns)
        return rows[:size], rows[size - 1].id if len(rows) > size else ""

    def get_file(self, collection: str, id: str) -> ModelFile:
        key = self.collection(collection).key
        with self.catalog.read() as reader:
            row = shapes.row_of(reader, key, id)
        return StoredModel.of(self.database.store, row).file()

    def update_shape(self, collection: str, id: str, metadata: Json | None, replace: bool) -> Shape:
        patch = checks.encode(metadata)
        with self.catalog.write() as writer:
            key = collections.by_name(writer, collection).key
            named = shapes.row_of(writer, key, id)
            for row in [named] if named.body else shapes.rows_with(writer, key, "file", [named.id]):
                kept = checks.EMPTY if replace else row.metadata
                shapes.update(writer, row, metadata=checks.merge(kept, patch))
            return shapes.as_shape(shapes.row_of(writer, key, id))

    def remove_shapes(self, collection: str, ids: list[str], missing_ok: bool) -> int:
        wanted = {checks.normal_id(shape_id) for shape_id in ids}
        with self.catalog.write() as writer:
            key = collections.by_name(writer, collection).key
            rows = {
                row.id: row
                for column in ("id", "file")
                for row in shapes.rows_with(writer, key, column, wanted)
            }
            for row in rows.values():
                if row.file not in rows:
                    raise InputError(
                        f"{row.id} is a body, and goes with its file: remove {row.file}"
                    )
            known = rows.keys() | jobs.withdraw(writer, key, wanted)
            if not missing_ok and not wanted <= known:
                raise shapes.no_such_shape(min(wanted - known))
            shapes.delete(writer, key, list(rows.values()))
        self._tidy()
        return len(known)

    def count_shapes(self, collection: str) -> int:
        key = self.collection(collection).key
        with self.catalog.read() as reader:
            return shapes.count(reader, key)

    def get_status(self, collection: str) -> Status:
        from meshdex_workers.steps.stale_shapes import is_stale

        record = self.collection(collection)
        with self.catalog.snapshot() as reader:
            total = shapes.count(reader, record.key)
            stale = shapes.count(reader, record.key, is_stale(record))
            waiting = [job for job in jobs.with_work(reader) if job.collection == record.key]
        pending = sum(job.pending for job in waiting)
        return Status(record.name, total, stale, pending, record.renderer, record.deep_model)

    def list_collections(self) -> list[str]:
        with self.catalog.read() as reader:
            return [record.name for record in collections.every(reader)]

    def create_collection(self, collection: str) -> None:
        if collection not in self.list_collections():
            with self.catalog.write() as writer:
                collections.ensure(writer, collection)

    def drop_collection(self, collection: str) -> None:
        with self.catalog.write() as writer:
            key = collections.by_name(writer, collection).key
            collections.drop(writer, key)
        self.database.forget_replica(key)
        self._tidy()

    def _tidy(self) -> None:
        if not self.serving:  # a server does so in the background
            self.database.tidy()
