"""What surveys found. A finding holds only for the contents that its shapes had at the time.

Each is JSON that names either one shape as `id`, or several as `ids`. With `against`, all but the
first of those are in that collection.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import msgspec
import sqlalchemy as sa

from meshdex_index.catalog import changes, collections, shapes
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.lookups import look_up
from meshdex_index.catalog.records import JobRecord
from meshdex_index.catalog.schema import findings
from meshdex_index.catalog.schema import shapes as shape_rows
from meshdex_index.chunking import chunks
from meshdex_index.values import Json

# By collection and id. The survey's own collection is "".
Contents = Mapping[tuple[str, str], str]


@dataclass(frozen=True)
class _Shape:
    slot: int
    id: str
    sha256: str
    given_units: str
    body: int


def content_of(shape: Any) -> str:
    """A text that changes when a shape's geometry does. Bodies are renumbered by any reading."""
    return f"{shape.sha256[:16]}:{shape.given_units}:{shape.slot if shape.body else ''}"


def contents_now(catalog: Catalog, job: JobRecord) -> Contents:
    """Of every shape that a survey will look at. Take them before it starts."""
    columns = [field.name for field in fields(_Shape)][1:]
    return {
        (name, shape.id): content_of(shape)
        for name, key in _surveyed(catalog, job).items()
        for rows in shapes.scan(catalog, key, *columns)
        for shape in (_Shape(*row) for row in rows)
    }


def insert(writer: sa.Connection, job: JobRecord, found: Sequence[Any], contents: Contents) -> None:
    """Store dataclasses in their order."""
    rows = (
        {
            "collection": job.collection,
            "job": job.id,
            "place": place,
            "finding": json.dumps(finding),
            "contents": json.dumps([contents.get(each, "") for each in named(finding)]),
        }
        for place, finding in enumerate(map(msgspec.to_builtins, found))
    )
    for chunk in chunks(rows, 5000):
        writer.execute(findings.insert(), chunk)


def current(catalog: Catalog, job: JobRecord) -> Sequence[Json]:
    """A finished survey's findings, less the shapes that were removed or changed since."""
    surveyed = _surveyed(catalog, job)
    heads = tuple((name, key, changes.head(catalog, key)) for name, key in surveyed.items())
    return _current(catalog, job.id, heads)


@lru_cache(maxsize=4)  # they are read a page at a time
def _current(catalog: Catalog, job_id: str, heads: tuple[tuple[str, int, int], ...]) -> list[Json]:
    wanted = sa.select(findings.c.finding, findings.c.contents).where(findings.c.job == job_id)
    with catalog.snapshot() as reader:
        rows = reader.execute(wanted.order_by(findings.c.place)).all()
        stored = [(json.loads(finding), json.loads(contents)) for finding, contents in rows]
        ids = {each for finding, _ in stored for each in named(finding)}
        now = {
            (name, shape.id): content_of(shape)
            for name, key, _ in heads
            for shape in look_up(reader, _Shape, shape_rows, key, "id", _ids_in(name, ids))
        }
    return [each for finding, then in stored for each in _what_holds(finding, then, now)]


def named(finding: Json) -> list[tuple[str, str]]:
    """The collection and id of each shape in a finding."""
    first, *others = finding.get("ids") or [finding["id"]]
    return [("", first), *((finding.get("against", ""), each) for each in others)]


def _ids_in(collection: str, names: Iterable[tuple[str, str]]) -> list[str]:
    return [shape_id for name, shape_id in names if name == collection]


def _what_holds(finding: Json, then: Sequence[str], now: Contents) -> Iterator[Json]:
    places = [place for place, each in enumerate(named(finding)) if now.get(each) == then[place]]
    if not places:
        return
    if "id" in finding:
        yield {**finding, "content": then[0]}
    elif "verdicts" not in finding:
        ids = [finding["ids"][place] for place in places]
        yield {**finding, "ids": ids, "typical": ids[0]}
    elif places[0] == 0 and places[1:]:  # each verdict is against the group's first shape
        kept = {key: [finding[key][place] for place in places] for key in ("ids", "verdicts")}
        yield {**finding, **kept}


def _surveyed(catalog: Catalog, job: JobRecord) -> dict[str, int]:
    """The key of each collection that a survey looks at, and that still exists."""
    against = json.loads(job.options).get("against")
    others = {each.name: each.key for each in collections.every(catalog) if each.name == against}
    return {"": job.collection, **others}
