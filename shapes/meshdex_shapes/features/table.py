"""Measured walls, turned into records and traced back to their triangles."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meshdex_shapes.features.borders import Borders, Edge, border_of, edge_at
from meshdex_shapes.features.records import RECORD, Records
from meshdex_shapes.features.tuning import TUNING
from meshdex_shapes.features.values import FLAT, OUTLINES, TEARDROP
from meshdex_shapes.features.walls import (
    Wall,
    Walls,
    direction_of,
    leader_of,
    lies_within,
    point_on_axis,
    store,
)
from meshdex_shapes.kernels.jit import bare_kernel
from meshdex_shapes.kernels.vec3 import dot, times
from meshdex_shapes.surfaces.faceted import NONE, Ints
from meshdex_shapes.surfaces.patches import Surfaces, axis_of

_FLAT, _TEARDROP = map(OUTLINES.index, (FLAT, TEARDROP))


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A part's holes and shafts as arrays.

    Attributes:
        records: (k,) of `RECORD`, in the order of `Features.holes + Features.shafts`.
        surfaces: those that the features were found on.
    """

    records: Records
    surfaces: Surfaces
    _borders: Borders
    _walls: Walls
    _leaders: Ints  # the wall of each record
    _chamfers: Ints  # the wall of each triangle that lies in a chamfer

    @cached_property
    def _rows(self) -> Ints:
        """Each wall's row in `records`, or NONE. One more NONE at the end stands for no wall."""
        rows = np.full(len(self._walls) + 1, NONE, np.int32)
        rows[self._leaders] = np.arange(len(self._leaders))
        return rows

    @cached_property
    def patch_features(self) -> Ints:
        """(p,) each patch's row in `records`, or -1. A hole includes its roof and floor."""
        features = np.full(len(self.surfaces.patches), NONE, np.int32)
        _claim_patches(self._borders, self._walls, self._rows, features)
        return features

    @property
    def face_features(self) -> Ints:
        """(m,) the same for each triangle of `surfaces.mesh`, with those of chamfers too."""
        by_patch = self.patch_features[self.surfaces.labels]
        return np.where(by_patch == NONE, self._rows[self._chamfers], by_patch)


def tabulate(surfaces: Surfaces, borders: Borders, walls: Walls, chamfers: Ints) -> FeatureTable:
    records, leaders = np.zeros(len(walls), RECORD), np.empty(len(walls), np.int32)
    keys = np.empty((6, len(walls)))
    count = _fill_records(walls, records, leaders, keys)
    order = np.lexsort(keys[:, :count])
    return FeatureTable(records.take(order), surfaces, borders, walls, leaders[order], chamfers)


@bare_kernel
def _mouth_of(wall: Wall) -> int:
    """The end, 0 or 1, at which a hole is entered or a boss has its foot."""
    if wall.is_closed[0] != wall.is_closed[1]:
        return int(wall.is_closed[0] == wall.is_concave)
    if wall.is_under_step[0] != wall.is_under_step[1]:
        return int(wall.is_under_step[1])
    if abs(wall.countersink[1] - wall.countersink[0]) > TUNING.off_axis * wall.radius:
        return int(wall.countersink[1] > wall.countersink[0])
    # Otherwise from above, as a drawing would show it. Sideways axes go by y, and then by x.
    return int((wall.axis[2] + wall.axis[1] / 10 + wall.axis[0] / 100 > 0) == wall.is_concave)


@bare_kernel
def _fill_records(walls: Walls, records: Records, leaders: Ints, keys: np.ndarray) -> int:
    """`keys` gets what the records are to be sorted by, the last row first. Returns the count."""
    count = 0
    for number in range(len(walls)):
        wall, record = walls[number], records[count]
        if wall.leader != number:
            continue
        mouth, closed_ends = _mouth_of(wall), int(wall.is_closed[0]) + int(wall.is_closed[1])
        store(record.position, point_on_axis(wall, wall.span[mouth]))
        store(record.axis, times(axis_of(wall), 1.0 - 2 * mouth))
        store(record.direction, direction_of(wall))
        record.diameter, record.depth = 2 * wall.radius, wall.span[1] - wall.span[0]
        record.length = wall.travel + record.diameter if wall.travel else 0.0
        record.kind, record.outline, record.sides = wall.kind, wall.outline, wall.sides
        record.is_shaft = not wall.is_concave
        record.counterbore = wall.is_stepped and closed_ends == 1
        record.through = wall.is_concave and closed_ends == 0
        record.boss = record.is_shaft and closed_ends == 1
        record.countersink = wall.countersink[mouth]
        record.countersink_angle = math.degrees(wall.countersink_angle[mouth])
        # Rounded, so that like holes are listed by their places and not by the fit's last digits.
        for axis in range(3):
            keys[2 - axis, count] = np.rint(record.position[axis] / (TUNING.off_axis * wall.radius))
        keys[3, count] = np.rint(math.log(record.diameter) / TUNING.same_circle)
        keys[4, count], keys[5, count] = record.kind, record.is_shaft
        leaders[count] = number
        count += 1
    return count


@bare_kernel
def _claim_patches(borders: Borders, walls: Walls, rows: Ints, features: Ints) -> None:
    for number in range(len(walls)):
        leader = leader_of(walls, number)
        if leader == NONE:
            continue
        features[walls[number].patch] = rows[leader]
        for index in border_of(borders, walls[number].patch):
            edge = edge_at(borders, index)
            is_free = edge.neighbour > 0 and features[edge.neighbour] == NONE
            if is_free and _lines_hole(borders, edge, walls[leader]):
                features[edge.neighbour] = rows[leader]


@bare_kernel
def _lines_hole(borders: Borders, edge: Edge, wall: Wall) -> bool:
    """Whether the patch beyond a wall's edge is the hole's floor, or closes a gap in its wall."""
    if abs(dot(edge.beyond, axis_of(wall))) > TUNING.angle:
        could_be = wall.is_closed[0] or wall.is_closed[1]
    else:
        could_be = wall.travel > 0 or wall.outline in (_TEARDROP, _FLAT)
    radius = wall.radius * (math.sqrt(2) if wall.outline == _TEARDROP else 1)
    reach = (radius + wall.travel / 2) * (1 + TUNING.off_axis)
    return wall.is_concave and could_be and lies_within(borders, edge.neighbour, wall, reach)
