import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.recfunctions import structured_to_unstructured

from meshdex_shapes.descriptors import depth_buffer, octree, silhouette
from meshdex_shapes.descriptors.describe import describe
from meshdex_shapes.descriptors.registry import descriptors_on
from meshdex_shapes.errors import InputError
from tests.shapes.known_solids import (
    ball,
    box,
    joined,
    lopsided,
    mesh_of,
    moved,
    rectangle,
    revolved,
    shuffled,
    stretched,
    subdivided,
    unwelded,
)

DESCRIPTORS = {each.name: each for each in descriptors_on("ingest")}

# The distance up to which two descriptions count as the same. It allows for the sampling.
TOLERANCES = {
    "moments": 0.005,
    "d2": 0.035,
    "sphere": 0.025,
    "octree": 0.005,
    "silhouette": 0.005,
    "depth": 0.005,
}
PAPERS = list(TOLERANCES)

AWKWARD = {
    "one triangle": mesh_of([(0, 0, 0), (3, 0, 0), (1, 2, 0)], [(0, 1, 2)]),
    "flat": rectangle(3, 1),
    "open": stretched(revolved([(1, 0), (1, 5)]), (1.5, 1, 1)),
    "non-manifold": mesh_of(
        [(0, 0, 0), (0, 0, 3), (2, 0, 1), (-1, 1, 0), (0, -1, 2)], [(0, 1, 2), (0, 1, 3), (0, 1, 4)]
    ),
    "needle": box(1, 2e-7, 1e-7),
    "doubled faces": joined(lopsided(), lopsided()),
    "distant speck": joined(lopsided(), box(0.02, 0.02, 0.02, centre=(900, 400, 100))),
}


def distances(first, second):
    """For each of the papers' descriptors, 0 where they are equal and about 1 at the most."""
    a, b = (describe(mesh, PAPERS).arrays for mesh in (first, second))
    result = {"octree": 1 - octree.nearest(a["octree"], b["octree"][None], 1, [True])[1][0]}
    for name in set(PAPERS) - {"octree"}:
        pair = np.array([a[name], b[name]])
        if module := {"silhouette": silhouette, "depth": depth_buffer}.get(name):
            pair = module.vectors(pair, "ra")
        x, y = pair.astype(float)
        result[name] = np.abs(x - y).sum() / max(np.abs(x).sum(), 1e-9)
    return result


def changed(first, second):
    return {name: d for name, d in distances(first, second).items() if not d <= TOLERANCES[name]}


def test_the_measurements_are_in_the_meshs_own_units():
    description = describe(moved(box(20, 60, 35), 5, shift=1e7), [])
    assert description.extents == pytest.approx((60, 35, 20))
    assert description.area == pytest.approx(8000)
    assert description.triangles == 12
    assert describe(ball(7), []).size == pytest.approx(14, rel=1e-3)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 2**31), st.sampled_from([1e-9, 1, 25.4, 1e9]), st.sampled_from([0, 1e7]))
def test_rotation_translation_scale_face_order_and_winding_change_nothing(seed, scale, shift):
    assert not changed(lopsided(), shuffled(moved(lopsided(), seed, scale, shift * scale), seed))


@pytest.mark.parametrize("remesh", [subdivided, unwelded])
def test_remeshing_changes_nothing(remesh):
    assert not changed(lopsided(), remesh(lopsided()))


@pytest.mark.parametrize(
    "other",
    [stretched(lopsided(), (1, 1.4, 1)), joined(lopsided(), box(1, 2, 1, centre=(1, -1.5, 0)))],
    ids=["stretched", "with another limb"],
)
def test_a_real_change_of_shape_shows_in_every_descriptor(other):
    for name, distance in distances(lopsided(), other).items():
        assert distance > 2 * TOLERANCES[name], name


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_meshes_get_finite_arrays_of_the_declared_form(kind):
    arrays = describe(moved(AWKWARD[kind], 7)).arrays
    assert list(arrays) == list(DESCRIPTORS)
    for name, descriptor in DESCRIPTORS.items():
        array, length = arrays[name], descriptor.length or len(arrays[name])
        assert (array.dtype, array.shape) == (descriptor.dtype, (length,))
        assert np.isfinite(structured_to_unstructured(array) if array.dtype.names else array).all()


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_meshes_are_recognised_when_turned(kind):
    for seed in range(4):
        assert not changed(AWKWARD[kind], moved(AWKWARD[kind], seed, 3.0, 100.0))


def test_results_repeat_to_the_byte_across_threads():
    def stored(mesh):
        return [array.tobytes() for array in describe(mesh).arrays.values()]

    meshes = [lopsided(), *AWKWARD.values()] * 3
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(stored, meshes)) == [stored(mesh) for mesh in meshes]


def test_memory_stays_below_a_hundred_bytes_a_triangle():
    mesh = unwelded(ball(3, 2, 1, subdivisions=7))
    describe(lopsided(), PAPERS)
    tracemalloc.start()
    describe(mesh, PAPERS)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100 * len(mesh.faces)


def test_only_the_named_descriptors_are_computed():
    assert list(describe(lopsided(), ["d2", "depth"]).arrays) == ["d2", "depth"]


def test_an_unknown_renderer_is_refused_with_the_choices():
    with pytest.raises(InputError, match="choose from"):
        describe(lopsided(), renderer="cycles")
