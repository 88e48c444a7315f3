"""From meshes to their deep descriptors: the mean of the views' whitened class tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.deep import views
from meshdex_shapes.deep.descriptors import DEEP, DEEP_SHORTLIST, LEADING
from meshdex_shapes.deep.network import Network, network
from meshdex_shapes.descriptors import shortlist
from meshdex_shapes.descriptors.posed_mesh import PosedMesh
from meshdex_shapes.mesh import Mesh

FROZEN = Path(__file__).with_name("whitening.npz")


@dataclass(frozen=True, eq=False)
class Whitening:
    """Plays down what changes between views of one shape. `scripts/fit_deep.py` freezes it.

    Attributes:
        mean, basis: (width,) and (width, width). The first columns vary most between shapes.
    """

    mean: NDArray[np.float32]
    basis: NDArray[np.float32]

    def pooled(self, tokens: NDArray[np.float32]) -> NDArray[np.float32]:
        """(..., width) of (..., views, width)."""
        return unit(unit((tokens - self.mean) @ self.basis).mean(axis=-2))


def describe_deep(meshes: Sequence[Mesh], model: str) -> list[dict[str, np.ndarray]]:
    """The arrays `deep` and `deep-shortlist` of each mesh, by a model that `pinned` has named."""
    loaded = network(model)
    return [deep_arrays(posed, view_tokens(posed, loaded)) for posed in map(PosedMesh, meshes)]


def deep_arrays(posed: PosedMesh, tokens: NDArray[np.float32]) -> dict[str, np.ndarray]:
    """What is stored of a shape, given its `view_tokens`."""
    vector = frozen_whitening().pooled(tokens)
    fused = np.concatenate([unit(vector[:LEADING]), shortlist.compute(posed) / shortlist.RADIUS])
    return {
        DEEP.name: np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8),
        DEEP_SHORTLIST.name: shortlist.quantise(fused),
    }


def view_tokens(posed: PosedMesh, loaded: Network) -> NDArray[np.float32]:
    """(views, width), each of unit length."""
    return unit(loaded.class_tokens(views.patches(views.pictures(posed))))


@cache
def frozen_whitening() -> Whitening:
    with np.load(FROZEN) as arrays:
        return Whitening(**{name: arrays[name].astype(np.float32) for name in arrays})


def unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
