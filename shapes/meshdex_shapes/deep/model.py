"""Finds a model's weights, on the Hugging Face hub or in a folder, and pins them by digest."""

import hashlib
import json
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.deep import DEFAULT_MODEL
from meshdex_shapes.errors import ConflictError, InputError, UnavailableError, needs_extra

Weights = dict[str, NDArray[np.float32]]

LAYERS, HEADS, WIDTH, PATCH, EPSILON = 12, 6, 384, 14, 1e-6

_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_EXTRA = ("huggingface_hub", "onnx", "onnxruntime", "safetensors")
_ARCHITECTURE = {
    "model_type": "dinov2",
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "hidden_size": WIDTH,
    "patch_size": PATCH,
    "hidden_act": "gelu",
    "use_swiglu_ffn": False,
}
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PIN = re.compile(r"(.+?)(?:@([0-9a-f]{12}))?", re.DOTALL)


def pin_model(name_or_folder: str) -> str:
    """NAME_OR_ABSOLUTE_FOLDER@DIGEST, after a download if need be. A pin is checked and kept."""
    source, path = _locate_weights(name_or_folder)
    pin = f"{source}@{_digest(path)}"
    _read(path)
    return pin


def weights_file(model: str) -> Path:
    """The file that a pinned model names. Raises ConflictError if it holds other weights now."""
    if not _parts(model)[1]:
        raise InputError(f"{model!r} is not pinned: it must end in @ and its weights' digest")
    return _locate_weights(model)[1]


def load_weights(model: str) -> Weights:
    """A pinned model's arrays, by their names in the file."""
    return _read(weights_file(model))


def _parts(model: str) -> tuple[str, str | None]:
    if not (parts := _PIN.fullmatch(model)):
        raise InputError(f"name a model, such as {DEFAULT_MODEL}, or a folder that holds one")
    return parts[1], parts[2]


def _locate_weights(model: str) -> tuple[str, Path]:
    """The hub's name or the absolute folder, and the file of weights."""
    if not all(map(find_spec, _EXTRA)):
        raise UnavailableError(needs_extra("the deep method", "deep"))
    source, digest = _parts(model)
    folder = Path(source).expanduser()
    # A pin's folder is absolute, so the working directory cannot change what a pin means.
    if _HUB_NAME.fullmatch(source) and (digest or not folder.is_dir()):
        find = _from_hub
    else:
        find, source = _from_folder, str(folder.absolute())
    _check_architecture(source, find(source, _CONFIG))
    path = find(source, _WEIGHTS)
    if digest and (found := _digest(path)) != digest:
        raise ConflictError(
            f"{source} now holds other weights ({found}) than the collection's ({digest}): "
            "put those back, or use the new ones in another collection"
        )
    return source, path


def _from_folder(source: str, name: str) -> Path:
    if not (path := Path(source, name)).is_file():
        raise UnavailableError(
            f"{path} is missing: a model's folder needs {_CONFIG} and {_WEIGHTS}, "
            f"as `hf download {DEFAULT_MODEL} --local-dir FOLDER` leaves them"
        )
    return path


def _from_hub(source: str, name: str) -> Path:
    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(source, name)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(source, name))
    except Exception as error:  # the hub's client lets its transport's own types through
        raise UnavailableError(
            f"{source} is not a folder, and its {name} could not be downloaded "
            f"({type(error).__name__}): check the name and the connection, "
            f"or give a folder that holds {_CONFIG} and {_WEIGHTS}"
        ) from error


def _check_architecture(source: str, path: Path) -> None:
    try:
        config = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a model's configuration: {error}") from error
    for key, wanted in _ARCHITECTURE.items():
        if config.get(key) != wanted:
            raise InputError(
                f"{source} has {key} {config.get(key)!r}, not {wanted!r}: "
                f"the deep method runs only the architecture of {DEFAULT_MODEL}"
            )


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:12]


def _read(path: Path) -> Weights:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        arrays = load_file(path)
    except (SafetensorError, TypeError) as error:
        raise InputError(f"{path} cannot be read ({error}): download it again") from error
    # A model that was saved with a classifier on top has this before each name.
    weights = {
        name.removeprefix("dinov2."): array.astype(np.float32, copy=False)
        for name, array in arrays.items()
    }
    if f"encoder.layer.{LAYERS - 1}.attention.attention.query.weight" not in weights:
        raise InputError(f"{path} does not hold the layers of {DEFAULT_MODEL}")
    return weights
