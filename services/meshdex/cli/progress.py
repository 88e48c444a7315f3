"""Progress on standard error, if that is a terminal and the work takes long enough to notice."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from meshdex_index.values import FILE_JOBS, Job

_DELAY_SECONDS, _FRAME_SECONDS = 0.5, 0.1


@dataclass
class Bar:
    """Until it is told of a total, it pulses and shows the time that has passed."""

    title: str
    done: int = 0
    total: int | None = None
    is_percent: bool = False

    def count(self, done: int) -> None:
        self.done = done

    def count_of(self, done: int, total: int | None) -> None:
        self.done, self.total = done, total

    def follow(self, job: Job) -> None:
        if job.kind in FILE_JOBS:
            is_growing = job.state == "receiving"
            self.count_of(job.finished, None if is_growing else job.finished + job.pending)
        else:
            self.done, self.total, self.is_percent = job.percent, 100, True


@contextmanager
def progress_bar(title: str, total: int | None = None) -> Iterator[Bar]:
    bar, finished = Bar(title, total=total), threading.Event()
    drawing = threading.Thread(target=_draw, args=(bar, finished), daemon=True)
    drawing.start()
    try:
        yield bar
    finally:
        finished.set()
        drawing.join()


def _draw(bar: Bar, finished: threading.Event) -> None:
    if not sys.stderr.isatty() or finished.wait(_DELAY_SECONDS):
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[figures]}"),
        console=Console(stderr=True),
        auto_refresh=False,
        redirect_stdout=False,
        transient=True,
    ) as display:
        task = display.add_task(bar.title, total=None, figures="")
        while not finished.wait(_FRAME_SECONDS):
            (state,) = display.tasks
            state.total = bar.total  # `update` takes None for no change
            figures = _figures(bar, state.speed, state.time_remaining)
            display.update(task, description=bar.title, completed=bar.done, figures=figures)
            display.refresh()


def _figures(bar: Bar, speed: float | None, seconds_left: float | None) -> str:
    count = f"{bar.done:,}/{bar.total:,}" if bar.total else bar.done and f"{bar.done:,}"
    if bar.is_percent:
        count, speed = f"{bar.done}%", None
    rate = speed and speed >= 1 and f"{speed:,.0f}/s"
    left = seconds_left and seconds_left > 0 and f"{timedelta(seconds=seconds_left)} left"
    return ", ".join(str(each) for each in (count, rate, left) if each)
