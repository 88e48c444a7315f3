import math

import numpy as np
import pytest
from manifold3d import CrossSection, Manifold

from benchmarks import features as benchmark
from benchmarks.features_cost import perforated_plate
from benchmarks.features_modellers import MODELLERS
from benchmarks.features_parts import PARTS
from meshdex_shapes.features.finding import feature_table, find_features
from meshdex_shapes.features.values import Features
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.topology import face_areas, merge_meshes
from meshdex_shapes.mesh import Mesh
from tests.shapes.machined import block, mesh, rod

PLATE = block(40, 30, 6)


def holes_of(solid):
    return find_features(mesh(solid)).holes


def turned_inside_out(part):
    return Mesh(part.vertices, np.ascontiguousarray(part.faces[:, ::-1]))


@pytest.mark.parametrize("modeller", MODELLERS)
@pytest.mark.parametrize("name", PARTS)
def test_a_generated_part_has_the_features_that_it_was_given(name, modeller):
    for sides in (12, 37):
        rng = np.random.default_rng(sides)
        made, part = benchmark.generated_part(name, modeller, sides, rng)
        assert list(benchmark.faults(part, find_features(made))) == []


def test_a_counterbored_hole_is_two_holes_that_are_entered_from_above():
    narrow, wide = holes_of(PLATE - rod(9, 1.7, at=(5, 2, 0)) - rod(4, 3, at=(5, 2, 3)))
    assert (wide.diameter, wide.depth, *wide.position) == pytest.approx((6, 2, 5, 2, 3))
    assert (narrow.diameter, narrow.depth, *narrow.position) == pytest.approx((3.4, 4, 5, 2, 1))
    assert (*wide.axis, *narrow.axis) == pytest.approx((0, 0, -1) * 2, abs=1e-6)
    assert (wide.counterbore, wide.through) == (True, False)
    assert (narrow.counterbore, narrow.through) == (False, True)


@pytest.mark.parametrize("way", [1, -1])
def test_a_through_hole_is_entered_at_its_countersink(way):
    cone = Manifold.cylinder(2, 1.5, 3.5, 32).translate((0, 0, 1))
    (hole,) = holes_of((PLATE - rod(9, 1.5) - cone).scale((1, 1, way)))
    assert (hole.depth, hole.countersink, hole.countersink_angle) == pytest.approx((6, 7, 90))
    assert (hole.position[2], hole.axis[2]) == pytest.approx((3 * way, -way))


def test_a_funnel_is_no_countersink():
    funnel = Manifold.cylinder(2, 1, 12, 32).translate((0, 0, 1))
    (hole,) = holes_of(PLATE - rod(9, 1) - funnel)
    assert (hole.depth, hole.countersink) == pytest.approx((4, 0))


@pytest.mark.parametrize(
    ("outline", "tool"),
    [
        ("teardrop", rod(9, 4) + block(4, 4, 9, at=(2, 2, 0)).rotate((0, 0, -45))),
        ("flat", rod(9, 4) - block(4, 20, 20, at=(5, 0, 0))),
        ("open", rod(9, 4) + block(30, 1, 9, at=(15, 0, 0))),
    ],
)
def test_an_outline_is_named_and_points_to_where_it_leaves_the_circle(outline, tool):
    (hole,) = holes_of(PLATE - tool)
    assert (hole.outline, hole.diameter) == (outline, pytest.approx(8, abs=1e-3))
    assert hole.direction == pytest.approx((1, 0, 0), abs=0.02)


@pytest.mark.parametrize("sides", [8, 9, 10, 110])
@pytest.mark.parametrize("seed", range(4))
def test_a_slot_of_two_rods_and_a_box_is_found_in_any_pose(sides, seed):
    tool = rod(9, 2, sides, at=(-3, 0, 0)) + block(6, 4, 9) + rod(9, 2, sides, at=(3, 0, 0))
    turned = perturb.random_motion(mesh(PLATE - tool), np.random.default_rng(seed))
    (slot,) = find_features(turned).holes
    assert (slot.kind, slot.diameter, slot.length) == pytest.approx(("slot", 4, 10), abs=1e-3)


def test_a_flat_on_a_shaft_is_named():
    (shaft,) = find_features(mesh(rod(20, 2.5) - block(2, 9, 30, at=(3, 0, 0)))).shafts
    assert (shaft.outline, shaft.diameter, shaft.length) == pytest.approx(("flat", 5, 20))


def test_the_halves_of_a_split_clamp_make_one_hole():
    (hole,) = holes_of(PLATE - rod(9, 4) - block(20, 1, 9))
    assert (hole.diameter, hole.outline) == (pytest.approx(8), "open")


def test_equal_holes_that_cross_stay_whole():
    holes = holes_of(block(20, 20, 20) - rod(30, 3) - rod(30, 3).rotate((90, 0, 0)))
    assert [(hole.depth, hole.through) for hole in holes] == [(pytest.approx(20), True)] * 2


def test_steps_of_two_hundredths_are_told_apart():
    holes = holes_of(block(80, 80, 6) - rod(9, 25, 64) - rod(3, 25.01, 64, at=(0, 0, 3)))
    assert [hole.diameter for hole in holes] == pytest.approx([50, 50.02], abs=1e-4)


