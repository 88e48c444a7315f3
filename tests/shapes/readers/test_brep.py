"""STEP and IGES files that OpenCASCADE writes from solids of known area."""

import gzip
import re

import numpy as np
import pytest
import trimesh
from OCP.BRepPrimAPI import BRepPrimAPI_MakeBox, BRepPrimAPI_MakeSphere, BRepPrimAPI_MakeTorus

from meshdex_shapes.readers import read_model
from tests.shapes.readers.bracket import (
    FILES,
    area,
    assert_bracket,
    bounds,
    ordinary,
    read_bodies,
    refusal,
    step_with,
    step_without_a_wall,
)
from tests.shapes.readers.solids import iges, step_assembly

STEP = ordinary("step_mm.step")


def is_closed(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).is_watertight


@pytest.mark.parametrize("radius", [0.05, 2000])
def test_a_curved_solid_of_any_size_is_closed_and_has_its_area(radius, tmp_path):
    ring = BRepPrimAPI_MakeTorus(radius, radius / 4).Shape()
    mesh = read_model("a.step", step_assembly(tmp_path / "a.step", {"ring": (ring, 1)}))
    assert area(mesh) == pytest.approx(np.pi**2 * radius**2, rel=0.004)
    assert is_closed(mesh) and mesh.warnings == ()
    assert len(mesh.faces) < 20_000


def test_the_bodies_of_an_assembly_have_their_names_and_quantities(tmp_path):
    parts = {
        "Träger": (BRepPrimAPI_MakeBox(10, 20, 30).Shape(), 2),
        "plate": (BRepPrimAPI_MakeBox(50, 50, 2).Shape(), 1),
        "pin": (BRepPrimAPI_MakeBox(1, 1, 9).Shape(), 6),
    }
    bodies = read_bodies("a.step", step_assembly(tmp_path / "a.step", parts))
    found = [(body.name, body.quantity, round(area(body))) for body in bodies]
    assert found == [("Träger", 2, 2200), ("plate", 1, 5400), ("pin", 6, 38)]


def test_a_solid_may_be_called_shell():
    bodies = read_bodies("a.step", (FILES / "more" / "step_part_named_SHELL.step").read_bytes())
    assert [(body.name, body.quantity) for body in bodies] == [("SHELL", 1), ("pin", 4)]


def test_one_copy_of_a_part_may_be_hidden(tmp_path):
    parts = {"pin": (BRepPrimAPI_MakeBox(1, 1, 9).Shape(), 3)}
    content = step_assembly(tmp_path / "a.step", parts, hides_last=True)
    assert bounds(read_model("a.step", content)) == [0, 0, 0, 101, 1, 9]


def test_a_body_on_a_hidden_layer_is_left_out():
    content = (FILES / "more" / "step_hidden_body.step").read_bytes()
    layer = b"INVISIBILITY((#900));\n#900=PRESENTATION_LAYER_ASSIGNMENT('old','',(#37));"
    (body,) = read_bodies("a.step", content.replace(b"INVISIBILITY((#742));", layer))
    assert body.name == "pin"


def test_a_file_that_hides_everything_gives_what_it_hides():
    hiding = "#400=STYLED_ITEM('',(),#358);\n#401=INVISIBILITY((#400));"
    assert_bracket(read_model("a.step", step_with(hiding)))


def test_a_file_with_no_unit_takes_the_given_one():
    content = STEP.replace(b"((#359,", b"((")
    assert read_model("a.step", content).units is None
    assert_bracket(read_model("a.step", content, "in"), 25.4)


def test_the_files_of_an_assembly_are_named_and_never_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = {"pin": (BRepPrimAPI_MakeBox(1, 1, 9).Shape(), 2)}
    content = step_assembly(tmp_path / "a.step", parts, in_files=True)
    assert (tmp_path / "part-pin.stp").exists()
    assert "external files, such as 'part-pin.stp'" in refusal("a.step", content)
    (tmp_path / "part-pin.stp").rename(tmp_path / "part-pin.pdf")
    assert "is empty" in refusal("a.step", content.replace(b"pin.stp", b"pin.pdf"))


