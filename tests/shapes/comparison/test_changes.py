import io
from dataclasses import replace

import numpy as np
import pytest
from manifold3d import Manifold
from PIL import Image

from benchmarks import changes as generated
from meshdex_shapes.comparison.compare import compare
from meshdex_shapes.comparison.picture import deviation_picture
from tests.shapes.machined import block, elsewhere, mesh, rod

PLATE = block(80, 50, 8, at=(0, 0, -4)) - rod(20, 5, at=(22, 9, 0))


def changes(first, second, **options):
    return compare(replace(mesh(first), units="mm"), elsewhere(mesh(second)), **options).changes


def texts(first, second, **options):
    return [change.text for change in changes(first, second, **options)]


def drilled(diameter, sides=32):
    holes = [rod(20, diameter / 2, sides, at=(x, y, 0)) for x in (-30, 0) for y in (-15, 15)]
    return PLATE - sum(holes[1:], holes[0])


def test_like_holes_are_one_change_with_a_place_for_each():
    (change,) = changes(drilled(3, 16), drilled(3.3, 50))
    assert (change.kind, change.text, change.count) == ("hole resized", "4 holes: Ø3.0 → Ø3.3", 4)
    assert (change.before, change.after) == pytest.approx((3, 3.3), abs=1e-3)
    middles = {tuple(np.round(np.add(box.low, box.high) / 2)) for box in change.places}
    assert middles == {(x, y, -4) for x in (-30, 0) for y in (-15, 15)}
    assert tuple(np.round(change.position)) in middles


def test_nut_traps_are_not_lost_beside_a_changed_label():
    def part(corners, letters):
        solid = PLATE
        for x in (-30, -15, 0):
            solid -= rod(6, corners / 2, 6, at=(x, 15, 0))
        for place, sides in enumerate(letters):
            ring = rod(1, 2, sides) - rod(2, 1.2, sides)
            solid -= ring.scale((0.7, 1, 1)).translate((-20 + 4 * place, -15, 0))
        return solid

    found = changes(part(6.4, (9, 10, 11)), part(6.2, (7, 5, 9)))
    assert len(found) == 2, [each.text for each in found]
    traps, label = found
    assert traps.text == (
        "3 hex pockets: Ø6.4 → Ø6.2 across the corners, 5.543 → 5.369 across the flats"
    )
    assert (label.count, label.position) == (1, pytest.approx((-16, -15, -0.25), abs=0.5))


@pytest.mark.parametrize(
    ("second", "text"),
    [
        (PLATE + block(2, 50, 8, at=(41, 0, -4)), "a face moved 2 mm outwards"),
        (PLATE + block(12, 4, 1, at=(-9, 3, 0)), "material added, 12 × 4 × 0.5 mm"),
        (PLATE - block(12, 4, 1, at=(-9, 3, 0)), "material removed, 12 × 4 × 0.5 mm"),
        (PLATE - rod(6, 2, at=(-9, 3, 0)), "a hole added: Ø4.0, 3.0 mm deep"),
        (PLATE + rod(6, 2, at=(-9, 3, 0)), "a boss added: Ø4.0, 3.0 mm high"),
        (block(80, 50, 8, at=(0, 0, -4)) - rod(20, 5, at=(22, 9.5, 0)), "a hole moved 0.5 mm"),
        (PLATE - block(3, 2, 1, at=(-9, 3, -4)), "a cavity added, 3 × 2 × 1 mm"),
        (PLATE + block(3, 2, 1, at=(-9, 3, 4)), "a body added, 3 × 2 × 1 mm"),
    ],
)
def test_one_edit_is_one_line(second, text):
    assert texts(PLATE, second) == [text]


def test_a_moved_body_does_not_smear_over_the_rest_or_hide_its_own_change():
    def pin(x, bore):
        return (block(10, 12, 20) - rod(30, bore / 2, at=(1, 2, 0))).translate((x, 0, 0))

    assert texts(PLATE + pin(50, 4), PLATE + pin(50.1, 4.2)) == [
        "a body moved 0.1 mm",
        "a hole: Ø4.0 → Ø4.2",
    ]


def test_a_thicker_plate_is_not_shrunk_onto_the_old_one():
    def plate(thickness):
        return block(200, 180, thickness, at=(0, 0, -thickness / 2)) - rod(4, 3, at=(50, 20, 0))

    assert texts(plate(7), plate(8.5)) == ["a face moved 1.5 mm outwards"]


def test_a_nut_slot_that_got_a_pointed_end_is_no_added_pocket():
    slot = block(12, 5.5, 3, at=(-34, 0, -4))
    pointed = Manifold.batch_hull([rod(3, 3.35, 6, at=(x, 0, -4)) for x in (-44, -31.35)])
    found = changes(PLATE - slot, PLATE - pointed)
    assert found
    assert "hole added" not in [change.kind for change in found]


def test_changes_within_the_tolerance_are_left_out():
    second = drilled(3.1) - block(12, 4, 1, at=(-15, 3, 0))
    assert len(texts(drilled(3), second)) == 2
    assert texts(drilled(3), second, tolerance=0.1) == ["material removed, 12 × 4 × 0.5 mm"]


def test_copies_and_unrelated_shapes_have_no_changes():
    assert changes(drilled(3), drilled(3, 20)) == changes(PLATE, Manifold.sphere(30, 24)) == ()


def test_random_edits_are_listed_exactly():
    right = [
        generated.are_equal(expected, generated.listed(compare(first, second).changes))
        for first, second, expected in generated.trials(20, seed=1)
    ]
    assert sum(right) >= 19


def test_the_picture_lists_the_changes_below_it():
    def height(second):
        meshes = mesh(drilled(3)), mesh(second)
        return Image.open(io.BytesIO(deviation_picture(*meshes, compare(*meshes)))).height

    assert height(drilled(3)) < height(drilled(3.3)) < height(drilled(3.3) - rod(6, 2))
