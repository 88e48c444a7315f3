"""A survey's findings hold only for the contents that they were made for."""

import meshdex
from tests.models import generated
from tests.shapes.known_solids import box, moved

PART, OTHER = box(1, 2, 3), box(1, 5, 9)


def listed(shapes):
    return [dict(zip(each.ids, each.verdicts, strict=True)) for each in shapes.last_duplicates()]


def test_stored_duplicates_never_list_a_removed_or_replaced_file(shapes):
    for shape_id, mesh in {"a": PART, "b": PART, "c": PART, "d": moved(PART, 1)}.items():
        shapes.add(mesh, id=shape_id)
    shapes.duplicates()
    shapes.add(OTHER, id="b", replace=True)
    assert listed(shapes) == [{"a": "", "c": "identical file", "d": "same shape"}]
    shapes.add(PART, id="c", units="in", replace=True)
    assert listed(shapes) == [{"a": "", "d": "same shape"}]
    shapes.remove("a")
    assert listed(shapes) == []


def test_stored_duplicates_forget_a_dropped_collection(opener, shapes):
    shapes.add(PART, id="ours")
    with opener(collection=shapes.name + "2") as other:
        other.add(PART, id="theirs")
        assert shapes.duplicates(against=other.name)[0].ids == ["ours", "theirs"]
        other.drop()
        assert listed(shapes) == []


def test_a_suggestion_is_not_written_onto_other_content(shapes):
    for number, shape in enumerate(generated(6)):
        shapes.add(shape.mesh, id=str(number), metadata={"kind": number} if number < 4 else None)
    suggestions = shapes.suggest("kind")
    shapes.add(PART, id="4", replace=True)
    assert (len(suggestions), shapes.accept(suggestions)) == (2, 1)
    assert shapes.get("4").metadata == {}
    assert shapes.accept(meshdex.Suggestion("4", "kind", "box", 1.0, "")) == 1
