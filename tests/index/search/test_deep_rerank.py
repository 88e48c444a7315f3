from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_index.search.graph_rerank import DEEP_SHORTLIST_SIZE, rerank
from meshdex_shapes.descriptors.deep import DEEP
from meshdex_shapes.geometry import perturb
from meshdex_shapes.signature.matching import match
from tests.shapes.signed_shapes import HANDED, collection, remeshed, signed

places = st.integers(0, 319)


@cache
def rows():
    """Real signatures, each followed by a look that is like no other."""
    signatures = collection()[1]
    looks = np.random.default_rng(0).integers(-127, 128, (len(signatures), DEEP.length), np.int8)
    return np.hstack([signatures, looks])


def reranked(query, candidates, good=(), bad=()):
    return rerank(query, candidates, rows()[list(good)], rows()[list(bad)])


def rank_of(place, result):
    return (result.score > result.score[place]).sum()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(places, st.lists(places, max_size=DEEP_SHORTLIST_SIZE), st.randoms(use_true_random=False))
def test_scores_depend_on_which_shapes_compete_and_not_on_order_or_repeats(query, chosen, random):
    first = reranked(rows()[query], rows()[chosen])
    assert first.score.dtype == np.float32
    assert np.isfinite(first.score).all()
    mixed = random.sample(2 * chosen, 2 * len(chosen))
    scores = dict(zip(chosen, first.score, strict=True))
    assert reranked(rows()[query], rows()[mixed]).score.tolist() == [scores[row] for row in mixed]


@pytest.mark.parametrize("count", [0, 1, 2, 17, DEEP_SHORTLIST_SIZE])
def test_similarity_and_handedness_are_the_signature_s_alone(count):
    signatures = collection()[1]
    result, expected = reranked(rows()[3], rows()[:count]), match(signatures[3], signatures[:count])
    assert result.score.shape == (count,)
    assert np.array_equal(result.similarity, expected.similarity)
    assert np.array_equal(result.mirrored, expected.mirrored)


def test_a_shape_of_another_build_rises_when_it_looks_like_the_query():
    query, candidates = rows()[0], rows()[1:100].copy()
    before = reranked(query, candidates)
    stranger = np.argsort(-before.score)[30]
    candidates[stranger, -DEEP.length :] = query[-DEEP.length :]
    assert rank_of(stranger, reranked(query, candidates)) < 15


@pytest.mark.parametrize("name", HANDED)
def test_a_copy_and_then_its_mirror_twin_come_first_however_they_look(name):
    mesh, look = HANDED[name], rows()[0, -DEEP.length :]
    candidates = rows()[:100].copy()
    candidates[:, -DEEP.length :] = look
    candidates[40] = np.r_[signed(remeshed(mesh, 1)), -look]
    candidates[20] = np.r_[signed(perturb.mirror(mesh)), -look]
    result = reranked(np.r_[signed(mesh), look], candidates)
    assert np.argsort(-result.score)[:2].tolist() == [40, 20]


def test_feedback_raises_the_family_marked_good_and_lowers_the_one_marked_bad():
    families = collection()[0]
    marks = np.flatnonzero(families == "table")[-2:]
    tables = families[1:200] == "table"

    def mean_rank(**feedback):
        result = reranked(rows()[0], rows()[1:200], **feedback)
        return np.mean([rank_of(place, result) for place in np.flatnonzero(tables)])

    assert mean_rank(good=marks) < mean_rank() < mean_rank(bad=marks)
