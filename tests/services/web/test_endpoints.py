import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
import requests
import trustme
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from meshdex.codec import RPCS
from meshdex.messages import SearchRequest
from meshdex.server import memory
from meshdex.server.web.server import WebServer
from meshdex_shapes.errors import UnavailableError
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_workers import cancellation
from tests.servers import eventually
from tests.services.web.parts import PLATE, READ_KEY, WRITE_KEY, another_page, model
from tests.systems import not_on_windows

CHAIR = "models/chair/chair-000.stl"
READING = ("search", "compare", "draw", "find", "get", "list", "count", "sort", "about")
READING += ("plan", "embed", "extract", "wait")
CALLS = [name for name, rpc in RPCS.items() if not rpc.streams]
PAGE_CALLS = ["get_surface", "get_deviation", "get_scene", "get_report", "sort_files", "about"]
PAGE_CALLS += ["list_methods", "draw_turned", "find_namesakes", "get_duplicates_table"]
PAGE_CALLS += ["get_duplicates_report", "get_plan_table"]


@pytest.fixture(scope="module")
def guarded(server):
    with another_page(server, keys=True) as url:
        yield url


@pytest.fixture
def post(server, http):
    return lambda name, **options: http.post(f"{server.web_url}api/{name}", **options)


@pytest.fixture
def held_call(server, monkeypatch):
    """Makes `count_shapes` run until it is cancelled. The events: it began, it was cancelled."""
    began, cancelled = threading.Event(), threading.Event()

    def count_shapes(**_):
        with cancellation.current().on_cancel(cancelled.set):
            began.set()
            cancelled.wait(60)

    monkeypatch.setattr(server.engine, "count_shapes", count_shapes)
    return began, cancelled


def bearer(key):
    return {"authorization": f"Bearer {key}"} if key else {}


