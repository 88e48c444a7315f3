import cmath
import math
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from meshdex_shapes.features import patterns
from meshdex_shapes.features.patterns import find_patterns
from meshdex_shapes.features.values import Hole


def drilled(places, diameter=3.0, z=0.0):
    return [
        Hole("round", diameter, 4.0, True, (place.real, place.imag, z), (0.0, 0.0, -1.0))
        for place in map(complex, places)
    ]


def circle(count, diameter, phase=0.0):
    return [cmath.rect(diameter / 2, phase + math.tau * step / count) for step in range(count)]


def grid(columns, rows, wide, tall):
    return [complex(x * wide, y * tall) for x in range(columns) for y in range(rows)]


def summary(holes):
    return [
        (each.kind, each.counts, tuple(round(length, 2) for length in each.spacing))
        for each in find_patterns(holes)
    ]


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        ([], []),
        ([0, 10], []),
        ([0, 10, 25], []),
        ([0, 20, 10, 30], [("row", (4,), (10,))]),
        (grid(2, 2, 31, 31), [("rectangle", (2, 2), (31, 31))]),
        (grid(2, 2, 49, 58), [("rectangle", (2, 2), (58, 49))]),
        (grid(5, 3, 8, 20), [("rectangle", (3, 5), (20, 8))]),
        ([0, 20, 5 + 10j, 25 + 10j], []),
        (circle(3, 40), [("bolt circle", (3,), (40,))]),
        (circle(72, 400), [("bolt circle", (72,), (400,))]),
        (circle(7, 40)[:6], []),
        (
            circle(8, 60) + circle(4, 30),
            [("bolt circle", (8,), (60,)), ("rectangle", (2, 2), (21.21, 21.21))],
        ),
        ([0, *circle(6, 50)], [("bolt circle", (6,), (50,))]),
        (
            grid(6, 6, 5, 5) + [place - 40 - 30j for place in grid(2, 2, 105, 85)],
            [("rectangle", (6, 6), (5, 5)), ("rectangle", (2, 2), (105, 85))],
        ),
    ],
)
def test_a_layout_is_named_with_its_counts_and_spacing(places, expected):
    assert summary(drilled(places)) == expected


def test_a_bolt_circle_survives_coordinates_rounded_to_hundredths():
    places = np.round(circle(12, 47.3, 0.3), 2)
    assert summary(drilled(places)) == [("bolt circle", (12,), (47.3,))]


@pytest.mark.parametrize(
    "change",
    [
        {"diameter": 3.1},
        {"kind": "hex"},
        {"through": False},
        {"axis": (0.0, 0.1, -0.995)},
        {"position": (0.0, 0.0, 30.0)},
        {"position": (0.1, 0.0, 0.0)},
    ],
)
def test_one_unlike_hole_breaks_a_square(change):
    first, *others = drilled(grid(2, 2, 31, 31))
    assert summary([replace(first, **change), *others]) == []


def test_a_through_hole_may_be_entered_from_either_end():
    first, *others = drilled(grid(2, 2, 31, 31))
    turned = replace(first, position=(0.0, 0.0, -4.0), axis=(0.0, 0.0, 1.0))
    assert summary([turned, *others]) == [("rectangle", (2, 2), (31, 31))]


def test_opposite_walls_have_a_pattern_each():
    holes = drilled(circle(5, 30)) + drilled(circle(5, 30), z=50.0)
    assert [sorted(each.holes) for each in find_patterns(holes)] == [
        [0, 1, 2, 3, 4],
        [5, 6, 7, 8, 9],
    ]
    assert find_patterns(holes)[1].position == pytest.approx((0, 0, 50))


def test_holes_that_coincide_count_once():
    assert summary(drilled([0, 0, 0, 10, 20])) == [("row", (3,), (10,))]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(2, 6), st.integers(2, 6))
def test_a_grid_is_found_among_stray_holes_in_any_pose_and_order(seed, columns, rows):
    rng = np.random.default_rng(seed)
    strays = rng.uniform(200, 900, 5) + 1j * rng.uniform(200, 900, 5)
    turn = Rotation.random(rng=rng)
    holes = [
        replace(hole, position=tuple(turn.apply(hole.position)), axis=tuple(turn.apply(hole.axis)))
        for hole in drilled(rng.permutation([*grid(columns, rows, 12, 9), *strays]))
    ]
    assert summary(holes) == [("rectangle", (columns, rows), (12, 9))]


def test_the_work_on_a_perforated_disc_grows_as_its_holes_do():
    def places_looked_up(radius):
        places = np.array(grid(2 * radius, 2 * radius, 1, 1)) - complex(radius, radius)
        with mock.patch.object(
            patterns._Plane, "at", autospec=True, side_effect=patterns._Plane.at
        ) as at:
            find_patterns(drilled(5 * places[abs(places) < radius]))
        return sum(np.size(call.args[1]) for call in at.call_args_list)

    assert places_looked_up(20) < 6 * places_looked_up(10)
