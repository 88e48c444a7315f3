"""What a comparison finds."""

from dataclasses import dataclass

IDENTICAL_FILE = "identical file"
SAME_SHAPE = "same shape"
RESCALED = "rescaled"
MIRRORED = "mirrored"
NEAR_VARIANT = "near variant"
DIFFERENT = "different"
VERDICTS = (IDENTICAL_FILE, SAME_SHAPE, RESCALED, MIRRORED, NEAR_VARIANT, DIFFERENT)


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
    """

    verdict: str
    transform: tuple[float, ...]
    scale: float
    mirrored: bool
    mean_deviation: float
    max_deviation: float
    warnings: tuple[str, ...] = ()
