import os
import shutil
import sys
import threading
from pathlib import Path

import pytest

import meshdex
from meshdex_shapes.geometry.topology import merge_meshes
from tests.assemblies import part
from tests.models import generated, write_model
from tests.shapes.known_solids import box, subdivided

MESHES = [shape.mesh for shape in generated(30)]


@pytest.fixture
def prints(shapes, tmp_path):
    for number in range(4):
        write_model(tmp_path / "prints" / f"{number}.stl", MESHES[number])
    shapes.add(tmp_path / "prints")
    return tmp_path / "prints"


def test_sync_follows_edits_deletions_and_renames_after_a_dry_run(shapes, prints):
    shapes.add(MESHES[9], id="upload")
    shapes.update("prints/1.stl", {"note": "kept"})
    (prints / "0.stl").unlink()
    (prints / "1.stl").rename(prints / "one.stl")
    write_model(prints / "2.stl", MESHES[5])
    write_model(prints / "4.stl", MESHES[4])
    before = shapes.ids()
    assert shapes.sync(prints, dry_run=True) == meshdex.SyncReport(
        ["prints/4.stl"], ["prints/2.stl"], {"prints/1.stl": "prints/one.stl"}, ["prints/0.stl"]
    )
    assert shapes.ids() == before
    assert shapes.sync(prints).adding.added == 3
    assert shapes.ids() == [*(f"prints/{n}.stl" for n in (2, 3, 4, "one")), "upload"]
    assert shapes.get("prints/one.stl").metadata == {"note": "kept"}


def test_sync_stops_at_an_unmounted_drive(shapes, prints):
    shutil.rmtree(prints)
    with pytest.raises(meshdex.NotFoundError):
        shapes.sync(prints)
    prints.mkdir()
    with pytest.raises(meshdex.ConflictError, match="unmounted"):
        shapes.sync(prints)
    assert len(shapes) == 4
    shapes.sync(prints, force=True)
    assert len(shapes) == 0


def test_sync_stops_at_an_unmounted_drive_inside_the_folder(shapes, prints):
    for number, mesh in enumerate(MESHES[4:]):
        write_model(prints / ("nas/deep" if number < 10 else "local") / f"{number}.stl", mesh)
    shapes.add(prints)
    shutil.rmtree(prints / "nas" / "deep")
    with pytest.raises(meshdex.ConflictError, match="nas is empty"):
        shapes.sync(prints)


def test_watch_follows_a_folder(shapes, prints):
    stop = threading.Event()
    deadline = threading.Timer(120, stop.set)
    deadline.start()
    changes = shapes.watch(prints, sync=True, stop=stop)
    assert next(changes).adding.unchanged == 4
    write_model(prints / "new" / "5.stl", MESHES[5])
    (prints / "notes.txt").write_text("not a model")
    assert any("prints/new/5.stl" in shapes for _ in changes)
    (prints / "0.stl").unlink()
    assert any(change.removed == ["prints/0.stl"] for change in changes)
    deadline.cancel()
    changes.close()


@pytest.mark.parametrize("added_first", [False, True])
def test_a_renamed_file_keeps_its_units_and_metadata(shapes, prints, added_first):
    shapes.add(prints / "1.stl", units="in", replace=True, metadata={"note": "kept"})
    size = shapes.get("prints/1.stl").size
    (prints / "1.stl").rename(prints / "one.stl")
    if added_first:
        shapes.add(prints)
    assert shapes.sync(prints).renamed == {"prints/1.stl": "prints/one.stl"}
    renamed = shapes.get("prints/one.stl")
    assert (renamed.size, renamed.metadata, len(shapes)) == (size, {"note": "kept"}, 4)
    assert shapes.sync(prints).adding.unchanged == 4


def copy_afresh(source, target):
    shutil.copytree(source, target, copy_function=shutil.copy)
    shutil.rmtree(source)


def notes(shapes):
    return {shape.id: shape.metadata.get("note") for shape in shapes if shape.metadata}


def note_each(shapes):
    for shape_id in shapes.ids():
        shapes.update(shape_id, {"note": shape_id})


