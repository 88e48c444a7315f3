from dataclasses import asdict
from math import log2

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_index.quality.measures import precision_curve, query_scores
from meshdex_index.quality.results import RECALL_LEVELS

RANKS = st.sets(st.integers(1, 60), min_size=1).map(lambda ranks: np.array(sorted(ranks)))


def test_a_ranking_worked_out_on_paper():
    scores = query_scores(np.array([1, 2, 5, 9]), screen=6, b=2.0)
    assert asdict(scores) == pytest.approx(
        {
            "nn": 1,
            "ft": 2 / 4,
            "st": 3 / 4,
            "precision": 3 / 6,
            "recall": 3 / 4,
            "f": 3 / 5,
            "e": 15 / 22,
            "borko": 1 / 4,
            "cg": 3 / 4,
            "dcg": (2 + 1 / log2(5) + 1 / log2(9)) / (2 + 1 / log2(3) + 1 / 2),
            "map": (1 + 1 + 3 / 5 + 4 / 9) / 4,
        }
    )


def test_a_screen_with_no_hit():
    scores = query_scores(np.array([8, 16]), screen=4, b=0.0)
    assert (scores.nn, scores.st, scores.f, scores.e, scores.cg, scores.borko) == (0,) * 5 + (-1,)
    assert scores.dcg == pytest.approx((1 / 3 + 1 / 4) / 2)


def test_a_full_screen_gains_all_that_it_can():
    scores = query_scores(np.arange(1, 11), screen=4, b=1.0)
    assert (scores.ft, scores.cg, scores.dcg, scores.map, scores.recall) == (1, 1, 1, 1, 0.4)


def test_the_curve_takes_the_best_precision_ahead():
    expected = [2 / 3] * 10 + [3 / 6] * 5 + [4 / 40] * 5
    assert precision_curve(np.array([2, 3, 6, 40])) == pytest.approx(expected)


@settings(derandomize=True, deadline=None)
@given(RANKS, st.integers(1, 60), st.sampled_from([0.5, 1.0, 2.0]))
def test_trec_eval_agrees(ranks, screen, b):
    def trec_eval(measure, depth=60):
        relevant = {"query": {str(rank): 1 for rank in ranks}}
        run = {"query": {str(rank): -float(rank) for rank in range(1, depth + 1)}}
        return pytrec_eval.RelevanceEvaluator(relevant, {measure}).evaluate(run)["query"]

    def only(measure, depth=60):
        (value,) = trec_eval(measure, depth).values()
        return pytest.approx(value)

    scores = query_scores(ranks, screen, b)
    assert scores.nn == only("P.1")
    assert scores.ft == only("Rprec")
    assert scores.st == only(f"recall.{2 * len(ranks)}")
    assert scores.precision == only(f"P.{screen}")
    assert scores.recall == only(f"recall.{screen}")
    assert scores.cg == only(f"relative_P.{screen}")
    assert scores.f == only("set_F", screen)
    assert scores.e == only(f"set_F.{b * b}", screen)
    assert scores.map == only("map")
    theirs = trec_eval("iprec_at_recall")
    for level, precision in list(zip(RECALL_LEVELS, precision_curve(ranks), strict=True))[1::2]:
        # trec_eval rounds 0.7 × 3 down by an accident of floating point.
        if round(level * len(ranks) % 1, 6) != 0.1:
            assert precision == pytest.approx(theirs[f"iprec_at_recall_{level:.2f}"])


@settings(derandomize=True, deadline=None)
@given(RANKS)
def test_a_wrong_result_in_front_improves_nothing(ranks):
    before, after = (asdict(query_scores(ranks + shift, 10, 1.0)) for shift in (0, 1))
    assert all(after[name] <= before[name] <= 1 for name in before)
    assert after["map"] < before["map"]
