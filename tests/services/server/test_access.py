"""A key for one collection reads, changes and learns nothing of another."""

import contextlib
import dataclasses
import functools
import json
import time
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import get_args, get_origin, get_type_hints

import pytest
import requests
import sqlalchemy as sa

import meshdex
from meshdex.client.remote import Client
from meshdex.codec import RPCS, bind
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex.server.web.page_calls import PageCalls, Placed
from meshdex.statuses import ForbiddenError
from meshdex_index.callers import Caller
from meshdex_index.catalog import schema
from meshdex_index.families.values import Suggestion
from meshdex_index.settings import Settings
from meshdex_index.values import AddOptions, Failure, FoundFile
from tests.models import write_model
from tests.services.web.parts import HOLED_PLATE, PLATE, WRITE_KEY, model

OURS, THEIRS = "shop-a", "secret-shop"
PAGE_CALLS = {
    name: {key: kind for key, kind in get_type_hints(call).items() if key != "return"}
    for name, call in vars(PageCalls).items()
    if not name.startswith("_")
}
CALLS = {name: rpc.parameters for name, rpc in RPCS.items()} | PAGE_CALLS
REQUIRED = {
    "set_schedule": {"schedule": {"name": "nightly", "when": "6h", "plan": {}}},
    "add_key": {"key": {"name": "another"}},
    "get_scene": {"placed": [{"id": "a.stl", "transform": [0.0] * 16}]},
    "draw_turned": {"like": {"vertices": [], "faces": []}},
}
OF_NO_COLLECTION = {"get_duplicates_table", "get_plan_table", "list_usd_files"}
OF_NO_COLLECTION |= {"pack_model", "sort_files"}


@pytest.fixture
def server(location, tmp_path):
    options = ServeOptions(port=0, web_port=0, metrics_port=0, write_keys=[WRITE_KEY])
    options = dataclasses.replace(options, roots=[str(tmp_path)], compiles_first=False)
    with Server(Settings(**location, workers=1), options) as server:
        yield server


def connect(server, collection="default", key=WRITE_KEY):
    return meshdex.connect(server.address, collection, api_key=key)


def new_key(server, name="app", collections=OURS, **more):
    with connect(server) as operator:
        return operator.keys.add(name, collections, **more).secret


def arguments_naming(parameters, names):
    """Plain arguments in which each field of `names` is set, at any depth, and no others."""
    found = {}
    for name, kind in parameters.items():
        inner = get_args(kind)[0] if get_origin(kind) is list else kind
        if name in names and isinstance(names[name], str) == (kind is str):
            found[name] = names[name]
        elif dataclasses.is_dataclass(inner) and inner not in (
            meshdex.DuplicateGroup,
            Failure,
            FoundFile,
            meshdex.Key,
            Placed,
            Suggestion,
        ):
            nested = arguments_naming(get_type_hints(inner), names)
            found |= {name: nested if inner is kind else [nested]} if nested else {}
    return found.get("request", found)


def answers(server, key, name, values):
    """A call's status and text over HTTP, and over gRPC, as far as each offers it."""
    found, values = [], required_of(name) | values
    if name in PAGE_CALLS or not RPCS[name].streams:
        answer = get(server, key, f"api/{name}", "POST", json=values)
        found.append((answer.status_code, answer.text))
    if name in RPCS:
        client = Client(server.address, key, False, 60)
        try:
            result = client._calls[name](*map(in_full, bind(values, CALLS[name]).values()))
            found.append((200, repr(list(result) if RPCS[name].streams else result)))
        except meshdex.MeshdexError as error:
            found.append((meshdex.statuses.status_of(error).http, str(error)))
        client.close()
    return found


@functools.cache
def required_of(name):
    if "comparison" in CALLS[name]:
        return {"comparison": dataclasses.asdict(meshdex.compare(PLATE, PLATE))}
    return REQUIRED.get(name, {})


def in_full(value):
    """With every default spelled out, as a client sends it."""
    if isinstance(value, list):
        return list(map(in_full, value))
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else value


def get(server, key, path, method="GET", **more):
    with requests.Session() as session:
        session.trust_env = False
        url = path if "://" in path else server.web_url + path
        headers = {"authorization": f"Bearer {key}"} if key else {}
        return session.request(method, url, headers=headers, **more)


def everything_stored(server):
    with server.engine.catalog.read() as reader:
        return {
            name: reader.execute(sa.select(table).order_by(*table.primary_key)).all()
            for name, table in schema.tables.tables.items()
        }


