import numpy as np
import pytest

import meshdex
from meshdex_shapes.comparison.deviation import place_second, stand_up_first
from meshdex_shapes.generate.solids import extrude, rotate
from meshdex_shapes.rendering.upright import stand_up

WEDGE = extrude([(0, 0), (3, 0), (0, 9)], 2)


def test_only_a_gltf_file_has_its_y_drawn_as_up():
    assert np.ptp(stand_up(WEDGE, "chair.GLB").vertices, axis=0).tolist() == [3, 2, 9]
    assert stand_up(WEDGE, "chair.glb").vertices[:, 2].min() == 0
    assert stand_up(WEDGE, "chair.stl") is WEDGE


def test_a_compared_shape_stands_up_with_the_first():
    second = rotate(WEDGE, "x", 40)
    first, comparison = stand_up_first(WEDGE, "a.glb", meshdex.compare(WEDGE, second))
    assert place_second(second, comparison).vertices == pytest.approx(first.vertices, abs=1e-4)
