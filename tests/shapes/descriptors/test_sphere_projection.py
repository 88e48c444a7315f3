import numpy as np

from meshdex_shapes.descriptors import sphere_projection
from meshdex_shapes.descriptors.sphere_projection import DIRECTIONS, LATITUDES, LONGITUDES
from meshdex_shapes.posed_mesh import PosedMesh
from tests.shapes.known_solids import ball, box, joined, lopsided, revolved, stretched


def parts(mesh):
    stored = sphere_projection.compute(PosedMesh(mesh))
    return stored.astype(float).reshape(2, LATITUDES * LONGITUDES)


def test_a_ball_needs_no_energy_to_become_its_sphere():
    first, second = parts(ball())
    assert first.max() < 0.1  # The gaps between sample points.
    assert np.abs(second).max() < 2e-3


def test_an_inner_shell_counts_by_its_area_in_the_second_part_alone():
    first, second = parts(joined(ball(), ball(0.5)))
    assert first.max() < 0.12
    assert abs(second.mean() - 0.5 * 0.25 / 1.25) < 0.005


def test_the_first_part_is_the_distance_to_a_box():
    corner = np.array([4, 2, 1])[:, None] / 21**0.5
    expected = np.linalg.norm(np.maximum(np.abs(DIRECTIONS) - corner, 0), axis=0)
    np.testing.assert_allclose(parts(box(4, 2, 1))[0], expected, atol=0.03)


def test_the_second_part_averages_the_points_in_each_direction():
    posed = PosedMesh(lopsided())
    x, y, z = posed.samples.points / posed.pose.radius
    radii = np.sqrt(x * x + y * y + z * z)
    angles = np.arcsin(z / radii), np.arctan2(y, x) % (2 * np.pi)
    cells = {"bins": (LATITUDES, LONGITUDES), "range": [(-np.pi / 2, np.pi / 2), (0, 2 * np.pi)]}
    sums, counts = (np.histogram2d(*angles, weights=w, **cells)[0].ravel() for w in (radii, None))
    assert (counts == 0).any()
    np.testing.assert_allclose(parts(lopsided())[1], 1 - sums / np.maximum(counts, 1), atol=2e-3)


def test_the_second_part_tells_a_bored_ball_from_a_dented_one():
    angles = np.linspace(0.25, np.pi - 0.25, 40)
    arc = list(zip(np.sin(angles), -np.cos(angles), strict=True))
    hole = arc[0][0]
    bored = revolved([*arc, arc[0]])
    dented = revolved([(0, -0.7), (hole, -0.7), *arc, (hole, 0.7), (0, 0.7)])
    # Slightly oval, so that both have the same principal axes.
    a, b = (parts(stretched(solid, (1.1, 1, 0.85))) for solid in (bored, dented))
    first, second = np.linalg.norm(a - b, axis=1)
    assert second > 4 * first
