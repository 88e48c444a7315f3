import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex.sources import Rejected, Skipped, Source, load_file, scan
from meshdex.sources.file_status import revision_of
from meshdex.sources.names import as_id
from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError, NotFoundError
from tests.systems import needs_links, not_on_windows, only_on_linux


def ids(found, kind=Source):
    return [item.id for item in found if isinstance(item, kind)]


def test_ids_start_at_the_folder_and_come_sorted(write, tmp_path):
    write({"models/b.STL": "b", "models/a/z.obj": "z", "models/cafe\u0301.off": "c"})
    found = list(scan([f"{tmp_path}/models/"], prefix="lib/"))
    assert ids(found) == ["lib/models/a/z.obj", "lib/models/b.STL", "lib/models/café.off"]
    assert [source.read() for source in found] == [b"z", b"b", b"c"]
    assert (found[1].name, found[1].location) == ("b.STL", f"{tmp_path.as_posix()}/models/b.STL")


@pytest.mark.parametrize(("path", "expected"), [(".", "sub/a.stl"), ("..", "top/sub/a.stl")])
def test_dots_stand_for_their_folder(write, tmp_path, monkeypatch, path, expected):
    write({"top/sub/a.stl": "a"})
    monkeypatch.chdir(tmp_path / "top/sub")
    assert ids(scan([path])) == [expected]


def test_a_file_alone_gets_its_name(write):
    path = write({"deep/a b.stl": "a"})
    assert ids(scan([path, "file://" + path.replace(" ", "%20")])) == ["a b.stl"] * 2


def test_what_is_no_model_is_skipped_and_other_formats_are_listed(write, tmp_path):
    clutter = ["a.png", "a.mtl", "._a.stl", "list.csv", "~$p.SLDPRT", "__MACOSX/a.stl"]
    clutter += [".git/a.stl", "db/catalog.sqlite"]
    others = ["db/files/b.stl", "p.SLDPRT", "p.stl.gz"]
    write({f"m/{name}": "x" for name in clutter + others})
    found = list(scan([f"{tmp_path}/m"]))
    assert sum(isinstance(item, Skipped) for item in found) == len(clutter)
    assert ids(found) == []
    rejected = {item.id: item for item in found if isinstance(item, Rejected)}
    assert list(rejected) == ["m/p.SLDPRT", "m/p.stl.gz"]
    assert all(item.unsupported for item in rejected.values())
    assert "export as STEP" in rejected["m/p.SLDPRT"].reason


def test_what_is_named_directly_is_never_skipped(write, tmp_path):
    write({"a.png": "x", "._a.stl": "x", "db/catalog.sqlite": "x"})
    found = scan([f"{tmp_path}/{name}" for name in ("a.png", "._a.stl", "db")])
    assert [type(item) for item in found] == [Rejected, Source, Rejected]


@pytest.mark.parametrize("missing", ["", "absent.stl", "a.stl/b.stl", "nul\0.stl"])
def test_a_missing_path_is_refused_before_anything_is_yielded(write, tmp_path, missing):
    with pytest.raises(NotFoundError):
        scan([write({"a.stl": "a"}), missing and f"{tmp_path}/{missing}"])


@only_on_linux("names of any bytes")
def test_undecodable_names_stay_distinct_and_readable(write, tmp_path):
    write({os.fsdecode(b"m/caf\xe9.stl"): "1", os.fsdecode(b"m/caf\xe8.stl"): "2", "m/\n.stl": "3"})
    found = list(scan([f"{tmp_path}/m"]))
    assert ids(found) == ["m/%0A.stl", "m/caf%E8.stl", "m/caf%E9.stl"]
    assert found[2].location == f"{tmp_path}/m/caf%E9.stl"
    assert found[2].read() == b"1"


@only_on_linux("names of any bytes")
@settings(derandomize=True, deadline=None)
@given(st.binary() | st.text().map(str.encode))
def test_any_name_gives_an_id_that_is_valid_text_and_stays_so(raw):
    shape_id = as_id(os.fsdecode(raw))
    assert as_id(shape_id.encode().decode()) == shape_id
    assert "\0" not in shape_id


def test_the_stamp_follows_the_content(write):
    def stamp():
        return next(scan([path])).stamp

    path = write({"a.stl": "one"})
    first = stamp()
    assert first and stamp() == first
    while revision_of(path, os.stat(path)).changed == int(first.split(":")[3]):  # noqa: PTH116
        write({"a.stl": "two"})
    assert stamp() not in ("", first)
    os.utime(path)
    assert stamp() != stamp()


