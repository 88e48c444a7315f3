"""What a comparison finds."""

import math
from dataclasses import dataclass

from meshdex_shapes.errors import InputError
from meshdex_shapes.partial import FULL_COVERAGE

IDENTICAL_FILE = "identical file"
SAME_SHAPE = "same shape"
WITHIN_TOLERANCE = "within tolerance"
RESCALED = "rescaled"
MIRRORED = "mirrored"
NEAR_VARIANT = "near variant"
DIFFERENT = "different"
VERDICTS = (
    IDENTICAL_FILE,
    SAME_SHAPE,
    WITHIN_TOLERANCE,
    RESCALED,
    MIRRORED,
    NEAR_VARIANT,
    DIFFERENT,
)
# In a group of duplicates: the same shape, once a file that declares no unit is given one.
OTHER_UNITS = "same shape in other units"
# In a group of duplicates, which has no `scale` to tell it by.
MIRRORED_AND_RESCALED = "mirrored and rescaled"


@dataclass(frozen=True)
class Box:
    """The lowest and the highest corner of a box, in the first shape's coordinates."""

    low: tuple[float, ...]
    high: tuple[float, ...]


@dataclass(frozen=True)
class Change:
    """One line of a change note, from the first shape to the second. Lengths are the first's.

    Attributes:
        kind: such as "hole resized", "face moved" or "material added". docs/compare.md lists them.
        text: the change in words, such as "4 holes: Ø3.0 → Ø3.3".
        before, after: the dimension that changed, or None. A move goes from 0 to its distance.
        count: in how many places the same change was made.
        position: the middle of the first of those places.
        places: a box around each of them.
    """

    kind: str
    text: str
    before: float | None = None
    after: float | None = None
    count: int = 1
    position: tuple[float, ...] = ()
    places: tuple[Box, ...] = ()


@dataclass(frozen=True)
class Comparison:
    """How a second shape lies on a first.

    Attributes:
        verdict: one of `VERDICTS`.
        transform: the 4 × 4 matrix, row by row, that takes the second shape onto the first.
        scale: the factor by which `transform` enlarges the second shape.
        mirrored: whether `transform` includes a reflection.
        mean_deviation: from a point of either surface to the other, in the first's units.
        max_deviation: the largest such distance.
        warnings: what is known to be missing from either surface, which may explain a difference.
        first_share, second_share: of each surface, the share that lies near the other.
        units: the first's, as in a `Shape`. If it has any, the deviations are millimetres.
        changes: what was changed, if the shapes could be two revisions of one part.
    """

    verdict: str
    transform: tuple[float, ...]
    scale: float
    mirrored: bool
    mean_deviation: float
    max_deviation: float
    warnings: tuple[str, ...] = ()
    first_share: float = 0.0
    second_share: float = 0.0
    units: str | None = None
    changes: tuple[Change, ...] = ()


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < math.inf:
        raise InputError("a tolerance is a length in millimetres, of 0 or more")


def with_liberties(verdict: str, scale: float, mirrored: bool) -> str:
    """A verdict or other finding, with any change of scale or reflection that it rests on."""
    if verdict == RESCALED:
        return f"{verdict} by {scale:.4g}"
    done = [f"scaled by {scale:.4g}"] if scale != 1 else []
    if mirrored and verdict != MIRRORED:
        done.append("mirrored")
    return f"{verdict}, once {' and '.join(done)}" if done else verdict


def overlap_in_words(comparison: Comparison) -> str:
    """What two shapes that are not the same have in common."""
    first, second = comparison.first_share, comparison.second_share
    if max(first, second) >= FULL_COVERAGE > min(first, second) and comparison.verdict == DIFFERENT:
        inner, outer = ("first", "second") if first > second else ("second", "first")
        return f"the {inner} lies on {min(first, second):.0%} of the {outer}"
    # The shares come from samples, which may miss a small change. So it is never 100%.
    return f"{min(int(50 * (first + second)), 99)}% in common"
