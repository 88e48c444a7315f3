"""What the vectorised kernels of `neighbourhood` compute, said plainly in NumPy."""

import numpy as np
import pytest

from meshdex_index.search.neighbourhood import neighbourhood_scores


def defined_scores(similarity):
    """(n, n) the overlap of two shapes' walks on the graph of nearest neighbours, plus a little of
    their direct similarity."""
    count = len(similarity)
    others = np.where(np.eye(count), -np.inf, similarity)
    shapes, nearest = np.arange(count)[:, None], np.argsort(-others)[:, : min(8, count - 1)]
    hubness = 0.2 * similarity[shapes, nearest].mean(axis=1)
    corrected = np.minimum(similarity - hubness - hubness[:, None], 0.6)
    edges = np.zeros((count, count))
    ranks = np.arange(nearest.shape[1])
    edges[shapes, nearest] = np.exp(10 * corrected[shapes, nearest]) / (1 + 0.3 * ranks)
    edges += edges.T
    step = edges / np.sqrt(np.outer(edges.sum(axis=1), edges.sum(axis=1)))
    visits = sum(np.linalg.matrix_power(step, steps) for steps in range(6))
    walks = np.sqrt(visits / visits.sum(axis=1, keepdims=True))
    return walks @ walks.T + 0.2 * (similarity - hubness)


@pytest.mark.parametrize("count", [2, 9, 15, 16, 17, 64, 65, 161])
def test_the_kernels_agree_with_the_definition(count):
    points = np.random.default_rng(count).random((count, 3))
    similarity = (1 - np.linalg.norm(points[:, None] - points, axis=2)).astype(np.float32)
    np.testing.assert_allclose(
        neighbourhood_scores(similarity, 3), defined_scores(similarity.astype(float))[:3], atol=1e-4
    )


@pytest.mark.parametrize("count", [1, 2, 40])
def test_a_matrix_need_not_be_symmetric(count):
    similarity = np.random.default_rng(count).random((count, count))
    similarity[:, : count // 2] += 1  # so each row's highest are far below those columns' own
    scores = neighbourhood_scores(similarity, 3)
    assert scores.shape == (min(3, count), count)
    assert np.isfinite(scores).all()


def test_values_that_are_no_numbers_and_other_forms_cannot_crash_it():
    assert neighbourhood_scores(np.full((40, 40), np.nan), 1).shape == (1, 40)
    with pytest.raises(ValueError, match="square"):
        neighbourhood_scores(np.ones((40, 20)), 1)
