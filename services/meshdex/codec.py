"""Maps the `Service` methods onto the RPCs, and dataclasses onto messages, by name."""

import json
import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec
from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from meshdex.service import Service
from meshdex.v1 import shape_search_pb2
from meshdex_index import metadata
from meshdex_shapes.errors import InputError

SERVICE = shape_search_pb2.DESCRIPTOR.services_by_name["ShapeSearch"]
ERROR_KEY = "meshdex-error"
# With this metadata entry, a request of so many bytes may come as a stream of pieces.
SIZE_KEY = "meshdex-bytes"
MAX_MESSAGE_BYTES = 2**31 - 1
MESSAGE_SIZE_OPTIONS = [
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]

_INT64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_STREAMED = {"stream_add": "add"}  # the same method, with heartbeats before its result

_as_json = json.JSONEncoder(allow_nan=False).encode


class Rpc:
    """A parameter named `request` is the whole request message; any other is one field of it.
    A dataclass result is the whole response; any other is its only field."""

    def __init__(self, descriptor: MethodDescriptor) -> None:
        self.title = descriptor.name
        self.name = re.sub(r"(?<!^)(?=[A-Z])", "_", descriptor.name).lower()
        self.path = f"/{SERVICE.full_name}/{descriptor.name}"
        self.method = _STREAMED.get(self.name, self.name)
        self.carries_models = _has_bytes(descriptor.input_type)
        self.streams = descriptor.server_streaming
        self.request_type = GetMessageClass(descriptor.input_type)
        self.response_type = GetMessageClass(descriptor.output_type)
        self.parameters = get_type_hints(getattr(Service, self.method))
        result = self.parameters.pop("return")
        self.yields = get_origin(result) is Iterator
        self.result_type = get_args(result)[0] if self.yields else result
        self._is_whole = is_dataclass(self.result_type)
        self._only_field = next((field.name for field in descriptor.output_type.fields), "")

    def request(self, arguments: dict[str, Any]) -> Message:
        try:
            return _message(self.request_type, arguments.get("request", arguments))
        except (TypeError, ValueError) as error:
            raise InputError(f"an argument is not valid: {error}") from None

    def arguments(self, request: Message) -> dict[str, Any]:
        return bind(_values(request), self.parameters)

    def response(self, result: Any) -> Message:
        if result is None:
            return self.response_type()
        whole = result if self._is_whole else {self._only_field: result}
        return _message(self.response_type, whole)

    def result(self, response: Message) -> Any:
        values = _values(response)
        whole = values if self._is_whole else values.get(self._only_field)
        return _convert("the answer", whole, self.result_type)


def _has_bytes(message: Descriptor) -> bool:
    return any(
        field.type == field.TYPE_BYTES or (field.message_type and _has_bytes(field.message_type))
        for field in message.fields
    )


RPCS = {rpc.name: rpc for rpc in map(Rpc, SERVICE.methods)}


def bind(values: dict[str, Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """A call's typed arguments, from the plain values of a message or of the page's JSON.

    A parameter named `request` stands for all of the values, and what is left out is empty.
    """
    whole = parameters.get("request")
    known = {field.name for field in fields(whole)} if whole else parameters.keys()
    if unknown := values.keys() - known:
        raise InputError(f"this call has no argument {min(unknown)[:100]!r}")
    given = {"request": values} if whole else values
    return {
        name: _convert(name, given[name] if name in given else _empty(kind), kind)
        for name, kind in parameters.items()
    }


def _empty(kind: Any) -> Any:
    if is_dataclass(kind):
        return {}
    return kind() if callable(kind) else None


def _convert(name: str, value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, _INT64 if kind is int else kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is not valid: {error}") from None


@cache
def _name_and_kind(field: FieldDescriptor) -> tuple[str, str]:
    """Its name in Python, and what work its value needs."""
    if field.name.endswith("_json"):
        return field.name.removesuffix("_json"), "json"
    if field.message_type is None:
        return field.name, "scalars" if field.is_repeated else "scalar"
    if field.message_type.GetOptions().map_entry:
        return field.name, "map"
    return field.name, "messages" if field.is_repeated else "message"


@cache
def _layout(descriptor: Descriptor) -> list[tuple[str, str, str, Any]]:
    """Each field's name in the message and in Python, its kind, and the type of its messages."""
    return [(each.name, *_name_and_kind(each), each.message_type) for each in descriptor.fields]


def _message(message_type: type[Message], value: Any) -> Message:
    return message_type(**_fields(message_type.DESCRIPTOR, value))  # type: ignore[arg-type]


def _fields(descriptor: Descriptor, value: Any) -> dict[str, Any]:
    given = value if isinstance(value, dict) else vars(value)
    found = {}
    for field_name, name, kind, nested in _layout(descriptor):
        if (inner := given[name]) is None or inner == "":
            continue
        if kind == "json":
            inner = _as_json(inner) if inner != {} else "{}"
        elif nested is None:
            pass
        elif kind == "message":
            inner = _fields(nested, inner)
        elif kind == "messages":
            inner = [_fields(nested, each) for each in inner]
        elif entry := nested.fields_by_name["value"].message_type:
            inner = {key: _message(GetMessageClass(entry), each) for key, each in inner.items()}
        found[field_name] = inner
    return found


def _values(message: Message) -> dict[str, Any]:
    """A message lists only the fields that are set, and most are not."""
    values = {**_unset_values(message.DESCRIPTOR)}
    for field, value in message.ListFields():
        name, kind = _name_and_kind(field)
        if kind == "json":
            value = _json(field.name, value)
        elif kind == "scalars":
            value = value[:]
        elif kind == "message":
            value = _values(value)
        elif kind == "messages":
            value = [_values(each) for each in value]
        elif kind == "map":
            entries = sorted(value.items())
            value = {key: _values(v) if isinstance(v, Message) else v for key, v in entries}
        values[name] = value
    return values


@cache
def _unset_values(descriptor: Descriptor) -> dict[str, Any]:
    """The empty value of each field that cannot tell being unset from being empty."""
    empty: dict[str, Any] = {"json": None, "scalars": (), "messages": (), "map": {}}
    unset = [(*_name_and_kind(each), each) for each in descriptor.fields if not each.has_presence]
    return {name: empty.get(kind, field.default_value) for name, kind, field in unset}


def _json(name: str, text: str) -> Any:
    try:
        return metadata.decode(text) if text else None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not JSON: {error}") from None
