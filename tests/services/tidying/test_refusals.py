"""What must stay, whatever a plan says."""

import errno
import os
import shutil
import unicodedata
from pathlib import Path

import pytest

import meshdex
from meshdex.tidying.aside import Aside
from meshdex_shapes.geometry.writing import obj_bytes, stl_bytes
from tests.services.tidying.folders import (
    files_in,
    inside,
    part,
    state_of,
    stl,
    three_mf,
    turned,
    write,
    zipped,
)
from tests.shapes.machined import mesh, rod
from tests.systems import needs_links, only_on_linux

ORDINARY = Path(__file__).parents[2] / "mesh-files" / "ordinary"
TWINS = {"a.stl": stl(0), "a (1).stl": stl(0)}


class Prints:
    def __init__(self, shapes, home):
        self.shapes, self.folder, self.aside = shapes, home / "prints", home / "aside"
        self.saved = home / "plan.csv"

    def plan(self, files, **adding):
        """Returns the names of what can go."""
        self.shapes.add(write(self.folder, files), **adding)
        plan = self.shapes.plan_tidy()
        plan.save(self.saved)
        return sorted(Path(step.path).relative_to(self.folder).as_posix() for step in plan.moves)

    def edit(self, old, new):
        self.saved.write_bytes(self.saved.read_bytes().replace(old.encode(), new.encode()))

    def tidy(self):
        return self.shapes.tidy(self.saved, self.aside)

    def refusal(self):
        before, report = state_of(self.folder, self.shapes), self.tidy()
        assert state_of(self.folder, self.shapes) == before
        assert not self.aside.exists()
        return next(iter(report.refused.values()))


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return tmp_path_factory.mktemp("refusals") / "shapes.meshdex"


@pytest.fixture
def prints(database, tmp_path):
    with meshdex.open(database, tmp_path.name) as shapes:
        yield Prints(shapes, tmp_path.resolve())


def ordinary(*names):
    return {name: (ORDINARY / name).read_bytes() for name in names}


def test_an_export_goes_for_its_original_but_a_finer_mesh_stays(prints):
    files = ordinary("step_mm.step", "ply_binary.ply", "obj_vertex_colours.obj")
    coarse, fine = (stl_bytes(mesh(rod(20, 5, sides))) for sides in (24, 96))
    files |= {"rod.stl": coarse, "rod copy.stl": fine}
    assert prints.plan(files) == ["ply_binary.ply"]


@pytest.mark.parametrize(
    ("earlier", "later"), [("v9", "v10"), ("v2", "v2.1"), ("Rev 1", "current")]
)
def test_the_latest_version_of_a_design_stays_whole(prints, earlier, later):
    own = {f"{earlier}/b.stl": stl(1), f"{later}/b.stl": stl(2)}
    shared = {f"{version}/a.stl": stl(0) for version in (earlier, later)}
    assert prints.plan(own | shared) == [f"{earlier}/a.stl"]


@pytest.mark.parametrize("name", TWINS)
@pytest.mark.parametrize("change", ["edited", "edited and synced", "deleted"])
def test_a_stale_plan_moves_nothing(prints, name, change):
    assert prints.plan(TWINS) == ["a (1).stl"]
    write(prints.folder, {name: turned(0)})
    if change == "deleted":
        (prints.folder / name).unlink()
    if change == "edited and synced":
        prints.shapes.sync(prints.folder)
    assert prints.refusal()


def test_a_folder_that_has_gained_a_file_stays(prints):
    assert prints.plan({"kit/a.stl": stl(0), "kit (1)/a.stl": stl(0)}) == ["kit (1)"]
    write(prints.folder, {"kit (1)/notes.txt": b"mine"})
    assert prints.refusal() == "holds notes.txt, which has no copy that stays"


def test_the_keeper_may_be_chosen_by_hand_but_not_moved_too(prints):
    prints.plan(TWINS)
    prints.edit('"keep"', "MOVE")
    assert prints.refusal() == "has no copy that stays"
    prints.edit('"move"', "keep")
    prints.tidy()
    assert list(files_in(prints.folder)) == ["a (1).stl"]


def test_a_folder_stays_if_the_plan_keeps_a_file_in_it(prints):
    prints.plan({"kit/a.stl": stl(0), "kit (1)/a.stl": stl(0)})
    prints.edit("kit/a.stl", "kit (1)/a.stl")
    assert "the plan also keeps" in prints.refusal()


def test_a_slicer_project_goes_only_when_its_row_is_changed(prints):
    assert prints.plan({"z.stl": stl(0), "a.3mf": three_mf(part(0), "infill")}) == []
    prints.edit(f'"keep","{prints.folder.as_posix()}/a', f'"move","{prints.folder.as_posix()}/a')
    prints.tidy()
    assert list(files_in(prints.folder)) == ["z.stl"]


def test_a_mistyped_action_stops_all(prints):
    prints.plan(TWINS)
    prints.edit('"keep"', "delete")
    with pytest.raises(meshdex.InputError, match="line 3: the action is keep or move"):
        prints.tidy()
    assert files_in(prints.folder) == TWINS


