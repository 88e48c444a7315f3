import base64
import json

import meshdex
from meshdex_workers.broker import MAX_QUEUED
from tests.models import generated, ranked
from tests.servers import eventually, meshdex_process


def queued_messages(client, identity):
    key = f"meshdex:{identity}:ingest"
    return [json.loads(message) for message in client.lrange(key, 0, -1)]


def test_two_workers_give_the_pools_results_and_beat_starts_runs(redis_server, library, tmp_path):
    settings = {"db": tmp_path / "db", "broker": redis_server.url}
    flags = ["--db", tmp_path / "db", "--broker", redis_server.url]
    with meshdex.open(**settings) as shapes, meshdex.open(tmp_path / "local") as local:
        job = shapes.add([library, meshdex.ModelFile("empty.stl", b"")], wait=False).job
        messages = queued_messages(redis_server.client, shapes._service.database.identity)
        assert 0 < len(messages) <= MAX_QUEUED
        for message in messages:
            assert message["content-type"] == "application/json"
            assert json.loads(base64.b64decode(message["body"]))[0] == [job, "ingest"]
        redis_server.client.flushall()
        with (
            meshdex_process(tmp_path, "worker", "--workers", 1, *flags),
            meshdex_process(tmp_path, "worker", "--workers", 1, *flags),
            meshdex_process(tmp_path, "beat", *flags),
        ):
            local.add(library)
            report = shapes.jobs.wait(job)
            assert (report.added, [failure.id for failure in report.failed]) == (64, ["empty.stl"])
            for shape in generated(4, seed=1):
                for method in ("best", "edba", "octree"):
                    both = [each.search(shape.mesh, method=method) for each in (shapes, local)]
                    assert ranked(both[0]) == ranked(both[1])

            shapes.evaluations.schedule("often", "1s", "folders", methods="esa")
            run, *_ = eventually(shapes.evaluations.list)
            expected = local.evaluate("folders", methods="esa")
            assert run.methods["esa"].scores == expected.methods["esa"].scores


def test_the_queue_is_bounded_however_much_waits(redis_server, tmp_path):
    files = [meshdex.ModelFile(f"{number}.stl", b"x") for number in range(5000)]
    with meshdex.open(tmp_path / "db", broker=redis_server.url) as shapes:
        assert shapes.add(files, wait=False).pending == 5000
        identity = shapes._service.database.identity
    assert len(queued_messages(redis_server.client, identity)) == MAX_QUEUED
