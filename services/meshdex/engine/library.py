"""Work on a whole collection: finding, sorting into families, and exporting."""

from functools import partial

from meshdex.engine.core import Core
from meshdex.messages import ShapePage, ShapeRef, VectorPage
from meshdex.pages import PAGE_SIZE, fetch_page
from meshdex_index import metadata
from meshdex_index.catalog import shapes
from meshdex_index.catalog.records import ShapeRecord
from meshdex_index.search import finding
from meshdex_index.values import Filter, Shape
from meshdex_shapes.errors import InputError
from meshdex_workers.sandbox import converting
from meshdex_workers.sandbox.model_inputs import ModelFile


class LibraryCalls(Core):
    def get_shapes(self, collection: str, ids: list[str]) -> list[Shape]:
        if len(ids) > PAGE_SIZE:
            raise InputError(f"one call fetches at most {PAGE_SIZE:,} shapes")
        wanted = list(map(metadata.normal_id, ids))
        rows = shapes.find(self.catalog, self.collection(collection).key, "id", set(wanted))
        found = {row.id: shapes.as_shape(row) for row in rows}
        try:
            return [found[shape_id] for shape_id in wanted]
        except KeyError as error:
            raise shapes.no_such_shape(*error.args) from None

    def find_shapes(
        self, collection: str, words: str, where: Filter | None, after: str, limit: int
    ) -> ShapePage:
        rows, following = self._find_page(collection, words, where, after, limit)
        return ShapePage(list(map(shapes.as_shape, rows)), following)

    def count_shapes(self, collection: str, words: str, where: Filter | None) -> int:
        return finding.count(self.database, self.collection(collection).key, words, where)

    def list_metadata_keys(self, collection: str) -> list[str]:
        return shapes.metadata_keys(self.catalog, self.collection(collection).key)

    def list_vectors(
        self, collection: str, where: Filter | None, method: str, after: str, limit: int
    ) -> VectorPage:
        from meshdex_index.search import embeddings

        record = self.collection(collection)
        chosen = embeddings.graph_method(method, record)
        rows, following = self._find_page(collection, "", where, after, limit)
        vectors = embeddings.stored_vectors(self.database.replica(record.key), chosen, rows)
        found = list(map(shapes.as_shape, rows))
        return VectorPage(found, vectors.shape[1], vectors.ravel().tolist(), following)

    def embed(self, collection: str, shape: ShapeRef, method: str) -> list[float]:
        from meshdex_index.search import embeddings

        record, model = self.collection(collection), self.model(collection, shape)
        chosen = embeddings.graph_method(method, record)
        if shape.id:
            row = shapes.by_id(self.catalog, record.key, shape.id)
            (vector,) = embeddings.stored_vectors(self.database.replica(record.key), chosen, [row])
        else:
            arrays = chosen.describe(model, record, self.in_sandbox).arrays
            vector = embeddings.unit_rows(arrays[embeddings.vector_descriptor(chosen).name])
        return list(vector.tolist())

    def extract_shape(self, collection: str, shape: ShapeRef, format: str) -> ModelFile:
        return self.in_sandbox(converting.convert, self.model(collection, shape), format or "stl")

    def _find_page(
        self, collection: str, words: str, where: Filter | None, after: str, limit: int
    ) -> tuple[list[ShapeRecord], str]:
        """A page of shapes, and the `after` of the next."""
        key = self.collection(collection).key
        fetch = partial(finding.find, self.database, key, words, where, after)
        rows, last = fetch_page(fetch, limit)
        return rows, last.id if last else ""
