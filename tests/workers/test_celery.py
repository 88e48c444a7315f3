import base64
import json
import socket
import sys

import psutil
import pytest
import trustme

import meshdex
from meshdex_workers.runners.broker import MAX_QUEUED
from tests.models import generated, ranked
from tests.servers import Process, Redis, eventually, free_port, meshdex_process, program
from tests.systems import only_on_linux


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

            assert shapes.families() == local.families()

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


def test_another_programs_celery_variables_change_nothing(redis_server, tmp_path, monkeypatch):
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"):
        monkeypatch.setenv(f"CELERY_{name}", redis_server.url.removesuffix("0") + "1")
    for name in ("RESULT_BACKEND", "CONFIG_MODULE", "LOADER"):
        monkeypatch.setenv(f"CELERY_{name}", "theirs")
    flags = ["--db", tmp_path / "db", "--broker", redis_server.url]
    with meshdex.open(tmp_path / "db", broker=redis_server.url) as shapes:
        job = shapes.add(generated(1)[0].mesh, id="a", wait=False).job
        assert queued_messages(redis_server.client, shapes._service.database.identity)
        with meshdex_process(tmp_path, "worker", "--workers", 1, *flags) as worker:
            worker.wait_for("worker ready")
            assert shapes.jobs.wait(job).added == 1
    assert "db1" not in redis_server.client.info("keyspace")


@pytest.mark.parametrize("end", [":secret/0", "/secret", "/0?secret=1"])
def test_a_mistyped_url_is_bad_input_and_is_not_quoted(end, tmp_path):
    with pytest.raises(meshdex.InputError, match="Redis URL") as raised:
        meshdex.open(tmp_path, broker=f"redis://127.0.0.1{end}")
    assert "secret" not in str(raised.value)


@only_on_linux("TCP_KEEPIDLE")
def test_an_idle_connection_is_probed(redis_server, tmp_path):
    with (
        meshdex.open(tmp_path, broker=redis_server.url) as shapes,
        shapes._service.runner._connection() as connection,
    ):
        wire = connection.default_channel.client.connection_pool.get_connection()._sock
        assert wire.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert wire.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 30


def test_tls_needs_the_right_authority(tmp_path):
    authority, pem, port = trustme.CA(), tmp_path / "redis.pem", free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    listen = ["--port", 0, "--bind", "127.0.0.1", "--tls-port", port, "--dir", tmp_path]
    tls = ["--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no"]

    def queue(options, host="127.0.0.1"):
        with meshdex.open(tmp_path / "db", broker=f"rediss://{host}:{port}/0{options}") as db:
            return db.add(meshdex.ModelFile("a.stl", b"x"), wait=False).pending

    with Process([program("redis-server"), *listen, *tls], tmp_path / "log") as server:
        server.wait_for("Ready to accept")
        with pytest.raises(meshdex.UnavailableError, match="certificate"):
            queue("")
        assert queue(f"?ssl_ca_certs={tmp_path}/ca.pem")
        with pytest.raises(meshdex.UnavailableError, match="Hostname mismatch"):
            queue(f"?ssl_ca_certs={tmp_path}/ca.pem", host="localhost")
        assert queue("?ssl_cert_reqs=none")


@only_on_linux("fork")
def test_a_replaced_child_inherits_no_connection_to_the_catalog(redis_server, tmp_path):
    flags = ["--db", tmp_path / "db", "--broker", redis_server.url]

    def has_catalog(process):
        return any("catalog.sqlite" in file.path for file in process.open_files())

    with meshdex_process(tmp_path, "worker", "--workers", 1, *flags) as worker:
        parent = psutil.Process(worker.wait_for("worker ready").popen.pid)
        eventually(lambda: has_catalog(parent))
        (first,) = parent.children()
        first.kill()
        (second,) = eventually(lambda: [child for child in parent.children() if child != first])
        assert not has_catalog(second)
        with meshdex.open(tmp_path / "db", broker=redis_server.url) as shapes:
            assert shapes.add(generated(1)[0].mesh, id="a").added == 1


@pytest.mark.parametrize("url", ["valkey://{}/3", "redis://{}?db=3", "redis://{}/0?db=3"])
def test_urls_of_other_redis_clients_reach_their_database(url, tmp_path):
    with (
        Redis(tmp_path) as server,
        meshdex.open(tmp_path / "db", broker=url.format(f"127.0.0.1:{server.port}")) as shapes,
    ):
        shapes.add(meshdex.ModelFile("a.stl", b"x"), wait=False)
        assert list(server.client.info("keyspace")) == ["db3"]


@pytest.mark.parametrize("between", [",", ";sentinel://"])
def test_any_living_sentinel_leads_to_the_master(between, tmp_path):
    with Redis(tmp_path) as master:
        (tmp_path / "conf").write_text(f"sentinel monitor parts 127.0.0.1 {master.port} 1")
        with Redis(tmp_path) as dead, Redis(tmp_path, tmp_path / "conf", "--sentinel") as living:
            dead.kill()
            hosts = between.join(f"127.0.0.1:{each.port}" for each in (dead, living))
            url = f"sentinel://{hosts}/2?master_name=parts"
            with meshdex.open(tmp_path / "db", broker=url) as shapes:
                shapes.add(meshdex.ModelFile("a.stl", b"x"), wait=False)
        assert list(master.client.info("keyspace")) == ["db2"]


@only_on_linux("fork")
def test_a_worker_goes_on_after_redis_died_under_it(tmp_path):
    """With its process stopped, the worker acknowledges its task only once Redis has gone."""
    flags = ["--workers", 1, "--db", tmp_path / "db"]
    first, second = (shape.mesh for shape in generated(2))
    with (
        Redis(tmp_path) as server,
        meshdex.open(tmp_path / "db", broker=server.url) as shapes,
        meshdex_process(tmp_path, "worker", *flags, "--broker", server.url) as worker,
    ):
        (child,) = psutil.Process(worker.wait_for("worker ready").popen.pid).children()
        child.suspend()
        job = shapes.add(first, id="first", wait=False).job
        eventually(lambda: server.client.info("commandstats")["cmdstat_lpush"]["calls"] > 1)
        server.kill()
        child.resume()
        assert shapes.jobs.wait(job).added == 1
        server.start()
        job = shapes.add(second, id="second", wait=False).job
        eventually(lambda: shapes.jobs.get(job).added, 60)


def test_a_worker_that_cannot_fork_uses_threads(redis_server, tmp_path):
    spawning = "import billiard, meshdex.cli; billiard.set_start_method('spawn'); meshdex.cli.run()"
    flags = ["--workers", 1, "--db", tmp_path / "db", "--broker", redis_server.url]
    with (
        meshdex.open(tmp_path / "db", broker=redis_server.url) as shapes,
        Process([sys.executable, "-c", spawning, "worker", *flags], tmp_path / "log") as worker,
    ):
        worker.wait_for("worker ready")
        assert shapes.add(generated(1)[0].mesh, id="a").added == 1
        worker.interrupt()
        worker.popen.wait()
        assert "error" not in worker.output().lower()
