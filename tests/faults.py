"""Kills the parts of a running system during bulk jobs, and checks what is left.

The test suite runs a few rounds; `python -m tests.faults [ROUNDS]` is the long run.
"""

import contextlib
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import meshdex
from meshdex_index.catalog import fits
from tests.models import generated, ranked, write_library, write_model
from tests.servers import (
    Postgres,
    Process,
    Redis,
    command,
    eventually,
    free_port,
    meshdex_process,
    postgres_location,
)
from tests.stalls import Proxy, stalled_posts, stalled_rpcs

# The command, with the indexes of a small collection refitted and rebuilt as a large one's are.
SWAPPING = """
from meshdex.cli import run
from meshdex_index.replica import upkeep
upkeep.FIT_FROM, upkeep.REFIT_GROWTH, upkeep.SNAPSHOT_FROM = 40, 1.5, 10
run()
"""
METHODS = ("best", "moments", "d2", "sphere", "octree", "esa", "edba")


def answers(shapes):
    ids = shapes.ids()
    asked = itertools.product(ids[:: len(ids) // 8], METHODS)
    return ids, [
        ranked(shapes.search(id=each, method=method, exact=True)) for each, method in asked
    ]


def clean_run(folder, models):
    with meshdex.open(folder / "clean") as shapes:
        assert not shapes.add(models).failed
        return answers(shapes)


def patiently(call):
    """Retry while a part is down. Wrapped in a list, since a result may be false."""
    return eventually(lambda: [call()], ignoring=[meshdex.UnavailableError])[0]


@contextlib.contextmanager
def searching(clients):
    """Keeps every server searching. Being unavailable is allowed; being full, or wrong, is not."""
    stop, faults, answered = threading.Event(), [], []
    for shape_id in ("anchor", "twin"):
        assert clients[1].add(generated(2, seed=1)[0].mesh, id=shape_id).added == 1

    def search():
        for client in itertools.cycle(clients):
            if stop.wait(0.02):
                return
            try:
                found = [hit.id for hit in client.search(id="anchor", k=50)]
                answered.append(len(found) == len(set(found)) and found[0] == "twin")
            except meshdex.OverloadedError as error:
                faults.append(error)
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
    assert patiently(lambda: clients[0].remove(["anchor", "twin"])) == 2


class Cluster(contextlib.ExitStack):
    """Two workers and two servers on PostgreSQL and Redis."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        with contextlib.ExitStack() as stack:
            self._start(stack.enter_context)
            self.push(stack.pop_all())

    def _start(self, keep):
        self.postgres, self.redis = keep(Postgres()), keep(Redis(self.folder))
        self.location = postgres_location(self.postgres, self.folder)
        self.location |= {"broker": self.redis.url, "lease_seconds": 2}
        settings = {f"MESHDEX_{name.upper()}": str(value) for name, value in self.location.items()}
        self.servers, self.addresses, self.pages = [], [], []
        for _ in range(2):
            port, web_port = free_port(), free_port()
            serve = ["serve", "--port", port, "--web", "--web-port", web_port]
            own = {**os.environ, **settings, "MESHDEX_INDEX_FOLDER": f"{self.folder}/{port}"}
            log = self.folder / f"serve-{port}.log"
            self.servers.append(
                keep(Process([sys.executable, "-c", SWAPPING, *serve], log, env=own))
            )
            self.addresses.append(f"127.0.0.1:{port}")
            self.pages.append(f"http://127.0.0.1:{web_port}/")
        worker = self.folder, "worker", "--workers", 1
        self.workers = [keep(meshdex_process(*worker, **settings)) for _ in range(2)]
        for server in self.servers:
            server.wait_for("Serving")

    def open(self, collection):
        """The collection through each server, and directly."""
        clients = [self.enter_context(meshdex.connect(each, collection)) for each in self.addresses]
        return clients, self.enter_context(meshdex.open(collection=collection, **self.location))

    def stalled_clients(self):
        """As many of each kind, at each server, as it takes calls."""
        stack = contextlib.ExitStack()
        for address, page in zip(self.addresses, self.pages, strict=True):
            stack.enter_context(stalled_posts(page, 64))
            for states_size in (False, True):
                stack.enter_context(stalled_rpcs(address, 64, states_size))
        return stack


def progressed(shapes, job):
    """The job, once it has finished more files or has ended."""
    done = patiently(lambda: shapes.jobs.get(job)).finished
    while (state := patiently(lambda: shapes.jobs.get(job))).active and state.finished == done:
        time.sleep(0.01)
    return state


def outage_run(cluster, rounds, files_per_round, longest_outage=5.0, seed=0):
    """Redis and PostgreSQL go away in turn under workers that are never restarted, while clients
    stall and indexes are swapped. Returns the parts that went mid-job."""
    rng, (clients, direct) = random.Random(seed), cluster.open("outages")
    shapes = iter(generated(rounds * files_per_round, seed=2))
    parts = itertools.cycle({"redis": cluster.redis, "postgres": cluster.postgres}.items())
    hit, folders = [], []
    with (
        searching(clients),
        cluster.stalled_clients(),
        Proxy(cluster.addresses[0]) as proxy,
        meshdex.connect(proxy.address, "outages") as distant,
        ThreadPoolExecutor(1) as thread,
    ):
        for number, (name, part) in zip(range(rounds), parts, strict=False):
            folders.append(_mixed_folder(cluster.folder / f"{number}", shapes, files_per_round))
            job = patiently(lambda: direct.add(folders[-2:], wait=False)).job
            if number % 3 == 2:
                direct.jobs.cancel(job)
                direct.jobs.retry(job)
            waiting = thread.submit(distant.jobs.wait, job)
            hit += [name] if progressed(direct, job).pending else []
            part.kill()
            proxy.cut()
            time.sleep(rng.uniform(0.5, 1) * longest_outage)
            part.start()
            report, offered = waiting.result(600), len(folders[-2:])
            counts = report.added, report.unchanged, report.pending, report.cancelled
            assert counts == (files_per_round, (offered - 1) * files_per_round, 0, 0), report
            assert len(report.failed) == len(report.unsupported) == report.skipped == offered, (
                report
            )
            assert report.state == "done"
        assert patiently(lambda: len(direct)) == rounds * files_per_round + 2
        _each_worker_takes_a_batch(cluster)
        _swap_indexes(cluster, direct)
    assert answers(clients[0]) == answers(clients[1]) == answers(direct)
    return hit


def _mixed_folder(folder, shapes, count):
    """`count` models, a broken one, one in a closed format, and a texture."""
    for shape in itertools.islice(shapes, count):
        write_model(folder / f"{shape.name}.stl", shape.mesh)
    for name in ("broken.stl", "closed.sldprt", "texture.png"):
        (folder / name).write_text(f"{folder.name} is no model")
    return folder


def _each_worker_takes_a_batch(cluster):
    before = [worker.output().count("batch done") for worker in cluster.workers]
    with meshdex.open(collection="spare", **cluster.location) as spare:

        def have_all_worked():
            spare.add([meshdex.ModelFile(f"{number}.stl", b"x") for number in range(40)])
            after = [worker.output().count("batch done") for worker in cluster.workers]
            return all(map(int.__gt__, after, before, strict=True))

        eventually(have_all_worked)


def _swap_indexes(cluster, direct):
    """Wait for a fit. Then remove most shapes, until each server has rebuilt its index without."""
    key, catalog = direct._service.collection(direct.name).key, direct._service.catalog
    eventually(lambda: any(fit.active for fit in fits.every(catalog, key)))
    ids = [each for each in direct.ids() if each not in ("anchor", "twin")]
    direct.remove(ids[len(ids) // 4 :])

    def have_shed():  # a rebuilt index is saved at once
        saved = [np.load(path)["holds"].sum() for path in cluster.folder.glob(f"*/*/{key}/*.npz")]
        return sum(count == len(direct) for count in saved) >= 2

    eventually(have_shed, ignoring=[FileNotFoundError])


def kill_run(cluster, kills, files_per_kill, seed=0):
    """Each part in turn is killed during one job. Returns those that were killed mid-job."""
    rng, (clients, direct) = random.Random(seed), cluster.open("default")
    models = write_library(cluster.folder / "models", kills * files_per_kill)
    assert clients[1].add(generated(2, seed=1)[1].mesh, id="doomed").added == 1
    assert clients[0].remove("doomed") == 1
    workers, servers = cluster.workers, cluster.servers
    parts = {"worker 1": workers[0], "redis": cluster.redis, "server 1": servers[0]}
    parts |= {"postgres": cluster.postgres, "worker 2": workers[1], "server 2": servers[1]}
    killed = []
    with searching(clients):
        job = direct.add(models, wait=False).job
        for name in itertools.islice(itertools.cycle(parts), kills):
            state = progressed(direct, job)
            time.sleep(rng.random() * 0.05)
            parts[name].kill()
            killed += [name] if state.pending else []
            if name != "redis":
                cluster.redis.client.flushall()
            parts[name].start()
        report = patiently(lambda: direct.jobs.wait(job))
    assert (report.state, report.added, report.failed) == ("done", kills * files_per_kill, []), (
        report
    )
    expected = clean_run(cluster.folder, models)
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
    rounds = int(sys.argv[1]) if sys.argv[1:] else 50
    scratch = Path(tempfile.mkdtemp(prefix="meshdex-faults-"))
    with Cluster(scratch) as cluster:
        print("outages mid-job:", outage_run(cluster, rounds, 150), flush=True)
        print("killed mid-job:", kill_run(cluster, rounds, 300), flush=True)
    (scratch / "embedded").mkdir()
    print("`add` killed mid-job:", embedded_run(scratch / "embedded", rounds, 150))
    shutil.rmtree(scratch)
