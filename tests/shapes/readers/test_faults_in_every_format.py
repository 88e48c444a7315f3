import gzip
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.readers import read_model
from meshdex_shapes.readers.formats import FORMATS
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    AREA,
    FILES,
    POLYGONS,
    TEXT_WRITERS,
    TRIANGLES,
    VERTICES,
    VOLUME,
    WRITERS,
    area,
    assert_bracket,
    ordinary,
    refusal,
    volume,
)

TEXTS = {name: write(VERTICES, POLYGONS) for name, write in TEXT_WRITERS.items()} | {
    "a.gltf": bracket.gltf([{"mesh": 0, "scale": [0.001] * 3}]),
    "a.amf": bracket.amf(VERTICES, TRIANGLES),
    "a.step": ordinary("step_mm.step"),
    "a.usda": bracket.usda(bracket.usd_mesh()),
    "a.brep": (FILES / "written" / "bracket.brep").read_bytes(),
    "a.3mf": bracket.three_mf_model(f'<object id="1">{bracket.three_mf_mesh()}</object>').encode(),
}
RESAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \t\n\n  ")).encode(),
    "tabs": lambda text: text.replace(" ", "\t ").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "zero padding": lambda text: text.encode() + bytes(700),
    "dos end of file": lambda text: text.encode() + b"\x1a",
}
BINARIES = {
    "a.stl": ordinary("stl_binary.stl"),
    "a.ply": ordinary("ply_binary.ply"),
    "a.glb": ordinary("glb_plain.glb"),
    "a.3mf": ordinary("3mf_plain.3mf"),
    "a.fbx": bracket.binary_fbx(VERTICES, POLYGONS),
    "wide.fbx": bracket.binary_fbx(VERTICES, POLYGONS, version=7500),
    "a.3ds": (FILES / "written" / "bracket.3ds").read_bytes(),
    "a.FCStd": (FILES / "written" / "bracket.FCStd").read_bytes(),
    "a.wrz": gzip.compress(ordinary("wrl_plain.wrl"), mtime=0),
}


@pytest.mark.parametrize("change", RESAVED)
@pytest.mark.parametrize("name", TEXTS)
def test_a_text_saved_another_way_is_the_same_shape(name, change):
    content = RESAVED[change](TEXTS[name].decode())
    assert_bracket(read_model(name, bracket.zipped(content) if name == "a.3mf" else content))


@pytest.mark.parametrize("tail", [b"\n", bytes(500), b"made by a tool " * 10])
@pytest.mark.parametrize("name", BINARIES)
def test_trailing_bytes_are_ignored(name, tail):
    assert_bracket(read_model(name, BINARIES[name] + tail), 1000 if name == "a.glb" else 1)


@pytest.mark.parametrize("name", ["usd_unit_stored_as_float.usdc", "usdz_nested.usdz"])
def test_trailing_bytes_are_ignored_in_binary_usd(name):
    content = (FILES / "more" / name).read_bytes() + bytes(500)
    assert area(read_model(name, content)) == pytest.approx(2200)


@pytest.mark.parametrize("name", WRITERS)
def test_concave_faces_on_a_map_grid_keep_their_shape_and_winding(name):
    offset = np.array([512345.678, 5412345.678, 321.5])
    mesh = read_model(name, WRITERS[name](VERTICES + offset, POLYGONS))
    assert (area(mesh), volume(mesh)) == pytest.approx((AREA, VOLUME), rel=1e-8)
    assert mesh.vertices.min(axis=0) == pytest.approx(offset, abs=1e-8)


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "ascii.stl"])
@pytest.mark.parametrize("index", [20, 2**31 - 2])
def test_a_missing_vertex_is_refused(name, index):
    assert "missing vertex" in refusal(name, WRITERS[name](VERTICES, [*POLYGONS, [0, 1, index]]))


@pytest.mark.parametrize("name", ["a.off", "a.obj", "ascii.stl", "ascii.ply", "a.dae"])
def test_decimal_commas_are_read(name):
    content = re.sub(rb"\.(?=25)", b",", TEXT_WRITERS[name](VERTICES + 0.25, POLYGONS))
    assert read_model(name, content).vertices.min() == 0.25


@pytest.mark.parametrize(
    ("name", "content"),
    [item for item in [*TEXTS.items(), *BINARIES.items()] if item[0] not in ("a.obj", "a.3mf")]
    + [("a.3mf", BINARIES["a.3mf"])],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_download_that_stopped_is_called_cut_short(name, content):
    end = content.rindex(b"endloop") if name == "ascii.stl" else len(content) - 12
    for length in range(120, end, len(content) // 150):
        assert "cut short" in refusal(name, content[:length]), length


def test_an_obj_that_stops_within_a_face_is_called_cut_short():
    assert "cut short" in refusal("a.obj", bracket.obj(VERTICES, TRIANGLES) + b"f 1 2")


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("html_page.stl", "web page"),
        ("lfs_pointer.glb", "LFS"),
        ("._bracket.stl", "sidecar"),
        ("empty.stl", "empty"),
    ],
)
def test_what_is_no_model_is_named_under_any_suffix(suffix, file, cause):
    assert cause in refusal("a" + suffix, (FILES / "refused" / file).read_bytes())


@pytest.mark.parametrize(
    "file", ["stl_ascii.stl", "ply_binary.ply", "off_comments.off", "step_mm.step"]
)
def test_a_misnamed_file_is_read_as_what_it_is(file):
    assert_bracket(read_model("a.obj", ordinary(file)))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.floats(0.1, 10), min_size=4, max_size=12),
    st.permutations([0, 1, 2]),
    st.integers(0, 11),
)
def test_any_star_polygon_keeps_its_area_and_its_side(radii, axes, start):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    flat = np.stack([radii * np.cos(angles), radii * np.sin(angles), 0 * angles], axis=1)
    ring = np.roll(flat[:, axes], start, axis=0)
    normal = np.cross(ring, np.roll(ring, -1, axis=0)).sum(axis=0) / 2
    mesh = read_model("a.obj", bracket.obj(ring, [list(range(len(ring)))]))
    a, b, c = mesh.vertices[mesh.faces.T]
    assert area(mesh) == pytest.approx(np.linalg.norm(normal))
    assert np.cross(b - a, c - a).sum(axis=0) / 2 == pytest.approx(normal, abs=1e-9)
