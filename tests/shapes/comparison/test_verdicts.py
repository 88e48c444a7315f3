import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from manifold3d import Manifold

from meshdex_shapes.comparison.compare import compare, judge, prepare
from meshdex_shapes.comparison.result import VERDICTS
from meshdex_shapes.errors import MeshError
from meshdex_shapes.generate import FAMILIES, generate_shapes
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.readers import read_model
from tests.shapes.known_solids import ball, box, mesh_of, moved, rectangle, stretched, unwelded
from tests.shapes.machined import block, bracket, elsewhere, gear, mesh, retriangulated, rod

SHAPES = [shape.mesh for shape in generate_shapes(2 * len(FAMILIES))]


def dimpled_ball(sides):
    solid = Manifold.sphere(20, sides) - rod(8, 1.5, at=(0, 0, 20)).rotate((20, 30, 0))
    return solid - rod(8, 1, at=(0, 0, 20)).rotate((100, 0, 40))


AMBIGUOUS = {
    "gear": lambda sides: gear() - rod(10, 0.6, sides, at=(3, 12, 0)),
    "nut": lambda sides: rod(8, 10, 6) - rod(10, 5, sides) - rod(2, 0.5, sides, at=(7, 2, 4)),
    "cube": lambda sides: block(40, 40, 40) - rod(4, 0.8, sides, at=(11, 5, 20)),
    "cylinder": lambda sides: rod(30, 10, sides) - rod(4, 0.5, sides, at=(6, 3, 15)),
    "disc": lambda sides: rod(2, 40, sides) - rod(4, 0.8, sides, at=(20, 23, 0)),
    "square plate": lambda sides: block(80, 80, 2) - rod(4, 0.8, sides, at=(20, 31, 0)),
    "ball": dimpled_ball,
}


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(SHAPES), st.integers(0, 999), st.sampled_from([1, 1, 0.04, 1.02, 25.4]))
def test_a_copy_is_found_however_it_is_moved_scaled_and_ordered(shape, seed, scale):
    result = compare(shape, elsewhere(stretched(shape, scale), seed))
    assert result.verdict == ("same shape" if scale == 1 else "rescaled")
    assert result.scale == pytest.approx(1 / scale, rel=1e-4)
    assert not result.mirrored
    assert result.mean_deviation <= result.max_deviation < 1e-4 * np.ptp(shape.vertices)


@pytest.mark.parametrize("reorder", [lambda surface: surface, elsewhere])
@pytest.mark.parametrize(
    ("factors", "verdict"),
    [(1, "same shape"), (3, "rescaled"), ((-1, 1, 1), "mirrored"), ((2, -2, 2), "mirrored")],
)
def test_the_transform_takes_the_second_onto_the_first(factors, verdict, reorder):
    first = mesh(bracket())
    second = reorder(moved(stretched(first, factors), 1, shift=4e6))
    result = compare(first, second)
    matrix = np.reshape(result.transform, (4, 4))
    assert (result.verdict, result.mirrored) == (verdict, verdict == "mirrored")
    assert result.scale == pytest.approx(1 / np.abs(factors).max())
    assert second.vertices @ matrix[:3, :3].T + matrix[:3, 3] == pytest.approx(
        first.vertices, abs=1e-3
    )


@pytest.mark.parametrize(
    "solid", [gear(), rod(30, 10, 15), block(3, 4, 5), bracket() - rod(10, 4, at=(15, -8, 0))]
)
def test_a_symmetric_part_is_never_mirrored(solid):
    twin = perturb.mirror(mesh(solid))
    for second in (twin, elsewhere(twin), elsewhere(retriangulated(twin))):
        result = compare(mesh(solid), second)
        assert (result.verdict, result.mirrored) == ("same shape", False)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", AMBIGUOUS)
def test_a_small_feature_settles_ambiguous_axes(name, seed):
    first, second = mesh(AMBIGUOUS[name](40)), retriangulated(mesh(AMBIGUOUS[name](64)), seed)
    assert compare(first, elsewhere(second, seed)).verdict == "same shape"


@pytest.mark.parametrize("name", ["gear", "nut", "cube"])
def test_a_small_feature_gives_a_part_a_hand(name):
    first = mesh(AMBIGUOUS[name](32) - rod(1, 0.7, at=(-5, 10, 3)))
    second = elsewhere(retriangulated(perturb.mirror(first)))
    assert compare(first, second).verdict == "mirrored"


