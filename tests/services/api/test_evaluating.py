import numpy as np
import pytest

import meshdex
from tests.models import generated


def test_an_evaluation_measures_the_search_that_users_call(stocked):
    run = stocked.evaluate("folders", methods=["best", "d2"])
    assert (run.kind, run.shapes, run.queries, run.sampled) == ("labels", 64, 64, False)
    for method, result in run.methods.items():
        searched = stocked.search_batch(ids=stocked.ids(), k=3, method=method)
        right = [
            [hit.id.split("/")[1] == shape_id.split("/")[1] for hit in answer.hits]
            for shape_id, answer in zip(stocked.ids(), searched, strict=True)
        ]
        assert result.scores.nn == pytest.approx(sum(row[0] for row in right) / 64)
        assert result.scores.ft == pytest.approx(sum(map(sum, right)) / 64 / 3)
    assert run.methods["best"].scores.ft > run.methods["d2"].scores.ft
    assert stocked.evaluations.get(run.number) == run
    assert stocked.evaluations.list()[0].methods["d2"].scores == run.methods["d2"].scores


def test_labels_come_from_a_file_or_from_metadata(stocked, tmp_path):
    rows = [f"{shape.name};{shape.family}" for shape in generated(64)]
    (tmp_path / "labels.csv").write_bytes(
        "\r\n".join(["\ufeffID;Class", *rows, "stray;mug"]).encode()
    )
    from_file = stocked.evaluate(tmp_path / "labels.csv", methods="esa")
    from_key = stocked.evaluate("family", methods="esa")
    assert (from_file.unmatched, from_key.unmatched) == (1, 0)
    assert from_file.methods["esa"].scores == from_key.methods["esa"].scores
    with pytest.raises(meshdex.InputError, match="neither a file"):
        stocked.evaluate("lables.csv")


def test_a_sample_has_intervals_and_a_report(stocked):
    run = stocked.evaluate("folders", methods="moments", sample=6, costs=True)
    assert (run.queries, run.sampled) == (6, True)
    assert run.methods["moments"].intervals is not None
    assert run.descriptors["octree"].bytes > run.descriptors["moments"].bytes
    assert "data:image/png" in stocked.evaluations.report(run)


def test_without_labels_altered_copies_are_the_queries(stocked):
    shares = stocked.evaluate(methods="best", sample=4).methods["best"].robustness
    assert shares.keys() == {"rotated", "rescaled", "noisy", "decimated", "partial"}
    assert shares["rotated"] == shares["rescaled"] == 1


def test_a_drop_since_the_last_like_run_is_flagged(shapes, library):
    shapes.add(library / "gear", metadata={"kind": "gear"})
    shapes.add(library / "table", metadata={"kind": "table"})
    assert shapes.evaluate("kind", methods="best").drops == ()
    for shape_id in shapes.ids()[::2]:
        swapped = "table" if shape_id.startswith("gear") else "gear"
        shapes.update(shape_id, {"kind": swapped})
    assert any("first tier fell" in drop for drop in shapes.evaluate("kind", methods="best").drops)


def test_schedules_are_kept_and_checked(shapes):
    shapes.evaluations.schedule("nightly", "0 3 * * *", "folders", methods=["best"], threshold=0)
    (schedule,) = shapes.evaluations.schedules()
    assert (schedule.when, schedule.plan.methods, schedule.plan.threshold) == (
        "0 3 * * *",
        ("best",),
        0,
    )
    for when in ("soon", "61 * * * *", "0 0 30 2 *"):
        with pytest.raises(meshdex.InputError, match="cron"):
            shapes.evaluations.schedule("bad", when)
    shapes.evaluations.unschedule("nightly")
    assert shapes.evaluations.schedules() == []


@pytest.mark.parametrize(
    "plan",
    [
        {"labels": {"a.stl": "caf\udce9"}},
        {"labels": {"caf\udce9.stl": "mug"}},
        {"labels": "caf\udce9"},
        {"sample": 2.5},
        {"b": object()},
    ],
)
def test_a_plan_that_cannot_be_stored_is_refused_now_and_on_a_schedule(shapes, plan):
    with pytest.raises(meshdex.InputError, match="not valid"):
        shapes.evaluate(**plan)
    with pytest.raises(meshdex.InputError, match="not valid"):
        shapes.evaluations.schedule("nightly", "6h", **plan)
    assert shapes.evaluations.schedules() == shapes.jobs.list() == []


def test_a_plan_takes_numpy_numbers_and_one_for_true(shapes):
    shapes.evaluations.schedule("nightly", "6h", sample=np.int64(3), b=np.float64(2), rerank=1)
    (schedule,) = shapes.evaluations.schedules()
    assert (schedule.plan.sample, schedule.plan.b, schedule.plan.rerank) == (3, 2, True)


def test_a_method_that_is_off_is_refused_before_any_work(stocked):
    with pytest.raises(meshdex.MeshdexError, match="--deep"):
        stocked.evaluate(methods="deep", sample=1)
