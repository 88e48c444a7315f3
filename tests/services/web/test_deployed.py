"""The page's calls as in production: over TLS, with a key, on PostgreSQL, with a Celery worker."""

import json

import pytest
import trustme

from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.settings import Settings
from tests.servers import eventually, meshdex_process, postgres_location
from tests.services.web.parts import WRITE_KEY

COUNTS = (
    "added",
    "unchanged",
    "failed",
    "unsupported",
    "skipped",
    "pending",
    "cancelled",
    "unsent",
)


@pytest.fixture
def deployed(postgres, redis_server, http, tmp_path):
    """A function that calls the page's endpoints, and one that starts a worker."""
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    http.verify, http.headers["authorization"] = str(tmp_path / "ca.pem"), f"Bearer {WRITE_KEY}"
    location = {**postgres_location(postgres, tmp_path), "broker": redis_server.url}
    environment = {f"MESHDEX_{name.upper()}": value for name, value in location.items()}
    tls = {"tls_certificate": pem, "tls_key": pem}
    options = ServeOptions(port=0, web_port=0, write_keys=[WRITE_KEY], **tls)
    with Server(Settings(**location), options) as server:
        assert server.web_url.startswith("https://")

        def call(name, uploads=None, status=200, **values):
            text = json.dumps(values)
            body = {"data": {"arguments": text}, "files": uploads} if uploads else {"data": text}
            answer = http.post(f"{server.web_url}api/{name}", **body)
            assert answer.status_code == status, answer.text
            return answer.json()

        yield call, lambda: meshdex_process(tmp_path, "worker", "--workers", 1, **environment)


def summary(job):
    return job["state"], {name: job[name] for name in COUNTS if job[name]}


def test_upload_cancel_and_retry(deployed, library):
    call, start_worker = deployed

    def upload(job, files, **more):
        parts = {f"files.{place}": file for place, file in enumerate(files)}
        return call("upload_files", parts, job=job, files=[{}] * len(files), **more)

    def ended(job):
        eventually(lambda: call("get_job", job=job)["state"] not in ("receiving", "running"))
        return summary(call("get_job", job=job))

    mugs, nuts = (
        [(path.name, path.read_bytes()) for path in sorted((library / family).iterdir())]
        for family in ("mug", "nut")
    )
    whole = call("start_job", options={"expected": 5})["id"]
    upload(whole, [*mugs, ("broken.stl", b"no model")])
    assert summary(call("close_job", job=whole)) == ("running", {"pending": 5})
    assert summary(call("cancel_job", job=whole)) == ("cancelled", {"cancelled": 5})

    cut_short = call("start_job", options={"expected": 4})["id"]
    upload(cut_short, nuts[:3])
    assert summary(call("cancel_job", job=cut_short)) == (
        "cancelled",
        {"cancelled": 3, "unsent": 1},
    )
    upload(cut_short, nuts[3:], status=409)

    with start_worker():
        call("retry_job", job=whole)
        assert ended(whole) == ("done", {"added": 4, "failed": 1})
        assert [each["id"] for each in call("list_failures", job=whole)["failures"]] == [
            "broken.stl"
        ]
        assert call("count_shapes") == 4
        call("retry_job", job=cut_short)
        assert ended(cut_short) == ("interrupted", {"added": 3, "unsent": 1})
    assert "never sent" in call("retry_job", job=cut_short, status=409)["message"]
    assert call("search", {"file": nuts[0]})[0]["id"] == nuts[0][0]
