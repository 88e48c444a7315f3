from itertools import pairwise

import numpy as np
import pytest
import trimesh

import meshdex
from meshdex_index.search.methods import METHODS
from meshdex_shapes.geometry import perturb
from tests.models import generated, ranked, scaled

SHAPES = generated(64)
CHAIR = next(shape for shape in SHAPES if shape.family == "chair")
CHAIR_ID = f"models/chair/{CHAIR.name}.stl"
GEOMETRIC = [name for name in METHODS if name != "deep"]


def test_a_path_a_mesh_and_a_trimesh_are_the_same_query(stocked, library):
    path = library / "chair" / f"{CHAIR.name}.stl"
    answers = [
        stocked.search(q) for q in (path, meshdex.read(path), trimesh.load(path, process=False))
    ]
    assert ranked(answers[0]) == ranked(answers[1]) == ranked(answers[2])
    best = answers[0][0]
    assert (best.id, best.similarity, best.mirrored) == (CHAIR_ID, pytest.approx(1), False)
    assert best.source == path.resolve().as_posix()


@pytest.mark.parametrize("method", GEOMETRIC)
def test_every_method_ranks_the_whole_collection_and_finds_a_moved_copy(stocked, method):
    hits = stocked.search(id=CHAIR_ID, k=1000, method=method)
    assert sorted(hit.id for hit in hits) == [i for i in stocked.ids() if i != CHAIR_ID]
    assert all(first.score >= second.score for first, second in pairwise(hits))
    assert all(0 <= hit.similarity <= 1 for hit in hits)
    copy = scaled(perturb.random_motion(CHAIR.mesh, np.random.default_rng(1)), 3)
    for rerank in (False, True):
        best = stocked.search(copy, k=1, method=method, rerank=rerank)[0]
        assert (best.id, best.size_ratio) == (CHAIR_ID, pytest.approx(1 / 3, rel=0.01))


def test_similarity_is_the_same_whatever_the_method(stocked):
    by_method = [
        {hit.id: hit.similarity for hit in stocked.search(id=CHAIR_ID, k=99, method=method)}
        for method in ("best", "d2")
    ]
    assert by_method[0] == by_method[1]


def test_reranking_changes_a_papers_order(stocked):
    plain, blended = (
        stocked.search(id=CHAIR_ID, k=30, method="d2", rerank=r) for r in (False, True)
    )
    assert [hit.id for hit in plain] != [hit.id for hit in blended]


@pytest.mark.parametrize("method", ["best", "edba", "octree"])
@pytest.mark.parametrize(
    ("where", "passes"),
    [
        ({"family": "gear"}, lambda m: m["family"] == "gear"),
        ({"family": ["gear", "mug"]}, lambda m: m["family"] in ("gear", "mug")),
        ({"number": {"min": 60}}, lambda m: m["number"] >= 60),
        ({"number": "7"}, lambda m: m["number"] == 7),
        ({"tags": "odd", "number": {"min": 2, "max": 7}}, lambda m: m["number"] in (3, 5, 7)),
        ({"made": {"min": "2026-01-28"}}, lambda m: m["made"] == "2026-01-28"),
        (["family=GEAR,mug", "family!=mug", "made>=2026"], lambda m: m["family"] == "gear"),
    ],
)
def test_a_filter_applies_before_the_top_k_is_cut(stocked, method, where, passes):
    hits = stocked.search(id=CHAIR_ID, k=8, where=where, method=method)
    assert {hit.id for hit in hits} == {s.id for s in stocked if passes(s.metadata)} - {CHAIR_ID}


def test_a_filter_follows_edits(shapes):
    shapes.add(CHAIR.mesh, id="a", metadata={"material": "abs"})
    assert shapes.search(CHAIR.mesh, where={"material": "pla"}) == []
    shapes.update("a", {"material": "pla"})
    assert len(shapes.search(CHAIR.mesh, where={"material": "pla"})) == 1


def test_real_size_tells_an_m3_from_an_m8(shapes):
    nut = next(shape.mesh for shape in SHAPES if shape.family == "nut")
    for size in (3, 8, 8.5):
        shapes.add(scaled(nut, size), id=f"M{size}")
    assert [hit.id for hit in shapes.search(id="M8", size_within=0.1)] == ["M8.5"]
    assert shapes.search(id="M8", size_within=0) == []


@pytest.mark.parametrize("method", ["best", "d2"])
def test_min_similarity_applies_before_the_top_k_is_cut(stocked, method):
    every = stocked.search(id=CHAIR_ID, k=99, method=method)
    floor = sorted(hit.similarity for hit in every)[-5]
    expected = [hit for hit in every if hit.similarity >= floor]
    assert stocked.search(id=CHAIR_ID, k=5, method=method, min_similarity=floor) == expected


@pytest.mark.parametrize("method", ["best", "edba"])
def test_feedback_draws_shapes_like_the_good_ones_upwards(stocked, method):
    def place(hits):
        return next(n for n, hit in enumerate(hits) if hit.id == mugs[3])

    mugs = [shape_id for shape_id in stocked.ids() if "/mug/" in shape_id]
    before = stocked.search(id=CHAIR_ID, k=99, method=method)
    after = stocked.search(id=CHAIR_ID, k=99, method=method, good=mugs[:3], bad=before[0].id)
    assert not {hit.id for hit in after} & {*mugs[:3], before[0].id}
    assert place(after) < place(before) - 4


def test_a_batch_answers_each_query_as_a_single_search_would(stocked, tmp_path):
    results = stocked.search_batch([CHAIR.mesh, tmp_path / "no.stl"], ids=["typo", CHAIR_ID], k=3)
    assert results[0].hits == stocked.search(CHAIR.mesh, k=3)
    assert "no.stl" in results[1].error
    assert "typo" in results[2].error
    assert results[3] == meshdex.SearchResult(stocked.search(id=CHAIR_ID, k=3))


def test_each_new_shape_is_searchable_at_once_from_the_first(shapes):
    for count, shape in enumerate(SHAPES[:3], 1):
        shapes.add(shape.mesh, id=shape.name)
        hits = shapes.search(shape.mesh)
        assert (hits[0].id, len(hits)) == (shape.name, count)
        assert len(shapes.search(id=shape.name)) == count - 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 0}, "k must"),
        ({"method": "fast"}, "edba"),
        ({"where": {"a": {"above": 1}}}, "range"),
        ({"min_similarity": 90}, "between 0 and 1"),
        ({"size_within": -1}, "fraction"),
        ({"good": "a", "bad": "a"}, "both"),
        ({"query": CHAIR.mesh}, "not both"),
    ],
)
def test_a_mistaken_option_is_named(stocked, arguments, message):
    with pytest.raises(meshdex.InputError, match=message):
        stocked.search(id=CHAIR_ID, **arguments)


def test_a_bad_query_file_is_named(stocked):
    with pytest.raises(meshdex.MeshError, match=r"page\.stl.*web page"):
        stocked.search(meshdex.ModelFile("page.stl", b"<!DOCTYPE html><html>Not found</html>"))


def test_compare_takes_ids_and_models(stocked, library):
    assert stocked.compare(CHAIR_ID, library.parent / CHAIR_ID).verdict == "identical file"
    result = stocked.compare(CHAIR_ID, scaled(CHAIR.mesh, 2))
    assert (result.verdict, result.scale) == ("rescaled", pytest.approx(0.5, rel=1e-3))
    assert stocked.comparison_picture(CHAIR_ID, CHAIR.mesh).startswith(b"\x89PNG")
