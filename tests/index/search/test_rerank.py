import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_index.search.graph_rerank import SHORTLIST_SIZE, rerank
from meshdex_index.search.methods import BEST
from meshdex_index.search.neighbourhood import neighbourhood_scores
from meshdex_shapes.geometry import perturb
from meshdex_shapes.signature.matching import VARIANT_SIMILARITY, match
from tests.shapes.known_solids import lopsided, stretched
from tests.shapes.signed_shapes import HANDED, collection, remeshed, signed

quick = settings(derandomize=True, deadline=None, max_examples=30)
rows = st.integers(0, 319)


def reranked(query, candidates):
    return rerank(query, candidates, candidates[:0], candidates[:0])


def shortlist_of(row):
    vectors = collection()[2].astype(int)
    return np.argsort(np.linalg.norm(vectors - vectors[row], axis=1))[1 : SHORTLIST_SIZE + 1]


@quick
@given(rows, st.lists(rows, max_size=SHORTLIST_SIZE), st.randoms(use_true_random=False))
def test_scores_depend_on_which_shapes_compete_and_not_on_order_or_repeats(query, chosen, random):
    signatures = collection()[1]
    first = reranked(signatures[query], signatures[chosen])
    assert np.isfinite(first.score).all()
    assert np.array_equal(first.similarity, match(signatures[query], signatures[chosen]).similarity)
    mixed = random.sample(2 * chosen, 2 * len(chosen))
    scores = dict(zip(chosen, first.score, strict=True))
    assert reranked(signatures[query], signatures[mixed]).score.tolist() == [
        scores[row] for row in mixed
    ]


@pytest.mark.parametrize("count", [0, 1, 2, 15, 16, 17])
def test_the_query_s_own_signature_comes_first_among_any_number(count):
    signatures = collection()[1][:count]
    result = reranked(collection()[1][0], signatures)
    assert result.score.shape == result.similarity.shape == result.mirrored.shape == (count,)
    assert (result.score[1:] < result.score[:1]).all()


@pytest.mark.parametrize("name", HANDED)
def test_a_remeshed_copy_ranks_above_an_exact_mirror_twin_and_both_above_the_rest(name):
    mesh = HANDED[name]
    pair = [signed(remeshed(mesh, 1)), signed(perturb.mirror(mesh))]
    result = reranked(signed(mesh), np.vstack([collection()[1][:100], *pair]))
    assert np.argsort(-result.score)[:2].tolist() == [100, 101]
    assert result.mirrored[100:].tolist() == [False, True]


def test_the_neighbourhood_finds_more_of_a_family_than_similarity_alone():
    families, signatures, _ = collection()
    found = []
    for row in range(0, 320, 3):
        candidates = shortlist_of(row)
        result = reranked(signatures[row], signatures[candidates])
        tops = [candidates[np.argsort(-by)[:19]] for by in (result.similarity, result.score)]
        found.append((families[tops] == families[row]).mean(axis=1))
    alone, with_neighbours = np.mean(found, axis=0)
    assert with_neighbours > alone > 0.9


def test_the_far_end_of_a_chain_outranks_a_nearer_stranger():
    chain = np.column_stack([np.arange(12) * 0.03, np.zeros(12)])
    strangers = np.column_stack([np.zeros(12), 0.28 + np.arange(12) * 0.002])
    points = np.vstack([chain, strangers])
    similarity = 0.6 - np.linalg.norm(points[:, None] - points, axis=2)
    scores = neighbourhood_scores(similarity.astype(np.float32), 1)[0]
    assert similarity[0, 11] < similarity[0, 12:].min()
    assert scores[11] > scores[12:].max()


def test_marking_a_family_good_raises_it_and_marking_it_bad_lowers_it():
    families, signatures, _ = collection()
    tables = np.flatnonzero(families == "table")
    marked, candidates = signatures[tables[:3]], np.setdiff1d(shortlist_of(0), tables[:3])

    def mean_rank(good, bad):
        order = np.argsort(-rerank(signatures[0], signatures[candidates], good, bad).score)
        return np.flatnonzero(families[candidates[order]] == "table").mean()

    none = marked[:0]
    assert mean_rank(marked, none) < mean_rank(none, none) < mean_rank(none, marked)


def test_feedback_chooses_between_near_variants():
    query, wide, wider, narrow, narrower = (
        signed(stretched(lopsided(), (1, factor, 1))) for factor in (1, 1.15, 1.2, 0.87, 0.83)
    )
    candidates = np.vstack([wide, narrow, collection()[1][:50]])
    assert match(query, candidates[:2]).similarity.min() >= VARIANT_SIMILARITY
    assert rerank(query, candidates, wider[None], narrower[None]).score.argmax() == 0
    assert rerank(query, candidates, narrower[None], wider[None]).score.argmax() == 1


@quick
@given(st.lists(rows, min_size=2, max_size=2, unique=True))
def test_steering_moves_towards_the_good_and_away_from_the_bad(pair):
    query, other = collection()[2][pair]
    marked, none = other[None], other[None][:0]
    towards, unmoved, away = (
        BEST.take_feedback(query, good, bad)
        for good, bad in ((marked, none), (none, none), (none, marked))
    )
    assert towards.dtype == away.dtype == np.int8
    assert np.array_equal(unmoved, query)
    near, same, far = np.linalg.norm(np.array([towards, unmoved, away], int) - other, axis=1)
    assert near < same < far
