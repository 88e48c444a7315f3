"""A database of each released format still opens, whole. `write_fixture` makes the next one."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest
import sqlalchemy as sa
import trimesh
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import meshdex
from meshdex_index.backup import restore
from meshdex_index.catalog import schema
from meshdex_index.settings import Settings
from tests.assemblies import PARTS, WRITERS, which_part

STORED = Path(__file__).with_name("stored")
BOX = trimesh.creation.box((10, 20, 40))
RING = trimesh.creation.annulus(4, 9, 3, sections=12)


def write_fixture(scratch):
    with meshdex.open(scratch) as shapes, meshdex.open(scratch, "plates") as plates:
        shapes.add(BOX, id="box", units="in", metadata={"material": "pla", "grams": 12})
        shapes.add([meshdex.ModelFile("ring.stl", RING.export(file_type="stl"))])
        shapes.add(meshdex.ModelFile("empty.stl", b""))
        shapes.evaluate(methods="d2")
        shapes.evaluations.schedule("nightly", "0 3 * * *", "material")
        plates.add(BOX + RING.copy().apply_translation((50, 0, 0)), id="plate", parts=True)
    shutil.rmtree(scratch / "indexes", ignore_errors=True)
    shutil.make_archive(STORED / schema.REVISION, "zip", scratch)


def test_the_current_format_has_a_fixture():
    assert (STORED / f"{schema.REVISION}.zip").exists()


@pytest.mark.parametrize("archive", sorted(STORED.glob("*.zip")), ids=lambda path: path.stem)
def test_a_stored_database_opens_whole(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    with meshdex.open(tmp_path) as shapes, meshdex.open(tmp_path, "plates") as plates:
        assert (shapes.ids(), plates.ids()) == (
            ["box", "ring.stl"],
            ["plate", "plate#1", "plate#2"],
        )
        box = shapes.get("box")
        assert box.metadata == {"material": "pla", "grams": 12}
        assert list(shapes.find("PLA bo")) == [box]
        if box.closed is None:
            with pytest.raises(meshdex.ConflictError, match="reindex"):
                shapes.find(where="shape.volume>0")
        assert box.extents == pytest.approx((1016, 508, 254))
        assert shapes.file("ring.stl").content == RING.export(file_type="stl")
        assert [run.kind for run in shapes.evaluations.list()] == ["robustness"]
        assert [each.name for each in shapes.evaluations.schedules()] == ["nightly"]
        for collection, expected in ((shapes, "ring.stl"), (plates, "plate")):
            assert collection.search(RING, k=1)[0].file == expected  # before any reindex
            assert not collection.reindex().failed
            hit = collection.search(RING, k=1)[0]
            assert (hit.file, hit.similarity) == (expected, pytest.approx(1, abs=0.01))
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(tmp_path / "catalog.sqlite")))
    with engine.connect() as connection:
        ours = {"include_name": lambda name, *_: not str(name).startswith("word_index")}
        context = MigrationContext.configure(connection, opts=ours)
        assert compare_metadata(context, schema.tables) == []
    engine.dispose()


@pytest.mark.parametrize("archive", sorted(STORED.glob("*.zip")), ids=lambda path: path.stem)
def test_a_backup_of_any_format_is_restored_and_left_as_it_was(archive, location, tmp_path):
    shutil.unpack_archive(archive, tmp_path / "backup")
    before = (tmp_path / "backup" / "catalog.sqlite").read_bytes()
    assert restore(tmp_path / "backup", Settings(**location)).shapes == 5
    assert (tmp_path / "backup" / "catalog.sqlite").read_bytes() == before
    with meshdex.open(**location) as shapes:
        assert shapes.search(RING, k=1)[0].id == "ring.stl"
        assert [shape.id for shape in shapes.find("ing.s")] == ["ring.stl"]


@pytest.mark.parametrize("archive", sorted(STORED.glob("bodies/*.zip")), ids=lambda path: path.stem)
def test_each_bodys_metadata_outlasts_the_upgrade(archive, tmp_path):
    """That release stored `assemblies.WRITERS`' files with `parts`, and each body was tagged."""
    shutil.unpack_archive(archive, tmp_path)
    with meshdex.open(tmp_path) as shapes:
        report = shapes.reindex()
        assert (report.failed, shapes.status().stale) == ([], 0)
        bodies = [shape for shape in shapes if shape.body]
        assert len(bodies) == len(PARTS) * len(WRITERS)
        for body in bodies:
            part = which_part(meshdex.read(shapes.extract(body.id, "ply")))
            assert body.metadata == {"project": "rig", "part": part}, body.id
        # The first release read hidden meshes too.
        lost = [("a.fbx#1", "hidden")] if archive.stem == "0001" else []
        assert [(each.id, each.metadata["part"]) for each in shapes.removed()] == lost
        assert len(report.warnings) == len(lost)


def test_stored_duplicates_outlast_the_upgrade_until_their_files_change(tmp_path):
    shutil.unpack_archive(STORED / "bodies" / "0002.zip", tmp_path)
    with meshdex.open(tmp_path) as shapes:
        assert shapes.last_duplicates()[0].ids == ["a.3mf", "copy.3mf", "a.step"]
        shapes.add(BOX, id="copy.3mf", replace=True)
        assert shapes.last_duplicates()[0].ids == ["a.3mf", "a.step"]


@pytest.mark.parametrize("version", ["0001", "0002"])
@pytest.mark.parametrize("chosen", ["left-ring.stl", "left/ring.stl"])
def test_a_chosen_id_that_ends_in_its_files_name_outlasts_a_sync(version, chosen, tmp_path):
    shutil.unpack_archive(STORED / f"{version}.zip", tmp_path / "db")
    (folder := tmp_path.resolve() / "lib").mkdir()
    (folder / "moved.stl").write_bytes(RING.export(file_type="stl"))
    with contextlib.closing(sqlite3.connect(tmp_path / "db" / "catalog.sqlite")) as old, old:
        change = "UPDATE shapes SET id = ?, file = ?, source = ? WHERE id = 'ring.stl'"
        old.execute(change, (chosen, chosen, (folder / "ring.stl").as_posix()))
    with meshdex.open(tmp_path / "db") as shapes:
        assert shapes.sync(folder).moved == [chosen]


def test_a_schedule_that_only_celery_could_read_keeps_its_times(tmp_path):
    shutil.unpack_archive(STORED / "0001.zip", tmp_path)
    with contextlib.closing(sqlite3.connect(tmp_path / "catalog.sqlite")) as old, old:
        old.execute("UPDATE schedules SET timing = '*/30 22-1 * * fri-mon'")
    with meshdex.open(tmp_path) as shapes:
        assert shapes.evaluations.schedules()[0].when == "*/30 0,1,22,23 * * 0,1,5,6,7"
