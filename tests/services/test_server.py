import gc
import json
import logging
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import grpc
import pytest
import requests
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import meshdex
from meshdex.cli.logs import log_as_json
from meshdex.codec import RPCS, SERVICE
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex.v1 import shape_search_pb2 as messages
from meshdex_index.catalog import schema, tallies
from meshdex_index.settings import Settings
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_workers import cancellation
from tests.models import generated
from tests.servers import eventually, free_port, meshdex_process
from tests.systems import WINDOWS

ROOT = Path(__file__).parents[2]
READ_KEY, WRITE_KEY = "reader-0123456789", "writer-0123456789"
MESH = generated(1)[0].mesh
READING = (
    "Search",
    "Wait",
    "Compare",
    "Draw",
    "Find",
    "Get",
    "List",
    "Count",
    "Watch",
    "Plan",
    "StreamFile",
    "StreamFolders",
    "Embed",
    "Extract",
)


def serve(folder, **options):
    return Server(Settings(db=str(folder / "served.meshdex")), ServeOptions(port=0, **options))


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, library):
    options = {"read_keys": [READ_KEY], "write_keys": [WRITE_KEY], "roots": [str(library / "mug")]}
    with serve(tmp_path_factory.mktemp("guarded"), metrics_port=0, **options) as server:
        yield server


def status_of_empty_call(server, rpc, key):
    with grpc.insecure_channel(server.address) as channel:
        metadata = [("authorization", f"Bearer {key}")] if key else []
        try:
            list(channel.unary_stream(rpc.path)(b"", metadata=metadata))
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


@pytest.mark.parametrize("rpc", RPCS.values(), ids=RPCS)
def test_every_rpc_checks_its_key(guarded, rpc):
    answered = {"OK", "INVALID_ARGUMENT", "NOT_FOUND"}
    for key in ("", "wrong-0123456789"):
        assert status_of_empty_call(guarded, rpc, key) == "UNAUTHENTICATED"
    is_reading = rpc.title.startswith(READING) and rpc.title not in ("ListKeys", "ListWrites")
    allowed = answered if is_reading else {"PERMISSION_DENIED"}
    assert status_of_empty_call(guarded, rpc, READ_KEY) in allowed
    assert status_of_empty_call(guarded, rpc, WRITE_KEY) in answered


def test_a_server_redoes_what_a_newer_reader_outdates(tmp_path):
    with meshdex.open(tmp_path / "served.meshdex") as shapes:
        shapes.add(MESH, id="a")
        with shapes._service.catalog.write() as writer:
            writer.execute(schema.collections.update().values(reindexed_to="older"))
            writer.execute(schema.shapes.update().values(version=".ply0 builtin 1"))
            tallies.recount(writer)
        assert shapes.status().stale == 1
        with serve(tmp_path):
            eventually(lambda: not shapes.status().stale)
        assert shapes.ids() == ["a"]


@pytest.fixture(scope="module")
def with_page(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("with_page"), web_port=0) as server:
        yield server


@pytest.mark.parametrize("call", ["search", "add", "thumbnail", "batch", "page"])
@pytest.mark.parametrize("readable", [True, False])
def test_an_upload_is_freed_without_waiting_for_the_cycle_collector(with_page, call, readable):
    content = stl_bytes(MESH) if readable else b"no model"
    file = meshdex.ModelFile("a.stl", content.ljust(4 << 20, b" " if readable else b"\1"))
    form, server = (file.name, file.content), with_page
    with meshdex.connect(server.address, f"{call} {readable}") as shapes:
        send = {
            "search": lambda: shapes.search(file),
            "add": lambda: shapes.add(file, replace=True),
            "thumbnail": lambda: shapes.thumbnail(model=file),
            "batch": lambda: shapes.search_batch([file]),
            "page": lambda: requests.post(f"{server.web_url}api/search", files={"file": form}),
        }[call]
        with suppress(meshdex.MeshError):
            send()
        gc.disable()
        tracemalloc.start()
        try:
            for _ in range(4):
                with suppress(meshdex.MeshError):
                    send()
            eventually(lambda: tracemalloc.get_traced_memory()[0] < 2.5 * len(file.content), 5)
        finally:
            tracemalloc.stop()
            gc.enable()


