import numpy as np
import pytest

from meshdex_shapes.deep import graph, views
from meshdex_shapes.deep import network as networks
from meshdex_shapes.deep.model import VOCABULARY, load_weights, model_file
from meshdex_shapes.deep.network import Network, embed_pictures, embed_text
from meshdex_shapes.deep.tokens import Tokens, picture_tokens, text_tokens
from meshdex_shapes.deep.whitening import unit
from meshdex_shapes.deep.words import word_numbers
from meshdex_shapes.errors import InputError
from meshdex_shapes.posed_mesh import PosedMesh
from tests.models import generated

pytestmark = pytest.mark.deep

_ROWS, _COLUMNS = np.mgrid[:224, :224]
RIPPLES = (0.5 + 0.5 * np.sin(_ROWS * _COLUMNS / 400 + _ROWS / 7)).astype("f")

# Every 96th entry of what transformers' SiglipModel gives for that picture, and for "office chair".
SEEN = [-0.016, 0.1144, 0.2525, -0.1558, -0.1148, -0.1, -0.438, 0.0174]
READ = [-0.3615, -0.4064, 0.3213, -0.0274, -0.3053, -0.7706, 0.3131, 0.9208]


def unabridged(model, half):
    """The network in float32, with no token frozen."""
    network = Network(graph.embedding_graph(load_weights(model, half), half))
    return lambda *sequences: network.outputs(sequences, freeze=False)[0]


def test_the_vision_half_is_the_reference_s_and_its_fast_form_stays_close(model):
    see, ripples = unabridged(model, "vision"), picture_tokens(RIPPLES)
    as_trained = Tokens(ripples.content[:196], np.eye(196, dtype="f"), ripples.frozen[:196])
    assert see(as_trained)[0, ::96] == pytest.approx(SEEN, abs=2e-3)
    pictures = [views.pictures(PosedMesh(shape.mesh))[6] for shape in generated(3, seed=9)]
    cosines = unit(see(*map(picture_tokens, pictures))) @ embed_pictures(pictures, model).T
    assert cosines.diagonal().min() > 0.92
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2]


def test_the_text_half_is_the_reference_s_and_its_fast_form_stays_close(model):
    numbers = word_numbers("Office chair", model_file(model, VOCABULARY))
    exact = unabridged(model, "text")(text_tokens(numbers))[0]
    assert exact[::96] == pytest.approx(READ, abs=2e-3)
    assert unit(exact) @ embed_text("Office chair", model) > 0.98


def test_a_text_that_the_network_would_not_read_to_its_end_is_refused(model):
    with pytest.raises(InputError, match="limit is 63"):
        embed_text("q7 " * 60, model)


def test_a_damaged_or_unwritable_cache_changes_no_result(model, tmp_path, monkeypatch):
    tokens = [text_tokens([868, 2730])]
    expected = networks.network(model, "text").embed(tokens)
    whole = networks.cached_graph(model, "text").read_bytes()
    monkeypatch.setattr(networks, "convert", lambda *_, **__: whole)
    (damaged := tmp_path / "graph.onnx").write_bytes(whole[:1000])
    for path in (damaged / "under a file", damaged):
        monkeypatch.setattr(networks, "cached_graph", lambda *_, path=path: path)
        assert np.array_equal(networks._int8_network(model, "text").embed(tokens), expected)
    assert damaged.read_bytes() == whole
