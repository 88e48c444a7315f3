"""What is no longer needed does not stay."""

import sqlite3
from contextlib import closing

import pytest

import meshdex
from meshdex_index.catalog import changes
from meshdex_index.values import AddOptions
from tests.models import ranked


def answers(shapes):
    return [
        ranked(shapes.search(id=shape_id, k=100, where=where))
        for shape_id in shapes.ids()
        for where in (None, {"n": 1})
    ]


def test_a_replica_that_falls_behind_the_trimmed_log_reloads(location, library, monkeypatch):
    monkeypatch.setattr(changes, "KEPT", 2)
    with meshdex.open(**location) as writer, meshdex.open(**location) as behind:
        writer.add(library / "mug", metadata={"n": 1})
        assert answers(behind) == answers(writer)
        removed, edited, replaced, _ = writer.ids()
        writer.remove(removed)
        writer.update(edited, {"n": 2})
        writer.add(next((library / "tree").iterdir()), id=replaced, replace=True)
        writer.add(library / "nut", metadata={"n": 1})
        assert changes.count_since(writer._service.catalog, 1, 0) == 3
        assert answers(behind) == answers(writer)
        with meshdex.open(**location) as fresh:
            assert answers(behind) == answers(fresh)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("is_from_first_release", [False, True])
def test_a_dropped_collection_gives_its_space_back(tmp_path, library, is_from_first_release):
    with meshdex.open(tmp_path) as kept:
        kept.add(library / "mug")
    if is_from_first_release:
        with closing(sqlite3.connect(tmp_path / "catalog.sqlite")) as catalog:
            catalog.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    before = size_of(tmp_path)
    with meshdex.open(tmp_path, "doomed") as doomed, meshdex.open(tmp_path) as kept:
        doomed.add(library)
        doomed.search(id=doomed.ids()[0])
        assert size_of(tmp_path) > 3 * before
        doomed.drop()
        assert size_of(tmp_path) < 1.5 * before
        assert all(kept.file(shape_id).content for shape_id in kept.ids())


def test_a_drop_spares_the_files_that_another_add_may_count_on(location, library):
    with meshdex.open(**location, collection="doomed") as doomed:
        doomed.add(library / "mug")
        key, store = doomed.get(doomed.ids()[0]).sha256, doomed._service.database.store
        doomed._service.start_job("default", AddOptions())
        doomed.drop()
        assert store.get(key)


def test_the_index_of_a_collection_dropped_elsewhere_is_deleted(tmp_path, library):
    with meshdex.open(tmp_path / "db", "doomed", index_folder=tmp_path / "here") as doomed:
        doomed.add(library / "mug")
        doomed.search(id=doomed.ids()[0])
    assert size_of(tmp_path / "here")
    with meshdex.open(tmp_path / "db", "doomed") as elsewhere:
        elsewhere.drop()
    with meshdex.open(tmp_path / "db", index_folder=tmp_path / "here") as shapes:
        shapes._service.database.tidy()
    assert not size_of(tmp_path / "here")