def headers_only(url, name, length):
    """Begin a call, and send none of its body."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request("POST", f"/api/{name}", headers={"content-length": str(length)})
    return connection


def decoded(text, dtype):
    return np.frombuffer(base64.b64decode(text), dtype)


def test_a_search_gives_the_engines_hits(server, post):
    hits = post("search", json={"id": CHAIR, "k": 5, "method": "edba"}).json()
    expected = server.engine.search(SearchRequest(id=CHAIR, k=5, method="edba"))
    assert hits == json.loads(json.dumps(list(map(vars, expected))))


def test_a_file_travels_as_a_form_part_or_as_base64(post, library):
    content = (library.parent / CHAIR).read_bytes()
    as_form = post("search", data={"arguments": '{"k": 3}'}, files={"file": ("q.stl", content)})
    file = {"name": "q.stl", "content": base64.b64encode(content).decode()}
    assert as_form.json() == post("search", json={"k": 3, "file": file}).json()
    assert as_form.json()[0]["id"] == CHAIR


@pytest.mark.parametrize(
    ("name", "request_", "status", "words"),
    [
        ("get_shape", {"json": {"id": "absent"}}, 404, "absent"),
        ("search", {"json": {"id": CHAIR, "kk": 3}}, 400, "no argument 'kk'"),
        ("search", {"json": {"id": CHAIR, "k": "3"}}, 400, "$.k"),
        ("search", {"json": {"id": CHAIR, "min_similarity": 10**400}}, 400, "min_similarity"),
        ("search", {"data": "[1"}, 400, "JSON object"),
        ("search", {"files": {"file": ("a.stl", b"junk")}}, 422, "a.stl"),
        ("search", {"data": {"k": 3}, "files": {"file": ("a.stl", b"")}}, 400, "`arguments`"),
        ("search", {"data": "x", "headers": {"content-type": "multipart/form-data"}}, 400, "form"),
        ("add", {"data": {"arguments": '{"files": []}'}, "files": {"files.1": b""}}, 400, "place"),
        ("list_evaluations", {"json": {"before": 2**63}}, 400, "before"),
    ],
)
def test_a_bad_call_gets_its_status_and_the_cause(post, name, request_, status, words):
    answer = post(name, **request_)
    assert answer.status_code == status
    assert words in answer.json()["message"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.sampled_from(["collection", "after", "limit"]), JSON))
def test_no_arguments_make_the_server_fail(post, values):
    assert post("list_shapes", data=json.dumps(values)).status_code in (200, 400, 404)


def test_arguments_that_are_left_out_are_empty(post, collection):
    for name in sorted(set(CALLS) - {"drop_collection"}):
        values = {"collection": collection.name} if "collection" in RPCS[name].parameters else {}
        assert post(name, json=values).status_code in (200, 400, 404), name


def test_every_call_checks_its_key(guarded, http):
    def status(name, key):
        # The unknown argument keeps an allowed call from doing anything.
        return http.post(f"{guarded}api/{name}", json={"x": 1}, headers=bearer(key)).status_code

    for name in CALLS + PAGE_CALLS:
        allowed = 200 if name == "about" else 400
        seen = [status(name, key) for key in ("", "wrong-0123456789", READ_KEY, WRITE_KEY)]
        is_reading = name.startswith(READING) and name not in ("list_keys", "list_writes")
        assert seen == [401, 401, allowed if is_reading else 403, allowed], name
    assert http.get(f"{guarded}api/thumbnail", params={"id": CHAIR}).status_code == 401


def test_a_strangers_upload_is_refused_unread(guarded):
    assert headers_only(guarded, "search", 10**9).getresponse().status == 401


def test_a_body_past_the_limit_is_refused(server, post, monkeypatch):
    assert b"too large" in headers_only(server.web_url, "search", 2**31).getresponse().read()
    monkeypatch.setattr(memory, "MAX_MESSAGE_BYTES", 100)
    assert "too large" in post("search", data=iter([b" " * 60] * 2)).json()["message"]


def test_a_call_holds_a_place_until_its_caller_leaves(server, http, held_call):
    began, cancelled = held_call
    with another_page(server, max_calls=1) as url:
        connection = headers_only(url, "count_shapes", 0)
        assert began.wait(60)
        assert http.post(f"{url}api/list_collections").status_code == 429
        connection.close()
        assert cancelled.wait(60)
        assert eventually(lambda: http.post(f"{url}api/list_collections").ok)


def test_stopping_cancels_what_outlasts_the_grace(server, http, held_call):
    began, cancelled = held_call
    with ThreadPoolExecutor(1) as thread:
        with another_page(server) as url:
            answer = thread.submit(http.post, f"{url}api/count_shapes")
            assert began.wait(60)
        assert cancelled.is_set()
        assert answer.result().status_code == 503
    with pytest.raises(requests.ConnectionError):
        http.get(url)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example"},
        {"host": "127.0.0.1.example:8050", "sec-fetch-site": "same-origin"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_a_call_from_another_site_is_refused(server, post, headers):
    answer = post("create_collection", json={"collection": "planted"}, headers=headers)
    assert answer.status_code == 403
    assert "access-control-allow-origin" not in answer.headers
    assert "planted" not in server.engine.list_collections()


def test_a_server_with_keys_answers_to_any_name(guarded, http):
    headers = {"host": "parts.example", "origin": "https://parts.example", **bearer(READ_KEY)}
    assert http.post(f"{guarded}api/count_shapes", headers=headers).json() == 64


def test_the_page_may_be_linked_to_and_not_framed(guarded, http):
    answer = http.get(guarded, headers={"sec-fetch-site": "cross-site"})
    assert answer.ok
    policy = answer.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_a_thumbnail_is_cached_until_its_shape_changes(server, http, collection, library):
    def fetch(etag="", **more):
        query = {"collection": collection.name, "id": "a.stl", **more}
        return http.get(
            f"{server.web_url}api/thumbnail", params=query, headers={"if-none-match": etag}
        )

    collection.add(model("a.stl", PLATE))
    first, sha256 = fetch(), collection.get("a.stl").sha256
    assert first.content.startswith(b"\x89PNG")
    assert fetch(first.headers["etag"]).status_code == 304
    assert "max-age" in fetch(sha256=sha256).headers["cache-control"]
    collection.add(library.parent / CHAIR, id="a.stl", replace=True)
    changed = fetch(first.headers["etag"], sha256=sha256)
    assert changed.status_code == 200 and changed.content != first.content
    assert "max-age" not in changed.headers["cache-control"]


def test_an_original_is_a_download_whatever_its_name(post, collection):
    collection.add(model('ä "b"; c.stl', PLATE), id="a")
    answer = post("get_file", json={"collection": collection.name, "id": "a"})
    assert answer.content == stl_bytes(PLATE)
    assert answer.headers["content-disposition"] == (
        "attachment; filename*=UTF-8''%C3%A4%20%22b%22%3B%20c.stl"
    )


def test_a_surface_fills_the_unit_ball_and_names_its_sharp_edges(post):
    surface = post(
        "get_surface", json={"collection": "plates", "shape": {"id": "plate.stl"}}
    ).json()
    vertices = decoded(surface["vertices"], "<f4").reshape(-1, 3)
    assert np.linalg.norm(vertices, axis=1).max() == pytest.approx(1)
    assert len(decoded(surface["faces"], "<u4")) == PLATE.faces.size
    assert len(decoded(surface["creases"], "<f4")) == 18 * 6  # a prism on six corners


def test_deviation_lies_at_the_added_hole(post):
    pair = {"collection": "plates", "first": {"id": "plate.stl"}, "second": {"id": "holed.stl"}}
    comparison = post("compare", json=pair).json()
    deviation = post("get_deviation", json={**pair, "comparison": comparison}).json()
    radius = np.linalg.norm([30, 22.5, 4])
    for side, deepest in (("first", 3), ("second", 4)):  # the hole's radius, and half its depth
        points = decoded(deviation[side]["vertices"], "<f4").reshape(-1, 3)[:, :2] * radius
        gaps = decoded(deviation[side]["deviations"], "<f4") * deviation["top"]
        assert gaps.max() == pytest.approx(deepest, rel=0.1)
        assert np.linalg.norm(points[gaps > 0.1] + (30, 22.5) - (45, 10), axis=1).max() < 3.1


def test_files_are_sorted_by_name_before_any_upload(post):
    paths = ["kit/a.STL", "kit/wood.png", "kit/._a.stl", "kit/b.sldprt", "notes.txt", "kit.zip"]
    answer = post("sort_files", json={"paths": paths}).json()
    assert answer["models"] == [0, 5]
    assert [failure["id"] for failure in answer["rejected"]] == paths[3:5]


def test_a_taken_port_is_named(server):
    port = urlsplit(server.web_url).port
    with pytest.raises(UnavailableError, match=str(port)):
        WebServer(server.engine, server.gate, "127.0.0.1", port, None)


@not_on_windows("way to end a read that is under way")
def test_tls_is_served_and_an_idle_client_holds_up_no_shutdown(server, http, tmp_path, caplog):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    certificate, key, trusted = (tmp_path / name for name in ("certificate", "key", "trusted"))
    issued.cert_chain_pems[0].write_to_path(certificate)
    issued.private_key_pem.write_to_path(key)
    authority.cert_pem.write_to_path(trusted)
    with another_page(server, tls=(certificate, key), grace_seconds=20) as url:
        assert url.startswith("https://")
        assert http.post(f"{url}api/count_shapes", verify=str(trusted)).json() == 64
    assert "graceful shutdown exceeded" not in caplog.text
