import json
from dataclasses import replace

from meshdex_index.quality.results import (
    Evaluation,
    MethodResult,
    QueryScores,
    Scores,
    find_drops,
    summary,
)


def labelled(**scores):
    query = QueryScores("a.stl", "chair", Scores(**scores), ("b.stl",))
    result = MethodResult(query.scores, classes={"chair": query.scores}, queries=(query,))
    return Evaluation(number=3, basis="same", methods={"edba": result})


def robustness(**shares):
    return Evaluation(kind="robustness", methods={"edba": MethodResult(robustness=shares)})


def test_the_summary_has_each_measure_at_the_top_of_its_method():
    method = json.loads(json.dumps(summary(labelled(nn=0.6))))["methods"]["edba"]
    assert method["nn"] == method["classes"]["chair"]["nn"] == 0.6
    assert method["queries"][0]["top"] == ["b.stl"]


def test_a_robustness_summary_shows_no_score_that_was_not_measured():
    expected = {"robustness": {"noisy": 0.9}, "seconds_per_query": 0}
    assert summary(robustness(noisy=0.9))["methods"]["edba"] == expected


def test_only_a_fall_past_the_threshold_is_a_drop():
    before, after = labelled(nn=0.6, ft=0.4, st=0.5), labelled(nn=0.58, ft=0.35, st=0.9)
    assert find_drops(before, after, 0.02) == (
        "edba: first tier fell from 40.0% in run 3 to 35.0%",
    )


def test_robustness_drops_too():
    (drop,) = find_drops(robustness(noisy=0.9), robustness(noisy=0.8, partial=0.1), 0.02)
    assert "noisy copies" in drop


def test_only_like_runs_are_compared():
    before, after = labelled(nn=0.9), labelled(nn=0.1)
    for unlike in None, replace(before, basis="other"), replace(before, methods={}):
        assert find_drops(unlike, after, 0.02) == ()
