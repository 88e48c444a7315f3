"""Reads a call's arguments from JSON, or from a form that carries JSON and files."""

from dataclasses import fields, is_dataclass
from typing import Annotated, Any

import msgspec
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from meshdex.codec import MAX_MESSAGE_BYTES
from meshdex_shapes.errors import InputError

_MAX_FORM_JSON_BYTES = 64 << 20
_INT64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


async def read_values(request: Request) -> dict[str, Any]:
    request = _limit_size(request)
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return _object(await request.body())
    try:
        async with request.form(max_part_size=_MAX_FORM_JSON_BYTES) as form:
            values = _object(str(form.get("arguments", "")))
            for path, part in form.multi_items():
                if isinstance(part, UploadFile):
                    _attach(values, path, part.filename or "", await part.read())
                elif path != "arguments":
                    raise InputError(f"{path[:100]!r} is no file: it belongs in `arguments`")
            return values
    except HTTPException as error:
        raise InputError(f"the form is not valid: {error.detail}") from None


def bind(values: dict[str, Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """As in gRPC, `request` stands for all of the values, and what is left out is empty."""
    whole = parameters.get("request")
    known = {field.name for field in fields(whole)} if whole else parameters.keys()
    if unknown := values.keys() - known:
        raise InputError(f"this call has no argument {min(unknown)[:100]!r}")
    given = {"request": values} if whole else values
    return {
        name: _convert(name, given.get(name, _empty(kind)), kind)
        for name, kind in parameters.items()
    }


def _limit_size(request: Request) -> Request:
    received = 0

    def check(size: int) -> None:
        if size > MAX_MESSAGE_BYTES:
            raise InputError(f"too large: a request may have {MAX_MESSAGE_BYTES:,} bytes")

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


def _object(text: str | bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text or "{}", type=dict)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the arguments must be a JSON object: {error}") from None


def _attach(values: dict[str, Any], path: str, name: str, content: bytes) -> None:
    """Put a file where a path such as "first.file" or "files.0" points."""
    place: Any = values
    try:
        for step in path.split("."):
            place = place[int(step)] if isinstance(place, list) else place.setdefault(step, {})
        place.setdefault("name", name)
    except (AttributeError, IndexError, ValueError):
        raise InputError(f"the arguments have no place {path[:100]!r} for a file") from None
    place["content"] = content


def _empty(kind: Any) -> Any:
    if is_dataclass(kind):
        return {}
    return kind() if callable(kind) else None


def _convert(name: str, value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, _INT64 if kind is int else kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is not valid: {error}") from None
