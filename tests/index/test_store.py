import gc
import random
import threading
from pathlib import Path

import fsspec
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

import meshdex
from meshdex_index.store import PIECE_BYTES, FileStore
from meshdex_index.values import address
from tests.models import generated, write_model
from tests.systems import only_on_linux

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
        (tmp_path / "mount").rmdir()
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


def test_a_file_system_that_needs_its_folders_made_gets_them(tmp_path):
    with meshdex.open(tmp_path / "db", store=f"local://{tmp_path}/new/store") as shapes:
        assert shapes.add(A, id="a").added == 1
    assert len(list(tmp_path.glob("new/store/*/*.zst"))) == 1


@pytest.fixture
def unlistable_bucket(monkeypatch):
    """An S3 server that answers as it does to a role without ListBucket."""
    s3 = DomainDispatcherApplication(create_backend_app)

    def deny(environ, start):
        is_read = environ["REQUEST_METHOD"] in ("GET", "HEAD")
        answer = []
        body = list(s3(environ, lambda *given: answer.extend(given)))
        if is_read and (answer[0][:3] == "404" or environ["PATH_INFO"].strip("/") == "unlisted"):
            start("403 Forbidden", [])
            return [b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"]
        start(*answer)
        return body

    server = make_server("127.0.0.1", 0, deny, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    settings = {"endpoint_url": f"http://127.0.0.1:{server.port}", "key": "test", "secret": "test"}
    monkeypatch.setitem(fsspec.config.conf, "s3", settings)
    fsspec.filesystem("s3").call_s3("create_bucket", Bucket="unlisted")
    yield "s3://unlisted/files"
    server.shutdown()


def test_a_bucket_needs_no_right_to_list_it(unlistable_bucket):
    store, key = FileStore(unlistable_bucket, "ours"), address(b"model")
    store.claim()
    store.put({key: b"model"})
    assert [store.get(key), *store.pieces(key)] == [b"model"] * 2
    with pytest.raises(meshdex.ConflictError, match="another database"):
        FileStore(unlistable_bucket, "theirs").claim()
    store.delete(key)
    for read in (store.get, lambda key: list(store.pieces(key))):
        with pytest.raises(FileNotFoundError):
            read(key)


def test_pieces_make_up_the_file_and_notice_one_that_is_cut_short(tmp_path):
    content = random.Random(0).randbytes(2 * PIECE_BYTES + 1)
    store, key = FileStore(str(tmp_path), "ours"), address(content)
    store.put({key: content})
    assert b"".join(store.pieces(key)) == content
    assert max(map(len, store.pieces(key))) == PIECE_BYTES
    store.put_packed(key, store.get_packed(key)[:PIECE_BYTES])
    with pytest.raises(FileNotFoundError, match="damaged"):
        list(store.pieces(key))


@only_on_linux("list of mapped files")
def test_a_closed_database_keeps_no_file_mapped(tmp_path):
    """Windows could not delete or move it."""
    gc.disable()
    try:
        with meshdex.open(tmp_path) as shapes:
            shapes.add(A, id="a")
            shapes.add(B, id="b")
            shapes.search(id="a")
            shapes.families()
            assert ".records" in Path("/proc/self/maps").read_text().partition(str(tmp_path))[2]
        assert str(tmp_path) not in Path("/proc/self/maps").read_text()
    finally:
        gc.enable()
