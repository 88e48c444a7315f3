"""The one bound on this process's work: so many threads at once have a turn on a core.

A thread needs a turn to use a child process or to compute for long, so the children never
outnumber the cores. The most urgent of those that wait is next. Among equals, API keys take turns,
and each key's work goes in order of arrival.

Long work gives way between its steps. It gives its turn up while it waits in `map_steps`, so nested
work cannot deadlock. For the same reason, a thread that has a turn must not wait for threads in any
other way, and one that holds a lock, such as a replica's view, must not call into this module.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum

from meshdex_index import callers
from meshdex_index.settings import Settings
from meshdex_workers import cancellation

_SLICE_SECONDS = 0.5  # after this long, work also gives way to work that is no more urgent
_MOST_OVERTAKERS = 32  # in a row, so that a flood of searches cannot stop all other work


class Urgency(IntEnum):
    """Work of a lower number goes first."""

    SEARCH = 0  # a plain search with a file that is read in a moment
    SHORT = 1  # any other plain search, or a picture of one model
    LONG = 2


@dataclass(eq=False)
class _Turn:
    urgency: Urgency
    caller: str = field(default_factory=lambda: callers.current().name)
    woken: threading.Event = field(default_factory=threading.Event)
    began: float = 0.0
    interrupt: Callable[[], None] | None = None


class _Cores:
    """Who has a turn, and who waits for one."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.lock = threading.Lock()
        self.running: set[_Turn] = set()
        self.waiting: list[_Turn] = []
        self._overtakers = 0
        self._served: dict[str, float] = {}  # when each caller last got a turn

    def take(self, turn: _Turn) -> None:
        """Wait until it is this turn. A cancel ends the wait."""
        with cancellation.current().on_cancel(turn.woken.set):
            with self.lock:
                self.waiting.append(turn)
                self.hand_out()
                self.interrupt_less_urgent()
            turn.woken.wait()
        cancellation.current().check()

    def leave(self, turn: _Turn) -> None:
        with self.lock:
            self.running.discard(turn)
            if turn in self.waiting:
                self.waiting.remove(turn)
            turn.woken.clear()
            self.hand_out()

    def hand_out(self) -> None:
        while self.waiting and len(self.running) < self.count:
            turn = oldest = self.waiting[0]
            if self._overtakers < _MOST_OVERTAKERS:
                turn = min(self.waiting, key=self._precedence)
            self._overtakers = 0 if turn is oldest else self._overtakers + 1
            self.waiting.remove(turn)
            self.running.add(turn)
            turn.began = self._served[turn.caller] = time.monotonic()
            turn.woken.set()

    def _precedence(self, turn: _Turn) -> tuple[Urgency, float]:
        return turn.urgency, self._served.get(turn.caller, 0.0)

    def interrupt_less_urgent(self) -> None:
        for turn in self.running if self.waiting else ():
            if turn.interrupt and self.holds_up_more_urgent(turn):
                turn.interrupt()

    def holds_up_more_urgent(self, turn: _Turn) -> bool:
        return any(other.urgency < turn.urgency for other in self.waiting)


class _ThisThread(threading.local):
    turn: _Turn | None = None


_cores, _thread = _Cores(Settings().workers), _ThisThread()


def count() -> int:
    return _cores.count


def set_count(cores: int) -> None:
    with _cores.lock:
        _cores.count = cores
        _cores.hand_out()


@contextmanager
def turn(urgency: Urgency = Urgency.LONG) -> Iterator[None]:
    """Hold a core for this block. Inside another such block, it is one more step of that work."""
    if _thread.turn:
        give_way()
        yield
        return
    own = _thread.turn = _Turn(urgency)
    try:
        _cores.take(own)
        yield
    finally:
        _thread.turn = None
        _cores.leave(own)


def give_way() -> None:
    """Call this between the steps of long work. It raises if the work has been cancelled."""
    cancellation.current().check()
    if (own := _thread.turn) and _cores.waiting:
        with _cores.lock:
            is_in_the_way = _cores.holds_up_more_urgent(own)
        if is_in_the_way or time.monotonic() - own.began > _SLICE_SECONDS:
            _cores.leave(own)
            _cores.take(own)


@contextmanager
def interruptible(interrupt: Callable[[], None]) -> Iterator[None]:
    """Have `interrupt` called if more urgent work waits for this thread's turn inside the block."""
    own = _thread.turn
    assert own
    with _cores.lock:
        own.interrupt = interrupt
        _cores.interrupt_less_urgent()
    try:
        yield
    finally:
        with _cores.lock:
            own.interrupt = None


def map_steps[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Each item's result, in order, computed as long work on as many cores as are free.

    An error, Ctrl-C or a cancel stops the calls that are left.
    """
    left, results = deque(enumerate(items)), dict[int, Result]()

    def work() -> None:
        with turn():
            while left:
                give_way()
                try:
                    place, item = left.popleft()
                except IndexError:  # another thread took the last one
                    return
                results[place] = function(item)

    if (threads := min(len(left), count())) > 1:
        with _without_turn(), cancellation.in_threads(threads) as start:
            for task in as_completed([start(work) for _ in range(threads)]):
                task.result()
    elif left:
        work()
    return [results[place] for place in range(len(results))]


@contextmanager
def _without_turn() -> Iterator[None]:
    if own := _thread.turn:
        _cores.leave(own)
    try:
        yield
    finally:
        if own:
            _cores.take(own)


def _forget_other_threads() -> None:
    global _cores
    _cores = _Cores(_cores.count)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
