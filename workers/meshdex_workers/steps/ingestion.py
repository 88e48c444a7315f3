"""The one ingestion step: a leased batch of stored files in, searchable shapes out."""

import threading
from collections.abc import Sequence

import sqlalchemy as sa

from meshdex_index.catalog import completion, shapes
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.catalog.leases import Claim
from meshdex_index.database import Database
from meshdex_index.versions import version_for
from meshdex_shapes.descriptors import DESCRIPTORS
from meshdex_shapes.errors import InputError, MeshdexError
from meshdex_workers import sandbox
from meshdex_workers.sandbox.describing import describe_file
from meshdex_workers.sandbox.model_inputs import StoredModel

_COMMIT_SECONDS = 1.0  # a batch of slow files is cut short, so that urgent work gets its turn

Recipe = tuple[str, str, str, bool]  # content, version, units and parts decide the result


def run(database: Database, claim: Claim, cores: threading.Semaphore) -> None:
    """Describe and store the claim's files, or as many as fit in a short while."""
    renderer = claim.collection.renderer
    recipes = {
        item.key: (item.content, version_for(item.name, renderer), item.given_units, item.parts)
        for item in claim.items
    }
    known: dict[Recipe, Sequence[Geometry] | MeshdexError] = {**_already_described(database, claim)}
    needed = {recipes[item.key]: item for item in claim.items if recipes[item.key] not in known}
    calls = [
        (item.name, (StoredModel.of(database.store, item), item.parts, renderer))
        for item in needed.values()
    ]
    with cores:
        outcomes = sandbox.run_each(describe_file, calls, _COMMIT_SECONDS) if calls else []
    known.update(zip(needed, outcomes, strict=False))
    results: dict[int, tuple[str, Sequence[Geometry]] | str] = {}
    for item in claim.items:
        recipe = recipes[item.key]
        if isinstance(outcome := known.get(recipe), InputError):
            # The reason names the twin that was read.
            results[item.key] = str(outcome).replace(needed[recipe].name, item.name, 1)
        elif isinstance(outcome, MeshdexError):
            raise outcome
        elif outcome:
            results[item.key] = recipe[1], outcome
    with database.catalog.write() as writer:
        completion.complete(writer, claim, results)


def _already_described(database: Database, claim: Claim) -> dict[Recipe, list[Geometry]]:
    """The geometry of stored files that have the same content as one in the claim."""
    known: dict[Recipe, list[Geometry]] = {}
    with database.catalog.snapshot() as reader:
        for content in shapes.contents_among(reader, {item.content for item in claim.items}):
            for twin in shapes.some_files_with(reader, content):
                recipe = (content, twin.version, twin.given_units, twin.parts)
                if recipe not in known:
                    known[recipe] = _bodies(reader, twin)
    return known


def _bodies(reader: sa.Connection, file: sa.Row) -> list[Geometry]:
    rows = shapes.rows_with(reader, file.collection, "file", [file.id]) if file.parts else [file]
    return [
        shapes.geometry_of(reader, row, DESCRIPTORS) for row in sorted(rows, key=lambda r: r.body)
    ]
