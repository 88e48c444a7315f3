import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes import bodies
from meshdex_shapes.bodies import distinct_bodies
from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.topology import face_areas, merge_meshes
from tests.shapes.known_solids import box, mesh_of, moved, shuffled, stretched, unwelded
from tests.shapes.machined import block, bracket, gear, mesh, rod

PARTS = [mesh(bracket()), mesh(gear()), box(9, 9, 9), mesh(block(20, 20, 20) - block(9, 9, 9))]


def areas(meshes):
    return [face_areas(each).sum() for each in meshes]


def plate(parts):
    placed = [moved(shuffled(part, n), n, shift=(200 * n, 0, 0)) for n, part in enumerate(parts)]
    return unwelded(merge_meshes(placed))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=7))
def test_each_part_of_a_plate_comes_once_in_order_of_appearance(parts):
    assert areas(distinct_bodies([plate(parts)])) == pytest.approx(areas(dict.fromkeys(parts)))


def test_copies_count_once_across_scene_objects():
    assert len(distinct_bodies([plate(PARTS[:2]), moved(PARTS[0], 5), PARTS[2]])) == 3


def test_mirrored_rescaled_and_drilled_parts_are_bodies_of_their_own():
    part, drilled = PARTS[0], mesh(bracket() - rod(9, 0.7))
    parts = [part, perturb.mirror(part), stretched(part, 1.02), drilled]
    assert len(distinct_bodies([plate(parts)])) == 4


def test_a_loose_part_in_a_cavity_is_a_body():
    found = distinct_bodies([merge_meshes([box(1, 2, 3), box(9, 9, 9), box(20, 20, 20)])])
    assert areas(found) == pytest.approx([22, 6 * 81 + 6 * 400])


def test_a_part_in_a_cup_or_a_bore_is_no_cavity():
    cup = mesh(rod(30, 20) - rod(30, 17, at=(0, 0, 3)))
    ring = mesh(rod(30, 20) - rod(40, 17))
    for holder in (cup, ring):
        assert len(distinct_bodies([merge_meshes([holder, box(5, 5, 5)])])) == 2


def test_specks_are_ignored_and_small_parts_kept():
    scrap = mesh_of([(900, 0, 0), (905, 0, 0), (900, 5, 0)], [(0, 1, 2)])
    dust, nut = box(0.01, 0.01, 0.01, centre=(0, 900, 0)), box(4, 4, 2, centre=(0, 0, 900))
    found = distinct_bodies([merge_meshes([scrap, box(500, 400, 300), dust, nut])])
    assert areas(found) == pytest.approx([940_000, 64])


def test_too_many_pieces_are_refused():
    one, count = box(1, 1, 1), bodies.MAX_PIECES + 1
    steps = np.arange(count)[:, None, None]
    crowd = mesh_of(
        (one.vertices + 2 * steps).reshape(-1, 3), (one.faces + 8 * steps).reshape(-1, 3)
    )
    with pytest.raises(MeshError, match="20,001 separate pieces, and the limit is 20,000"):
        distinct_bodies([crowd])


def test_too_many_distinct_bodies_are_refused(monkeypatch):
    monkeypatch.setattr(bodies, "MAX_DISTINCT_BODIES", 3)
    with pytest.raises(MeshError, match="distinct bodies"):
        distinct_bodies(PARTS)
