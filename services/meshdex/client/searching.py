"""Turns the arguments of `search` and `search_batch` into requests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from meshdex.client.inputs import ModelLike, as_list, search_query
from meshdex.messages import SearchRequest, SearchResult
from meshdex.service import Service
from meshdex_index.chunking import chunks
from meshdex_index.filters.language import plain_filter
from meshdex_index.metadata import storable
from meshdex_index.search.options import check_options
from meshdex_index.values import SearchOptions
from meshdex_shapes.errors import InputError, NotFoundError

_SEARCHES_PER_CALL = 32


def search_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The checked fields of `SearchOptions`: without those that are None, in Python's own types."""
    given = {
        name: value.tolist() if hasattr(value, "tolist") else value
        for name, value in options.items()
        if value is not None
    }
    if "where" in given:
        given["where"] = plain_filter(given["where"])
    for names in given.keys() & {"good", "bad", "collections"}:
        given[names] = tuple(map(storable, as_list(given[names])))
    if given.get("collections") == ():
        raise InputError('name at least one of the collections to search, or "*" for all')
    if "holes" in given:
        picked = as_list(given["holes"])
        given["holes"] = tuple(int(each) if isinstance(each, Integral) else each for each in picked)
    if "box" in given:
        edges = as_list(given["box"])
        given["box"] = tuple(float(each) if isinstance(each, Real) else each for each in edges)
    check_options(SearchOptions(**given))
    return given


def search_each(
    service: Service,
    template: SearchRequest,
    queries: Sequence[tuple[ModelLike | None, str | None, str | None]],
    units: str | None,
) -> Iterator[SearchResult]:
    """Search as `template` says for each (model, id, text). One that cannot be read is an error."""
    for run in chunks(queries, _SEARCHES_PER_CALL):
        asked: list[SearchRequest | SearchResult] = []
        for query in run:
            try:
                asked.append(replace(template, **search_query(*query, units)))
            except (InputError, NotFoundError) as error:
                asked.append(SearchResult([], str(error)))
        answers = iter(service.search_batch([r for r in asked if isinstance(r, SearchRequest)]))
        yield from (r if isinstance(r, SearchResult) else next(answers) for r in asked)
