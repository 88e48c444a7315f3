import ntpath
import os
import sys
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest

from meshdex.sources import Source, locations, scan
from meshdex.sources.file_status import inode_of
from meshdex.sources.locations import local_path, location_of, verbatim, with_origin
from meshdex.sources.names import as_id
from meshdex.sources.roots import is_url, without_file_scheme


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(locations, "os", SimpleNamespace(path=ntpath, sep="\\"))
    monkeypatch.setattr(locations, "Path", PureWindowsPath)


@pytest.mark.parametrize("origin", ["", "//desk"])
@pytest.mark.parametrize("folder", ["C:\\", "C:\\lib", r"\\nas\share\lib"])
def test_a_windows_file_lies_in_its_folder_and_is_found_again(windows, origin, folder):
    path = ntpath.join(folder, "sub", "a.stl")
    root, file = (with_origin(origin, location_of(each)) for each in (folder, path))
    assert file == root.rstrip("/") + "/sub/a.stl"
    assert local_path(origin, file) == PureWindowsPath(path)


@pytest.mark.parametrize("origin", ["", "//desk"])
@pytest.mark.parametrize("other", ["//desk2/lib/a.stl", "//lab/C:/a.stl", "s3://lib/a.stl"])
def test_another_machines_path_is_not_local(origin, other):
    assert local_path(origin, other) is None


def test_system_calls_get_paths_that_may_be_long(windows):
    assert verbatim(r"C:\lib\aux.stl") == r"\\?\C:\lib\aux.stl"
    assert verbatim(verbatim(r"\\nas\share\a.stl")) == r"\\?\UNC\nas\share\a.stl"


def test_a_drive_is_no_scheme():
    assert not is_url("C://lib")
    assert without_file_scheme("file:///C:/my%20lib") == "C:/my lib"


def test_half_of_a_surrogate_pair_is_escaped():
    assert as_id("\ud83d.stl") == "%3D.stl"


def test_files_differ_on_a_drive_that_numbers_none():
    assert len({inode_of(path, SimpleNamespace(st_ino=0)) for path in ("a", "b")}) == 2


def test_a_path_may_be_long_and_a_name_that_of_a_device(tmp_path):
    path = tmp_path.joinpath(*["f" * 60] * 5, "aux.stl")
    os.makedirs(verbatim(str(path.parent)))  # noqa: PTH103
    type(path)(verbatim(str(path))).write_bytes(b"a")
    (found,) = scan([str(tmp_path)])
    assert (found.location, found.read()) == (path.as_posix(), b"a")


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has junctions")
def test_a_junction_is_a_link(write, tmp_path):
    import _winapi

    write({"m/a.stl": "a"})
    try:
        _winapi.CreateJunction(str(tmp_path / "m"), str(tmp_path / "m/loop"))
    except OSError as error:
        pytest.skip(f"this disk has no junctions: {error}")
    assert [each.id for each in scan([f"{tmp_path}/m"]) if isinstance(each, Source)] == ["m/a.stl"]
