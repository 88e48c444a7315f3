import pytest

import meshdex
from meshdex_index.catalog import surveys
from tests.models import generated, scaled


def kind(shape_id):
    return shape_id.split("/")[1]


def test_families_hold_every_shape_once_and_keep_kinds_together(stocked):
    seen = []
    found = stocked.families(progress=seen.append)
    assert sorted(id for family in found for id in family.ids) == stocked.ids()
    assert all(family.typical == family.ids[0] for family in found)
    assert sum(len(f.ids) == 4 and len(set(map(kind, f.ids))) == 1 for f in found) >= 10
    assert (seen[-1].kind, seen[-1].state, seen[-1].percent) == ("families", "done", 100)
    assert len(stocked.families(breadth=0.1)) > len(found)
    some = stocked.families(where="family=gear,mug")
    assert sorted([*set(map(kind, family.ids))] for family in some) == [["gear"], ["mug"]]


def test_copies_stay_with_their_like_and_only_the_last_results_are_kept(shapes, monkeypatch):
    monkeypatch.setattr(surveys, "KEPT", 2)
    assert shapes.families() == []
    gears = [shape.mesh for shape in generated(32) if shape.family == "gear"]
    shapes.add(gears[0], id="gear")
    assert shapes.families() == [meshdex.Family(["gear"], "gear")]
    for size in range(2, 5):
        shapes.add(scaled(gears[0], size), id=f"gear {size}")
    shapes.add(next(shape.mesh for shape in generated(16) if shape.family == "chair"), id="chair")
    assert [len(family.ids) for family in shapes.families()] == [4, 1]
    assert [job.kind for job in shapes.jobs.list()].count("families") == 2


def test_suggestions_are_written_only_when_accepted_and_never_over_a_value(shapes, library):
    shapes.add([library / name for name in ("gear", "mug", "chair")], prefix="models/")
    for name in ("gear", "mug", "chair"):
        shapes.update(f"models/{name}/{name}-000.stl", {"kind": [name]})
    found = shapes.suggest("kind")
    assert [(each.value, kind(each.like)) for each in found] == [
        ([kind(each.id)], kind(each.id)) for each in found
    ]
    assert len(found) == 9
    assert 1 > found[0].confidence >= found[-1].confidence > 0.3
    assert len(list(shapes.find(where="kind=*"))) == 3
    shapes.update(found[0].id, {"kind": "mine"})
    shapes.remove(found[1].id)
    assert shapes.accept(found) == 7
    assert shapes.get(found[0].id).metadata == {"kind": "mine"}
    assert shapes.suggest("kind") == []


def test_undo_takes_back_the_last_accept_and_nothing_that_was_typed(shapes, library, monkeypatch):
    monkeypatch.setattr("meshdex.client.collection.PAGE_SIZE", 2)
    shapes.add([library / "gear", library / "mug"])
    for name in ("gear", "mug"):
        shapes.update(f"{name}/{name}-000.stl", {"kind": name})
    early, typed, changed, *late = shapes.suggest("kind")
    shapes.accept(early)
    shapes.update(typed.id, {"kind": typed.value})
    assert shapes.accept([typed, changed, *late]) == 4
    shapes.update(changed.id, {"kind": "mine"})
    *latest, first = shapes.accepted("kind")
    assert {each.id for each in latest} == {each.id for each in late}
    assert (first.id, first.value) == (early.id, early.value)
    assert shapes.undo_accept("kind") == 3
    assert {shape.id for shape in shapes.find(where="kind!=*")} == {each.id for each in late}
    assert shapes.undo_accept("kind", shapes.ids()) == 1
    assert shapes.undo_accept("kind") == 0
    assert shapes.count(where="kind=*") == 4


def test_what_cannot_be_sorted_or_suggested_is_refused(stocked):
    for call, cause in (
        (lambda: stocked.families(where="famly=gear"), "did you mean family"),
        (lambda: stocked.families(breadth=-1), "breadth"),
        (lambda: stocked.families(method="d2"), "only searches"),
        (lambda: stocked.suggest("colour"), "a few shapes first"),
    ):
        with pytest.raises(meshdex.InputError, match=cause):
            call()


def test_findings_come_whole_however_small_the_pages(stocked, monkeypatch):
    whole = stocked.families()
    monkeypatch.setattr("meshdex.pages.PAGE_SIZE", 3)
    assert stocked.families() == whole
