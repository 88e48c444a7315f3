"""The one way in which two shapes are compared, whoever asks.

`judge` finds the verdict. `compare` goes on to measure the deviations and to list the changes.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from meshdex_shapes.comparison.alignment import closest, coinciding
from meshdex_shapes.comparison.bounds import spreads_allow
from meshdex_shapes.comparison.changes.listing import list_changes
from meshdex_shapes.comparison.copies import Copy, as_copy
from meshdex_shapes.comparison.overlap import Overlap, PreparedCloud, Shape, as_piece
from meshdex_shapes.comparison.pairing import Placed
from meshdex_shapes.comparison.prepared import Prepared, prepare
from meshdex_shapes.comparison.result import (
    DIFFERENT,
    MIRRORED,
    NEAR_VARIANT,
    RESCALED,
    SAME_SHAPE,
    VERDICTS,
    WITHIN_TOLERANCE,
    Change,
    Comparison,
)
from meshdex_shapes.comparison.starts import READINGS, REAL, Reading
from meshdex_shapes.comparison.tuning import TUNING
from meshdex_shapes.kernels.vec3 import Floats, scale_of
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.partial import FULL_COVERAGE
from meshdex_shapes.readers.clouds import Cloud

__all__ = ["Match", "Prepared", "as_shape", "compare", "judge", "prepare"]


@dataclass(frozen=True, eq=False)
class Match:
    """A verdict, and the (4, 4) transform of the second shape onto the first that it rests on.

    It `is_exact` if the meshes themselves coincide, and has a `copy` if their faces pair up.
    """

    verdict: str
    transform: Floats
    is_exact: bool = False
    copy: Copy | None = None

    @property
    def scale(self) -> float:
        scale = scale_of(self.transform)
        return 1.0 if abs(scale - 1) < TUNING.resolution else scale

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.transform) < 0)


def compare(
    first: Mesh | Cloud | Shape,
    second: Mesh | Cloud | Shape,
    tolerance: float = 0.0,
    with_changes: bool = True,
) -> Comparison:
    """Place the second shape on the first, and say how they differ.

    Differences up to `tolerance`, in the first's units, do not count.
    """
    first, second = as_shape(first), as_shape(second)
    match = None
    if isinstance(first, Prepared) and isinstance(second, Prepared):
        match = judge(first, second, VERDICTS, tolerance)
    if match is None or match.verdict == DIFFERENT:
        match = _most_in_common(first, second, match)
    overlap = Overlap(first, second, match.transform)
    differ = match.verdict in (NEAR_VARIANT, DIFFERENT)
    first_share, second_share = overlap.shares if differ else (1.0, 1.0)
    return Comparison(
        match.verdict,
        tuple(match.transform.ravel().tolist()),
        match.scale,
        match.mirrored,
        *_deviations(match, overlap),
        first_share=first_share,
        second_share=second_share,
        changes=_changes(match, overlap, tolerance) if differ and with_changes else (),
    )


def judge(
    first: Prepared, second: Prepared, wanted: Collection[str], tolerance: float = 0.0
) -> Match | None:
    """The verdict on two meshes, or None as soon as it is clear that it is not `wanted`."""
    copy = as_copy(first.given, second.given)
    closest_fit = cache(partial(_closest, first, second))  # two steps may need it
    match = _coinciding(first, second, [REAL], copy)
    if not match and tolerance:
        match = _within_tolerance(*closest_fit(), tolerance)
    if not match:
        match = _coinciding(first, second, _other_readings(wanted), copy)
    if not match and DIFFERENT in wanted:
        match = _near_or_different(*closest_fit())
    elif not match and NEAR_VARIANT in wanted:  # give up early on shapes that are not near
        match = _near_or_different(*closest_fit(Overlap(first, second, np.eye(4)).near))
    return match if match and match.verdict in wanted else None


def as_shape(given: Mesh | Cloud | Shape) -> Shape:
    if isinstance(given, Cloud):
        return PreparedCloud(given)
    return prepare(given) if isinstance(given, Mesh) else given


def _coinciding(
    first: Prepared, second: Prepared, readings: Collection[Reading], copy: Copy | None
) -> Match | None:
    """The match for the first of the readings under which the surfaces coincide.

    A `copy` settles the scale. It does not settle the hand, since the shape may be symmetric.
    """
    for reading in readings:
        verdict = MIRRORED if reading.hand < 0 else RESCALED if reading.rescale else SAME_SHAPE
        if copy and (own := _reading_of(copy.transform)).rescale != reading.rescale:
            continue
        if copy and own == reading:
            return Match(verdict, copy.transform, True, copy)
        if reading.rescale and not _is_rescaling(reading.scale(first, second)):
            continue
        placed = coinciding(first, second, reading)
        if placed and _reading_of(placed.placement) == reading:
            return Match(verdict, placed.transform, placed.is_exact)
    return None


def _reading_of(transform: Floats) -> Reading:
    return Reading(int(np.sign(np.linalg.det(transform))), _is_rescaling(scale_of(transform)))


def _is_rescaling(scale: float) -> bool:
    return bool(abs(np.log(scale)) > TUNING.least_rescaling)


def _other_readings(wanted: Collection[str]) -> Collection[Reading]:
    """The readings after `REAL` that give a wanted verdict, or must be ruled out before one."""
    if {MIRRORED, NEAR_VARIANT, DIFFERENT} & {*wanted}:
        return READINGS[1:]
    return READINGS[1:2] if RESCALED in wanted else ()


def _closest(first: Prepared, second: Prepared, near: float | None = None) -> tuple[Placed, bool]:
    """`closest` at real size, with the hint that two revisions mostly lie as they should."""
    return closest(first, second, REAL, [first.to_frame @ second.from_frame], near)


def _within_tolerance(placed: Placed, are_related: bool, tolerance: float) -> Match | None:
    could_be = are_related or tolerance > TUNING.near_size * placed.first.size
    is_within = could_be and replace(placed, extra=tolerance).coincides
    return Match(WITHIN_TOLERANCE, placed.transform) if is_within else None


def _near_or_different(placed: Placed, are_related: bool) -> Match:
    first, second = placed.first, placed.second
    is_near = are_related and _is_near(Overlap(first, second, placed.transform))
    # A washer for the next thread can differ in nothing but its bore, which has little of its area.
    if is_near and len(first.bores) and len(second.bores):
        is_near = np.abs(np.log(first.bores[:, None] / second.bores)).min() < TUNING.near_bore
    return Match(NEAR_VARIANT if is_near else DIFFERENT, placed.transform)


def _is_near(overlap: Overlap) -> bool:
    return min(overlap.shares) >= TUNING.near_share


def _most_in_common(first: Shape, second: Shape, aligned: Match | None) -> Match:
    """The best of `aligned`, a rescaled or mirrored variant, and one shape as a piece of the other.

    A cloud has no surface to coincide, so one that covers the other shape is a near variant.
    """
    overlaps = [Overlap(first, second, aligned.transform)] if aligned else []
    if isinstance(first, Prepared) and isinstance(second, Prepared):
        for reading in READINGS[1:]:
            if spreads_allow(first.spreads, second.spreads * reading.scale(first, second)):
                placed, are_related = closest(first, second, reading)
                if are_related:
                    overlaps.append(Overlap(first, second, placed.transform))
    if piece := as_piece(first, second):
        overlaps.append(piece)
    if not overlaps:
        return Match(DIFFERENT, np.eye(4))
    # What could be two revisions stays aligned as such, so that its changes can be listed.
    if aligned and min(overlaps[0].shares) >= TUNING.related_share:
        overlaps[1:] = filter(_overrules_a_revision, overlaps[1:])
    # A piece is placed only roughly, so it loses a tie.
    best = max(overlaps, key=lambda each: each.merit + (each is not piece) * TUNING.least_gain / 4)
    is_near = not aligned and _is_near(best) and _reading_of(best.transform) == REAL
    return Match(NEAR_VARIANT if is_near else DIFFERENT, best.transform)


def _overrules_a_revision(overlap: Overlap) -> bool:
    """Whether it shows a piece at real size, or a whole variant of another size or hand.

    A plate that was made thicker is neither, though it lies on the old one once it is shrunk.
    """
    is_whole = _is_near(overlap)
    is_real = _reading_of(overlap.transform) == REAL
    return max(overlap.shares) >= FULL_COVERAGE and is_whole != is_real


def _deviations(match: Match, overlap: Overlap) -> tuple[float, float]:
    """The mean and the largest distance between the two surfaces."""
    if match.copy:
        return match.copy.mean_gap, match.copy.max_gap
    distances, first, second = np.concatenate(overlap.distances), overlap.first, overlap.second
    largest = float(distances.max())
    if isinstance(first, Prepared) and isinstance(second, Prepared) and not match.is_exact:
        largest = Placed.by_transform(first, second, match.transform).largest_deviation(largest)
    return float(distances.mean()), largest


def _changes(match: Match, overlap: Overlap, tolerance: float) -> tuple[Change, ...]:
    """There are none to list unless the shapes could be two revisions of one part."""
    first, second = overlap.first, overlap.second
    if not (isinstance(first, Prepared) and isinstance(second, Prepared)):
        return ()
    in_common = min(overlap.shares_within(TUNING.near_size * overlap.size))
    if match.scale != 1 or match.mirrored or in_common < TUNING.related_share:
        return ()
    placement = Placed.by_transform(first, second, match.transform).placement
    return list_changes(Placed(first, second, placement, tolerance))
