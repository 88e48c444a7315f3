import json
import subprocess
import sys

import pytest

from meshdex_shapes.errors import InputError, MeshError
from meshdex_shapes.readers import read_model
from meshdex_shapes.readers.formats import FORMATS, UNSUPPORTED, reader_version
from meshdex_shapes.readers.side_files import self_contained
from tests.shapes.readers.bracket import (
    assert_bracket,
    ordinary,
    refusal,
)


def test_the_table_imports_no_parser():
    code = "import sys, meshdex_shapes.readers.formats; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_versions_follow_the_suffix_in_any_case():
    assert reader_version("kit.zip/Ü.STL") == FORMATS[".stl"].version
    assert reader_version("stl") == reader_version("a.png") == 0


def test_an_unsupported_format_says_what_to_export():
    assert FORMATS.keys().isdisjoint(UNSUPPORTED)
    assert "export as STEP or STL" in refusal("a.SLDPRT", b"anything")


@pytest.mark.parametrize(
    ("file", "module", "extra"),
    [("step_mm.step", "OCP.IFSelect", "step"), ("glb_meshopt.glb", "meshopt", "meshopt")],
)
def test_a_missing_extra_gives_the_install_command(file, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, FORMATS[".step"].module, raising=False)
    assert f'pip install ".[{extra}]"' in refusal(file, ordinary(file))


def test_units_apply_only_where_the_format_declares_none():
    mesh = read_model("a.stl", ordinary("stl_binary.stl"), "Inches")
    assert_bracket(mesh, 25.4)
    assert mesh.units == "mm"
    assert_bracket(read_model("a.3mf", ordinary("3mf_inches.3mf"), "m"))
    with pytest.raises(InputError, match="unknown units 'ells'"):
        read_model("a.stl", ordinary("stl_binary.stl"), "ells")


def _with_buffer(uri):
    return ordinary("gltf_external.gltf").replace(b'"gltf_external.bin"', json.dumps(uri).encode())


def test_a_buffer_is_fetched_by_its_decoded_path():
    siblings = {"data/ä b.bin": ordinary("gltf_external.bin")}
    content = self_contained("A.GLTF", _with_buffer("./data\\%C3%A4%20b.bin"), siblings.__getitem__)
    assert_bracket(read_model("A.GLTF", content), 1000)


@pytest.mark.parametrize(
    ("start", "end"),
    [(b'{"extras": "Zahnr\xe4d",', b""), (b'{"extras": "a\tb",', b""), (b"\n{", b"\0\0")],
    ids=["code page", "control character", "padding"],
)
def test_a_buffer_is_embedded_in_any_json_that_the_reader_takes(start, end):
    content = ordinary("gltf_external.gltf").replace(b"{", start, 1) + end
    assert_bracket(read_model("a.gltf", self_contained("a.gltf", content, ordinary)), 1000)


@pytest.mark.parametrize(
    "uri",
    [
        "../a.bin",
        "b/%2e%2e/%2e%2e/a.bin",
        "..\\a.bin",
        "/a.bin",
        "%2Fa.bin",
        "C:\\a.bin",
        "file:a.bin",
        "https://example.invalid/a.bin",
        "//host/a",
        "",
    ],
)
def test_a_buffer_outside_the_folder_is_never_asked_for(uri):
    with pytest.raises(MeshError, match=r"a\.gltf: .* outside the file's folder"):
        self_contained("a.gltf", _with_buffer(uri), pytest.fail)


def test_a_missing_buffer_is_named(tmp_path):
    with pytest.raises(MeshError, match=r"a\.gltf: its buffer 'b\.bin' is missing"):
        self_contained("a.gltf", _with_buffer("b.bin"), lambda name: (tmp_path / name).read_bytes())


@pytest.mark.parametrize("name", ["a.stl", "a.gltf"])
@pytest.mark.parametrize("content", [b"{", b"[1]", b'{"buffers": [3]}', b"\xff\x00"])
def test_other_files_travel_as_they_are(name, content):
    assert self_contained(name, content, pytest.fail) is content
