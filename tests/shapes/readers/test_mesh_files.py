import csv
import re

import numpy as np
import pytest

from meshdex_shapes.readers import read_model
from meshdex_shapes.readers.side_files import self_contained
from tests.shapes.readers.bracket import (
    FILES,
    MEASURED,
    area,
    assert_bracket,
    extents,
    refusal,
)

with (FILES / "expected.tsv").open() as table:
    ROWS = list(csv.DictReader(table, delimiter="\t"))
CAUSES = {
    "empty": "is empty",
    "html_page": "web page",
    "lfs_pointer": "Git LFS pointer",
    "._bracket": "AppleDouble",
    "truncated": "cut short",
    "no_facets": "no facets",
    "index_out_of_range": "missing vertex",
    "all_degenerate": "no area",
    "all_nan": "NaN",
    "point_cloud": "no faces",
    "lines_only": "no faces",
    "missing_bin": "buffer .* missing",
    "sliced_only": "G-code",
}


def _content(path):
    return self_contained(
        path.name, path.read_bytes(), lambda name: (path.parent / name).read_bytes()
    )


@pytest.mark.parametrize("file", [row["file"] for row in ROWS if row["expected"] != "refuse"])
def test_each_ordinary_file_is_the_bracket(file):
    path = FILES / file
    mesh = read_model(path.name, _content(path))
    assert_bracket(mesh, 1000 if path.suffix in (".glb", ".gltf") else 1)
    assert mesh.units == (
        "mm" if path.suffix in (".glb", ".gltf", ".3mf", ".dae", ".step") else None
    )
    assert (mesh.vertices.dtype, mesh.faces.dtype) == (np.float64, np.int32)
    assert mesh.vertices.flags.carray and mesh.faces.flags.carray
    assert np.unique(mesh.faces).tolist() == list(range(len(mesh.vertices)))


@pytest.mark.parametrize("file", [row["file"] for row in ROWS if row["expected"] == "refuse"])
def test_each_refusal_names_the_file_and_the_cause(file):
    path = FILES / file
    cause = next(cause for start, cause in CAUSES.items() if path.name.startswith(start))
    assert re.search(cause, refusal(path.name, path.read_bytes()))


@pytest.mark.parametrize("row", MEASURED, ids=lambda row: row["file"])
def test_each_measured_file_has_its_area_and_extents(row):
    mesh = read_model(row["file"], (FILES / row["file"]).read_bytes())
    assert area(mesh) == pytest.approx(float(row["area"]), rel=0.01)
    assert sorted(extents(mesh)) == pytest.approx(np.array(row["extents"].split(), float), rel=0.01)
    assert mesh.warnings == ()


def test_thor_step_files_load_with_the_area_of_their_stl(dataset):
    folder = dataset("thor-parts")
    stls = {path.stem: path for path in folder.rglob("*.stl")}
    small = sorted(folder.rglob("*.step"), key=lambda path: path.stat().st_size)[:15]
    ratios = [
        area(read_model(path.name, path.read_bytes()))
        / area(read_model("a.stl", stls[path.stem].read_bytes()))
        for path in small
    ]
    assert np.median(np.abs(np.subtract(ratios, 1))) < 0.005


@pytest.mark.parametrize("part", ["Art1Top", "Art2MotorGear", "Art4BodyBot"])
def test_thor_step_files_with_backward_arcs_have_the_area_of_their_stl(dataset, part):
    step, stl = (next(dataset("thor-parts").rglob(part + end)) for end in (".step", ".stl"))
    found, expected = (read_model(path.name, path.read_bytes()) for path in (step, stl))
    assert area(found) == pytest.approx(area(expected), rel=0.005)
    assert found.warnings == ()
