"""One search from start to end: filters, the method's ranking, and the hits' metadata."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from meshdex_index import metadata
from meshdex_index.catalog import shapes
from meshdex_index.replica.replica import Replica
from meshdex_index.replica.view import View
from meshdex_index.search.method import Method, OutdatedQueryError, Query
from meshdex_index.values import Hit, SearchOptions

_TRIES = 3


def warm_up(replica: Replica, method: Method) -> None:
    """Load the index and the kernels now, while a new child process loads its own."""
    if method.index and method.index not in replica.indexes:
        with replica.view(method.index) as view, contextlib.suppress(OutdatedQueryError):
            for slot in islice(view.table.slot_of.values(), 1):
                method.warm_up(view, slot)


def search(
    replica: Replica,
    method: Method,
    query: Query | None,
    own_id: str,
    options: SearchOptions,
    check_wanted: Callable[[], None] = lambda: None,
) -> list[Hit]:
    """Search for a described query, or with no `query` for the stored shape `own_id`.

    If hits are removed meanwhile it starts again, and in the end it leaves them out.
    """
    for _ in range(_TRIES):
        with replica.view(method.index, options.where) as view:
            slot = _slots(view, [own_id])[0] if own_id else None
            asked = replace(
                query or method.stored_query(view, slot or 0),
                slot=slot,
                good=np.array(_slots(view, options.good), np.int64),
                bad=np.array(_slots(view, options.bad), np.int64),
                check_wanted=check_wanted,
            )
            found = method.find(view, asked, options)
        stored = replica.source.hit_fields(
            found.slots.tolist(), view.table.ids[found.slots].tolist()
        )
        if stored.keys() >= set(found.slots.tolist()):  # a scene may hold one shape twice
            break
    columns = {"score": found.scores, **found.details}
    slots = found.slots.tolist()
    hits = [dict(stored.get(slot, ())) for slot in slots]
    for name, column in columns.items():
        for hit, value in zip(hits, column.tolist(), strict=True):
            hit[name] = value
    return [Hit(**hit) for slot, hit in zip(slots, hits, strict=True) if slot in stored]


def _slots(view: View, ids: Sequence[str]) -> list[int]:
    try:
        return sorted({view.table.slot_of[metadata.normal_id(shape_id)] for shape_id in ids})
    except KeyError as error:
        raise shapes.no_such_shape(error.args[0]) from None
