"""Long work shows its progress, and Ctrl-C or a cancel ends it, child processes and all."""

import io
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import meshdex
from meshdex.cli import progress
from meshdex.server.lifecycle import ServeOptions, Server
from meshdex_index.search import hits
from meshdex_index.search.methods import METHODS
from meshdex_index.settings import Settings
from meshdex_index.values import SearchOptions
from meshdex_shapes.geometry.perturb import random_motion
from meshdex_workers import sandbox
from meshdex_workers.runners import batches
from meshdex_workers.sandbox import children
from meshdex_workers.steps import surveys
from tests.models import generated
from tests.servers import eventually

MESHES = [shape.mesh for shape in generated(3)]
MESHES.append(random_motion(MESHES[1], np.random.default_rng(0)))
LABELS = {"0": "a", "1": "a", "2": "a", "3": "b"}
LONG_CALLS = {
    "compare": lambda shapes: shapes.compare("0", "1"),
    "verify": lambda shapes: shapes.search(id="0", verify=True),
    "distinct": lambda shapes: shapes.search(id="0", distinct=True),
    "duplicates": lambda shapes: shapes.duplicates(),
    "batch": lambda shapes: shapes.search_batch(MESHES * 3),
    "evaluate": lambda shapes: shapes.evaluate(),
}


@pytest.fixture(scope="module")
def interfaces(tmp_path_factory):
    """Each has a database of its own, or the server would take the other's jobs."""
    folder = tmp_path_factory.mktemp("cancelling")
    options = ServeOptions(port=0, compiles_first=False)
    with (
        Server(Settings(db=str(folder / "served"), workers=1), options) as server,
        meshdex.connect(server.address) as remote,
        meshdex.open(folder / "own", workers=1) as local,
    ):
        for shapes in (local, remote):
            for name, mesh in zip(LABELS, MESHES, strict=True):
                shapes.add(mesh, id=name)
        yield {"open": local, "connect": remote}


@pytest.fixture(params=["open", "connect"])
def shapes(interfaces, request):
    return interfaces[request.param]


@pytest.fixture
def stuck(monkeypatch, tmp_path):
    """Every call in the sandbox sleeps for good. Gives a function that lists those children."""
    (folder := tmp_path / "asleep").mkdir()
    sleep = f"import os, time; os.mkdir({str(folder)!r} + f'/{{os.getpid()}}'); time.sleep(250)"
    run_each = children.run_each
    for module in (sandbox, children):
        monkeypatch.setattr(module, "run_each", lambda *_: run_each(exec, [("a", (sleep,))], 0))
    monkeypatch.setattr(children, "_children", children._Children())  # the warm ones are spared
    monkeypatch.setattr(children, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(batches, "_LOOK_SECONDS", 0.02)
    return lambda: [int(path.name) for path in folder.iterdir()]


@pytest.fixture
def _heeding_ctrl_c():
    """A shell starts its background jobs with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("_heeding_ctrl_c")
@pytest.mark.skipif(sys.platform == "win32", reason="a signal cannot be sent to one thread")
@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)
def test_ctrl_c_ends_the_child_and_starts_no_other(shapes, stuck, call):
    def press():
        eventually(stuck)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with pytest.raises(KeyboardInterrupt), ThreadPoolExecutor() as keyboard:
        keyboard.submit(press)
        call(shapes)
    eventually(lambda: not psutil.pid_exists(stuck()[0]))
    assert len(stuck()) == 1
    assert not any(job.active for job in shapes.jobs.list())


def test_cancelling_a_job_ends_the_reading_of_its_file(shapes, stuck):
    job = shapes.add(meshdex.ModelFile("huge.stl", b"solid"), wait=False).job
    (child,) = eventually(stuck)
    assert shapes.jobs.cancel(job).cancelled == 1
    eventually(lambda: not psutil.pid_exists(child))
    assert (len(stuck()), len(shapes), shapes.jobs.get(job).state) == (1, 4, "cancelled")


def test_a_scan_of_every_shape_asks_whether_it_is_still_wanted(interfaces):
    def refuse():
        raise TimeoutError

    replica = interfaces["open"]._service.database.replica(1)
    with pytest.raises(TimeoutError):
        hits.search(replica, METHODS["octree"], None, "0", SearchOptions(), refuse)


def test_an_evaluation_counts_its_queries(interfaces, monkeypatch):
    percents = []
    monkeypatch.setattr(surveys, "_REPORT_SECONDS", -1)
    monkeypatch.setattr(surveys.surveys, "record_progress", lambda *job: percents.append(job[-1]))
    interfaces["open"].evaluate(LABELS, methods="best")
    assert percents == [33, 66, 99]


def test_batches_and_exports_say_how_many_are_done(shapes, tmp_path):
    searched, exported = [], []
    shapes.search_batch(ids=["0", "absent", "1"], progress=searched.append)
    shapes.export(tmp_path / "all.npz", progress=exported.append)
    assert (searched, exported) == ([1, 2, 3], [4])


def test_a_terminal_gets_a_bar_once_the_work_has_lasted(monkeypatch):
    terminal = io.StringIO()
    monkeypatch.setattr(terminal, "isatty", lambda: True)
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 250)
    with progress.progress_bar("Quick"):
        pass
    assert not terminal.getvalue()
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    with progress.progress_bar("Slow") as bar:
        bar.count_of(1500, 4000)
        eventually(lambda: "1,500/4,000" in terminal.getvalue())
