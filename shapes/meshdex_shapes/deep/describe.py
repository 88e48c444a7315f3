"""From meshes to their deep descriptors."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.deep import views
from meshdex_shapes.deep.descriptors import DEEP, DEEP_SHORTLIST
from meshdex_shapes.deep.network import Network, network
from meshdex_shapes.descriptors import shortlist
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.subject import Subject

FROZEN = Path(__file__).with_name("projection.npz")


def describe_deep(meshes: Sequence[Mesh], model: str) -> list[dict[str, np.ndarray]]:
    """The arrays `deep` and `deep-shortlist` of each mesh, by a model that `pinned` has named."""
    loaded = network(model)
    return [arrays(Subject(mesh), loaded) for mesh in meshes]


def arrays(subject: Subject, loaded: Network) -> dict[str, np.ndarray]:
    mean, basis = _frozen()
    rows = _unit((features(subject, loaded) - mean) @ basis)
    fused = np.r_[_unit(rows.mean(axis=0)), 0.8 * _unit(shortlist.compute(subject).astype(float))]
    stored = np.rint(rows * 127 / np.abs(rows).max(axis=1, keepdims=True)).astype(np.int8)
    return {DEEP.name: stored.ravel(), DEEP_SHORTLIST.name: shortlist.quantised(fused)}


def features(subject: Subject, loaded: Network) -> NDArray[np.float32]:
    patches = views.patches(views.pictures(subject))
    tokens = loaded.tokens(patches)
    covered = (patches < 1).any(axis=2).astype(np.float32)
    return np.hstack([_unit(tokens[:, 0]), _unit((covered[:, None] @ tokens[:, 1:])[:, 0])])


@cache
def _frozen() -> tuple[np.ndarray, np.ndarray]:
    with np.load(FROZEN) as stored:
        return stored["mean"].astype(np.float32), stored["basis"].astype(np.float32)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-12)
