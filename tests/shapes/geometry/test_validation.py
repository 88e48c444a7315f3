import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.errors import MeshError
from meshdex_shapes.geometry.validation import validate_mesh
from tests.shapes.readers.bracket import (
    TRIANGLES,
    VERTICES,
    area,
)

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]


def test_what_cannot_be_drawn_is_dropped_and_the_callers_arrays_are_left_alone():
    vertices = np.array([[9, 9, 9], [np.inf, 0, 0], *TRIANGLE], order="F")
    faces = np.array([[1, 2, 3], [0, 0, 0], [2, 3, 4]], np.int32)
    mesh = validate_mesh(vertices, faces, "cm")
    assert (mesh.vertices / 10).tolist() == TRIANGLE
    assert (mesh.faces.tolist(), mesh.units) == ([[0, 1, 2]], "mm")
    assert (vertices[0].tolist(), faces[0].tolist()) == ([9, 9, 9], [1, 2, 3])


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_size_does_not_decide_whether_there_is_an_area(scale):
    assert area(validate_mesh(np.multiply(TRIANGLE, scale), [[0, 1, 2]])) == pytest.approx(
        scale**2 / 2, abs=0
    )
    with pytest.raises(MeshError, match="no area"):
        validate_mesh(np.outer([0, 0.3, 1], [0.1, 0.7, 0.3]) * scale, [[0, 1, 2]])


@pytest.mark.parametrize(
    ("vertices", "faces", "cause"),
    [
        (TRIANGLE, [[0, 1, 3]], "missing vertex"),
        (TRIANGLE, [[0, 1, -1]], "missing vertex"),
        (TRIANGLE, [[0, 1, 2**32 + 2]], "missing vertex"),
        (TRIANGLE, [[0.0, 1.0, 2.0]], "integers"),
        (TRIANGLE, [0, 1, 2], "shape"),
        (TRIANGLE, [[0, 1, 2], [0, 1]], "rows of three"),
        (TRIANGLE, [], "no faces"),
        ([[0, 0], [1, 0], [0, 1]], [[0, 1, 2]], "shape"),
        ([["a"] * 3] * 3, [[0, 1, 2]], "numbers"),
        (None, None, "shape"),
        ([], [], "empty"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(vertices, faces, cause):
    with pytest.raises(MeshError, match=cause):
        validate_mesh(vertices, faces)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 20), min_size=3, max_size=3, unique=True), max_size=30))
def test_kept_triangles_keep_their_corners_and_their_order(faces):
    vertices = np.vstack([VERTICES, [np.nan] * 3])
    faces = [*faces, TRIANGLES[0]]
    mesh = validate_mesh(vertices, faces)
    assert np.array_equal(
        mesh.vertices[mesh.faces], vertices[np.array([f for f in faces if 20 not in f])]
    )