def test_renumbered_files_take_their_metadata_along(shapes, prints):
    note_each(shapes)
    first = shapes.search(id="prints/0.stl")
    for number in (3, 2, 1, 0):
        (prints / f"{number}.stl").rename(prints / f"{number + 1}.stl")
    write_model(prints / "0.stl", MESHES[9])
    report = shapes.sync(prints)
    assert (report.new, report.removed, report.ambiguous) == (["prints/0.stl"], [], [])
    assert notes(shapes) == {f"prints/{n + 1}.stl": f"prints/{n}.stl" for n in range(4)}
    hits = shapes.search(id="prints/1.stl", where={"note": [hit.id for hit in first]})
    assert {hit.metadata["note"]: hit.similarity for hit in hits} == {
        h.id: h.similarity for h in first
    }


def test_a_file_edited_after_a_copy_was_saved_keeps_its_own(shapes, prints):
    shapes.update("prints/0.stl", {"note": "mine"})
    shutil.copy(prints / "0.stl", prints / "0-old.stl")
    write_model(prints / "0.stl", MESHES[9])
    (doubt,) = shapes.sync(prints).ambiguous
    assert (notes(shapes), "0-old.stl" in doubt) == ({"prints/0.stl": "mine"}, True)


@pytest.mark.parametrize(
    ("move", "name", "expected"),
    [(Path.rename, "gamma", "beta"), (copy_afresh, "beta-2", "beta"), (copy_afresh, "gamma", None)],
)
def test_of_two_identical_files_the_right_one_is_followed(shapes, prints, move, name, expected):
    for folder in ("alpha", "beta"):
        write_model(prints / folder / "a.stl", MESHES[9])
        os.utime(prints / folder / "a.stl", (1e9, 1e9))
    shapes.add(prints)
    for folder in ("alpha", "beta"):
        shapes.update(f"prints/{folder}/a.stl", {"note": folder})
    shutil.rmtree(prints / "alpha")
    move(prints / "beta", prints / name)
    report = shapes.sync(prints)
    assert shapes.get(f"prints/{name}/a.stl").metadata.get("note") == expected
    assert bool(report.ambiguous) == (not expected)
    assert {each.metadata["note"] for each in shapes.removed()} == {"alpha", "beta"} - {expected}


def test_deleting_one_of_two_copies_leaves_the_other_alone(shapes, prints):
    shutil.copy(prints / "0.stl", prints / "copy.stl")
    shapes.add(prints)
    shapes.update("prints/0.stl", {"note": "the original's"})
    (prints / "0.stl").unlink()
    assert (shapes.sync(prints).removed, notes(shapes)) == (["prints/0.stl"], {})


def test_metadata_added_at_the_new_path_joins_the_old(shapes, prints):
    shapes.update("prints/0.stl", {"note": "old", "both": "old"})
    (prints / "0.stl").rename(prints / "zero.stl")
    shapes.add(prints, metadata={"both": "new"})
    assert shapes.sync(prints).renamed == {"prints/0.stl": "prints/zero.stl"}
    assert shapes.get("prints/zero.stl").metadata == {"note": "old", "both": "new"}
    assert [each.metadata["both"] for each in shapes.removed()] == ["old"]


@pytest.mark.parametrize("away_for_a_sync", [False, True])
def test_a_chosen_id_and_a_bodys_metadata_survive(shapes, prints, tmp_path, away_for_a_sync):
    plate = merge_meshes([box(10, 20, 40), box(5, 5, 9, centre=(60, 0, 0))])
    write_model(prints / "plate.stl", plate)
    (tmp_path / "list.csv").write_text("path,id,units\nprints/plate.stl,BR-007,in\n")
    shapes.add(tmp_path / "list.csv", parts=True)
    shapes.update("BR-007#2", {"note": "the small one"})
    before = shapes.get("BR-007#2")
    (prints / "plate.stl").rename(tmp_path / "away")
    if away_for_a_sync:
        assert shapes.sync(prints).removed == ["BR-007"]
    (tmp_path / "away").rename(prints / "bracket.stl")
    report = shapes.sync(prints)
    assert (report.restored if away_for_a_sync else report.moved) == ["BR-007"]
    after = shapes.get("BR-007#2")
    assert (after.metadata, after.size, len(shapes)) == (before.metadata, before.size, 7)
    assert (after.source.endswith("bracket.stl"), list(shapes.removed())) == (True, [])


