"""What a stored file keeps when a newer reader has read it again.

A corrected reader gives most files the surface that they had. Those keep what the network made of
them, so that words and pictures find them throughout a `reindex`.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from meshdex_index.catalog import shapes
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.catalog.records import ShapeRecord
from meshdex_shapes.descriptors.pieces import SURFELS
from meshdex_shapes.descriptors.registry import descriptors_on
from meshdex_shapes.partial.surfels import unpack

_TOLERANCE = 1e-3  # of a shape's size: a fifth of a pixel in the network's largest view


def with_slow_descriptors(
    reader: sa.Connection, file: ShapeRecord, found: Sequence[Geometry]
) -> list[Geometry]:
    """The bodies now `found` in a stored file. Those that are unchanged get their deep arrays."""
    bodies, slow = list(found), [each.name for each in descriptors_on("deep")]
    for number, (row, new) in enumerate(zip(shapes.bodies_of(reader, file), found, strict=False)):
        old = shapes.geometry_of(reader, row, [*slow, SURFELS.name])
        if old.descriptors.keys() & slow and _is_same_surface(old, new):
            bodies[number] = replace(new, descriptors={**old.descriptors, **new.descriptors})
    return bodies


def _is_same_surface(old: Geometry, new: Geometry) -> bool:
    """Some views are taken in the file's axes, so it must also lie as it did."""
    version, stored = old.descriptors.get(SURFELS.name, (None, b""))
    if version != SURFELS.version or not math.isclose(old.area, new.area, rel_tol=_TOLERANCE):
        return False
    first, second = (
        unpack(np.frombuffer(each, np.uint8)).frame
        for each in (stored, new.descriptors[SURFELS.name][1])
    )
    return np.allclose(first, second, rtol=0, atol=_TOLERANCE * new.size)