@only_on_linux("freedom in names")
def test_a_plan_survives_a_spreadsheet_and_odd_names(prints):
    names = [unicodedata.normalize("NFD", "é copy.stl"), '=a;"b" copy\n.stl', "\udcff copy.stl"]
    files = {"a.stl": stl(0), "old /a.stl": stl(0)} | dict.fromkeys(names, stl(0))
    prints.plan(files)
    text = prints.saved.read_text("utf-8-sig").replace('","', '";"').replace('",', '";')
    prints.saved.write_text("My plan\n\n" + text.replace(',"', ';"'), "utf-16")
    assert (len(prints.tidy().moved), list(files_in(prints.folder))) == (4, ["a.stl"])
    assert not prints.shapes.undo_tidy(prints.aside).refused
    assert (files_in(prints.folder), len(prints.shapes)) == (files, 5)


def test_side_files_stay_with_what_needs_them(prints):
    painted = b"mtllib a.mtl\n" + obj_bytes(part(0))
    scene = ordinary("gltf_external.gltf", "gltf_external.bin")
    files = {"red/a.obj": painted, "red/a.mtl": b"map_Kd a.png", "red/a.png": b"red"}
    files |= {"blue/a.obj": painted, "blue/a.mtl": b"map_Kd a.png", "blue/a.png": b"blue"}
    files |= {"b.stl": stl(1), "old/meshes/b.stl": stl(1)}
    files |= {"old/urdf/robot.urdf": b'<mesh filename="package://robot/meshes/b.stl"/>'}
    files |= inside("scene", scene) | inside("scene (1)", scene)
    assert prints.plan(files) == ["scene (1)"]


def test_identical_files_in_other_units_are_not_copies(prints):
    write(prints.folder, {"b.stl": stl(0)})
    prints.shapes.add(prints.folder, units="in")
    assert prints.plan({"a.stl": stl(0)}) == []
    prints.saved.write_text(f"action,path\nmove,{prints.folder / 'b.stl'}")
    assert prints.refusal()


def test_an_archive_that_cannot_be_read_in_full_goes_only_for_its_twin(prints):
    archive = zipped({"a.stl": stl(0), "../notes.txt": "mine"})
    files = {"a.stl": stl(0), "kit.zip": archive, "kit (1).zip": archive}
    assert prints.plan(files, metadata={"by": "me"}) == ["kit (1).zip"]
    prints.shapes.update("prints/kit (1).zip/a.stl", {"grams": 5})
    prints.tidy()
    assert [shape.metadata.get("grams") for shape in prints.shapes] == [None, 5]


@needs_links
def test_links_and_what_they_lead_to_stay(prints):
    write(prints.folder, {"a.stl": stl(0), "old/a.stl": stl(0), "tmp/a.stl": stl(0)})
    (prints.folder / "favourite.stl").symlink_to("old/a.stl")
    (prints.folder / "tmp" / "back").symlink_to("..")
    os.link(prints.folder / "a.stl", prints.folder / "a (1).stl")
    assert prints.plan({}) == ["a (1).stl", "tmp/a.stl"]
    assert prints.tidy().bytes == len(stl(0))  # the hard link takes no room


def test_nothing_is_copied_to_another_drive(prints, monkeypatch):
    def across_drives(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    prints.plan(TWINS)
    prints.shapes.update("prints/a (1).stl", {"grams": 5})
    monkeypatch.setattr(os, "rename", across_drives)
    assert "must be on the same drive" in prints.refusal()


def test_a_file_comes_back_if_its_keeper_goes_at_the_same_moment(prints, monkeypatch):
    prints.plan(TWINS)
    take = Aside.take
    monkeypatch.setattr(
        Aside, "take", lambda *move: (take(*move), (prints.folder / "a.stl").unlink())
    )
    assert "its keeper changed" in str(prints.tidy().refused)
    assert list(files_in(prints.folder)) == ["a (1).stl"]


def test_nothing_is_overwritten_on_either_way(prints):
    prints.plan(TWINS)
    with pytest.raises(meshdex.InputError, match="is not empty"):
        prints.shapes.tidy(prints.saved, prints.folder)
    prints.tidy()
    prints.plan({"a (1).stl": turned(0)})
    prints.tidy()
    assert len(prints.shapes.undo_tidy(prints.aside).refused) == 1
    assert files_in(prints.folder)["a (1).stl"] == turned(0)
    assert files_in(prints.aside)["prints/a (1).stl"] == stl(0)


def test_metadata_stays_with_the_keeper_if_the_copy_was_deleted(prints):
    prints.plan(TWINS)
    prints.shapes.update("prints/a (1).stl", {"grams": 5})
    prints.tidy()
    shutil.rmtree(prints.aside / "prints")
    assert "no longer in the folder aside" in str(prints.shapes.undo_tidy(prints.aside).refused)
    assert prints.shapes.get("prints/a.stl").metadata == {"grams": 5}


def test_what_was_moved_aside_is_never_a_keeper(prints):
    prints.plan({"a.stl": stl(0), "b.stl": stl(0)})
    prints.tidy()
    prints.shapes.add(prints.aside / "prints", prefix="aside/")
    assert prints.plan({}) == []
