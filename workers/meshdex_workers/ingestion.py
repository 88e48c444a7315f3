"""The one ingestion step: a leased batch of stored files in, searchable shapes out."""

import threading
from collections.abc import Sequence
from time import monotonic

import sqlalchemy as sa

from meshdex_index.catalog import completion, shapes
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.catalog.leases import Claim
from meshdex_index.database import Database
from meshdex_index.versions import version_for
from meshdex_shapes.descriptors import DESCRIPTORS
from meshdex_shapes.errors import InputError
from meshdex_workers import sandbox
from meshdex_workers.describing import describe_file
from meshdex_workers.models import StoredModel

_COMMIT_SECONDS = 1.0  # a batch of slow files is cut short, so that urgent work gets its turn

Recipe = tuple[str, str, str, bool]  # content, version, units and parts decide the result


def run(database: Database, claim: Claim, cores: threading.Semaphore) -> None:
    """Describe and store the claim's files, or as many as fit in a short while."""
    renderer = claim.collection.renderer
    known = _already_described(database, claim)
    results: dict[int, tuple[str, Sequence[Geometry]] | str] = {}
    with cores:
        began = monotonic()
        for item in claim.items:
            version = version_for(item.name, renderer)
            recipe = (item.content, version, item.given_units, item.parts)
            try:
                if recipe not in known:
                    if results and monotonic() - began > _COMMIT_SECONDS:
                        break
                    model = StoredModel.of(database.store, item)
                    known[recipe] = sandbox.run(
                        item.name, describe_file, model, item.parts, renderer
                    )
                results[item.key] = version, known[recipe]
            except InputError as error:
                results[item.key] = str(error)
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
