"""The step that adds the learned descriptors to shapes which are searchable already."""

import math
import threading
from collections.abc import Mapping

import sqlalchemy as sa

from meshdex_index.catalog import collections, jobs, leases, schema, shapes
from meshdex_index.catalog.leases import Claim
from meshdex_index.database import Database
from meshdex_shapes.deep import digest_of
from meshdex_shapes.deep.descriptors import DEEP, DEEP_SHORTLIST
from meshdex_shapes.errors import InputError, MeshdexError
from meshdex_workers import sandbox
from meshdex_workers.sandbox.describing import describe_learned
from meshdex_workers.sandbox.model_inputs import StoredModel

_VERSIONS = {each.name: each.version for each in (DEEP, DEEP_SHORTLIST)}
_RECIPE = ("content", "version", "given_units", "body")  # with the network, they decide the result
_TWINS_TRIED = 8

Learned = Mapping[str, tuple[int, bytes]]


def run(database: Database, claim: Claim, cores: threading.Semaphore) -> None:
    key, slots = claim.collection.key, [item.slot for item in claim.items]
    with database.catalog.read() as reader:
        rows = shapes.rows_with(reader, key, "slot", slots)
    results = _results(database, rows, claim.collection.deep_model, cores)
    with database.catalog.write() as writer:
        living = {row.slot for row in shapes.columns_at(writer, key, slots)}
        done = {item.key for item in claim.items if item.slot in results or item.slot not in living}
        leases.release(writer, claim, but=done)
        outcomes, stored = [], {}
        for item in leases.still_pending(writer, claim):
            result = results.get(item.slot)
            if item.slot not in living:
                outcomes.append((item, "unchanged"))
            elif isinstance(result, str):
                jobs.fail(writer, item, result)
            elif result:
                outcomes.append((item, "added"))
                stored[item.slot] = result
        shapes.delete_descriptors(writer, key, _VERSIONS, stored)
        shapes.add_descriptors(writer, key, stored)
        jobs.settle(writer, outcomes)


def _results(
    database: Database, rows: list[sa.Row], network: str, cores: threading.Semaphore
) -> dict[int, Learned | str]:
    """By slot: the descriptors, or why there are none. A crash leaves the later slots out."""
    recipes = {row.slot: tuple(getattr(row, name) for name in _RECIPE) for row in rows}
    distinct = {recipes[row.slot]: row for row in rows}
    known: dict[tuple, Learned | str] = {}
    with database.catalog.snapshot() as reader:
        for recipe, row in distinct.items():
            if learned := _of_a_twin(reader, row, network):
                known[recipe] = learned
    needed = {recipe: row for recipe, row in distinct.items() if recipe not in known}
    calls = [(row.name, (StoredModel.of(database.store, row), network)) for row in needed.values()]
    with cores:
        outcomes = sandbox.run_each(describe_learned, calls, math.inf) if calls else []
    for recipe, outcome in zip(needed, outcomes, strict=False):
        if isinstance(outcome, InputError):
            known[recipe] = str(outcome)
        elif isinstance(outcome, MeshdexError):
            raise outcome
        else:
            known[recipe] = {name: (v, outcome[name].tobytes()) for name, v in _VERSIONS.items()}
    return {slot: known[recipe] for slot, recipe in recipes.items() if recipe in known}


def _of_a_twin(reader: sa.Connection, row: sa.Row, network: str) -> Learned | None:
    """What the same network made of the same content, in any collection."""
    alike = [
        each.key
        for each in collections.every(reader)
        if digest_of(each.deep_model) == digest_of(network)
    ]
    twins = schema.shapes.select().filter_by(**{name: getattr(row, name) for name in _RECIPE})
    # As an expression, so that the index on content is used.
    twins = twins.where((schema.shapes.c.collection + 0).in_(alike))
    for twin in reader.execute(twins.limit(_TWINS_TRIED)).all():
        stored = shapes.geometry_of(reader, twin, _VERSIONS).descriptors
        if {name: version for name, (version, _) in stored.items()} == _VERSIONS:
            return stored
    return None
