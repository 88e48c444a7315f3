import cmath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.errors import InputError
from meshdex_shapes.footprints.typed import read_holes


def rectangle(diameter, width, height):
    return [(x * width / 2, y * height / 2, diameter) for x in (-1, 1) for y in (-1, 1)]


def circle(count, diameter, across):
    places = (cmath.rect(across / 2, cmath.tau * n / count) for n in range(count))
    return [(place.real, place.imag, diameter) for place in places]


SPELLINGS = {
    "four M3 holes on a 31 mm square": rectangle(3, 31, 31),
    "4xM3 31x31": rectangle(3, 31, 31),
    "4 × m3, 31 × 31 mm": rectangle(3, 31, 31),
    "M3x4 square 31": rectangle(3, 31, 31),
    "31mm square, M 3": rectangle(3, 31, 31),
    "Which parts take a NEMA 17 motor?": rectangle(3, 31, 31),
    "nema-17": rectangle(3, 31, 31),
    "4 x Ø3,2 on a 3.1cm square.": rectangle(3.2, 31, 31),
    "4x3.2 31x20": rectangle(3.2, 31, 20),
    "M2.5 on a 58 by 49 rectangle": rectangle(2.5, 58, 49),
    '0.25in on 2" x 1 inch': rectangle(6.35, 50.8, 25.4),
    "six M5 on a 50 mm bolt circle": circle(6, 5, 50),
    "3 x 5.5 PCD 50": circle(3, 5.5, 50),
    "two M4 20 apart": [(-10, 0, 4), (10, 0, 4)],
    "M4 20mm apart": [(-10, 0, 4), (10, 0, 4)],
    "3 M4 in a row, 20 apart": [(-20, 0, 4), (0, 0, 4), (20, 0, 4)],
    "3 4mm holes in a row at a pitch of 20": [(-20, 0, 4), (0, 0, 4), (20, 0, 4)],
    "3.2 at (0,0), (40, 0) and (-10.5 25)": [(0, 0, 3.2), (40, 0, 3.2), (-10.5, 25, 3.2)],
    "NEMA17 and a 22 mm hole in the centre": [*rectangle(3, 31, 31), (0, 0, 22)],
}


@pytest.mark.parametrize("text", SPELLINGS)
def test_holes_are_read_as_people_type_them(text):
    def rounded(holes):
        return sorted(tuple(round(number, 6) for number in hole) for hole in holes)

    found = [(hole.place.real, hole.place.imag, hole.diameter) for hole in read_holes(text)]
    assert rounded(found) == rounded(SPELLINGS[text])


def test_a_screw_stands_for_its_own_holes_and_a_size_for_those_of_any_screw_that_it_takes():
    fits = {size: read_holes(f"{size} 90 square")[0].fits for size in ("M3", "3.4", "60")}
    assert fits["M3"] == pytest.approx((2.45, 3.6), abs=0.011)
    assert fits["3.4"] == pytest.approx((2.45, 4.8), abs=0.011)
    assert fits["60"] == pytest.approx((58.8, 61.2))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4 M3", "where they lie"),
        ("31 square", "size is missing"),
        ("5 M3 31 square", "has 4 holes, not 5"),
        ("M5 on a 50 circle", "needs a count"),
        ("4 M3 countersunk 31 square", "'countersunk' is not understood"),
        ("M7 31 square", "no screw that meshdex knows"),
        ("4 on a 31 square", "4 holes, or holes of 4 mm"),
        ("NEMA 99", "knows the holes of NEMA 8"),
        ("NEMA 17 with a 22 bore", "no other number"),
        ("M6 on a 5 square", "farther apart than they are wide"),
        ("999999999 M3 10 apart", "at most 500"),
        ("M3 at " + "(1, 2) " * 5000, "at most 20,000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_read_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_holes(text)


@settings(derandomize=True)
@given(st.lists(st.sampled_from(sorted({*" ".join(SPELLINGS).split(), "0", "+", "."})), max_size=6))
def test_any_words_give_holes_or_a_refusal(words):
    try:
        holes = read_holes(" ".join(words))
    except InputError:
        return
    assert all(0 < hole.fits[0] <= hole.diameter <= hole.fits[1] for hole in holes)
