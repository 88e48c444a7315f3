import subprocess
import sys

import numpy as np
import pytest

from meshdex_shapes.deep import DEFAULT_MODEL, digest_of
from meshdex_shapes.deep.model import FILES, load_weights, model_file, pin_model
from meshdex_shapes.errors import ConflictError, InputError, UnavailableError

WITHOUT_THE_EXTRA = """
import sys
extra = ["onnx", "onnxruntime", "safetensors", "huggingface_hub", "sentencepiece"]
sys.modules.update(dict.fromkeys(extra))
import meshdex_index.search.by_looks
from meshdex_shapes.deep.network import embed_text
embed_text("chair", "google/siglip-base-patch16-224@0123456789abcdef")
"""


@pytest.fixture
def folder(model, tmp_path):
    copy = tmp_path / "my models" / "siglip@home"
    copy.mkdir(parents=True)
    for name in FILES:
        (copy / name).symlink_to(model_file(model, name))
    return copy


def overwrite(link, text):
    link.unlink()
    link.write_text(text)


def test_without_the_extra_the_modules_import_and_the_message_says_what_to_install():
    run = subprocess.run([sys.executable, "-c", WITHOUT_THE_EXTRA], capture_output=True, text=True)
    last = run.stderr.splitlines()[-1]
    assert "UnavailableError" in last
    assert 'pip install ".[deep]"' in last


def test_the_digest_is_what_follows_the_last_at_sign():
    assert digest_of("/models/siglip@home@0123456789abcdef") == "0123456789abcdef"


@pytest.mark.deep
def test_a_folder_is_pinned_by_its_absolute_path_and_the_same_digest(model, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert model == f"{DEFAULT_MODEL}@{digest_of(model)}"
    assert pin_model(folder.name) == f"{folder}@{digest_of(model)}"


@pytest.mark.deep
def test_a_cached_model_is_found_with_no_call_to_the_hub(model, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a connection was made"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("a download"))
    assert all(model_file(model, name).exists() for name in FILES)


@pytest.mark.deep
def test_a_model_that_cannot_be_downloaded_is_explained(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UnavailableError, match=r"could not be downloaded.*give a folder"):
        pin_model(DEFAULT_MODEL)


@pytest.mark.deep
def test_only_the_pinned_weights_load(folder):
    with pytest.raises(ConflictError, match="other weights"):
        load_weights(f"{folder}@{'0' * 16}", "text")
    with pytest.raises(InputError, match="not pinned"):
        load_weights(DEFAULT_MODEL, "text")


@pytest.mark.deep
def test_another_architecture_is_refused_by_name(folder):
    from safetensors.numpy import save_file

    (folder / "model.safetensors").unlink()
    save_file({"other": np.zeros(1)}, folder / "model.safetensors")
    with pytest.raises(InputError, match="does not hold"):
        pin_model(str(folder))
    overwrite(folder / "config.json", '{"model_type": "dinov2"}')
    with pytest.raises(InputError, match="type 'dinov2'"):
        pin_model(str(folder))


@pytest.mark.deep
@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    overwrite(folder / name, "version 1\noid sha256:0\nsize 88249960\n")
    with pytest.raises(InputError, match=name):
        pin_model(str(folder))
    (folder / name).unlink()
    with pytest.raises(UnavailableError, match=f"{name} is missing"):
        pin_model(str(folder))
