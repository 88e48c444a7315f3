"""Every awkward file, through the interfaces that users call."""

import csv
from pathlib import Path

import numpy as np
import pytest
import trimesh

import meshdex
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from meshdex_workers.sandbox.model_inputs import ModelFile
from tests.shapes.readers.bracket import MEASURED

FILES = Path(__file__).parents[1] / "mesh-files"
with (FILES / "expected.tsv").open(encoding="utf-8") as table:
    ROWS = [(row["file"], row["expected"]) for row in csv.DictReader(table, delimiter="\t")]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    settings = Settings(db=str(tmp_path_factory.mktemp("files")))
    with (
        Server(settings, ServeOptions(port=0)) as server,
        meshdex.connect(server.address) as client,
    ):
        client.add(FILES / "ordinary" / "reference.off", id="reference")
        yield client


@pytest.mark.parametrize(("name", "expected"), ROWS)
def test_a_file_is_read_or_refused_alike_in_python_and_over_grpc(shapes, name, expected):
    path = FILES / name
    try:
        mesh = meshdex.read(path)
    except meshdex.MeshError as error:
        assert expected != "read"
        assert path.name in str(error)
        with pytest.raises(meshdex.MeshError) as raised:
            shapes.search(path, match="whole")
        assert str(raised.value) == str(error)
        return
    assert expected != "refuse"
    scale = 1000 if path.suffix in (".glb", ".gltf") else 1
    area = trimesh.Trimesh(mesh.vertices / scale, mesh.faces, process=False).area
    assert area == pytest.approx(5804, rel=1e-4)
    assert sorted(np.ptp(mesh.vertices, axis=0) / scale) == pytest.approx([20, 35, 60], abs=0.01)
    assert shapes.add(path, id="upload", replace=True).failed == []
    stored, reference = shapes.get("upload"), shapes.get("reference")
    assert stored.area / scale**2 == pytest.approx(5804, rel=1e-4)
    assert np.array(stored.extents) / scale == pytest.approx(reference.extents, abs=0.01)


def test_the_bracket_in_each_rarer_format_is_stored(shapes):
    paths = sorted((FILES / "written").glob("bracket.*"))
    assert shapes.add(paths).added == len(paths)
    assert [shapes.get(path.name).area for path in paths] == pytest.approx([5804] * len(paths))


def test_an_upload_cannot_read_a_file_of_the_servers(shapes):
    path = (FILES / "written" / "bracket.usda").as_posix()
    text = f"#usda 1.0\n(subLayers = [@{path}:SDF_FORMAT_ARGS:a=b/../model.usd@])"
    with pytest.raises(meshdex.MeshError, match="another file"):
        shapes.search(ModelFile("a.usda", text.encode()))


def test_each_measured_file_has_its_area_when_uploaded(shapes):
    report = shapes.add([FILES / row["file"] for row in MEASURED])
    assert (report.added, report.failed, report.warnings) == (len(MEASURED), [], [])
    for row in MEASURED:
        stored = shapes.get(Path(row["file"]).name)
        assert stored.area == pytest.approx(float(row["area"]), rel=0.01), row["file"]
