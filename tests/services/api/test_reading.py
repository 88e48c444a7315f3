"""What readers know about a file, on its way to the caller."""

import io
import shutil
import zipfile

import pytest

import meshdex
from tests.shapes.readers import bracket
from tests.shapes.readers.bracket import FILES, ordinary

BRACKET = meshdex.ModelFile("whole.step", ordinary("step_mm.step"))
WITHOUT_A_WALL = meshdex.ModelFile("open.step", bracket.step_without_a_wall())


def test_warnings_reach_the_report_the_shape_and_a_comparison(shapes):
    report = shapes.add([BRACKET, WITHOUT_A_WALL])
    assert (report.added, report.failed, report.state) == (2, [], "done")
    (warning,) = report.warnings
    assert warning.id == "open.step" and "is open" in warning.reason
    assert shapes.get("open.step").warnings == (warning.reason,)
    assert shapes.get("whole.step").warnings == ()
    assert shapes.compare("whole.step", "open.step").warnings == (
        f"in the second, {warning.reason}",
    )
    assert list(shapes.jobs.failures(report.job)) == []


def test_bodies_keep_their_names_and_quantities(shapes):
    nodes = [
        {"children": [1, 2, 3, 4]},
        {"mesh": 0, "name": "arm"},
        {"mesh": 0, "translation": [100, 0, 0]},
        {"mesh": 1, "translation": [200, 0, 0]},
        {"mesh": 2, "translation": [300, 0, 0]},
    ]
    arrays = [bracket.VERTICES + 1, bracket.VERTICES * (2, 1, 1)]
    meshes = [{"primitives": [{"attributes": {"POSITION": n}, "indices": 1}]} for n in (0, 2, 3)]
    shapes.add(
        meshdex.ModelFile("kit.gltf", bracket.gltf(nodes, arrays, meshes=meshes)), parts=True
    )
    found = [(shape.id, shape.name, shape.quantity) for shape in shapes]
    assert found == [
        ("kit.gltf", "kit.gltf", 1),
        ("kit.gltf#1", "arm", 3),
        ("kit.gltf#2", "kit.gltf", 1),
    ]
    assert shapes.file("kit.gltf#1").name == "kit.gltf"


def test_a_usd_file_comes_back_with_its_layers(shapes, tmp_path):
    (tmp_path / "top.usda").write_text("#usda 1.0\n(subLayers = [@./cube.usda@])")
    (tmp_path / "cube.usda").write_text('#usda 1.0\ndef Cube "cube" {}')
    shapes.add(tmp_path / "top.usda", id="a")
    original = shapes.file("a")
    assert original.name == "top.usda.zip"
    assert zipfile.ZipFile(io.BytesIO(original.content)).namelist() == ["top.usda", "cube.usda"]
    shapes.add(original, id="b")
    assert shapes.get("b").sha256 == shapes.get("a").sha256


def test_a_gltf_comes_back_byte_for_byte_with_its_buffer(shapes, tmp_path):
    names = ["gltf_external.gltf", "gltf_external.bin"]
    shapes.add(FILES / "ordinary" / names[0], id="a")
    original = shapes.file("a")
    assert original.name == "gltf_external.gltf.zip"
    with zipfile.ZipFile(io.BytesIO(original.content)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            name: ordinary(name) for name in names
        }
    assert shapes.search(original, k=1)[0].id == "a"
    # Neither the way back in nor another name changes the content.
    shutil.copy(FILES / "ordinary" / names[0], tmp_path / "renamed.gltf")
    shutil.copy(FILES / "ordinary" / names[1], tmp_path)
    shapes.add(original, id="b")
    shapes.add(tmp_path / "renamed.gltf", id="c")
    assert [shape.id for shape in shapes] == ["a", "b", "c"]
    assert len({shape.sha256 for shape in shapes}) == 1


def test_an_uploaded_archive_gives_its_models(shapes):
    members = {"parts/a.stl": ordinary("stl_binary.stl"), "b.sldprt": b"x", "notes.txt": b"x"}
    members |= {name: ordinary(name) for name in ("gltf_external.gltf", "gltf_external.bin")}
    kit = meshdex.ModelFile("kit.zip", bracket.zipped(b"", members), "cm")
    report = shapes.add([kit, meshdex.ModelFile("bad.zip", b"junk")], metadata={"lot": 7})
    assert list(shapes.ids()) == ["kit.zip/gltf_external.gltf", "kit.zip/parts/a.stl"]
    assert [each.id for each in report.unsupported] == ["kit.zip/b.sldprt"]
    assert ([each.id for each in report.failed], report.skipped) == (["bad.zip"], 3)
    stored = shapes.get("kit.zip/parts/a.stl")
    assert (stored.metadata, stored.area) == ({"lot": 7}, pytest.approx(100 * bracket.AREA))
    assert shapes.add(kit).unchanged == 2


def test_a_usd_layer_of_materials_is_skipped_in_a_folder_and_refused_by_name(shapes, tmp_path):
    (folder := tmp_path / "set").mkdir()
    layers = {
        "chair": '(subLayers = [@./looks.usda@])\ndef Cube "seat" {}',
        "looks": 'over "seat" {\ndef Material "oak" {}\n}',
        "points": 'def Points "dust" {}\ndef Material "grey" {}',
    }
    for name, text in layers.items():
        (folder / f"{name}.usda").write_text(f"#usda 1.0\n{text}")
    report = shapes.add(folder)
    assert (shapes.ids(), report.skipped) == (["set/chair.usda"], 1)
    assert [failure.id for failure in report.failed] == ["set/points.usda"]
    assert "only materials" in shapes.add(folder / "looks.usda").failed[0].reason
