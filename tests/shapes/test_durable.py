import pytest

from meshdex_shapes.durable import write_atomically


def test_files_appear_whole_and_in_new_folders(tmp_path):
    files = {tmp_path / name: name.encode() * 9000 for name in ("a/one", "a/two", "b/one")}
    write_atomically(files.items())
    assert {path: path.read_bytes() for path in tmp_path.glob("*/*")} == files


def test_a_failure_leaves_what_was_there(tmp_path):
    (kept := tmp_path / "kept").write_bytes(b"old")
    with pytest.raises(OSError):
        write_atomically([(kept, b"new"), (kept / "under a file", b"new")])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == {kept: b"old"}