def test_health_and_reflection_need_no_key(guarded):
    with grpc.insecure_channel(guarded.address) as channel:
        request = health_pb2.HealthCheckRequest(service=SERVICE.full_name)
        health = health_pb2_grpc.HealthStub(channel).Check(request)
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        assert SERVICE.full_name in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_the_server_reads_paths_only_under_its_roots(guarded, library, tmp_path):
    with meshdex.connect(guarded.address, "paths", api_key=WRITE_KEY) as shapes:
        assert shapes.add_on_server(str(library / "mug")).added == 4
        for outside in (library / "gear", library / "mug" / ".." / "gear", "memory://models"):
            with pytest.raises(meshdex.AccessError):
                shapes.add_on_server(str(outside))
    with (
        serve(tmp_path) as server,
        meshdex.connect(server.address) as shapes,
        pytest.raises(meshdex.AccessError, match="--root"),
    ):
        shapes.add_on_server(str(library / "mug"))


def test_metrics_cover_calls_ingestion_the_index_and_evaluation(guarded, library):
    with meshdex.connect(guarded.address, "counted", api_key=WRITE_KEY) as shapes:
        shapes.add([library / "nut", library / "tree", meshdex.ModelFile("empty.stl", b"")])
        shapes.search(MESH)
        shapes.evaluate("folders", methods="d2")
    with urllib.request.urlopen(f"http://127.0.0.1:{guarded.metrics_port}/metrics") as response:
        text = response.read().decode()
    for name, value in {
        "files_added_total": 8,
        "files_failed_total": 1,
        "queue_depth": 0,
        "index_lag": 0,
    }.items():
        assert f'meshdex_{name}{{collection="counted"}} {value}.0' in text
    assert 'meshdex_call_seconds_count{call="Search",code="OK"}' in text
    assert 'meshdex_evaluation_score{collection="counted",measure="ft",method="d2"}' in text


def test_tls_needs_the_right_authority(tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    pems = {"tls_certificate": issued.cert_chain_pems[0], "tls_key": issued.private_key_pem}
    for name, pem in {**pems, "ca": authority.cert_pem}.items():
        pem.write_to_path(tmp_path / name)
    with serve(tmp_path, **{name: tmp_path / name for name in pems}) as server:
        with meshdex.connect(server.address, tls=tmp_path / "ca") as shapes:
            assert len(shapes) == 0
        for tls in (False, True):
            with pytest.raises(meshdex.UnavailableError):
                meshdex.connect(server.address, tls=tls)


def test_a_taken_port_is_an_error(guarded, tmp_path):
    port = int(guarded.address.rpartition(":")[2])
    with pytest.raises(meshdex.UnavailableError, match="cannot listen"):
        Server(Settings(db=str(tmp_path / "db")), ServeOptions(port=port))


@pytest.fixture
def stalled(tmp_path):
    """A server of one call at once, whose thumbnails wait for an event or for cancellation."""
    entered, released = threading.Event(), threading.Event()

    def stall(*_):
        entered.set()
        while not released.wait(0.01):
            cancellation.current().check()
        return b"picture"

    with serve(tmp_path, max_calls=1) as server, ThreadPoolExecutor(2) as threads:
        server.engine.in_sandbox = stall
        yield server, threads, entered, released
        released.set()


def test_overload_is_refused_at_once_and_a_deadline_frees_the_place(stalled):
    server, threads, entered, _ = stalled
    with meshdex.connect(server.address, timeout=1, create=False) as shapes:
        slow = threads.submit(shapes.thumbnail, model=MESH)
        assert entered.wait(60)
        assert status_of_empty_call(server, RPCS["count_shapes"], "") == "RESOURCE_EXHAUSTED"
        with pytest.raises(meshdex.UnavailableError, match="Deadline"):
            slow.result()
        eventually(shapes.collections, ignoring=[meshdex.OverloadedError])


def test_shutdown_lets_a_call_finish(stalled):
    server, threads, entered, released = stalled
    with meshdex.connect(server.address, create=False) as shapes:
        slow = threads.submit(shapes.thumbnail, model=MESH)
        assert entered.wait(60)
        closing = threads.submit(server.close)
        time.sleep(0.2)
        released.set()
        assert slow.result() == b"picture"
        closing.result()


def test_shutdown_fails_the_health_check_while_the_page_still_drains(tmp_path):
    entered, released = threading.Event(), threading.Event()

    def stall(*_):
        entered.set()
        released.wait(120)

    def is_serving():
        with grpc.insecure_channel(server.address) as channel, suppress(grpc.RpcError):
            # A connection that arrives just as the listener closes is never answered.
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), 5)
            return answer.status == answer.SERVING

    with serve(tmp_path, web_port=0) as server, ThreadPoolExecutor(2) as threads:
        server.engine.model = server.engine.in_sandbox = stall
        slow = threads.submit(urllib.request.urlopen, f"{server.web_url}api/get_thumbnail", b"{}")
        assert entered.wait(60) and is_serving()
        threads.submit(server.close)
        eventually(lambda: not is_serving())
        released.set()
        assert slow.result().status == 200


