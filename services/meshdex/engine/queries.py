"""Searching, comparing and drawing. FAISS and the kernels are imported by the first call."""

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING

from meshdex.engine.core import Core
from meshdex.engine.scope import Scope, scope_of
from meshdex.engine.verifying import distinct_hits, with_verdicts
from meshdex.messages import SearchRequest, SearchResult, ShapeRef
from meshdex_index.callers import DEFAULT_COLLECTION
from meshdex_index.search.options import check_options
from meshdex_index.values import Hit, SearchOptions, address
from meshdex_shapes.comparison.result import Comparison
from meshdex_shapes.errors import InputError, NotFoundError
from meshdex_shapes.pictures import is_picture
from meshdex_shapes.readers.formats import is_brep
from meshdex_shapes.versions import DRAWING_VERSION
from meshdex_workers import cancellation, cores
from meshdex_workers.cores import Urgency
from meshdex_workers.sandbox import comparing
from meshdex_workers.sandbox.model_inputs import StoredModel

if TYPE_CHECKING:
    from meshdex_index.search.method import Method, Query

MAX_BATCH = 1000
_QUICK_BYTES = 8 << 20  # a mesh file up to this size is described in a moment


class QueryCalls(Core):
    def search(self, request: SearchRequest) -> list[Hit]:
        from meshdex_index.search.any_match import ANY
        from meshdex_index.search.hole_match import HOLES
        from meshdex_index.search.methods import method_named
        from meshdex_index.search.partial_match import PARTIAL_METHODS
        from meshdex_index.search.scan_match import SCAN_METHODS

        if not request.k:
            request = replace(request, k=SearchOptions.k)
        is_words = request.text and request.match != HOLES.name
        if request.text and any((request.id, request.file, request.mesh)):
            raise InputError("give one query: words, a picture, a model or an id")
        if is_words or (request.file and is_picture(request.file.name)):
            return self._search_by_looks(request)
        if request.box:
            raise InputError("a box needs a picture as the query")
        is_cloud = (given := request.file or request.mesh) and given.is_cloud()
        if is_cloud and not request.match:
            request = replace(request, match="part")
        check_options(request)
        placing = {**(SCAN_METHODS if is_cloud else PARTIAL_METHODS), ANY.name: ANY}
        method = {**placing, HOLES.name: HOLES}.get(request.match) or method_named(request.method)
        scope = scope_of(self, request, method)
        is_long = request.match in placing or request.distinct
        with cores.turn() if is_long else contextlib.nullcontext():
            found = self._find(scope, method, request)
        if not request.verify:
            return found
        return with_verdicts(
            self, request.collection, self.model(request.collection, request), found
        )

    def _find(self, scope: Scope, method: Method, request: SearchRequest) -> list[Hit]:
        from meshdex_index.search import hits
        from meshdex_index.search.hole_match import typed_query
        from meshdex_index.search.method import OutdatedQueryError

        replica, asked, check = scope.replica, scope.request, cancellation.current().check

        def answer(query: Query | None) -> list[Hit]:
            def best(count: int) -> list[Hit]:
                return hits.search(replica, method, query, asked.id, replace(asked, k=count), check)

            if request.distinct:
                return distinct_hits(self, scope.collection.key, best, request.k)
            return hits.search(replica, method, query, asked.id, asked, check)

        if request.text:
            return answer(typed_query(request.text))
        if asked.id and not (request.file or request.mesh):
            with contextlib.suppress(OutdatedQueryError):
                return answer(None)
        model = self.model(request.collection, request)
        hits.warm_up(replica, method)
        with cores.turn(_urgency_of(request)):
            query = method.describe(model, scope.collection, self.in_sandbox)
        if request.file:
            same_file = replica.source.slots_of_file(address(request.file.content))
            query = replace(query, same_file=tuple(same_file))
        return answer(query)

    def _search_by_looks(self, request: SearchRequest) -> list[Hit]:
        from meshdex_index.search import by_looks, hits
        from meshdex_shapes.deep.words import Words
        from meshdex_shapes.pictures import Picture

        if request.id or request.mesh:
            raise InputError("give one query: words, a picture, a model or an id")
        check_options(request)
        method = by_looks.WORDS if request.text else by_looks.PICTURES
        scope = scope_of(self, request, method)
        method.check_options(request)
        file = request.file
        question = Picture(file.name, file.content, request.box) if file else Words(request.text)
        with cores.turn(Urgency.SHORT):
            query = method.describe(question, scope.collection, self.in_sandbox)
        return hits.search(scope.replica, method, query, "", scope.request)

    def search_batch(self, requests: list[SearchRequest]) -> list[SearchResult]:
        if len(requests) > MAX_BATCH:
            raise InputError(f"a batch holds at most {MAX_BATCH:,} searches")

        def answer(request: SearchRequest) -> SearchResult:
            try:
                return SearchResult(self.search(request))
            except (InputError, NotFoundError) as error:
                return SearchResult([], str(error))

        return cores.map_steps(answer, requests)

    def compare(
        self, collection: str, first: ShapeRef, second: ShapeRef, tolerance: float
    ) -> Comparison:
        models = self.model(collection, first), self.model(collection, second)
        return self.in_sandbox(comparing.compare_models, *models, tolerance)

    def draw_comparison(
        self, collection: str, first: ShapeRef, second: ShapeRef, tolerance: float
    ) -> bytes:
        models = self.model(collection, first), self.model(collection, second)
        return self.in_sandbox(comparing.draw_comparison, *models, tolerance)

    def get_thumbnail(self, collection: str, shape: ShapeRef, size: int) -> bytes:
        model, size = self.model(collection, shape), size or 256

        def draw() -> bytes:
            with cores.turn(Urgency.SHORT):
                return self.in_sandbox(comparing.draw_thumbnail, model, size)

        if not isinstance(model, StoredModel):
            return draw()
        # A picture that came at once would tell that another collection has the same file.
        owner = collection or DEFAULT_COLLECTION
        recipe = f"{owner} {model.recipe} {model.body} {size} {DRAWING_VERSION}"
        return self.database.thumbnails.get(model.sha256, recipe, draw)


def _urgency_of(request: SearchRequest) -> Urgency:
    """A search does not wait for others whose query is slow to describe."""
    file = request.file
    is_slow = file and (is_brep(file.name) or len(file.content) > _QUICK_BYTES)
    return Urgency.SHORT if is_slow or request.method == "deep" else Urgency.SEARCH
