"""The survey that suggests a metadata key's value for the shapes that lack it."""

from meshdex_index.catalog import shapes
from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.database import Database
from meshdex_index.families.suggesting import suggest
from meshdex_index.families.values import Suggestion, SuggestionsPlan
from meshdex_index.frozen import FrozenCollection
from meshdex_index.search.embeddings import graph_method
from meshdex_workers import cores
from meshdex_workers.steps.surveys import Progress

PLAN = SuggestionsPlan


def survey(
    database: Database, collection: CollectionRecord, plan: SuggestionsPlan, progress: Progress
) -> list[Suggestion]:
    frozen = FrozenCollection(database, collection, plan.where, progress, cores.map_steps)
    frozen.use(graph_method(plan.method, collection))
    frozen.check_complete()
    labels = shapes.metadata_values(database.catalog, collection.key, plan.key, by="slot")
    return suggest(frozen, plan.key, labels)