@pytest.fixture
def their_jobs(server):
    """Both shops hold the same plate, and the operator has looked for ours among theirs."""
    with connect(server, THEIRS) as theirs, connect(server, OURS) as ours:
        added = theirs.add([model("secret.stl", PLATE), meshdex.ModelFile("secret.obj", b"")])
        theirs.update("secret.stl", {"secret-key": "secret-value"})
        theirs.add(model("secret-2.stl", HOLED_PLATE))
        theirs.evaluate(methods="d2")
        ours.add([model("a.stl", PLATE), model("b.stl", HOLED_PLATE)])
        assert ours.duplicates(against=THEIRS)[0].ids == ["a.stl", "secret.stl"]
        return [added.job, ours.jobs.list()[0].id]


def test_no_call_reaches_past_its_key(server, their_jobs):
    key, before, tried = new_key(server), everything_stored(server), set()
    ids = {"id": "secret.stl", "ids": ["secret.stl"]}
    attempts = [
        (THEIRS, lambda name: {"collection": name}),
        (THEIRS, lambda name: {"collection": OURS, "against": name, "collections": [OURS, name]}),
        *((job, lambda id: {"collection": OURS, "job": id, "before": id}) for job in their_jobs),
    ]
    for name, parameters in CALLS.items():
        for subject, naming in attempts:
            real, absent = (
                arguments_naming(parameters, ids | naming(each)) for each in (subject, "nothing")
            )
            if real == absent or name in OF_NO_COLLECTION:
                continue
            tried.add(name)
            refusals = answers(server, key, name, real)
            assert {status for status, _ in refusals} <= {403, 404}, name
            in_the_same_words = [(s, text.replace(subject, "nothing")) for s, text in refusals]
            assert in_the_same_words == answers(server, key, name, absent), name
    for name in CALLS.keys() - tried - OF_NO_COLLECTION - {"list_collections"}:
        assert {status for status, _ in answers(server, key, name, {})} == {403}, name
    batch = {"requests": [{"collection": OURS, "id": "a.stl"}, {"id": "a.stl"}]}
    assert {status for status, _ in answers(server, key, "search_batch", batch)} == {403}
    picture = get(server, key, "api/thumbnail", params={"collection": THEIRS, "id": "secret.stl"})
    assert picture.status_code == 403
    assert everything_stored(server) == before


def test_no_answer_about_its_own_collection_tells_of_another(server, their_jobs):
    key = new_key(server, collections=[OURS, "not-made-yet"], read_only=True)
    for collection in (OURS, "not-made-yet"):
        names = {"collection": collection, "collections": ["*"], "id": "a.stl", "ids": ["a.stl"]}
        for name in CALLS.keys() - OF_NO_COLLECTION:
            for _, text in answers(server, key, name, arguments_naming(CALLS[name], names)):
                assert "secret" not in text and their_jobs[1] not in text, name
    with connect(server, OURS, key) as ours:
        assert ours.collections() == [OURS]


def test_a_limited_key_works_in_its_own_collection_and_learns_nothing_from_it(
    server, their_jobs, tmp_path
):
    with connect(server, "new", new_key(server, collections="new")) as shapes:
        report = shapes.add([model("a.stl", PLATE), *[meshdex.ModelFile("x.obj", b"")] * 2])
        assert (report.added, report.unchanged) == (1, 0)
        assert shapes._service.list_failures(report.job, 0, 1).next == 1
        assert shapes.evaluate(methods="d2").number == 1
        with pytest.raises(meshdex.AccessError, match="reads no paths"):
            shapes.add_on_server(str(write_model(tmp_path / "their.stl", PLATE)))
        with pytest.raises(ForbiddenError):
            shapes.limit(shapes=10**9)
        shapes.drop()


def test_metrics_need_a_key_for_everything_once_any_key_is_limited(server, their_jobs):
    url = f"http://127.0.0.1:{server.metrics_port}/metrics"
    assert THEIRS in get(server, "", url).text
    statuses = [get(server, key, url).status_code for key in (new_key(server), "", WRITE_KEY)]
    assert statuses == [403, 401, 200]


def test_keys_are_made_and_withdrawn_while_every_server_runs(location):
    options = ServeOptions(port=0, compiles_first=False)
    with (
        Server(Settings(**location), options) as first,
        Server(Settings(**location), options) as second,
        meshdex.open(**location) as operator,
    ):
        key = operator.keys.add("app", read_only=True)
        brief = operator.keys.add("brief", expires=datetime.now(UTC) + timedelta(seconds=1))
        assert [each.name for each in operator.keys.list() if not each.secret] == ["app", "brief"]
        assert key.secret not in repr(everything_stored(first))
        for server in (first, second):
            with connect(server, key=key.secret) as shapes, pytest.raises(ForbiddenError):
                shapes.remove("a", missing_ok=len(shapes) == 0)
        time.sleep(1)
        operator.keys.remove("app")
        for server, secret in product((first, second), (key.secret, brief.secret)):
            with pytest.raises(meshdex.AccessError, match="valid API key"):
                connect(server, key=secret)
        operator.keys.remove("brief")
        with pytest.raises(meshdex.AccessError):  # the last key's going opens no server
            connect(first, key="")


