"""Does `compare` see a change of 0.02 mm, and see past a change of resolution?

    python -m benchmarks.tolerances [--parts N] [--seed N]

Each mesh of a generated part has 12 to 128 sides to a circle, drawn by lot so that each doubling is
as likely. The second is moved, has its faces shuffled and passes through an STL file.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.machined import FEATURES, PARTS, Drawing, as_mesh, reexported
from meshdex_shapes.comparison.compare import judge, prepare
from meshdex_shapes.comparison.result import SAME_SHAPE
from meshdex_shapes.mesh import Mesh

CHANGE = 0.02


class Trial(NamedTuple):
    """Two meshes of a part, between which one dimension was changed, or none."""

    name: str
    feature: str | None
    first: Mesh
    second: Mesh


def random_sides(rng: Generator) -> int:
    return int(12 * (129 / 12) ** rng.uniform())


def trials(parts: int, seed: int) -> Iterator[Trial]:
    rng = np.random.default_rng(seed)
    for number in range(parts):
        kind, part = list(PARTS)[number % len(PARTS)], Drawing.random(rng)
        own_sides = random_sides(rng)
        first = as_mesh(PARTS[kind](part, own_sides))
        for feature in (None, None, *FEATURES):
            # A third of the changed parts keep their sides, as a revision of a drawing would.
            sides = own_sides if feature and not rng.integers(3) else random_sides(rng)
            other = part.changed(feature, rng.choice([-CHANGE, CHANGE])) if feature else part
            second = reexported(as_mesh(PARTS[kind](other, sides)), rng)
            yield Trial(f"{kind} of {own_sides} and {sides} sides, {part}", feature, first, second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pairs, same = Counter[str](), Counter[str]()
    for name, feature, first, second in trials(options.parts, options.seed):
        row = f"The {feature}, by {CHANGE} mm" if feature else "Only the number of sides"
        is_same = judge(prepare(first), prepare(second), [SAME_SHAPE]) is not None
        pairs[row] += 1
        same[row] += is_same
        if is_same != (feature is None):
            print(f"{name}: {row.lower()}", flush=True)
    print("| Change | Pairs | Same shape |\n|---|---:|---:|")
    for row in sorted(pairs):
        print(f"| {row} | {pairs[row]} | {same[row]} |")


if __name__ == "__main__":
    main()
