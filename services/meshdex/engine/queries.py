"""Searching, comparing and drawing. FAISS and the kernels are imported by the first call."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace

from meshdex.engine.core import Core
from meshdex.messages import SearchRequest, SearchResult, ShapeRef
from meshdex_index.catalog.changes import DroppedError
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.search.options import check_options
from meshdex_index.values import DuplicateGroup, Hit, SearchOptions
from meshdex_shapes.comparison.result import Comparison
from meshdex_shapes.errors import InputError, NotFoundError
from meshdex_workers import cancellation
from meshdex_workers.sandbox import comparing

MAX_BATCH = 1000


class QueryCalls(Core):
    def search(self, request: SearchRequest) -> list[Hit]:
        if not request.k:
            request = replace(request, k=SearchOptions.k)
        check_options(request)
        if request.id and not (request.file or request.mesh):
            if key := self._keys.get(request.collection):
                try:
                    return self._search_stored(key, request)
                except DroppedError:
                    self.database.forget_replica(key)
            key = self._keys[request.collection] = self.collection(request.collection).key
            return self._search_stored(key, request)
        return self._search_described(self.collection(request.collection), request)

    def _search_stored(self, collection: int, request: SearchRequest) -> list[Hit]:
        from meshdex_index.search import hits

        try:
            return hits.search(self.database.replica(collection), None, request.id, request)
        except hits.OutdatedQueryError:
            return self._search_described(self.collection(request.collection), request)

    def _search_described(self, collection: CollectionRecord, request: SearchRequest) -> list[Hit]:
        from meshdex_index.search import hits
        from meshdex_index.search.methods import check_offered, method_named
        from meshdex_workers.sandbox.describing import describe_query

        model, method = self.model(request.collection, request), method_named(request.method)
        check_offered(method, collection.deep_model)
        names = [descriptor.name for descriptor in method.query_descriptors]
        settings = collection.renderer, collection.deep_model
        hits.prepare(self.database.replica(collection.key), method)
        described = self.in_sandbox(describe_query, model, names, *settings)
        query = hits.Query(described.arrays, described.size)
        return hits.search(self.database.replica(collection.key), query, request.id, request)

    def search_batch(self, requests: list[SearchRequest]) -> list[SearchResult]:
        if len(requests) > MAX_BATCH:
            raise InputError(f"a batch holds at most {MAX_BATCH:,} searches")

        def answer(request: SearchRequest) -> SearchResult:
            cancellation.current().check()
            try:
                return SearchResult(self.search(request))
            except (InputError, NotFoundError) as error:
                return SearchResult([], str(error))

        with ThreadPoolExecutor(self.database.settings.workers) as threads:
            answers = [threads.submit(copy_context().run, answer, request) for request in requests]
            return [each.result() for each in answers]

    def compare(self, collection: str, first: ShapeRef, second: ShapeRef) -> Comparison:
        models = self.model(collection, first), self.model(collection, second)
        return self.in_sandbox(comparing.compare_models, *models)

    def draw_comparison(self, collection: str, first: ShapeRef, second: ShapeRef) -> bytes:
        models = self.model(collection, first), self.model(collection, second)
        return self.in_sandbox(comparing.draw_comparison, *models)

    def get_thumbnail(self, collection: str, shape: ShapeRef, size: int) -> bytes:
        return self.in_sandbox(comparing.draw_thumbnail, self.model(collection, shape), size or 256)

    def find_duplicates(self, collection: str, include: list[str]) -> list[DuplicateGroup]:
        from meshdex_workers.steps.duplicates import find_duplicates

        return find_duplicates(self.database, self.collection(collection), include)
