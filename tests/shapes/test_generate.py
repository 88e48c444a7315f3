import io

import numpy as np
import pytest
import trimesh

from meshdex_shapes.generate import FAMILIES, generate_shapes
from meshdex_shapes.geometry.topology import face_areas
from meshdex_shapes.geometry.writing import stl_bytes

SHAPES = list(generate_shapes(20 * len(FAMILIES)))


def test_families_come_in_turn_with_numbered_names():
    assert [shape.family for shape in SHAPES] == list(FAMILIES) * 20
    assert SHAPES[7 * len(FAMILIES)].name == "chair-007"


def test_a_seed_gives_the_same_shapes_whatever_the_count():
    def contents(shapes):
        return [stl_bytes(shape.mesh) for shape in shapes]

    assert contents(generate_shapes(20)) == contents(SHAPES[:20])
    assert not set(contents(generate_shapes(20, seed=1))) & set(contents(SHAPES))


def test_no_two_have_the_same_proportions():
    ratios = {face_areas(shape.mesh).sum() / np.ptp(shape.mesh.vertices) ** 2 for shape in SHAPES}
    assert len(ratios) == len(SHAPES)


def test_shapes_are_closed_and_face_outwards():
    for shape in SHAPES[: 4 * len(FAMILIES)]:
        assert trimesh.Trimesh(shape.mesh.vertices, shape.mesh.faces, process=False).is_volume


def test_another_library_reads_the_stl():
    mesh = SHAPES[1].mesh
    loaded = trimesh.load_mesh(io.BytesIO(stl_bytes(mesh)), file_type="stl")
    assert loaded.triangles == pytest.approx(mesh.vertices[mesh.faces], abs=1e-4)
