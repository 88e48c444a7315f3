import numpy as np

from meshdex_shapes.descriptors import d2
from meshdex_shapes.posed_mesh import PosedMesh
from tests.shapes.known_solids import ball, rectangle

EDGES = np.linspace(0, d2.LONGEST, d2.BINS + 1)[1:]


def cumulative(mesh):
    return d2.compute(PosedMesh(mesh)).cumsum(dtype=float)


def test_distances_on_a_ball_follow_archimedes():
    np.testing.assert_allclose(cumulative(ball()), np.minimum(EDGES**2 / 4, 1), atol=0.01)


def test_distances_on_a_rod_are_triangular():
    # Posed, any rod is 4 long.
    np.testing.assert_allclose(cumulative(rectangle(1, 1e-4)), 1 - (1 - EDGES / 4) ** 2, atol=0.01)
