"""The HTTP routes: one for each call of the `Service`, a few for the page, and its files."""

import asyncio
import json
import mimetypes
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, get_type_hints
from urllib.parse import quote

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.staticfiles import StaticFiles

from meshdex.codec import RPCS, Rpc, bind
from meshdex.engine import Engine
from meshdex.messages import ShapeRef
from meshdex.server.access import Rule
from meshdex.server.calls import perform
from meshdex.server.gate import Admission, Gate
from meshdex.server.memory import Spool
from meshdex.server.web import arguments, openapi
from meshdex.server.web.guards import SameSiteOnly
from meshdex.server.web.page_calls import THUMBNAIL_PIXELS, PageCalls, about
from meshdex.statuses import status_of
from meshdex_index.callers import Caller
from meshdex_shapes.errors import MeshdexError
from meshdex_workers.cancellation import Cancellation, CancelledError
from meshdex_workers.sandbox.model_inputs import ModelFile, StoredModel

Endpoint = Callable[[Request], Awaitable[Response]]
Read = Callable[[Request, Spool], dict[str, Any]]  # gives a call's arguments
Work = Callable[[dict[str, Any], Admission], Any]

_SPARE_THREADS = 4  # for refusing calls
# Windows' registry may name others, which a browser would refuse.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(engine: Engine, gate: Gate) -> Starlette:
    threads = ThreadPoolExecutor(gate.max_threads + _SPARE_THREADS, "web")

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(threads.shutdown)  # the engine closes next

    app = Starlette(lifespan=lifespan)

    def route(name: str, rule: Rule, read: Read, work: Work, method: str = "POST") -> None:
        title = name.title().replace("_", "")
        endpoint = _endpoint(gate, threads, title, rule, read, work)
        app.add_route(f"/api/{name}", endpoint, methods=[method], name=name)

    for rpc in RPCS.values():
        if not rpc.streams:
            rule = Rule.of_service(rpc.method)
            route(rpc.name, rule, _from_body(rpc.parameters), _service_work(engine, rpc))
    page = PageCalls(engine)
    for call in (
        page.list_methods,
        page.draw_turned,
        page.get_surface,
        page.get_deviation,
        page.get_scene,
        page.get_report,
        page.get_table,
        page.get_duplicates_table,
        page.get_duplicates_report,
        page.get_plan_table,
        page.list_usd_files,
        page.pack_model,
        page.find_namesakes,
        page.sort_files,
    ):
        parameters = {name: kind for name, kind in get_type_hints(call).items() if name != "return"}
        route(call.__name__, Rule.of(call), _from_body(parameters), _page_work(call))
    route(
        "about",
        Rule(for_any_key=True),
        lambda *_: {},
        lambda *_: about(gate.access.requires_key()),
    )
    route("thumbnail", Rule(), _from_query, lambda given, _: _thumbnail(engine, **given), "GET")

    app.add_route("/api/openapi.json", lambda _: _json(openapi.description()))

    for suffix, kind in _STATIC_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    app.add_middleware(SameSiteOnly, requires_key=gate.access.requires_key)
    return app


def _from_body(parameters: dict[str, Any]) -> Read:
    def read(request: Request, body: Spool) -> dict[str, Any]:
        with closing(body):
            return bind(arguments.read_values(request.headers, body), parameters)

    return read


def _from_query(request: Request, _: Spool) -> dict[str, Any]:
    given = {name: request.query_params.get(name, "") for name in ("collection", "id", "sha256")}
    return {**given, "held": request.headers.get("if-none-match")}


def _service_work(engine: Engine, rpc: Rpc) -> Work:
    def work(given: dict[str, Any], admission: Admission) -> Any:
        if rpc.name == "get_file":
            return _download(engine.stream_file(**given))
        return perform(engine, rpc.name, given, admission)

    return work


def _page_work(function: Callable[..., Any]) -> Work:
    return lambda given, _: function(**given)


def _endpoint(
    gate: Gate, threads: ThreadPoolExecutor, title: str, rule: Rule, read: Read, work: Work
) -> Endpoint:
    def respond(
        request: Request, body: Spool, caller: Caller, cancellation: Cancellation
    ) -> Response:
        with cancellation.as_current(), gate.admit(title, body.size, caller) as admission:
            given = read(request, body)
            gate.access.check(rule, given)
            result = work(given, admission)
            if rule.waits:
                gate.access.identify(request.headers.get("authorization", ""), rule)
            return _response(result)

    async def answer(request: Request, body: Spool, caller: Caller) -> Response:
        """A call gets a thread and a place at the gate only once all of its body is here."""
        await arguments.receive_body(request, body)
        cancellation = Cancellation()
        # With the body read, the only message left to receive is that the caller has gone.
        gone = asyncio.ensure_future(request.receive())
        gone.add_done_callback(lambda _: cancellation.cancel())
        try:
            call = request, body, caller, cancellation
            return await asyncio.wrap_future(threads.submit(respond, *call))
        except asyncio.CancelledError:
            raise CancelledError("the server is stopping") from None
        finally:
            gone.cancel()

    async def endpoint(request: Request) -> Response:
        try:
            shown = request.headers.get("authorization", "")
            caller = await asyncio.to_thread(gate.access.identify, shown, rule)
            with closing(Spool()) as body:
                return await answer(request, body, caller)
        except MeshdexError as error:
            status = status_of(error)
            return _json({"error": status.error.__name__, "message": str(error)}, status.http)

    return endpoint


def _download(pieces: Iterator[ModelFile]) -> Response:
    first = list(islice(pieces, 2))  # a file of one piece is checked before the answer begins
    saving = {"content-disposition": f"attachment; filename*=UTF-8''{quote(first[0].name, '')}"}
    contents = (piece.content for piece in chain(first, pieces))
    return StreamingResponse(contents, headers=saving, media_type="application/octet-stream")


def _response(result: Any) -> Response:
    if isinstance(result, Response):
        return result
    if isinstance(result, bytes):
        return Response(result, media_type="image/png")
    if isinstance(result, ModelFile):
        return _download(iter([result]))
    return _json(result)


def _json(value: Any, status: int = 200) -> Response:
    text = json.dumps(msgspec.to_builtins(value), separators=(",", ":"))
    return Response(text, status, media_type="application/json")


def _thumbnail(engine: Engine, collection: str, id: str, sha256: str, held: str | None) -> Response:
    """A picture that the browser keeps: for a week if the URL names the content, else by ETag."""
    shape = ShapeRef(id)
    model = engine.model(collection, shape)
    assert isinstance(model, StoredModel)
    is_named = sha256 == model.sha256
    headers = {
        "etag": f'"{model.sha256}-{model.body}"',
        "cache-control": "private, max-age=604800" if is_named else "private, no-cache",
        "vary": "authorization",
    }
    if held == headers["etag"]:
        return Response(status_code=304, headers=headers)
    picture = engine.get_thumbnail(collection, shape, THUMBNAIL_PIXELS)
    return Response(picture, headers=headers, media_type="image/png")
