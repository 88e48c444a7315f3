"""Stored shapes by their distinct files, with the gauges by which copies are looked for."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from meshdex_index.catalog import shapes
from meshdex_index.catalog.records import ShapeRecord
from meshdex_index.database import Database
from meshdex_index.replica.replica import Replica
from meshdex_shapes.descriptors.describe import describe_model
from meshdex_shapes.descriptors.gauges import DESCRIPTOR as GAUGES
from meshdex_shapes.errors import ConflictError, MeshError
from meshdex_shapes.geometry.gauges import Gauges
from meshdex_workers import sandbox
from meshdex_workers.sandbox.model_inputs import StoredModel


@dataclass(frozen=True, eq=False)
class Content:
    """One distinct file or body, and the ids of the shapes that have it. `row` is the first's."""

    ids: list[str]
    row: ShapeRecord
    replica: Replica
    model: StoredModel
    gauges: np.ndarray

    @property
    def gauged(self) -> tuple[StoredModel, Gauges]:
        return self.model, Gauges(*self.gauges.tolist())


def identity(row: ShapeRecord) -> tuple[str, str, int]:
    return row.sha256, row.given_units, row.body


def distinct_contents(
    database: Database, collection: int, rows: Iterable[ShapeRecord]
) -> list[Content]:
    """In the order of `rows`. Shapes that wait for `reindex` are measured from their files."""
    alike: dict[tuple[str, str, int], list[ShapeRecord]] = {}
    for row in rows:
        alike.setdefault(identity(row), []).append(row)
    replica, gauges = database.replica(collection), dict[int, np.ndarray]()
    slots = np.array([first.slot for first, *_ in alike.values()], np.int64)
    for run, stored in replica.fetch(GAUGES, slots):
        gauges.update(zip(run.tolist(), stored, strict=True))
    contents = []
    for same in alike.values():
        row, model = same[0], StoredModel.of(database.store, same[0])
        if row.slot not in gauges:
            try:
                described = sandbox.run(model.name, describe_model, model, [GAUGES], "builtin", "")
            except MeshError as error:
                refuse_unless_removed(replica, row, error)
                continue
            gauges[row.slot] = described.arrays[GAUGES.name]
        contents.append(Content([each.id for each in same], row, replica, model, gauges[row.slot]))
    return contents


def refuse_unless_removed(replica: Replica, row: ShapeRecord, error: MeshError) -> None:
    """Groups that silently lack a shape would pass for the whole truth."""
    if shapes.columns_at(replica.catalog, row.collection, [row.slot]):
        raise ConflictError(f"{row.id} cannot be compared with its likely copies: {error}")