def test_a_file_that_is_exported_again_gets_its_metadata_back_and_another_part_does_not(
    shapes, prints
):
    note_each(shapes)
    for name in ("0.stl", "1.stl"):
        (prints / name).unlink()
    shapes.sync(prints)
    write_model(prints / "0.stl", subdivided(MESHES[0]))
    shutil.copy(prints / "2.stl", prints / "1.stl")
    shapes.sync(prints)
    assert notes(shapes) == {f"prints/{n}.stl": f"prints/{n}.stl" for n in (0, 2, 3)}


@pytest.mark.parametrize("other", [MESHES[9], part("right")], ids=["unrelated", "mirrored"])
def test_another_part_at_a_deleted_files_path_leaves_its_metadata_to_the_original(
    shapes, prints, tmp_path, other
):
    write_model(prints / "0.stl", part("left"))
    shapes.add(prints / "0.stl", units="in", replace=True, metadata={"note": "mine"})
    (prints / "0.stl").rename(tmp_path / "away")
    shapes.sync(prints)
    write_model(prints / "0.stl", other)
    report = shapes.sync(prints)
    assert (report.new, len(report.ambiguous), notes(shapes)) == (["prints/0.stl"], 1, {})
    assert shapes.get("prints/0.stl").given_units == ""
    (tmp_path / "away").rename(prints / "back.stl")
    assert shapes.sync(prints).restored == ["prints/back.stl"]
    assert notes(shapes) == {"prints/back.stl": "mine"}


def test_a_file_that_is_exported_again_gets_its_id_units_and_bodies_back(shapes, prints):
    plate = merge_meshes([box(10, 20, 40), box(5, 5, 9, centre=(60, 0, 0))])
    shapes.add(write_model(prints / "plate.stl", plate), id="BR-007", units="in", parts=True)
    before = shapes.update("BR-007#2", {"note": "the small one"})
    (prints / "plate.stl").unlink()
    shapes.sync(prints)
    write_model(prints / "plate.stl", subdivided(plate))
    assert shapes.sync(prints).adding.added == 1
    after = shapes.get("BR-007#2")
    assert (after.metadata, after.area) == (before.metadata, pytest.approx(before.area))


@pytest.mark.parametrize("by_renaming", [True, False])
def test_files_that_changed_places_are_followed_by_a_sync_of_one_of_their_folders(
    shapes, prints, by_renaming
):
    write_model(prints / "sub" / "4.stl", MESHES[4])
    shapes.add(prints)
    note_each(shapes)
    ring = [prints / name for name in ("0.stl", "sub/4.stl", "1.stl")]
    for path in ring:
        (Path.rename if by_renaming else shutil.copy)(path, f"{path}.old")
    for path, former in zip(ring, ring[1:] + ring[:1], strict=True):
        shutil.move(f"{former}.old", path)
    expected = notes(shapes) | {
        "prints/0.stl": "prints/sub/4.stl",
        "prints/sub/4.stl": "prints/1.stl",
        "prints/1.stl": "prints/0.stl",
    }
    for folder in (prints / "sub", prints):
        assert shapes.sync(folder).new == []
        assert notes(shapes) == expected


def test_a_file_that_left_its_folder_for_another_to_take_its_place_is_told_of(shapes, prints):
    write_model(prints / "sub" / "4.stl", MESHES[4])
    shapes.add(prints, metadata={"note": "typed"})
    (prints / "sub" / "4.stl").replace(prints / "3.stl")
    write_model(prints / "sub" / "4.stl", MESHES[5])
    shapes.sync(prints / "sub")
    (doubt,) = shapes.sync(prints).ambiguous
    assert "metadata stays with prints/sub/4.stl" in doubt


def test_hundreds_of_identical_files_are_followed_to_another_folder(shapes, tmp_path):
    content = write_model(tmp_path / "lib" / "old" / "0.stl", box(1, 2, 3)).read_bytes()
    for number in range(1, 510):  # too many to weigh every pair
        (tmp_path / "lib" / "old" / f"{number}.stl").write_bytes(content)
    shapes.add(tmp_path / "lib")
    shapes.update("lib/old/7.stl", {"note": "seven"})
    copy_afresh(tmp_path / "lib" / "old", tmp_path / "lib" / "new")
    assert len(shapes.sync(tmp_path / "lib").renamed) == 510
    assert notes(shapes) == {"lib/new/7.stl": "seven"}


