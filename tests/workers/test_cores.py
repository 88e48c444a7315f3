import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshdex_index.callers import Caller
from meshdex_workers import cores, sandbox
from meshdex_workers.cancellation import Cancellation, CancelledError
from meshdex_workers.cores import Urgency
from tests.servers import eventually


@pytest.fixture(autouse=True)
def _one_core(monkeypatch):
    monkeypatch.setattr(cores, "_cores", cores._Cores(1))


@pytest.fixture
def queue():
    """Gives a function that starts a thread, and returns once that waits for its turn."""

    def start(urgency, work, *arguments):
        def in_turn():
            with cores.turn(urgency):
                return work(*arguments)

        before = len(cores._cores.waiting)
        task = threads.submit(in_turn)
        eventually(lambda: len(cores._cores.waiting) > before)
        return task

    with ThreadPoolExecutor(20) as threads:
        yield start


def order_of(queue, urgencies):
    """The order in which threads that arrive with these urgencies get the core."""
    order = []
    with cores.turn():
        tasks = [queue(urgency, order.append, place) for place, urgency in enumerate(urgencies)]
    for task in tasks:
        task.result()
    return order


def test_the_most_urgent_go_first_and_equals_in_order_of_arrival(queue):
    urgencies = [Urgency.LONG, Urgency.SHORT, Urgency.LONG, Urgency.SEARCH, Urgency.SEARCH]
    assert order_of(queue, urgencies) == [3, 4, 1, 0, 2]


def test_a_flood_of_searches_does_not_stop_other_work(queue, monkeypatch):
    monkeypatch.setattr(cores, "_MOST_OVERTAKERS", 2)
    assert order_of(queue, [Urgency.LONG] * 2 + [Urgency.SEARCH] * 5) == [2, 3, 0, 4, 5, 1, 6]


@pytest.mark.parametrize(
    ("urgency", "slice_seconds", "expected"),
    [(Urgency.SEARCH, 600, "0x12"), (Urgency.LONG, 600, "012x"), (Urgency.LONG, -1, "0x12")],
)
def test_long_work_gives_way_between_steps(queue, monkeypatch, urgency, slice_seconds, expected):
    monkeypatch.setattr(cores, "_SLICE_SECONDS", slice_seconds)
    order = []

    def step(name):
        order.append(name)
        return name == "0" and queue(urgency, order.append, "x")

    cores.map_steps(step, "012")[0].result()
    assert "".join(order) == expected


def test_a_search_goes_between_two_files_of_a_batch_and_each_is_read_once(queue, tmp_path):
    log, go = tmp_path / "log", tmp_path / "go"
    log.touch()

    def note(name):
        return f"with open({str(log)!r}, 'a') as log: log.write({name!r})\n"

    wait = f"import os, time\nwhile not os.path.exists({str(go)!r}): time.sleep(0.01)"
    calls = [("a", (note("a") + wait,)), ("b", (note("b"),)), ("c", (note("c"),))]
    with ThreadPoolExecutor() as threads:
        batch = threads.submit(sandbox.run_each, exec, calls, 600)
        eventually(log.read_text)
        queue(Urgency.SEARCH, sandbox.run, "x", exec, note("x"))
        with cores._cores.lock:
            go.touch()
    assert (len(batch.result()), log.read_text()) == (3, "axbc")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.recursive(st.integers(), lambda inner: st.lists(inner, max_size=4)), st.integers(1, 3))
def test_nested_work_ends_and_keeps_to_the_bound(tree, count):
    cores.set_count(count)
    working = threading.Semaphore(count)

    def copy(node):
        if isinstance(node, list):
            return cores.map_steps(copy, node)
        with cores.turn():
            assert working.acquire(blocking=False)
            threading.Event().wait(0.0005)
            working.release()
        return node

    assert copy([tree] * 3) == [tree] * 3
    assert not cores._cores.running


def test_an_error_stops_the_steps_that_are_left():
    cores.set_count(2)

    def step(number):
        while number:
            cores.give_way()
        raise LookupError

    with pytest.raises(LookupError), cores.turn():
        cores.map_steps(step, [1, 0, 2, 3])
    assert not cores._cores.running


def test_a_cancel_ends_the_wait_for_a_turn():
    cancellation = Cancellation()

    def wait():
        with cancellation.as_current(), cores.turn():
            pytest.fail("it had a turn")

    with ThreadPoolExecutor() as threads, cores.turn():
        task = threads.submit(wait)
        eventually(lambda: cores._cores.waiting)
        cancellation.cancel()
        assert isinstance(task.exception(), CancelledError)
        assert not cores._cores.waiting


def test_keys_take_turns_however_much_one_has_waiting():
    order = []

    def work(name):
        with Caller(name).as_current(), cores.turn():
            order.append(name)

    with ThreadPoolExecutor(4) as threads, cores.turn():
        for waiting, name in enumerate(["busy", "busy", "busy", "quiet"], 1):
            threads.submit(work, name)
            eventually(lambda waiting=waiting: len(cores._cores.waiting) == waiting)
    assert order == ["busy", "quiet", "busy", "busy"]
