"""Does `compare` list exactly the edits that were made to a part?

    python -m benchmarks.changes [--parts N] [--seed N]

Each part is a plate with rounded corners, up to nine features and sometimes a loose pin. It gets
one to three random edits of 0.05 to 2 mm. Half of the second meshes have another number of sides,
and all are moved, have their faces shuffled and pass through an STL file.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from manifold3d import CrossSection, Manifold
from numpy.random import Generator

from benchmarks.machined import as_mesh, reexported
from meshdex_shapes.comparison.compare import compare
from meshdex_shapes.comparison.result import Change
from meshdex_shapes.mesh import Mesh

WITHIN = 0.01
KINDS = ("hole", "holes", "blind", "counterbore", "hex", "slot", "boss", "pad", "pocket")


@dataclass(frozen=True)
class Feature:
    """It stands in the middle of one cell of the plate, give or take `shift`."""

    kind: str
    size: float
    depth: float
    shift: float = 0.0


@dataclass(frozen=True)
class Design:
    """In millimetres. `pin` is how far a loose pin lies from the plate, if there is one."""

    cell: float
    extra_length: float
    thickness: float
    corner: float
    features: dict[int, Feature]
    pin: float | None


class Expected(NamedTuple):
    """One place of a change. `values` are its before and after, or else the sides of its box."""

    kind: str
    values: tuple[float | None, ...]


def _rod(diameter: float, low: float, high: float, sides: int) -> Manifold:
    return Manifold.cylinder(high - low, diameter / 2, -1, sides).translate((0, 0, low))


def _tool(feature: Feature, top: float, sides: int) -> Manifold:
    """What is cut from the plate, or added for a boss or a pad. The plate's top is z = 0."""
    size, depth, through = feature.size, feature.depth, _rod(feature.size, -top - 1, 1, sides)
    box = Manifold.cube((2 * size, size, 2 * depth), True)
    corners = [through.translate((x, y, 0)) for x in (-6, 6) for y in (-5, 5)]
    return {
        "hole": through,
        "holes": sum(corners[1:], corners[0]),
        "blind": _rod(size, -depth, 1, sides),
        "counterbore": _rod(size + 3, -depth, 1, sides) + _rod(2.2, -top - 1, 1, sides),
        "hex": _rod(size, -depth, 1, 6),
        "slot": Manifold.batch_hull([through.translate((x, 0, 0)) for x in (-depth, depth)]),
        "boss": _rod(size, -0.5, depth, sides),
        "pad": box ^ Manifold.cube((99, 99, 99)).translate((-50, -50, -0.5)),
        "pocket": box,
    }[feature.kind]


def build(design: Design, sides: int) -> Mesh:
    side, radius = 3 * design.cell, design.corner
    xs, ys = (radius, side + design.extra_length - radius), (radius, side - radius)
    corners = [CrossSection.circle(radius, sides).translate((x, y)) for x in xs for y in ys]
    solid = CrossSection.batch_hull(corners).extrude(design.thickness)
    solid = solid.translate((0, 0, -design.thickness))
    for cell, feature in design.features.items():
        place = (np.array(divmod(cell, 3)) + 0.5) * design.cell + (0, feature.shift)
        tool = _tool(feature, design.thickness, sides).translate((*place, 0))
        solid = solid + tool if feature.kind in ("boss", "pad") else solid - tool
    if design.pin is not None:
        solid += _rod(8, -4, 15, sides).translate((-4 - design.pin, side / 2, 0))
    return as_mesh(solid)


def _random_feature(rng: Generator) -> Feature:
    return Feature(rng.choice(KINDS), round(rng.uniform(3, 6), 1), round(rng.uniform(2.2, 4), 1))


def random_design(rng: Generator) -> Design:
    cells = rng.choice(9, rng.integers(3, 9), replace=False).tolist()
    return Design(
        *np.round([rng.uniform(26, 80), rng.uniform(3, 30), rng.uniform(7, 25)], 1).tolist(),
        corner=round(rng.uniform(3, 6), 1),
        features={cell: _random_feature(rng) for cell in cells},
        pin=None if rng.integers(3) else 5.0,
    )


def _presence(feature: Feature, is_added: bool) -> list[Expected]:
    """The changes that adding or removing a feature makes."""
    size, verb = feature.size, "added" if is_added else "removed"
    if feature.kind in ("pad", "pocket"):
        verb = "added" if is_added == (feature.kind == "pad") else "removed"
        return [Expected(f"material {verb}", tuple(sorted((2 * size, size, feature.depth))))]
    diameters = {"holes": [size] * 4, "counterbore": [size + 3, 2.2]}.get(feature.kind, [size])
    kind = f"{'boss' if feature.kind == 'boss' else 'hole'} {verb}"
    return [Expected(kind, (None, each) if is_added else (each, None)) for each in diameters]