@needs_links
def test_links_are_followed_once_and_never_in_a_loop(write, tmp_path):
    write({"m/sub/a.stl": "a", "shelf/b.stl": "b", "m/.git/annex/c.stl": "c", "m/blob": "d"})
    links = {"loop": ".", "up": "..", "again": "sub", "alias.stl": "sub/a.stl", "one": "../shelf"}
    links |= {"two": "../shelf", "c.stl": ".git/annex/c.stl", "d.stl": "blob"}
    links |= {"broken.stl": "nowhere", "self.stl": "self.stl", "drive": "unmounted"}
    for name, target in links.items():
        (tmp_path / "m" / name).symlink_to(target)
    (tmp_path / "shelf/back").symlink_to("../m")
    found = list(scan([f"{tmp_path}/m"]))
    assert ids(found) == ["m/c.stl", "m/d.stl", "m/one/b.stl", "m/sub/a.stl"]
    assert ids(found, Rejected) == ["m/broken.stl", "m/drive", "m/self.stl"]
    assert f"{tmp_path.as_posix()}/shelf/b.stl" in [item.location for item in found]


@not_on_windows("pipes in folders")
@pytest.mark.parametrize("name", ["pipe.stl", "pipe.zip", "pipe.tar", "pipe.csv"])
def test_a_pipe_is_refused_without_waiting(tmp_path, name):
    os.mkfifo(tmp_path / name)
    (rejected,) = scan([str(tmp_path / name)])
    assert "not a regular file" in rejected.reason


def test_a_folder_that_cannot_be_listed_is_reported(write, tmp_path):
    write({"m/a.stl": "a", "m/b/b.stl": "b", "m/c.stl": "c"})
    found = scan([f"{tmp_path}/m"])
    next(found)
    (tmp_path / "m/b").rename(tmp_path / "moved")
    assert [(type(item), item.id) for item in found] == [(Rejected, "m/b"), (Source, "m/c.stl")]


def test_a_file_that_vanished_or_grew_too_large_raises_on_reading(write, tmp_path):
    write({"a.stl": "a", "b.stl": "b"})
    vanished, grown = scan([str(tmp_path)])
    (tmp_path / "a.stl").unlink()
    os.truncate(tmp_path / "b.stl", limits.MAX_FILE_BYTES + 1)
    with pytest.raises(MeshError, match=r"a\.stl: no such file"):
        vanished.read()
    with pytest.raises(MeshError, match=r"b\.stl: too large"):
        grown.read()
    assert "too large" in next(scan([str(tmp_path)])).reason


def test_a_gltf_takes_its_buffer_along_and_has_no_stamp(write, gltf):
    path = write({"m/a.gltf": gltf("data/caf%C3%A9.bin"), "m/data/cafe\u0301.bin": "abc"})
    (source,) = scan([path])
    assert source.stamp == ""
    assert b"abc" in source.read()
    assert load_file(path) == source.read()


@not_on_windows("pipes in folders")
@pytest.mark.parametrize("uri", ["../private.bin", "link.bin", "absent.bin", "pipe.bin"])
def test_a_gltf_reads_nothing_but_files_in_its_folder(write, gltf, tmp_path, uri):
    path = write({"m/a.gltf": gltf(uri), "private.bin": "abc"})
    (tmp_path / "m/link.bin").symlink_to("../private.bin")
    os.mkfifo(tmp_path / "m/pipe.bin")
    with pytest.raises(MeshError, match=r"a\.gltf: its buffer"):
        load_file(path)


@pytest.mark.parametrize(
    ("name", "cause"), [("", "one model"), ("a.zip", "one model"), ("a.blend", "export as")]
)
def test_a_query_must_be_one_model(write, tmp_path, name, cause):
    write({"a.zip": "x", "a.blend": "x"})
    with pytest.raises(MeshError, match=cause):
        load_file(tmp_path / name)


def test_scanning_imports_nothing_heavy(write):
    code = (
        "import sys; from meshdex.sources import scan; next(scan(sys.argv[1:])).read();"
        "import meshdex_index.quality.results, meshdex_index.quality.labels;"
        "assert not {'numpy', 'numba', 'fsspec'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, write({"a.stl": "a"})], check=True)
