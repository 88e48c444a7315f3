"""A query's side of partial matching, worked out once for all of its candidates."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial import icp, pairs, voting
from meshdex_shapes.partial.embedding import HOLDER_HEAD, PIECE_HEAD, VIEW_HEAD, WHOLE_HEAD, Head
from meshdex_shapes.partial.surfels import Singles, Surfels
from meshdex_shapes.partial.tuning import TUNING, Effort
from meshdex_shapes.partial.verdict import Witness
from meshdex_shapes.units import UNIT_FACTORS

# A factor such as 2.54 is left out, since it would capture ordinary rescalings that lie near it.
_CONVERSIONS = np.array([factor for factor in UNIT_FACTORS if factor >= 10])
_REAL_ENLARGEMENTS = np.concatenate([[1], _CONVERSIONS, 1 / _CONVERSIONS])


class Hypothesis(NamedTuple):
    """What a query might be, with the head that suits such a query and the scales it may have."""

    name: str
    head: Head
    scale_range: tuple[float, float]

    @property
    def scales(self) -> Floats:
        """The scales that are scored. They rise in even ratios."""
        first, last = np.rint(np.log2(self.scale_range) * TUNING.scales_per_doubling)
        return 2 ** (np.arange(first, last + 1) / TUNING.scales_per_doubling)


PIECE = Hypothesis("piece", PIECE_HEAD, TUNING.piece_scales)  # a mesh of part of a shape
VIEW = Hypothesis("view", VIEW_HEAD, TUNING.view_scales)  # a scan of a shape from one side
PATCH = Hypothesis("patch", PIECE_HEAD, TUNING.piece_scales)  # a scan of part of a shape
WHOLE = Hypothesis("whole", WHOLE_HEAD, (1, 1))  # all of a shape's surface
HOLDER = Hypothesis("holder", HOLDER_HEAD, TUNING.holder_scales)  # a shape with things added
HYPOTHESES = (PIECE, VIEW, PATCH, WHOLE, HOLDER)


@dataclass(frozen=True, eq=False)
class PartialQuery:
    """A surface that is searched for.

    Attributes:
        is_outer: whether candidates are to lie on the query, and not the query on them.
        size_within: the fraction by which a placement may enlarge or shrink the query.
        share: of the area of the user's model. It is below 1 for one of the model's bodies.
        extra: a tolerance for how far decimating or smoothing has moved the surface, in its sizes.
    """

    surfels: Surfels
    is_outer: bool = False
    size_within: float = np.inf
    share: float = 1.0
    extra: float = 0.0

    @property
    def is_body(self) -> bool:
        return self.is_outer and self.share < 1

    @property
    def is_exact_piece(self) -> bool:
        return not (self.is_outer or self.extra or self.surfels.noise)

    def allows(self, enlargements: Floats | float) -> NDArray[np.bool_]:
        return np.abs(enlargements - 1) <= self.size_within + 1e-6

    @cached_property
    def real_enlargements(self) -> Floats:
        """The allowed enlargements of the query that are no more than a change of units."""
        return _REAL_ENLARGEMENTS[self.allows(_REAL_ENLARGEMENTS)]

    @cached_property
    def hypotheses(self) -> dict[Hypothesis, float]:
        """What this query might be, each with its relative share of the trials."""
        if self.is_outer:
            return {HOLDER: 1, WHOLE: 1} if self.is_body else {HOLDER: 1}
        if not self.surfels.noise:
            return {PIECE: 1, WHOLE: TUNING.copy_share} if self.extra else {PIECE: 1}
        # Both sides of a wall mix in a cloud of the whole surface, which blurs its normals.
        trust = float(self.surfels.trust.mean()) + 1e-9
        return {VIEW: 1, PATCH: TUNING.patch_share, WHOLE: abs(1 - trust) / trust}

    def vectors(self, hypothesis: Hypothesis) -> Singles:
        """The query's unit vector at each of the hypothesis's scales."""
        histograms = pairs.rescale(self._histogram, hypothesis.scales)
        return hypothesis.head.embed(histograms, hypothesis.name)

    @cached_property
    def _histogram(self) -> Singles:
        return pairs.query_histogram(self.surfels)

    @cached_property
    def witness(self) -> Witness:
        return Witness(self.surfels, self.extra)

    @cached_property
    def target(self) -> icp.Target:
        return icp.close_target(self.surfels)

    @cached_property
    def quick_table(self) -> voting.PairTable:
        return self._pair_table(TUNING.quick)

    @cached_property
    def thorough_table(self) -> voting.PairTable:
        return self._pair_table(TUNING.thorough)

    def _pair_table(self, effort: Effort) -> voting.PairTable:
        holds_more = self.is_outer and not self.is_body  # so only some points will lie on a hit
        count = effort.table_points * (TUNING.outer_table if holds_more else 1)
        # Points with unsure normals would cast stray votes, so later ones take their places.
        order = np.argsort(~self.surfels.is_trusted[: 2 * count], kind="stable")
        return voting.pair_table(self.surfels.take(order[:count]).arrays, effort.bucket_size)
