from itertools import product

import numpy as np
import pytest
import trimesh

import meshdex
from meshdex_index.catalog import words

BOX = trimesh.creation.box((10, 20, 50))


def found(shapes, *arguments, **options):
    return [shape.id for shape in shapes.find(*arguments, **options)]


@pytest.mark.parametrize("most_candidates", [3, 3000])
def test_find_gives_the_shapes_that_have_every_word(stocked, monkeypatch, most_candidates):
    monkeypatch.setattr(words, "MOST_CANDIDATES", most_candidates)
    texts = {
        s.id: " ".join([s.id, s.metadata["made"], str(s.metadata["number"]), *s.metadata["tags"]])
        for s in stocked
    }
    rng = np.random.default_rng(0)
    for text in rng.choice(list(texts.values()), 12):
        starts = rng.integers(len(text) - 1, size=2)
        query = " ".join(text[start : start + rng.integers(2, 14)] for start in starts)
        expected = [id for id in texts if all(word in texts[id] for word in query.split())]
        assert found(stocked, query.upper()) == expected
    even_gears = [id for id in texts if "/gear/" in id and "even" in texts[id]]
    assert found(stocked, "ear-0", where="tags=even") == even_gears
    assert found(stocked, where=["tags=even", "shape.folder=gear"]) == even_gears
    first = stocked.page(limit=1, words="/gear/ even")
    rest = stocked.page(first.next, words="/gear/ even")
    assert [shape.id for shape in first.shapes + rest.shapes] == even_gears


def test_find_follows_edits_and_takes_any_text_as_text(shapes, stocked):
    shapes.add(BOX, id="Straße/M3_齿轮 100%.stl", metadata={"by": {"name": "Zoë"}, "sold": True})
    for query in ("STRASSE", "m3", "齿", "ZOE\u0308", "zoe", "0%", "sold", "_ /"):
        assert len(found(shapes, query)) == 1, query
    for query in ("m_", "%3", '"', "' OR 1", "NOT", "str*", "name", "gear", "?", "\0"):
        assert not found(shapes, query), query
    shapes.update(shapes.ids()[0], {"by": "Ann"})
    assert (len(found(shapes, "zoë")), len(found(shapes, "ann"))) == (0, 1)
    shapes.remove(shapes.ids())
    assert not found(shapes, "ann")


def test_facts_are_filtered_like_metadata(shapes):
    shapes.add(BOX, id="a/b/box")
    shapes.add(meshdex.ModelFile("a/big.STL", BOX.export(file_type="stl"), "in"))
    for where, expected in (
        ({"shape.length": {"max": 50}}, ["a/b/box"]),
        ("shape.length=50in", ["a/big.STL"]),
        (["shape.width=20", "shape.height<11", "shape.area=34cm2"], ["a/b/box"]),
        ("shape.triangles>12", []),
        (["shape.volume=10ml", {"shape.closed": True}], ["a/b/box"]),
        ("shape.closed=no", []),
        ("shape.format=.stl,stp", ["a/big.STL"]),
        ("shape.folder=a/", ["a/b/box", "a/big.STL"]),
        ("shape.folder!=b", ["a/big.STL"]),
    ):
        assert found(shapes, where=where) == expected, where


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("Famly=gear", "did you mean family"),
        ("length<50", r"did you mean shape\.length"),
        ({"absent": 1}, "there are family, made, number, tags, shape"),
        ("shape.length<5kg", "kg cannot be compared with mm"),
        ("shape.format=slt", "no format"),
    ],
)
def test_a_mistaken_filter_is_refused_by_find_and_by_search(stocked, where, cause):
    with pytest.raises(meshdex.InputError, match=cause):
        stocked.find(where=where)
    with pytest.raises(meshdex.InputError, match=cause):
        stocked.search(id=stocked.ids()[0], where=where)


def test_many_shapes_come_in_the_order_asked(stocked):
    ids = stocked.ids()[::-9]
    assert stocked.get_many(ids) == [stocked.get(id) for id in ids]
    with pytest.raises(meshdex.NotFoundError, match="typo"):
        stocked.get_many([*ids, "typo"])


def test_a_count_is_the_length_of_what_is_found(stocked):
    for typed, where in product(("", "gear", "001", "nothing"), (None, "family=gear,mug")):
        assert stocked.count(typed, where=where) == len(list(stocked.find(typed, where=where)))


def test_metadata_keys_come_from_every_shape_and_the_most_common_first(shapes, library):
    shapes.add(library / "gear", metadata={"shelf": 1})
    shapes.update(shapes.ids()[-1], {"late": True})
    assert shapes.metadata_keys() == ["shelf", "late"]
