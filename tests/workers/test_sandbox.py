import errno
import os
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_workers import sandbox
from meshdex_workers.cancellation import Cancellation, CancelledError
from meshdex_workers.sandbox import children
from tests.models import generated, write_model
from tests.servers import eventually
from tests.systems import not_on_windows


def test_work_runs_in_another_process_that_is_used_again():
    assert os.getpid() != sandbox.run("a", os.getpid) == sandbox.run("b", os.getpid)


def test_a_crash_costs_one_call():
    sandbox.stop_idle()
    with pytest.raises(MeshError, match=r"part\.stl: crashed"):
        sandbox.run("part.stl", os.abort)
    assert sandbox.run("next", len, "abc") == 3
    sandbox.stop_idle()


def test_a_crash_in_a_batch_keeps_what_came_before_and_is_charged_to_its_own_call():
    sandbox.stop_idle()
    calls = [("a", ("1",)), ("b", ("__import__('os').abort()",)), ("c", ("3",))]
    outcomes = sandbox.run_each(eval, calls, 60)
    assert [str(each)[:10] for each in outcomes] == [
        "1",
        "b: crashed",
        "3",
    ]


def test_a_hang_is_ended_at_the_limit(monkeypatch):
    sandbox.stop_idle()
    monkeypatch.setattr(limits, "MAX_PARSE_SECONDS", 0.2)
    with pytest.raises(MeshError, match=r"part\.stl: not done within"):
        sandbox.run("part.stl", sum, range(10**15))


def test_cancelling_ends_the_child():
    sandbox.stop_idle()
    cancellation = Cancellation()
    threading.Timer(0.1, cancellation.cancel).start()
    with pytest.raises(CancelledError), cancellation.as_current():
        sandbox.run("part.stl", time.sleep, 250)


@not_on_windows("os.nice")
def test_a_child_that_does_bulk_work_lets_its_parent_go_first():
    sandbox.stop_idle()
    niceness = [sandbox.run_each(os.nice, [("a", (0,))], seconds)[0] for seconds in (0, 5)]
    assert niceness == [os.nice(0), min(19, os.nice(0) + 7)]


def test_an_idle_child_ends_but_not_one_that_was_started_early_and_has_not_worked(monkeypatch):
    sandbox.stop_idle()
    monkeypatch.setattr(children, "_IDLE_SECONDS", 0.01)
    monkeypatch.setattr(children, "_ALONE_SECONDS", 0.01)
    sandbox.start_early("os")
    (early,) = children._children._living
    time.sleep(0.1)
    assert sandbox.run("a", Path.cwd).parent.name == early.folder.name
    eventually(lambda: early.process.poll() is not None and not early.folder.exists())


def test_what_a_library_prints_does_not_reach_the_answer():
    assert sandbox.run("noisy", os.write, 1, b"noise") == 5


def test_a_script_needs_no_main_guard(tmp_path):
    write_model(tmp_path / "a.stl", generated(1)[0].mesh)
    (tmp_path / "script.py").write_text("import meshdex\nprint(meshdex.open().add('a.stl').added)")
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True) == "1\n"


def test_a_write_to_a_dead_child_is_tried_again_as_windows_reports_it(monkeypatch):
    def dump_to_dead_child(*_):
        monkeypatch.undo()
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(pickle, "dump", dump_to_dead_child)
    assert sandbox.run("part.stl", len, "abc") == 3
