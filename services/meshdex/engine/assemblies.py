"""Says which parts of an assembly a collection has already."""

from dataclasses import replace

from meshdex.engine.queries import MAX_BATCH, QueryCalls
from meshdex.messages import Part, SearchRequest, ShapeRef
from meshdex_index.catalog import shapes
from meshdex_index.chunking import chunks
from meshdex_index.filters.language import parse
from meshdex_index.metadata import normal_id
from meshdex_index.values import Filter
from meshdex_shapes.comparison.result import DIFFERENT, IDENTICAL_FILE, SAME_SHAPE
from meshdex_shapes.errors import InputError
from meshdex_workers.sandbox import converting

_CLOSE = SearchRequest(k=8, size_within=0.1, min_similarity=0.8, verify=True)


class AssemblyCalls(QueryCalls):
    def find_parts(
        self, collection: str, shape: ShapeRef, where: Filter | None, format: str
    ) -> list[Part]:
        parse(where)
        bodies = self.in_sandbox(converting.split, self.model(collection, shape))
        asked = replace(_CLOSE, collection=collection, where=where)
        batches = chunks((replace(asked, file=body.file) for body in bodies), MAX_BATCH)
        results = [result for batch in batches for result in self.search_batch(batch)]
        parts, own = [], normal_id(shape.id)
        stored = shapes.find(self.catalog, self.collection(collection).key, "file", [own])
        ids = {row.body: row.id for row in stored if row.body}
        for body, result in zip(bodies, results, strict=True):
            if result.error:
                raise InputError(result.error)
            close = [h for h in result.hits if h.verdict != DIFFERENT and own not in (h.id, h.file)]
            same = [hit for hit in close if hit.verdict in (IDENTICAL_FILE, SAME_SHAPE)]
            hits = same + [hit for hit in close if hit not in same]
            file = self.in_sandbox(converting.convert, body.file, format) if format else None
            told = body.number, body.name, body.quantity
            parts.append(Part(*told, bool(same), hits, ids.get(body.number, ""), file))
        return parts
