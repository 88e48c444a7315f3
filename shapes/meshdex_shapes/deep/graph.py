"""Writes either half of SigLIP as an ONNX graph, straight from its weights.

Both halves are the same transformer. A graph takes the tokens of several sequences as one matrix,
so that no product is spent on padding, and gives one embedding for each sequence. `tokens.py`
makes its inputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes.deep.model import EPSILON, HEADS, LAYERS, PATCH, WIDTH, Half, Weights

Floats = NDArray[np.float32]

# Weights keep seven bits: without VNNI, x86 adds pairs of byte products in 16 bits and saturates.
_LARGEST_WEIGHT = 63

_CONTRIB = "com.microsoft"
_FLOAT32 = 1  # in ONNX's list of types


@dataclass(frozen=True, eq=False)
class Calibration:
    """What the network does with some ordinary inputs.

    Attributes:
        probes: The (tokens, channels) outputs of the probing graph.
        frozen: (frozen tokens, tokens) averages those of which each frozen token is the mean.
    """

    probes: Sequence[Floats]
    frozen: Floats


def probing_graph(weights: Weights, half: Half) -> bytes:
    """A graph for calibration, which gives the inputs of each layer's matrix products."""
    graph = _Graph(weights, half)
    graph.network()
    return graph.serialise(graph.probes)


def embedding_graph(
    weights: Weights, half: Half, calibration: Calibration | None = None, int8: bool = False
) -> bytes:
    """From a `tokens.batch` to (sequences, width). With no calibration, no token may be frozen."""
    graph = _Graph(weights, half, calibration, int8)
    return graph.serialise([graph.network()])


