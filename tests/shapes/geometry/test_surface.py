import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.descriptors.describe import describe
from meshdex_shapes.geometry.surface import Surface
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.signature.matching import match
from tests.shapes.known_solids import ball, box, mesh_of, moved, stretched, unwelded
from tests.shapes.machined import block, bracket, elsewhere, mesh, rod


def speck(at):
    return mesh_of(np.array([(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0)]) + at, [(0, 1, 2)])


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 999))
@pytest.mark.parametrize(
    ("part", "extents"),
    [
        (mesh(bracket()), (60, 35, 24)),
        (mesh(block(48, 42, 3) + block(5, 5, 19, at=(21.5, 18.5, 8))), (48, 42, 19)),
        (mesh(rod(300, 5, 64)), (300, 10, 10)),
        (mesh(rod(8, 10, 6)), (20, 10 * math.sqrt(3), 8)),
        (stretched(ball(), (5, 3, 2)), (10, 6, 4)),
    ],
)
def test_extents_are_what_calipers_give_however_a_part_is_turned(part, extents, seed):
    assert Surface(elsewhere(part, seed)).extents == pytest.approx(extents, rel=0.01)


def test_a_dense_mesh_is_measured_too(monkeypatch):
    monkeypatch.setattr("meshdex_shapes.geometry.surface.DENSE_FACES", 10)
    surface = Surface(elsewhere(mesh(bracket())))
    assert surface.gauges[4:7] == pytest.approx((60, 35, 24), rel=1e-4)
    assert surface.volume == pytest.approx(bracket().volume())


@pytest.mark.parametrize("change", [moved, unwelded, elsewhere])
def test_the_volume_needs_neither_welding_nor_winding(change):
    solid = mesh(bracket())
    surface = Surface(change(solid, 1) if change is moved else change(solid))
    assert surface.volume == pytest.approx(bracket().volume())


def test_a_cavity_is_no_part_of_the_volume():
    assert Surface(mesh(block(4, 4, 4) - block(2, 2, 2))).volume == pytest.approx(56)


def test_an_open_surface_has_no_volume():
    cube = box(1, 1, 1)
    assert Surface(Mesh(cube.vertices, cube.faces[1:])).volume is None


def test_the_smooth_volume_is_that_of_the_round_part():
    gauges = Surface(mesh(rod(2, 10, 24) - rod(3, 4, 32))).gauges
    assert gauges.root_smooth_volume**3 == pytest.approx(2 * math.pi * (100 - 16), rel=1e-4)
    assert gauges.root_volume**3 == pytest.approx(2 * math.pi * (100 - 16), rel=0.02)


@pytest.mark.parametrize("at", [(300, 0, 0), (0, 0, 40), (-2000, 900, 50)])
def test_a_speck_changes_neither_the_signature_nor_the_extents(at):
    clean = describe(mesh(bracket()), ["signature"])
    dirty = describe(merge_meshes([mesh(bracket()), speck(at)]), ["signature"])
    assert match(clean.arrays["signature"], dirty.arrays["signature"][None]).similarity[0] > 0.99
    assert dirty.extents == pytest.approx(clean.extents)


def test_a_small_part_beside_a_large_one_is_no_speck():
    both = merge_meshes([box(200, 100, 5), box(3, 3, 6, centre=(150, 0, 0))])
    assert Surface(both).extents[0] == pytest.approx(251.5)
