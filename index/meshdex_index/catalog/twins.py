"""Finds what has been computed already from the same content, in any collection."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import sqlalchemy as sa

from meshdex_index.catalog import collections, shapes
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.catalog.lookups import among, select
from meshdex_index.catalog.records import ShapeRecord
from meshdex_index.catalog.schema import shapes as table
from meshdex_shapes.deep import digest_of

_TWINS_TRIED = 8
_STORED = sa.select(table.c.sha256).where(among(table.c.sha256)).distinct()


@dataclass(frozen=True)
class Recipe:
    """Files with equal recipes have equal geometry. The fields are columns of `shapes`."""

    sha256: str
    version: str
    given_units: str
    parts: bool


def known_geometry(
    catalog: Catalog,
    recipes: Collection[Recipe],
    versions: Mapping[str, int],
    network: str,
    within: int | None,
) -> dict[Recipe, list[Geometry]]:
    """The geometry of each body, for those of `recipes` that a stored file already has.

    It holds whichever descriptors of `versions` are stored. With a `network`, only collections
    that use that network are searched, and with `within` only that one.
    """
    known = {}
    with catalog.snapshot() as reader:
        stored = set(reader.scalars(_STORED, {"values": [each.sha256 for each in recipes]}))
        files = select(ShapeRecord, table).where(table.c.body == 0).limit(_TWINS_TRIED)
        if within:
            files = files.where(table.c.collection + 0 == within)
        elif network:
            every = collections.every(reader)
            alike = [each.key for each in every if digest_of(each.deep_model) == digest_of(network)]
            files = files.where((table.c.collection + 0).in_(alike))  # + 0 keeps the better index
        for recipe in (each for each in recipes if each.sha256 in stored):
            for row in reader.execute(files.filter_by(**vars(recipe))).all():
                bodies = shapes.bodies_of(reader, ShapeRecord(*row))
                known[recipe] = [_current_geometry(reader, body, versions) for body in bodies]
                if all(len(body.descriptors) == len(versions) for body in known[recipe]):
                    break
    return known


def _current_geometry(
    reader: sa.Connection, row: ShapeRecord, versions: Mapping[str, int]
) -> Geometry:
    stored = shapes.geometry_of(reader, row, versions)
    current = {name: each for name, each in stored.descriptors.items() if each[0] == versions[name]}
    return replace(stored, descriptors=current)
