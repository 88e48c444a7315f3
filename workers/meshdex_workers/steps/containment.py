"""Pairs each file with the stored shapes that lie in it, as in a supported print or a plate."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from meshdex_index.catalog import collections, shapes
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.chunking import chunks
from meshdex_index.database import Database
from meshdex_index.search import hits
from meshdex_index.search.any_match import ANY
from meshdex_index.search.partial_match import PartialMethod
from meshdex_index.values import DuplicateGroup, DuplicatesPlan, SearchOptions
from meshdex_shapes.comparison.result import MIRRORED, RESCALED
from meshdex_shapes.errors import NotFoundError
from meshdex_shapes.partial import FULL_COVERAGE
from meshdex_workers import cores, sandbox
from meshdex_workers.sandbox import placing
from meshdex_workers.sandbox.model_inputs import StoredModel

CONTAINED = "contained"
# What a hit is to the query, by what the query is to the hit.
_VERDICTS = {
    "holder": CONTAINED,
    "part": "container",
    "overlap": "overlapping",
    "copy": "altered copy",
}

# Most files hold no other, and a search that finds nothing spends its whole budget.
_METHOD = PartialMethod("contents", is_outer=True, trials=40)
_MOST_CONTENTS, _AT_ONCE = 64, 32
_SAME_SIZE = 0.005
_PLAUSIBLE = 0.85  # the coverage from which a hit is measured on the triangles


def find_contained(
    database: Database,
    collection: CollectionRecord,
    plan: DuplicatesPlan,
    progress: Callable[[float], None],
) -> list[DuplicateGroup]:
    """One group for each file that holds others, or that is made from those of `against`."""
    with database.replica(collection.key).view(None, plan.where) as view:
        ids = sorted(view.table.ids[view.selection.slots])
    look = _origins if plan.against else _contents

    def related(shape_id: str) -> dict[str, str]:
        try:
            model = _model_of(database, collection, shape_id)
            return {} if model.body else look(database, collection, plan, shape_id, model)
        except NotFoundError:  # removed meanwhile
            return {}

    groups = []
    for done, run in enumerate(chunks(ids, _AT_ONCE)):
        progress(done * _AT_ONCE / len(ids))
        for shape_id, found in zip(run, cores.map_steps(related, run), strict=True):
            if found:
                groups.append(
                    DuplicateGroup([shape_id, *found], ["", *found.values()], plan.against)
                )
    return groups


def _model_of(database: Database, collection: CollectionRecord, shape_id: str) -> StoredModel:
    return StoredModel.of(database.store, shapes.by_id(database.catalog, collection.key, shape_id))


def _options(plan: DuplicatesPlan) -> SearchOptions:
    within = None if RESCALED in plan.include else _SAME_SIZE
    return SearchOptions(k=_MOST_CONTENTS, size_within=within)


def _origins(
    database: Database,
    collection: CollectionRecord,
    plan: DuplicatesPlan,
    shape_id: str,
    model: StoredModel,
) -> dict[str, str]:
    """What the match "any" finds in the other collection, each with its relation to the model."""
    other = collections.find(database.catalog, plan.against)
    query = ANY.describe(model, other, partial(sandbox.run, model.name))
    return {
        hit.id: _VERDICTS[hit.relation]
        for hit in hits.search(database.replica(other.key), ANY, query, "", _options(plan))
        if hit.found and (MIRRORED in plan.include or not hit.mirrored)
    }


def _contents(
    database: Database,
    collection: CollectionRecord,
    plan: DuplicatesPlan,
    shape_id: str,
    outer: StoredModel,
) -> dict[str, str]:
    options = replace(_options(plan), where=plan.where, min_similarity=_PLAUSIBLE)
    query = _METHOD.describe(outer, collection, partial(sandbox.run, outer.name))
    found = hits.search(database.replica(collection.key), _METHOD, query, shape_id, options)
    others = [hit for hit in found if hit.file != shape_id]
    placed = [(_model_of(database, collection, hit.id), hit.transform) for hit in others]
    shares = sandbox.run(outer.name, placing.shares_in_common, outer, placed) if placed else []
    # Where each lies on the other, they are copies.
    return {
        hit.id: CONTAINED
        for hit, (of_hit, of_outer) in zip(others, shares, strict=True)
        if of_hit >= FULL_COVERAGE > of_outer
    }
