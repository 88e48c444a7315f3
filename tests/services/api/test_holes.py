import contextlib
import csv
import functools

import numpy as np
import pytest

import meshdex
from meshdex_shapes.kernels.vec3 import transform_points
from tests.drilled import add_parts, file_of


@pytest.fixture(scope="module")
def _filled():
    with contextlib.ExitStack() as opened:
        yield functools.cache(lambda o: add_parts(opened.enter_context(o(collection="drilled"))))


@pytest.fixture
def parts(opener, _filled):
    return _filled(opener)


def matched(hits):
    return [(hit.id, len(hit.holes), hit.found) for hit in hits]


def test_the_hole_table_is_the_same_stored_or_not(parts):
    table = meshdex.features(file_of("bracket"))
    assert table == parts.features("bracket") == parts.features(model=file_of("bracket"))
    diameters = [hole.diameter for hole in table.holes]
    assert diameters == pytest.approx([3.4] * 4 + [5.5] * 2 + [22], abs=0.001)
    assert table.patterns[0].spacing == pytest.approx((31, 31), abs=0.001)
    assert parts.features("pebble") == meshdex.Features(units="mm")


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("shape.hole=21.9..22.3", ["bracket"]),
        ("shape.hole=22", ["bracket"]),
        ("shape.hole=2.2cm", ["bracket"]),
        ("shape.hole>22", []),
        ("shape.hole=M3", ["bracket", "motor", "three of four", "washer", "wider"]),
        ("shape.hole=m5,8", ["bracket", "for M5", "three of four"]),
        ("shape.hole=M2.5..M2.5", ["motor"]),
        ("shape.hole!=M3", ["for M5", "pebble"]),
        ("not shape.hole=*", ["pebble"]),
        (["shape.hole=M3", "shape.hole=M5"], ["bracket"]),
        (["shape.hole=3..4", "shape.hole=7..9"], ["three of four"]),
        (["shape.hole>7", "shape.hole<21"], ["three of four"]),
        ({"shape.hole": {"min": 5, "max": "0.25in"}}, ["bracket", "for M5"]),
        ({"shape.hole": [2.5, "M8"]}, ["motor", "three of four"]),
        ("shape.shaft=8", ["washer"]),
        ("shape.shaft=M8", ["washer"]),
        ("shape.holes>4", ["bracket", "motor"]),
        ({"shape.holes": [0, 1]}, ["pebble", "washer"]),
    ],
    ids=str,
)
def test_filters_on_holes_and_shafts(parts, where, expected):
    assert [shape.id for shape in parts.find(where=where)] == expected
    assert {hit.id for hit in parts.search(id="pebble", where=where)} == {*expected} - {"pebble"}


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("shape.hole=M7", "no screw"),
        ("shape.hole=wide", "no number"),
        ("shape.hole=3kg", "cannot be compared"),
        ("shape.hole=5..3", "nothing is"),
        ("shape.holes=4mm", "it is a count"),
    ],
)
def test_a_mistaken_filter_is_refused(parts, where, cause):
    with pytest.raises(meshdex.InputError, match=cause):
        list(parts.find(where=where))


def test_the_export_has_holes_and_shafts(parts, tmp_path):
    parts.export(tmp_path / "parts.csv", vectors=False)
    with (tmp_path / "parts.csv").open(encoding="utf-8-sig") as file:
        facts = {
            row["id"]: (row["shape.holes"], row["shape.hole"], row["shape.shaft"])
            for row in csv.DictReader(file)
        }
    assert facts["bracket"] == ("7", "[3.4, 5.5, 22.0]", "[]")
    assert facts["washer"] == ("1", "[3.2]", "[8.0]")


def test_a_motor_finds_its_bracket_and_a_bracket_its_motor(parts):
    near_miss = ("three of four", 3, False)
    assert matched(parts.search(id="motor", match="holes")) == [("bracket", 4, True), near_miss]
    assert matched(parts.search(id="bracket", match="holes", k=2)) == [
        ("motor", 4, True),
        near_miss,
    ]
    typed = parts.search(text="four M3 holes on a 31 mm square", match="holes")
    assert matched(typed) == [("motor", 4, True), ("bracket", 4, True), near_miss]
    assert matched(parts.search(file_of("motor"), match="holes", k=1)) == [("motor", 5, True)]


def test_the_transform_takes_each_matched_hole_onto_its_partner(parts):
    own = parts.features("bracket").holes
    for hit in parts.search(id="bracket", match="holes"):
        matrix, theirs = np.reshape(hit.transform, (4, 4)), parts.features(hit.id).holes
        assert np.linalg.det(matrix) == pytest.approx(1)
        for each in hit.holes:
            mouth = transform_points(matrix, np.array(own[each.query_hole].position))
            assert mouth == pytest.approx(theirs[each.hole].position, abs=0.2)
            assert each.diameter == theirs[each.hole].diameter


def test_only_picked_holes_are_looked_for(parts):
    hits = parts.search(id="bracket", match="holes", holes=np.array([0, 1]))
    assert matched(hits) == [("three of four", 2, True), ("motor", 2, True)]
    assert [each.query_hole for each in hits[0].holes] == [0, 1]


def test_other_options_apply_to_holes(parts):
    def ids(**options):
        return [hit.id for hit in parts.search(id="motor", match="holes", **options)]

    assert ids(where="shape.hole=8") == ["three of four"]
    assert ids(min_similarity=0.8) == ids(k=1, distinct=True) == ["bracket"]
    assert ids(size_within=0.01) == []
    good, bad = parts.search_batch(texts=["NEMA 17", "4 M3"], match="holes")
    assert (len(good.hits), bad.hits) == (3, [])
    assert "where they lie" in bad.error


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"id": "pebble"}, "has no holes"),
        ({"id": "washer"}, "two holes side by side"),
        ({"id": "motor", "holes": [0, 5]}, "no hole 5"),
        ({"id": "motor", "holes": "01"}, "by their numbers"),
        ({"id": "motor", "holes": [0, 1], "match": "whole"}, "only for the match holes"),
        ({"id": "motor", "method": "d2"}, "do not apply"),
        ({"text": "NEMA 17", "size_within": 0.1}, "have no size"),
    ],
    ids=str,
)
def test_a_query_that_cannot_be_matched_is_refused(parts, query, cause):
    with pytest.raises(meshdex.InputError, match=cause):
        parts.search(**{"match": "holes", **query})
