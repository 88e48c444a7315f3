"""Fits the learned method's whitening, on generated shapes alone.

    python -m scripts.fit_deep

It rewrites the .npz file in `meshdex_shapes.deep`. Stored descriptors cannot be compared across
fits, so raise the version of `DEEP` with it.
"""

import numpy as np
from numpy.random import Generator

from meshdex_shapes.deep import DEFAULT_MODEL
from meshdex_shapes.deep.describe import FROZEN, Whitening, view_tokens
from meshdex_shapes.deep.descriptors import LEADING
from meshdex_shapes.deep.model import pin_model
from meshdex_shapes.deep.network import network
from meshdex_shapes.descriptors.posed_mesh import PosedMesh
from meshdex_shapes.generate import generate_shapes
from scripts.assemblies import assembly, stretched

NAMED_SHAPES, ASSEMBLIES = 320, 480

# A direction is scaled by (its variance between views + the floor × the mean one) to the -1/2,
# and then by its whole variance to this power.
FLOOR, WHITENING = 0.5, -0.1


def fit_whitening(tokens: np.ndarray, rng: Generator) -> Whitening:
    """From (shapes, views, width) class tokens."""
    rows = tokens.reshape(-1, tokens.shape[2])
    between_views = (tokens - tokens.mean(axis=1, keepdims=True)).reshape(rows.shape)
    variances, directions = np.linalg.eigh(np.cov(between_views.T))
    basis = directions / np.sqrt(variances + FLOOR * variances.mean())
    variances, directions = np.linalg.eigh(np.cov((rows @ basis).T))
    # A token leaves a normalisation, so one direction has no variance at all.
    basis = basis @ (directions * np.maximum(variances, 1e-2) ** WHITENING)[:, ::-1]
    # A random rotation gives the leading dimensions the same spread, so that all fit their byte.
    basis[:, :LEADING] @= np.linalg.qr(rng.normal(size=(LEADING, LEADING))).Q
    return Whitening(rows.mean(axis=0), basis.astype(np.float32))


def main() -> None:
    rng = np.random.default_rng(0)
    meshes = [stretched(shape.mesh, rng) for shape in generate_shapes(NAMED_SHAPES, seed=1)]
    meshes += [assembly(rng) for _ in range(ASSEMBLIES)]
    loaded = network(pin_model(DEFAULT_MODEL))
    fitted = fit_whitening(np.array([view_tokens(PosedMesh(mesh), loaded) for mesh in meshes]), rng)
    np.savez_compressed(FROZEN, mean=fitted.mean, basis=fitted.basis.astype(np.float16))


if __name__ == "__main__":
    main()
