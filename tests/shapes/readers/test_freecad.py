"""FreeCAD documents, and the BREP files that hold their shapes."""

import struct

import numpy as np
import pytest
from OCP.BRepBuilderAPI import BRepBuilderAPI_MakeVertex
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.BRepPrimAPI import BRepPrimAPI_MakeBox, BRepPrimAPI_MakeSphere
from OCP.gp import gp_Pnt, gp_Trsf, gp_Vec
from OCP.TopLoc import TopLoc_Location

from meshdex_shapes.readers import read_model
from tests.shapes.readers.bracket import (
    TRIANGLES,
    VERTICES,
    area,
    assert_bracket,
    bounds,
    read_bodies,
    refusal,
)
from tests.shapes.readers.solids import brep, freecad

HIDDEN = {"Visibility": '<Bool value="false"/>'}


def box(x=0):
    motion = gp_Trsf()
    motion.SetTranslation(gp_Vec(x, 0, 0))
    return brep(BRepPrimAPI_MakeBox(1, 2, 3).Shape().Located(TopLoc_Location(motion)))


def shape(file):
    return {"Shape": f'<Part file="{file}"/>'}


def placed(y, name="Placement", turn=(0, 0, 0, 1)):
    quaternion = " ".join(f'Q{number}="{value}"' for number, value in enumerate(turn))
    return {name: f'<PropertyPlacement Px="0" Py="{y}" Pz="0" {quaternion}/>'}


def links(name, *targets):
    inner = "".join(f'<Link value="{target}"/>' for target in targets)
    return {name: f"<LinkList>{inner}</LinkList>"}


def part(*members):
    return links("Group", *members) | {"Origin": '<Link value="Origin"/>'}


def link(target, file=""):
    return {"LinkedObject": f'<XLink file="{file}" name="{target}"/>'}


def document(objects, files=None, views=()):
    return freecad(objects, {"a.brp": box(), "b.brp": box(10)} | (files or {}), views)


def bodies(content):
    return [(body.name, body.quantity) for body in read_bodies("a.FCStd", content)]


def test_a_body_is_read_once_without_its_steps_and_what_is_hidden():
    point = brep(BRepBuilderAPI_MakeVertex(gp_Pnt()).Shape())
    objects = {
        "Body": ("PartDesign::Body", part("Pad") | shape("b.brp")),
        "Pad": ("PartDesign::Pad", shape("a.brp")),
        "Datum": ("PartDesign::Plane", shape("a.brp")),
        "Old": ("Part::Box", shape("a.brp")),
        "Point": ("Part::Vertex", shape("point.brp")),
        "Failed": ("Part::Cut", shape("empty.brp")),
    }
    content = document(objects, {"point.brp": point, "empty.brp": b""}, {"Old": HIDDEN})
    mesh = read_model("a.FCStd", content, "in")
    assert (bounds(mesh), area(mesh), mesh.units) == ([10, 0, 0, 11, 2, 3], 22, "mm")
    assert bodies(content) == [("my Body", 1)]


def test_parts_place_and_hide_their_members_and_folders_do_not():
    objects = {
        "Outer": ("App::Part", part("Folder", "Off") | placed(100)),
        "Folder": ("App::DocumentObjectGroup", links("Group", "Inner")),
        "Inner": ("App::Part", part("Box") | placed(0, turn=(0, 0, 1, 0))),
        "Box": ("Part::Box", shape("b.brp")),
        "Off": ("App::Part", part("Other") | HIDDEN),
        "Other": ("Part::Box", shape("a.brp")),
    }
    assert bounds(read_model("a.FCStd", document(objects))) == [-11, 98, 0, -10, 100, 3]


@pytest.mark.parametrize(("keeps_place", "x"), [("false", 0), ("true", 10)])
def test_a_link_shows_a_hidden_object_elsewhere(keeps_place, x):
    own = placed(50, "LinkPlacement") | {"LinkTransform": f'<Bool value="{keeps_place}"/>'}
    objects = {"Box": ("Part::Box", shape("b.brp") | HIDDEN), "L": ("App::Link", link("Box") | own)}
    assert bounds(read_model("a.FCStd", document(objects))) == [x, 50, 0, x + 1, 52, 3]


def test_a_link_array_counts_its_shown_copies():
    places = [(0, y, 0, 0, 0, 0, 1) for y in (10, 20, 30)]
    array = {
        "ElementCount": '<Integer value="3"/>',
        "PlacementList": '<PlacementList file="places"/>',
        "VisibilityList": '<BoolList value="011"/>',
    }
    objects = {"Box": ("Part::Box", shape("a.brp")), "Row": ("App::Link", link("Box") | array)}
    content = document(objects, {"places": struct.pack("<I21d", 3, *np.ravel(places))})
    assert bounds(read_model("a.FCStd", content)) == [0, 0, 0, 1, 22, 3]
    assert bodies(content) == [("my Box", 3)]


def test_a_scripts_document_gives_its_results_alone():
    objects = {
        "Box": ("Part::Box", shape("a.brp")),
        "Cut": ("Part::Cut", shape("b.brp") | {"Base": '<Link value="Box"/>'}),
    }
    assert bodies(document(objects, views=None)) == [("my Cut", 1)]


def test_a_mesh_object_is_read():
    faces = np.hstack([TRIANGLES, np.zeros((36, 3))]).astype("<u4")
    head = struct.pack("<II256xII", 0xA0B0C0D0, 0x010000, 20, 36)
    files = {"m.bms": head + VERTICES.astype("<f4").tobytes() + faces.tobytes()}
    objects = {"Scan": ("Mesh::Feature", {"Mesh": '<Mesh file="m.bms"/>'})}
    assert_bracket(read_model("a.FCStd", document(objects, files)))


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        (link("Box", "../other.FCStd"), "another file, '../other.FCStd'"),
        (link("Gone"), "leads to no object"),
        (link("A"), "cycle"),
    ],
)
def test_a_link_that_cannot_be_followed_is_named(properties, cause):
    assert cause in refusal("a.FCStd", document({"A": ("App::Link", properties)}))


def test_a_shape_is_sought_only_in_the_document(tmp_path):
    (tmp_path / "a.brp").write_bytes(box())
    objects = {"Box": ("Part::Box", shape(tmp_path / "a.brp"))}
    assert "is missing" in refusal("a.FCStd", document(objects))


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_brep_file_is_tessellated_anew_and_has_no_unit(is_binary):
    ball = BRepPrimAPI_MakeSphere(5).Shape()
    fresh = read_model("a.brep", brep(ball, is_binary), "cm")
    assert area(fresh) == pytest.approx(10_000 * np.pi, rel=0.004)
    BRepMesh_IncrementalMesh(ball, 1, False, 0.15)
    saved = read_model("a.brep", brep(ball, is_binary))
    assert (len(saved.faces), saved.units) == (len(fresh.faces), None)


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_brep_file_that_stops_early_is_refused(is_binary):
    content = brep(BRepPrimAPI_MakeBox(1, 2, 3).Shape(), is_binary)
    for length in range(100, len(content) - 4, 37):
        assert "cut short" in refusal("a.brep", content[:length]), length
