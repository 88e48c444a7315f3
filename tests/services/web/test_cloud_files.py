"""Every awkward point cloud, in Python, over gRPC and as an upload from the page."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import trimesh

import meshdex
from meshdex_shapes.readers.clouds import read_cloud

FILES = Path(__file__).parents[2] / "mesh-files" / "more"
with (FILES / "expected.tsv").open(encoding="utf-8") as table:
    ROWS = [row for row in csv.DictReader(table, delimiter="\t") if "points" in row["area"]]


@pytest.fixture(scope="module")
def boxes(server):
    """The box that each cloud shows, and the one that its points' numbers would make of it."""
    with meshdex.connect(server.address, collection="boxes") as shapes:
        for name, extents in {"box": (10, 20, 30), "rod": (10, 20, 399)}.items():
            shapes.add(trimesh.creation.box(extents), id=name, units="mm")
        yield shapes
        shapes.drop()


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_a_cloud_finds_its_box_or_is_refused_alike_everywhere(server, http, boxes, row):
    path = FILES / row["file"]
    if path.suffix == ".e57":
        pytest.importorskip("pye57")
    uploaded = http.post(
        f"{server.web_url}api/search",
        data={"arguments": json.dumps({"collection": "boxes"})},
        files={"file": (path.name, path.read_bytes())},
    ).json()
    try:
        points = read_cloud(path.name, path.read_bytes()).points
    except meshdex.MeshError as error:
        assert row["verdict"] == "read-or-name"
        assert uploaded["message"] == str(error)
        with pytest.raises(meshdex.MeshError, match="decimal"):
            boxes.search(path)
        return
    assert f"points:{len(points)}" == row["area"]
    extents = np.array(row["extents"].split(), float)
    assert sorted(np.ptp(points, axis=0)) == pytest.approx(extents, rel=0.01)
    first = boxes.search(path)[0]
    assert (first.id, first.size_ratio) == ("box", pytest.approx(1, abs=0.05))
    assert uploaded[0]["similarity"] == pytest.approx(first.similarity)
