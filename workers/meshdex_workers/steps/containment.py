"""Pairs each file with the stored shapes that lie in it, as in a supported print or a plate."""

import logging
from collections.abc import Callable
from functools import partial

from meshdex_index.catalog import shapes
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.chunking import chunks
from meshdex_index.database import Database
from meshdex_index.search import hits
from meshdex_index.search.partial_match import PartialMethod
from meshdex_index.values import DuplicateGroup, Filter, SearchOptions
from meshdex_shapes.errors import MeshError, NotFoundError
from meshdex_shapes.partial import FOUND
from meshdex_workers import cores, sandbox
from meshdex_workers.sandbox import placing
from meshdex_workers.sandbox.model_inputs import StoredModel

log = logging.getLogger("meshdex.duplicates")

CONTAINED = "contained"

# Most files hold no other, and a search that finds nothing spends its whole budget.
_METHOD = PartialMethod("contents", is_outer=True, trials=40)
_MOST_CONTENTS, _AT_ONCE = 64, 32
_SAME_SIZE = 0.005
_PLAUSIBLE = 0.85  # the coverage from which a hit is measured on the triangles


def find_contained(
    database: Database,
    collection: CollectionRecord,
    where: Filter | None,
    rescaled: bool,
    progress: Callable[[float], None],
) -> list[DuplicateGroup]:
    """One group for each file that holds others. That file comes first."""
    with database.replica(collection.key).view(None, where) as view:
        ids = sorted(view.table.ids[view.selection.slots])
    options = SearchOptions(
        k=_MOST_CONTENTS,
        where=where,
        size_within=None if rescaled else _SAME_SIZE,
        min_similarity=_PLAUSIBLE,
    )
    contents = partial(_contents, database, collection, options)
    groups = []
    for done, run in enumerate(chunks(ids, _AT_ONCE)):
        progress(done * _AT_ONCE / len(ids))
        for shape_id, inner in zip(run, cores.map_steps(contents, run), strict=True):
            if inner:
                groups.append(DuplicateGroup([shape_id, *inner], ["", *[CONTAINED] * len(inner)]))
    return groups


def _contents(
    database: Database, collection: CollectionRecord, options: SearchOptions, shape_id: str
) -> list[str]:
    def model_of(some_id: str) -> StoredModel:
        return StoredModel.of(
            database.store, shapes.by_id(database.catalog, collection.key, some_id)
        )

    try:
        outer = model_of(shape_id)
        if outer.body:
            return []
        query = _METHOD.describe(outer, collection, partial(sandbox.run, outer.name))
        found = hits.search(database.replica(collection.key), _METHOD, query, shape_id, options)
        others = [hit for hit in found if hit.file != shape_id]
        placed = [(model_of(hit.id), hit.transform) for hit in others]
        shares = sandbox.run(outer.name, placing.shares_in_common, outer, placed) if placed else []
    except NotFoundError:  # removed meanwhile
        return []
    except MeshError as error:
        log.warning("%s is not searched for contents: %s", shape_id, error)
        return []
    # Where each lies on the other, they are copies.
    return [
        hit.id
        for hit, (of_hit, of_outer) in zip(others, shares, strict=True)
        if of_hit >= FOUND > of_outer
    ]
