"""What a child can find: in its working folder, and in its environment."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import meshdex
from meshdex_shapes.errors import MeshError
from meshdex_workers import sandbox
from meshdex_workers.sandbox import environment
from tests.servers import eventually

# It prints its child's process id, and waits.
PARENT = """
import os, sys
from meshdex_workers import sandbox
print(sandbox.run("a", os.getpid), flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def _new_child():
    sandbox.stop_idle()
    yield
    sandbox.stop_idle()


def in_child(variable):
    return sandbox.run("a", os.getenv, variable)


def test_a_child_works_in_an_empty_folder_that_goes_with_its_temporary_files_in_a_crash():
    left = Path(sandbox.run("a", tempfile.mkdtemp))
    assert sandbox.run("a", os.listdir) == []
    assert sandbox.run("a", Path.cwd).parent.samefile(left.parent)
    with pytest.raises(MeshError):
        sandbox.run("a", os.abort)
    assert not left.parent.exists()


@pytest.mark.parametrize("with_child", [False, True])
def test_no_folder_is_left_after_a_kill(tmp_path, monkeypatch, with_child):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    program = [sys.executable, "-c", PARENT]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        subprocess.run(program, input=b"", check=True)
        assert len(list(tmp_path.iterdir())) == 1  # that of a living parent stays
        if with_child:
            child.kill()
        parent.kill()
    if with_child:
        subprocess.run(program, input=b"", check=True)
    eventually(lambda: not list(tmp_path.iterdir()))


def test_a_child_gets_no_secret_but_those_of_a_remote_store(monkeypatch):
    secrets = ["MESHDEX_WRITE_KEYS", "MESHDEX_DB", "PGPASSWORD", "ANYTHING", "AWS_SESSION_TOKEN"]
    monkeypatch.setattr(environment, "_shared", set())
    for name in secrets:
        monkeypatch.setenv(name, "hush")
    assert [name for name in secrets if in_child(name)] == []
    sandbox.share_store_credentials()
    assert [name for name in secrets if in_child(name)] == ["AWS_SESSION_TOKEN"]
    if sys.platform == "linux":
        assert b"hush" not in sandbox.run("a", Path.read_bytes, Path("/proc/self/environ"))


def test_relative_paths_mean_the_same_to_a_child(tmp_path, monkeypatch):
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules" / "nearby.py").write_text("ANSWER = 42")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["modules", *sys.path])
    monkeypatch.setenv("NUMBA_CACHE_DIR", "kernels")
    assert sandbox.run("a", eval, "__import__('nearby').ANSWER") == 42
    assert in_child("NUMBA_CACHE_DIR") == str(Path.cwd() / "kernels")


def test_a_model_folder_may_be_relative(tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    (tmp_path / "my" / "model").mkdir(parents=True)
    (tmp_path / "my" / "model" / "config.json").write_text('{"model_type": "bert"}')
    monkeypatch.chdir(tmp_path)
    with meshdex.open("db") as shapes, pytest.raises(meshdex.InputError, match="type 'bert'"):
        shapes.add(meshdex.ModelFile("a.stl", b"solid"), deep=True, deep_model="my/model")
