"""One search from start to end: filters, ranking, similarity, and the hits' metadata."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from meshdex_index import metadata
from meshdex_index.catalog import shapes
from meshdex_index.replica.replica import Replica
from meshdex_index.search.methods import SIGNATURE, Method, method_named
from meshdex_index.search.ranking import Query, Ranking, rank
from meshdex_index.values import Hit, SearchOptions
from meshdex_shapes.signature.matching import match

# With min_similarity, a search looks further until this many candidates in a row have failed.
PATIENCE = 1000
_MATCHED_AT_ONCE = 2000


class OutdatedQueryError(Exception):
    """The stored shape lacks a current descriptor, so it must be described from its file."""


def prepare(replica: Replica, method: Method) -> None:
    """Load the index and the kernels now, while a new child process loads its own."""
    if method.reranker and method not in replica.indexes:
        with replica.current(method), contextlib.suppress(OutdatedQueryError):
            for slot in islice(replica.table.slot_of.values(), 1):
                query = stored_query(replica, method, slot)
                rank(replica, method, query, 1, replica.selection(method, {}, None))


def search(replica: Replica, query: Query | None, own_id: str, options: SearchOptions) -> list[Hit]:
    """Search for a described shape, or with no `query` for the stored shape `own_id`."""
    method = method_named(options.method)
    while True:
        with replica.current(method, options.where or ()):
            slot = _slots(replica, [own_id])[0] if own_id else None
            asked = replace(
                query or stored_query(replica, method, slot or 0),
                slot=slot,
                good=np.array(_slots(replica, options.good), np.int64),
                bad=np.array(_slots(replica, options.bad), np.int64),
            )
            found = _best_passing(replica, method, asked, options)
        if (hits := _hits(replica, asked, *found)) is not None:
            return hits


def _slots(replica: Replica, ids: Sequence[str]) -> list[int]:
    try:
        return sorted({replica.table.slot_of[metadata.normal_id(shape_id)] for shape_id in ids})
    except KeyError as error:
        raise shapes.no_such_shape(error.args[0]) from None


def stored_query(replica: Replica, method: Method, slot: int) -> Query:
    arrays = {}
    for descriptor in method.query_descriptors:
        records, found = replica.records(descriptor, np.array([slot]))
        if not found[0]:
            raise OutdatedQueryError
        arrays[descriptor.name] = records[0]
    return Query(arrays, float(replica.table.sizes[slot]), slot)


def _best_passing(
    replica: Replica, method: Method, query: Query, options: SearchOptions
) -> tuple[NDArray[np.int64], np.ndarray, np.ndarray, np.ndarray]:
    """Slots, scores, similarities and mirror flags of the first k that pass every filter."""
    sizes = None
    if options.size_within is not None:
        margin = query.size * (options.size_within + 1e-6)  # a copy's size differs by rounding
        sizes = (query.size - margin, query.size + margin)
    selection = replica.selection(method, options.where or {}, sizes)
    count, passed_before = options.k, -1
    while True:
        ranking = rank(replica, method, query, count, selection, options.rerank, options.exact)
        similarity, mirrored = _similarities(replica, query, ranking, count)
        passing = np.flatnonzero(similarity >= options.min_similarity)[: options.k]
        gave_up = len(passing) == passed_before and method.metric == "bytes" and not options.exact
        if len(passing) == options.k or len(ranking.slots) < count or gave_up:
            chosen = (ranking.slots, ranking.scores, similarity, mirrored)
            return tuple(array[passing] for array in chosen)  # type: ignore[return-value]
        count, passed_before = 2 * len(similarity) + PATIENCE, len(passing)


def _similarities(
    replica: Replica, query: Query, ranking: Ranking, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of the first `count` slots, or of more where the rerank has compared them anyway."""
    matches = [ranking.matches] if ranking.matches else []
    rest = ranking.slots[sum(len(known.similarity) for known in matches) : count]
    for start in range(0, len(rest), _MATCHED_AT_ONCE):
        signatures, _ = replica.records(SIGNATURE, rest[start : start + _MATCHED_AT_ONCE])
        matches.append(match(query.arrays[SIGNATURE.name], signatures))
    if not matches:
        return np.zeros(0), np.zeros(0, np.bool_)
    return (
        np.concatenate([each.similarity for each in matches]),
        np.concatenate([each.mirrored for each in matches]),
    )


def _hits(
    replica: Replica, query: Query, slots: NDArray[np.int64], *columns: np.ndarray
) -> list[Hit] | None:
    """None if one of the shapes has been removed since the search began."""
    rows = shapes.hit_columns(replica.database.catalog, replica.collection, slots.tolist())
    if len(rows) < len(slots):
        return None
    hits, table = [], replica.table
    listed = (each.tolist() for each in (slots, table.ids[slots], table.sizes[slots], *columns))
    for slot, shape_id, size, score, similarity, mirrored in zip(*listed, strict=True):
        body, values = rows[slot]
        file = shapes.file_id(shape_id, body)
        hits.append(
            Hit(shape_id, score, similarity, size / query.size, mirrored, values, file, body)
        )
    return hits
