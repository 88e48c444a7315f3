import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.descriptors import octree, shortlist, signature
from meshdex_shapes.descriptors.describe import describe
from meshdex_shapes.posed_mesh import PosedMesh
from meshdex_shapes.signature import layout
from meshdex_shapes.signature.framed import FramedMesh
from meshdex_shapes.signature.frames import frames
from meshdex_shapes.signature.matching import match
from scripts import fit_signature
from tests.shapes.known_solids import box, joined, lopsided, mesh_of, moved, rectangle, unwelded
from tests.shapes.signed_shapes import SYMMETRIC, collection, remeshed, signed

# A ray along an edge may hit in one direction and miss in the other. A wrong sign costs far more.
PIXEL_TIES = 4


def turning_error(projection):
    """The worst difference, in bytes, between turning a shape and applying the layout's tables."""
    posed = PosedMesh(lopsided())
    features = signature.features(posed)

    def rows(matrix):
        histograms = signature.posed_features(FramedMesh(posed, matrix.astype(np.float32)))
        stored = projection.signature(
            signature.Features(np.array([histograms] * 2), features.free, features.octrees)
        )
        return layout.posed_part(stored[None])[0, 0].astype(int)

    signs = np.repeat(layout.KIND_SIGNS, layout.KIND_WIDTHS, axis=2)
    expected = rows(np.eye(3))[layout.ORDERS] * signs
    return np.abs(np.array(list(map(rows, layout.MATRICES))) - expected).max()


def test_turning_a_shape_only_reorders_and_signs_its_coefficients():
    assert turning_error(signature.frozen_projection()) <= PIXEL_TIES


def test_turning_a_shape_only_reorders_its_octree():
    posed = PosedMesh(lopsided())
    trees = [octree.compute(FramedMesh(posed, each.astype(np.float32))) for each in layout.MATRICES]
    trees = np.array(trees, int)[:, : layout.OCTREE_WIDTH]
    assert np.abs(trees - trees[0][layout.OCTREE_SOURCES]).mean(axis=1).max() < 1


def test_a_fresh_fit_obeys_the_layout_and_ranks_like_the_frozen_one(monkeypatch):
    monkeypatch.setattr(fit_signature, "NAMED_SHAPES", 160)
    monkeypatch.setattr(fit_signature, "ASSEMBLIES", 360)
    training = fit_signature.generate_training()
    fresh, embedding = fit_signature.fit(training, fit_signature.Recipe())
    assert turning_error(fresh) <= PIXEL_TIES
    similarities = []
    for projection in (signature.frozen_projection(), fresh):
        stored = np.array([projection.signature(shape) for shape in training.shapes[:160]])
        similarities.append(match(stored[0], stored).similarity)
    assert np.corrcoef(similarities)[0, 1] > 0.97
    vectors = np.array([embedding.vector(each) for each in stored], float)
    assert np.corrcoef(vectors @ vectors[0], similarities[1])[0, 1] > 0.8


def test_the_snapped_frame_follows_flat_faces_where_principal_axes_slant():
    posed = PosedMesh(moved(joined(box(3, 1, 1), box(1, 3, 1, centre=(1, 1.5, 0.4))), seed=3))
    snapped, principal = (np.abs(axes @ posed.samples.normals) for axes in frames(posed))
    assert snapped.max(axis=0).min() > 0.9999
    assert principal.max(axis=0).min() < 0.95


def test_welding_changes_nothing():
    assert np.abs(signed(unwelded(lopsided())).astype(int) - signed(lopsided())).max() <= 1


@pytest.mark.parametrize(
    "mesh",
    [
        mesh_of(np.eye(3), [(0, 1, 2)]),
        rectangle(1, 1),
        rectangle(1000, 1),
        joined(box(1, 2, 3), box(1, 1, 1, centre=(300, 0, 0))),
    ],
    ids=["triangle", "square", "ribbon", "specks"],
)
def test_a_degenerate_shape_is_nearer_its_own_copy_than_anything_else(mesh):
    others = np.vstack([signed(moved(mesh, seed=1)), collection()[1]])
    assert match(signed(mesh), others).similarity.argmax() == 0


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 2**32 - 1), st.integers(1, 30), st.floats(-5, 0), st.floats(-5, 0))
def test_any_triangle_soup_gives_a_signature_that_fills_its_bytes(seed, count, width, height):
    corners = (
        np.random.default_rng(seed).normal(size=(3 * count, 3)) * 10 ** np.r_[0, width, height]
    )
    mesh = mesh_of(corners, np.arange(3 * count).reshape(-1, 3))
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        arrays = describe(mesh, ["signature", "shortlist"]).arrays
    stored = arrays["signature"][None]
    assert (np.abs(layout.posed_part(stored)).max(axis=(2, 3)) == 127).all()
    assert match(stored[0], stored).similarity[0] == 1
    assert np.linalg.norm(arrays["shortlist"]) == pytest.approx(shortlist.RADIUS, rel=0.05)


def test_the_nearest_twentieth_by_vector_holds_the_five_most_similar():
    _, signatures, vectors = collection()
    held = []
    for stored, vector in zip(signatures, vectors.astype(int), strict=True):
        nearest = np.argsort(np.linalg.norm(vectors - vector, axis=1))[:16]
        held.append(np.isin(np.argsort(-match(stored, signatures).similarity)[:5], nearest))
    assert np.mean(held) > 0.98


@pytest.mark.parametrize("name", SYMMETRIC)
def test_a_remeshed_copy_has_nearly_the_same_vector(name):
    meshes = SYMMETRIC[name], remeshed(SYMMETRIC[name], 9)
    first, second = (describe(mesh, ["shortlist"]).arrays["shortlist"] for mesh in meshes)
    assert np.linalg.norm(first.astype(int) - second) < 0.25 * shortlist.RADIUS