@pytest.mark.parametrize("is_http", [False, True])
def test_a_wait_tells_nothing_to_a_key_that_was_withdrawn_meanwhile(server, monkeypatch, is_http):
    key, job = new_key(server), server.engine.start_job(OURS, AddOptions()).id
    watch = server.engine._watch

    def withdraw_and_watch(*arguments):
        with connect(server) as operator:
            operator.keys.remove("app")
        return watch(*arguments)

    monkeypatch.setattr(server.engine, "_watch", withdraw_and_watch)
    if is_http:
        url, shown = f"{server.web_url}api/wait_for_job", {"authorization": f"Bearer {key}"}
        answer = requests.post(url, json={"job": job, "seconds": 0.01}, headers=shown)
        assert answer.status_code == 401
    else:
        with connect(server, OURS, key) as app, pytest.raises(meshdex.AccessError):
            app._service.wait_for_job(job, 0.01)


def test_the_record_tells_who_did_what_even_after_a_drop(server):
    with connect(server, OURS, new_key(server)) as app, connect(server) as operator:
        app.add([model("a.stl", PLATE), model("A.stl", PLATE)])
        app.add(model("a.stl", HOLED_PLATE), replace=True)
        app.update("a.stl", {"note": 1})
        app.remove("a.stl")
        app.drop()
        told = [(each.who, each.collection, each.action) for each in operator.history(id="a.stl")]
        actions = ["removed", "updated", "replaced", "added"]
        assert told == [("app", OURS, action) for action in actions]
        assert next(operator.history(collection=OURS)).action == "dropped collection"
        assert [each.ids for each in operator.history(who="(write key 1)")] == [("app",)]


def test_a_collection_stops_at_its_limits_even_if_it_is_dropped(server):
    files = [model(f"{n}.stl", PLATE) for n in range(3)]
    size = len(files[0].content)
    with connect(server, OURS, new_key(server)) as app, connect(server, OURS) as operator:
        operator.limit(shapes=2)
        app.drop()
        (refused,) = app.add(files).failed
        assert (refused.id, "limit of 2 shapes" in refused.reason) == ("2.stl", True)
        assert operator.limit(bytes=3 * size) == meshdex.Usage(2, 2 * size, 2, 3 * size)
        assert app.add(files[:2]).unchanged == 2
        (refused,) = app.add(model("0.stl", HOLED_PLATE), replace=True).failed
        assert "bytes" in refused.reason


def test_a_form_adds_files_and_a_call_waits_for_their_job(server):
    key, content = new_key(server), model("a.stl", PLATE).content
    for names in (["files.0", "files.1"], ["files", "files"]):
        files = [(part, (f"{part}-{n}.stl", content)) for n, part in enumerate(names)]
        arguments = {"arguments": json.dumps({"collection": OURS, "detach": True})}
        job = get(server, key, "api/add", "POST", files=files, data=arguments).json()["job"]
        ended = get(server, key, "api/wait_for_job", "POST", json={"job": job, "seconds": 600})
        assert (ended.json()["state"], ended.json()["added"]) == ("done", 2)


def test_a_search_of_all_that_a_key_reaches_needs_no_collection_of_its_own(server, their_jobs):
    with connect(server, key=new_key(server)) as app:
        assert app.search(PLATE, k=1, collections="*", verify=True)[0].label == f"{OURS}: a.stl"
        with pytest.raises(ForbiddenError):
            app.search(PLATE, good="a.stl", collections="*")


def test_a_purge_frees_the_bytes_of_files_that_failed(server):
    plate = model("a.stl", PLATE)
    with connect(server, OURS, new_key(server)) as app, connect(server, OURS) as operator:
        operator.limit(bytes=len(plate.content))
        app.add(meshdex.ModelFile("cut.stl", plate.content[:-30]))
        assert "purge" in app.add(plate).failed[0].reason
        assert (app.purge(everything=True), app.usage().bytes) == (1, 0)
        assert app.add(plate).added == 1


def test_one_key_cannot_take_every_place(server):
    greedy, other = (Caller(name, collections=frozenset([OURS])) for name in ("greedy", "other"))
    with contextlib.ExitStack() as calls:
        with pytest.raises(meshdex.OverloadedError, match="this API key has 16 calls"):
            for _ in range(server.gate.max_calls):
                calls.enter_context(server.gate.admit("Search", 0, greedy))
        calls.enter_context(server.gate.admit("Search", 0, other))
