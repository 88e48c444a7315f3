"""Every call, command and screen, on 904 shapes and on 20,000, beside the work that it must do.

python -m benchmarks.interfaces [WORDS ...] [--on psb-train]

WORDS pick the rows whose titles have one of them. The ratio after each time is to the necessary
work: for `connect` with an empty gRPC call added, and for a command with the import of its
libraries. Words and pictures are in `benchmarks.deep`.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import quote

import grpc
import numpy as np
from grpc_health.v1 import health_pb2, health_pb2_grpc
from playwright.sync_api import Page

import meshdex
from benchmarks import calls
from benchmarks.necessary import Necessary
from benchmarks.search import wait_until_idle
from benchmarks.workspace import ingested
from tests.browsers import chromium
from tests.servers import command, free_port, meshdex_process

LIBRARIES = "import click, faiss, numba, numpy, sqlalchemy, zstandard"
_SECONDS_A_CELL, _MOST_ROUNDS = 0.25, 15

# No spinner is left, and every picture on the screen has come.
_IS_DRAWN = """() => !document.querySelector(".waiting, [aria-busy=true]")
  && [...document.querySelectorAll(".thumbnail")].every(
    (frame) => frame.firstChild || frame.getBoundingClientRect().top > innerHeight)"""

clock = time.perf_counter
Call = Callable[[], object]


def in_turns(*turns: Call | None, warm: bool = True) -> list[float | None]:
    """Each call's median ms. They take turns, since the machine's speed drifts."""
    taken: dict[Call, list[float]] = {call: [] for call in turns if call}
    for call in taken if warm else ():
        call()
    for _ in range(_MOST_ROUNDS):
        for call, seconds in taken.items():
            if sum(seconds) < _SECONDS_A_CELL:
                began = clock()
                call()
                seconds.append(clock() - began)
    return [call and 1000 * float(np.median(taken[call])) for call in turns]


def cell(taken: float | None, *necessary: float | None) -> str:
    if taken is None:
        return ""
    text = f"{taken:,.0f}" if taken >= 10 else f"{taken:.2f}"
    return f"{text} ({taken / sum(necessary):.1f}×)" if necessary and all(necessary) else text


def run(line: list) -> None:
    subprocess.run(line, capture_output=True, check=True)


def call_rows(db: Path, address: str, inputs: Path, picks: Callable[[str], bool]) -> Iterator[list]:
    with (
        meshdex.open(db) as local,
        meshdex.connect(address) as remote,
        grpc.insecure_channel(address) as channel,
        contextlib.closing(Necessary(db)) as bare,
    ):
        check = health_pb2_grpc.HealthStub(channel).Check
        empty_call = partial(check, health_pb2.HealthCheckRequest())
        importing = partial(run, [sys.executable, "-c", LIBRARIES])
        trip, start = np.median([in_turns(empty_call, importing) for _ in range(3)], axis=0)
        yield ["An empty gRPC call; the import", "", "", cell(trip), cell(start)]
        ids = local.ids()
        for case in (case for group in calls.GROUPS for case in group(ids, inputs, bare)):
            if not picks(case.title):
                continue
            turns = (case.call and partial(case.call, shapes) for shapes in (local, remote))
            work, opened, connected = in_turns(case.necessary, *turns)
            (typed,) = in_turns(case.command and partial(type_in, case.command, db), warm=False)
            times = cell(opened, work), cell(connected, work, trip), cell(typed, work, start)
            yield [case.title, cell(work), *times]


def type_in(arguments: Callable[[], list] | list, db: Path) -> None:
    given = arguments() if callable(arguments) else arguments
    run(command(*given, *([] if given == ["--help"] else ["--db", db])))


def screen_rows(url: str, ids: list[str], picks: Callable[[str], bool]) -> Iterator[list]:
    one, other, late = (quote(ids[place]) for place in (110, 111, -100))
    routes = {
        "Add, which is only a form": "add",
        "Shapes": "shapes",
        "Shapes, the last page": f"shapes?after={late}",
        "Shapes, filtered": "shapes?where=number>150",
        "Search": f"search?id={one}",
        "Search, verified": f"search?id={other}&verify=1",
        "Compare": f"compare?id={one}&with={other}",
        "Parts": f"parts?id={one}",
        **{view.title(): view for view in ("duplicates", "families", "suggestions", "quality")},
        "Jobs": "jobs",
        "Draw": "draw",
    }

    def draw(page: Page, route: str) -> None:
        page.goto(f"{url}#/{route}")
        page.wait_for_selector(".view", state="attached")
        page.wait_for_function(_IS_DRAWN)
        assert not page.query_selector(".failed"), page.inner_text(".failed")

    with chromium() as browser:
        for title, route in routes.items():
            if picks(title := f"Screen: {title}"):
                times = []
                for _ in range(2):  # the second time, the server has kept the thumbnails
                    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
                        began = clock()
                        draw(page, route)
                        times.append(cell(1000 * (clock() - began)))
                yield [title, *times]


def print_table(headings: list[str], rows: Iterator[list]) -> None:
    print(f"\n| {' | '.join(headings)} |\n|---|" + "---:|" * (len(headings) - 1))
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def link_or_copy(source: str, target: str) -> None:
    """Stored files never change, so the copy of a database may share them."""
    (os.link if source.endswith(".zst") else shutil.copy)(source, target)


def measure(name: str, scratch: Path, picks: Callable[[str], bool]) -> None:
    db = shutil.copytree(ingested(name), scratch / "db", copy_function=link_or_copy)
    calls.write_inputs(inputs := scratch / "inputs")
    with meshdex.open(db) as shapes:
        calls.label(shapes)
        ids = shapes.ids()
    port, web_port = free_port(), free_port()
    ports = "--port", port, "--web", "--web-port", web_port
    with meshdex_process(scratch, "serve", "--db", db, *ports) as server:
        wait_until_idle(server.wait_for("Serving").popen.pid)
        size = f"{len(ids):,} shapes, ms"
        rows = call_rows(db, f"127.0.0.1:{port}", inputs, picks)
        print_table([size, "Necessary", "`open`", "`connect`", "Command"], rows)
        rows = screen_rows(f"http://127.0.0.1:{web_port}/", ids, picks)
        print_table([size, "In a new tab", "Again"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--on", choices=("psb-train", "library"), help="only this collection")
    options = parser.parse_args()
    for name in [options.on] if options.on else ["psb-train", "library"]:
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, Path(scratch), lambda title: any(w in title for w in options.words))


if __name__ == "__main__":
    main()
