"""Getting, listing, editing and removing shapes and collections."""

from collections.abc import Iterator
from functools import partial

from meshdex.engine.core import Core
from meshdex.messages import IdPage, ShapePage
from meshdex.pages import fetch_page
from meshdex_index import metadata as checks
from meshdex_index.catalog import collections, edits, shapes
from meshdex_index.values import Json, Shape, Status
from meshdex_workers.sandbox.model_inputs import ModelFile, StoredModel


class ShapeCalls(Core):
    def get_shape(self, collection: str, id: str) -> Shape:
        return shapes.as_shape(shapes.by_id(self.catalog, self.collection(collection).key, id))

    def list_shapes(self, collection: str, after: str, limit: int) -> ShapePage:
        key = self.collection(collection).key
        found, last = fetch_page(partial(shapes.page, self.catalog, key, after), limit)
        return ShapePage(found, last.id if last else "")

    def list_ids(self, collection: str, after: str, limit: int) -> IdPage:
        key = self.collection(collection).key
        found, last = fetch_page(partial(shapes.page_of_ids, self.catalog, key, after), limit)
        return IdPage(found, last or "")

    def get_file(self, collection: str, id: str) -> ModelFile:
        return self._model_of(collection, id).original()

    def stream_file(self, collection: str, id: str) -> Iterator[ModelFile]:
        return self._model_of(collection, id).pieces()

    def _model_of(self, collection: str, id: str) -> StoredModel:
        stored = shapes.by_id(self.catalog, self.collection(collection).key, id)
        return StoredModel.of(self.database.store, stored)

    def update_shape(self, collection: str, id: str, metadata: Json | None, replace: bool) -> Shape:
        key, patch = self.collection(collection).key, checks.encode(metadata)
        return edits.set_metadata(self.catalog, key, id, patch, replace)

    def remove_shapes(self, collection: str, ids: list[str], missing_ok: bool) -> int:
        removed = edits.remove(self.catalog, self.collection(collection).key, ids, missing_ok)
        self._tidy()
        return removed

    def get_status(self, collection: str) -> Status:
        from meshdex_index.catalog import staleness

        return staleness.status(self.catalog, self.collection(collection))

    def list_collections(self) -> list[str]:
        return collections.reachable_names(self.catalog)

    def create_collection(self, collection: str) -> None:
        if collection not in self.list_collections():
            collections.ensure(self.catalog, collection)

    def drop_collection(self, collection: str) -> None:
        self.database.drop(self.collection(collection).key)
        self._tidy()

    def _tidy(self) -> None:
        if not self.serving:  # a server does so in the background
            self.database.tidy()
