"""Fits the signature's projection and the shortlist's embedding, on generated shapes alone.

    python -m scripts.fit_signature

It rewrites the two .npz files beside the descriptors. Stored signatures cannot be compared across
fits, so raise the version of both descriptors with them.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.random import Generator

from meshdex_shapes.descriptors import shortlist, signature
from meshdex_shapes.descriptors.shortlist import Embedding
from meshdex_shapes.descriptors.signature import Features, Projection
from meshdex_shapes.generate import generate_shapes
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.signature import layout
from meshdex_shapes.signature.framed import FramedMesh
from meshdex_shapes.signature.landmarks import Landmarks
from meshdex_shapes.signature.matching import match
from meshdex_shapes.signature.thinning import thin_samples
from scripts.assemblies import assembly, stretched

NAMED_SHAPES, ASSEMBLIES, LANDMARKS = 640, 1400, 384

# Added to a component's share of the variance before whitening, so that noise stays small.
FLOOR = 1e-3


@dataclass(frozen=True)
class Recipe:
    """The choices that a fit leaves open.

    Attributes:
        posed_shares, free_shares: each histogram's variance, in the signature's order.
        whitening: a component is divided by its variance to this power.
    """

    posed_shares: tuple[float, ...] = (1, 0.5)
    free_shares: tuple[float, ...] = (1, 0.7)
    whitening: float = 0.3


@dataclass(frozen=True)
class Training:
    """The generated shapes' features, `feature_moves`, and each histogram's length."""

    shapes: list[Features]
    moves: np.ndarray
    posed_lengths: list[int]
    free_lengths: list[int]


def generate_training() -> Training:
    rng = np.random.default_rng(0)
    named = [stretched(shape.mesh, rng) for shape in generate_shapes(NAMED_SHAPES, seed=1)]
    subjects = [PosedMesh(mesh) for mesh in named + [assembly(rng) for _ in range(ASSEMBLIES)]]
    framed, few = (
        FramedMesh(subjects[0], np.eye(3, dtype=np.float32)),
        thin_samples(subjects[0].samples),
    )
    return Training(
        [signature.features(posed) for posed in subjects],
        feature_moves(subjects[-64:], rng),
        [len(feature(framed)) for feature in signature.POSED_FEATURES],
        [len(feature(few)) for feature in signature.FREE_FEATURES],
    )


def fit(training: Training, recipe: Recipe) -> tuple[Projection, Embedding]:
    projection = fit_projection(training, recipe)
    signatures = np.array([projection.signature(shape) for shape in training.shapes])
    return projection, fit_embedding(signatures, recipe)


def feature_moves(subjects: Sequence[PosedMesh], rng: Generator) -> np.ndarray:
    """(48, p) the posed feature that each alignment brings to each place.

    Found by turning shapes and seeing where their values go, so a feature need not declare it.
    """
    slants = np.linalg.qr(rng.normal(size=(len(subjects), 3, 3))).Q

    def turned(matrix: np.ndarray) -> np.ndarray:
        axes = (matrix @ slants).astype(np.float32)
        return np.array(
            list(map(signature.posed_features, map(FramedMesh, subjects, axes, strict=True))), float
        )

    before = turned(np.eye(3))
    squares = (before**2).sum(axis=0)
    moves = np.array([(squares - 2 * turned(m).T @ before).argmin(axis=1) for m in layout.MATRICES])
    if (np.sort(moves) != np.arange(moves.shape[1])).any():
        raise ValueError("an alignment must only reorder a posed feature's entries")
    return moves


def column_scales(rows: np.ndarray, lengths: Sequence[int], shares: Sequence[float]) -> np.ndarray:
    """The factor for each column that gives each histogram its share of the variance."""
    variances = np.add.reduceat(rows.var(axis=0), np.cumsum([0, *lengths[:-1]]))
    return np.repeat(np.sqrt(shares / variances), lengths)


def fit_projection(training: Training, recipe: Recipe) -> Projection:
    """Principal components, taken within each kind of column so that alignments stay simple."""
    posed, moves = np.array([shape.posed[0] for shape in training.shapes], float), training.moves
    posed_scales = column_scales(posed, training.posed_lengths, recipe.posed_shares)
    posed_mean = posed.mean(axis=0)[moves].mean(axis=0)
    unsigned = (layout.SIGNS > 0).all(axis=1) & ~layout.MIRRORS
    cycles = moves[unsigned]
    rows = _unit((posed - posed_mean) * posed_scales)[:, cycles].reshape(-1, len(posed_mean))
    covariance = rows.T @ rows / len(rows)
    bases = []
    for kind, width in enumerate(layout.KIND_WIDTHS):
        # Averaging over the alignments that keep the first axis leaves features of this kind.
        keeping = np.flatnonzero(layout.ORDERS[:, 0] == 0)
        places = np.unique(moves[keeping].min(axis=0))
        span = np.zeros((len(places), len(posed_mean)))
        for alignment in keeping:
            sign = layout.KIND_SIGNS[alignment, 0, kind]
            span[np.arange(len(places)), moves[alignment, places]] += sign
        span = _unit(span[span.any(axis=1)])
        bases.append(span.T @ _whitening(span @ covariance @ span.T, width, recipe.whitening))
    # The three rows of the first kind overlap: weigh their common part and the rest equally.
    common = bases[0][cycles].mean(axis=0)
    bases[0] = common / 3**0.5 + (bases[0] - common) * (2 / 3) ** 0.5

    free = np.array([shape.free for shape in training.shapes], float)
    free_scales = column_scales(free, training.free_lengths, recipe.free_shares)
    rows = _unit((free - free.mean(axis=0)) * free_scales)
    free_basis = _whitening(rows.T @ rows / len(rows), layout.FREE_WIDTH, recipe.whitening)
    return Projection(
        cycles.astype(np.int16),
        _stored(posed_mean),
        _stored(np.hstack(bases) * posed_scales[:, None]),
        _stored(free.mean(axis=0)),
        _stored(free_basis * free_scales[:, None]),
    )


def fit_embedding(signatures: np.ndarray, recipe: Recipe) -> Embedding:
    """Place the shapes so that products are similarities, and regress those places."""
    similarity = np.array([match(query, signatures).similarity for query in signatures], float)
    rng = np.random.default_rng(0)
    chosen = rng.choice(len(signatures), LANDMARKS, replace=False)
    landmarks = layout.posed_part(signatures)[chosen, 0].reshape(LANDMARKS, -1)
    tiled = Landmarks(landmarks)
    rows = np.array([shortlist.invariants(each, tiled) for each in signatures], float)
    scales = column_scales(rows, [LANDMARKS, layout.FREE_WIDTH], (1, 0.4))
    centred = (rows - rows.mean(axis=0)) * scales
    similarity -= similarity.mean(axis=0)
    similarity -= similarity.mean(axis=1, keepdims=True)
    strengths, places = _components(similarity, 4 * shortlist.DIMENSIONS)
    ridge = centred.T @ centred + 1e-5 * len(rows) * np.eye(len(scales))
    basis = np.linalg.solve(ridge, centred.T @ (places * np.sqrt(strengths)))
    variances, directions = _components(np.cov((centred @ basis).T), shortlist.DIMENSIONS)
    basis = basis @ (directions * variances ** (-recipe.whitening / 2))
    # A random rotation gives every dimension the same spread, so that all fill their byte.
    basis = basis @ np.linalg.qr(rng.normal(size=(shortlist.DIMENSIONS,) * 2)).Q
    basis *= scales[:, None]
    mean = rows.mean(axis=0).astype(np.float32)
    return Embedding(landmarks, mean, basis.astype(np.float32))


def _components(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values[::-1][:count], 0), vectors[:, ::-1][:, :count]


def _whitening(covariance: np.ndarray, count: int, power: float) -> np.ndarray:
    values, vectors = _components(covariance, count)
    return vectors * (values + FLOOR) ** -power


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _stored(array: np.ndarray) -> np.ndarray:
    """Rounded to half precision, which halves the compressed file."""
    return array.astype(np.float16).astype(np.float32)


def main() -> None:
    projection, embedding = fit(generate_training(), Recipe())
    np.savez_compressed(signature.FROZEN, **asdict(projection))
    np.savez_compressed(shortlist.FROZEN, **asdict(embedding))


if __name__ == "__main__":
    main()
