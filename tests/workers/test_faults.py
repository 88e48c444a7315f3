import os
import subprocess

import pytest

import meshdex
from tests import faults
from tests.servers import command


def test_a_cluster_loses_nothing_in_outages_or_when_each_part_is_killed(tmp_path):
    with faults.Cluster(tmp_path) as cluster:
        hit = faults.outage_run(cluster, rounds=2, files_per_round=80, longest_outage=0.5)
        killed = faults.kill_run(cluster, kills=4, files_per_kill=120)
    assert hit == ["redis", "postgres"]
    assert killed == ["worker 1", "redis", "server 1", "postgres"]


def test_an_embedded_database_loses_nothing_when_add_is_killed(tmp_path):
    assert faults.embedded_run(tmp_path, kills=3, files_per_kill=60) >= 2


@pytest.mark.parametrize("limit", [40_000, 600_000])
def test_a_write_that_finds_no_room_is_an_error_and_the_database_still_opens(
    tmp_path, library, limit
):
    """The limit on file size stops the store in one case, and the catalog in the other."""
    resource = pytest.importorskip("resource", reason="Windows sets no such limit")
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add(library / "mug")
    done = subprocess.run(
        command("add", library, "--db", tmp_path / "db"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (5, False), done.stderr
    with meshdex.open(tmp_path / "db") as shapes:
        assert len(shapes) >= 4
        assert not shapes.add(library).failed
        assert len(shapes) == 64
