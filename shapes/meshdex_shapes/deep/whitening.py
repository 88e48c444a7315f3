"""The fixed change of basis in which embeddings are stored. `scripts/fit_deep.py` fits it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

FROZEN = Path(__file__).with_name("whitening.npz")

# The length in bytes of a direction, and of a generated shape's usual view. Real ones are longer.
RADIUS, VIEW_SCALE = 400, 256


@dataclass(frozen=True, eq=False)
class Whitening:
    """Plays down what changes between views of one shape, and loses nothing.

    Attributes:
        mean, sketch, scene: (width,) the mean embedding of a view, a line drawing and a photo.
        basis: (width, width). The first columns vary most between shapes.
    """

    mean: Floats
    sketch: Floats
    scene: Floats
    basis: Floats

    def whiten(self, embeddings: Floats) -> Floats:
        """(..., width), of about unit length."""
        return (embeddings - self.mean) @ self.basis

    def quantise(self, embeddings: Floats) -> NDArray[np.int8]:
        """The whitened embeddings as the bytes that are stored."""
        return _round(VIEW_SCALE * self.whiten(embeddings))

    def halve(self, whitened: Floats) -> Floats:
        """Undo half of the whitening. It stretches what is quiet in views, but not so in photos."""
        return (whitened.reshape(-1, len(self.basis)) @ _half_way_back(self)).reshape(
            whitened.shape
        )

    def probe(self, direction: Floats) -> Floats:
        """What to multiply a stored view by, to get its embedding's product with `direction`,
        less that of the mean."""
        return _inverse(self) @ direction / VIEW_SCALE


@cache
def frozen_whitening() -> Whitening:
    with np.load(FROZEN) as arrays:
        return Whitening(**{name: arrays[name].astype(np.float32) for name in arrays})


def as_bytes(direction: Floats) -> NDArray[np.int8]:
    return _round(RADIUS * unit(direction))


def unit(rows: Floats) -> Floats:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(min=1e-9)


def _round(values: Floats) -> NDArray[np.int8]:
    return np.rint(values).clip(-127, 127).astype(np.int8)


@cache
def _inverse(whitening: Whitening) -> Floats:
    return np.linalg.inv(whitening.basis)


@cache
def _half_way_back(whitening: Whitening) -> Floats:
    squares, directions = np.linalg.eigh(whitening.basis.T @ whitening.basis)
    return directions * squares ** np.float32(-0.25)
