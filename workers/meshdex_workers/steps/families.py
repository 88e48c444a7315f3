"""The survey that sorts a collection into families."""

from meshdex_index.catalog.collections import CollectionRecord
from meshdex_index.database import Database
from meshdex_index.families.grouping import sort_into_families
from meshdex_index.families.population import select_population
from meshdex_index.families.values import FamiliesPlan, Family
from meshdex_workers import cores
from meshdex_workers.steps.surveys import Progress

PLAN = FamiliesPlan


def survey(
    database: Database, collection: CollectionRecord, plan: FamiliesPlan, progress: Progress
) -> list[Family]:
    population = select_population(
        database, collection, plan.method, plan.where, progress, cores.map_steps
    )
    return sort_into_families(population, plan.breadth)
