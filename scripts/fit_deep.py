"""Fits the learned method's whitening, mean sketch and mean photo, on generated shapes alone.

    python -m scripts.fit_deep

It rewrites the .npz file in `meshdex_shapes.deep`. Stored descriptors cannot be compared across
fits, so raise the versions of the views with it.
"""

import numpy as np
from numpy.random import Generator

from meshdex_shapes.deep import DEFAULT_MODEL, views
from meshdex_shapes.deep.model import pin_model
from meshdex_shapes.deep.network import embed_photos, embed_pictures
from meshdex_shapes.deep.subjects import plain_subject
from meshdex_shapes.deep.whitening import FROZEN
from meshdex_shapes.descriptors.deep import LEADING
from meshdex_shapes.generate import generate_shapes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.posed_mesh import PosedMesh
from scripts.assemblies import assembly, stretched
from scripts.drawings import drawing
from scripts.scenes import scene

NAMED_SHAPES, ASSEMBLIES, DRAWINGS = 160, 160, 80

# A direction is scaled by (its variance between views + the floor × the mean one) to the -1/2,
# and then by its whole variance to this power.
FLOOR, WHITENING = 0.5, -0.1


def fit_basis(embeddings: np.ndarray, rng: Generator) -> np.ndarray:
    """(width, width) from (shapes, views, width). It gives a usual view the length 1."""
    rows = embeddings.reshape(-1, embeddings.shape[2])
    between_views = (embeddings - embeddings.mean(axis=1, keepdims=True)).reshape(rows.shape)
    variances, directions = np.linalg.eigh(np.cov(between_views.T))
    basis = directions / np.sqrt(variances + FLOOR * variances.mean())
    variances, directions = np.linalg.eigh(np.cov((rows @ basis).T))
    basis = basis @ (directions * np.maximum(variances, 0.3) ** WHITENING)[:, ::-1]
    # A random rotation gives the leading dimensions the same spread, so that all fit their byte.
    basis[:, :LEADING] @= np.linalg.qr(rng.normal(size=(LEADING, LEADING))).Q
    return basis / np.linalg.norm((rows - rows.mean(axis=0)) @ basis, axis=1).mean()


def mean_sketch(meshes: list[Mesh], model: str, rng: Generator) -> np.ndarray:
    subjects = [plain_subject(drawing(mesh, rng), "a drawing") for mesh in meshes]
    drawn = [each.as_drawing() for each in subjects if each and each.ink is not None]
    return np.mean([embed_pictures([each], model)[0] for each in drawn], axis=0)


def mean_scene(meshes: list[Mesh], model: str, rng: Generator) -> np.ndarray:
    return np.mean([embed_photos([scene(mesh, rng)], model)[0] for mesh in meshes], axis=0)


def main() -> None:
    rng, model = np.random.default_rng(0), pin_model(DEFAULT_MODEL)
    meshes = [stretched(shape.mesh, rng) for shape in generate_shapes(NAMED_SHAPES, seed=1)]
    meshes += [assembly(rng) for _ in range(ASSEMBLIES)]
    seen = np.array([embed_pictures(views.pictures(PosedMesh(mesh)), model) for mesh in meshes])
    drawn = meshes[NAMED_SHAPES - DRAWINGS // 2 : NAMED_SHAPES + DRAWINGS // 2]
    np.savez_compressed(
        FROZEN,
        mean=seen.mean(axis=(0, 1)),
        sketch=mean_sketch(drawn, model, np.random.default_rng(1)),
        scene=mean_scene(meshes[::3], model, np.random.default_rng(2)),
        basis=fit_basis(seen, rng).astype(np.float16),
    )


if __name__ == "__main__":
    main()
