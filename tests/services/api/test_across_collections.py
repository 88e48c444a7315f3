"""A search of several collections gives what one collection of all their shapes would."""

import contextlib
import uuid
from dataclasses import replace

import pytest

import meshdex
from meshdex_index import database
from tests.models import generated

MESHES = [shape.mesh for shape in generated(13)]


@pytest.fixture
def shops(opener, shapes):
    """Three collections with four shapes each. `shapes` has all twelve."""
    prefix = uuid.uuid4().hex
    with contextlib.ExitStack() as stack:
        shops = [stack.enter_context(opener(collection=f"{prefix} {n}")) for n in range(3)]
        for number, mesh in enumerate(MESHES[:12]):
            for each in (shapes, shops[number // 4]):
                each.add(mesh, id=f"{number:02}", metadata={"even": number % 2 == 0})
        yield shops


def names(shops):
    return [shop.name for shop in shops]


@pytest.mark.parametrize(
    "options",
    [
        {"query": MESHES[12]},
        {"query": MESHES[5], "verify": True, "k": 3},
        {"query": MESHES[5], "match": "part", "k": 2},
        {"id": "01", "where": {"even": True}, "good": "02", "bad": "03"},
        {"id": "01", "method": "d2"},
    ],
    ids=lambda options: " ".join(options),
)
def test_hits_are_those_of_one_collection_and_name_their_own(shapes, shops, options):
    hits = shops[0].search(**options, collections=names(shops))
    assert [replace(hit, collection="") for hit in hits] == shapes.search(**options)
    assert [hit.collection for hit in hits] == [shops[int(hit.id) // 4].name for hit in hits]


def test_a_search_follows_each_collection_and_no_other(opener, shapes, shops):
    def found(**options):
        hits = shops[0].search(id="00", k=20, collections=names(shops[1:]), **options)
        return sorted(hit.id for hit in hits)

    assert found() == [f"{number:02}" for number in range(4, 12)]
    shops[0].update("00", {"private": 1})
    shops[1].remove(["04", "05", "06"])
    shops[2].add(MESHES[12], id="00")
    assert found() == ["00", "07", "08", "09", "10", "11"]
    with pytest.raises(meshdex.InputError, match="no shape has the key"):
        found(where="private=1")
    shops[2].drop()
    with pytest.raises(meshdex.NotFoundError, match=shops[2].name):
        found()
    shops[2].add(MESHES[0], id="again")
    assert found() == ["07", "again"]


def test_all_collections_include_one_that_is_made_later(opener, shapes):
    note = {shapes.name: 1}
    shapes.add(MESHES[0], id="a", metadata=note)
    assert len(shapes.search(MESHES[0], collections="*", where=note)) == 1
    with opener(collection=f"{shapes.name} later") as later:
        later.add(MESHES[0], id="a", metadata=note)
        hits = shapes.search(id="a", collections="*", where=note)
        assert [hit.label for hit in hits] == [f"{later.name}: a"]
        assert "data:image/png" in hits._repr_html_()


def test_only_the_small_collections_last_used_keep_a_replica(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_MOST_REPLICAS", 2)
    with meshdex.open(tmp_path) as shapes:
        for shapes.name in "abca":
            shapes.add(MESHES[0], id=shapes.name)
            assert shapes.search(MESHES[0])[0].id == shapes.name
        held = [replica.table.ids[0] for replica in shapes._service.database.replicas()]
    assert held == ["c", "a"]
