"""Adding from behind a proxy, while the job makes no progress."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import grpc
import pytest

import meshdex
from meshdex.server import rpc
from meshdex.v1 import jobs_pb2
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_workers.steps import ingestion
from tests.models import generated
from tests.servers import eventually
from tests.services.server.test_transfers import stub
from tests.stalls import Proxy

FILE = {"name": "c.stl", "content": stl_bytes(generated(3)[2].mesh)}


@pytest.fixture
def slow(serve, library, monkeypatch):
    """A server whose ingestion waits for the event."""
    monkeypatch.setattr(rpc, "HEARTBEAT_SECONDS", 0.1)
    server, released, run = serve(roots=[str(library)]), threading.Event(), ingestion.run
    monkeypatch.setattr(ingestion, "run", lambda *given: released.wait(60) and run(*given))
    yield server, released
    released.set()


def is_waiting(server):
    return server.engine.list_jobs("", "", 1)[0].state == "running"


def test_streams_repeat_themselves_while_nothing_happens(slow):
    server, released = slow
    with grpc.insecure_channel(server.address) as channel:
        reports = stub(channel, "stream_add")(jobs_pb2.AddRequest(files=[FILE]))
        assert [report.job for report in islice(reports, 2)] == ["", ""]
        eventually(lambda: is_waiting(server))
        job = jobs_pb2.JobRequest(job=server.engine.list_jobs("", "", 1)[0].id)
        watch = stub(channel, "watch_job")(job)
        assert [state.pending for state in islice(watch, 3)] == [1, 1, 1]
        released.set()
        assert list(reports)[-1].added == list(watch)[-1].added == 1


def test_a_waiting_add_is_kept_from_idling_and_holds_no_memory(slow):
    server, released = slow
    large = {**FILE, "content": FILE["content"] + os.urandom(2 << 20)}
    with (
        Proxy(server.address, idle_seconds=1.5) as proxy,
        grpc.insecure_channel(proxy.address) as channel,
    ):
        adding = stub(channel, "add").future(jobs_pb2.AddRequest(files=[large]))
        eventually(lambda: is_waiting(server) and not server.gate.memory._held)
        with pytest.raises(grpc.FutureTimeoutError):
            adding.result(2)
        released.set()
        assert adding.result().added == 1


@pytest.mark.parametrize("call", ["add", "add_on_server"])
def test_add_outlasts_a_cut_connection(slow, library, call):
    server, released = slow
    watched, watch_job = [], server.engine.watch_job
    server.engine.watch_job = lambda job: watched.append(job) or watch_job(job)
    with (
        Proxy(server.address) as proxy,
        meshdex.connect(proxy.address) as shapes,
        ThreadPoolExecutor(1) as thread,
    ):
        adding = thread.submit(getattr(shapes, call), str(library / "mug"))
        for times in (1, 2):
            eventually(lambda times=times: len(watched) >= times or adding.done())
            proxy.cut()
        eventually(lambda: len(watched) >= 3 or adding.done())
        released.set()
        assert adding.result().added == 4
        assert proxy.connections >= 3
    eventually(lambda: server.gate._places._value == server.gate.max_calls)
