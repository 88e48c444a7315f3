"""The shortlist vector: 128 bytes whose L2 distance follows the similarity of two signatures.

A signature changes with the order and signs of its axes, and an index cannot try them all. How
well a shape matches each of some fixed landmark shapes does not change. Those matches, with the
features that need no pose, are projected to a direction.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors import signature
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.signature import layout
from meshdex_shapes.signature.landmarks import Landmarks

FROZEN = Path(__file__).with_suffix(".npz")
DIMENSIONS = 128

# Every vector has this length, which puts the ends of a byte 4.5 standard deviations out.
RADIUS = 320


@dataclass(frozen=True, eq=False)
class Embedding:
    """From a signature to its shortlist vector.

    Attributes:
        landmarks: (m, 3 × posed width) the first frames of generated shapes.
        mean, basis: (m + free width,) and (m + free width, dimensions), for `invariants`.
    """

    landmarks: NDArray[np.int8]
    mean: NDArray[np.float32]
    basis: NDArray[np.float32]

    def vector(self, stored: NDArray[np.int8]) -> NDArray[np.int8]:
        return quantise((invariants(stored, self._tiled) - self.mean) @ self.basis)

    @cached_property
    def _tiled(self) -> Landmarks:
        return Landmarks(self.landmarks)


def compute(posed: PosedMesh) -> NDArray[np.int8]:
    return frozen_embedding().vector(posed.shared(signature.compute))


def invariants(stored: NDArray[np.int8], landmarks: Landmarks) -> NDArray[np.float32]:
    """A (length,) signature's best cosine with each landmark, then its part that needs no pose."""
    cosines = landmarks.cosines(stored).mean(axis=0)
    free = layout.free_part(stored[None])[0].astype(np.float32)
    return np.concatenate([cosines, free / np.linalg.norm(free)], dtype=np.float32)


def quantise(direction: NDArray[np.floating]) -> NDArray[np.int8]:
    """The stored form of a (dimensions,) direction."""
    scaled = direction * (RADIUS / (np.linalg.norm(direction) or 1))
    return np.rint(scaled).clip(-127, 127).astype(np.int8)


@cache
def frozen_embedding() -> Embedding:
    with np.load(FROZEN) as arrays:
        return Embedding(**arrays)


DESCRIPTOR = Descriptor("shortlist", 1, np.dtype(np.int8), DIMENSIONS, compute)
