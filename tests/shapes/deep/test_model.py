import json
import shutil
import subprocess
import sys

import pytest

from meshdex_shapes.deep import DEFAULT_MODEL, digest_of
from meshdex_shapes.deep.describe import describe_deep
from meshdex_shapes.deep.model import pin_model, weights_file
from meshdex_shapes.errors import ConflictError, InputError, UnavailableError

WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["onnx", "onnxruntime", "safetensors", "huggingface_hub"]))
import meshdex_index.search.methods
from meshdex_shapes.deep.describe import describe_deep
describe_deep([], "facebook/dinov2-small@0123456789ab")
"""


@pytest.fixture
def folder(model, tmp_path):
    copy = tmp_path / "my models" / "dino@home"
    copy.mkdir(parents=True)
    for name in ("config.json", "model.safetensors"):
        shutil.copyfile(weights_file(model).with_name(name), copy / name)
    return copy


def test_without_the_extra_the_modules_import_and_the_message_says_what_to_install():
    run = subprocess.run([sys.executable, "-c", WITHOUT_THE_EXTRA], capture_output=True, text=True)
    last = run.stderr.splitlines()[-1]
    assert "UnavailableError" in last
    assert 'pip install ".[deep]"' in last


def test_the_digest_is_what_follows_the_last_at_sign():
    assert digest_of("/models/dino@home@0123456789ab") == "0123456789ab"


@pytest.mark.deep
def test_a_folder_is_pinned_by_its_absolute_path_and_the_same_digest(model, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    pin = pin_model(folder.name)
    assert model == f"{DEFAULT_MODEL}@{digest_of(model)}"
    assert pin == f"{folder}@{digest_of(model)}"
    assert pin_model(pin) == pin


@pytest.mark.deep
def test_a_cached_model_is_found_with_no_call_to_the_hub(model, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a connection was made"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("a download"))
    assert pin_model(DEFAULT_MODEL) == model


@pytest.mark.deep
def test_a_model_that_cannot_be_downloaded_is_explained(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UnavailableError, match=r"could not be downloaded.*give a folder"):
        pin_model(DEFAULT_MODEL)


@pytest.mark.deep
def test_weights_that_changed_since_they_were_pinned_are_refused(folder):
    pin = pin_model(str(folder))
    with (folder / "model.safetensors").open("r+b") as stream:
        stream.seek(-4, 2)
        stream.write(bytes(4))
    with pytest.raises(ConflictError, match="other weights"):
        describe_deep([], pin)
    assert pin_model(str(folder)) != pin


@pytest.mark.deep
def test_describing_needs_a_pin():
    with pytest.raises(InputError, match="not pinned"):
        describe_deep([], DEFAULT_MODEL)


@pytest.mark.deep
def test_another_architecture_is_refused_by_name(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"hidden_size": 768}))
    with pytest.raises(InputError, match="hidden_size 768"):
        pin_model(str(folder))


@pytest.mark.deep
@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    (folder / name).write_text("version 1\noid sha256:0\nsize 88249960\n")
    with pytest.raises(InputError, match=name):
        pin_model(str(folder))
    (folder / name).unlink()
    with pytest.raises(UnavailableError, match=f"{name} is missing"):
        pin_model(str(folder))
