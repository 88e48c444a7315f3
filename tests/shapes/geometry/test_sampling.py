import numpy as np
import pytest

from meshdex_shapes.geometry.sampling import sample
from meshdex_shapes.posed_mesh import PosedMesh
from tests.shapes.known_solids import ball, box, joined, mesh_of, rectangle


def test_each_side_of_a_box_gets_points_in_proportion_to_its_area():
    posed = PosedMesh(box(4, 2, 1))
    points, normals = posed.samples.points, posed.samples.normals
    on_side = np.isclose(np.abs(points), posed.pose.high[:, None], atol=1e-6)
    assert on_side.mean(axis=1) == pytest.approx(np.array([2, 4, 8]) / 14, abs=1e-3)
    np.testing.assert_allclose(np.abs(normals), on_side, atol=1e-6)


@pytest.mark.parametrize("step", [1, 4])
def test_points_are_spread_more_evenly_than_chance(step):
    square = rectangle(1, 1)
    x, y, _ = sample(square.vertices, square.faces, np.ones(2), 8192).points[:, ::step]
    counts, _, _ = np.histogram2d(x, y, bins=8, range=[(0, 1), (0, 1)])
    assert counts.sum() == len(x)
    assert counts.std() < 0.6 * np.sqrt(counts.mean())


def test_faces_of_no_area_get_no_point():
    line = mesh_of([(5, 5, 5), (6, 6, 6), (7, 7, 7)], [(0, 1, 2)])
    mesh = joined(line, rectangle(1, 1), line)
    samples = sample(mesh.vertices, mesh.faces, np.array([0, 0.5, 0.5, 0]), 1000)
    assert samples.points.shape == (3, 1000)
    assert samples.points.max() <= 1


def test_a_ball_has_radial_normals():
    posed = PosedMesh(ball())
    assert np.abs((posed.samples.normals * posed.samples.points).sum(axis=0)) == pytest.approx(
        1, abs=3e-3
    )