def test_a_shape_stays_while_another_copy_of_the_library_has_it(shapes, prints, tmp_path):
    note_each(shapes)
    copy = shutil.copytree(prints, tmp_path / "y" / "prints")
    shapes.sync(copy)
    (copy / "0.stl").unlink()
    assert shapes.sync(copy).removed == []
    assert shapes.get("prints/0.stl").source == (prints / "0.stl").resolve().as_posix()
    (prints / "0.stl").unlink()
    write_model(copy / "0.stl", MESHES[9])
    shapes.sync([prints, copy], replace=True)
    assert shapes.file("prints/0.stl").content == (copy / "0.stl").read_bytes()


@pytest.mark.parametrize(
    ("name", "added_first"), [("prints", False), ("prints", True), ("new", False)]
)
def test_a_moved_library_is_still_followed(shapes, prints, tmp_path, name, added_first):
    note_each(shapes)
    (tmp_path / "disk").mkdir()
    moved = prints.rename(tmp_path / "disk" / name)
    (moved / "0.stl").unlink()
    (moved / "1.stl").rename(moved / "one.stl")
    if added_first:
        shapes.add(moved)
    assert shapes.sync(moved).removed == ["prints/0.stl"]
    kept = {f"{name}/{new}.stl": f"prints/{old}.stl" for new, old in (("one", 1), (2, 2), (3, 3))}
    assert (notes(shapes), len(shapes)) == (kept, 3)


def test_a_sync_fetches_only_the_shapes_of_its_own_folder(shapes, prints, tmp_path, monkeypatch):
    shutil.copytree(prints, tmp_path / "prints-2")
    shapes.add(tmp_path / "prints-2")
    fetched, stream_folders = [], shapes._service.stream_folders

    def recorded(*arguments):
        pages = list(stream_folders(*arguments))
        fetched.extend(shape.id for page in pages for shape in page.shapes)
        return pages

    monkeypatch.setattr(shapes._service, "stream_folders", recorded)
    (prints / "0.stl").unlink()
    write_model(prints / "4.stl", MESHES[4])
    report = shapes.sync(prints)
    assert (report.new, report.removed) == (["prints/4.stl"], ["prints/0.stl"])
    assert sorted(fetched) == [f"prints/{number}.stl" for number in range(4)]


def test_an_unmounted_library_of_the_same_name_is_left_alone(shapes, prints, tmp_path):
    other = tmp_path / "other" / "prints"
    write_model(other / "x.stl", MESHES[0])
    write_model(other / "y.stl", MESHES[9])
    shutil.rmtree(prints)
    assert (shapes.sync(other).removed, len(shapes)) == ([], 6)


def test_watch_outlives_its_folder_and_names_that_are_not_utf8(shapes, prints):
    shapes.update("prints/0.stl", {"note": "kept"})
    stop = threading.Event()
    deadline = threading.Timer(120, stop.set)
    deadline.start()
    changes = shapes.watch(prints, sync=True, stop=stop)
    next(changes)
    shutil.rmtree(prints)
    assert "no such file" in next(changes).problem
    for number in range(4):
        write_model(prints / f"{number}.stl", MESHES[number])
    odd = os.fsdecode(b"caf\xe9.stl") if sys.platform == "linux" else "caf%E9.stl"
    write_model(prints / odd, MESHES[9])
    assert any("prints/caf%E9.stl" in shapes for _ in changes)
    (prints / "0.stl").unlink()
    assert any(change.removed for change in changes)
    write_model(prints / "0.stl", MESHES[0])
    assert any(notes(shapes) == {"prints/0.stl": "kept"} for _ in changes)
    deadline.cancel()


def test_a_plain_watch_adds_only_what_changed_and_removes_nothing(shapes, prints):
    stop = threading.Event()
    deadline = threading.Timer(120, stop.set)
    deadline.start()
    changes = shapes.watch(prints, prefix="mine/", stop=stop)
    next(changes)
    (prints / "0.stl").unlink()
    write_model(prints / "deep" / "er" / "5.stl", MESHES[5])
    report = next(changes).adding
    deadline.cancel()
    assert (report.added, report.unchanged, len(shapes)) == (1, 0, 5)
    assert "mine/prints/deep/er/5.stl" in shapes
