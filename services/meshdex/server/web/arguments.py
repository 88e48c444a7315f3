"""Reads a call's arguments from JSON, or from a form that carries JSON and files."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

import msgspec
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from meshdex.server import memory
from meshdex.server.memory import Spool, check_size
from meshdex_shapes.errors import InputError
from meshdex_workers.cancellation import CancelledError

_MAX_FORM_JSON_BYTES = 64 << 20


async def receive_body(request: Request, spool: Spool) -> None:
    check_size(int(request.headers.get("content-length", 0)))
    try:
        async with asyncio.timeout(memory.STALL_SECONDS) as silence:
            async for piece in request.stream():
                spool.write(piece)
                silence.reschedule(asyncio.get_running_loop().time() + memory.STALL_SECONDS)
    except ClientDisconnect, TimeoutError:
        raise CancelledError("the upload stalled, or was broken off") from None


def read_values(headers: Headers, spool: Spool) -> dict[str, Any]:
    if headers.get("content-type", "").startswith("multipart/form-data"):
        return asyncio.run(_read_form(headers, spool))
    return _object(spool.read())


async def _read_form(headers: Headers, spool: Spool) -> dict[str, Any]:
    async def pieces() -> AsyncGenerator[bytes]:
        for piece in spool.pieces():
            yield piece

    parser = MultiPartParser(headers, pieces(), max_part_size=_MAX_FORM_JSON_BYTES)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise InputError(f"the form is not valid: {error.message}") from None
    try:
        values = _object(str(form.get("arguments", "")))
        for path, part in form.multi_items():
            if isinstance(part, UploadFile):
                _attach(values, path, part.filename or "", part.file.read())
            elif path != "arguments":
                raise InputError(f"{path[:100]!r} is no file: it belongs in `arguments`")
        return values
    finally:
        await form.close()


def _object(text: str | bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text or "{}", type=dict)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the arguments must be a JSON object: {error}") from None


def _attach(values: dict[str, Any], path: str, name: str, content: bytes) -> None:
    """Put a file where a path such as "first.file" or "files.0" points, and make what is missing.

    Each part that is named just "files" becomes one more of them.
    """
    steps = path.split(".")
    place: Any = values
    try:
        if steps == ["files"]:
            steps.append(str(sum("content" in each for each in values.get("files", []))))
        for step, following in zip(steps, [*steps[1:], ""], strict=True):
            empty: Any = [] if following.isdecimal() else {}
            if not isinstance(place, list):
                place = place.setdefault(step, empty)
                continue
            if int(step) == len(place):
                place.append(empty)
            place = place[int(step)]
        place.setdefault("name", name)
    except AttributeError, IndexError, TypeError, ValueError:
        raise InputError(f"the arguments have no place {path[:100]!r} for a file") from None
    place["content"] = content
