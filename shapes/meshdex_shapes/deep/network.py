"""Runs the model with ONNX Runtime: in int8 on one core, or in float32 on a CUDA GPU."""

import logging
import os
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from meshdex_shapes.deep import digest_of, graph, views
from meshdex_shapes.deep.descriptors import DEEP
from meshdex_shapes.deep.model import load_weights, weights_file
from meshdex_shapes.descriptors.posed_mesh import PosedMesh
from meshdex_shapes.durable import write_atomically
from meshdex_shapes.generate import FAMILIES, generate_shapes

_CPU, _GPU = "CPUExecutionProvider", "CUDAExecutionProvider"

_log = logging.getLogger(__name__)


class Network:
    """A serialised graph, loaded and ready to run."""

    def __init__(self, serialised: bytes, provider: str = _CPU) -> None:
        options = _runtime().SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session: Any = _runtime().InferenceSession(serialised, options, providers=[provider])

    def class_tokens(self, patches: NDArray[np.float32]) -> NDArray[np.float32]:
        """(views, width) of (views, side², 14²).

        In int8 the views of one call share their rounding, so give it one shape at a time.
        """
        return self.session.run(None, {graph.INPUT: patches})[0][:, 0]


@cache
def network(model: str) -> Network:
    """The fastest network for a pinned model on this machine. It lives as long as the process."""
    weights_file(model)
    if _GPU in _runtime().get_available_providers():
        _runtime().preload_dlls()  # finds the CUDA libraries that pip has installed
        on_gpu = float_network(model, _GPU)
        # The GPU build of the runtime offers CUDA even where there is no card or driver.
        if _GPU in on_gpu.session.get_providers():
            return on_gpu
    return _int8_network(model)


def float_network(model: str, provider: str = _CPU) -> Network:
    return Network(graph.float_graph(load_weights(model), views.SIDE), provider)


def _int8_network(model: str) -> Network:
    name = f"deep-{DEEP.version}-{digest_of(model)}.onnx"
    path = platformdirs.user_cache_path("meshdex") / name
    try:
        return Network(path.read_bytes())
    except Exception as error:  # the runtime's own errors share no other base
        _log.info("converting the model, since %s cannot be loaded: %s", path, error)
    serialised = _convert_to_int8(model)
    try:
        write_atomically([(path, serialised)])
    except OSError as error:
        _log.warning("the converted model cannot be kept, so each start converts it: %s", error)
    return Network(serialised)


def _convert_to_int8(model: str) -> bytes:
    """The int8 graph, balanced on pictures of generated shapes."""
    weights = load_weights(model)
    probe = Network(graph.probing_graph(weights, views.SIDE)).session
    peaks = []
    for turn, shape in enumerate(generate_shapes(len(FAMILIES))):
        patches = views.patches(views.pictures(PosedMesh(shape.mesh)))
        inputs = probe.run(None, {graph.INPUT: patches[[turn % len(patches)]]})
        peaks.append([np.abs(each).max(axis=(0, 1)) for each in inputs])
    highest = [np.max(each, axis=0) for each in zip(*peaks, strict=True)]
    return graph.int8_graph(weights, views.SIDE, highest)


def _runtime() -> ModuleType:
    # The official builds report to Microsoft unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime
