"""What a comparison finds."""

from dataclasses import dataclass

from meshdex_shapes.partial import FOUND

IDENTICAL_FILE = "identical file"
SAME_SHAPE = "same shape"
RESCALED = "rescaled"
MIRRORED = "mirrored"
NEAR_VARIANT = "near variant"
DIFFERENT = "different"
VERDICTS = (IDENTICAL_FILE, SAME_SHAPE, RESCALED, MIRRORED, NEAR_VARIANT, DIFFERENT)
# In a group of duplicates: the same shape, once a file that declares no unit is given one.
OTHER_UNITS = "same shape in other units"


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
        first_share, second_share: of each surface, the share that lies on the other.
        units: the first's, as in a `Shape`. If it has any, the deviations are millimetres.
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


def overlap_in_words(comparison: Comparison) -> str:
    """What two shapes that are not the same have in common."""
    first, second = comparison.first_share, comparison.second_share
    if max(first, second) >= FOUND > min(first, second) and comparison.verdict == DIFFERENT:
        inner, outer = ("first", "second") if first > second else ("second", "first")
        return f"the {inner} lies on {min(first, second):.0%} of the {outer}"
    return f"{int(50 * (first + second))}% in common"
