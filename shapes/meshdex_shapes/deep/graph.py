"""Writes DINOv2 as an ONNX graph, straight from its weights, in float32 or with int8 products."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.deep.model import EPSILON, HEADS, LAYERS, PATCH, WIDTH, Weights

Floats = NDArray[np.float32]

INPUT = "patches"

# The statistics of the colours that the model was trained on.
COLOUR_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
COLOUR_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)

# The first layer stays in float32: rounding there does more harm than in all of the others.
_FLOAT_PRODUCTS = 4

# Weights keep seven bits: without VNNI, x86 adds pairs of byte products in 16 bits and saturates.
_LARGEST_WEIGHT = 63

_CONTRIB = "com.microsoft"


def float_graph(weights: Weights, side: int) -> bytes:
    """From (views, side², 14²) grey patches, 0 to 1, to (views, 1, width) class tokens."""
    graph = _Graph(weights)
    return graph.serialised([graph.network(side)])


def probing_graph(weights: Weights, side: int) -> bytes:
    """Its outputs are the inputs of each of the layers' matrix products."""
    graph = _Graph(weights)
    graph.network(side)
    return graph.serialised(graph.probes)


def int8_graph(weights: Weights, side: int, peaks: Sequence[Floats]) -> bytes:
    """Like `float_graph`. `peaks` holds how large each channel of each probe gets."""
    graph = _Graph(weights, peaks)
    return graph.serialised([graph.network(side)])


class _Graph:
    def __init__(self, weights: Weights, peaks: Sequence[Floats] = ()) -> None:
        self.weights, self.peaks = weights, peaks
        self.nodes: list[tuple[str, list[str], list[str], dict[str, Any]]] = []
        self.constants: dict[str, np.ndarray] = {}
        self.probes: list[str] = []

    def network(self, side: int) -> str:
        tokens = self._embed(side)
        for layer in range(LAYERS):
            name = f"encoder.layer.{layer}"
            tokens = self._attend(tokens, name, only_class=layer == LAYERS - 1)
            tokens = self._node("Add", tokens, self._perceptron(tokens, name))
        return self._node("LayerNormalization", tokens, *self._pair("layernorm"), epsilon=EPSILON)

    def serialised(self, outputs: list[str]) -> bytes:
        from onnx import TensorProto, helper, numpy_helper

        graph = helper.make_graph(
            [helper.make_node(*node[:3], **node[3]) for node in self.nodes],
            "dinov2",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["n", "p", PATCH**2])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            [numpy_helper.from_array(array, name) for name, array in self.constants.items()],
        )
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString()

    def _embed(self, side: int) -> str:
        """Grey stands for all three colours, so their filters and statistics fold into one."""
        filters, bias = self._pair("embeddings.patch_embeddings.projection")
        filters = filters.reshape(WIDTH, 3, -1) / COLOUR_DEVIATION[:, None]
        places = self.weights["embeddings.position_embeddings"][0]
        first = places[:1] + self.weights["embeddings.cls_token"][0]
        others = _resample_positions(places[1:], side) + bias - filters.sum(axis=2) @ COLOUR_MEAN
        patches = self._node("MatMul", INPUT, filters.sum(axis=1).T)
        padded = self._node("Pad", patches, np.array([0, 1, 0, 0, 0, 0], np.int64))
        return self._node("Add", padded, np.vstack([first, others]))

    def _attend(self, tokens: str, layer: str, only_class: bool) -> str:
        parts = [self._pair(f"{layer}.attention.attention.{n}") for n in ("query", "key", "value")]
        matrix, bias = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        joined = self._normalised_product(tokens, f"{layer}.norm1", matrix, bias)
        queries, keys, values = split = [f"{joined}.{part}" for part in range(3)]
        self.nodes.append(("Split", [joined], split, {"axis": 2, "num_outputs": 3}))
        if only_class:
            first = np.zeros(1, np.int64)
            tokens, queries = (self._node("Gather", x, first, axis=1) for x in (tokens, queries))
        mixed = self._node(
            "MultiHeadAttention", queries, keys, values, domain=_CONTRIB, num_heads=HEADS
        )
        dense, scale = f"{layer}.attention.output.dense", f"{layer}.layer_scale1"
        return self._node("Add", tokens, self._scaled_product(mixed, dense, scale))

    def _perceptron(self, tokens: str, layer: str) -> str:
        wide = self._normalised_product(tokens, f"{layer}.norm2", *self._pair(f"{layer}.mlp.fc1"))
        wide = self._node("Gelu", wide)
        return self._scaled_product(wide, f"{layer}.mlp.fc2", f"{layer}.layer_scale2")

    def _normalised_product(self, tokens: str, norm: str, matrix: Floats, bias: Floats) -> str:
        gain, shift = self._pair(norm)
        matrix, bias = matrix * gain, bias + matrix @ shift
        balance = self._balance(matrix)
        normal = self._node("LayerNormalization", tokens, 1 / balance, epsilon=EPSILON)
        return self._product(normal, matrix * balance, bias)

    def _scaled_product(self, tokens: str, dense: str, scale: str) -> str:
        (matrix, bias), gain = self._pair(dense), self.weights[f"{scale}.lambda1"]
        balance = self._balance(matrix)
        if self._rounds():
            tokens = self._node("Mul", tokens, 1 / balance)
        return self._product(tokens, matrix * balance * gain[:, None], bias * gain)

    def _rounds(self) -> bool:
        """Whether the next product is of bytes."""
        return bool(self.peaks) and len(self.probes) >= _FLOAT_PRODUCTS

    def _balance(self, matrix: Floats) -> Floats:
        """Factors to move from the next product's inputs to its weights, as SmoothQuant does.

        All inputs share one scale, so a few loud channels would round the others away.
        """
        if not self._rounds():
            return np.ones(matrix.shape[1], np.float32)
        peaks = self.peaks[len(self.probes)]
        return np.sqrt((peaks + 0.01) / (np.linalg.norm(matrix, axis=0) + 1e-6))

    def _product(self, tokens: str, matrix: Floats, bias: Floats) -> str:
        rounds = self._rounds()
        self.probes.append(tokens)
        if not rounds:
            return self._node("Add", self._node("MatMul", tokens, matrix.T), bias)
        steps = np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT + 1e-20
        rounded = np.rint(matrix.T / steps).astype(np.int8)
        return self._node(
            "DynamicQuantizeMatMul", tokens, rounded, steps, "", bias, domain=_CONTRIB
        )

    def _pair(self, name: str) -> tuple[Floats, Floats]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output, names = f"{operator}{len(self.nodes)}", []
        for place, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{output}.constant{place}")
            if not isinstance(value, str):
                self.constants[names[-1]] = value
        self.nodes.append((operator, names, [output], attributes))
        return output


def _resample_positions(places: Floats, side: int) -> Floats:
    """(side², width) of a larger square of position embeddings, by PyTorch's bicubic rule."""
    old = round(len(places) ** 0.5)
    centres = (np.arange(side) + 0.5) * old / side - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    apart = np.abs(taps - centres[:, None])
    near, far = (1.25 * apart - 2.25) * apart**2 + 1, -0.75 * (apart - 1) * (apart - 2) ** 2
    mix = np.zeros((side, old), np.float32)
    np.add.at(
        mix, (np.arange(side)[:, None], taps.clip(0, old - 1)), np.where(apart < 1, near, far)
    )
    return np.kron(mix, mix) @ places
