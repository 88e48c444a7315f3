import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.generate import generate_shapes
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.topology import face_areas, weld
from tests.shapes.known_solids import ball, box, rectangle, unwelded
from tests.shapes.machined import block, mesh, rod

SHAPES = [shape.mesh for shape in generate_shapes(16)] + [rectangle(2, 1), unwelded(box(1, 2, 3))]
quick = settings(derandomize=True, deadline=None, max_examples=30)


def solid(surface):
    return trimesh.Trimesh(surface.vertices, surface.faces, process=False)


@quick
@given(st.sampled_from(SHAPES), st.integers(0, 999))
def test_every_perturbation_gives_a_valid_mesh_that_the_seed_decides(shape, seed):
    for change in perturb.PERTURBATIONS.values():
        result, again = (change(shape, np.random.default_rng(seed)) for _ in range(2))
        assert np.array_equal(result.vertices, again.vertices)
        assert np.isfinite(result.vertices).all()
        assert np.array_equal(np.unique(result.faces), np.arange(len(result.vertices)))
        assert (result.faces.dtype, result.units) == (np.int32, shape.units)
        assert result.faces.flags.c_contiguous and result.vertices.flags.c_contiguous


@quick
@given(st.sampled_from(SHAPES), st.integers(0, 999))
def test_a_partial_copy_keeps_four_fifths_of_the_area(shape, seed):
    piece = perturb.cut_off(shape, np.random.default_rng(seed))
    assert face_areas(piece).sum() / face_areas(shape).sum() == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_rotating_mirroring_and_subdividing_keep_the_signed_volume(seed):
    part, rng = box(1, 2, 3), np.random.default_rng(seed)
    for copy in (perturb.random_motion(part, rng), perturb.mirror(part), perturb.subdivide(part)):
        assert solid(copy).is_watertight
        assert solid(copy).volume == pytest.approx(6)


def test_noise_does_not_tear_an_unwelded_surface():
    result = perturb.add_noise(unwelded(ball()), np.random.default_rng(0), level=0.01)
    assert solid(result).is_watertight
    assert np.linalg.norm(result.vertices, axis=1).std() == pytest.approx(0.01 * 12**0.5, rel=0.1)


def test_decimation_keeps_a_thin_plate_and_its_holes():
    plate = block(100, 60, 0.3)
    for x in range(-40, 41, 10):
        plate -= rod(1, 3, 64, at=(x, x / 2, 0))
    fine = perturb.subdivide(mesh(plate))
    result = solid(perturb.decimate(unwelded(fine), 1 / 10))
    assert len(result.faces) == pytest.approx(len(fine.faces) / 10, abs=3)
    assert result.is_watertight and result.euler_number == solid(fine).euler_number
    assert result.area == pytest.approx(solid(fine).area, rel=0.002)
    assert result.volume == pytest.approx(solid(fine).volume, rel=0.002)


def test_decimation_keeps_corners_and_open_borders():
    for surface in (box(1, 2, 3), rectangle(2, 1)):
        result = perturb.decimate(perturb.subdivide(perturb.subdivide(surface)), 0.01)
        assert len(result.faces) == len(surface.faces)
        assert face_areas(result).sum() == pytest.approx(face_areas(surface).sum())


def test_welding_joins_equal_vertices_whatever_the_sign_of_zero():
    loose = unwelded(rectangle(2, 1))
    loose.vertices[0] *= -1
    assert len(weld(loose).vertices) == 4
