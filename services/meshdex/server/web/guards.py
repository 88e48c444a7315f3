"""Keeps other sites from using the server through a visitor's browser."""

from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from meshdex.addresses import host_of, is_loopback

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "cache-control": "no-cache",
}


class SameSiteOnly:
    def __init__(self, app: ASGIApp, requires_key: Callable[[], bool]) -> None:
        self._app = app
        self._requires_key = requires_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        objection = self._objection(scope) if scope["type"] == "http" else None
        app = PlainTextResponse(objection, 403) if objection else self._app
        await app(scope, receive, send_guarded)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # A site that points its own name at this machine counts as the same origin. It has no
        # key, so only a server without keys needs to refuse names.
        if not is_loopback(host_of(host)) and not self._requires_key():
            return "a server without API keys answers only to localhost and loopback addresses"
        if scope["path"] == "/" and scope["method"] == "GET":
            return None  # anyone may link to the page
        if site := headers.get("sec-fetch-site"):
            is_ours = site in ("same-origin", "none")
        else:  # browsers leave that header out of plain HTTP to another machine
            is_ours = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
        return None if is_ours else "other sites may not call this server"
