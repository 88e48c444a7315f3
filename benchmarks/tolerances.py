"""Does `compare` see a change of 0.05 mm, and see past a change of resolution?

    python -m benchmarks.tolerances [--parts N] [--seed N]

Each mesh of a generated part has 16 to 128 sides to a circle, drawn by lot. The second is moved,
has its faces shuffled and passes through an STL file.
"""

import argparse
import math
from collections import Counter

import numpy as np

from benchmarks.machined import FEATURES, PARTS, Drawing, as_mesh, reexported
from meshdex_shapes.comparison.compare import judge, prepare
from meshdex_shapes.comparison.result import SAME_SHAPE

CHANGE = 0.05


def is_fine_enough(kind: str, part: Drawing, feature: str, sides: int) -> bool:
    """Whether the facets of the arcs that form a feature stray by less than the change moves it."""
    if feature in ("hole", "slot"):
        radius, moved = getattr(part, feature) / 2, CHANGE / 2
    else:
        is_round = kind == "tray" or (feature == "wall" and kind in ("cup", "shaft"))
        radius, moved = is_round * part.width / (5 if kind == "tray" else 2), CHANGE
    return radius * (1 - math.cos(math.pi / sides)) < moved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    pairs, same = Counter[str](), Counter[str]()
    for number in range(options.parts):
        kind, part = list(PARTS)[number % len(PARTS)], Drawing.random(rng)
        own_sides = int(rng.integers(16, 129))
        first = prepare(as_mesh(PARTS[kind](part, own_sides)))
        for feature in (None, *FEATURES):
            # Half of the changed parts keep their sides, as a revision of a drawing would.
            sides = own_sides if feature and rng.integers(2) else int(rng.integers(16, 129))
            other, row = part, "Only the number of sides"
            if feature:
                other = part.changed(feature, rng.choice([-CHANGE, CHANGE]))
                is_fine = is_fine_enough(kind, part, feature, min(sides, own_sides))
                row = f"The {feature}, by 0.05 mm" if is_fine else "Less than the faceting"
            second = prepare(reexported(as_mesh(PARTS[kind](other, sides)), rng))
            is_same = judge(first, second, [SAME_SHAPE]) is not None
            pairs[row] += 1
            same[row] += is_same
            if is_same != (feature is None):
                print(f"{kind} of {own_sides} and {sides} sides, {part}: {row.lower()}", flush=True)
    print("| Change | Pairs | Same shape |\n|---|---:|---:|")
    for row in sorted(pairs):
        print(f"| {row} | {pairs[row]} | {same[row]} |")


if __name__ == "__main__":
    main()
