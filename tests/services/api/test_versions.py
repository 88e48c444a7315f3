"""Replacing a file loses neither the old one nor anything that was typed."""

import pytest
import trimesh

import meshdex
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.geometry.writing import stl_bytes
from tests.assemblies import WRITERS, part, which_part
from tests.models import write_model
from tests.shapes.known_solids import box, moved


def stl(*meshes):
    return meshdex.ModelFile("a.stl", stl_bytes(merge_meshes(meshes)))


def plate(*names, sides=24, seed=0):
    """The parts in this order, each turned and put somewhere else."""
    return stl(*(moved(part(name, sides), seed + n, shift=900) for n, name in enumerate(names)))


def parts_of(shapes, file):
    bodies = (shape for shape in shapes if shape.body and shape.file == file)
    return {which_part(meshdex.read(shapes.extract(body.id))): body for body in bodies}


def tag_in_order(shapes, *names):
    for number, name in enumerate(names, 1):
        shapes.update(f"a.stl#{number}", {"part": name})


def tags(shapes):
    return [shape.metadata.get("part") for shape in shapes if shape.body]


def test_a_replaced_file_can_be_brought_back_and_keeps_its_units_and_metadata(shapes):
    first, second = stl(box(1, 2, 3)), stl(box(4, 5, 6))
    shapes.add(first, units="in", metadata={"note": "kept"})
    shapes.add(second, replace=True)
    assert shapes.get("a.stl").extents == pytest.approx((152.4, 127, 101.6))
    for expected in (first, second):
        assert len(shapes.versions("a.stl")) == 1
        assert shapes.revert("a.stl").replaced == 1
        assert shapes.file("a.stl").content == expected.content
    assert (shapes.get("a.stl").metadata, list(shapes.removed())) == ({"note": "kept"}, [])


def test_versions_follow_a_rename_and_not_the_path(shapes, tmp_path):
    for length in (3, 4, 5):
        shapes.add(write_model(tmp_path / "lib" / "a.stl", box(1, 2, length)).parent)
    (tmp_path / "lib" / "a.stl").rename(tmp_path / "lib" / "b.stl")
    write_model(tmp_path / "lib" / "a.stl", box(9, 9, 9))
    shapes.sync(tmp_path / "lib")
    assert shapes.versions("lib/a.stl") == []
    shapes.revert("lib/b.stl", shapes.versions("lib/b.stl")[-1].key)
    assert shapes.get("lib/b.stl").extents == pytest.approx((3, 2, 1))
    assert shapes.sync(tmp_path / "lib").changed == ["lib/b.stl"]


def test_what_is_purged_or_removed_cannot_be_brought_back(shapes, tmp_path):
    for length in (3, 4, 5):
        shapes.add(
            [write_model(tmp_path / "lib" / f"{n}.stl", box(n, 2, length)) for n in (7, 8, 9)]
        )
    (tmp_path / "lib" / "9.stl").unlink()
    shapes.sync(tmp_path / "lib")
    assert shapes.purge(shapes.versions("7.stl")[0].key) == 1
    assert (shapes.purge("7.stl"), shapes.purge("9.stl"), list(shapes.removed())) == (1, 3, [])
    for call in (shapes.revert, shapes.purge):
        with pytest.raises(meshdex.NotFoundError, match=r"7\.stl"):
            call("7.stl")
    with pytest.raises(meshdex.InputError):
        shapes.purge([])
    shapes.remove("8.stl")
    assert shapes.purge(everything=True) == 0


@pytest.mark.parametrize(
    "new",
    [
        {"models": plate("left", "right", "bush"), "units": "in"},
        {"models": plate("left", "right", "bush", sides=11, seed=5)},
    ],
    ids=["units", "tessellation"],
)
def test_mirrored_twins_keep_their_own_metadata(shapes, new):
    shapes.add(plate("left", "right", "bush"), parts=True)
    tag_in_order(shapes, "left", "right", "bush")
    assert shapes.add(**new, replace=True).warnings == []
    assert tags(shapes) == ["left", "right", "bush"]