@pytest.mark.parametrize("file", ["drawing.pdf", "bracket.CATPart", "document_file.step"])
def test_a_part_may_mention_another_file(file):
    entities = (
        f"#400=DOCUMENT_TYPE('');\n#401=DOCUMENT_FILE('{file}','',$,#400,'',$);\n"
        "#402=APPLIED_DOCUMENT_REFERENCE(#401,'',(#369));"
    )
    assert_bracket(read_model("a.step", step_with(entities)))


def test_a_nist_file_with_unnamed_and_hidden_surfaces_gives_its_solid(dataset):
    path = dataset("revisions") / "nist" / "nist_ctc_02_asme1_ap242.stp"
    (body,) = read_bodies(path.name, path.read_bytes())
    assert is_closed(body) and body.warnings == ()


def test_faces_whose_outlines_lie_a_turn_apart_are_mended(dataset):
    path = dataset("odd-step") / "Potentiometer_Bourns_3299P_Horizontal.step"
    mesh = read_model(path.name, path.read_bytes())
    assert is_closed(mesh) and mesh.warnings == ()
    assert area(mesh) == pytest.approx(438.6, rel=0.001)


def test_an_iges_surface_that_cannot_be_read_is_named():
    content = (FILES / "more" / "iges_comments.igs").read_bytes()
    mesh = read_model(
        "a.igs", content.replace(b"0.0,0.0,0.0,0.0,30.0,", b"0.0,0.0,0.0,0.0,30.0;", 1)
    )
    assert mesh.warnings == ("1 of the file's surfaces or solids could not be read (type 128)",)


def test_a_solid_that_lacks_a_wall_is_read_with_a_warning():
    content = step_without_a_wall()
    mesh = read_model("a.step", content)
    (warning,) = mesh.warnings
    assert re.fullmatch(r"the solid '.*' is open, with gaps of about .* mm²", warning)
    assert read_bodies("a.step", content)[0].warnings == mesh.warnings


def test_a_face_on_no_usable_surface_is_a_warning():
    broken = re.sub(rb"= ?PLANE\(('[^']*',#\d+)", rb"=CYLINDRICAL_SURFACE(\1,-1.", STEP, count=1)
    assert "1 of the file's faces or solids" in read_model("a.step", broken).warnings[0]


def test_a_surface_model_is_open_without_a_warning():
    content = re.sub(rb"CLOSED_SHELL(\('[^']*',\()#\d+,", rb"OPEN_SHELL\1", STEP)
    content = re.sub(
        rb"MANIFOLD_SOLID_BREP\(('[^']*'),(#\d+)", rb"SHELL_BASED_SURFACE_MODEL(\1,(\2)", content
    )
    mesh = read_model("a.step", content)
    assert mesh.warnings == () and not is_closed(mesh)


def test_compressed_step_is_bounded():
    assert "too large" in refusal("a.stpZ", gzip.compress(STEP + b" " * 70_000_000, 6))


@pytest.mark.parametrize(("unit", "as_solid"), [("MM", False), ("IN", False), ("M", True)])
def test_iges_surfaces_are_sewn_and_in_millimetres(unit, as_solid, tmp_path, capfd):
    content = iges(tmp_path / "a.igs", BRepPrimAPI_MakeBox(10, 20, 30).Shape(), unit, as_solid)
    capfd.readouterr()
    mesh = read_model("a.IGES", b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n") + b"\x1a")
    assert (area(mesh), mesh.units, mesh.warnings) == (pytest.approx(2200), "mm", ())
    assert is_closed(mesh)
    assert capfd.readouterr().out == ""


def test_an_iges_download_that_stopped_is_called_cut_short(tmp_path):
    content = iges(tmp_path / "a.igs", BRepPrimAPI_MakeSphere(5).Shape())
    assert area(read_model("a.igs", content)) == pytest.approx(100 * np.pi, rel=0.004)
    assert "cut short" in refusal("a.igs", content[:-100])
    assert "not an IGES file" in refusal("a.igs", b"just words\n" * 20)