def test_logs_are_json_without_passwords(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    log_as_json("info")
    logging.getLogger("meshdex").info("redis://:p@ss@host:1/0 postgresql://h/db?password=p4ss&x=1")
    record = json.loads(capsys.readouterr().err)
    assert record["message"] == "redis://***@host:1/0 postgresql://h/db?password=***&x=1"


def test_the_generated_code_is_that_of_the_proto_files(tmp_path):
    protos = [str(path) for path in (ROOT / "proto").rglob("*.proto")]
    compiler = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}"]
    subprocess.run([*compiler, f"--python_out={tmp_path}", *protos], check=True)
    for path in tmp_path.rglob("*_pb2.py"):
        (line,) = (line for line in path.read_text().splitlines() if "AddSerializedFile" in line)
        assert line in (ROOT / "services" / path.relative_to(tmp_path)).read_text()


def test_a_restarted_server_answers_each_kind_of_query_and_stops_cleanly(tmp_path, library):
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(library)
        first = shapes.ids()[0]
        expected = [hit.id for hit in shapes.search(id=first)]
        file, mesh = shapes.file(first), meshdex.read(library.parent / first)
    port = free_port()
    with meshdex_process(tmp_path, "serve", "--db", tmp_path / "db", "--port", port) as server:
        server.wait_for(f"Serving gRPC on 127.0.0.1:{port}")
        with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
            coders = messages.SearchRequest.SerializeToString, messages.SearchResponse.FromString
            call = channel.unary_unary("/meshdex.v1.ShapeSearch/Search", *coders)

            def search(**fields):
                return [hit.id for hit in call(messages.SearchRequest(**fields)).hits]

            assert search(id=first) == expected
            arrays = {"vertices": mesh.vertices.ravel(), "faces": mesh.faces.ravel()}
            assert search(mesh=arrays) == search(file={"name": file.name, "content": file.content})
            assert search(mesh=arrays, k=1) == [first]
            for fields, code in (
                ({"mesh": {"vertices": [0, 0], "faces": [0, 1, 2]}}, "INVALID_ARGUMENT"),
                ({"id": first, "where_json": "[1]"}, "INVALID_ARGUMENT"),
                ({"id": first, "collection": "typo"}, "NOT_FOUND"),
            ):
                with pytest.raises(grpc.RpcError) as raised:
                    search(**fields)
                assert raised.value.code().name == code
        server.interrupt() if WINDOWS else server.popen.send_signal(signal.SIGTERM)
        assert server.popen.wait(60) == 0
