"""The learned method in the one pipeline, with the real model."""

import shlex
import shutil
from contextlib import closing

import pytest
from click.testing import CliRunner

import meshdex
from meshdex.cli import main
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.catalog import collections, descriptors
from meshdex_index.database import open_database
from meshdex_index.settings import Settings
from meshdex_shapes.deep import DEFAULT_MODEL
from tests.models import generated, scaled
from tests.pictures import clutter, placed, png, render
from tests.servers import eventually, meshdex_process

MUG, GEAR = (
    {shape.family: shape.mesh for shape in generated(16)}[name] for name in ("mug", "gear")
)
QUERIES = (
    {"id": "mug", "method": "deep"},
    {"query": MUG, "method": "deep"},
    {"text": "mug"},
    {"query": meshdex.ModelFile("mug.jpg", b"")},
)


def with_a_mug(db, model=""):
    with meshdex.open(db) as shapes:
        shapes.add(MUG, id="mug")
    with closing(open_database(Settings(db=str(db)))) as database:
        collections.update(database.catalog, 1, deep_model=model)
    return meshdex.open(db)


@pytest.mark.parametrize(
    ("model", "advice"), [("", "reindex --deep`"), ("/models/dino@0123456789ab", "reindex`")]
)
def test_with_no_network_or_a_retired_one_the_rest_works_and_the_message_says_what_to_do(
    tmp_path, model, advice
):
    with with_a_mug(tmp_path, model) as shapes:
        assert (shapes.add(GEAR, id="gear").added, len(shapes.search(MUG))) == (1, 2)
        assert shapes.status().stale == (2 if model else 0)
        for query in QUERIES:
            with pytest.raises(meshdex.InputError, match=advice):
                shapes.search(**query)


def test_the_advice_names_the_database_and_the_collection_that_were_typed(tmp_path):
    db = str(tmp_path / "my db")
    with meshdex.open(db, "parts") as shapes:
        shapes.add(MUG, id="mug")
    target = ["--collection", "parts", "--db", db]
    result = CliRunner().invoke(main, ["search", "--text", "mug", *target])
    advice = shlex.split(result.stderr.split("`")[1])
    assert advice == ["meshdex", "reindex", "--deep", *target]


def forget(db, name, slots):
    with (
        closing(open_database(Settings(db=str(db)))) as database,
        database.catalog.write() as writer,
    ):
        descriptors.delete(writer, 1, [name], slots)
    shutil.rmtree(db / "indexes", ignore_errors=True)


@pytest.mark.deep
def test_shapes_without_large_views_are_found_and_those_without_any_are_counted(tmp_path):
    photo = meshdex.ModelFile("a.png", png(placed(render(MUG), clutter())))
    with meshdex.open(tmp_path) as shapes:
        shapes.add(MUG, id="mug", deep=True)
        shapes.add(GEAR, id="gear", metadata={"new": True})
    forget(tmp_path, "deep-large-views", range(3))
    with meshdex.open(tmp_path) as shapes:
        firsts = [each.hits[0] for each in shapes.search_batch([photo], texts=["mug"])]
        assert [(hit.id, hit.waiting) for hit in firsts] == [("mug", 0)] * 2
        assert (shapes.status().stale, shapes.reindex().learned) == (2, 2)
    forget(tmp_path, "deep", [1])
    result = CliRunner().invoke(main, ["search", "--text", "saxophone", "--db", str(tmp_path)])
    assert "has not seen them yet: 1." in result.stdout
    assert "Nothing" not in result.stdout
    with meshdex.open(tmp_path) as shapes, pytest.raises(meshdex.ConflictError, match="seen: 1"):
        shapes.search(text="gear", where="new=true")


def test_a_client_cannot_make_a_server_load_any_model(tmp_path):
    with Server(Settings(db=str(tmp_path)), ServeOptions(port=0)) as server:
        for model in (tmp_path, "someone/else"):
            with meshdex.connect(server.address) as shapes, pytest.raises(meshdex.AccessError):
                shapes.reindex(deep_model=model)


@pytest.mark.deep
def test_reindex_replaces_a_retired_network_and_no_other(tmp_path):
    with with_a_mug(tmp_path / "old", "facebook/dinov2-small@0123456789ab") as shapes:
        assert shapes.reindex().learned == 1
        status = shapes.status()
        assert (status.stale, status.deep_model.partition("@")[0]) == (0, DEFAULT_MODEL)
    with (
        with_a_mug(tmp_path / "tuned", "/models/tuned@0123456789abcdef") as shapes,
        pytest.raises(meshdex.ConflictError, match="cannot be compared"),
    ):
        shapes.reindex(deep=True)


@pytest.mark.deep
def test_it_is_filled_in_and_searched_like_any_method(tmp_path):
    with with_a_mug(tmp_path) as shapes:
        assert shapes.add(GEAR, id="gear", deep=True).learned == 2
        assert shapes.add(scaled(MUG, (1, 1, 1.5)), id="tall", metadata={"new": True}).learned == 1
        hits = shapes.search(scaled(MUG, 3), method="deep")
        assert [hit.id for hit in hits] == ["mug", "tall", "gear"]
        assert hits[0].similarity == shapes.search(scaled(MUG, 3))[0].similarity
        marked = shapes.search(id="gear", where={"new": True}, good="mug", method="deep")
        assert [hit.id for hit in marked] == ["tall"]
        vectors = shapes.vectors(method="deep")[1]
        assert vectors[1] @ shapes.embed(MUG, method="deep") == pytest.approx(1, abs=1e-3)
        assert [len(family.ids) for family in shapes.families(method="deep")] == [2, 1]
        assert shapes.evaluate(methods="deep", sample=1).methods["deep"].robustness["rotated"] == 1


@pytest.mark.deep
def test_it_has_its_own_queue_and_best_does_not_wait_for_it(redis_server, tmp_path):
    flags = ["--db", tmp_path / "db", "--broker", redis_server.url, "--workers", 1]
    with (
        meshdex.open(tmp_path / "db", broker=redis_server.url) as shapes,
        meshdex_process(tmp_path, "worker", "--queue", "ingest", *flags),
    ):
        job = shapes.add(MUG, id="mug", deep=True, wait=False).job
        eventually(lambda: not shapes.jobs.get(job).active)
        assert len(shapes.search(MUG)) == 1
        with pytest.raises(meshdex.ConflictError, match="has not seen: 1"):
            shapes.search(text="mug")
        with meshdex_process(tmp_path, "worker", "--queue", "deep", *flags):
            assert shapes.jobs.wait(job).learned == 1
        assert len(shapes.search(text="mug")) == 1
