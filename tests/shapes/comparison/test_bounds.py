from itertools import product

import numpy as np

from benchmarks.machined import as_mesh, washer
from meshdex_shapes.comparison.bounds import could_coincide
from meshdex_shapes.comparison.compare import prepare


def gauges(outer, bore, sides=48):
    return prepare(as_mesh(washer(outer, bore, 1.6, sides))).gauges


def test_no_washer_of_a_grid_of_sizes_is_a_candidate_for_another():
    sizes = product(np.arange(14, 15, 0.1), np.arange(6, 7.5, 0.1))
    grid = np.array([gauges(*size) for size in sizes])
    assert all(could_coincide(each, grid).sum() == 1 for each in grid)


def test_a_washer_is_a_candidate_for_itself_with_any_number_of_sides():
    meshings = np.array([gauges(14, 6, sides) for sides in (12, 13, 47, 48, 49, 128)])
    assert all(could_coincide(each, meshings).all() for each in meshings)
