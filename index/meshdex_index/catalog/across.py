"""Reads from many collections in one statement. A place is a collection's key and a slot."""

from collections.abc import Iterable, Sequence
from typing import Any

from meshdex_index.catalog.connection import Catalog
from meshdex_index.chunking import chunks

Place = tuple[int, int]


def census(catalog: Catalog) -> Sequence[Any]:
    """A few rows that change whenever a collection is made, dropped, or described otherwise."""
    return catalog.on_driver(
        "SELECT renderer, deep_model, count(*), sum(key) FROM collections "
        "GROUP BY renderer, deep_model ORDER BY renderer, deep_model"
    )


def head(catalog: Catalog) -> int:
    return int(catalog.on_driver("SELECT coalesce(max(position), 0) FROM changes")[0][0])


def changes_since(catalog: Catalog, position: int) -> Sequence[tuple[int, int, int | None]]:
    """Up to 5,000 entries of the log, each as its position, collection and slot."""
    return catalog.on_driver(
        f"SELECT position, collection, slot FROM changes WHERE position > {position:d} "
        "ORDER BY position LIMIT 5000"
    )


def places_of_file(catalog: Catalog, sha256: str) -> Sequence[Place]:
    return catalog.on_driver(
        "SELECT collection, slot FROM shapes WHERE sha256 = ? AND body = 0", sha256
    )


def descriptors_at(
    catalog: Catalog, name: str, version: int, places: Iterable[Place]
) -> list[tuple[int, int, bytes]]:
    """The collection, slot and data of those of `places` that have this version."""
    found: list[tuple[int, int, bytes]] = []
    for chunk in chunks(places, 500):
        listed = ",".join(f"({collection:d},{slot:d})" for collection, slot in chunk)
        found += catalog.on_driver(
            f"WITH wanted (owner, place) AS (VALUES {listed}) "
            "SELECT collection, slot, data FROM wanted CROSS JOIN descriptors "
            f"WHERE collection = owner AND name = ? AND slot = place AND version = {version:d}",
            name,
        )
    return found
