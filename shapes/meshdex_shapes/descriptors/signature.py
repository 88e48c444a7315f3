"""The signature: all that the default search needs to compare two shapes, in 2,840 bytes.

Histograms of the shape are compressed by a projection that `scripts/fit_signature.py` freezes on
generated shapes. `meshdex_shapes.signature.layout` says where each part lies.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.descriptors import octree
from meshdex_shapes.descriptors.descriptor import Descriptor
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.signature import layout
from meshdex_shapes.signature.density import density
from meshdex_shapes.signature.framed import FramedMesh
from meshdex_shapes.signature.frames import frames
from meshdex_shapes.signature.gradients import gradients
from meshdex_shapes.signature.local_shape import local_shape
from meshdex_shapes.signature.point_pairs import point_pairs
from meshdex_shapes.signature.thinning import thin_samples

FROZEN = Path(__file__).with_suffix(".npz")
POSED_FEATURES = (gradients, density)
FREE_FEATURES = (point_pairs, local_shape)


@dataclass(frozen=True, eq=False)
class Features:
    """A shape before compression. Each histogram is the square root of its shares.

    Attributes:
        posed: (frames, p) the posed histograms, end to end.
        free: (f,) those that need no pose.
        octrees: (frames, octree width).
    """

    posed: NDArray[np.float32]
    free: NDArray[np.float32]
    octrees: NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Projection:
    """From features to coefficients.

    Attributes:
        cycles: (3, p) how posed features move when each axis in turn is made the first.
        posed_basis: (p, posed width) gives the first axis's row of coefficients.
        free_basis: (f, free width).
    """

    cycles: NDArray[np.int16]
    posed_mean: NDArray[np.float32]
    posed_basis: NDArray[np.float32]
    free_mean: NDArray[np.float32]
    free_basis: NDArray[np.float32]

    def signature(self, features: Features) -> NDArray[np.int8]:
        rows = (features.posed - self.posed_mean).take(self.cycles, axis=1)
        posed = (rows.reshape(layout.FRAMES * 3, -1) @ self.posed_basis).reshape(layout.FRAMES, -1)
        free = (features.free - self.free_mean) @ self.free_basis
        parts = (_scale_to_bytes(posed), _scale_to_bytes(free), features.octrees >> 1)
        return np.concatenate(parts, axis=None, dtype=np.int8, casting="unsafe")


def compute(posed: PosedMesh) -> NDArray[np.int8]:
    return frozen_projection().signature(features(posed))


def features(posed: PosedMesh) -> Features:
    histograms, octrees = [], []
    for axes in frames(posed):
        framed = FramedMesh(posed, axes)
        histograms.append(posed_features(framed))
        octrees.append(octree.compute(framed)[: layout.OCTREE_WIDTH])
    few = thin_samples(posed.samples)
    free = _square_roots([feature(few) for feature in FREE_FEATURES])
    return Features(np.array(histograms), free, np.array(octrees))


def posed_features(framed: FramedMesh) -> NDArray[np.float32]:
    return _square_roots([feature(framed) for feature in POSED_FEATURES])


@cache
def frozen_projection() -> Projection:
    with np.load(FROZEN) as arrays:
        reals = {name: arrays[name].astype(np.float32) for name in arrays if name != "cycles"}
        return Projection(arrays["cycles"], **reals)


def _square_roots(histograms: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    return np.sqrt(np.concatenate([counts / (counts.sum() or 1) for counts in histograms]))


def _scale_to_bytes(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Rows are compared by cosine, so each can have its own scale."""
    return np.rint(rows * (127 / np.abs(rows).max(axis=-1, keepdims=True)))


DESCRIPTOR = Descriptor("signature", 1, np.dtype(np.int8), layout.LENGTH, compute)
