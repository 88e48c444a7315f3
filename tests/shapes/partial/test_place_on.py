import numpy as np
import pytest

from meshdex_shapes.kernels.vec3 import scale_of
from meshdex_shapes.partial import FULL_COVERAGE, damage
from meshdex_shapes.partial.place_on import place_on
from meshdex_shapes.readers.clouds import Cloud
from tests.models import generated, scaled

ANIMAL = next(shape.mesh for shape in generated(16) if shape.family == "animal")


@pytest.mark.parametrize("factor", [0.4, 1, 1.7, 25.4])
def test_a_broken_piece_is_placed_at_any_scale(factor):
    piece = damage.broken_piece(scaled(ANIMAL, factor), np.random.default_rng(1))
    assert scale_of(place_on(piece, ANIMAL).transform) == pytest.approx(1 / factor, rel=0.01)


def test_a_scan_is_placed_on_a_cloud_of_the_whole():
    rng = np.random.default_rng(2)
    scan, whole = damage.scan(ANIMAL, rng), damage.whole_cloud(ANIMAL, rng, 6000)
    assert place_on(Cloud(scan), Cloud(whole)).coverage >= FULL_COVERAGE


def test_real_size_can_be_insisted_on():
    rng = np.random.default_rng(3)
    near = place_on(damage.piece(scaled(ANIMAL, 0.8), rng), ANIMAL, size_within=0)
    assert scale_of(near.transform) == pytest.approx(1)
    assert near.coverage < FULL_COVERAGE
    assert place_on(damage.piece(scaled(ANIMAL, 9), rng), ANIMAL, size_within=0) is None
