import subprocess
import sys

import numpy as np
import pytest

from meshdex_shapes.deep import network as networks
from meshdex_shapes.deep import views
from meshdex_shapes.deep.describe import frozen_whitening, view_tokens
from meshdex_shapes.deep.network import float_network, network
from meshdex_shapes.descriptors.posed_mesh import PosedMesh
from meshdex_shapes.generate import generate_shapes

pytestmark = pytest.mark.deep

_ROWS, _COLUMNS = np.mgrid[:126, :126]
RIPPLES = views.patches((0.5 + 0.5 * np.sin(_ROWS * _COLUMNS / 400 + _ROWS / 7)).astype("f")[None])

# Every 48th entry of the class token that transformers' Dinov2Model gives for that picture.
REFERENCE = [-0.5362, -1.6943, 1.2488, -0.8379, -2.0394, 0.852, 0.7309, 1.0299]

START = """
import pathlib, sys, platformdirs
platformdirs.user_cache_path = lambda name: pathlib.Path(sys.argv[2])
from meshdex_shapes.deep.network import network
network(sys.argv[1])
"""


def started(model, cache, monkeypatch):
    """The network of a new process whose cache folder is `cache`."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: cache)
    return networks._int8_network(model)


def test_the_float_graph_gives_what_the_reference_implementation_gives(model):
    assert float_network(model).class_tokens(RIPPLES)[0, ::48] == pytest.approx(REFERENCE, abs=2e-3)


def test_int8_stays_close_to_float32(model):
    subjects = [PosedMesh(shape.mesh) for shape in generate_shapes(6, seed=9)]
    rounded, exact = (
        frozen_whitening().pooled(np.array([view_tokens(each, loaded) for each in subjects]))
        for loaded in (network(model), float_network(model))
    )
    assert (rounded * exact).sum(axis=1).min() > 0.95


def test_a_process_loads_the_model_once(model):
    assert network(model) is network(model)


def test_processes_that_start_together_leave_one_usable_graph(model, tmp_path, monkeypatch):
    command = [sys.executable, "-c", START, model, str(tmp_path)]
    assert [run.wait() for run in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert len(list(tmp_path.iterdir())) == 1
    monkeypatch.setattr(networks, "_convert_to_int8", lambda model: pytest.fail("converted again"))
    assert np.isfinite(started(model, tmp_path, monkeypatch).class_tokens(RIPPLES)).all()


def test_a_damaged_or_unwritable_cache_changes_no_result(model, tmp_path, monkeypatch):
    expected = started(model, tmp_path, monkeypatch).class_tokens(RIPPLES)
    (kept,) = tmp_path.iterdir()
    whole = kept.read_bytes()
    kept.write_bytes(whole[:1000])
    for cache in (kept / "under a file", tmp_path):
        assert np.array_equal(started(model, cache, monkeypatch).class_tokens(RIPPLES), expected)
    assert kept.read_bytes() == whole
