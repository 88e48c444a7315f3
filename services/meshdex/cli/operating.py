"""The commands of a deployment: serve, worker, beat, warm-up, backup and restore."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from meshdex.addresses import DEFAULT_PORT
from meshdex.cli.common import (
    broker_option,
    db_option,
    json_option,
    setting,
    store_option,
    workers_option,
)
from meshdex.cli.output import print_json
from meshdex.cli.progress import progress_bar
from meshdex.statuses import EXIT_SOME_FAILED
from meshdex.stopping import wait_for
from meshdex_index.settings import Settings, load_settings

if TYPE_CHECKING:
    from meshdex_index.backup import Copied

_PEM = click.Path(exists=True, dir_okay=False, path_type=Path)
_PORT = click.IntRange(0, 65535)

log_level_option = setting(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    show_default=True,
)


@click.command()
@setting("--host", default="127.0.0.1", show_default=True, help="Beyond loopback needs a key.")
@setting("--port", type=_PORT, default=DEFAULT_PORT, show_default=True, help="0 for any free one.")
@setting("--web", is_flag=True, help="Also serve the web page.")
@setting("--web-port", type=_PORT, default=8050, show_default=True)
@setting("--metrics-port", type=_PORT, help="Serve Prometheus metrics here.")
@setting("--tls-certificate", type=_PEM, help="A PEM certificate chain.")
@setting("--tls-key", type=_PEM, help="Its PEM private key.")
@setting("--root", "roots", multiple=True, help="A folder or URL whose paths clients may name.")
@setting("--max-calls", type=click.IntRange(1), default=64, show_default=True, help="At once.")
@setting(
    "--upload-megabytes",
    type=click.IntRange(1),
    default=256,
    show_default=True,
    help="Of requests in memory at once. The rest wait on disk.",
)
@db_option
@store_option
@broker_option
@workers_option
@log_level_option
@json_option
def serve(as_json: bool, log_level: str, web: bool, **given: Any) -> None:
    """Answer gRPC calls until stopped.

    API keys come from MESHDEX_WRITE_KEYS and MESHDEX_READ_KEYS, each separated by commas.
    """
    from meshdex.cli.logs import log_as_json
    from meshdex.server.lifecycle import ServeOptions, Server

    log_as_json(log_level)
    settings = load_settings(
        **{name: given.pop(name) for name in ("db", "store", "broker", "workers")}
    )
    given["web_port"] = given["web_port"] if web else None
    options = ServeOptions(read_keys=_keys("READ"), write_keys=_keys("WRITE"), **given)
    with Server(settings, options) as server:
        stopping = stop_signal()
        gc.freeze()  # or each full collection walks all that was imported, in some call's time
        # A search lets go of the GIL many times, and by default waits 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        if as_json:
            print_json({"address": server.address, "web": server.web_url})
        else:
            page = f", and the page at {server.web_url}" if web else ""
            click.echo(f"Serving gRPC on {server.address}{page}")
        wait_for(stopping)


def _keys(kind: str) -> list[str]:
    return os.environ.get(f"MESHDEX_{kind}_KEYS", "").replace(",", " ").split()


def stop_signal() -> threading.Event:
    """Set by Ctrl-C, SIGTERM or Windows' Ctrl-Break."""
    stopping = threading.Event()
    for name in {"SIGINT", "SIGTERM", "SIGBREAK"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], lambda *_: stopping.set())
    return stopping


@click.command()
@setting(
    "--queue", "queues", multiple=True, help="ingest, evaluate or deep.  [default: all it can]"
)
@db_option
@store_option
@broker_option
@workers_option
@log_level_option
def worker(queues: tuple[str, ...], log_level: str, **given: Any) -> None:
    """Do ingestion and evaluation jobs as a Celery worker."""
    from meshdex_workers.runners.celery_worker import run_worker

    raise SystemExit(run_worker(_worker_settings(given, log_level), queues))


@click.command()
@db_option
@store_option
@broker_option
@log_level_option
def beat(log_level: str, **given: Any) -> None:
    """Start scheduled evaluations, as Celery beat."""
    from meshdex_index.database import open_when_up
    from meshdex_workers.runners.beat import run_beat

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    run_beat(open_when_up(_worker_settings(given, log_level)))


@click.command("warm-up")
@workers_option
@json_option
def warm_up(workers: int | None, as_json: bool) -> None:
    """Compile every kernel now, so that no later command waits for one."""
    from meshdex.server.warm_up import compile_kernels

    with progress_bar("Compiling"):
        compiled = compile_kernels(load_settings(workers=workers).workers)
    if as_json:
        print_json({"compiled": compiled})
    else:
        click.echo("Every kernel is compiled." if compiled else "They were compiled already.")


def _worker_settings(given: dict[str, Any], log_level: str) -> Settings:
    from meshdex.cli.logs import log_as_json

    if not given["broker"]:
        raise click.UsageError("give --broker redis://HOST:PORT, or set MESHDEX_BROKER")
    log_as_json(log_level)
    return load_settings(**given)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@db_option
@json_option
def backup(folder: Path, db: str | None, as_json: bool) -> None:
    """Copy a live database, stored files included, to a new folder."""
    from meshdex_index import backup

    _copy(lambda progress: backup.backup(load_settings(db=db), folder, progress), as_json)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@db_option
@store_option
@json_option
def restore(folder: Path, as_json: bool, **given: Any) -> None:
    """Fill a new or empty database from a backup."""
    from meshdex_index import backup

    _copy(lambda progress: backup.restore(folder, load_settings(**given), progress), as_json)


def _copy(run: Callable[[Callable[[int, int], None]], Copied], as_json: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it clears up, as on Ctrl-C
    with progress_bar("Copying") as bar:
        copied = run(bar.count_of)
    if as_json:
        print_json(copied)
    else:
        click.echo(f"{copied.shapes:,} shapes and {copied.files:,} files copied")
        for content in copied.lost:
            click.echo(f"lost or damaged in the source: the file with SHA-256 {content}", err=True)
    if copied.lost:
        raise SystemExit(EXIT_SOME_FAILED)
