"""The example clients know nothing of meshdex but `proto/`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import meshdex
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from tests.models import generated, write_model

ROOT = Path(__file__).parents[1]
KEY = "example-0123456789"


def python_client(folder):
    protos = [str(path) for path in (folder.parents[1] / "proto").rglob("*.proto")]
    outputs = ["--python_out=.", "--grpc_python_out=."]
    compiler = [sys.executable, "-m", "grpc_tools.protoc", f"-I{folder.parents[1]}/proto"]
    subprocess.run([*compiler, *outputs, *protos], cwd=folder, check=True)
    (folder / "meshdex" / "__init__.py").touch()
    return [sys.executable, "client.py"]


def node_client(folder):
    if not shutil.which("npm"):
        pytest.skip("Node.js is not installed")
    subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=folder, check=True)
    return ["node", "client.js"]


@pytest.mark.parametrize(("name", "prepare"), [("python", python_client), ("node", node_client)])
def test_a_client_uploads_searches_and_fetches_a_large_model(tmp_path, name, prepare):
    shutil.copytree(ROOT / "proto", tmp_path / "proto")
    folder = shutil.copytree(ROOT / "examples" / name, tmp_path / "examples" / name)
    program, mesh = prepare(folder), generated(1)[0].mesh
    path = write_model(tmp_path / "part.stl", mesh)
    os.truncate(path, 4_500_000)  # more than a client takes in one message
    options = ServeOptions(port=0, write_keys=[KEY])
    with Server(Settings(db=str(tmp_path / "db")), options) as server:
        with meshdex.connect(server.address, api_key=KEY) as shapes:
            shapes.add(mesh, id="filtered out", metadata={"material": "abs"})
        output = subprocess.check_output(
            [*program, server.address, path],
            cwd=folder,
            env={**os.environ, "MESHDEX_API_KEY": KEY},
            text=True,
        )
    assert output.splitlines() == [
        'part.stl 1.000 {"material": "pla"} 4500000 bytes',
        "copies: filtered out, part.stl",
    ]
