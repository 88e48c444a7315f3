"""The survey that suggests a metadata key's value for the shapes that lack it."""

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.database import Database
from meshdex_index.families.population import select_population
from meshdex_index.families.suggesting import read_labels, suggest
from meshdex_index.families.values import Suggestion, SuggestionsPlan
from meshdex_workers.steps.surveys import Progress

PLAN = SuggestionsPlan


def survey(
    database: Database, collection: CollectionRecord, plan: SuggestionsPlan, progress: Progress
) -> list[Suggestion]:
    population = select_population(database, collection, plan.method, plan.where, progress)
    return suggest(population, plan.key, read_labels(database.catalog, collection.key, plan.key))
