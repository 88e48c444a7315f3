"""Work on a whole collection: finding, sorting into families, and exporting."""

from meshdex.engine.core import MAX_PAGE, Core, page_size
from meshdex.messages import ShapePage
from meshdex_index import metadata
from meshdex_index.catalog import shapes
from meshdex_index.search import finding
from meshdex_index.values import Filter, Shape
from meshdex_shapes.errors import InputError


class LibraryCalls(Core):
    def get_shapes(self, collection: str, ids: list[str]) -> list[Shape]:
        if len(ids) > MAX_PAGE:
            raise InputError(f"one call fetches at most {MAX_PAGE:,} shapes")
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
        key, size = self.collection(collection).key, page_size(limit)
        found = finding.find(self.database, key, words, where, after, size + 1)
        return ShapePage(found[:size], found[size - 1].id if found[size:] else "")
