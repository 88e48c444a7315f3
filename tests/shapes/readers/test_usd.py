import io
import math
import re
import tempfile
import zipfile

import numpy as np
import pytest
from pxr import Sdf, UsdUtils

from meshdex_shapes.readers import read_model, usd_stage
from meshdex_shapes.readers.side_files import as_download, from_download, self_contained, unpack
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    VOLUME,
    area,
    assert_bracket,
    extents,
    read_bodies,
    refusal,
    usd_moved,
    usda,
    volume,
)

MESH = bracket.usd_mesh()


@pytest.mark.parametrize(("header", "scale"), [("metersPerUnit = 1", 1000), ("", 10)])
def test_units_are_declared_or_else_centimetres(header, scale):
    mesh = read_model("a.usda", b"\xef\xbb\xbf" + usda(MESH, header).replace(b"\n", b"\r\n"))
    assert_bracket(mesh, scale)
    assert volume(mesh) == pytest.approx(VOLUME * scale**3)


def test_binary_layers_and_packages_with_references_are_read(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "arm.usda").write_bytes(usda(MESH))
    (tmp_path / "top.usda").write_bytes(
        usda('def "a" (references = @parts/arm.usda@</bracket>) {}')
    )
    Sdf.Layer.FindOrOpen(str(tmp_path / "parts" / "arm.usda")).Export(str(tmp_path / "a.usdc"))
    UsdUtils.CreateNewUsdzPackage(str(tmp_path / "top.usda"), str(tmp_path / "a.usdz"))
    for name in ("a.usdc", "a.usdz"):
        content = (tmp_path / name).read_bytes()
        assert_bracket(read_model(name, content))
        assert "cut short" in refusal(name, content[:-200])
    assert "cut short" in refusal("a.usda", usda(MESH)[:-200])


