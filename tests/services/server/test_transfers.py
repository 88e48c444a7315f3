import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest
import requests
from grpc_health.v1 import health_pb2, health_pb2_grpc

import meshdex
from meshdex.codec import RPCS
from meshdex.server import memory, transfers
from meshdex.v1 import shape_search_pb2 as messages
from meshdex.v1 import shapes_pb2
from meshdex_shapes.geometry.writing import stl_bytes
from tests.models import generated
from tests.servers import eventually
from tests.stalls import Proxy, stalled_posts, stalled_rpcs


def padded(size):
    content = stl_bytes(generated(1)[0].mesh)
    return meshdex.ModelFile("a.stl", content + os.urandom(size - len(content)))


def stub(channel, name):
    """What a generated client calls."""
    rpc = RPCS[name]
    kind = channel.unary_stream if rpc.streams else channel.unary_unary
    return kind(rpc.path, rpc.request_type.SerializeToString, rpc.response_type.FromString)


def search_request(file):
    return messages.SearchRequest(file={"name": file.name, "content": file.content})


def searchers(server, stack):
    """A function for each kind of client, from a file to the id of its best hit."""
    shapes = stack.enter_context(meshdex.connect(server.address))
    search = stub(stack.enter_context(grpc.insecure_channel(server.address)), "search")
    url = f"{server.web_url}api/search"
    return [
        lambda file: shapes.search(file)[0].id,
        lambda file: search(search_request(file)).hits[0].id,
        lambda file: requests.post(url, files={"file": (file.name, file.content)}).json()[0]["id"],
    ]


def test_stalled_uploads_lock_out_neither_searches_nor_health_checks(serve, monkeypatch):
    monkeypatch.setattr(transfers, "_TURN_SECONDS", 0.01)
    server = serve(max_calls=2, upload_megabytes=100)
    with ExitStack() as stack:
        stack.enter_context(stalled_posts(server.web_url, 64))
        for states_size in (False, True):
            stack.enter_context(stalled_rpcs(server.address, 64, states_size))
        eventually(lambda: len(server._grpc._transfers._open) == 128)
        file = padded(2 << 20)
        assert [search(file) for search in searchers(server, stack)] == ["a"] * 3
        channel = stack.enter_context(grpc.insecure_channel(server.address))
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert answer.status == answer.SERVING


def test_an_upload_that_stalls_is_cut_off(serve, monkeypatch):
    server = serve()
    monkeypatch.setattr(memory, "STALL_SECONDS", 0.1)
    with stalled_posts(server.web_url, 1) as (post,), stalled_rpcs(server.address, 1, True) as rpcs:
        assert b"stalled" in post.getresponse().read()
        assert rpcs[0].code() == grpc.StatusCode.CANCELLED


def test_the_longest_silent_transfer_makes_way_for_a_new_one(serve, monkeypatch):
    server = serve()
    monkeypatch.setattr(transfers, "MAX_TRANSFERS", 3)
    with stalled_rpcs(server.address, 5, False) as rpcs:
        eventually(lambda: sum(rpc.done() for rpc in rpcs) == 2)
        with meshdex.connect(server.address) as shapes:
            assert len(shapes) == 2


def test_whole_messages_that_outgrow_the_memory_are_cut_off(serve):
    server, request = serve(upload_megabytes=1), search_request(padded(40 << 20))
    with (
        stalled_rpcs(server.address, 1, False) as (older,),
        Proxy(server.address, max_upload=39 << 20) as proxy,
        grpc.insecure_channel(proxy.address) as channel,
    ):
        eventually(lambda: any(each.resident for each in server._grpc._transfers._reading))
        newer = stub(channel, "search").future(request)
        assert older.code() == grpc.StatusCode.CANCELLED
        assert not newer.done()


def test_large_requests_wait_for_memory_and_small_ones_pass_them(serve):
    server, file = serve(upload_megabytes=5), padded(2 << 20)
    running, released, in_sandbox = [], threading.Event(), server.engine.in_sandbox

    def held(*arguments):
        running.append(True)
        released.wait(60)
        return in_sandbox(*arguments)

    server.engine.in_sandbox = held
    with ExitStack() as stack, ThreadPoolExecutor(6) as threads:
        answers = [threads.submit(search, file) for search in searchers(server, stack) * 2]
        eventually(lambda: (len(running), len(server.gate.memory._waiting)) == (2, 4))
        with meshdex.connect(server.address) as shapes:
            assert shapes.search(id="a")[0].id == "b"
        released.set()
        assert [answer.result() for answer in answers] == ["a"] * 6


def test_a_large_file_reaches_a_client_with_default_settings(serve):
    server, file = serve(upload_megabytes=1), padded(4_500_000)
    request = shapes_pb2.ShapeRequest(id="large")
    with meshdex.connect(server.address) as shapes:
        shapes.add(file, id="large")
        assert shapes.file("large") == file
    with grpc.insecure_channel(server.address) as channel:
        pieces = stub(channel, "stream_file")(request)
        assert b"".join(piece.content for piece in pieces) == file.content
    with grpc.insecure_channel(server.address, [("grpc.max_receive_message_length", -1)]) as roomy:
        assert stub(roomy, "get_file")(request).content == file.content
    page = requests.post(f"{server.web_url}api/get_file", json={"id": "large"})
    assert page.content == file.content


def test_a_download_that_is_not_read_holds_no_place(serve):
    server = serve(max_calls=1)
    with meshdex.connect(server.address) as shapes:
        shapes.add(padded(8 << 20), id="large")
        with grpc.insecure_channel(server.address, [("grpc.http2.bdp_probe", 0)]) as channel:
            next(pieces := stub(channel, "stream_file")(shapes_pb2.ShapeRequest(id="large")))
            assert len(shapes) == 3
            assert not pieces.done()


def test_bytes_that_are_no_request_are_bad_input(serve):
    with grpc.insecure_channel(serve().address) as channel, pytest.raises(grpc.RpcError) as raised:
        channel.unary_unary(RPCS["search"].path)(b"\xff")
    assert raised.value.details() == "the request is not a SearchRequest"
