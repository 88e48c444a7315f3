import copy
import csv
import pickle

import numpy as np
import pyarrow.parquet
import pytest
import trimesh

import meshdex

BOX = trimesh.creation.box((10, 20, 50))
RING = trimesh.creation.annulus(4, 9, 3, sections=12).apply_translation((60, 0, 0))


def test_vectors_are_unit_rows_that_embed_gives_again(stocked, library):
    ids, vectors = stocked.vectors()
    assert (ids, vectors.shape, vectors.dtype) == (stocked.ids(), (64, 128), np.float32)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-6)
    assert np.array_equal(stocked.embed(library.parent / ids[5]), vectors[5])
    assert np.array_equal(stocked.embed(id=ids[5]), vectors[5])
    families = np.array([id.split("/")[1] for id in ids])
    assert (families[(vectors @ vectors.T - np.eye(64)).argmax(axis=1)] == families).mean() > 0.8
    assert np.array_equal(stocked.vectors(where="family=gear")[1], vectors[families == "gear"])
    assert stocked.vectors(where="family=none")[1].shape == (0, 128)
    for method, cause in (("d2", "only searches"), ("deep", "not on")):
        with pytest.raises(meshdex.InputError, match=cause):
            stocked.vectors(method=method)


def test_each_format_holds_ids_facts_metadata_and_vectors(shapes, tmp_path):
    shapes.add(BOX, id="=a/box", metadata={"grams": -2.5, "id": 7, "code": 1, "tags": ["é"]})
    shapes.add(RING, id="ring", metadata={"code": "A", "part": 2**60 + 1, "vector": True})
    vectors = shapes.vectors()[1]
    for suffix in ("npz", "parquet", "csv"):
        assert shapes.export(tmp_path / f"out.{suffix}") == 2

    table = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict()
    expected = {
        "id": ["=a/box", "ring"],
        "shape.folder": ["=a", ""],
        "shape.format": ["ply", "ply"],
        "shape.triangles": [12, 96],
        "grams": [-2.5, None],
        "metadata.id": [7, None],
        "code": ["1", "A"],
        "tags": ['["é"]', None],
        "part": [None, str(2**60 + 1)],
        "metadata.vector": [None, True],
        "vector": vectors.tolist(),
    }
    assert {name: table[name] for name in expected} == expected
    with np.load(tmp_path / "out.npz") as arrays:
        assert (arrays["ids"].tolist(), arrays["file"].tolist()) == (table["id"], table["id"])
        assert np.array_equal(arrays["vectors"], vectors)
        assert np.array_equal(arrays["grams"], [-2.5, np.nan], equal_nan=True)
        assert arrays["shape.length"][0] == pytest.approx(50)
    box, ring = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (box["id"], box["grams"], ring["grams"]) == ("'=a/box", "-2.5", "")
    assert np.float32(ring["vector.127"]) == vectors[1, 127]

    assert shapes.export(tmp_path / "out.csv", where="code=a", vectors=False) == 1
    assert "vector.0" not in (tmp_path / "out.csv").read_text("utf-8")
    with pytest.raises(meshdex.InputError, match=r"\.npz"):
        shapes.export(tmp_path / "out.xlsx")


def test_any_key_gets_a_column_of_its_own_that_is_no_path(shapes, tmp_path):
    paths = ["../../up", "..%2F..%2Fup", "/root", "a\\b", "C:x", "nul\0a", "nul\0b", "ids.npy"]
    keys = [*paths, "é" * 40_000, "é" * 40_001, "\ud800", "\ud801", "", "price (€)"]
    shapes.add(BOX, id="box", metadata={key: -number for number, key in enumerate(keys, 1)})
    expected = sorted(-number for number, _ in enumerate(keys, 1))
    for suffix in ("npz", "parquet", "csv"):
        shapes.export(tmp_path / f"out.{suffix}", vectors=False)

    with np.load(tmp_path / "out.npz") as arrays:
        assert sorted(arrays[name][0] for name in arrays.files[-len(keys) :]) == expected
        assert (arrays["..%2F..%2Fup"][0], arrays["price (€)"][0]) == (-2, -len(keys))
        assert not any(set(name) & set("/\\:") or len(name) > 210 for name in arrays.files)
    table = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert sorted(column[0].as_py() for column in table.columns[-len(keys) :]) == expected
    headings, _ = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert len(set(headings)) == table.num_columns


def test_pairs_of_arrays_go_in_and_trimesh_comes_out(shapes):
    shapes.add((BOX.vertices, BOX.faces), id="box", units="cm")
    as_lists = [BOX.vertices.tolist(), BOX.faces.tolist()]
    (hit,) = shapes.search(as_lists)
    assert (hit.name, hit.units) == ("mesh.ply", "mm")
    assert hit.extents == pytest.approx((500, 200, 100))
    assert len(shapes.search_batch([as_lists, (RING.vertices, RING.faces)])) == 2
    converted = meshdex.read(shapes.extract("box", "ply")).to_trimesh()
    assert (converted.volume, converted.units) == (pytest.approx(1e7), "mm")
    with pytest.raises(meshdex.MeshError, match="whole-number faces"):
        shapes.search((BOX.vertices, BOX.vertices))


@pytest.mark.parametrize("format", ["stl", "obj"])
def test_one_body_comes_out_as_a_file(shapes, format):
    shapes.add(BOX + RING, id="plate", parts=True)
    file = shapes.extract("plate#2", format)
    assert file.name == f"mesh-2.{format}"
    assert meshdex.read(file).to_trimesh().bounds == pytest.approx(RING.bounds, abs=1e-4)


def test_hits_show_as_pictures_and_are_otherwise_a_list(shapes):
    shapes.add(BOX, id="<b>box")
    hits = shapes.search(BOX)
    page = hits._repr_html_()
    assert (page.count("data:image/png"), "&lt;b&gt;box" in page) == (1, True)
    assert pickle.loads(pickle.dumps(hits)) == copy.deepcopy(hits) == [hits[0]]


def test_a_notebook_shows_verdicts_and_pictures_of_duplicates(shapes):
    for shape_id in ("box", "twin"):
        shapes.add(BOX, id=shape_id)
    page = shapes.duplicates()._repr_html_()
    assert (page.count("data:image/png"), "identical file: twin" in page) == (1, True)
    assert "identical file" in shapes.search(id="box", verify=True)._repr_html_()
