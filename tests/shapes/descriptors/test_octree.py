from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.descriptors import octree
from meshdex_shapes.posed_mesh import PosedMesh
from tests.shapes.known_solids import ball, box, joined, lopsided, mesh_of, rectangle, stretched


def tree(mesh):
    return octree.compute(PosedMesh(mesh))


def similarities(query, stored):
    """With every row wanted, none is passed over."""
    rows, scores = octree.nearest(query, stored, len(stored), np.ones(len(stored), bool))
    return scores[np.argsort(rows)]


def similarity(first, second):
    return similarities(tree(first), tree(second)[None])[0]


@cache
def collection():
    """Stretched copies of three shapes, with the first twenty stored twice."""
    factors = np.random.default_rng(0).uniform(0.5, 2, (50, 3))
    shapes = (lopsided(), box(3, 2, 1), ball(3, 2, 1, subdivisions=2))
    trees = [tree(stretched(shape, each)) for each in factors for shape in shapes]
    return np.array(trees + trees[:20])


def test_two_full_boxes_differ_by_the_angle_between_their_diagonals():
    cosine = np.dot((4, 2, 1), (5, 4, 3)) / np.sqrt(21 * 50)
    assert similarity(box(4, 2, 1), box(5, 4, 3)) == pytest.approx(cosine, abs=2e-3)


def test_an_ellipsoid_shares_its_volume_with_its_box():
    # The voxels that the surface touches count as filled, which adds a little to π/6.
    assert np.pi / 6 < similarity(box(6, 4, 2), ball(3, 2, 1)) < np.pi / 6 + 0.04


def test_the_gap_between_two_blocks_is_empty():
    blocks = joined(box(2, 2, 1, centre=(-3, 0, 0)), box(2, 2, 1, centre=(3, 0, 0)))
    assert similarity(blocks, box(8, 2, 1)) == pytest.approx(0.5, abs=0.01)


def test_a_closed_cavity_counts_as_filled():
    assert similarity(box(4, 2, 1), joined(box(4, 2, 1), box(3, 1, 0.5))) == 1


def test_sheets_of_different_outline_differ():
    diamond = mesh_of([(2, 0, 0), (0, 1, 0), (-2, 0, 0), (0, -1, 0)], [(0, 1, 2), (0, 2, 3)])
    assert similarity(rectangle(4, 2), rectangle(8, 4)) == 1
    assert similarity(rectangle(4, 2), diamond) < 0.98


def test_similarity_is_symmetric_bounded_and_one_for_a_copy():
    table = np.array([similarities(query, collection()) for query in collection()])
    np.testing.assert_array_equal(table, table.T)
    assert (table.diagonal() == 1).all()
    assert 0 <= table.min() <= table.max() <= 1


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 169), st.integers(1, 12) | st.just(500), st.sampled_from([0, 0.05, 0.6, 1]))
def test_the_coarse_to_fine_scan_is_exact_and_keeps_ties(row, k, share):
    stored = collection()
    allowed = np.random.default_rng(row).random(len(stored)) < share
    everything = similarities(stored[row], stored)
    threshold = min(sorted(everything[allowed])[-k:], default=2)
    rows, scores = octree.nearest(stored[row], stored, k, allowed)
    assert set(rows) == set(np.flatnonzero(allowed & (everything >= threshold)))
    np.testing.assert_array_equal(scores, everything[rows])
    assert (np.diff(scores) <= 0).all()


def test_arrays_of_another_length_are_refused():
    with pytest.raises(ValueError, match="bytes"):
        similarities(collection()[0], collection()[:, :100])
