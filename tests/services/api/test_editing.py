import io
import unicodedata

import pytest
from PIL import Image

import meshdex
from tests.models import generated

A, B = (shape.mesh for shape in generated(2))


def test_metadata_is_merged_and_comes_back_exactly(shapes):
    shapes.add(A, id="a", metadata={"old": 1, "kept": True})
    patch = {"old": None, "big": 2**62 + 1, "nested": {"list": [1.5, "ü\0", None]}}
    expected = {"kept": True, "big": 2**62 + 1, "nested": patch["nested"]}
    assert shapes.update("a", metadata=patch).metadata == expected
    assert shapes.search(A)[0].metadata == expected
    assert shapes.update("a", {"only": 1}, replace=True).metadata == {"only": 1}


@pytest.mark.parametrize("metadata", [{"x": float("nan")}, {1: 2}, {"x": {3}}, {"x": "y" * 2**20}])
def test_metadata_that_is_not_json_or_too_large_is_refused(stocked, metadata):
    with pytest.raises(meshdex.InputError, match="metadata"):
        stocked.update(stocked.ids()[0], metadata)


def test_ids_stay_text(shapes):
    odd = ["'; DROP TABLE shapes; --", "100%_\\", "../../etc/passwd", "日本語 #1", "é"]
    for shape_id in odd:
        shapes.add(A, id=shape_id)
    assert shapes.ids() == sorted(odd)
    assert unicodedata.normalize("NFD", "é") in shapes


def test_a_removed_shape_is_gone_from_every_call(shapes):
    shapes.add(A, id="a")
    shapes.add(B, id="b")
    assert len(shapes.search(A)) == len(shapes.search(A, method="edba")) == 2
    assert shapes.remove(["a"]) == 1
    for method in ("best", "edba", "octree"):
        assert [hit.id for hit in shapes.search(A, method=method)] == ["b"]
    for call in (shapes.get, shapes.file, shapes.thumbnail, lambda gone: shapes.search(id=gone)):
        with pytest.raises(meshdex.NotFoundError, match="'a'"):
            call("a")


def test_an_unknown_id_stops_a_whole_removal(shapes):
    shapes.add(A, id="a")
    with pytest.raises(meshdex.NotFoundError, match="typo"):
        shapes.remove(["a", "typo"])
    assert "a" in shapes
    assert shapes.remove(["a", "typo"], missing_ok=True) == 1


def test_pages_cover_the_collection_once(stocked):
    first = stocked.page(limit=40)
    second = stocked.page(first.next, 40)
    assert (len(first.shapes), len(second.shapes), second.next) == (40, 24, "")
    assert [shape.id for shape in first.shapes + second.shapes] == sorted(stocked.ids())


def test_listings_go_on_past_their_first_page(stocked, monkeypatch):
    def listings():
        return (
            stocked.ids(),
            list(stocked),
            list(stocked.find("gear")),
            stocked.vectors()[1].tolist(),
        )

    at_once = listings()
    monkeypatch.setattr("meshdex.pages.PAGE_SIZE", 3)
    assert listings() == at_once


def test_collections_are_apart_and_a_dropped_name_starts_afresh(opener, shapes):
    shapes.add(A, id="a")
    shapes.add(A, id="c")
    assert [hit.id for hit in shapes.search(id="a")] == ["c"]
    with opener(collection=shapes.name + "2") as other:
        assert (len(other), other.search(A)) == (0, [])
    with opener(collection=shapes.name) as same:
        same.drop()
        assert shapes.name not in same.collections()
        same.add(B, id="a")
    assert shapes.search(id="a") == []


def test_a_thumbnail_is_a_picture_of_the_size_asked_for(stocked):
    picture = Image.open(io.BytesIO(stocked.thumbnail(stocked.ids()[0], 96)))
    assert picture.size == (96, 96)
    assert picture.getbbox() is not None


def test_status_counts_shapes(stocked):
    assert stocked.status() == meshdex.Status("stocked", 64, 0, 0, "builtin", "")