def usdz(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def usdc(text, folder):
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(text.decode())
    layer.Export(str(folder / "binary.usdc"))
    return (folder / "binary.usdc").read_bytes()


def referring(path):
    return usda(f'def "a" (references = @{path}@</bracket>) {{}}')


ARCS = {
    "reference": ('def "a" (references = @PATH@</bracket>) {}', ""),
    "payload": ('def "a" (append payload = @PATH@</bracket>) {}', ""),
    "sublayer": ("", "subLayers = [@PATH@]"),
    "clip": ('def "a" (clips = {dictionary default = {asset[] assetPaths = [@PATH@]}}) {}', ""),
    "class": ('class "c" (references = @PATH@</bracket>) {}\ndef "a" (inherits = </c>) {}', ""),
    "variant": (
        'def "a" (variants = {string v = "x"}\nvariantSets = "v") {\n'
        'variantSet "v" = {\n"x" (references = @PATH@</bracket>) {}\n}\n}',
        "",
    ),
}


@pytest.mark.parametrize("arc", ARCS)
@pytest.mark.parametrize(
    "path",
    [
        "other.usda",
        "../other.usda",
        "../../../../other.usda",
        "FOLDER/other.usda",
        "FOLDER/other.usdz[other.usda]",
        "other.usda:SDF_FORMAT_ARGS:a=b/../model.usd",
        "../other.usda:SDF_FORMAT_ARGS:a=b/../../b/c/top.usda",
        "FOLDER/other.usda:SDF_FORMAT_ARGS:a=b.mtlx.usd",
        '`"FOLDER/other.usda"`',
    ],
)
def test_no_other_file_is_read(arc, path, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    for folder in (tmp_path, tmp_path / "work"):
        (folder / "other.usda").write_bytes(usda(MESH))
    (tmp_path / "other.usdz").write_bytes(usdz({"other.usda": usda(MESH)}))
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    text = usda(*ARCS[arc]).replace(b"PATH", path.replace("FOLDER", tmp_path.as_posix()).encode())
    for content in (text, usdc(text, tmp_path), usdz({"a/b/c/top.usda": text})):
        assert re.search("export it flattened|is empty", refusal("a.usd", content))


def test_a_stage_that_used_a_file_after_all_is_refused(tmp_path, monkeypatch):
    (tmp_path / "other.usda").write_bytes(usda(MESH))
    monkeypatch.setattr(usd_stage._Layers, "_redirect", lambda *_: None)
    assert "another file" in refusal("a.usda", referring((tmp_path / "other.usda").as_posix()))


def test_a_message_does_not_tell_whether_a_file_exists(tmp_path):
    content = usda(f'def Cube "a" {{\nasset size = @{tmp_path.as_posix()}/other@\n}}')
    absent = refusal("a.usda", content)
    (tmp_path / "other").touch()
    assert refusal("a.usda", content) == absent


@pytest.mark.parametrize("path", ["0/part.usdz", "0/part.usdz[deep/mesh.usda]"])
def test_a_package_may_hold_another(path):
    inner = usdz(
        {"top.usda": usda("", "subLayers = [@deep/mesh.usda@]"), "deep/mesh.usda": usda(MESH)}
    )
    assert_bracket(read_model("a.usdz", usdz({"a.usda": referring(path), "0/part.usdz": inner})))


def test_packages_within_packages_share_one_limit():
    with zipfile.ZipFile(inner := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as pack:
        pack.writestr("a.usda", bytes(33_000_000))
    outer = usdz({"a.usdz": inner.getvalue(), "b.usdz": inner.getvalue()})
    assert "too large" in refusal("a.usdz", outer)


@pytest.mark.parametrize(
    "unneeded",
    [
        'def Material "steel" (references = @steel.usda@) {}',
        'def Scope "Looks" (payload = @../looks.usd@) {}',
        'def DomeLight "sky" (references = @https://example.invalid/sky.usd@) {}',
        'def "hidden" (references = @b.usd@) {\ntoken visibility = "invisible"\n}',
        'def "a" (variantSets = "v") {\nvariantSet "v" = {\n"x" (payload = @b.usd@) {}\n}\n}',
    ],
)
def test_a_missing_file_that_the_shape_does_not_need_is_no_fault(unneeded):
    mesh = read_model("a.usda", usda(f"{MESH}\n{unneeded}"))
    assert_bracket(mesh)
    assert mesh.warnings == ()


def test_a_reference_to_no_prim_is_a_warning():
    mesh = read_model("a.usda", usda(f'{MESH}\ndef "b" (references = </gone>) {{}}'))
    assert "1 of the file's references" in mesh.warnings[0]


@pytest.mark.parametrize("is_binary", [False, True])
def test_the_layers_beside_a_file_are_taken_along(is_binary, tmp_path):
    files = {
        "top": usda("", "metersPerUnit = 0.001\nsubLayers = [@./geo/all.usd@]"),
        "geo/all.usd": referring("../parts/ä.usdz[mesh.usda]"),
    }
    if is_binary:
        files = {path: usdc(text, tmp_path) for path, text in files.items()}
    files["parts/ä.usdz"] = usdz({"mesh.usda": usda(MESH)})
    packed = self_contained("a.usd", files.pop("top"), files.__getitem__)
    assert unpack(packed)[1] == files
    assert_bracket(read_model("a.usd", packed))
    name, download = as_download("a.usd", packed)
    assert from_download(name, download) == ("a.usd", packed)


@pytest.mark.parametrize(
    "path", ["../a.usd", "b/../../a.usd", "/a.usd", "C:\\a.usd", "s3://b/a.usd"]
)
def test_a_layer_outside_the_folder_is_never_asked_for(path):
    assert "outside its folder" in refusal(
        "a.usd", self_contained("a.usd", referring(path), pytest.fail)
    )


def test_a_prim_has_its_own_purpose_whatever_its_parents():
    render = MESH.replace("{", '{\nuniform token purpose = "render"', 1)
    prims = f'def Xform "a" {{\nuniform token purpose = "proxy"\ndef Cube "hull" {{}}\n{render}\n}}'
    beside = f'def Xform "b" {{\n{usd_moved(100)}{MESH}\n}}'
    assert area(read_model("a.usda", usda(f"{prims}\n{beside}"))) == pytest.approx(2 * bracket.AREA)


def test_instances_are_placed_and_counted_and_what_is_unseen_is_left_out():
    copy = 'def Xform "c{0}" (instanceable = true\nreferences = </part>) {{\n{1}}}\n'
    prims = (
        f'class Xform "part" {{\n{MESH}\n}}\n'
        + copy.format(0, usd_moved(0))
        + copy.format(1, usd_moved(100))
        + copy.format(2, 'token visibility = "invisible"\n')
        + 'def Cube "hull" {\nuniform token purpose = "proxy"\n}'
    )
    assert extents(read_model("a.usda", usda(prims))).tolist() == [160, 35, 20]
    (body,) = read_bodies("a.usda", usda(prims))
    assert (body.name, body.quantity) == ("bracket", 2)


def test_a_point_instancer_turns_and_moves_its_prototypes():
    prims = f"""def PointInstancer "row" {{
        rel prototypes = [</row/kept/bracket>]
        int[] protoIndices = [0, 0, 0]
        point3f[] positions = [(0, 0, 0), (200, 0, 0), (900, 0, 0)]
        quath[] orientations = [(1, 0, 0, 0), (0, 0, 0, 1), (1, 0, 0, 0)]
        int64[] invisibleIds = [2]
        over "kept" {{\n{MESH}\n}}
    }}"""
    mesh = read_model("a.usda", usda(prims))
    assert np.array([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)]).tolist() == [
        [0, -35, 0],
        [200, 35, 20],
    ]


@pytest.mark.parametrize(
    ("kind", "expected", "sides"),
    [
        ("Cube", 24, [2, 2, 2]),
        ("Plane", 4, [2, 2, 0]),
        ("Sphere", 4 * math.pi, [2, 2, 2]),
        ("Capsule", 2 * math.pi, [1, 1, 2]),
        ("Cylinder", 6 * math.pi, [2, 2, 2]),
        ("Cone", (1 + 5**0.5) * math.pi, [2, 2, 2]),
    ],
)
def test_primitives_have_their_default_dimensions(kind, expected, sides):
    mesh = read_model("a.usda", usda(f'def {kind} "a" {{}}'))
    assert area(mesh) == pytest.approx(expected, rel=0.005)
    assert extents(mesh) == pytest.approx(sides, abs=1e-9)
    assert volume(mesh) >= -1e-9
