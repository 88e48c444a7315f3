"""Edits to holes, hex pockets, slots, shafts and bosses, found by comparing two hole tables."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from meshdex_shapes.comparison.changes.revision import Revision
from meshdex_shapes.comparison.changes.wording import NOWHERE, Edit
from meshdex_shapes.comparison.faceting import Flags
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.features.finding import feature_table
from meshdex_shapes.features.values import HEX, KINDS, SLOT
from meshdex_shapes.kernels.vec3 import Floats, transform_points

_FLATS = math.sqrt(3) / 2  # a hexagon's width across its flats, over that across its corners


class _Table:
    """A revision's features, as records in the first's coordinates."""

    def __init__(self, revision: Revision) -> None:
        shape, self.revision = revision.shape, revision
        table = feature_table(shape.surface, shape.surfaces)
        motion, self.records = revision.to_first @ shape.to_frame, table.records.copy()
        self.records["position"] = transform_points(motion, self.records["position"])
        self.records["axis"] = self.records["axis"] @ motion[:3, :3].T
        self._owners = table.face_features[shape.tree.faces]

    @cached_property
    def new_shares(self) -> Floats:
        """(k,) how much of each feature's area is new."""
        owners, areas, count = self._owners + 1, self.revision.shape.areas, len(self.records) + 1
        new_areas = np.bincount(owners, areas * self.revision.is_new, count)
        return (new_areas / np.maximum(np.bincount(owners, areas, count), 1e-300))[1:]

    def is_only_here(self, number: int) -> bool:
        """Whether the other shape has nothing like the feature, not even a pocket of some kind."""
        record, depths = self.records[number], self.revision.depths[self._owners == number]
        least = TUNING.least_depth * min(record["diameter"] / 2, record["depth"])
        return self.new_shares[number] > 0.5 and np.median(depths) > least

    def rows(self, number: int) -> Flags:
        """(m,) a feature's own triangles, and the new ones that line it or close its far end."""
        record, rows = self.records[number], self._owners == number
        others, tolerance = np.flatnonzero(self.revision.is_new), self.revision.placed.tolerance
        steps = self.revision.corners(others) - _far_end(record)
        heights = np.abs(steps @ record["axis"]).max(axis=1)
        radii = np.linalg.norm(np.cross(steps, record["axis"]), axis=2)
        radius = max(record["diameter"], record["length"]) / 2
        is_end = (heights <= tolerance) & ~record["through"]
        is_wall = (heights <= record["depth"] + tolerance) & (radii.min(axis=1) >= _FLATS * radius)
        rows[others[(is_end | is_wall) & (radii.max(axis=1) <= radius + tolerance)]] = True
        return rows


def hole_edits(old: Revision, new: Revision) -> Iterator[Edit]:
    """The features that were resized, moved, deepened, removed or added."""
    ours, theirs = _Table(old), _Table(new)
    pairs = _pairs(ours, theirs)
    for before, after in pairs.items():
        edits = list(
            _differences(ours.records[before], theirs.records[after], old.placed.tolerance)
        )
        rows = (ours.rows(before), theirs.rows(after)) if edits else None
        if rows and (old.is_new[rows[0]].any() or new.is_new[rows[1]].any()):
            points = np.vstack([old.explain(rows[0]), new.explain(rows[1])])
            yield from (replace(edit, points=points) for edit in edits)
    for table, paired, verb in ((ours, {*pairs}, "removed"), (theirs, {*pairs.values()}, "added")):
        for number, record in enumerate(table.records):
            stands_alone = record["boss"] or not record["is_shaft"]
            if stands_alone and number not in paired and table.is_only_here(number):
                points = table.revision.explain(table.rows(number))
                yield _added_or_removed(record, verb, points)


def _pairs(ours: _Table, theirs: _Table) -> dict[int, int]:
    """Pairs each feature with the nearest of its kind that is parallel to it and level with it.

    Two that differ must both be new, and must overlap unless they have one diameter.
    """
    others, tolerance, costs = theirs.records, ours.revision.placed.tolerance, []
    for number, record in enumerate(ours.records):
        steps, axis = others["position"] - record["position"], record["axis"]
        cosines, distances = others["axis"] @ axis, np.linalg.norm(np.cross(steps, axis), axis=1)
        middles = steps @ axis + (cosines * others["depth"] - record["depth"]) / 2
        growths = np.abs(others["diameter"] - record["diameter"])
        are_new = (theirs.new_shares > 0) & (ours.new_shares[number] > 0)
        overlap = distances < np.maximum(others["diameter"], record["diameter"]) / 2
        fits = (
            (others["kind"] == record["kind"])
            & (others["is_shaft"] == record["is_shaft"])
            & (np.abs(cosines) > TUNING.parallel)
            & (np.abs(middles) < (others["depth"] + record["depth"]) / 2 - tolerance)
            & (
                (distances + growths <= 2 * tolerance)
                | are_new & (overlap | (growths <= tolerance))
            )
        )
        totals = distances + growths + np.abs(middles)
        costs += [(totals[other], number, other) for other in np.flatnonzero(fits).tolist()]
    return cheapest_pairs(costs)


