import numpy as np
import pytest

from meshdex_shapes.descriptors import silhouette
from meshdex_shapes.posed_mesh import PosedMesh
from tests.shapes.known_solids import ball, box, revolved


def views(mesh, relevance=None):
    return silhouette.vectors(silhouette.compute(PosedMesh(mesh))[None], relevance).reshape(3, 100)


def weights(mesh, relevance):
    return views(mesh, relevance)[:, 0] / views(mesh)[:, 0] / 3


def rectangle_radii(half_height, half_width):
    angles = (np.arange(4096) + 0.5) * 2 * np.pi / 4096
    radii = np.minimum(half_height / np.abs(np.sin(angles)), half_width / np.abs(np.cos(angles)))
    return radii, angles


def test_a_circle_has_only_a_constant_term():
    np.testing.assert_allclose(3 * views(ball()), np.eye(100)[[0, 0, 0]], atol=3e-3)


def test_a_hole_does_not_alter_the_outer_contour():
    washer = revolved([(0.6, 0), (1, 0), (1, 0.1), (0.6, 0.1), (0.6, 0)])
    np.testing.assert_allclose(3 * views(washer)[2], np.eye(100)[0], atol=3e-3)


def test_a_box_has_the_spectra_of_three_rectangles():
    for found, sides in zip(views(box(4, 2, 1)), [(0.25, 0.5), (0.25, 1), (0.5, 1)], strict=True):
        radii, _ = rectangle_radii(*sides)
        np.testing.assert_allclose(3 * found, np.abs(np.fft.rfft(radii))[:100] / 4096, atol=2e-3)


def test_views_are_weighted_by_area_its_root_or_the_mean_chord():
    chords = []
    for sides in [(1, 2), (1, 4), (2, 4)]:
        radii, angles = rectangle_radii(*sides)
        contour = (radii * np.exp(1j * angles))[::8]
        chords.append(np.abs(contour[:, None] - contour).mean())
    areas = np.array([2, 4, 8])
    for relevance, index in {"ra": areas, "rsa": areas**0.5, "rc": np.array(chords)}.items():
        assert weights(box(4, 2, 1), relevance) == pytest.approx(index / index.sum(), abs=2e-3)


def test_no_shapes_give_no_vectors():
    none = np.empty((0, silhouette.DESCRIPTOR.length), np.float16)
    assert silhouette.vectors(none, "rsa").shape == (0, 300)
