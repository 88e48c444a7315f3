"""What the commands share: where the shapes are, and how an error ends the program."""

import functools
import json
import os
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import meshdex
from meshdex.cli.output import clean
from meshdex.statuses import EXIT_INTERRUPTED, status_of
from meshdex_index.values import Json
from meshdex_shapes.errors import InputError, MeshdexError, UnavailableError

Command = Callable[..., Any]

OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

_ADVICE = re.compile(r"(?<=`)meshdex (reindex|jobs|tidy)\b[^`]*(?=`)")


class Commands(click.Group):
    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        cmd.short_help = cmd.get_short_help_str(200)  # wrapped in --help, and not cut off
        super().add_command(cmd, name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)
        except (MeshdexError, OSError) as cause:
            error = cause if isinstance(cause, MeshdexError) else _from_system(cause)
            message = as_typed(str(error))
            click.echo(f"error: {clean(message)}", err=True)
            if ctx.meta.get("json"):
                click.echo(json.dumps({"error": message}))
            ctx.exit(status_of(error).exit_code)


def as_typed(message: str) -> str:
    """Add the options that chose this database and collection to the commands in a message."""
    typed = click.get_current_context().meta.get("target", [])
    if not typed:
        return message
    from meshdex.cli.logs import without_secrets

    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return _ADVICE.sub(lambda command: f"{command[0]} {without_secrets(join(typed))}", message)


def _from_system(error: OSError) -> MeshdexError:
    mistaken = isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError)
    where = f"{error.filename}: " if error.filename else ""
    return (InputError if mistaken else UnavailableError)(f"{where}{error.strerror or error}")


def setting(name: str, *declarations: str, **details: Any) -> Callable[[Command], Command]:
    """An option that its MESHDEX_* variable also sets."""
    variable = "MESHDEX_" + name.removeprefix("--").replace("-", "_").upper()
    details = {"envvar": variable, "show_envvar": True, **details}
    return click.option(name, *declarations, **details)


def _remember_json(ctx: click.Context, _: click.Parameter, value: bool) -> bool:
    ctx.meta["json"] = value
    return value


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_remember_json, help="Print JSON."
)
db_option = setting(
    "--db", metavar="FOLDER_OR_URL", help="A folder or PostgreSQL URL.  [default: shapes.meshdex]"
)
store_option = setting(
    "--store", metavar="FOLDER_OR_URL", help="Where a new database keeps the original files."
)
broker_option = setting(
    "--broker", metavar="URL", help="Redis, to have Celery workers do the work."
)
workers_option = setting(
    "--workers", type=click.IntRange(1), help="Cores that all work shares.  [default: all]"
)


@dataclass(frozen=True)
class Target:
    db: str | None
    server: str | None
    collection: str
    tls: bool | str

    def open(self, create: bool = False, **settings: Any) -> meshdex.Collection:
        if self.server:
            return meshdex.connect(self.server, self.collection, tls=self.tls, create=create)
        return meshdex.open(self.db, self.collection, create=create, **settings)

    def start_parsers(self) -> None:
        """Let a child process load its kernels while this one imports its own libraries."""
        if not self.server:
            from meshdex_workers import sandbox

            sandbox.start_early("meshdex_workers.sandbox.warm_up")


def target_options(command: Command) -> Command:
    """Give a command a `target`, from --db or --server and --collection, and `as_json`."""
    choose = setting(
        "--collection", "target_name", default="default", show_default=True, metavar="NAME"
    )
    return choose(database_options(command))


def database_options(command: Command) -> Command:
    """Like `target_options`, for a command that concerns no one collection."""

    @db_option
    @setting("--server", metavar="HOST:PORT", help="A server; its key is MESHDEX_API_KEY.")
    @setting("--tls", is_flag=True, help="The server uses TLS.")
    @setting("--tls-ca", type=click.Path(exists=True, dir_okay=False), help="Its authority's PEM.")
    @json_option
    @functools.wraps(command)
    def with_target(
        db: str | None,
        server: str | None,
        tls: bool,
        tls_ca: str | None,
        target_name: str = "default",
        **rest: Any,
    ) -> Any:
        context = click.get_current_context()
        source = context.get_parameter_source
        # What the environment sets holds for the next command too.
        context.meta["target"] = [
            word
            for option in context.command.params
            if option.opts[0] in ("--db", "--server", "--tls", "--tls-ca", "--collection")
            and source(name := str(option.name)) == ParameterSource.COMMANDLINE
            for word in (
                [option.opts[0]] if name == "tls" else [option.opts[0], context.params[name]]
            )
        ]
        if db and server:  # what is typed wins over the environment
            if source("db") == source("server"):
                raise click.UsageError("give --db or --server, not both")
            server = server if source("server") == ParameterSource.COMMANDLINE else None
        return command(target=Target(db, server, target_name, tls_ca or tls), **rest)

    return with_target


def parse_value(text: str) -> Any:
    """Typed text as a JSON value, if JSON spells it exactly so. Thus 007 and 1.10 stay text."""
    try:
        value = json.loads(text)
        structured = isinstance(value, dict | list | str)
        return value if json.dumps(value, allow_nan=False) == text or structured else text
    except ValueError, RecursionError:
        return text


def parse_metadata(entries: tuple[str, ...]) -> Json:
    """One metadata object from typed entries, each KEY=VALUE or a JSON object."""
    metadata = {}
    for entry in entries:
        key, equals, value = entry.partition("=")
        if isinstance(whole := parse_value(entry), dict):
            metadata.update(whole)
        elif key and equals and not entry.startswith("{"):
            metadata[key] = parse_value(value)
        else:
            raise InputError(f"{entry!r} is neither KEY=VALUE nor a JSON object")
    return metadata