def cheapest_pairs(costs: list[tuple[float, int, int]]) -> dict[int, int]:
    """From each (cost, one of ours, one of theirs): the cheapest pairs first, and none twice."""
    pairs, taken = dict[int, int](), set[int]()
    for _, ours, theirs in sorted(costs):
        if ours not in pairs and theirs not in taken:
            pairs[ours] = theirs
            taken.add(theirs)
    return pairs


def _differences(old: np.void, new: np.void, tolerance: float) -> Iterator[Edit]:
    """The edits that make one feature of the other. They have no points yet."""
    noun, subject = _noun(old), "shaft" if old["is_shaft"] else "hole"

    def edit(verb: str, words: str, before: float, after: float, *more: float) -> Edit:
        before, after = float(before), float(after)
        lengths = (after,) if verb == "moved" else (before, after, *more)
        return Edit(f"{subject} {verb}", noun, words, lengths, NOWHERE, before, after)

    diameters, growth = (old["diameter"], new["diameter"]), new["diameter"] - old["diameter"]
    if abs(growth) > tolerance:
        words = {
            HEX: ": Ø{} → Ø{} across the corners, {} → {} across the flats",
            SLOT: ": {} → {}{unit} wide",
        }.get(KINDS[old["kind"]], ": Ø{} → Ø{}")
        yield edit("resized", words, *diameters, *np.multiply(diameters, _FLATS))
    # A slot that gets wider about the same two centres gets longer too.
    lengthening = new["length"] - old["length"]
    if min(abs(lengthening), abs(lengthening - growth)) > 2 * tolerance:
        yield edit("resized", ": {} → {}{unit} long", old["length"], new["length"])
    distance = math.hypot(*np.cross(new["position"] - old["position"], old["axis"]))
    if min(distance, abs(distance - abs(lengthening) / 2)) > tolerance:
        yield edit("moved", " moved {}{unit}", 0, distance)
    if abs(new["countersink"] - old["countersink"]) > abs(growth) + tolerance:
        yield edit("resized", ": countersink Ø{} → Ø{}", old["countersink"], new["countersink"])
    # A hole also gets deeper when the face around its mouth moves, which is that face's change.
    sinking = abs((_far_end(new) - _far_end(old)) @ old["axis"])
    if old["through"] != new["through"] or (
        not (old["through"] or old["is_shaft"])
        and (min(sinking, abs(new["depth"] - old["depth"])) > tolerance)
    ):
        ends = ("{} (through)" if each["through"] else "{}" for each in (old, new))
        words = ": {} → {}{{unit}} deep".format(*ends)
        yield edit("depth changed", words, old["depth"], new["depth"])


def _added_or_removed(record: np.void, verb: str, points: Floats) -> Edit:
    diameter, kind = float(record["diameter"]), KINDS[record["kind"]]
    words, lengths = {
        HEX: ("Ø{} across the corners, {} across the flats", (diameter, diameter * _FLATS)),
        SLOT: ("{} × {}{unit}", (record["length"], diameter)),
    }.get(kind, ("Ø{}", (diameter,)))
    end = "through" if record["through"] else "{}{unit} " + ("high" if record["boss"] else "deep")
    return Edit(
        f"{'boss' if record['boss'] else 'hole'} {verb}",
        _noun(record),
        f" {verb}: {words}, {end}",
        (*lengths, record["depth"]),
        points,
        *((None, diameter) if verb == "added" else (diameter, None)),
    )


def _noun(record: np.void) -> str:
    if record["is_shaft"]:
        return "boss" if record["boss"] else "shaft"
    plain = "counterbore" if record["counterbore"] else "hole"
    return {HEX: "hex pocket", SLOT: "slot"}.get(KINDS[record["kind"]], plain)


def _far_end(record: np.void) -> Floats:
    return record["position"] + record["depth"] * record["axis"]