def test_metadata_that_finds_no_body_is_kept_and_reported_and_returns(shapes):
    shapes.add(plate("left", "plate", "bush"), parts=True, metadata={"project": "rig"})
    tag_in_order(shapes, "left", "plate", "bush")
    (warning,) = shapes.add(plate("bush", "right", "plate", seed=3), replace=True).warnings
    assert (tags(shapes), "#1" in warning.reason) == (["bush", None, "plate"], True)
    assert [(each.id, each.metadata) for each in shapes.removed()] == [
        ("a.stl#1", {"project": "rig", "part": "left"})
    ]
    shapes.add(plate("right", "bush", "left", "plate", sides=40), replace=True)
    assert (tags(shapes), list(shapes.removed())) == ([None, "bush", "left", "plate"], [])


def test_lost_bodies_are_listed_a_page_at_a_time_and_purged_one_by_one(shapes, monkeypatch):
    shapes.add(plate("left", "plate", "bush"), parts=True)
    tag_in_order(shapes, "left", "plate", "bush")
    shapes.add(stl(box(1, 2, 3)), replace=True)
    monkeypatch.setattr("meshdex.pages.PAGE_SIZE", 2)
    assert [each.metadata["part"] for each in shapes.removed()] == ["left", "plate", "bush"]
    assert shapes.purge([next(shapes.removed()).key, "a.stl#3"]) == 2
    assert [each.id for each in shapes.removed()] == ["a.stl#2"]


@pytest.mark.parametrize("name", WRITERS)
def test_a_body_keeps_its_metadata_when_its_neighbours_change(shapes, tmp_path, name):
    WRITERS[name](tmp_path / name)
    shapes.add(tmp_path / name, parts=True)
    for which, body in parts_of(shapes, name).items():
        shapes.update(body.id, {"part": which})
    WRITERS[name](tmp_path / name, ("right", "bush", "right", "left"))
    shapes.add(tmp_path / name)
    found = {which: body.metadata["part"] for which, body in parts_of(shapes, name).items()}
    assert found == {which: which for which in ("left", "right", "bush")}


def test_a_bodys_own_values_outlast_what_its_file_is_given_again(shapes, tmp_path):
    (path := tmp_path / "a.stl").write_bytes(plate("left", "bush").content)
    given = {"material": "pla", "colour": "red"}
    shapes.add(path, parts=True, metadata=given)
    shapes.update("a.stl#1", {"material": "steel", "colour": None})
    shapes.add(path, metadata={**given, "grams": 1})
    shapes.update("a.stl", {**given, "grams": 2}, replace=True)
    path.write_bytes(plate("left", "bush", seed=4).content)
    shapes.add(path, metadata=given)
    assert shapes.get("a.stl#1").metadata == {"material": "steel", "grams": 2}


def test_a_like_body_with_another_name_and_place_is_another_part(shapes):
    def base_with(name, length, x):
        pin = trimesh.creation.cylinder(2.5, length).apply_translation((x, 0, 0))
        scene = trimesh.Scene({"base": trimesh.creation.box((50, 40, 5)), name: pin})
        return meshdex.ModelFile("a.glb", scene.export(file_type="glb"))

    shapes.add(base_with("screw", 25, 60), parts=True)
    shapes.update("a.glb#2", {"part": "screw"})
    assert len(shapes.add(base_with("pin", 26, -90), replace=True).warnings) == 1
    assert tags(shapes) == [None, None]


def test_a_file_that_came_back_under_another_name_is_reverted_there(shapes, tmp_path):
    lib = write_model(tmp_path / "lib" / "other.stl", box(9, 9, 9)).parent
    for length in (3, 4):
        shapes.add(write_model(lib / "a.stl", box(1, 2, length)).parent)
    for old, new in (("lib/a.stl", "away"), ("away", "lib/b.stl")):
        (tmp_path / old).rename(tmp_path / new)
        shapes.sync(lib)
    assert shapes.revert("lib/b.stl").replaced == 1
    assert shapes.ids() == ["lib/b.stl", "lib/other.stl"]
    assert shapes.sync(lib).changed == ["lib/b.stl"]


def test_a_revert_leaves_a_shape_in_the_library_that_it_moved_with(shapes, tmp_path):
    for length in (3, 4):
        shapes.add(write_model(tmp_path / "old" / "lib" / "a.stl", box(1, 2, length)).parent)
    lib = (tmp_path / "old").rename(tmp_path / "new") / "lib"
    shapes.add(lib)
    shapes.revert("lib/a.stl")
    assert shapes.add(lib).replaced == 1
