"""The step that adds the learned descriptors to shapes which are searchable already."""

import threading

from meshdex_index.catalog import jobs, leases, shapes
from meshdex_index.catalog.leases import Claim
from meshdex_index.database import Database
from meshdex_shapes.deep.descriptors import DEEP, DEEP_SHORTLIST
from meshdex_shapes.errors import MeshError
from meshdex_workers import sandbox
from meshdex_workers.describing import describe_learned
from meshdex_workers.models import StoredModel

_NAMES = (DEEP.name, DEEP_SHORTLIST.name)


def run(database: Database, claim: Claim, cores: threading.Semaphore) -> None:
    key, slots = claim.collection.key, [item.slot for item in claim.items]
    with database.catalog.read() as reader:
        rows = shapes.rows_with(reader, key, "slot", slots)
    models = {row.slot: StoredModel.of(database.store, row) for row in rows}
    distinct = list(dict.fromkeys(models.values()))
    with cores:
        results = dict(
            zip(distinct, _described(distinct, claim.collection.deep_model), strict=True)
        )
    with database.catalog.write() as writer:
        living = {row.slot for row in shapes.columns_at(writer, key, slots)}
        outcomes, stored = [], {}
        for item in leases.still_pending(writer, claim):
            result = results[models[item.slot]] if item.slot in living else None
            if isinstance(result, str):
                jobs.fail(writer, item, result)
                continue
            outcomes.append((item, "added" if result else "unchanged"))
            if result:
                stored[item.slot] = result
        shapes.delete_descriptors(writer, key, _NAMES, stored)
        shapes.add_descriptors(writer, key, stored)
        jobs.settle(writer, outcomes)


def _described(models: list[StoredModel], network: str) -> list[dict[str, tuple[int, bytes]] | str]:
    """All at once, or where that fails one by one, so that a bad file costs only itself."""
    if not models:
        return []
    try:
        found = sandbox.run(models[0].name, describe_learned, models, network)
    except MeshError as error:
        if len(models) == 1:
            return [str(error)]
        return [result for model in models for result in _described([model], network)]
    return [
        {each.name: (each.version, arrays[each.name].tobytes()) for each in (DEEP, DEEP_SHORTLIST)}
        for arrays in found
    ]
