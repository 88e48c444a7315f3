import numpy as np
import pytest

from meshdex_index.replica import vectors
from meshdex_index.replica.index_spec import Metric


@pytest.mark.parametrize("selects", {False, vectors._SELECTS_WITH_L1})
@pytest.mark.parametrize("per_shape", [1, 3])
def test_the_nearest_by_l1_are_among_the_selected_with_any_faiss(monkeypatch, selects, per_shape):
    monkeypatch.setattr(vectors, "_SELECTS_WITH_L1", selects)
    rng = np.random.default_rng(0)
    rows, mask = rng.random((60, per_shape, 8)), rng.random(50) < 0.3
    index = vectors.VectorIndex(Metric.L1, per_shape, 8)
    index.add(np.arange(60), rows)
    by_distance = np.argsort(rows[:50].sum(axis=2).min(axis=1))
    for count in (3, 50):
        slots, _ = index.nearest(np.zeros(8), count, vectors.Selection(mask, 60), exact=True)
        assert slots[:count].tolist() == by_distance[mask[by_distance]][:count].tolist()
