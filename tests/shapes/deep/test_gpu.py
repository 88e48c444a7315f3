import os
import subprocess
import sys

import pytest

from meshdex_shapes.deep import network as networks
from meshdex_shapes.deep import views
from meshdex_shapes.deep.tokens import picture_tokens
from meshdex_shapes.generate import generate_shapes
from meshdex_shapes.posed_mesh import PosedMesh

pytestmark = pytest.mark.deep

PROVIDERS = """
import sys
from meshdex_shapes.deep.network import network
print(network(sys.argv[1], "vision").session.get_providers())
"""


@pytest.fixture
def on_card(model):
    if networks._GPU not in networks._runtime().get_available_providers():
        pytest.skip("needs onnxruntime-gpu and an NVIDIA card")
    return networks.network(model, "vision")


def test_the_card_is_used_and_agrees_with_the_processor(model, on_card):
    assert on_card.session.get_providers()[0] == networks._GPU
    on_processor = networks.Network(networks.convert(model, "vision", int8=False))
    for shape in generate_shapes(16, seed=9):
        tokens = list(map(picture_tokens, views.pictures(PosedMesh(shape.mesh))))
        assert (on_card.embed(tokens) * on_processor.embed(tokens)).sum(axis=1).min() > 0.999


def test_with_no_card_in_sight_the_processor_takes_over(model, on_card):
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    output = subprocess.check_output([sys.executable, "-c", PROVIDERS, model], env=hidden)
    assert output.splitlines()[-1] == b"['CPUExecutionProvider']"
