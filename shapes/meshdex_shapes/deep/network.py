"""Runs either half of the model with ONNX Runtime: in int8 on a core, or in float32 on a GPU."""

import logging
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray
from PIL import Image

from meshdex_shapes.deep import digest_of, graph, views
from meshdex_shapes.deep.model import VOCABULARY, Half, load_weights, model_file
from meshdex_shapes.deep.tokens import Tokens, batch, photo_tokens, picture_tokens, text_tokens
from meshdex_shapes.deep.whitening import unit
from meshdex_shapes.deep.words import word_numbers
from meshdex_shapes.durable import write_atomically
from meshdex_shapes.generate import FAMILIES, generate_shapes
from meshdex_shapes.posed_mesh import PosedMesh

# Raised with any change to the graph, its inputs or its calibration. It names the cached graphs.
GRAPH_VERSION = 2

_CPU, _GPU = "CPUExecutionProvider", "CUDAExecutionProvider"
_SAMPLE_TEXTS = (
    *FAMILIES[:8],
    *("wine glass", "m3 hex socket screw", "holder for a stepper motor"),
    "a 3d model of an office chair with wheels",
)

_log = logging.getLogger(__name__)


class Network:
    """A serialised graph, loaded and ready to run."""

    def __init__(self, serialised: bytes, provider: str = _CPU) -> None:
        options = _runtime().SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session: Any = _runtime().InferenceSession(serialised, options, providers=[provider])

    def embed(self, sequences: Sequence[Tokens]) -> NDArray[np.float32]:
        """The (sequences, width) embeddings, each of unit length.

        In int8 the sequences of one call share their rounding, so give it one shape at a time.
        """
        return unit(self.outputs(sequences, freeze=True)[0])

    def outputs(self, sequences: Sequence[Tokens], freeze: bool) -> list[NDArray[np.float32]]:
        inputs = batch(sequences, freeze)
        return self.session.run(None, {i.name: inputs[i.name] for i in self.session.get_inputs()})


def embed_pictures(pictures: Sequence[NDArray[np.float32]], model: str) -> NDArray[np.float32]:
    """The (pictures, width) embeddings of square grey pictures on white."""
    return network(model, "vision").embed([picture_tokens(each) for each in pictures])


def embed_photos(photos: Sequence[Image.Image], model: str) -> NDArray[np.float32]:
    """The (photos, width) embeddings of whole pictures, of any shape and colour."""
    return np.vstack([network(model, "vision").embed([photo_tokens(each)]) for each in photos])


def embed_text(text: str, model: str) -> NDArray[np.float32]:
    """The (width,) embedding of a text. The first call loads the text half."""
    tokens = _tokens_of(text, model)
    return network(model, "text").embed([tokens])[0]


@cache
def network(model: str, half: Half) -> Network:
    """The fastest network for a pinned model on this machine. It lives as long as the process."""
    model_file(model, VOCABULARY)  # fails clearly without the extra, or without a pin
    if _GPU in _runtime().get_available_providers():
        _runtime().preload_dlls()  # finds the CUDA libraries that pip has installed
        on_gpu = Network(convert(model, half, int8=False), _GPU)
        # The GPU build of the runtime offers CUDA even where there is no card or driver.
        if _GPU in on_gpu.session.get_providers():
            return on_gpu
    return _int8_network(model, half)


def convert(model: str, half: Half, int8: bool) -> bytes:
    """The graph of one half, calibrated on pictures of generated shapes or on a few texts."""
    weights = load_weights(model, half)
    if half == "text":
        samples = [_tokens_of(text, model) for text in _SAMPLE_TEXTS]
    else:
        shapes = enumerate(generate_shapes(len(FAMILIES)))
        seen = [views.pictures(PosedMesh(shape.mesh))[i % views.COUNT] for i, shape in shapes]
        samples = [picture_tokens(each) for each in seen]
    probes = Network(graph.probing_graph(weights, half)).outputs(samples, freeze=False)
    frozen = np.concatenate([each.frozen for each in samples]).T
    means = frozen / frozen.sum(axis=1, keepdims=True, dtype=np.float32).clip(min=1)
    return graph.embedding_graph(weights, half, graph.Calibration(probes, means), int8)


def cached_graph(model: str, half: Half) -> Path:
    name = f"siglip-{half}-{GRAPH_VERSION}-{digest_of(model)}.onnx"
    return platformdirs.user_cache_path("meshdex") / name


def _tokens_of(text: str, model: str) -> Tokens:
    return text_tokens(word_numbers(text, model_file(model, VOCABULARY)))


def _int8_network(model: str, half: Half) -> Network:
    path = cached_graph(model, half)
    try:
        return Network(path.read_bytes())
    except Exception as error:  # the runtime's own errors share no other base
        _log.info("converting the model, since %s cannot be loaded: %s", path, error)
    serialised = convert(model, half, int8=True)
    try:
        write_atomically([(path, serialised)])
    except OSError as error:
        _log.warning("the converted model cannot be kept, so each start converts it: %s", error)
    return Network(serialised)


def _runtime() -> ModuleType:
    # The official builds report to Microsoft unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime
