import io

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from meshdex_shapes.comparison.compare import compare
from meshdex_shapes.comparison.deviation import deviation
from meshdex_shapes.comparison.hausdorff import farthest
from meshdex_shapes.comparison.picture import deviation_picture
from meshdex_shapes.comparison.prepared import prepare
from meshdex_shapes.geometry.topology import face_areas
from tests.shapes.known_solids import mesh_of
from tests.shapes.machined import block, elsewhere, mesh, rod

PLATE = block(100, 60, 2) + block(10, 10, 10, at=(-40, 20, 5))
DRILLED = PLATE - rod(9, 1.5, at=(13, 9, 0))


def soup(corners):
    return prepare(mesh_of(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3)))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 9999), st.integers(1, 600))
def test_distances_agree_with_trying_every_triangle(seed, count):
    rng = np.random.default_rng(seed)
    corners, points = rng.normal(size=(count, 3, 3)), rng.normal(size=(20, 3))
    every = np.repeat(points, count, axis=0)
    feet = trimesh.triangles.closest_point(np.tile(corners, (20, 1, 1)), every)
    expected = np.linalg.norm(feet - every, axis=1).reshape(20, count).min(axis=1)
    assert soup(corners).distances_from(points) == pytest.approx(expected, abs=1e-6)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 9999))
def test_no_sample_lies_beyond_the_farthest_point(seed):
    rng = np.random.default_rng(seed)
    corners, target = rng.normal(size=(4, 3, 3)), soup(2 * rng.normal(size=(40, 3, 3)))
    largest = farthest(target.tree, corners.reshape(-1, 9), target.to_frame, 1e-5).max()
    samples = (rng.dirichlet((0.5, 0.5, 0.5), 1000) @ corners).reshape(-1, 3)
    assert 0.9 * largest < target.distances_from(samples).max() <= 1.001 * largest


def test_the_surface_is_refined_to_show_a_hole_that_only_the_second_has():
    first, second = mesh(PLATE), elsewhere(mesh(DRILLED))
    surface, gaps = deviation(first, second, compare(first, second))
    assert gaps.dtype == np.float32
    assert gaps.max() > 1.25
    assert np.linalg.norm(surface.vertices[gaps > 0.01, :2] - (13, 9), axis=1).max() < 1.5
    assert face_areas(surface).sum() == pytest.approx(face_areas(first).sum())
    assert len(surface.faces) < 5000


def test_a_copy_needs_no_refinement():
    first, second = mesh(DRILLED), elsewhere(mesh(DRILLED))
    surface, gaps = deviation(first, second, compare(first, second))
    assert len(surface.faces) == len(first.faces)
    assert gaps.max() < 1e-3


def warm_pixels(first, second):
    picture = Image.open(io.BytesIO(deviation_picture(first, second, compare(first, second))))
    above_legend = np.asarray(picture, dtype=int)[:-90]
    # Yellow and orange only: the ring round the worst spot is red.
    return (above_legend[..., 1] > above_legend[..., 2] + 10).sum()


def test_the_picture_is_warm_only_where_the_shapes_differ():
    assert warm_pixels(mesh(PLATE), elsewhere(mesh(PLATE))) == 0
    assert 20 < warm_pixels(mesh(PLATE), elsewhere(mesh(DRILLED))) < 2000


def test_the_picture_shows_a_hidden_cavity():
    solid = block(30, 20, 10)
    assert warm_pixels(mesh(solid), mesh(solid - block(8, 8, 4))) > 2000
