import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_shapes.geometry import perturb
from meshdex_shapes.kernels.blocks import kernel_input
from meshdex_shapes.signature import layout
from meshdex_shapes.signature.landmarks import Landmarks
from meshdex_shapes.signature.matching import (
    COPY_SIMILARITY,
    REFLECTED,
    TURNED,
    VARIANT_SIMILARITY,
    match,
    octree_similarity,
    terms,
)
from meshdex_shapes.signature.pairwise import pairwise_similarity
from tests.shapes.known_solids import ball, box, lopsided, stretched
from tests.shapes.signed_shapes import (
    HANDED,
    SYMMETRIC,
    collection,
    random_signatures,
    realigned,
    remeshed,
    signed,
)

quick = settings(derandomize=True, deadline=None, max_examples=25)
seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize("name", [*SYMMETRIC, *HANDED])
def test_a_remeshed_copy_is_the_same_shape_though_its_axes_are_ambiguous(name):
    mesh = (SYMMETRIC | HANDED)[name]
    found = match(signed(mesh), np.array([signed(remeshed(mesh, seed)) for seed in range(4)]))
    assert found.similarity.min() >= COPY_SIMILARITY
    assert not found.mirrored.any()


@pytest.mark.parametrize("name", [*SYMMETRIC, *HANDED])
def test_a_mirror_image_is_the_same_shape_and_flagged_only_if_handed(name):
    mesh = (SYMMETRIC | HANDED)[name]
    found = match(signed(mesh), signed(remeshed(perturb.mirror(mesh), 5))[None])
    assert found.similarity[0] >= COPY_SIMILARITY
    assert found.mirrored[0] == (name in HANDED)


def test_similarity_falls_as_a_shape_is_stretched():
    others = [stretched(lopsided(), (1, factor, 1)) for factor in (1.02, 1.12, 2.5)] + [ball()]
    slight, clear, strong, unrelated = match(
        signed(lopsided()), np.array(list(map(signed, others)))
    ).similarity
    assert slight > COPY_SIMILARITY > clear > VARIANT_SIMILARITY > strong > 0.3 > unrelated >= 0


@quick
@given(seeds)
def test_landmarks_give_the_cosine_of_the_best_alignment(seed):
    query, *others = signatures = random_signatures(seed, 33).copy()
    frames = layout.posed_part(signatures)
    frames[:, 1] = frames[:, 0]
    cosines = Landmarks(frames[1:, 0].reshape(32, -1)).cosines(query)
    expected = terms(*(kernel_input(each, np.int8) for each in (query, others)))[
        [TURNED, REFLECTED]
    ].max(axis=0)
    assert np.allclose(cosines, expected, atol=1e-6)


def pairwise(signatures):
    return pairwise_similarity(signatures, np.arange(len(signatures)))


@quick
@given(seeds, st.integers(0, 47))
def test_any_alignment_of_a_signature_matches_it_exactly(seed, alignment):
    signature = random_signatures(seed, 1)[0]
    found = match(signature, realigned(signature, alignment)[None])
    assert found.similarity[0] == 1
    assert found.mirrored[0] == layout.MIRRORS[alignment]


@quick
@given(st.integers(0, 319), st.lists(st.integers(0, 319), max_size=40))
def test_a_pair_has_the_same_bits_in_any_company(query, rows):
    _, signatures, _ = collection()
    among_all = match(signatures[query], signatures)
    among_few = match(signatures[query], signatures[rows])
    assert among_few.similarity.tobytes() == among_all.similarity[rows].tobytes()
    assert np.array_equal(among_few.mirrored, among_all.mirrored[rows])


def test_octree_similarity_of_two_full_boxes_is_the_cosine_of_their_diagonals():
    found = octree_similarity(signed(box(1, 2, 4)), signed(box(3, 1, 2))[None])
    assert found[0] == pytest.approx((1 + 4 + 12) / np.sqrt(21 * 14), abs=0.005)


def test_an_array_of_another_length_is_refused():
    signatures = random_signatures(0, 2)
    with pytest.raises(ValueError, match="signatures have"):
        match(signatures[0], signatures[:, :-1])


@quick
@given(seeds, st.integers(1, 40))
def test_the_pairwise_estimate_sees_through_every_alignment(seed, count):
    signatures = random_signatures(seed, count)
    turned = [realigned(each, (seed + row) % 48) for row, each in enumerate(signatures)]
    both = pairwise(np.concatenate([signatures, turned]))
    assert np.array_equal(both, both.T)
    assert np.allclose(both[:count, count:], both[:count, :count], atol=1e-5)
    assert np.allclose(both.diagonal(), 1, atol=1e-5)


def test_the_pairwise_estimate_of_opposites_is_below_zero():
    signatures = np.zeros((2, layout.LENGTH), np.int8)
    signatures[:, : layout.FREE_START : layout.POSED_WIDTH] = [[100], [-100]]
    assert pairwise(signatures)[0, 1] < -0.5


def test_the_pairwise_estimate_follows_similarity():
    signatures = collection()[1][:100]
    exact = np.array([match(each, signatures).similarity for each in signatures])
    assert np.abs(pairwise(signatures) - exact).mean() < 0.03
