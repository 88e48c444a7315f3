"""Checks and merges what users attach to shapes: ids and JSON metadata."""

import json
import re
import unicodedata
from typing import Any

from meshdex_index.values import Json
from meshdex_shapes.errors import InputError

MAX_ID_BYTES = 2000  # PostgreSQL indexes no value past 2,704 bytes
MAX_METADATA_BYTES = 1 << 20
MAX_METADATA_DEPTH = 32
EMPTY = "{}"

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """`text` without the characters that a database or a protobuf string cannot hold."""
    if not isinstance(text, str):
        raise InputError(f"an id is text, and {text!r:.80} is not")
    return _UNSTORABLE.sub("\ufffd", text)


def normal_id(shape_id: str) -> str:
    """An id in Unicode's composed form, since macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", storable(shape_id))


def fold(text: str) -> str:
    """The form in which text is compared where its case does not count."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text.casefold())


def checked_id(shape_id: str) -> str:
    shape_id = normal_id(shape_id)
    if not 0 < len(shape_id.encode()) <= MAX_ID_BYTES:
        raise InputError(f"an id must have 1 to {MAX_ID_BYTES:,} bytes")
    return shape_id


def encode(metadata: Json | None) -> str:
    if metadata is None or metadata == {}:
        return EMPTY
    if not isinstance(metadata, dict) or not all(isinstance(key, str) for key in metadata):
        raise InputError("metadata must be a JSON object, with text for keys")
    _check_depth(metadata, MAX_METADATA_DEPTH)
    try:
        text = json.dumps(metadata, allow_nan=False, separators=(",", ":"), default=plain)
    except (TypeError, ValueError) as error:
        raise InputError(f"metadata must be JSON: {error}") from None
    if len(text) > MAX_METADATA_BYTES:
        raise InputError(f"metadata may have at most {MAX_METADATA_BYTES:,} bytes as JSON")
    return text


def decode(text: str) -> Any:
    """Most shapes have no metadata, and each hit's passes here."""
    return {} if text == EMPTY else json.loads(text)


def plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return value.tolist()


def as_json(metadata: Json | None) -> Json:
    """Checked metadata, as it will be read back: tuples and arrays become lists, for example."""
    return dict(json.loads(encode(metadata)))


def merge(stored: str, patch: str) -> str:
    """`stored` with the keys of `patch` set, or deleted where `patch` has null."""
    if patch == EMPTY:
        return stored
    result = json.loads(stored)
    for key, value in json.loads(patch).items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = value
    return encode(result)


def difference(before: str, after: str) -> str:
    """The patch that `merge` needs to make `after` from `before`."""
    if before == after:
        return EMPTY
    old, new = json.loads(before), json.loads(after)
    patch = {key: None for key in old if key not in new}
    # As JSON, since Python holds 1, 1.0 and True equal.
    patch |= {key: new[key] for key in new if json.dumps(old.get(key)) != json.dumps(new[key])}
    return json.dumps(patch, separators=(",", ":"))


def _check_depth(value: Any, allowed: int) -> None:
    if isinstance(value, dict | list | tuple):
        if not allowed:
            raise InputError(f"metadata may nest at most {MAX_METADATA_DEPTH} deep")
        for inner in value.values() if isinstance(value, dict) else value:
            _check_depth(inner, allowed - 1)
