"""A client that is generated from the description can do a whole task."""

import base64
import importlib
import subprocess
import sys

from meshdex.codec import RPCS
from tests.services.web.parts import PLATE, model


def test_a_generated_client_adds_a_shape_waits_and_finds_it(
    server, collection, http, tmp_path, monkeypatch
):
    answer = http.get(f"{server.web_url}api/openapi.json")
    assert len(answer.json()["paths"]) == sum(not rpc.streams for rpc in RPCS.values())
    (tmp_path / "openapi.json").write_bytes(answer.content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    generate = "generate --path openapi.json --config config.json --meta none --output-path made"
    command = [sys.executable, "-m", "openapi_python_client", *generate.split()]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.syspath_prepend(tmp_path)
    made, models = (importlib.import_module(name) for name in ("made", "made.models"))
    client = made.Client(server.web_url, httpx_args={"trust_env": False})

    def call(name, body):
        return importlib.import_module(f"made.api.default.{name}").sync(client=client, body=body)

    content = base64.b64encode(model("a.stl", PLATE).content).decode()
    files = [models.FileEntry(name="a.stl", content=content)]
    report = call("add", models.AddRequest(collection=collection.name, files=files, detach=True))
    assert call("wait_for_job", models.WaitForJobRequest(job=report.job, seconds=600)).added == 1
    query = models.ModelFile(name="query.stl", content=content)
    (hit,) = call("search", models.SearchRequest(collection=collection.name, file=query))
    assert (hit.id, round(hit.similarity, 3)) == ("a.stl", 1)
    missing = call("get_shape", models.GetShapeRequest(collection=collection.name, id="b"))
    assert missing.error == "NotFoundError"
