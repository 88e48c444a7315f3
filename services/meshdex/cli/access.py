"""The commands for a server with many users: keys, limits and history."""

import re
from itertools import islice
from typing import Any

import click

from meshdex.cli.common import Commands, Target, database_options, target_options
from meshdex.cli.output import print_json, print_table

_BYTES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_IDS_SHOWN = 3


@click.group(cls=Commands)
def keys() -> None:
    """Make, list and withdraw API keys. Running servers follow at once."""


@keys.command("add")
@click.argument("name")
@click.option(
    "--collection",
    "collections",
    multiple=True,
    metavar="NAME",
    help="One that it reaches. Give it again for more.  [default: all]",
)
@click.option("--read", "read_only", is_flag=True, help="It may only read.")
@click.option("--expires", default="", metavar="WHEN", help="Such as 2030-06-30, 12h or 90d.")
@database_options
def add_key(
    target: Target, as_json: bool, name: str, collections: tuple[str, ...], **more: Any
) -> None:
    """Make a key and print it. Only its hash is stored, so it cannot be shown again."""
    with target.open(create=not target.server) as shapes:
        key = shapes.keys.add(name, collections or None, **more)
    if as_json:
        print_json(key)
    else:
        click.echo(f"The key {key.name}, which is shown only this once: {key.secret}")


@keys.command("list")
@database_options
def list_keys(target: Target, as_json: bool) -> None:
    """List the keys, without their secrets."""
    with target.open() as shapes:
        found = shapes.keys.list()
    if as_json:
        print_json({"keys": found})
        return
    rows = (
        (k.name, "read" if k.read_only else "write", ", ".join(k.collections) or "(all)", k.expires)
        for k in found
    )
    print_table(("name", "may", "collections", "expires"), rows)


@keys.command("remove")
@click.argument("name")
@database_options
def remove_key(target: Target, as_json: bool, name: str) -> None:
    """Withdraw a key."""
    with target.open() as shapes:
        shapes.keys.remove(name)
    if as_json:
        print_json({"removed": name})
    else:
        click.echo(f"{name} is withdrawn")


def _parse_bytes(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if not (parts := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)b?", text.lower())):
        raise click.BadParameter("write a size such as 500MB or 2.5GB")
    return round(float(parts[1]) * _BYTES[parts[2]])


@click.command()
@click.option("--shapes", "max_shapes", type=click.IntRange(0), help="The most; 0 for no limit.")
@click.option("--bytes", "max_bytes", callback=_parse_bytes, metavar="SIZE", help="Such as 2GB.")
@target_options
def limits(target: Target, as_json: bool, max_shapes: int | None, max_bytes: int | None) -> None:
    """Show or set how much a collection may hold."""
    is_setting = (max_shapes, max_bytes) != (None, None)
    with target.open(create=is_setting) as shapes:
        used = shapes.limit(shapes=max_shapes, bytes=max_bytes) if is_setting else shapes.usage()
    if as_json:
        print_json(used)
        return
    rows = (("shapes", used.shapes, used.max_shapes), ("bytes", used.bytes, used.max_bytes))
    shown = ((what, f"{held:,}", f"{most:,}" if most else "none") for what, held, most in rows)
    print_table(("", "held", "limit"), shown)


@click.command()
@click.option("--collection", default="", metavar="NAME", help="Only in this collection.")
@click.option("--who", default="", metavar="KEY", help="Only by the key of this name.")
@click.option("--id", "shape_id", default="", metavar="ID", help="Only to this shape.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@database_options
def history(
    target: Target, as_json: bool, collection: str, who: str, shape_id: str, limit: int
) -> None:
    """Show who changed what and when, the latest first. It is kept for 90 days."""
    with target.open() as shapes:
        found = list(islice(shapes.history(collection=collection, who=who, id=shape_id), limit))
    if as_json:
        print_json({"writes": found})
        return
    rows = ((w.time, w.who, w.action, w.collection, _some(w.ids)) for w in found)
    print_table(("time", "who", "action", "collection", "to"), rows)


def _some(ids: tuple[str, ...]) -> str:
    more = f" and {len(ids) - _IDS_SHOWN:,} more" if ids[_IDS_SHOWN:] else ""
    return ", ".join(ids[:_IDS_SHOWN]) + more
