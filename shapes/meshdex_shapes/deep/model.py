"""Finds a model's files, on the Hugging Face hub or in a folder, and pins its weights by digest."""

import hashlib
import json
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.deep import DEFAULT_MODEL, is_retired, why_no_deep
from meshdex_shapes.errors import ConflictError, InputError, UnavailableError, needs_extra

Half = Literal["vision", "text"]
Weights = dict[str, NDArray[np.float32]]

LAYERS, HEADS, WIDTH, PATCH, EPSILON = 12, 12, 768, 16, 1e-6
TRAINED_SIDE, TEXT_LENGTH = 14, 64  # in patches, and in tokens

CONFIG, VOCABULARY, WEIGHTS = FILES = "config.json", "spiece.model", "model.safetensors"

_REVISIONS = {DEFAULT_MODEL: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"}
_EXTRA = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "sentencepiece")
_SHAPES = {
    "vision_model.embeddings.patch_embedding.weight": [WIDTH, 3, PATCH, PATCH],
    "vision_model.embeddings.position_embedding.weight": [TRAINED_SIDE**2, WIDTH],
    "text_model.embeddings.position_embedding.weight": [TEXT_LENGTH, WIDTH],
}
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PIN = re.compile(r"(.+?)(?:@([0-9a-f]{16}))?", re.DOTALL)


def pin_model(name_or_folder: str) -> str:
    """NAME_OR_ABSOLUTE_FOLDER@DIGEST, after a download if need be. A pin is checked and kept."""
    source, pinned = _parts(name_or_folder)
    _check_type(source, _find(source, CONFIG))
    _find(source, VOCABULARY)
    path = _find(source, WEIGHTS)
    _check_shapes(path)
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    if pinned and digest != pinned:
        raise ConflictError(
            f"{source} now holds other weights ({digest}) than the collection's ({pinned}): "
            "put those back, or use the new ones in another collection"
        )
    return f"{source}@{digest}"


def absolute_model(name_or_folder: str) -> str:
    """The same model, named so that a process with another working folder finds it."""
    return "@".join(filter(None, _parts(name_or_folder)))


def model_file(model: str, name: str) -> Path:
    """One of a pinned model's `FILES`, after a download if need be."""
    if is_retired(model):
        raise ConflictError(why_no_deep(model))
    source, digest = _parts(model)
    if not digest:
        raise InputError(f"{model!r} is not pinned: it must end in @ and its weights' digest")
    return _find(source, name)


def load_weights(model: str, half: Half) -> Weights:
    """The arrays of one half, by name. Raises ConflictError if the weights are not those pinned."""
    path, prefix = model_file(model, WEIGHTS), f"{half}_model."
    pin_model(model)
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:
        return {
            name.removeprefix(prefix): file.get_tensor(name).astype(np.float32, copy=False)
            for name in file.offset_keys()
            if name.startswith(prefix)
        }


def _parts(model: str) -> tuple[str, str | None]:
    """The hub's name or the absolute folder, and the digest."""
    if not all(map(find_spec, _EXTRA)):
        raise UnavailableError(needs_extra("the deep method", "deep"))
    if not (parts := _PIN.fullmatch(model)):
        raise InputError(f"name a model, such as {DEFAULT_MODEL}, or a folder that holds one")
    source, digest = parts.groups()
    folder = Path(source).expanduser()
    # A pin's folder is absolute, so the working directory cannot change what a pin means.
    is_on_hub = _HUB_NAME.fullmatch(source) and (digest or not folder.is_dir())
    return source if is_on_hub else str(folder.absolute()), digest


def _find(source: str, name: str) -> Path:
    if _HUB_NAME.fullmatch(source):
        return _from_hub(source, name)
    if not (path := Path(source, name)).is_file():
        raise UnavailableError(
            f"{path} is missing: a model's folder needs {', '.join(FILES)}, "
            f"as `hf download {DEFAULT_MODEL} --local-dir FOLDER` leaves them"
        )
    return path


def _from_hub(source: str, name: str) -> Path:
    """The hub's client shows the progress of a download."""
    import huggingface_hub as hub

    revision = _REVISIONS.get(source)
    try:
        cached = hub.try_to_load_from_cache(source, name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hub.hf_hub_download(source, name, revision=revision))
    except Exception as error:  # the hub's client lets its transport's own types through
        raise UnavailableError(
            f"{source} is not a folder, and its {name} could not be downloaded "
            f"({type(error).__name__}): check the name and the connection, "
            f"or give a folder that holds {', '.join(FILES)}"
        ) from error


def _check_type(source: str, path: Path) -> None:
    try:
        found = dict(json.loads(path.read_bytes())).get("model_type")
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a model's configuration: {error}") from error
    if found != "siglip":
        raise InputError(
            f"{source} is a model of the type {found!r}: "
            f"the deep method runs only the architecture of {DEFAULT_MODEL}"
        )


def _check_shapes(path: Path) -> None:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            found = {
                name: file.get_slice(name).get_shape() for name in _SHAPES.keys() & file.keys()
            }
    except SafetensorError as error:
        raise InputError(f"{path} cannot be read ({error}): download it again") from error
    if found != _SHAPES:
        raise InputError(f"{path} does not hold layers of the sizes of {DEFAULT_MODEL}")
