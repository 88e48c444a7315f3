import numpy as np
import pytest

from meshdex_shapes.descriptors import moments
from meshdex_shapes.posed_mesh import PosedMesh
from tests.shapes.known_solids import ball, rectangle


def moments_of(posed):
    roots = moments.compute(posed).astype(float)
    return dict(zip(moments.EXPONENTS, roots * np.abs(roots), strict=True))


def test_a_ball_has_the_moments_of_the_unit_sphere():
    even = {(0, 0, 2): 1 / 3, (0, 0, 4): 1 / 5, (0, 2, 2): 1 / 15}
    found = moments_of(PosedMesh(ball()))
    assert len(found) == 6 + 10 + 15
    for exponents, moment in found.items():
        assert moment == pytest.approx(even.get(tuple(sorted(exponents)), 0), rel=2e-3, abs=1e-5)


def test_a_rectangle_has_the_moments_of_two_uniform_variables():
    posed = PosedMesh(rectangle(6, 2))
    a, b = np.array([3, 1]) / posed.pose.scale
    for (p, q, r), moment in moments_of(posed).items():
        expected = 0 if p % 2 or q % 2 or r else a**p / (p + 1) * b**q / (q + 1)
        assert moment == pytest.approx(expected, rel=2e-3, abs=1e-5)
