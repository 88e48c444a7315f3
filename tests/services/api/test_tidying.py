import pytest
from lxml import html

import meshdex
from meshdex_shapes.geometry.writing import stl_bytes
from tests.services.tidying.folders import (
    files_in,
    inside,
    is_in_step,
    part,
    state_of,
    stl,
    three_mf,
    turned,
    write,
    zipped,
)
from tests.services.web.parts import HOLED_PLATE, PLATE

KIT = {"a.stl": stl(0), "b.stl": stl(1), "README.txt": b"Print twice."}


def test_a_plan_goes_by_whole_files_archives_and_folders(shapes, tmp_path):
    spare = {"kit.zip": zipped(KIT), "kit (1).zip": zipped(KIT), "a.3mf": three_mf(part(0))}
    spare |= inside("kit (1)", KIT) | {"turned.stl": turned(1)}
    staying = {"project.3mf": three_mf(part(0), "infill"), "more.zip": zipped(KIT | {"x.txt": "x"})}
    prints = write(tmp_path / "prints", inside("kit", KIT) | spare | staying)
    shapes.add(prints, parts=True)
    plan, top = shapes.plan_tidy(), f"{prints.resolve().as_posix()}/"
    told = {
        step.path.removeprefix(top): (step.action, step.kind, step.keeper.removeprefix(top))
        for step in plan.steps
    }
    assert told == {
        "kit.zip": ("move", "archive", "kit"),
        "kit (1).zip": ("move", "archive", "kit"),
        "kit (1)": ("move", "folder", "kit"),
        "a.3mf": ("move", "file", "kit/a.stl"),
        "turned.stl": ("move", "file", "kit/b.stl"),
        "kit/a.stl": ("keep", "file", ""),
        "kit/b.stl": ("keep", "file", ""),
        "more.zip": ("keep", "archive", ""),
        "project.3mf": ("keep", "file", "kit/a.stl"),
    }
    assert plan.steps[-2].reason == "holds x.txt, which has no copy that stays"
    assert plan.bytes_saved == sum(map(len, spare.values()))
    plan.save(tmp_path / "plan.csv")
    assert len(shapes.tidy(tmp_path / "plan.csv", tmp_path / "aside").moved) == 5
    assert files_in(prints) == inside("kit", KIT) | staying
    assert files_in(tmp_path / "aside" / "prints") == spare
    assert shapes.plan_tidy().summary == "Nothing can go"
    assert is_in_step(prints, shapes)


def test_metadata_fills_the_keepers_gaps_and_is_taken_back(shapes, tmp_path):
    prints = write(tmp_path / "prints", {"a.stl": stl(0), "a (1).stl": stl(0)})
    shapes.add(prints, parts=True, units="in")
    shapes.update("prints/a.stl", {"material": "pla"})
    shapes.update("prints/a.stl#1", {"colour": "red"})
    shapes.update("prints/a (1).stl", {"material": "abs", "grams": 5, "colour": "blue", "by": "me"})
    shapes.update("prints/a (1).stl#2", {"note": "brittle"})
    before = state_of(prints, shapes)
    report = shapes.tidy(shapes.plan_tidy(), prints / "aside")
    assert [note.split("=")[0] for note in report.notes] == ["material", "colour"]
    assert shapes.get("prints/a.stl").metadata == {"material": "pla", "grams": 5, "by": "me"}
    assert shapes.get("prints/a.stl#1").metadata["colour"] == "red"
    assert shapes.get("prints/a.stl#2").metadata["note"] == "brittle"
    assert is_in_step(prints, shapes)  # though the folder aside lies within

    shapes.purge(everything=True)  # as after 30 days
    shapes.undo_tidy(prints / "aside")
    assert state_of(prints, shapes) == before

    shapes.tidy(shapes.plan_tidy(), prints / "aside")
    shapes.update("prints/a.stl", {"grams": 7})
    shapes.undo_tidy(prints / "aside")
    assert shapes.get("prints/a.stl").metadata == {"material": "pla", "grams": 7}


def test_the_report_gives_dimensions_changes_and_keepers(shapes, tmp_path):
    plates = {"plate.stl": stl_bytes(PLATE), "holed.stl": stl_bytes(HOLED_PLATE)}
    prints = write(tmp_path / "prints", plates | {"a.stl": stl(0), "a (1).stl": stl(0)})
    shapes.add(prints, parts=True, units="mm")
    report = shapes.duplicates_report(shapes.duplicates(near_variants=True))
    text = " ".join(html.fromstring(report).text_content().split())
    assert "1 file can go" in text
    assert "Keep a.stl" in text
    assert "× 8 mm Near variant a hole" in text
    assert "Body" not in text  # they would only repeat that the two files are copies


def test_there_is_no_plan_against_another_collection(shapes):
    with pytest.raises(meshdex.InputError, match="within one collection"):
        shapes.plan_tidy([meshdex.DuplicateGroup(["a", "b"], ["", "same shape"], "other")])
