import numpy as np
import pytest

from meshdex_shapes.comparison.prepared import prepare
from meshdex_shapes.comparison.turning import turn_like
from meshdex_shapes.mesh import Mesh
from tests.services.web.parts import HOLED_PLATE, PLATE


@pytest.mark.parametrize("seed", range(4))
def test_a_revision_is_turned_onto_its_original(seed):
    turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    askew = Mesh(2 * HOLED_PLATE.vertices @ (turn * np.linalg.det(turn)) + 9, HOLED_PLATE.faces)
    assert prepare(turn_like(askew, PLATE)).distances_from(PLATE.vertices).max() < 0.5


def test_a_shape_that_faces_the_same_way_is_left_alone():
    assert turn_like(HOLED_PLATE, PLATE) is None
