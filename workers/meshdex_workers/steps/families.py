"""The survey that sorts a collection into families."""

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.database import Database
from meshdex_index.families.grouping import sort_into_families
from meshdex_index.families.values import FamiliesPlan, Family
from meshdex_index.frozen import FrozenCollection
from meshdex_index.search.embeddings import graph_method
from meshdex_workers import cores
from meshdex_workers.steps.surveys import Progress

PLAN = FamiliesPlan


def survey(
    database: Database, collection: CollectionRecord, plan: FamiliesPlan, progress: Progress
) -> list[Family]:
    frozen = FrozenCollection(database, collection, plan.where, progress, cores.map_steps)
    frozen.use(graph_method(plan.method, collection))
    frozen.check_complete()
    return sort_into_families(frozen, plan.breadth)
