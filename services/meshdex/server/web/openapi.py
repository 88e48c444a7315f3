"""The OpenAPI description of the JSON endpoints, made from the signatures in the `Service`."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from meshdex.codec import RPCS, Rpc
from meshdex.statuses import STATUSES
from meshdex_workers.sandbox.model_inputs import ModelFile

_DOWNLOADS = {bytes: "image/png", ModelFile: "application/octet-stream"}


@dataclass(frozen=True)
class Error:
    """`error` is the name of its kind, such as "NotFoundError"."""

    error: str
    message: str


@cache
def description() -> dict[str, Any]:
    calls = [rpc for rpc in RPCS.values() if not rpc.streams]
    requests = [_request_type(rpc) for rpc in calls]
    results = [None if rpc.result_type in _DOWNLOADS else rpc.result_type for rpc in calls]
    (error, *schemas), components = msgspec.json.schema_components(
        [Error, *requests, *results], ref_template="#/components/schemas/{name}"
    )
    for schema in components.values():
        for field in schema.get("properties", {}).values():
            if field.get("items") is False:  # generators refuse it, and `maxItems` says the same
                del field["items"]
    paths = {
        f"/api/{rpc.name}": {"post": _operation(rpc, request, result, error)}
        for rpc, request, result in zip(calls, schemas, schemas[len(calls) :], strict=False)
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "meshdex", "version": version("meshdex")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"key": []}],
    }


def _request_type(rpc: Rpc) -> Any:
    """An object with a field for each parameter. Any of them may be left out."""
    fields = [(name, kind, msgspec.UNSET) for name, kind in rpc.parameters.items()]
    return rpc.parameters.get("request") or msgspec.defstruct(f"{rpc.title}Request", fields)


def _operation(rpc: Rpc, request: Any, result: Any, error: Any) -> dict[str, Any]:
    answer = _as_json(result)
    if media_type := _DOWNLOADS.get(rpc.result_type):
        answer = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    refusals = {
        str(status.http): {"description": status.error.__doc__, "content": _as_json(error)}
        for status in STATUSES
    }
    return {
        "operationId": rpc.name,
        "summary": f"The RPC {rpc.title}, which proto/meshdex/v1/ documents",
        "requestBody": {"required": True, "content": _as_json(request)},
        "responses": {"200": {"description": "Done", "content": answer}, **refusals},
    }


def _as_json(schema: Any) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
