import shutil
import threading

import pytest

import meshdex
from tests.models import generated, write_model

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
