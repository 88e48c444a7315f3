import pytest

import meshdex
from tests.models import generated, write_model

A, B = (shape.mesh for shape in generated(2))


def test_two_databases_cannot_share_a_store(tmp_path):
    with meshdex.open(tmp_path / "one", store=tmp_path / "store") as shapes:
        shapes.add(A, id="a")
    with pytest.raises(meshdex.ConflictError, match="another database"):
        meshdex.open(tmp_path / "two", store=tmp_path / "store")
    meshdex.open(tmp_path / "two").close()
    with (
        meshdex.open(tmp_path / "two", store=tmp_path / "store") as shapes,
        pytest.raises(meshdex.ConflictError, match="another database"),
    ):
        shapes.add(B, id="b")


def test_a_mistyped_store_is_not_recorded(tmp_path):
    with pytest.raises(meshdex.UnavailableError, match="file store"):
        meshdex.open(tmp_path, store="nowhere://files")
    with meshdex.open(tmp_path) as shapes:
        assert shapes.add(A, id="a").added == 1


def test_nothing_is_written_to_an_empty_mount_point(tmp_path):
    with meshdex.open(tmp_path / "db", store=tmp_path / "mount") as shapes:
        shapes.add(A, id="a")
        (tmp_path / "mount").rename(tmp_path / "away")
        (tmp_path / "mount").mkdir()
        for call in (lambda: shapes.add(B, id="b"), lambda: shapes.file("a")):
            with pytest.raises(meshdex.UnavailableError, match="mounted"):
                call()
        (tmp_path / "away").rename(tmp_path / "mount")
        assert shapes.add(B, id="b").added == 1


def test_adding_again_mends_a_damaged_copy(tmp_path):
    path = write_model(tmp_path / "a.stl", A)
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(path)
        next(tmp_path.glob("db/files/*/*.zst")).write_bytes(b"rot")
        with pytest.raises(meshdex.MeshError, match="damaged"):
            shapes.file("a.stl")
        shapes.add(path, replace=True)
        assert shapes.file("a.stl").content == path.read_bytes()


def test_a_database_made_among_models_does_not_hide_them(tmp_path):
    write_model(tmp_path / "models" / "a.stl", A)
    with meshdex.open(tmp_path / "models") as shapes:
        assert shapes.add(tmp_path / "models").added == 1
        assert (shapes.sync(tmp_path / "models").removed, len(shapes)) == ([], 1)