@pytest.mark.parametrize("sides", [12, 16, 24, 96])
@pytest.mark.parametrize(
    "part",
    [
        bracket,
        lambda sides: rod(10, 20, sides) - rod(12, 12, sides),
        lambda sides: Manifold.sphere(9, sides + 8),
    ],
)
def test_a_coarser_or_finer_tessellation_is_the_same_shape(part, sides):
    first, second = mesh(part(64)), elsewhere(mesh(part(sides)))
    assert compare(first, second).verdict == compare(second, first).verdict == "same shape"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (rod(10, 20, 8), rod(10, 20, 64)),
        (block(100, 50, 20), block(101, 50, 20)),
        (rod(10, 20, 64) - rod(12, 5), rod(10, 20, 64) - rod(12, 5.25)),
        (bracket(), bracket(4)),
        (block(100, 60, 0.2), block(100, 60, 0.3)),
    ],
)
def test_a_real_change_is_not_put_down_to_tessellation(first, second):
    assert compare(mesh(first), elsewhere(mesh(second))).verdict in ("near variant", "different")


def panel(length=500, wall=3, hole=3, slot=6, sides=32):
    ends = [rod(20, slot / 2, sides, at=(x, -40, 0)) for x in (-150, -100)]
    plate = block(length, 200, wall, at=(length / 2 - 250, 0, wall / 2))
    return plate - rod(20, hole / 2, sides, at=(60, 50, 0)) - Manifold.batch_hull(ends)


@pytest.mark.parametrize("sides", [32, 51])
@pytest.mark.parametrize(
    "change", [{"length": 500.05}, {"wall": 3.05}, {"hole": 3.05}, {"slot": 5.95}]
)
def test_a_twentieth_of_a_millimetre_makes_a_near_variant_of_a_large_part(change, sides):
    result = compare(mesh(panel()), elsewhere(mesh(panel(**change, sides=sides))))
    assert result.verdict == "near variant"
    assert result.max_deviation < 0.07


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(16, 128), st.integers(16, 128))
def test_any_number_of_sides_gives_the_same_large_part(ours, theirs):
    exported = read_model("copy.stl", stl_bytes(elsewhere(mesh(panel(sides=theirs)))))
    assert compare(mesh(panel(sides=ours)), exported).verdict == "same shape"


def test_a_change_within_the_sag_shows_at_the_vertices():
    """The facets of these washers stray by 0.07, and the second is wider by 0.03."""
    first, second = (mesh(rod(2, radius) - rod(3, 5)) for radius in (15, 15.03))
    assert compare(first, elsewhere(second)).verdict == "near variant"


@pytest.mark.parametrize("digits", ["{:.2f}", "{:.3f}", "{:.4e}"])
def test_a_file_with_few_digits_is_the_same_shape(digits):
    first = mesh(bracket())
    second = elsewhere(first)
    second = mesh_of(np.vectorize(digits.format)(second.vertices).astype(float), second.faces)
    assert compare(first, second).verdict == "same shape"


def test_round_numbers_are_not_taken_for_rounding():
    assert compare(box(500, 300, 20), box(500.1, 300, 20)).verdict == "near variant"


def test_a_speck_does_not_change_the_verdict():
    speck = mesh_of([(300, 0, 0), (300.1, 0, 0), (300, 0.1, 0)], [(0, 1, 2)])
    first = mesh(bracket())
    assert compare(first, elsewhere(merge_meshes([first, speck]))).verdict == "same shape"


@pytest.mark.parametrize(
    ("solid", "hole"),
    [
        (bracket(), rod(10, 0.6, at=(0, -9, 0))),
        (block(100, 100, 0.1), rod(1, 1, at=(13, 29, 0))),
        (gear(), rod(10, 0.45, at=(0, -11, 0))),
        (rod(40, 20, 12) - rod(50, 19.9, 12), rod(10, 0.4, at=(0, 0, 20)).rotate((0, 90, 15))),
    ],
)
def test_one_more_hole_makes_a_near_variant(solid, hole):
    plain, drilled = mesh(solid), elsewhere(retriangulated(mesh(solid - hole)))
    for result in (compare(plain, drilled), compare(drilled, plain)):
        assert (result.verdict, result.scale, result.mirrored) == ("near variant", 1, False)


def test_a_hole_in_an_open_sheet_makes_a_near_variant():
    def top_of(solid):
        whole = mesh(solid)
        return mesh_of(
            whole.vertices, whole.faces[(whole.vertices[whole.faces, 2] > 0).all(axis=1)]
        )

    sheet = block(100, 60, 2)
    holed = elsewhere(top_of(sheet - rod(4, 0.4, at=(13, 9, 0))))
    assert compare(top_of(sheet), holed).verdict == "near variant"


def test_the_largest_deviation_is_at_the_middle_of_a_hole():
    plate = block(100, 60, 0.2)
    result = compare(mesh(plate), elsewhere(mesh(plate - rod(1, 2, 64, at=(13, 9, 0)))))
    assert result.max_deviation == pytest.approx(2 * np.cos(np.pi / 64), rel=1e-4)