def _edit_feature(old: Feature, by: float, rng: Generator) -> tuple[Feature | None, list[Expected]]:
    count, subject = 4 if old.kind == "holes" else 1, "shaft" if old.kind == "boss" else "hole"
    is_box, choice = old.kind in ("pad", "pocket"), rng.choice(["size", "shift", "depth", "remove"])
    if choice == "remove":
        return None, _presence(old, False)
    if choice == "shift":
        count = 2 if is_box or old.kind == "counterbore" else count
        kind = "face moved" if is_box else f"{subject} moved"
        return replace(old, shift=by), [Expected(kind, (0, abs(by)))] * count
    deeper = replace(old, depth=old.depth + by)
    if is_box or (choice == "depth" and old.kind == "boss"):
        return deeper, [Expected("face moved", (0, abs(by)))]
    if choice == "depth" and old.kind in ("blind", "counterbore", "hex"):
        return deeper, [Expected("hole depth changed", (old.depth, deeper.depth))]
    diameter = old.size + 3 * (old.kind == "counterbore")
    resized = Expected(f"{subject} resized", (diameter, diameter + by))
    return replace(old, size=old.size + by), [resized] * count


def edited(design: Design, rng: Generator) -> tuple[Design, list[Expected]]:
    """The design after one to three edits to different things, and what should be listed."""
    things = [*range(9), "extra_length", "thickness", "corner"] + ["pin"] * bool(design.pin)
    expected, features = [], dict(design.features)
    for place in rng.choice(len(things), rng.integers(1, 4), replace=False):
        thing, by = things[place], round(rng.choice([-1, 1]) * 0.05 * 40 ** rng.uniform(), 2)
        if isinstance(thing, str):
            before = getattr(design, thing)
            design = replace(design, **{thing: before + by})
            kind = "body moved" if thing == "pin" else "face moved"
            radii = [Expected("radius changed", (before, before + by))] * 4
            expected += radii if thing == "corner" else [Expected(kind, (0, abs(by)))]
        elif thing in features:
            feature, changes = _edit_feature(features.pop(thing), by, rng)
            features |= {thing: feature} if feature else {}
            expected += changes
        else:
            features[thing] = _random_feature(rng)
            expected += _presence(features[thing], True)
    return replace(design, features=features), expected


def listed(changes: tuple[Change, ...]) -> list[Expected]:
    found = []
    for change in changes:
        values: tuple[float | None, ...] = change.before, change.after
        if change.kind.startswith("material"):
            values = tuple(sorted(map(float, change.text.split(", ")[1].split(" × "))))
        found += [Expected(change.kind, values)] * change.count
    return found


def are_equal(ours: list[Expected], theirs: list[Expected]) -> bool:
    def key(each: Expected) -> tuple[str, list[float]]:
        return each.kind, [round(value or 0, 2) for value in each.values]

    pairs = zip(sorted(map(key, ours)), sorted(map(key, theirs)), strict=True)
    return len(ours) == len(theirs) and all(
        a[0] == b[0] and np.allclose(a[1], b[1], rtol=0, atol=WITHIN / 2) for a, b in pairs
    )


def trials(parts: int, seed: int) -> Iterator[tuple[Mesh, Mesh, list[Expected]]]:
    rng = np.random.default_rng(seed)
    for _ in range(parts):
        design = random_design(rng)
        revised, expected = edited(design, rng)
        # Multiples of four, so that the plate's flat sides lie at the drawing's dimensions.
        sides = 4 * rng.integers(3, 33, 2)
        first = build(design, sides[0])
        yield first, reexported(build(revised, sides[rng.integers(2)]), rng), expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    counts = Counter[bool]()
    for number, (first, second, expected) in enumerate(trials(options.parts, options.seed)):
        comparison = compare(first, second)
        counts[is_right := are_equal(expected, listed(comparison.changes))] += 1
        if not is_right:
            print(
                f"{number}, {comparison.verdict}: made {[*Counter(map(tuple, expected)).items()]}"
            )
            print(f"    and listed {[change.text for change in comparison.changes]}", flush=True)
    print(f"{counts[True]} of {counts.total()} pairs list exactly their edits.")


if __name__ == "__main__":
    main()
