"""What a search adds by reading its hits' files: their verdicts, and one hit for each shape."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from meshdex.engine.core import Core
from meshdex_index.catalog import shapes
from meshdex_index.catalog.records import ShapeRecord
from meshdex_index.chunking import chunks
from meshdex_index.values import Hit
from meshdex_shapes.comparison.result import IDENTICAL_FILE, SAME_SHAPE
from meshdex_workers import cores
from meshdex_workers.sandbox.comparing import verify_hits
from meshdex_workers.sandbox.model_inputs import Model, StoredModel

_RUN = 5  # hits to one call of a child process


def with_verdicts(engine: Core, collection: str, query: Model, hits: list[Hit]) -> list[Hit]:
    """Each hit compared with the query. True copies move to the front, and the scores stay put.

    A hit is of the `collection`, unless it names another.
    """
    rows = {
        name: _rows(engine, engine.collection(name or collection).key, hits)
        for name in {hit.collection for hit in hits}
    }
    hits = [hit for hit in hits if hit.id in rows[hit.collection]]
    models = [StoredModel.of(engine.database.store, rows[hit.collection][hit.id]) for hit in hits]
    verify = partial(engine.in_sandbox, verify_hits, query)
    runs = cores.map_steps(verify, chunks(models, _RUN))
    found = [each for run in runs for each in run]
    verified = [
        replace(
            hit,
            verdict=each.verdict,
            max_deviation=each.max_deviation,
            scale=each.scale,
            mirrored=each.mirrored,
        )
        for hit, each in zip(hits, found, strict=True)
    ]
    verified.sort(key=lambda hit: (hit.verdict != IDENTICAL_FILE, hit.verdict != SAME_SHAPE))
    return [replace(hit, score=old.score) for hit, old in zip(verified, hits, strict=True)]


def distinct_hits(
    engine: Core, collection: int, search: Callable[[int], list[Hit]], count: int
) -> list[Hit]:
    """The best `count` hits that are no copies of a better one. `search` gives so many hits."""
    from meshdex_workers.steps.copies.contents import distinct_contents
    from meshdex_workers.steps.copies.grouping import groups
    from meshdex_workers.steps.copies.verdicts import Verdicts

    kept: set[str] = set()
    copies: set[str] = set()
    asked = 2 * count
    while True:
        hits = search(asked)
        rows = _rows(engine, collection, [hit for hit in hits if hit.id not in copies])
        ordered = [rows[hit.id] for hit in hits if hit.id in rows]
        contents = distinct_contents(engine.database, collection, ordered)
        kept.clear()
        for leader, members in groups(contents, None, Verdicts([SAME_SHAPE])):
            kept.add(leader.ids[0])
            copies.update(leader.ids[1:], *(content.ids for content, _ in members))
            if len(kept) == count:
                break
        if len(kept) == count or len(hits) < asked:
            return [hit for hit in hits if hit.id in kept]
        asked *= 4


def _rows(engine: Core, collection: int, hits: list[Hit]) -> dict[str, ShapeRecord]:
    """By id. Those that were removed meanwhile are absent."""
    found = shapes.find(engine.catalog, collection, "id", [hit.id for hit in hits])
    return {row.id: row for row in found}
