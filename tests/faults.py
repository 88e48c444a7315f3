"""Kills the parts of a running system during a bulk job, and checks what is left.

The test suite runs a few kills; `python -m tests.faults` is the long run.
"""

import contextlib
import itertools
import random
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import meshdex
from tests.models import generated, ranked, write_library
from tests.servers import (
    Postgres,
    Redis,
    command,
    eventually,
    free_port,
    meshdex_process,
    postgres_location,
)

METHODS = ("best", "moments", "d2", "sphere", "octree", "esa", "edba")


def answers(shapes):
    ids = shapes.ids()
    asked = itertools.product(ids[:: len(ids) // 8], METHODS)
    return ids, [ranked(shapes.search(id=shape_id, method=method)) for shape_id, method in asked]


def clean_run(folder, models):
    with meshdex.open(folder / "clean") as shapes:
        assert not shapes.add(models).failed
        return answers(shapes)


def patiently(call):
    """Retry while a part is down. Wrapped in a list, since a result may be false."""
    return eventually(lambda: [call()], ignoring=[meshdex.UnavailableError])[0]


@contextlib.contextmanager
def searching(clients, shape_id):
    """Keeps every server searching. Being unavailable is allowed; any other failure is not."""
    stop, faults, answered = threading.Event(), [], []

    def search():
        for client in itertools.cycle(clients):
            if stop.wait(0.02):
                return
            try:
                found = [hit.id for hit in client.search(id=shape_id, k=50)]
                answered.append(len(found) == len(set(found)))
            except meshdex.UnavailableError:
                pass
            except Exception as error:
                faults.append(error)

    thread = threading.Thread(target=search)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert not faults, faults[:3]
    assert answered and all(answered)


def cluster_run(folder, kills, files_per_kill, seed=0):
    """Two workers and two servers on PostgreSQL and Redis. Returns the parts killed mid-job."""
    rng = random.Random(seed)
    models = write_library(folder / "models", kills * files_per_kill)
    files = sorted(models.glob("*/*"))
    with contextlib.ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis(folder))
        location = {**postgres_location(postgres, folder), "broker": redis.url, "lease_seconds": 2}
        environment = {f"MESHDEX_{name.upper()}": str(value) for name, value in location.items()}

        def start(*arguments, **more):
            return stack.enter_context(meshdex_process(folder, *arguments, **environment | more))

        ports = free_port(), free_port()
        servers = [start("serve", "--port", p, MESHDEX_INDEX_FOLDER=f"{folder}/{p}") for p in ports]
        workers = [start("worker", "--workers", 1) for _ in range(2)]
        for server in servers:
            server.wait_for("Serving")
        clients = [stack.enter_context(meshdex.connect(f"127.0.0.1:{port}")) for port in ports]
        direct = stack.enter_context(meshdex.open(**location))
        for shape_id, shape in zip(("anchor", "doomed"), generated(2, seed=1), strict=True):
            assert clients[1].add(shape.mesh, id=shape_id).added == 1
        assert clients[0].remove("doomed") == 1

        parts = {"worker 1": workers[0], "redis": redis, "server 1": servers[0]}
        parts |= {"postgres": postgres, "worker 2": workers[1], "server 2": servers[1]}
        killed = []
        with searching(clients, "anchor"):
            job = direct.add(models, wait=False).job
            for name in itertools.islice(itertools.cycle(parts), kills):
                done = patiently(lambda: direct.jobs.get(job)).finished
                while (
                    state := patiently(lambda: direct.jobs.get(job))
                ).active and state.finished == done:
                    time.sleep(0.01)
                time.sleep(rng.random() * 0.05)
                parts[name].kill()
                killed += [name] if state.pending else []
                if name != "redis":
                    redis.client.flushall()
                parts[name].start()
            report = patiently(lambda: direct.jobs.wait(job))
        assert (report.added, report.failed) == (len(files), []), report
        direct.remove("anchor")
        expected = clean_run(folder, models)
        for client in clients:
            assert patiently(lambda client=client: answers(client)) == expected
    return killed


def embedded_run(folder, kills, files_per_kill, seed=0):
    """`meshdex add` is killed again and again, and then its indexes are damaged."""
    rng = random.Random(seed)
    models, db = write_library(folder / "models", kills * files_per_kill), folder / "killed"
    killed = 0
    with meshdex.open(db) as shapes:
        for number in range(kills):
            size = len(shapes)
            with meshdex_process(folder, "add", models, "--db", db) as add:
                # Alternately while files are being stored, and while they are being described.
                jobs = len(shapes.jobs.list())
                began = (
                    (lambda s=size: len(shapes) > s)
                    if number % 2
                    else (lambda j=jobs: len(shapes.jobs.list()) > j)
                )
                eventually(lambda add=add, began=began: began() or add.popen.poll() is not None)
                time.sleep(rng.random() * 0.1)
                killed += add.popen.poll() is None
            assert len(shapes) >= size
    subprocess.run(command("add", models, "--db", db), check=True, capture_output=True)
    expected = clean_run(folder, models)
    for harm in (None, _scramble, _cut, Path.unlink):
        for path in [path for path in (db / "indexes").rglob("*") if harm and path.is_file()]:
            harm(path)
        with meshdex.open(db) as shapes:
            assert answers(shapes) == expected
            assert shapes.status().pending == 0
    return killed


def _scramble(path):
    content = bytearray(path.read_bytes())
    content[::997] = random.Random(0).randbytes(len(content[::997]))
    path.write_bytes(content)


def _cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])


if __name__ == "__main__":
    for run, files_per_kill in ((cluster_run, 300), (embedded_run, 150)):
        scratch = Path(tempfile.mkdtemp(prefix="meshdex-faults-"))
        print(run.__name__, "killed mid-job:", run(scratch, 50, files_per_kill), flush=True)
        shutil.rmtree(scratch)
