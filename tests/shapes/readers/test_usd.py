import math

import numpy as np
import pytest
from pxr import Sdf, UsdUtils

from meshdex_shapes.readers import read_model
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import (
    VOLUME,
    area,
    assert_bracket,
    extents,
    read_bodies,
    refusal,
    volume,
)

MESH = f"""def Mesh "bracket" {{
    point3f[] points = {[tuple(point) for point in bracket.VERTICES.tolist()]}
    int[] faceVertexCounts = {[len(polygon) for polygon in bracket.POLYGONS]}
    int[] faceVertexIndices = {[corner for polygon in bracket.POLYGONS for corner in polygon]}
}}"""


def usda(prims, header="metersPerUnit = 0.001"):
    return f"#usda 1.0\n(\n{header}\n)\n{prims}\n".encode()


def moved(x):
    return f'double3 xformOp:translate = ({x}, 0, 0)\nuniform token[] xformOpOrder = ["xformOp:translate"]\n'  # noqa: E501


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


@pytest.mark.parametrize(
    "metadata",
    [
        "references = @PATH@</bracket>",
        "payload = @PATH@</bracket>",
        "clips = { dictionary default = { asset[] assetPaths = [@PATH@] } }",
    ],
)
def test_no_other_file_is_opened(metadata, tmp_path):
    (tmp_path / "other.usda").write_bytes(usda(MESH))
    prim = f'def "a" ({metadata}) {{}}'.replace("PATH", str(tmp_path / "other.usda"))
    assert "export it flattened" in refusal("a.usda", usda(prim))


def test_instances_are_placed_and_counted_and_what_is_unseen_is_left_out():
    copy = 'def Xform "c{0}" (instanceable = true\nreferences = </part>) {{\n{1}}}\n'
    prims = (
        f'class Xform "part" {{\n{MESH}\n}}\n'
        + copy.format(0, moved(0))
        + copy.format(1, moved(100))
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
