import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from manifold3d import CrossSection, Manifold

from meshdex_shapes.comparison.compare import compare, judge, prepare
from meshdex_shapes.geometry import perturb
from meshdex_shapes.partial import damage
from meshdex_shapes.readers.clouds import Cloud
from tests.shapes.known_solids import mesh_of, stretched
from tests.shapes.machined import block, bracket, elsewhere, mesh, rod

SIDES = st.integers(12, 64)


def is_same(first, second):
    return bool(judge(prepare(mesh(first)), prepare(elsewhere(mesh(second))), ["same shape"]))


def washer(sides, rim=100, bore=50):
    return rod(4, rim / 2, sides) - rod(6, bore / 2, sides)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(SIDES, SIDES, st.sampled_from([{"rim": 100.02}, {"bore": 49.98}, {"bore": 50.2}]))
def test_a_coarse_washer_keeps_its_diameters(ours, theirs, change):
    assert is_same(washer(ours), washer(theirs))
    assert not is_same(washer(ours), washer(theirs, **change))


@pytest.mark.parametrize("sides", [24, 32, 64])
@pytest.mark.parametrize("section", [4, 12])
def test_a_groove_round_a_coarse_ball_is_seen(sides, section):
    groove = CrossSection.circle(0.1, section).translate((20, 0)).revolve(sides)
    assert not is_same(Manifold.sphere(20, 24), Manifold.sphere(20, sides) - groove)


@pytest.mark.parametrize(("ours", "theirs"), [(16, 16), (16, 40)])
def test_the_depth_of_an_engraving_between_large_fillets_is_seen(ours, theirs):
    def engraved(depth, sides):
        balls = [Manifold.sphere(15, sides).translate((x, y, 0)) for x in (-6, 6) for y in (-4, 4)]
        return Manifold.batch_hull(balls) - block(6, 3, 2 * depth, at=(1, 0, 15))

    assert not is_same(engraved(0.3, ours), engraved(0.32, theirs))


@pytest.mark.parametrize("depth", [5.7, 0.5])
def test_a_flat_face_between_gentle_bevels_is_no_curve(depth):
    outline = [(-450, 0), (450, 0), (450, 10), (200, 60), (-200, 60), (-450, 10)]
    door = CrossSection([outline]).extrude(2000)
    dent = Manifold.cylinder(depth, 10, 90, 4).rotate((-90, 0, 0)).translate((0, 60 - depth, 900))
    assert not is_same(door, door - dent)


def test_a_hex_pocket_is_no_round_hole_beside_coarse_curves():
    disc = rod(10, 100, 12)
    assert not is_same(disc - rod(12, 3, 6, at=(30, 0, 0)), disc - rod(12, 3, 48, at=(30, 0, 0)))


def test_a_flat_on_a_shaft_is_not_one_of_its_facets():
    flange = rod(2, 100, 16, at=(0, 0, -15))
    flat = block(1, 20, 20, at=(10.3, 0, 6))
    assert not is_same(flange + rod(30, 10, 64), flange + rod(30, 10, 64) - flat)


def test_a_noisy_copy_is_a_near_variant():
    ball = mesh(Manifold.sphere(20, 24).scale((1, 0.8, 0.6)))
    noise = np.random.default_rng(0).normal(0, 0.03, ball.vertices.shape)
    assert compare(ball, mesh_of(ball.vertices + noise, ball.faces)).verdict == "near variant"


def screw(thread, length):
    return mesh(rod(length, thread / 2, at=(0, 0, -length / 2)) + rod(thread, 0.75 * thread))


@pytest.mark.parametrize(("first", "second"), [((10, 230), (8, 260)), ((39, 300), (36, 300))])
def test_a_screw_of_another_thread_is_no_near_variant(first, second):
    assert compare(screw(*first), elsewhere(screw(*second))).verdict == "different"
    assert compare(screw(*first), screw(first[0], first[1] + 10)).verdict == "near variant"


def test_a_washer_for_another_thread_is_no_near_variant():
    assert compare(mesh(washer(32, 22, 6.6)), mesh(washer(32, 22, 7.4))).verdict == "different"


@pytest.mark.parametrize("factors", [(3, 3, 3), (-1, 1, 1)])
def test_a_variant_of_another_size_or_hand_is_different_and_says_so(factors):
    first = mesh(bracket() + block(30, 6, 50, at=(15, -14, 25)))
    second = mesh(bracket() + block(30, 6, 50, at=(15, -14, 25)) - rod(10, 1))
    result = compare(first, elsewhere(stretched(second, factors)))
    assert (result.verdict, result.mirrored) == ("different", factors[0] < 0)
    assert result.scale == pytest.approx(1 / abs(factors[0]), rel=1e-3)
    assert min(result.first_share, result.second_share) > 0.95


def test_a_clean_cloud_of_a_whole_part_is_a_near_variant():
    part = mesh(bracket())
    cloud = Cloud(damage.random_points(elsewhere(part), np.random.default_rng(0), 20_000))
    for result in (compare(part, cloud), compare(cloud, part)):
        assert (result.verdict, result.scale) == ("near variant", 1)
        assert min(result.first_share, result.second_share) > 0.95


def test_a_rescaled_piece_with_a_broken_face_is_put_in_its_place():
    solid = bracket() + rod(20, 6, at=(-10, -5, 10)) + block(8, 8, 12, at=(-12, 10, 6))
    piece = mesh(solid ^ Manifold.sphere(32, 12).translate((-28, 0, 5)))
    moved = perturb.random_motion(stretched(piece, 2.5), np.random.default_rng(0))
    result = compare(mesh(solid), moved)
    matrix = np.reshape(result.transform, (4, 4))
    assert result.scale == pytest.approx(0.4, rel=0.005)
    assert moved.vertices @ matrix[:3, :3].T + matrix[:3, 3] == pytest.approx(
        piece.vertices, abs=0.2
    )


@pytest.mark.parametrize(
    ("change", "verdict"),
    [({"bore": 50.15}, "within tolerance"), ({"bore": 50.3}, "near variant"), ({}, "same shape")],
)
def test_a_tolerance_goes_by_the_true_surfaces(change, verdict):
    result = compare(mesh(washer(16)), elsewhere(mesh(washer(40, **change))), tolerance=0.1)
    assert result.verdict == verdict
    assert bool(result.changes) == (verdict == "near variant")


def test_a_hole_in_a_sheet_thinner_than_the_tolerance_is_not_within_it():
    sheet = block(60, 40, 0.2)
    assert (
        compare(mesh(sheet), mesh(sheet - rod(1, 3, at=(9, 9, 0))), 0.3).verdict == "near variant"
    )