@pytest.mark.parametrize(
    "tool",
    [
        block(10, 8, 9),
        CrossSection.square((12, 8), True).offset(2, quality=32).extrude(9),
        rod(9, 4, at=(20, 0, 0)),
        rod(9, 4, 32).scale((1.1, 1, 1)),
        rod(9, 4, 6).scale((1.1, 1, 1)),
        rod(2, 4, 6, at=(0, 0, 3)) + block(30, 4 * math.sqrt(3), 2, at=(15, 0, 3)),
        Manifold.cylinder(9, 2, 4, 32, True),
        Manifold.sphere(4, 32).translate((0, 0, 3)),
    ],
    ids=["square", "rounded", "half", "ellipse", "stretched hexagon", "groove", "taper", "dimple"],
)
def test_other_openings_are_no_holes(tool):
    assert holes_of(PLATE - tool) == ()


def test_a_finely_divided_fillet_is_no_shaft():
    outline = CrossSection.square((12, 8), True).offset(2, quality=32)
    assert find_features(mesh(outline.extrude(6, n_divisions=250))) == Features()


def test_shapes_without_walls_have_no_features():
    triangle = Mesh(np.eye(3), np.array([[0, 1, 2]], np.int32), "mm")
    lump = perturb.add_noise(mesh(Manifold.sphere(10, 32)), np.random.default_rng(0), 0.01)
    assert find_features(triangle) == Features(units="mm")
    assert find_features(lump) == Features()


def test_a_tube_that_faces_inwards_is_no_hole():
    leg = mesh(rod(30, 2, at=(0, 0, 20)))
    is_side = np.ptp(leg.vertices[leg.faces][:, :, 2], axis=1) > 1
    for part in (leg, Mesh(leg.vertices, leg.faces[is_side])):
        assert find_features(merge_meshes([mesh(PLATE), turned_inside_out(part)])).holes == ()


def test_a_collar_whose_profile_crosses_itself_is_no_hole():
    post = mesh(
        CrossSection([[(0, 0), (5, 0), (5, 20), (8, 21), (8, 22), (5, 23), (0, 23)]]).revolve(24)
    )
    heights = post.vertices[:, 2].copy()
    post.vertices[:, 2] = np.select([heights == 21, heights == 22], [28, 26], heights)
    sheet = Mesh(np.eye(3) * 30, np.array([[0, 1, 2]], np.int32))
    assert find_features(merge_meshes([post, sheet])).holes == ()


def test_a_wall_that_is_not_joined_to_the_rest_is_still_a_hole():
    part = mesh(PLATE - rod(40, 2))
    is_wall = np.linalg.norm(part.vertices[part.faces][:, :, :2], axis=2).max(axis=1) < 2.01
    wall = Mesh(part.vertices + 1e-3, part.faces[is_wall])
    apart = merge_meshes([Mesh(part.vertices, part.faces[~is_wall]), wall])
    assert [hole.diameter for hole in find_features(apart).holes] == pytest.approx([4])


@pytest.mark.parametrize("damage", ["cracked", "cracked and inside out", "wound at random"])
def test_a_damaged_mesh_keeps_its_holes(damage):
    part, rng = (
        mesh(PLATE - rod(4, 2, at=(0, 0, 3)) + rod(9, 1, at=(9, 0, 3))),
        np.random.default_rng(0),
    )
    if damage == "wound at random":
        faces = np.where(rng.random((len(part.faces), 1)) < 0.3, part.faces[:, ::-1], part.faces)
    else:
        faces = np.delete(part.faces, face_areas(part).argmin(), axis=0)
    part = Mesh(part.vertices, faces)
    (hole,) = find_features(turned_inside_out(part) if "inside" in damage else part).holes
    assert (hole.diameter, hole.depth, hole.through) == (pytest.approx(4), pytest.approx(2), False)


@pytest.mark.parametrize("factor", [1e-3, 25.4])
def test_features_do_not_depend_on_the_unit(factor):
    drilled = PLATE - rod(9, 1.7) - rod(4, 3.2, 6, at=(0, 0, 3))
    holes = holes_of(drilled.scale((factor,) * 3))
    assert [hole.kind for hole in holes] == ["round", "hex"]
    assert [hole.diameter / factor for hole in holes] == pytest.approx([3.4, 6.4])


def test_a_hole_owns_its_wall_floor_and_chamfer_and_nothing_else():
    chamfer = Manifold.cylinder(1, 3, 4, 64).translate((0, 0, 2))
    table = feature_table(mesh(PLATE - rod(8, 3, 64, at=(0, 0, 3)) - chamfer))
    area = table.surfaces.areas[table.face_features == 0].sum()
    assert area == pytest.approx(math.pi * (6 * 3 + 9 + 7 * math.sqrt(2)), rel=0.005)
    assert set(table.face_features) == {-1, 0}


def test_a_plate_with_a_thousand_holes_is_one_grid():
    features = find_features(perforated_plate(32, jitter=0))
    assert len(features.holes) == 1024
    assert [pattern.counts for pattern in features.patterns] == [(32, 32)]
