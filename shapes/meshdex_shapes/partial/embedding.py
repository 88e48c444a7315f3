"""Compresses pair histograms into vectors that lie close for a shape and for a query made from it.

Each kind of query differs from its shape in ways of its own, so each has a head: a projection that
`scripts/fit_partial.py` freezes on generated shapes. Vectors are compared by cosine.

The numbers here define the stored descriptor `pairs`. Raise its version with any change.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.kernels.jit import fast_kernel
from meshdex_shapes.partial.surfels import Singles

FROZEN = Path(__file__).with_suffix(".npz")
_INDEXED = 128  # dimensions in FAISS: a tag for each head, and then leading coefficients
_FULL_ROW, _EMPTY_ROW = 0.025, 2e-4  # shares of the pairs, at one distance


@dataclass(frozen=True)
class Head:
    """One projection from histograms to vectors of `width` numbers.

    Attributes:
        is_seen: whether it takes the pairs of a shape that one viewpoint sees, or all of them.
        by_distance: whether each distance counts alike, however many pairs it has. A piece has
            more short pairs than its whole, but those of one length are like the whole's.
    """

    name: str
    width: int
    is_seen: bool = False
    by_distance: bool = False

    def features(self, histograms: Singles, typical: Singles) -> Singles:
        """The rows that are projected. `typical` is an average shape's `root_shares`."""
        if not self.by_distance:
            return np.sqrt(histograms).reshape(len(histograms), -1)
        weights = np.sqrt(np.minimum(histograms.sum(axis=2, keepdims=True) / _FULL_ROW, 1))
        return ((root_shares(histograms) - typical) * weights).reshape(len(histograms), -1)

    def embed(self, histograms: Singles, source: str) -> Singles:
        """Unit vectors for n histograms. `source` is "shape", or the name of a hypothesis."""
        frozen = _frozen()
        features = self.features(histograms, frozen["typical"]) - frozen[f"{self.name} {source}"]
        vectors = _project(features, frozen[f"{self.name} basis"]) * frozen[f"{self.name} steps"]
        return _unit_rows(vectors)


PIECE_HEAD = Head("piece", 384, by_distance=True)
VIEW_HEAD = Head("view", 128, is_seen=True)
WHOLE_HEAD = Head("whole", 48)
HOLDER_HEAD = Head("holder", 384)
HEADS = (PIECE_HEAD, VIEW_HEAD, WHOLE_HEAD, HOLDER_HEAD)

_AREA_STEPS = 14  # to each doubling
_STARTS = np.cumsum([1, *(head.width for head in HEADS)]).tolist()
PACKED_BYTES = _STARTS[-1]


def root_shares(histograms: Singles) -> Singles:
    """The square root of each cell's share of the pairs at its distance."""
    return np.sqrt(histograms / (histograms.sum(axis=2, keepdims=True) + _EMPTY_ROW))


def pack(histograms: Singles, area: float) -> NDArray[np.int8]:
    """What a shape stores: its area over its squared size, and its vector under each head."""
    parts = [np.rint([_AREA_STEPS * np.log2(area)]).clip(-127, 127).astype(np.int8)]
    for head in HEADS:
        [vector] = head.embed(histograms[None, int(head.is_seen)], "shape")
        parts.append(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8))
    return np.concatenate(parts)


def stored_areas(packed: NDArray[np.int8]) -> NDArray[np.float64]:
    return 2 ** (packed[:, 0] / _AREA_STEPS)


def stored_vectors(packed: NDArray[np.int8], head: Head) -> Singles:
    """The (n, width) unit vectors of n stored shapes under one head."""
    return _unit_rows(packed[:, _STARTS[HEADS.index(head)] :][:, : head.width].astype(np.float32))


def index_vectors(packed: NDArray[np.int8]) -> NDArray[np.int8]:
    """(n, heads, 128) what FAISS holds of each shape."""
    return np.stack([as_indexed(stored_vectors(packed, head), head) for head in HEADS], axis=1)


def as_indexed(vectors: Singles, head: Head) -> NDArray[np.int8]:
    """Vectors as (n, 128) bytes. A tag keeps the heads apart, so one index holds them all."""
    indexed = np.zeros((len(vectors), _INDEXED), np.int8)
    leading = vectors[:, : _INDEXED - len(HEADS)]
    indexed[:, HEADS.index(head)] = 127
    indexed[:, len(HEADS) :][:, : head.width] = np.rint(127 * _unit_rows(leading))
    return indexed


def _unit_rows(rows: Singles) -> Singles:
    return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) + np.float32(1e-20))[:, None]


@cache
def _frozen() -> dict[str, np.ndarray]:
    with np.load(FROZEN) as arrays:
        return dict(arrays)


@fast_kernel
def _project(features: Singles, basis: NDArray[np.int8]) -> Singles:
    """A basis of bytes stays in the processor's cache from one shape to the next."""
    vectors = np.empty((len(features), len(basis)), np.float32)
    for place in range(len(basis)):
        for row in range(len(features)):
            total = np.float32(0)
            for i in range(features.shape[1]):
                total += features[row, i] * np.float32(basis[place, i])
            vectors[row, place] = total
    return vectors
