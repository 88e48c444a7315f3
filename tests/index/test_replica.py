"""Indexes are derived: however one came to be, it gives the same answers."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import meshdex
from meshdex_index import database
from meshdex_index.replica import upkeep, vectors
from meshdex_index.replica.index_spec import Metric
from meshdex_index.replica.slots import SlotTable
from meshdex_index.search.methods import METHODS
from meshdex_shapes.geometry.writing import stl_bytes
from tests.models import generated, ranked
from tests.systems import not_on_windows

BEST = METHODS["best"].index


def files(shapes):
    return [meshdex.ModelFile(f"{shape.name}.stl", stl_bytes(shape.mesh)) for shape in shapes]


def replica_of(shapes):
    return shapes._service.database.replica(1)


def answers(shapes):
    return [ranked(shapes.search(id=shape_id)) for shape_id in shapes.ids()[::10]]


@pytest.fixture
def small_thresholds(monkeypatch):
    monkeypatch.setattr(upkeep, "FIT_FROM", 30)
    monkeypatch.setattr(vectors, "SCANNED", 10)
    for module in (upkeep, database):
        monkeypatch.setattr(module, "SNAPSHOT_FROM", 10)


def test_a_growing_collection_is_fitted_and_refitted_alike_everywhere(location, small_thresholds):
    every = files(generated(120))
    with meshdex.open(**location) as writer, meshdex.open(**location) as follower:
        lists = []
        for count in (20, 36, 120):
            writer.add(every[:count])
            assert answers(follower) == answers(writer)
            lists.append(replica_of(follower).indexes[BEST].lists)
        assert 0 == lists[0] < lists[1] < lists[2]
        writer.remove(writer.ids()[:90])
        expected = answers(follower)
        upkeep.maintain(replica_of(follower))
        assert len(replica_of(follower).indexes[BEST]) == 30
        assert answers(follower) == expected
        with meshdex.open(**location) as fresh:
            assert answers(fresh) == expected
            assert replica_of(fresh).indexes[BEST].saved == 30


@not_on_windows("count of a file's blocks")
def test_removed_shapes_give_back_the_room_of_their_records(tmp_path, small_thresholds):
    def room():
        return sum(path.stat().st_blocks for path in tmp_path.rglob("*.records"))

    with meshdex.open(tmp_path) as shapes:
        shapes.add(files(generated(60)))
        before = room()
        shapes.remove(shapes.ids()[:55])
        expected = answers(shapes)
        upkeep.maintain(replica_of(shapes))
        assert 0 < room() < before / 3
        assert answers(shapes) == expected


def test_a_narrow_filter_gives_the_same_hits_with_and_without_inverted_lists(tmp_path, monkeypatch):
    def filtered():
        options = {"where": {"kept": True}, "k": 500, "good": shapes.ids()[7]}
        return [ranked(shapes.search(id=each, **options)) for each in shapes.ids()[::20]]

    monkeypatch.setattr(METHODS["best"], "_size", 24)  # so that the hits go past the shortlist
    every = files(generated(60))
    with meshdex.open(tmp_path) as shapes:
        shapes.add(every[:20])
        shapes.add(every[20:], metadata={"kept": True})
        expected, first_ten = filtered(), answers(shapes)
        monkeypatch.setattr(upkeep, "FIT_FROM", 30)
        upkeep.maintain(replica_of(shapes))
        assert replica_of(shapes).indexes[BEST].lists
        monkeypatch.delattr(vectors.VectorIndex, "nearest")
        assert (filtered(), answers(shapes)) == (expected, first_ten)


def test_indexes_of_a_catalog_that_was_put_back_are_not_believed(tmp_path, small_thresholds):
    first, second, third = (files(generated(60)[start : start + 20]) for start in (0, 20, 40))
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(first)
    shutil.copy(tmp_path / "db" / "catalog.sqlite", tmp_path / "earlier")
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(second)
        answers(shapes)
    shutil.copy(tmp_path / "earlier", tmp_path / "db" / "catalog.sqlite")
    with meshdex.open(tmp_path / "db") as shapes, meshdex.open(tmp_path / "clean") as clean:
        answers(shapes)
        shapes.add(third)
        clean.add(first + third)
        assert answers(shapes) == answers(clean)


def test_ties_break_by_id_even_past_the_shortlist(tmp_path):
    content = stl_bytes(generated(1)[0].mesh)
    names = [f"{number:03}.stl" for number in range(400)]
    with meshdex.open(tmp_path) as shapes:
        shapes.add(meshdex.ModelFile(name, content) for name in reversed(names))
        for method in ("best", "edba", "octree"):
            assert [hit.id for hit in shapes.search(id=names[0], method=method)] == names[1:11]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 2**32 - 1), st.integers(1, 60), st.floats(0, 1), st.booleans())
def test_an_exact_search_returns_the_nearest_selected_vectors(seed, count, share, inverted):
    rng = np.random.default_rng(seed)
    stored = rng.integers(-128, 128, (300, 32)).astype(np.int8)
    index = vectors.VectorIndex(Metric.L2_OF_BYTES, 1, 32, stored[:16] if inverted else None)
    index.add(np.arange(300), stored)
    mask = rng.random(300) < share
    slots, distances = index.nearest(stored[0], count, vectors.Selection(mask, of=300), exact=True)
    true = ((stored.astype(int) - stored[0]) ** 2).sum(axis=1)
    assert mask[slots].all()
    assert distances[:count].tolist() == true[slots[:count]].tolist() == sorted(true[mask])[:count]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=12), st.randoms())
def test_the_order_is_by_key_and_then_by_id(keys, random):
    ids = random.sample("abcdefghijkl", len(keys))
    table = SlotTable()
    table.add([(slot, shape_id, 1.0, 1) for slot, shape_id in enumerate(ids)])
    order = table.order(np.arange(len(keys)), np.array(keys))
    assert [(keys[n], ids[n]) for n in order] == sorted(zip(keys, ids, strict=True))


def test_a_pairs_similarity_is_unchanged_by_more_shapes_than_a_shortlist_holds(
    tmp_path, small_thresholds
):
    first, second, *others = files(generated(172))
    with meshdex.open(tmp_path) as shapes:
        shapes.add([first, second])
        (before,) = shapes.search(id=first.name)
        assert shapes.add(others).added == 170
        after = {hit.id: hit.similarity for hit in shapes.search(id=first.name, k=1001)}
        assert after[second.name] == before.similarity


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 2**32 - 1), st.integers(1, 60), st.booleans())
def test_a_shape_with_several_vectors_is_as_near_as_its_nearest(seed, count, inverted):
    rng = np.random.default_rng(seed)
    stored = rng.integers(-128, 128, (100, 3, 32)).astype(np.int8)
    index = vectors.VectorIndex(Metric.L2_OF_BYTES, 3, 32, stored[:8, 0] if inverted else None)
    index.add(np.arange(100), stored)
    mask = rng.random(100) < 0.5
    slots, distances = index.nearest(stored[0, 1], count, vectors.Selection(mask, of=100), True)
    true = ((stored.astype(int) - stored[0, 1]) ** 2).sum(axis=2).min(axis=1)
    assert distances[:count].tolist() == true[slots[:count]].tolist() == sorted(true[mask])[:count]
