import errno
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from meshdex_shapes import durable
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


def test_on_windows_a_file_is_replaced_once_its_reader_has_closed_it(tmp_path, monkeypatch):
    monkeypatch.setattr(durable, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(durable, "_BUSY_PAUSES", [0, 0])
    monkeypatch.setattr(Path, "replace", Mock(side_effect=[PermissionError, PermissionError, None]))
    write_atomically([(tmp_path / "a", b"new")])
    monkeypatch.setattr(Path, "replace", Mock(side_effect=PermissionError))
    with pytest.raises(PermissionError):
        write_atomically([(tmp_path / "a", b"new")])


def test_on_macos_the_disks_cache_is_emptied_once_for_a_batch(tmp_path, monkeypatch):
    fcntl, files = Mock(), [(tmp_path / name, b"new") for name in "abc"]
    monkeypatch.setattr(durable, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    write_atomically(files)
    assert [call.args[1] for call in fcntl.fcntl.call_args_list] == [fcntl.F_FULLFSYNC]
    fcntl.fcntl.side_effect = OSError(errno.ENOTSUP, "a network share")
    write_atomically(files)
    fcntl.fcntl.side_effect = OSError(errno.EIO, "a failing disk")
    with pytest.raises(OSError, match="failing"):
        write_atomically(files)
