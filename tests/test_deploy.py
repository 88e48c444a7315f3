"""No container engine is needed: the files are checked, and their commands run as processes."""

import contextlib
import re
import subprocess
import tomllib
import urllib.request
from pathlib import Path

import grpc
import kubernetes_validate
import pytest
import s3fs
import yaml
from grpc_health.v1 import health_pb2, health_pb2_grpc
from moto.server import ThreadedMotoServer

import meshdex
from meshdex.server.lifecycle import ServeOptions
from tests.servers import command, eventually, free_port, meshdex_process

ROOT = Path(__file__).parents[1]
KEY = "deploy-0123456789"
MANIFESTS = [
    document
    for path in sorted(ROOT.glob("deploy/kubernetes/*.yaml"))
    for document in yaml.safe_load_all(path.read_text("utf-8"))
]
CONTAINERS = [
    m["spec"]["template"]["spec"]["containers"][0] for m in MANIFESTS if m["kind"] == "Deployment"
]


SERVICES = yaml.safe_load((ROOT / "deploy" / "compose.yaml").read_text("utf-8"))["services"]
OUR_SERVICES = [each for each in SERVICES.values() if each["image"].startswith("meshdex")]


def compose_programs():
    return [(each["command"], each["environment"]) for each in OUR_SERVICES]


def test_compose_builds_its_image_once():
    assert len({each["image"] for each in OUR_SERVICES}) == 1
    assert sum("build" in each for each in OUR_SERVICES) == 1


def test_composes_postgresql_has_room_for_every_call_and_worker():
    allowed = int(SERVICES["postgres"]["command"][-1].removeprefix("max_connections="))
    servers, workers = (SERVICES[name]["deploy"]["replicas"] for name in ("server", "worker"))
    assert allowed >= servers * (ServeOptions.max_calls + 10) + workers * 32 * 3  # on 32 cores


def kubernetes_programs():
    (settings,) = (manifest["data"] for manifest in MANIFESTS if manifest["kind"] == "ConfigMap")
    return [(each["args"], {**settings, "MESHDEX_WRITE_KEYS": KEY}) for each in CONTAINERS]


@pytest.mark.parametrize(
    "manifest", MANIFESTS, ids=lambda m: f"{m['kind']}-{m['metadata']['name']}"
)
def test_a_manifest_fits_the_kubernetes_schema(manifest):
    assert kubernetes_validate.validate(manifest, "1.32", strict=True) is not False


def test_no_deployment_runs_two_releases_side_by_side():
    deployments = [each["spec"] for each in MANIFESTS if each["kind"] == "Deployment"]
    assert [each["strategy"]["type"] for each in deployments] == ["Recreate"] * 3


def test_the_image_installs_extras_that_exist_and_does_not_run_as_root():
    dockerfile = (ROOT / "deploy" / "Dockerfile").read_text("utf-8")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    extras = re.search(r"/source\[(.*)\]", dockerfile)[1].split(",")
    assert project["project"]["optional-dependencies"].keys() - set(extras) == {"all", "dev", "gl"}
    assert set(extras) <= project["project"]["optional-dependencies"].keys()
    assert re.findall(r"^USER (.*)", dockerfile, re.MULTILINE) == ["10001"]
    kept = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text("utf-8"), re.MULTILINE)
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert {package.split("/")[0] for package in packages} <= set(kept)


@pytest.fixture
def bucket():
    """An S3 server on loopback, as the variables that lead to it."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    s3fs.S3FileSystem(key="test", secret="test", endpoint_url=url).makedirs(
        "meshdex", exist_ok=True
    )
    yield {
        "FSSPEC_S3_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    server.stop()


@pytest.mark.parametrize("programs", [compose_programs, kubernetes_programs])
def test_the_commands_and_settings_make_a_working_service(
    programs, postgres, redis_server, bucket, library, tmp_path
):
    ports = {port: str(free_port()) for port in ("50051", "8050", "9090")}
    here = {
        "postgresql://meshdex@postgres:5432/meshdex": postgres.new_database(),
        "redis://redis:6379/0": redis_server.url,
        "/data/files": str(tmp_path / "files"),
        "0.0.0.0": "127.0.0.1",
        "${MESHDEX_WRITE_KEYS:?choose an API key}": KEY,
        "${MESHDEX_READ_KEYS:-}": "",
        **ports,
    }
    with contextlib.ExitStack() as stack:
        running = {}
        for arguments, settings in programs():
            environment = {name: here.get(value, value) for name, value in settings.items()}
            environment |= {**bucket, "MESHDEX_INDEX_FOLDER": str(tmp_path / "indexes")}
            process = meshdex_process(tmp_path, *arguments, **environment)
            running[arguments[0]] = stack.enter_context(process)
        running["serve"].wait_for("Serving")
        address = f"127.0.0.1:{ports['50051']}"
        with meshdex.connect(address, api_key=KEY) as shapes:
            assert shapes.add([library / "mug", library / "nut"]).added == 8
            assert shapes.search(library / "mug" / "mug-000.stl")[0].id == "mug/mug-000.stl"
            assert (
                shapes.file("mug/mug-000.stl").content == (library / "mug/mug-000.stl").read_bytes()
            )
            shapes.evaluations.schedule("often", "1s", "folders", methods="d2")
            assert eventually(shapes.evaluations.list)[0].shapes == 8
        for port, text in (("8050", b"<html"), ("9090", b"meshdex_shapes")):
            with urllib.request.urlopen(f"http://127.0.0.1:{ports[port]}/") as response:
                assert text in response.read()
        assert_probes_pass(address, running["worker"].options["env"])
        for process in running.values():
            process.popen.terminate()
        for process in running.values():
            assert process.popen.wait(60) == 0, process.output()
            assert KEY not in process.output()


def assert_probes_pass(address, environment):
    probes = [
        probe for each in CONTAINERS for name, probe in each.items() if name.endswith("Probe")
    ]
    with grpc.insecure_channel(address) as channel:
        for service in {probe["grpc"].get("service", "") for probe in probes if "grpc" in probe}:
            request = health_pb2.HealthCheckRequest(service=service)
            answer = health_pb2_grpc.HealthStub(channel).Check(request)
            assert answer.status == answer.SERVING
    for _, *arguments in {tuple(probe["exec"]["command"]) for probe in probes if "exec" in probe}:
        subprocess.run(command(*arguments), env=environment, check=True, capture_output=True)
