from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import meshdex
from meshdex_index.store import FileStore
from meshdex_index.values import address
from meshdex_shapes import readers
from meshdex_shapes.geometry.topology import merge_meshes
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.mesh import Mesh
from meshdex_workers.sandbox import model_inputs
from meshdex_workers.sandbox.model_inputs import ModelFile, StoredModel

STEP = Path(__file__).parents[1] / "mesh-files/ordinary/step_mm.step"
CORNER = Mesh(np.eye(4, 3), np.array([[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]], np.int32))
PLATE = stl_bytes(merge_meshes([CORNER, replace(CORNER, vertices=CORNER.vertices * 2 + 5)]))


@pytest.fixture
def parsed(monkeypatch):
    """The names of the files that have been parsed, once for each time."""
    names, parse = [], readers._scene
    monkeypatch.setattr(readers, "_scene", lambda n, content: names.append(n) or parse(n, content))
    return names


def stored(location, name, content):
    store = FileStore(str(location), "ours")
    store.claim()
    store.put({address(content): content})
    return StoredModel(store, address(content), name, "")


def facts(mesh):
    arrays = [
        (a.tobytes(), a.shape, a.dtype, a.flags.writeable) for a in (mesh.vertices, mesh.faces)
    ]
    return arrays, mesh.units, mesh.warnings, mesh.name, mesh.quantity


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_step_file_is_tessellated_once_with_its_bodies(tmp_path, parsed, is_remote):
    model = stored(f"memory:/{tmp_path}" if is_remote else tmp_path, "a.step", STEP.read_bytes())
    made = [facts(mesh) for mesh in model.load_with_bodies()]
    assert [facts(mesh) for mesh in model.load_with_bodies()] == made
    assert facts(model.load()) == made[0]
    assert parsed == ["a.step"]
    assert facts(readers.read_model("a.step", STEP.read_bytes(), "in")) == made[0]


def test_an_uploaded_step_file_is_tessellated_once(parsed):
    for _ in range(2):
        ModelFile("upload.step", STEP.read_bytes()).load_surface()
    assert parsed == ["upload.step"]


def test_bodies_are_kept_for_their_units_and_versions(tmp_path, parsed, monkeypatch):
    model = replace(stored(tmp_path, "plate.stl", PLATE), body=2, units="mm")
    assert [np.ptp(replace(model, body=body).load().vertices) for body in (2, 1)] == [2, 1]
    assert len(parsed) == 1
    in_centimetres = replace(model, units="cm")
    assert np.ptp(in_centimetres.load().vertices) == 20
    assert in_centimetres.load_with_bodies()[0].vertices.max() == 70
    monkeypatch.setattr(model_inputs, "MEASURING_VERSION", 0)
    in_centimetres.load()
    assert len(parsed) == 3


def test_no_damage_changes_a_mesh(tmp_path):
    model = replace(stored(tmp_path, "plate.stl", PLATE), body=1)
    expected, (path,) = facts(model.load()), tmp_path.glob("*/*.derived")
    sound = path.read_bytes()
    for place in np.random.default_rng(0).integers(len(sound), size=20):
        for damaged in (sound[:place], sound[:place] + b"\xa5" + sound[place + 1 :]):
            path.write_bytes(damaged)
            assert facts(model.load()) == expected


def test_a_store_that_cannot_keep_meshes_still_gives_them(tmp_path):
    model = stored(tmp_path, "a.step", STEP.read_bytes())
    (tmp_path / model.sha256[:2] / f"{model.sha256}.derived").mkdir()
    assert model.load().units == "mm"


def test_nothing_is_kept_of_a_file_that_was_deleted_meanwhile(tmp_path):
    model = stored(tmp_path, "plate.stl", PLATE)
    model.store.delete(model.sha256)
    model.store.put_derived(model.sha256, b"meshes")
    assert not list(tmp_path.glob("*/*"))


def test_pictures_need_no_original_and_go_with_it(tmp_path):
    with meshdex.open(tmp_path / "db", workers=1, keep_unused_seconds=0) as shapes:
        shapes.add(STEP)
        sha256 = shapes.get(STEP.name).sha256
        next(tmp_path.rglob("*.zst")).write_bytes(b"rot")
        picture = shapes.thumbnail(STEP.name)
        next(tmp_path.rglob("*.derived")).write_bytes(b"rot")
        assert shapes.thumbnail(STEP.name) == picture
        assert len(list(tmp_path.rglob(f"{sha256}*"))) == 3
        shapes.remove(STEP.name)
        assert not list(tmp_path.rglob(f"{sha256}*"))