def test_a_hollow_part_is_not_the_solid_one():
    solid, hollow = block(30, 20, 10), block(30, 20, 10) - block(26, 16, 6)
    result = compare(mesh(solid), elsewhere(mesh(hollow)))
    assert result.verdict == "different"
    assert result.max_deviation == pytest.approx(2, rel=0.02)
    # The cavity is 1,336 of the hollow part's 3,536 mm², and the solid's half of the mean is 0.
    assert result.mean_deviation == pytest.approx(2 * 1336 / 3536 / 2, rel=0.02)


def test_a_small_cavity_is_noticed():
    solid = block(30, 20, 10)
    assert compare(mesh(solid), mesh(solid - block(1, 1, 1))).verdict == "near variant"


def test_shapes_of_different_families_are_different():
    assert {compare(*SHAPES[index : index + 2]).verdict for index in range(8)} == {"different"}


def test_unlike_shapes_need_no_fitted_surfaces():
    first, second = prepare(SHAPES[0]), prepare(SHAPES[2])
    assert compare(first, second).verdict == "different"
    assert "surfaces" not in vars(first) | vars(second)


@pytest.mark.parametrize(("ours", "theirs"), [(18, 18), (69, 34), (24, 100)])
def test_a_coarse_tube_does_not_hide_a_change_to_its_cross_hole(ours, theirs):
    def tube(hole, sides):
        across = rod(300, hole / 2, sides, at=(10, 38, 0)).rotate((0, 90, 0))
        return mesh(rod(100, 92, sides) - rod(110, 89, sides) - across)

    assert compare(tube(2.6, ours), elsewhere(tube(2.65, theirs))).verdict != "same shape"
    assert compare(tube(2.6, ours), elsewhere(tube(2.6, theirs))).verdict == "same shape"


@pytest.mark.parametrize("solid", [bracket(), gear(), rod(2, 9, 48) - rod(3, 4, 48)])
def test_a_shuffled_copy_is_recognised_without_a_tree(solid):
    first, second = prepare(mesh(solid)), prepare(elsewhere(mesh(solid)))
    assert judge(first, second, VERDICTS).verdict == "same shape"
    assert "tree" not in vars(first) | vars(second)


@pytest.mark.parametrize("solid", [bracket(), gear(), rod(2, 9, 48) - rod(3, 4, 48)])
def test_a_recut_copy_with_stored_gauges_is_not_measured_again(solid):
    meshes = mesh(solid), elsewhere(perturb.subdivide(mesh(solid)))
    first, second = (prepare(each, gauges=prepare(each).gauges) for each in meshes)
    assert judge(first, second, VERDICTS).verdict == "same shape"
    assert "surface" not in vars(first) | vars(second)


def test_a_far_speck_does_not_loosen_the_test_of_paired_faces():
    speck = mesh_of([(3e4, 0, 0), (3e4, 0.01, 0), (3e4, 0, 0.01)], [(0, 1, 2)])
    first, second = (merge_meshes([box(length, 20, 10), speck]) for length in (30, 30.05))
    assert compare(first, second).verdict == "near variant"


def test_a_slightly_larger_copy_of_a_faceted_part_is_rescaled():
    coarse = ball(subdivisions=2)
    assert compare(coarse, elsewhere(retriangulated(stretched(coarse, 1.01)))).verdict == "rescaled"


@pytest.mark.parametrize(
    "surface",
    [
        rectangle(3, 2),
        mesh_of([(0, 0, 0), (5, 0, 0), (1, 2, 0)], [(0, 1, 2)]),
        box(1e-6, 2e-6, 3e-6),
    ],
)
def test_flat_open_and_tiny_meshes_compare(surface):
    for second in (perturb.mirror(surface), elsewhere(unwelded(retriangulated(surface)))):
        assert compare(surface, second).verdict == "same shape"


def test_a_mesh_with_no_area_is_refused():
    with pytest.raises(MeshError, match="no surface"):
        compare(box(1, 1, 1), mesh_of([(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(0, 1, 2)]))


def test_stopping_early_gives_the_same_verdict_or_none():
    first = mesh(bracket())
    drilled = mesh(bracket() - rod(10, 1))
    others = [
        first,
        stretched(first, 2),
        stretched(first, 1.004),
        perturb.mirror(first),
        drilled,
        SHAPES[0],
    ]
    for second in others + [elsewhere(other) for other in others]:
        pair, full = (prepare(first), prepare(second)), compare(first, second)
        for verdict in VERDICTS:
            assert bool(judge(*pair, [verdict])) == (verdict == full.verdict)


def test_the_result_imports_nothing_heavy():
    code = "import sys, meshdex_shapes.comparison.result; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
