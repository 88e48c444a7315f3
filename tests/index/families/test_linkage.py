import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from meshdex_index.families import linkage as sparse
from meshdex_index.families.suggesting import fit_logistic


@pytest.mark.parametrize("seed", range(5))
def test_the_clusters_are_those_of_dense_average_linkage(seed, monkeypatch):
    monkeypatch.setattr(sparse, "_ROWS_AT_ONCE", 7)
    rng, count = np.random.default_rng(seed), 60
    neighbours = np.array([rng.permutation(count)[:6] for _ in range(count)])
    weights, dense = rng.uniform(0.5, 1, neighbours.shape), np.zeros((count, count))
    np.put_along_axis(dense, neighbours, weights, axis=1)
    edges = sparse.shared_neighbours(neighbours, weights, pause=lambda: None)
    ours = sparse.average_linkage(count, edges, 0.2, pause=lambda: None)
    theirs = fcluster(linkage(dense, "average", "cosine"), 0.8, "distance")
    assert 3 < len(set(ours)) < 40
    assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


def test_many_trials_outweigh_the_prior_and_none_leave_it():
    rng, truth, prior = np.random.default_rng(0), np.array([-1.0, 3.0]), np.array([2.0, -2.0])
    evidence = np.c_[np.ones(5000), rng.normal(size=5000)]
    right = rng.random(5000) < 1 / (1 + np.exp(-evidence @ truth))
    assert fit_logistic(evidence, right, prior) == pytest.approx(truth, abs=0.2)
    assert fit_logistic(evidence[:0], right[:0], prior) == pytest.approx(prior)


def test_a_node_that_every_vector_names_does_not_link_every_pair():
    def edges(count):
        neighbours = np.c_[np.arange(count), np.zeros(count, np.int64)]
        return sparse.shared_neighbours(neighbours, np.ones((count, 2)), pause=lambda: None)

    assert 0 < len(edges(5000).first) == len(edges(1000).first)


def test_a_cancel_stops_the_clustering():
    def pause():
        raise TimeoutError

    neighbours, weights = np.array([[0, 1], [1, 0]]), np.ones((2, 2))
    with pytest.raises(TimeoutError):
        sparse.shared_neighbours(neighbours, weights, pause)
    with pytest.raises(TimeoutError):
        sparse.average_linkage(
            2, sparse.shared_neighbours(neighbours, weights, lambda: None), 0.2, pause
        )
