import functools
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import meshdex
from meshdex_index.backup import backup, restore
from meshdex_index.settings import Settings
from tests.models import generated, ranked
from tests.servers import command, postgres_location
from tests.systems import not_on_windows

A, B = (shape.mesh for shape in generated(2, seed=3))


def contents(shapes):
    first = shapes.ids()[0]
    return (
        list(shapes),
        shapes.file(first),
        ranked(shapes.search(id=first)),
        shapes.evaluations.list(),
    )


@pytest.mark.parametrize(
    ("location", "target"), [("sqlite", "postgres"), ("postgres", "sqlite")], indirect=["location"]
)
def test_a_live_database_is_restored_whole_and_goes_on(
    location, target, postgres, library, tmp_path
):
    with meshdex.open(**location, keep_unused_seconds=0) as shapes:
        shapes.add(library, metadata={"n": 1})
        shapes.add(A, id="z")
        shapes.evaluate("folders", methods="d2")
        expected = contents(shapes)
        copied = backup(
            Settings(**location),
            tmp_path / "backup",
            progress=lambda *_: shapes.remove(shapes.ids(), missing_ok=True),
        )
        assert (copied.shapes, copied.files, copied.lost, len(shapes)) == (65, 65, [], 0)
    new = {"db": str(tmp_path / "restored")}
    if target == "postgres":
        new = postgres_location(postgres, tmp_path / "restored")
    with meshdex.open(**new) as shapes:
        assert shapes.search(A) == []
        restore(tmp_path / "backup", Settings(**new))
        assert contents(shapes) == expected
        assert shapes.add(B, id="z", replace=True).replaced == 1
        assert shapes.search(B, k=1)[0].id == "z"
    with meshdex.open(collection="more", **new) as more:
        assert len(more) == 0
    with pytest.raises(meshdex.ConflictError, match="in use"):
        restore(tmp_path / "backup", Settings(**new))


def test_a_backup_overwrites_nothing_and_names_damaged_files(tmp_path):
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(A, id="a")
        content = shapes.get("a").sha256
    with pytest.raises(meshdex.ConflictError, match="exists"):
        backup(Settings(db=str(tmp_path / "db")), tmp_path)
    next(tmp_path.glob("db/files/*/*.zst")).write_bytes(b"rot")
    assert backup(Settings(db=str(tmp_path / "db")), tmp_path / "backup").lost == [content]


def test_a_database_from_a_newer_release_is_refused_untouched(tmp_path):
    meshdex.open(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE alembic_version SET version_num = '9999'")
    before = {path: path.read_bytes() for path in tmp_path.glob("catalog*")}
    with pytest.raises(meshdex.ConflictError, match="newer"):
        meshdex.open(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.glob("catalog*")} == before


@not_on_windows("modes of folders")
def test_a_backup_is_restored_from_a_folder_that_cannot_be_written(tmp_path):
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(A, id="a")
    folder = tmp_path / "read only #1?"
    backup(Settings(db=str(tmp_path / "db")), folder)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    # Root writes anywhere, until it gives up the right to.
    plain = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)
    subprocess.run([*plain, *command("restore", folder, "--db", tmp_path / "new")], check=True)
    with meshdex.open(tmp_path / "new") as shapes:
        assert shapes.ids() == ["a"]


SIGNALLED = """
import os, sys
from meshdex.cli import run
from meshdex_index import backup
backup._copy_files = lambda *_: os.kill(os.getpid(), int(os.environ["SIGNAL"]))
run()
"""


@not_on_windows("SIGKILL")
def test_an_interrupted_backup_leaves_nothing_for_long(tmp_path):
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(A, id="a")
    backups, source = tmp_path / "backups", Settings(db=str(tmp_path / "db"))
    for number, left in ((signal.SIGTERM, 0), (signal.SIGKILL, 1)):
        arguments = ["-c", SIGNALLED, "backup", backups / "monday", "--db", source.db]
        subprocess.run([sys.executable, *arguments], env={**os.environ, "SIGNAL": f"{number:d}"})
        assert len(list(backups.iterdir())) == left
    # The inner one starts while the outer one writes.
    inner = functools.cache(lambda: backup(source, backups / "inner"))
    backup(source, backups / "outer", progress=lambda *_: inner())
    assert sorted(path.name for path in backups.iterdir()) == ["inner", "outer"]
    with meshdex.open(backups / "outer") as shapes:
        assert shapes.file("a").content
