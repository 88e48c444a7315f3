import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.deep.outlines import misfits, outline_of, surface_points
from meshdex_shapes.deep.subjects import plain_subject
from meshdex_shapes.posed_mesh import PosedMesh
from tests.models import generated, scaled
from tests.pictures import render
from tests.shapes.known_solids import mesh_of

CHAIR, *OTHERS = (shape.mesh for shape in generated(6))


def stored(*meshes):
    return np.array([surface_points(PosedMesh(mesh)) for mesh in meshes])


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.floats(0, 360))
def test_from_any_side_a_shape_fits_better_than_others_and_than_a_stretched_copy(azimuth):
    outline = outline_of(plain_subject(render(CHAIR, azimuth=azimuth), "").cover)
    own, *others = misfits(outline, stored(CHAIR, scaled(CHAIR, (1, 1, 1.6)), *OTHERS))
    assert own < min(0.6, *others)


def test_a_flat_triangle_and_a_missing_record_fit_a_chair_badly():
    triangle = stored(mesh_of([(0, 0, 0), (3, 0, 0), (0, 1, 0)], [(0, 1, 2)]))
    outline = outline_of(plain_subject(render(CHAIR), "").cover)
    assert (misfits(outline, np.vstack([triangle, 0 * triangle])) > 0.8).all()
