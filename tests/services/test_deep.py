"""The learned method in the one pipeline, with the real model."""

import shutil

import pytest

import meshdex
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from meshdex_shapes.deep import DEFAULT_MODEL
from tests.models import generated, scaled
from tests.servers import eventually, meshdex_process

MUG = next(shape.mesh for shape in generated(16) if shape.family == "mug")


def test_until_it_is_turned_on_the_message_says_how(tmp_path):
    with meshdex.open(tmp_path) as shapes:
        shapes.add(MUG, id="mug")
        for query in ({"id": "mug"}, {"query": MUG}):
            with pytest.raises(meshdex.InputError, match="reindex --deep"):
                shapes.search(**query, method="deep")


def test_a_client_cannot_make_a_server_load_any_model(tmp_path):
    with Server(Settings(db=str(tmp_path)), ServeOptions(port=0)) as server:
        for model in (tmp_path, "someone/else"):
            with meshdex.connect(server.address) as shapes, pytest.raises(meshdex.AccessError):
                shapes.reindex(deep_model=model)


@pytest.mark.deep
def test_it_is_filled_in_and_searched_like_any_method(location, library):
    with meshdex.open(**location) as shapes:
        shapes.add(library / "mug", metadata={"old": True})
        assert shapes.reindex(deep=True).learned == 4
        assert shapes.add(library / "gear").learned == 4
        status = shapes.status()
        assert (status.stale, status.deep_model.partition("@")[0]) == (0, DEFAULT_MODEL)
        hits = shapes.search(scaled(MUG, 3), method="deep")
        assert (hits[0].id, len(hits)) == ("mug/mug-000.stl", 8)
        assert hits[0].similarity == shapes.search(scaled(MUG, 3))[0].similarity
        options = {"where": {"old": True}, "good": "mug/mug-001.stl", "method": "deep"}
        assert len(shapes.search(id="gear/gear-000.stl", **options)) == 3
        assert shapes.evaluate("folders", costs=True).methods["deep"].scores.ft == 1
        assert shapes.evaluate(methods="deep", sample=1).methods["deep"].robustness["rotated"] == 1


@pytest.mark.deep
def test_a_collection_takes_its_model_from_any_folder_and_refuses_another(tmp_path):
    from huggingface_hub import hf_hub_download

    folder = tmp_path / "model"
    folder.mkdir()
    for name in ("config.json", "model.safetensors"):
        shutil.copyfile(hf_hub_download(DEFAULT_MODEL, name), folder / name)
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(MUG, id="before")
        assert shapes.add(scaled(MUG, (1, 1, 2)), id="after", deep_model=folder).learned == 2
        shapes.reindex(deep=True)
        with (folder / "model.safetensors").open("r+b") as weights:
            weights.seek(-4, 2)
            weights.write(bytes(4))
        with pytest.raises(meshdex.ConflictError, match="cannot be compared"):
            shapes.reindex(deep_model=folder)


@pytest.mark.deep
def test_it_has_its_own_queue_and_best_does_not_wait_for_it(redis_server, library, tmp_path):
    flags = ["--db", tmp_path / "db", "--broker", redis_server.url, "--workers", 1]
    with (
        meshdex.open(tmp_path / "db", broker=redis_server.url) as shapes,
        meshdex_process(tmp_path, "worker", "--queue", "ingest", *flags),
    ):
        job = shapes.add(library / "mug", deep=True, wait=False).job
        eventually(lambda: not shapes.jobs.get(job).active)
        assert (len(shapes.search(MUG)), shapes.search(MUG, method="deep")) == (4, [])
        with meshdex_process(tmp_path, "worker", "--queue", "deep", *flags):
            assert shapes.jobs.wait(job).learned == 4
        assert len(shapes.search(MUG, method="deep")) == 4
