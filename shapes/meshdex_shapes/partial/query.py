"""A query's side of partial matching, worked out once for all of its candidates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.vec3 import Floats
from meshdex_shapes.partial import fitting, pairs, voting
from meshdex_shapes.partial.embedding import HOLDER_HEAD, PIECE_HEAD, VIEW_HEAD, WHOLE_HEAD, Head
from meshdex_shapes.partial.surfels import Singles, Surfels

# Real size, then what a mix-up of millimetres with centimetres, inches or metres does to it.
_UNIT_FACTORS = np.array([1, 10, 25.4, 1000, 1 / 10, 1 / 25.4, 1 / 1000])


@dataclass(frozen=True, eq=False)
class Reading:
    """One guess at what a query is.

    Attributes:
        scales: the query's size over the shape's, rising in even ratios.
        index_step: the index is asked about every so many of them.
        share: of the trials.
        depth: how many shapes its rankings go down to.
    """

    name: str
    head: Head
    scales: Floats
    index_step: int
    share: float
    depth: int = 256


PIECE = Reading("piece", PIECE_HEAD, 2 ** (np.arange(-17, 4) / 6), 2, 1.0)
VIEW = Reading("view", VIEW_HEAD, 2 ** (np.arange(-7, 6) / 8), 2, 0.9)
PATCH = Reading("patch", PIECE_HEAD, 2 ** (np.arange(-14, 2) / 6), 3, 0.1)
WHOLE = Reading("whole", WHOLE_HEAD, 2 ** (np.arange(-1, 2) / 24), 2, 0.4, depth=24)
_LIKELY_WHOLE = replace(WHOLE, share=2.0, depth=128)
HOLDER = Reading("holder", HOLDER_HEAD, 2 ** (np.arange(-2, 19) / 8), 2, 1.0)
READINGS = (PIECE, VIEW, PATCH, WHOLE, HOLDER)


@dataclass(frozen=True, eq=False)
class Query:
    """
    Attributes:
        is_outer: whether candidates are to lie on the query, and not the query on them.
        size_within: the fraction by which a placement may enlarge or shrink the query.
        share: of the area of the user's model, where this is one of its bodies.
    """

    surfels: Surfels
    is_outer: bool = False
    size_within: float = np.inf
    share: float = 1.0

    def allows(self, enlargements: Floats | float) -> NDArray[np.bool_]:
        return np.abs(enlargements - 1) <= self.size_within + 1e-6

    @cached_property
    def unit_factors(self) -> Floats:
        """The enlargements of the query that keep real sizes."""
        return _UNIT_FACTORS[self.allows(_UNIT_FACTORS)]

    @cached_property
    def readings(self) -> tuple[Reading, ...]:
        if self.is_outer:
            return HOLDER, WHOLE
        if not self.surfels.noise:
            return (PIECE,)
        return VIEW, PATCH, _LIKELY_WHOLE if self.is_blurred else WHOLE

    @cached_property
    def is_blurred(self) -> bool:
        """Whether both sides of walls mix in a cloud's normals, which they do not in one view."""
        return bool(self.surfels.trust.mean() < 0.6)

    def vectors(self, reading: Reading, scales: Floats) -> Singles:
        """(scales, width) under the reading's head."""
        return reading.head.embed(pairs.rescale(self._histogram, scales), reading.name)

    def shape_vector(self, head: Head) -> Singles:
        """(width,) about what would be stored for it."""
        return head.embed(pairs.rescale(self._histogram, np.ones(1)), "shape")[0]

    @cached_property
    def _histogram(self) -> Singles:
        return pairs.query_histogram(self.surfels)

    @cached_property
    def quick_table(self) -> voting.PairTable:
        return self._pair_table(256, 24) if self._holds_more else self._pair_table(128, 16)

    @cached_property
    def thorough_table(self) -> voting.PairTable:
        return self._pair_table(448 if self._holds_more else 192, 48)

    @cached_property
    def target(self) -> fitting.Target:
        return fitting.exact_target(self.surfels)

    @property
    def _holds_more(self) -> bool:
        """Whether only some of the query will lie on a hit, so that voting needs more points."""
        return self.is_outer and self.share == 1

    def _pair_table(self, count: int, bucket_size: int) -> voting.PairTable:
        # A cloud's worst normals would only cast stray votes.
        trust = np.minimum(self.surfels.trust[: count + count // 3], 0.7)
        chosen = self.surfels.take(np.argsort(-trust, kind="stable")[:count])
        return voting.pair_table(chosen.points, chosen.normals, bucket_size)