class _Graph:
    def __init__(
        self,
        weights: Weights,
        half: Half,
        calibration: Calibration | None = None,
        int8: bool = False,
    ) -> None:
        self.weights, self.half, self.calibration = weights, half, calibration
        self.samples = calibration.probes if calibration and int8 else ()
        self.nodes: list[tuple[str, list[str], list[str], dict[str, Any]]] = []
        self.constants: dict[str, np.ndarray] = {}
        self.probes: list[str] = []

    def network(self) -> str:
        sees = self.half == "vision"
        tokens = self._embed_patches() if sees else self._embed_words()
        positions = self.weights["embeddings.position_embedding.weight"]
        tokens = self._node("Add", tokens, self._node("MatMul", "positions", positions))
        for layer in range(LAYERS):
            name = f"encoder.layers.{layer}"
            tokens = self._node("Add", tokens, self._attention(tokens, name))
            tokens = self._node("Add", tokens, self._perceptron(tokens, name))
        return self._pool_by_attention(tokens) if sees else self._pool_last_token(tokens)

    def serialise(self, outputs: list[str]) -> bytes:
        from onnx import TensorProto, helper, numpy_helper

        real, whole = TensorProto.FLOAT, TensorProto.INT64
        inputs = {"content": real, "pooled": real} if self.half == "vision" else {"content": whole}
        inputs |= dict.fromkeys(("positions", "bias"), real)
        inputs |= dict.fromkeys(("padded", "attended", "packed"), whole)
        graph = helper.make_graph(
            [helper.make_node(*node[:3], **node[3]) for node in self.nodes],
            f"siglip-{self.half}",
            [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()],
            [helper.make_tensor_value_info(name, real, None) for name in outputs],
        )
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        for name, array in self.constants.items():
            model.graph.initializer.append(numpy_helper.from_array(array, name))
        return model.SerializeToString()

    def _embed_patches(self) -> str:
        """The network was trained on colours from -1 to 1, and ours go from 0 to 1."""
        filters, bias = self._parameters("embeddings.patch_embedding")
        filters = filters.reshape(WIDTH, 3 * PATCH**2)
        return self._float_product("content", 2 * filters, bias - filters.sum(axis=1))

    def _embed_words(self) -> str:
        vocabulary = self.weights["embeddings.token_embedding.weight"].astype(np.float16)
        return self._node("Cast", self._node("Gather", vocabulary, "content"), to=_FLOAT32)

    def _attention(self, tokens: str, layer: str) -> str:
        parts = [self._parameters(f"{layer}.self_attn.{part}_proj") for part in "qkv"]
        matrix, bias = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        probe = len(self.probes)
        joined = self._normalised_product(tokens, f"{layer}.layer_norm1", matrix, bias)
        queries, keys, values = split = [f"{joined}.{part}" for part in "qkv"]
        self.nodes.append(("Split", [joined], split, {"axis": 1, "num_outputs": 3}))
        if self.calibration:
            means = self.calibration.frozen @ self.calibration.probes[probe]
            frozen = np.hsplit(means @ matrix.T + bias, 3)
            keys = self._node("Concat", keys, frozen[1], axis=0)
            values = self._node("Concat", values, frozen[2], axis=0)
        mixed = self._node(
            "MultiHeadAttention",
            self._node("Gather", queries, "padded"),
            *(self._node("Gather", each, "attended") for each in (keys, values)),
            *("", "", "bias"),
            domain=_CONTRIB,
            num_heads=HEADS,
        )
        packed = self._node("Gather", self._node("Flatten", mixed, axis=2), "packed")
        return self._product(packed, *self._parameters(f"{layer}.self_attn.out_proj"))

    def _perceptron(self, tokens: str, layer: str) -> str:
        first, second = (self._parameters(f"{layer}.mlp.{name}") for name in ("fc1", "fc2"))
        wide = self._normalised_product(tokens, f"{layer}.layer_norm2", *first)
        return self._product(self._node("FastGelu", wide, domain=_CONTRIB), *second)

    def _pool_last_token(self, tokens: str) -> str:
        last = self._node("Gather", tokens, np.array([-1], np.int64))
        return self._float_product(
            self._normalise(last, "final_layer_norm"), *self._parameters("head")
        )

    def _pool_by_attention(self, tokens: str) -> str:
        """The one query is a constant, so it folds into the keys' matrix. The values' matrix is
        applied after the tokens have been mixed, when there are few left."""
        matrices = self.weights["head.attention.in_proj_weight"].reshape(3, HEADS, -1, WIDTH)
        biases = self.weights["head.attention.in_proj_bias"].reshape(3, HEADS, -1)
        query = matrices[0] @ self.weights["head.probe"].ravel() + biases[0]
        keys = np.einsum("hd,hdw->wh", query, matrices[1]) / np.float32(np.sqrt(WIDTH // HEADS))

        padded = self._node("Gather", self._normalise(tokens, "post_layernorm"), "padded")
        scores = self._node("Transpose", self._node("MatMul", padded, keys), perm=[0, 2, 1])
        shares = self._node("Softmax", self._node("Add", scores, "pooled"))
        mixed = self._node("MatMul", shares, padded)
        by_head = self._node("Transpose", mixed, perm=[1, 0, 2])
        values = self._node("MatMul", by_head, matrices[2].transpose(0, 2, 1))
        values = self._node("Flatten", self._node("Transpose", values, perm=[1, 0, 2]))
        matrix, shift = self._parameters("head.attention.out_proj")
        pooled = self._float_product(values, matrix, shift + matrix @ biases[2].ravel())

        normal = self._normalise(pooled, "head.layernorm")
        wide = self._float_product(normal, *self._parameters("head.mlp.fc1"))
        wide = self._node("FastGelu", wide, domain=_CONTRIB)
        return self._node(
            "Add", pooled, self._float_product(wide, *self._parameters("head.mlp.fc2"))
        )

    def _normalise(self, tokens: str, norm: str) -> str:
        return self._node("LayerNormalization", tokens, *self._parameters(norm), epsilon=EPSILON)

    def _normalised_product(self, tokens: str, norm: str, matrix: Floats, bias: Floats) -> str:
        if not self.samples:
            return self._product(self._normalise(tokens, norm), matrix, bias)
        # The normalisation centres and balances the channels at no cost.
        sample, (gain, shift) = self.samples[len(self.probes)], self._parameters(norm)
        centre = (sample.max(axis=0) + sample.min(axis=0)) / 2
        balance = _balance(sample - centre, matrix)
        scaled = (gain / balance, (shift - centre) / balance)
        normal = self._node("LayerNormalization", tokens, *scaled, epsilon=EPSILON)
        mean = (sample.mean(axis=0) - centre) / balance
        return self._byte_product(normal, matrix * balance, bias + matrix @ centre, mean)

    def _product(self, tokens: str, matrix: Floats, bias: Floats) -> str:
        if not self.samples:
            self.probes.append(tokens)
            return self._float_product(tokens, matrix, bias)
        sample = self.samples[len(self.probes)]
        balance = _balance(sample, matrix)
        scaled = self._node("Mul", tokens, 1 / balance)
        return self._byte_product(scaled, matrix * balance, bias, sample.mean(axis=0) / balance)

    def _float_product(self, tokens: str, matrix: Floats, bias: Floats) -> str:
        return self._node("Gemm", tokens, matrix, bias, transB=1)

    def _byte_product(self, tokens: str, matrix: Floats, bias: Floats, mean: Floats) -> str:
        """The bias makes up for what rounding the weights does to the `mean` input."""
        self.probes.append(tokens)
        steps = np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT + 1e-20
        rounded = np.rint(matrix / steps[:, None])
        bias = bias + matrix @ mean - steps * (rounded @ mean)
        inputs = (tokens, rounded.astype(np.int8).T, steps, "", bias)
        return self._node("DynamicQuantizeMatMul", *inputs, domain=_CONTRIB)

    def _parameters(self, name: str) -> tuple[Floats, Floats]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output, names = f"{operator}{len(self.nodes)}", []
        for place, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{output}.constant{place}")
            if not isinstance(value, str):
                self.constants[names[-1]] = value
        self.nodes.append((operator, names, [output], attributes))
        return output


def _balance(sample: Floats, matrix: Floats) -> Floats:
    """Factors to move from a product's inputs to its weights, as SmoothQuant does.

    All inputs share one scale, so a few loud channels would round the others away.
    """
    peaks = np.abs(sample).max(axis=0)
    return np.sqrt(peaks.clip(min=np.median(peaks)) / (np.linalg.norm(matrix, axis=0) + 1e-6))
