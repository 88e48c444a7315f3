"""Lists and counts the shapes that have some words and pass a filter."""

from collections.abc import Iterator
from itertools import islice

from meshdex_index import metadata
from meshdex_index.catalog import shapes, words
from meshdex_index.catalog.records import ShapeRecord
from meshdex_index.database import Database
from meshdex_index.filters.language import parse
from meshdex_index.values import Filter

_FILTERED_AT_ONCE = 5000


def find(
    database: Database, collection: int, query: str, where: Filter | None, after: str, limit: int
) -> list[ShapeRecord]:
    """Up to `limit` shapes in order of id, from just past `after`."""
    wanted, after, catalog = words.split(query), metadata.normal_id(after), database.catalog
    if parse(where):
        slots = _filtered_slots(database, collection, wanted, where, after)
    else:
        slots = words.matches(catalog, collection, wanted, after, limit)
    found: list[ShapeRecord] = []
    while run := list(islice(slots, limit - len(found))):  # again, if some were just removed
        found += shapes.find(catalog, collection, "slot", run)
    return sorted(found, key=lambda shape: shape.id)


def count(database: Database, collection: int, query: str, where: Filter | None) -> int:
    """How many shapes `find` gives on all of its pages."""
    wanted, catalog = words.split(query), database.catalog
    if not parse(where):
        if not wanted:
            return shapes.count(catalog, collection)
        return sum(1 for _ in words.matches(catalog, collection, wanted, "", _FILTERED_AT_ONCE))
    if wanted:
        return sum(1 for _ in _filtered_slots(database, collection, wanted, where, ""))
    with database.replica(collection).view(None, where) as view:
        return view.selection.count


def _filtered_slots(
    database: Database, collection: int, wanted: list[str], where: Filter | None, after: str
) -> Iterator[int]:
    with database.replica(collection).view(None, where) as view:
        selection, ids = view.selection, view.table.ids
    if not wanted and selection.count < words.MOST_CANDIDATES:
        later = (slot for slot in selection.slots.tolist() if ids[slot] > after)
        return iter(sorted(later, key=ids.__getitem__))
    matching = words.matches(database.catalog, collection, wanted, after, _FILTERED_AT_ONCE)
    return (slot for slot in matching if slot < len(selection.mask) and selection.mask[slot])
